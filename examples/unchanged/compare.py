"""Compares the results and times of a program in this folder, without and with BatchLAS beneath its framework."""

import argparse
import importlib
import re
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import batchlas

# Each program's framework, and by how much its results may differ.
PROGRAMS = {"gp_fit": ("torch", 1e-3), "ransac": ("torch", 5e-2), "sampler": ("jax", 1e-6)}
LINEAR_ALGEBRA = re.compile("linalg_(?!cross|norm|vector_norm)|cholesky|triangular.solve|geqrf|ormqr|batchlas|lapack")

Work = Callable[[], Any]


class Outcome(NamedTuple):
    result: Any
    seconds: float
    linear_algebra: float


def in_torch(work: Work, device: str) -> float:
    """The seconds of the device in PyTorch's ops for linear algebra, from its profiler."""

    def is_outermost(event: Any) -> bool:
        return not (parent := event.cpu_parent) or (not is_op(parent) and is_outermost(parent))

    def is_op(event: Any) -> bool:
        return bool(event.name.startswith("aten::") and LINEAR_ALGEBRA.search(event.name))

    with importlib.import_module("torch").profiler.profile() as profile:
        work().tolist()
    ops = [event for event in profile.events() if is_op(event) and is_outermost(event)]
    return float(sum(op.device_time_total if device == "cuda" else op.cpu_time_total for op in ops) / 1e6)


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
    # The name of an instruction ends with its primitive.
    names = [(f"{stats.get('name', stats.get('hlo_op'))}".rpartition("/")[2], event) for stats, event in events]
    return float(sum(event.duration_ns for name, event in names if LINEAR_ALGEBRA.search(name)) / 1e9)


def measure(work: Work, clock: Callable[[Work, str], float], device: str) -> Outcome:
    """The first run compiles and warms up, and the best of the others counts."""

    def timed() -> tuple[Any, float]:
        start = time.perf_counter()
        return np.array(work().tolist()), time.perf_counter() - start

    results, seconds = zip(*(timed() for _ in range(6)), strict=True)
    return Outcome(results[0], min(seconds[1:]), clock(work, device))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", choices=PROGRAMS)
    parser.add_argument("--size", type=int, help="in place of the program's SIZE")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cuda" if batchlas.devices()[1:] else "cpu")
    options = parser.parse_args()
    warnings.filterwarnings("ignore", ".*(event_stats|Profiler clears)")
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
