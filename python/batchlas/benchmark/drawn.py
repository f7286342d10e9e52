"""Whole calls on drawn shapes, beside the fastest peer, with the worst first."""

import csv
import math
import statistics
import sys
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TextIO

import numpy as np

import batchlas

from .cells import Cell, operands, ragged_items
from .functions import Array, results_of
from .libraries import Library

_LONGEST_CALL = 0.05
"""A call that takes longer is repeated only once, and a peer's is timed on a part of the batch."""
_BUSY_WORK = np.ones((400, 400))


@dataclass(frozen=True)
class Result:
    cell: Cell
    seconds: float
    """NaN if the result was wrong."""
    peer: str
    peer_seconds: float

    @property
    def ratio(self) -> float:
        return self.peer_seconds / self.seconds


def _laid_out(library: Library, array: Array, layout: str) -> Array:
    if layout == "columns" and library.name != "jax":
        return library.put(np.ascontiguousarray(array.mT)).mT
    if layout == "sliced" and library.name != "jax":
        return library.put(np.pad(array, [(0, 0)] * (array.ndim - 2) + [(1, 0), (1, 2)]))[..., 1:, 1:-2]
    return library.put(array)


def _put(library: Library, cell: Cell, arrays: Sequence[Array]) -> list[Array]:
    return [_laid_out(library, arrays[0], cell.layout), *map(library.put, arrays[1:])]


def _seconds(library: Library, cell: Cell, call: Callable[..., Any], given: Sequence[Array], repeats: int) -> float:
    """The median, after a call to warm up."""
    times: list[float] = []
    while len(times) <= repeats and (len(times) < 2 or times[-1] < _LONGEST_CALL):
        if cell.busy:
            np.matmul(_BUSY_WORK, _BUSY_WORK)
        start = time.perf_counter()
        library.wait(call(*given))
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:])


def _is_right(cell: Cell, library: Library, arrays: Sequence[Any], returned: Any) -> bool:
    """Checks the first and the last item."""
    for end in (0, -1):
        if cell.layout == "ragged":
            item, found = [arrays[0][end]], [x[end] for x in results_of(returned)]
        else:
            item = [x[(end,) * (x.ndim - 2)] for x in arrays]
            found = [x[(end,) * len(cell.batch)] for x in results_of(returned)]
        if not cell.function.is_right(item, list(map(library.get, found))):
            return False
    return True


def _our_seconds(cell: Cell, library: Library, arrays: Sequence[Array], repeats: int) -> float:
    spelling = cell.function.spelling("batchlas")
    assert spelling is not None

    def call(*given: Array) -> Any:
        return spelling(batchlas.linalg, *given)

    if cell.layout == "ragged":
        arrays = [ragged_items(cell)]
        given = [list(map(library.put, arrays[0]))]
    else:
        given = _put(library, cell, arrays)
    if not _is_right(cell, library, arrays, call(*given)):
        return math.nan
    return _seconds(library, cell, library.prepared(call, cell.gradient), given, repeats)


def _peer_seconds(cell: Cell, library: Library, arrays: Sequence[Array], repeats: int, to_beat: float) -> float:
    """Infinite if it cannot make the call. A slow peer is timed on a part of the batch, and that time is scaled."""
    spelling = cell.function.spelling(library.name)
    if spelling is None or (cell.gradient and library.name not in ("torch", "jax")):
        return math.inf
    call = library.prepared(lambda *given: spelling(library.linalg, *given), cell.gradient)
    whole, best = cell.batch[0], math.inf
    # JAX compiles for each length, so it has the whole batch at once unless another peer has shown that to be slow.
    length = whole if to_beat < _LONGEST_CALL else max(1, min(whole // 64, (1 << 16) // (cell.rows * cell.cols)))
    while True:
        part = [x[:length] if x.ndim > 2 else x for x in arrays]
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                seconds = _seconds(library, cell, call, _put(library, cell, part), repeats)
        except Exception:  # Each library refuses a shape, or runs out of memory, in its own way.
            return best
        best = seconds * whole / length
        if length == whole or seconds > _LONGEST_CALL:
            return best
        length = min(whole, length * max(4, int(_LONGEST_CALL / seconds)))


def race(cells: Sequence[Cell], libraries: dict[str, Library], repeats: int) -> Iterator[Result]:
    for cell in cells:
        arrays = operands(cell)
        ours, peers = _our_seconds(cell, libraries[cell.library], arrays, repeats), dict[str, float]()
        for name, library in libraries.items():
            peers[name] = _peer_seconds(cell, library, arrays, repeats, min(peers.values(), default=math.inf))
        fastest = min(peers, key=peers.__getitem__)
        yield Result(cell, ours, *((fastest, peers[fastest]) if peers[fastest] < math.inf else ("", math.nan)))


def report(results: Iterator[Result], table: TextIO | None) -> bool:
    """Prints the results, and writes each to a CSV table as it comes. Returns whether all were right."""
    writer = None if table is None else csv.writer(table)
    if writer is not None:
        writer.writerow(["op", "type", "n", "batch", "route", "ns", "peer", "peer_ns", "cell"])
    done = []
    for result in results:
        cell = result.cell
        ours, theirs = ("" if math.isnan(s) else 1e9 * s / cell.items for s in (result.seconds, result.peer_seconds))
        if writer is not None:
            writer.writerow(
                [cell.function.name, cell.type, cell.cols, cell.items, "auto", ours, result.peer, theirs, cell]
            )
        done.append(result)
        if sys.stderr.isatty():
            print(f"{len(done)} cells", end="\r", file=sys.stderr)
    wrong = [result for result in done if math.isnan(result.seconds)]
    raced = sorted((result for result in done if not math.isnan(result.ratio)), key=lambda result: result.ratio)
    for result in wrong:
        print(f"WRONG: {result.cell}")
    print(f"{'ratio':>7}{'ms':>11}{'peer, ms':>11}  {'peer':7}call")
    for each in raced:
        print(f"{each.ratio:7.2f}{1e3 * each.seconds:11.4f}{1e3 * each.peer_seconds:11.4f}  {each.peer:7}{each.cell}")
    if raced:
        ratios = [result.ratio for result in raced]
        solvers = [result.ratio for result in raced if result.cell.function.name != "matmul"]
        print(
            f"\n{sum(ratio < 0.95 for ratio in ratios)} of {len(ratios)} cells are below 0.95 of the fastest peer, and "
            f"the median is {statistics.median(ratios):.2f}. Products aside, {sum(ratio >= 2 for ratio in solvers)} of "
            f"{len(solvers)} reach 2."
        )
    return not wrong
