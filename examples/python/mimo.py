"""The MMSE equaliser of a base station with 16 antennas and 4 users: a small complex solve for each subcarrier."""

import numpy as np
import torch
from race import parser, race, require

import batchlas

ANTENNAS, USERS, NOISE = 16, 4, 0.01


def ours(channel: torch.Tensor, received: torch.Tensor) -> torch.Tensor:
    gram = batchlas.linalg.matmul(channel.mH, channel)
    gram.diagonal(0, -2, -1).add_(NOISE)
    return batchlas.linalg.solve(gram, batchlas.linalg.matmul(channel.mH, received), assume_a="pos")


def plain(channel: torch.Tensor, received: torch.Tensor) -> torch.Tensor:
    gram = channel.mH @ channel
    gram.diagonal(0, -2, -1).add_(NOISE)
    return torch.linalg.solve(gram, channel.mH @ received)


options = parser(__doc__, 1_000_000, "subcarriers").parse_args()
like = {"dtype": torch.complex64, "device": options.device}
channel = torch.randn(options.size, ANTENNAS, USERS, **like)
sent = torch.complex(*torch.randn(2, options.size, USERS, 1, device=options.device).sign()) / 2**0.5
received = channel @ sent + NOISE**0.5 * torch.randn(options.size, ANTENNAS, 1, **like)

found = ours(channel, received)
h, y = (z.cdouble().numpy(force=True) for z in (channel, received))
exact = np.linalg.solve(h.mT.conj() @ h + NOISE * np.eye(USERS), h.mT.conj() @ y)
require(
    "Largest difference from NumPy in double", np.abs(found.numpy(force=True) - exact).max(), 30 * ANTENNAS * 2**-23
)
print(f"Wrong bits: {(torch.view_as_real(found) * torch.view_as_real(sent) < 0).sum()} of {2 * sent.numel()}")
race(f"{options.size} subcarriers", lambda: ours(channel, received), lambda: plain(channel, received))
