"""Finds the fundamental matrix of two views with Kornia's RANSAC, from matches of which 60% are wrong."""

from collections.abc import Callable

import torch
from kornia.geometry.epipolar import sampson_epipolar_distance
from kornia.geometry.ransac import RANSAC

SIZE = 8192
"""Hypotheses in each batch."""


def prepare(size: int, device: str) -> Callable[[], torch.Tensor]:
    torch.manual_seed(0)
    scene = torch.rand(500, 3, device=device) * 4 + torch.tensor([-2, -2, 4], device=device)
    moved = scene + torch.tensor([1, 0.2, 0.3], device=device)
    first, second = (500 * points[:, :2] / points[:, 2:] for points in (scene, moved))
    second += 0.05 * torch.randn_like(second)
    second[200:] = 500 * torch.rand(300, 2, device=device) - 250
    ransac = RANSAC(
        "fundamental_8pt", 0.5, size, max_iter=max(1, 16384 // size), confidence=0.9999, local_optimization="dlt"
    )

    def estimate() -> torch.Tensor:
        """How far each true match is from its epipolar line, in pixels."""
        torch.manual_seed(0)
        model, _ = ransac(first, second)
        return sampson_epipolar_distance(first[None, :200], second[None, :200], model[None], squared=False)[0]

    return estimate


if __name__ == "__main__":
    print(prepare(SIZE, "cuda" if torch.cuda.is_available() else "cpu")().max())
