"""The tight-binding bands of an armchair graphene ribbon, coloured by each state's weight on the edges."""

import math
from types import ModuleType

import torch
from matplotlib.figure import Figure
from race import parser, race, require

import batchlas

ROWS = 20
"""Of pairs of atoms, across the ribbon."""


def bands(linalg: ModuleType, hamiltonians: torch.Tensor) -> torch.Tensor:
    """The energies, and under them the weights."""
    energies, states = linalg.eigh(hamiltonians)
    return torch.stack([energies, states[:, [0, ROWS - 1, ROWS, -1]].abs().square().sum(1)])


command = parser(__doc__, 10_000, "wave numbers")
command.add_argument("--plot", default="bands.png", help="where the picture goes")
options = command.parse_args()

k = torch.linspace(-math.pi, math.pi, options.size, dtype=torch.float64, device=options.device)
rows = torch.arange(ROWS, dtype=k.dtype, device=k.device)
distance, phase = (rows[:, None] - rows).abs(), torch.exp(0.5j * k)[:, None]
hopping = phase[..., None] * (distance == 0) + (distance == 1)
hamiltonians = phase.new_zeros(options.size, 2 * ROWS, 2 * ROWS)
hamiltonians[:, ROWS:, :ROWS], hamiltonians[:, :ROWS, ROWS:] = hopping, hopping.mH

energies, weights = bands(batchlas.linalg, hamiltonians)
upper = (phase + 2 * torch.cos((rows + 1) * math.pi / (ROWS + 1))).abs()
require("Largest error of an energy", (energies - torch.cat([-upper, upper], 1).sort()[0]).abs().max().item(), 1e-13)
race(
    f"{options.size} wave numbers",
    lambda: bands(batchlas.linalg, hamiltonians),
    lambda: bands(torch.linalg, hamiltonians),
)

shown = slice(None, None, max(options.size // 500, 1))
figure = Figure(layout="constrained")
axes = figure.add_subplot(title=f"Armchair ribbon of {ROWS} rows", xlabel="Wave number", ylabel="Energy / hopping")
dots = axes.scatter(k[shown, None].expand(-1, 2 * ROWS).cpu(), energies[shown].cpu(), s=1, c=weights[shown].cpu())
figure.colorbar(dots, label="Weight on the edges")
figure.savefig(options.plot, dpi=150)
