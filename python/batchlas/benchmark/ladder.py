"""Square matrices in batches that fill the device, beside ``torch.linalg`` and ``numpy.linalg``.

Times are medians, in nanoseconds per matrix, of whole calls with their default checks and the wait for the device.
A peer gets its best time over growing batches, up to ours or to one that takes it 20 ms. NumPy always runs on the
host, and "magma" is PyTorch's LU with MAGMA preferred, where it has that. "host" is the microseconds that one call with
``check=False`` keeps the caller on a batch of one: the least of several medians.
"""

import argparse
import importlib
import math
import statistics
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import batchlas

from . import exponential
from .cells import TYPES
from .checks import Array, holds
from .functions import FUNCTIONS, results_of

_FUNCTIONS = ("matmul", "cholesky", "solve", "inv", "lu_factor", "qr", "eigh", "eigvalsh", "svd")
_ORDERS = (3, 4, 8, 16, 24, 32, 33, 48, 64, 96, 128, 256, 512)
_PEERS = ("torch", "magma", "numpy")
_LONGEST_PEER_CALL = 0.02
# PyTorch's batched eigensolver takes thousands of times its input as workspace.
_LARGEST_PEER_BATCH = {"eigh": 1 << 16, "eigvalsh": 1 << 16}
_HOST_TARGET = 30.0


class Bench:
    """Inputs and clocks on one device: NumPy arrays on the CPU, and PyTorch tensors on a GPU."""

    def __init__(self, device: batchlas.Device, torch: Any, repeats: int) -> None:
        self.device, self.torch, self.repeats = device, torch, repeats
        self.on_gpu = device.backend != "cpu"

    def random(self, shape: tuple[int, ...], dtype: str) -> Array:
        if self.on_gpu:
            return self.torch.randn(shape, dtype=getattr(self.torch, dtype), device=self.device.name)
        values = np.random.default_rng(0).standard_normal((*shape[:-1], 2 * shape[-1]), np.finfo(dtype).dtype)
        return values.view(dtype)[..., : shape[-1]].copy()

    def inputs(self, function: str, order: int, batch: int, dtype: str) -> list[Array]:
        a = self.random((batch, order, order), dtype)
        if function in ("cholesky", "eigh", "eigvalsh"):
            a = a + a.swapaxes(-1, -2).conj()
        if function in ("cholesky", "solve", "inv", "lu_factor"):
            a[:, range(order), range(order)] += 4 * order + 20
        if function in ("solve", "inv", "lu_factor"):  # Well conditioned, and in need of pivoting.
            a = a[:, list(reversed(range(order)))]
        a = a.contiguous() if self.on_gpu else np.ascontiguousarray(a)
        columns = {"matmul": order, "solve": 1}.get(function)
        return [a] if columns is None else [a, self.random((batch, order, columns), dtype)]

    def to_numpy(self, array: Array) -> Array:
        return array.cpu().numpy() if self.on_gpu else array

    def to_torch(self, array: Array) -> Array:
        return array if self.on_gpu else self.torch.from_numpy(array)

    def wait(self) -> None:
        if self.on_gpu:
            self.torch.cuda.synchronize(self.device.name)

    def seconds(self, call: Callable[..., Any], inputs: Sequence[Array]) -> float:
        times = []
        for _ in range(self.repeats + 1):
            self.wait()
            start = time.perf_counter()
            call(*inputs)
            self.wait()
            times.append(time.perf_counter() - start)
        return statistics.median(times[1:])

    def peer_ns(self, call: Callable[..., Any], inputs: Sequence[Array], most: int, kind: Callable[..., Any]) -> float:
        best, batch = math.inf, min(16, most)
        while True:
            try:
                seconds = self.seconds(call, [kind(array[:batch]) for array in inputs])
            except RuntimeError:
                if best == math.inf:
                    raise
                return best
            best = min(best, 1e9 * seconds / batch)
            larger = min(most, 16 * batch, int(batch * _LONGEST_PEER_CALL / seconds))
            if larger < min(most, 2 * batch) or batch == most:
                return best
            batch = larger

    def host_microseconds(self, function: str, inputs: Sequence[Array]) -> float:
        call, items = getattr(batchlas.linalg, function), [array[:1] for array in inputs]
        medians = []
        for _ in range(self.repeats):
            times = []
            for _ in range(100 if inputs[0].shape[-1] <= 64 else 5):
                start = time.perf_counter()
                call(*items, check=False)
                times.append(time.perf_counter() - start)
            self.wait()
            medians.append(statistics.median(times))
        return 1e6 * min(medians)


def _verify(bench: Bench, function: str, inputs: Sequence[Array], dtype: str) -> None:
    """Checks the first and the last item of the batch that is timed."""
    result = getattr(batchlas.linalg, function)(*inputs)
    for end in (0, -1):
        given, found = ([bench.to_numpy(array[end]) for array in arrays] for arrays in (inputs, results_of(result)))
        if not holds(FUNCTIONS[function].check, given, found):
            raise SystemExit(f"{function} of {given[0].shape[-1]} in {dtype} is wrong")


def _measure(bench: Bench, function: str, dtype: str, order: int, batch: int) -> tuple[float, dict[str, float], float]:
    inputs = bench.inputs(function, order, batch, dtype)
    _verify(bench, function, inputs, dtype)
    ours = 1e9 * bench.seconds(getattr(batchlas.linalg, function), inputs) / batch
    peers = {}
    if bench.torch is not None:
        most = min(batch, _LARGEST_PEER_BATCH.get(function, batch))
        peers["torch"] = bench.peer_ns(getattr(bench.torch.linalg, function), inputs, most, bench.to_torch)
    if function == "lu_factor" and bench.on_gpu and bench.torch.cuda.has_magma:
        usual = bench.torch.backends.cuda.preferred_linalg_library()
        bench.torch.backends.cuda.preferred_linalg_library("magma")
        peers["magma"] = bench.peer_ns(bench.torch.linalg.lu_factor, inputs, batch, bench.to_torch)
        bench.torch.backends.cuda.preferred_linalg_library(usual)
    if hasattr(np.linalg, function):
        most = min(batch, max(2, (1 << 16) // order**2)) if bench.on_gpu else batch
        peers["numpy"] = bench.peer_ns(getattr(np.linalg, function), inputs, most, bench.to_numpy)
    return ours, peers, bench.host_microseconds(function, inputs)


def _report(bench: Bench, arguments: argparse.Namespace) -> None:
    headings = "".join(f"{peer:>13}{'x':>8}" for peer in _PEERS)
    print(f"{'function':10}{'type':5}{'n':>3}{'batch':>9}{'ns':>12}{headings}{'host':>7}")
    ratios: dict[tuple[str, str], list[float]] = defaultdict(list)
    hosts = defaultdict(list)
    for function in arguments.functions:
        for name in arguments.type:
            for order in arguments.n:
                batch = max(1, int(arguments.mib * 2**20) // (order**2 * np.dtype(TYPES[name]).itemsize))
                ours, peers, host = _measure(bench, function, TYPES[name], order, batch)
                columns = "".join(
                    f" {peers[peer]:12.3f} {peers[peer] / ours:7.2f}" if peer in peers else f"{'-':>13}{'-':>8}"
                    for peer in _PEERS
                )
                print(f"{function:10}{name:5}{order:3} {batch:8} {ours:11.3f}{columns} {host:6.1f}", flush=True)
                hosts[function].append(host)
                for peer, theirs in peers.items():
                    ratios[function, peer].append(theirs / ours)
    print()
    for (function, peer), found in ratios.items():
        wins, mean = sum(ratio > 1 for ratio in found), statistics.geometric_mean(found)
        print(f"{function:10} beats {peer} in {wins} of {len(found)} cells; mean {mean:.2f}x, least {min(found):.2f}x")
    for function, found in hosts.items() if bench.on_gpu else ():
        verdict = "met" if max(found) < _HOST_TARGET else "NOT MET"
        print(f"{function:10} host time {min(found):.1f} to {max(found):.1f} us; under {_HOST_TARGET:.0f}: {verdict}")


def run(parser: argparse.ArgumentParser, arguments: argparse.Namespace, device: batchlas.Device) -> None:
    arguments.functions = arguments.functions or _FUNCTIONS
    arguments.type, arguments.n = arguments.type or ["f32", "f64"], arguments.n or _ORDERS
    if others := [name for name in arguments.functions if name not in (*_FUNCTIONS, "expm")]:
        parser.error(f"{others[0]} is timed only with --seed")
    try:
        torch = importlib.import_module("torch")
    except ModuleNotFoundError:
        torch = None
    bench = Bench(device, torch, arguments.repeats)
    if bench.on_gpu and (torch is None or not torch.cuda.is_available()):
        parser.error("timing a GPU needs PyTorch with CUDA; install it, or pass --device cpu")
    peers = f"NumPy {np.__version__}, " + ("no PyTorch" if torch is None else f"PyTorch {torch.__version__}")
    print(f"BatchLAS {batchlas.__version__}, {peers}\n{bench.device.description}\n")
    if "expm" in arguments.functions:
        exponential.report(bench, arguments)
        arguments.functions = [name for name in arguments.functions if name != "expm"]
    if arguments.functions:
        _report(bench, arguments)
