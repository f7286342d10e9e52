"""Whole calls on drawn shapes, beside the fastest peer.

The cells are taken in groups. All cores first make a group's inputs and compile its calls, and nothing else runs while
those are timed.
"""

import contextlib
import dataclasses
import functools
import math
import os
import statistics
import subprocess
import sys
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait
from typing import Any

import numpy as np

import batchlas

from .cells import TYPES, Cell
from .checks import Array, holds
from .functions import Spelling, results_of
from .libraries import Jax, Library, home_among
from .operands import Operands, distinct_items, orders, shapes
from .report import Result

_CELLS_FOR_EACH_CORE = 16
_SHORT_RUN = 0.003
"""A quick call is repeated for at least this long."""
_LONG_RUN = 0.02
"""No repeat starts after this long."""
_SLOW_CALL = 0.4
"""A call on large items that takes longer needs no warm-up."""
_LARGE_ORDER = 512
_SPINNING = 0.03
"""How long the idle threads of NumPy's BLAS keep their cores."""
_BUSY_WORK = np.ones((400, 400))
_BUSY_PROGRAM = "import os\nparent = os.getppid()\nprint(flush=True)\nwhile os.getppid() == parent: sum(range(10**5))"


def _lengths(cell: Cell, library: Library) -> list[int]:
    """Of the batch's first axis, at which a peer is timed until it proves to be slow. JAX compiles for each."""
    whole = cell.batch[0]
    most = 256 if isinstance(library, Jax) else 16
    first = max(1, min(most, 64 * most // (cell.rows * max(cell.cols, cell.sides))) * whole // cell.items)
    parts = [first << shift for shift in range(0, 24, 2) if first << shift <= whole // 2]
    if isinstance(library, Jax):
        parts = parts[:2] if cell.function.may_loop and len(parts) > 2 else []
    return [*parts, whole] if len(parts) > 1 else [whole]


class _Arm:
    """One library's way to make a cell's call, which the pool gets ready."""

    def __init__(self, cell: Cell, library: Library, linalg: Any, spelling: Spelling, lengths: list[int]) -> None:
        self.cell, self.library, self.linalg, self.lengths = cell, library, linalg, lengths
        self._call = library.prepared(lambda *given: spelling(linalg, *given), cell.gradient)
        self._compiled: dict[int, Future[Callable[..., Any]]] = {}

    @property
    def kernels(self) -> tuple[object, ...]:
        """What decides the kernels that the call loads."""
        cell = self.cell
        return self.library.name, self.linalg, cell.function.name, cell.type, cell.gradient, cell.layout, cell.shared

    def load_kernels(self, home: Library) -> None:
        """By a small call of the same kind. If that fails, so will the one that is timed."""
        cell = self.cell
        sizes = {name: min(getattr(cell, name), 24) for name in ("rows", "cols", "sides")}
        small = dataclasses.replace(cell, batch=tuple(min(length, 2) for length in cell.batch), **sizes)
        self._call(*Operands(small, distinct_items(small), home).stacked(self.library, 2))

    def compile(self, pool: Executor) -> None:
        if not isinstance(self.library, Jax):
            return
        with contextlib.suppress(Exception):  # The call that is timed then raises it again.
            for length in self.lengths:
                part = shapes(dataclasses.replace(self.cell, batch=(length, *self.cell.batch[1:])))
                self._compiled[length] = pool.submit(
                    self.library.lowered(self._call, part, TYPES[self.cell.type]).compile
                )

    def call(self, length: int) -> Callable[..., Any]:
        return self._compiled[length].result() if length in self._compiled else self._call

    def time(self, length: int, given: Sequence[Array], repeats: int) -> tuple[float, Any]:
        """The median after a call to warm up, and the results."""
        call, times, began = self.call(length), list[float](), 0.0
        while True:
            if self.cell.busy == "product":
                np.matmul(_BUSY_WORK, _BUSY_WORK)
            start = time.perf_counter()
            returned = call(*given)
            self.library.wait(returned)
            times.append((end := time.perf_counter()) - start)
            if len(times) == 1:
                began = end
                if times[0] > _SLOW_CALL and min(self.cell.rows, self.cell.cols) >= _LARGE_ORDER:
                    return times[0], returned[0]
            elif end - began > (_LONG_RUN if len(times) <= repeats else _SHORT_RUN * (repeats > 1)):
                return statistics.median(times[1:]), returned[0]
            del returned


@contextlib.contextmanager
def _busy_process() -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-S", "-c", _BUSY_PROGRAM], stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout is not None
            process.stdout.readline()
            yield
        finally:
            process.kill()


class _WithSizes:
    """``batchlas.linalg``, with these sizes in every call."""

    def __init__(self, sizes: Array) -> None:
        self._sizes = sizes

    def __getattr__(self, name: str) -> Callable[..., Any]:
        return functools.partial(getattr(batchlas.linalg, name), sizes=self._sizes)


class _Race:
    """One cell."""

    def __init__(self, cell: Cell, libraries: dict[str, Library], home: Library, pool: Executor) -> None:
        self.cell, self.home, self.items = cell, home, pool.submit(distinct_items, cell)
        ours = cell.function.spelling("batchlas")
        assert ours is not None
        own = libraries[cell.library]
        linalg = _WithSizes(own.put(np.array(orders(cell), np.int32))) if cell.layout == "padded" else batchlas.linalg
        self.ours = _Arm(cell, own, linalg, ours, [cell.batch[0]])
        self.peers = [
            _Arm(cell, library, library.linalg, spelling, _lengths(cell, library))
            for library in libraries.values()
            if (spelling := cell.function.spelling(library.name)) and (library.has_gradients or not cell.gradient)
        ]

    def run(self, repeats: int) -> Result:
        result = Result(self.cell)
        try:
            operands = Operands(self.cell, self.items.result(), self.home)
            with _busy_process() if self.cell.busy == "process" else contextlib.nullcontext():
                found = self._time_ours(operands, repeats, result)
                for arm in self.peers:
                    result.peers[arm.library.name] = self._peer_seconds(arm, operands, repeats, result.seconds)
                    arm.library.release()
            if not all(holds(self.cell.function.check, operands.at_end(end), found[end]) for end in found):
                result.failure = "WRONG"
        except Exception as error:  # The other cells are still worth their time.
            result.failure = f"RAISED {type(error).__name__} ({str(error).strip().partition(os.linesep)[0][:200]})"
        return result

    def _time_ours(self, operands: Operands, repeats: int, result: Result) -> dict[int, list[Array]]:
        """Returns the results for the first item and the last, on the host."""
        cell, library, found = self.cell, self.ours.library, dict[int, list[Array]]()
        given = operands.ours(library)
        # JAX would compile a program to pick an item.
        reader = self.home if isinstance(library, Jax) else library

        def work() -> None:
            result.seconds, returned = self.ours.time(cell.batch[0], given, repeats)
            stacks = [x if reader is library else reader.put(x) for x in results_of(returned)]
            for end in (0, -1)[: cell.items]:
                items = (reader.get(x[end if cell.ragged else (end,) * len(cell.batch)]) for x in stacks)
                found[end] = [operands.unpadded(item, end).copy() for item in items]

        result.memory = library.peak_bytes(self.ours.call(cell.batch[0]), work) / operands.bytes
        return found

    def _peer_seconds(self, arm: _Arm, operands: Operands, repeats: int, ours: float) -> float:
        """Infinite if it cannot make the call.

        A peer whose time grows in step with the batch, and would be long and far above ours, is timed on two parts of
        the batch, and the line through those gives its time.
        """
        whole, estimate, last = self.cell.batch[0], math.inf, (0, math.inf)
        for length in arm.lengths:
            try:
                seconds = arm.time(length, operands.stacked(arm.library, length), repeats if length == whole else 1)[0]
            except Exception:  # Each library refuses a shape, or runs out of memory, in its own way.
                return estimate
            estimate = seconds * whole / length
            if seconds > max(2 * last[1], _SHORT_RUN):
                estimate = seconds + (seconds - last[1]) / (length - last[0]) * (whole - length)
                if estimate > max(2 * _LONG_RUN, 4 * ours):
                    break
            last = length, seconds
        return estimate


def _prepared(cells: Sequence[Cell], libraries: dict[str, Library], home: Library, cores: int) -> list[_Race]:
    with ThreadPoolExecutor(cores) as pool:
        races = [_Race(cell, libraries, home, pool) for cell in cells]
        arms = [arm for each in races for arm in (each.ours, *each.peers)]
        if home.device.backend != "cpu":
            # CuPy compiles its kernels at their first use. That needs the GIL often, so it is done before JAX traces.
            eager = {arm.kernels: arm for arm in arms if not isinstance(arm.library, Jax)}
            wait([pool.submit(arm.load_kernels, home) for arm in eager.values()])
        for arm in arms:
            arm.compile(pool)
    return races


def race(cells: Sequence[Cell], libraries: dict[str, Library], repeats: int, seconds: float) -> Iterator[Result]:
    """No cell starts after so many seconds."""
    device, cores = next(iter(libraries.values())).device, os.cpu_count() or 1
    home, deadline, group = home_among(libraries, device), time.monotonic() + seconds, _CELLS_FOR_EACH_CORE * cores
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for first in range(0, len(cells), group):
            races = _prepared(cells[first : first + group], libraries, home, cores)
            while races:
                if time.monotonic() > deadline:
                    return
                start = time.monotonic()
                if device.backend == "cpu":
                    time.sleep(_SPINNING)
                result = races.pop(0).run(repeats)
                result.spent = time.monotonic() - start
                yield result
