"""A Gaussian process's likelihood and its gradient, by Vecchia's method: each sample given the 59 before it."""

from collections.abc import Callable
from functools import partial

import torch
from race import parser, race, require

import batchlas

WINDOW = 60
STEP = 1 << 15
"""Windows that are solved at once."""
Operation = Callable[[torch.Tensor, torch.Tensor], torch.Tensor]


def ours(covariance: torch.Tensor, sides: torch.Tensor) -> torch.Tensor:
    return batchlas.linalg.solve(covariance, sides, assume_a="pos")


def plain(covariance: torch.Tensor, sides: torch.Tensor) -> torch.Tensor:
    factor = torch.linalg.cholesky(covariance)
    return torch.linalg.solve_triangular(
        factor.mT, torch.linalg.solve_triangular(factor, sides, upper=False), upper=True
    )


def windows(band: torch.Tensor) -> tuple[torch.Tensor, ...]:
    """The square blocks along the diagonal of a band matrix, as views that overlap."""
    count, width = band.shape
    return tuple(band.as_strided((count - WINDOW + 1, WINDOW, WINDOW), (width, width - 1, 1), WINDOW - 1).split(STEP))


def likelihood(
    solve: Operation, matmul: Operation, x: torch.Tensor, y: torch.Tensor, parameters: torch.Tensor
) -> torch.Tensor:
    """The negative log-likelihood less its constant, and its slopes in the variance and the length."""
    variance, length = parameters.detach()
    around = torch.nn.functional.pad(x, (WINDOW - 1, WINDOW - 1)).unfold(0, 2 * WINDOW - 1, 1)
    distance = (around - x[:, None]).abs() / length
    band = variance * torch.exp(-distance)
    last = torch.eye(WINDOW, dtype=x.dtype, device=x.device)[-1]
    total = x.new_zeros(3)
    for covariance, slope, samples in zip(
        windows(band), windows(band * distance), y.unfold(0, WINDOW, 1).split(STEP), strict=True
    ):
        weights, solved = solve(covariance, torch.stack([last.expand_as(samples), samples], -1)).unbind(-1)
        precision, error = weights[:, -1:], solved[:, -1:]
        square = error**2 / precision
        # A change dK of the covariance changes the window's loss by adjoint @ dK @ weights.
        adjoint = ((square + 1) / 2 * weights - error * solved) / precision
        change = matmul(slope, weights[..., None])[..., 0]
        total += torch.stack(
            [(square - precision.log()).sum() / 2, adjoint[:, -1].sum() / variance, (adjoint * change).sum() / length]
        )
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

with_ours = partial(likelihood, ours, batchlas.linalg.matmul, x, y, parameters)
error = with_ours() / closed_form(x, y, parameters) - 1
require("Relative error of the likelihood and its gradient", error.abs().max().item(), 1e-11)
race(f"{options.size} windows", with_ours, partial(likelihood, plain, torch.matmul, x, y, parameters))
