"""Measures where PyTorch's or JAX's calls gain from BatchLAS: ``python -m batchlas.benchmark.hooks``.

For each op, type and order it finds the least batch at which a call that we take is faster than one that we leave, and
writes that to the table from which ``enable()`` decides. Rows that it does not measure are kept.
"""

import argparse
import functools
import importlib
import math
import os
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import batchlas

from .._hooks import speeds
from .._hooks.speeds import ORDERS, Speeds

_TYPES = "float32", "float64", "complex64", "complex128"
_BATCHES = 1, 4, 16, 64, 1024
_MOST_ENTRIES = 1 << 24
_SAFE_GAIN = 1.3
"""Orders that take too long to time are left to the framework, unless the last that was timed gains this much."""
_LEAST_SECONDS = 4e-4
"""Of one timing, which repeats a shorter call."""
_LEAST_ENTRIES = 1 << 13
"""A compiled function on the CPU loops over so many, as calling it takes far longer than a small op."""


class Samples(NamedTuple):
    """The operands from which each entry makes its call."""

    a: Any
    positive: Any
    """Each of its triangles is that of a positive definite matrix, and is well conditioned."""
    b: Any
    tau: Any
    pivots: Any
    light: Any = False


class Cell(NamedTuple):
    op: str
    light: bool
    order: int


Run = Callable[[int], object]
"""Makes so many calls, and waits for them."""


@functools.lru_cache(maxsize=len(ORDERS))
def _item(order: int, dtype: str) -> Samples:
    parts = np.random.default_rng(0).standard_normal((2, order, order), np.float32) / math.sqrt(2 * order)
    a = (parts[0] + 1j * parts[1] if "complex" in dtype else parts[0]).astype(dtype)
    return Samples(a, a / 4 + np.eye(order, dtype=dtype), a, a[0] / 4, np.arange(1, order + 1, dtype=np.int32))


class _Torch:
    def __init__(self, platform: str) -> None:
        self.module, self.platform = importlib.import_module("torch"), platform
        self.switch = importlib.import_module("batchlas._hooks.torch_kernels").SWITCH
        self.entries = importlib.import_module("batchlas._hooks.torch_entries").ENTRIES

    def stack(self, item: Any, batch: int) -> Any:
        return self.module.from_numpy(item).to(self.platform).expand(batch, *item.shape).contiguous()

    def runs(self, calls: Iterable[tuple[Callable[[Samples], object], Samples]]) -> list[Run]:
        def run(sample: Callable[[Samples], object], operands: Samples, count: int) -> None:
            for _ in range(count):
                sample(operands)
            if self.platform == "cuda":
                self.module.cuda.synchronize()

        return [functools.partial(run, *call) for call in calls]


class _Jax:
    def __init__(self, platform: str) -> None:
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
        self.module, self.platform = importlib.import_module("jax"), platform
        self.module.config.update("jax_enable_x64", True)
        self.switch = importlib.import_module("batchlas._hooks.jax_lowerings").SWITCH
        self.entries = importlib.import_module("batchlas._hooks.jax_entries").available()

    def stack(self, item: Any, batch: int) -> Any:
        repeats = max(_LEAST_ENTRIES // (batch * len(item) ** 2), 1) if self.platform == "cpu" else 1
        shape = (repeats, batch) if repeats > 1 else (batch,)
        whole = np.ascontiguousarray(np.broadcast_to(item, shape + item.shape))
        return self.module.device_put(whole, self.module.devices(self.platform)[0])

    def _lowered(self, sample: Callable[[Samples], object], operands: Samples) -> Any:
        def once(arrays: Sequence[Any]) -> object:
            return sample(Samples._make([*arrays, operands.light]))

        function = functools.partial(self.module.lax.map, once) if operands.a.ndim > 3 else once
        return self.module.jit(function).lower(operands[:-1])

    def runs(self, calls: Iterable[tuple[Callable[[Samples], object], Samples]]) -> list[Run]:
        def run(compiled: Any, operands: Samples, count: int) -> None:
            for _ in range(count):
                results = compiled(operands[:-1])
            self.module.block_until_ready(results)

        with ThreadPoolExecutor() as pool:
            pending = [(pool.submit(self._lowered(*call).compile), call[1]) for call in calls]
        return [functools.partial(run, compiled.result(), operands) for compiled, operands in pending]


def _seconds(run: Run, limit: float) -> float:
    def timed(count: int) -> float:
        start = time.perf_counter()
        run(count)
        return (time.perf_counter() - start) / count

    first, once = timed(1), timed(1)
    if once > limit / 4:
        return min(first, once)
    count = math.ceil(_LEAST_SECONDS / once)
    return min(timed(count) for _ in range(3 if count > 1 else 2))


def _times(
    framework: _Torch | _Jax, taken: bool, cells: Sequence[Cell], operands: dict[Cell, Samples], limit: float
) -> dict[Cell, float]:
    """An op that has passed the limit is not timed at greater orders."""
    times: dict[Cell, float] = {}
    with framework.switch.turned(Speeds(otherwise=1 if taken else math.inf)):
        runs = framework.runs((framework.entries[cell.op].sample, operands[cell]) for cell in cells)
        for cell, run in zip(cells, runs, strict=True):
            if not any(other[:2] == cell[:2] and seconds > limit for other, seconds in times.items()):
                times[cell] = _seconds(run, limit)
    return times


def _operands(framework: _Torch | _Jax, cells: Sequence[Cell], dtype: str, batch: int) -> dict[Cell, Samples]:
    stacks = {}
    for order in {cell.order for cell in cells}:
        item = _item(order, dtype)
        a, positive, column, tau, pivots = (
            framework.stack(x, batch) for x in (item.a, item.positive, item.b[:, :1], item.tau, item.pivots)
        )
        stacks[order, False] = Samples(a, positive, a, tau, pivots)
        stacks[order, True] = Samples(a, positive, column, tau, pivots, light=True)
    return {cell: stacks[cell.order, cell.light] for cell in cells}


def _rows(framework: _Torch | _Jax, ops: Sequence[str], dtype: str, limit: float) -> dict[speeds.Row, list[float]]:
    variants = [(op, light) for op in ops for light in (False, True)[: 1 + framework.entries[op].has_light]]
    cells = [Cell(op, light, order) for op, light in variants for order in ORDERS]
    cells = [cell for cell in cells if cell.order <= framework.entries[cell.op].last_timed]
    least: dict[Cell, float] = {}
    gains: dict[Cell, float] = {}
    for batch in _BATCHES:
        cells = [cell for cell in cells if batch * cell.order**2 <= _MOST_ENTRIES]
        operands = _operands(framework, cells, dtype, batch)
        theirs = _times(framework, False, cells, operands, limit)
        ours = _times(framework, True, list(theirs), operands, limit)
        gains |= {cell: theirs[cell] / seconds for cell, seconds in ours.items()}
        least |= {cell: batch if gains[cell] >= 1 else math.inf for cell in ours}
        cells = [cell for cell in ours if least[cell] == math.inf]
    rows: dict[speeds.Row, list[float]] = {}
    for op, light in variants:
        timed = [cell for cell in least if cell[:2] == (op, light)]
        beyond = least[timed[-1]] if gains[timed[-1]] >= _SAFE_GAIN else math.inf
        rows[op, light, dtype] = [least.get(Cell(op, light, order), beyond) for order in ORDERS]
    return rows


def main(command_line: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m batchlas.benchmark.hooks", description=__doc__)
    parser.add_argument("framework", choices=["torch", "jax"])
    parser.add_argument("device", choices=["cpu", "cuda"])
    parser.add_argument("--out", type=Path, required=True, help="the table's folder, as for BATCHLAS_TUNED_DIR")
    parser.add_argument("--ops", nargs="+", help="as the table names them (default: all)")
    parser.add_argument("--type", nargs="+", choices=_TYPES, default=_TYPES)
    parser.add_argument("--limit", type=float, default=0.05, help="the seconds of a call that end an op's orders")
    arguments = parser.parse_args(command_line)
    devices = [device for device in batchlas.devices() if device.backend == arguments.device]
    if not devices:
        parser.error(f"BatchLAS has no {arguments.device} device here")
    if not arguments.out.is_dir():
        parser.error(f"{arguments.out} is not a folder")
    framework = (_Torch if arguments.framework == "torch" else _Jax)(arguments.device)
    if unknown := set(arguments.ops or ()) - set(framework.entries):
        parser.error(f"there is no op {unknown.pop()}; the ops are {' '.join(framework.entries)}")
    path = arguments.out / speeds.file_name(arguments.framework, arguments.device)
    before = path if path.exists() else speeds.find(arguments.framework, arguments.device)
    rows = speeds.read(before) if before else {}
    comments = [
        f"The least batch at which BatchLAS {batchlas.__version__} is faster than {arguments.framework} "
        f"{framework.module.__version__}",
        devices[0].description,
    ]
    for dtype in arguments.type:
        rows |= _rows(framework, arguments.ops or list(framework.entries), dtype, arguments.limit)
        speeds.write(path, comments, rows)
        print(f"{dtype}: written to {path}", flush=True)


if __name__ == "__main__":
    main()
