"""Normals of a scanned point cloud: the least eigenvector of each neighbourhood's 3 x 3 covariance."""

import math
from types import ModuleType

import torch
from race import parser, race, require

import batchlas


def normals(linalg: ModuleType, neighbourhoods: torch.Tensor) -> torch.Tensor:
    """From ``(points, 3, neighbours)``."""
    centred = neighbourhoods - neighbourhoods.mean(-1, keepdim=True)
    return linalg.eigh(linalg.matmul(centred, centred.mT)).eigenvectors[..., 0]


options = parser(__doc__, 1_000_000, "points, rounded down to a square").parse_args()
side, spacing = math.isqrt(options.size), 0.01
axis = spacing * (torch.arange(side + 4, device=options.device) - side / 2)
x, y = torch.meshgrid(axis, axis, indexing="ij")
scan = torch.stack([x, y, x.sin() * y.cos()], -1)
neighbourhoods = scan.unfold(0, 5, 1).unfold(1, 5, 1).reshape(-1, 3, 25)

exact = torch.stack([-x.cos() * y.cos(), x.sin() * y.sin(), torch.ones_like(x)], -1)[2:-2, 2:-2].reshape(-1, 3)
sines = normals(batchlas.linalg, neighbourhoods).cross(exact, -1).norm(dim=-1) / exact.norm(dim=-1)
require("Largest angle to the surface's normal", sines.max().item(), 2 * spacing**2)
race(
    f"{side**2} normals",
    lambda: normals(batchlas.linalg, neighbourhoods),
    # PyTorch's solver takes thousands of times its input as workspace, so it gets the points in parts.
    lambda: torch.cat([normals(torch.linalg, part) for part in neighbourhoods.split(1 << 14)]),
)
