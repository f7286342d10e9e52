"""Times ``batchlas.linalg`` beside its peers: ``python -m batchlas.benchmark``.

With ``--seed`` it draws whole calls of any function, shape, layout and array library, with and without gradients, and
prints them beside the fastest of NumPy, SciPy, PyTorch, JAX and CuPy, the worst first. Without, it times square
matrices in large batches, in nanoseconds per matrix. Every result is checked, and times are medians.
"""

import argparse
import contextlib
import math
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

import batchlas

from . import cells, drawn, ladder, libraries, report
from .functions import FUNCTIONS


def _positive(text: str) -> int:
    if not text.strip().isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive integer")
    return int(text)


def _draw(parser: argparse.ArgumentParser, arguments: argparse.Namespace, device: batchlas.Device) -> None:
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # JAX shares the card with the others.
    # XLA takes seconds to try its own kernels on each product. Without that it calls cuBLAS, as the other peers do.
    os.environ.setdefault("XLA_FLAGS", "--xla_gpu_autotune_level=0 --xla_gpu_enable_triton_gemm=false")
    found = libraries.installed(device, arguments.libraries)
    if not found:
        parser.error(f"no array library for {device} is installed and chosen; a GPU needs PyTorch, JAX or CuPy")
    within = cells.Range(
        functions=[FUNCTIONS[name] for name in arguments.functions or FUNCTIONS],
        types=arguments.type or list(cells.TYPES),
        libraries=[name for name in found if name != "scipy"],
        largest_order=max(arguments.n or [4096]),
        operand_bytes=arguments.mib << 20,
        on_gpu=device.backend != "cpu",
    )
    chosen = [cells.draw(within, seed, number) for number in range(arguments.cells) for seed in arguments.seed]
    versions = ", ".join(f"{name} {library.module.__version__}" for name, library in found.items())
    try:
        table = None if arguments.csv is None else arguments.csv.open("w", buffering=1, newline="", encoding="utf-8")
    except OSError as error:
        parser.error(f"cannot write {arguments.csv}: {error.strerror}")
    print(f"BatchLAS {batchlas.__version__}, {versions}\n{device.description}", flush=True)
    with table or contextlib.nullcontext(), np.errstate(all="ignore"):
        results = drawn.race(chosen, found, arguments.repeats, arguments.seconds or math.inf)
        if not report.write(results, table):
            raise SystemExit("Some calls raised an error or gave a wrong result.")


def main(command_line: Sequence[str] | None = None) -> None:
    devices = {device.name: device for device in batchlas.devices()}
    parser = argparse.ArgumentParser(prog="python -m batchlas.benchmark", description=__doc__)
    parser.add_argument("--functions", nargs="+", type=str.lower, choices=FUNCTIONS)
    parser.add_argument("--type", nargs="+", type=str.lower, choices=cells.TYPES)
    parser.add_argument("--n", nargs="+", type=_positive, help="the orders; with --seed, the largest to draw")
    parser.add_argument("--device", type=str.lower, choices=devices, default=list(devices)[:2][-1])
    parser.add_argument("--mib", type=_positive, help="the size of an operand (default: 256 on a GPU, else 16)")
    parser.add_argument("--repeats", type=_positive, default=5)
    drawing = parser.add_argument_group("drawn calls")
    drawing.add_argument("--seed", nargs="+", type=_positive, help="several take less time than a run for each")
    drawing.add_argument("--cells", type=_positive, help="how many to draw from each seed (default: 200)")
    drawing.add_argument("--libraries", nargs="+", type=str.lower, choices=["numpy", "torch", "jax", "cupy"])
    drawing.add_argument("--seconds", type=_positive, help="start no further cell after this long")
    drawing.add_argument("--csv", type=Path, help="a file for the results, in nanoseconds per matrix")
    arguments = parser.parse_args(command_line)
    device = devices[arguments.device]
    arguments.mib = arguments.mib or (16 if device.backend == "cpu" else 256)
    if arguments.seed is not None:
        arguments.cells = arguments.cells or 200
        return _draw(parser, arguments, device)
    if arguments.cells or arguments.libraries or arguments.seconds or arguments.csv:
        parser.error("--cells, --libraries, --seconds and --csv need --seed")
    return ladder.run(parser, arguments, device)
