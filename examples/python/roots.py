"""The roots of a million polynomials whose coefficients are 1 or -1, as the eigenvalues of companion matrices."""

from types import ModuleType

import torch
from matplotlib.figure import Figure
from race import parser, race, require

import batchlas

DEGREE = 20
PIXELS = 900
RACED = 2000
"""PyTorch would take minutes for them all."""


def roots(linalg: ModuleType, coefficients: torch.Tensor) -> torch.Tensor:
    """Each row has the coefficients after a leading 1."""
    companions = torch.diag_embed(torch.ones_like(coefficients[:, 1:]), -1)
    companions[:, 0] = -coefficients
    values: torch.Tensor = linalg.eigvals(companions)
    return values


def backward_error(coefficients: torch.Tensor, z: torch.Tensor) -> float:
    """The largest relative change of the coefficients that makes a root exact."""
    value, size = torch.ones_like(z), torch.ones_like(z.real)
    for column in coefficients.T:
        value, size = value * z + column[:, None], size * z.abs() + 1
    return float((value.abs() / size).max())


command = parser(__doc__, 1 << DEGREE, "polynomials")
command.add_argument("--plot", default="roots.png", help="where the picture goes")
options = command.parse_args()

numbers = torch.randperm(1 << DEGREE)[: options.size, None].to(options.device)
signs = 1.0 - 2 * (numbers >> torch.arange(DEGREE, device=options.device) & 1)
found = torch.cat([roots(batchlas.linalg, chunk) for chunk in signs.split(1 << 17)])
require("Largest backward error of a root", backward_error(signs, found), 1e-4)
race(
    f"{min(len(signs), RACED)} of {len(signs)} polynomials",
    lambda: roots(batchlas.linalg, signs[:RACED]),
    lambda: roots(torch.linalg, signs[:RACED]),
)

# Every root has a modulus between 1/2 and 2.
x, y = ((torch.view_as_real(found).flatten(0, 1).T + 2) * (PIXELS / 4)).long().clamp(0, PIXELS - 1)
counts = torch.bincount(y * PIXELS + x, minlength=PIXELS**2).reshape(PIXELS, PIXELS)
figure = Figure(layout="constrained")
axes = figure.add_subplot(title=f"Roots of {len(signs):,} polynomials of degree {DEGREE}", ylim=(-1.5, 1.5))
image = axes.imshow(
    counts.cpu() + 1, "inferno", "log", origin="lower", extent=(-2, 2, -2, 2), vmax=2 + len(signs) / 3000
)
axes.set(xlabel="Real part", ylabel="Imaginary part")
figure.colorbar(image, label="1 + roots in a pixel", shrink=0.8)
figure.savefig(options.plot, dpi=150)
