"""Compares the results and times of a program in this folder, without and with BatchLAS beneath its framework."""

import argparse
import importlib
import re
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import batchlas

# Each program's framework, and by how much its results may differ.
PROGRAMS = {"gp_fit": ("torch", 1e-3), "ransac": ("torch", 5e-2), "sampler": ("jax", 1e-6)}
LINEAR_ALGEBRA = re.compile("linalg_(?!cross|vector_norm)|cholesky|triangular.solve|geqrf|ormqr|batchlas|lapack")

Work = Callable[[], Any]


class Outcome(NamedTuple):
    result: Any
    seconds: float
    linear_algebra: float


def in_torch(work: Work, device: str) -> float:
    """The seconds of PyTorch's ops for linear algebra, each run alone, on the host and the device together."""
    torch = importlib.import_module("torch")
    wait = torch.cuda.synchronize if device == "cuda" else torch.cpu.synchronize
    times = []

    class Clock(torch.utils._python_dispatch.TorchDispatchMode):  # type: ignore[misc, name-defined]
        def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
            if not LINEAR_ALGEBRA.search(op.__name__):
                return op(*args, **kwargs or {})
            wait()
            start = time.perf_counter()
            results = op(*args, **kwargs or {})
            wait()
            times.append(time.perf_counter() - start)
            return results

    with Clock():
        work()
    return sum(times)


def in_jax(work: Work, device: str) -> float:
    """The seconds of the device in XLA's instructions for linear algebra, from JAX's profiler."""
    jax = importlib.import_module("jax")
    options = jax.profiler.ProfileOptions()
    options.python_tracer_level = 0
    with tempfile.TemporaryDirectory() as folder:
        with jax.profiler.trace(folder, profiler_options=options):
            work()
        profile = jax.profiler.ProfileData.from_file(str(next(Path(folder).rglob("*.xplane.pb"))))
    planes = [plane for plane in profile.planes if ("GPU" if device == "cuda" else "CPU") in plane.name]
    events = [(dict(event.stats), event) for plane in planes for line in plane.lines for event in line.events]
    names = [(f"{stats.get('hlo_op')} {stats.get('name')}", event) for stats, event in events]
    return float(sum(event.duration_ns for name, event in names if LINEAR_ALGEBRA.search(name)) / 1e9)


def measure(work: Work, clock: Callable[[Work, str], float], device: str) -> Outcome:
    """The times are medians, after two runs that compile and warm up."""

    def timed() -> tuple[Any, float]:
        start = time.perf_counter()
        return np.array(work().tolist()), time.perf_counter() - start

    results, seconds = zip(*(timed() for _ in range(5)), strict=True)
    return Outcome(results[0], statistics.median(seconds[2:]), min(clock(work, device) for _ in range(2)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", choices=PROGRAMS)
    parser.add_argument("--size", type=int, help="in place of the program's SIZE")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cuda" if batchlas.devices()[1:] else "cpu")
    options = parser.parse_args()
    program, (framework, bound) = importlib.import_module(options.program), PROGRAMS[options.program]
    hooks, clock = importlib.import_module(f"batchlas.{framework}"), in_torch if framework == "torch" else in_jax

    def run() -> Outcome:
        return measure(program.prepare(options.size or program.SIZE, options.device), clock, options.device)

    plain = run()
    with hooks.enabled():
        ours = run()
    difference = np.abs(ours.result - plain.result).max()
    print(f"{hooks.report()}\nLargest difference of the results: {difference:.1e}")
    if not difference <= bound:
        sys.exit(f"That is above {bound:.1e}.")
    for title, after, before in zip(("Whole program", "Linear algebra"), ours[1:], plain[1:], strict=True):
        print(f"{title}: {before * 1e3:.2f} ms without BatchLAS, {after * 1e3:.2f} ms with it, {before / after:.2f}x")


if __name__ == "__main__":
    main()
