"""Compares the results and times of a program in this folder, without and with BatchLAS beneath its framework."""

import argparse
import importlib
import re
import sys
import tempfile
import timeit
import warnings
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np

import batchlas

# Each program's framework, and by how much its results may differ.
PROGRAMS = {"gp_fit": ("torch", 1e-3), "ransac": ("torch", 5e-2), "sampler": ("jax", 2e-2)}
LINEAR_ALGEBRA = re.compile("linalg_(?!cross|norm|vector_norm)|cholesky|triangular.solve|geqrf|ormqr|batchlas|lapack")

Work = Callable[[], Any]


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


def best_time(work: Work) -> float:
    """Of several runs, as the first may compile."""
    return min(timeit.repeat(lambda: work().tolist(), number=1, repeat=4))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", choices=PROGRAMS)
    parser.add_argument("--size", type=int, help="in place of the program's SIZE")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cuda" if batchlas.devices()[1:] else "cpu")
    options = parser.parse_args()
    warnings.filterwarnings("ignore", ".*(event_stats|Profiler clears)")
    program, (framework, bound) = importlib.import_module(options.program), PROGRAMS[options.program]
    hooks, clock = importlib.import_module(f"batchlas.{framework}"), in_torch if framework == "torch" else in_jax

    work = program.prepare(options.size or program.SIZE, options.device)
    whole: dict[bool, list[float]] = {False: [], True: []}
    for enabled in (False, True, False, True):
        with hooks.enabled() if enabled else nullcontext():
            whole[enabled].append(best_time(work))
    # The profilers come last, as they leave later launches slower.
    theirs, before = np.array(work().tolist()), clock(work, options.device)
    with hooks.enabled():
        ours, after = np.array(work().tolist()), clock(work, options.device)
    difference = np.abs(ours - theirs).max()
    print(f"{hooks.report()}\nLargest difference of the results: {difference:.1e}")
    if not difference <= bound:
        sys.exit(f"That is above {bound:.1e}.")
    times = {"Whole program": (min(whole[False]), min(whole[True])), "Linear algebra": (before, after)}
    for title, (plain, hooked) in times.items():
        print(f"{title}: {plain * 1e3:.2f} ms without BatchLAS, {hooked * 1e3:.2f} ms with it, {plain / hooked:.2f}x")


if __name__ == "__main__":
    main()
