"""``expm`` on the ladder, beside the faster of PyTorch and JAX, with its targets on a GPU.

The entries are normal, so the number of squarings grows with the order. Times are as in ``ladder``.
"""

import argparse
import importlib.util
import os
import statistics
from collections import defaultdict
from typing import Any

import numpy as np

import batchlas

from .cells import TYPES
from .checks import Array, exponential, holds

_TARGETS = {8: 20, 32: 5, 128: 2, 512: 1.2}
"""By the largest order of each band."""


def _peers(bench: Any) -> dict[str, tuple[Any, Any]]:
    """The call of each library that is installed, and what makes its arrays."""
    peers = {} if bench.torch is None else {"torch": (bench.torch.linalg.matrix_exp, bench.to_torch)}
    if importlib.util.find_spec("jax") is not None:
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
        jax = importlib.import_module("jax")
        jax.config.update("jax_enable_x64", True)
        compiled = jax.jit(importlib.import_module("jax.scipy.linalg").expm)

        def on_device(a: Array) -> Array:
            return jax.dlpack.from_dlpack(a) if bench.on_gpu else jax.device_put(a, jax.devices("cpu")[0])

        peers["jax"] = (lambda a: compiled(a).block_until_ready()), on_device
    return peers


def report(bench: Any, arguments: argparse.Namespace) -> None:
    peers, ratios = _peers(bench), defaultdict(list)
    print(f"{'function':10}{'type':5}{'n':>3}{'batch':>9}{'ns':>12}" + "".join(f"{peer:>13}{'x':>8}" for peer in peers))
    for name in arguments.type:
        for order in arguments.n:
            batch = max(1, int(arguments.mib * 2**20) // (order**2 * np.dtype(TYPES[name]).itemsize))
            a = bench.random((batch, order, order), TYPES[name])
            if not holds(exponential, [bench.to_numpy(a[-1])], [bench.to_numpy(batchlas.linalg.expm(a)[-1])]):
                raise SystemExit(f"expm of {order} in {TYPES[name]} is wrong")
            ours = 1e9 * bench.seconds(batchlas.linalg.expm, [a]) / batch
            times = [bench.peer_ns(call, [a], batch, kind) for call, kind in peers.values()]
            columns = "".join(f" {theirs:12.3f} {theirs / ours:7.2f}" for theirs in times)
            print(f"{'expm':10}{name:5}{order:3} {batch:8} {ours:11.3f}{columns}", flush=True)
            if times and (band := next((top for top in _TARGETS if order <= top), None)):
                ratios[name, band].append(min(times) / ours)
    for (name, band), found in ratios.items() if bench.on_gpu else ():
        mean, target = statistics.geometric_mean(found), _TARGETS[band]
        print(f"expm {name} up to order {band}: {mean:.2f}x of {target}x: {'met' if mean >= target else 'NOT MET'}")
