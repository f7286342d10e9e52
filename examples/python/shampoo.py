"""The preconditioners of the Shampoo optimiser: the inverse fourth root of each block's gradient statistics."""

from functools import partial

import numpy as np
import torch
from race import parser, race, require

import batchlas


def ours(statistics: torch.Tensor) -> torch.Tensor:
    return batchlas.linalg.hermitian_function(statistics, -0.25)


def plain(statistics: torch.Tensor) -> torch.Tensor:
    values, vectors = torch.linalg.eigh(statistics)
    return vectors * values[..., None, :] ** -0.25 @ vectors.mT


options = parser(__doc__, 128, "blocks of each order").parse_args()
for order in (128, 256, 512):
    gradients = torch.randn(options.size, order, order, device=options.device)
    statistics = gradients @ gradients.mT / order + 0.05 * torch.eye(order, device=options.device)

    roots = ours(statistics).double().numpy(force=True)
    residual = np.linalg.matrix_power(roots, 4) @ statistics.numpy(force=True) - np.eye(order)
    require("Largest entry of root^4 @ statistics - I", np.abs(residual).max(), 30 * order * 2**-23)
    race(f"{options.size} roots of order {order}", partial(ours, statistics), partial(plain, statistics))
