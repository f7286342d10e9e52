"""Turns a framework's hooks on and off, and counts their calls."""

import re
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace

from .. import _core
from .._runtime import _settings
from .speeds import Speeds

PLATFORMS = ("cpu", "cuda") if _core.gpu_backend().startswith("CUDA") else ("cpu",)


@dataclass(slots=True)
class Calls:
    """The calls of one of the framework's ops that had the same fate."""

    op: str
    device: str
    dtype: str
    left: str | None
    """Why they were left to the framework. None if BatchLAS took them."""
    count: int = 0


class Report(tuple[Calls, ...]):
    """It prints as a table."""

    @property
    def taken(self) -> dict[str, int]:
        """How many calls of each op BatchLAS took."""
        return self._counts(taken=True)

    @property
    def left(self) -> dict[str, int]:
        """How many calls of each op it left to the framework."""
        return self._counts(taken=False)

    def _counts(self, taken: bool) -> dict[str, int]:
        rows = [row for row in self if (row.left is None) == taken]
        return {op: sum(row.count for row in rows if row.op == op) for op in dict.fromkeys(row.op for row in rows)}

    def __repr__(self) -> str:
        width = max((len(row.op) for row in self), default=0)
        lines = [
            f"{row.op:{width}}  {row.device:6}  {row.dtype:10}  {row.count:6} "
            + ("taken" if row.left is None else f"left, as {row.left}")
            for row in self
        ]
        return "\n".join(lines) or "No calls."


def unsupported(framework: str, version: str, fault: str) -> RuntimeError:
    return RuntimeError(f"BatchLAS cannot replace the kernels of {framework} {version}: {fault}. Nothing was changed.")


def require_version(framework: str, version: str, least: tuple[int, ...]) -> None:
    if tuple(map(int, re.findall(r"\d+", version)[: len(least)])) < least:
        raise unsupported(framework, version, f"it needs {'.'.join(map(str, least))} or later")


def insists(settings: _settings.Settings) -> bool:
    """A pin or reproducible mode asks for our kernels, whatever their speed."""
    return settings.reproducible or bool(settings.pins)


class Switch:
    def __init__(self, framework: str, install: Callable[["Switch", Speeds, ExitStack], None]) -> None:
        """``install`` replaces the kernels, and pushes what undoes each step."""
        self._framework = framework
        self._install = install
        self._lock = threading.RLock()
        self._undo = ExitStack()
        self._calls: dict[tuple[str, str, str, str | None], Calls] = {}
        self._speeds: Speeds | None = None
        """None while it is off."""

    def tables(self, only_faster: bool) -> Speeds:
        return Speeds(self._framework if only_faster else None)

    def turn(self, speeds: Speeds | None) -> None:
        """If the kernels cannot be replaced, it is left off."""
        with self._lock:
            was_off, self._speeds = self._speeds is None, None
            self._undo.close()
            if speeds is None:
                return
            if was_off:
                self._calls = {}
            with ExitStack() as undo:
                self._install(self, speeds, undo)
                self._undo, self._speeds = undo.pop_all(), speeds

    @contextmanager
    def turned(self, speeds: Speeds | None) -> Iterator[None]:
        before = self._speeds
        try:
            self.turn(speeds)
            yield
        finally:
            self.turn(before)

    def calls(self, op: str, device: str, dtype: str, left: str | None) -> Calls:
        return self._calls.setdefault((op, device, dtype, left), Calls(op, device, dtype, left))

    def report(self) -> Report:
        rows = [replace(row) for row in list(self._calls.values()) if row.count > 0]
        return Report(sorted(rows, key=lambda row: (row.op, row.device, row.dtype, row.left or "")))
