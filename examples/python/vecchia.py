"""A Gaussian process's likelihood and its gradient, by Vecchia's method: each sample given the 59 before it."""

from collections.abc import Callable

import torch
from race import parser, race, require

import batchlas

WINDOW = 60
STEP = 1 << 14
"""Windows whose covariances and their gradients are in memory at once."""
Whiten = Callable[[torch.Tensor, torch.Tensor], tuple[torch.Tensor, torch.Tensor]]


def ours(covariance: torch.Tensor, samples: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    factor = batchlas.linalg.cholesky(covariance)
    return factor, batchlas.linalg.solve_triangular(factor, samples, lower=True)


def plain(covariance: torch.Tensor, samples: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    factor = torch.linalg.cholesky(covariance)
    return factor, torch.linalg.solve_triangular(factor, samples, upper=False)


def likelihood(whiten: Whiten, x: torch.Tensor, y: torch.Tensor, parameters: torch.Tensor) -> torch.Tensor:
    """The negative log-likelihood less its constant, and its slopes in the variance and the length."""
    total = x.new_zeros(3)
    for places, samples in zip(*(z.unfold(0, WINDOW, 1).split(STEP) for z in (x, y)), strict=True):
        variance, length = parameters
        covariance = variance * torch.exp((places[:, None] - places[..., None]).abs() / -length)
        factor, white = whiten(covariance, samples[..., None])
        loss = (white[:, -1, 0] ** 2 / 2 + factor[:, -1, -1].log()).sum()
        total += torch.cat([loss.detach()[None], *torch.autograd.grad(loss, parameters)])
    return total


def closed_form(x: torch.Tensor, y: torch.Tensor, parameters: torch.Tensor) -> torch.Tensor:
    """This process is Markov: of the samples before one, only the last counts."""
    correlation = torch.exp(-x.diff()[WINDOW - 2 :] / parameters[1])
    variance = parameters[0] * (1 - correlation**2)
    loss = ((y[WINDOW - 1 :] - correlation * y[WINDOW - 2 : -1]) ** 2 / variance + variance.log()).sum() / 2
    return torch.cat([loss.detach()[None], *torch.autograd.grad(loss, parameters)])


options = parser(__doc__, 250_000, "windows").parse_args()
x = (0.1 + torch.rand(options.size + WINDOW - 1, dtype=torch.float64, device=options.device)).cumsum(0)
y = x.sin() + torch.randn_like(x)
parameters = x.new_tensor([1.5, 4.0], requires_grad=True)

error = likelihood(ours, x, y, parameters) / closed_form(x, y, parameters) - 1
require("Relative error of the likelihood and its gradient", error.abs().max().item(), 1e-11)
race(f"{options.size} windows", lambda: likelihood(ours, x, y, parameters), lambda: likelihood(plain, x, y, parameters))
