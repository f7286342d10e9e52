"""Control over kernel selection, for the current thread or asyncio task."""

import importlib
import sys
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from contextvars import ContextVar
from typing import NamedTuple

from .. import _core


class Settings(NamedTuple):
    pins: tuple[tuple[str, str], ...] = ()
    """At most one for each op."""
    reproducible: bool = False

    def then(self, later: "Settings") -> "Settings":
        """These with the pins of ``later`` in place of their own, and reproducible if either is."""
        return Settings(tuple((dict(self.pins) | dict(later.pins)).items()), self.reproducible or later.reproducible)


_DEFAULT = Settings()
current: ContextVar[Settings] = ContextVar("batchlas settings", default=_DEFAULT)


class _CompilerKey(threading.local):
    def __init__(self) -> None:
        self.text = ""


compiler_key = _CompilerKey()
"""The settings where torch.compile can see them, so that it compiles again for others. It cannot read ``current``."""


@contextmanager
def applied(settings: Settings) -> Iterator[None]:
    token = current.set(settings)
    try:
        yield
    finally:
        current.reset(token)


def resumed(recorded: Settings) -> AbstractContextManager[None]:
    """For a backward pass or a compiled call: the settings that it was recorded under, and then its caller's."""
    return applied(recorded.then(current.get()))


@contextmanager
def _changed(pins: tuple[tuple[str, str], ...], reproducible: bool | None) -> Iterator[None]:
    outer = current.get().then(Settings(pins))
    settings = outer if reproducible is None else outer._replace(reproducible=reproducible)
    with ExitStack() as stack:
        stack.enter_context(applied(settings))
        stack.callback(setattr, compiler_key, "text", compiler_key.text)
        compiler_key.text = repr(settings)
        if sys.modules.get("jax") is not None:  # This is part of the key under which jax.jit keeps what it compiled.
            metadata = importlib.import_module("jax.experimental.xla_metadata")
            stack.enter_context(metadata.set_xla_metadata(batchlas=compiler_key.text))
        if (torch := sys.modules.get("torch")) is not None:  # A GPU's backward pass would run on another thread.
            stack.enter_context(torch.autograd.set_multithreading_enabled(False))
        yield


def pin(**routes: str) -> AbstractContextManager[None]:
    """Pins ops to routes inside a ``with`` block: ``with batchlas.pin(syev="jacobi"):``.

    A route is "auto", "native", "vendor" or a family's spelling. An unknown op raises ValueError here. A route that
    is unknown or cannot run a call raises ValueError from that call, listing the routes.
    """
    for op, route in routes.items():
        _core.check_op_name(op)
        if not isinstance(route, str):
            raise TypeError(f"pin: the route of {op} must be a string, not {type(route).__name__}")
    return _changed(tuple(routes.items()), None)


def reproducible(enabled: bool = True) -> AbstractContextManager[None]:
    """Inside a ``with`` block, an item's bits do not depend on the batch that it is in, and no vendor is called."""
    if isinstance(enabled, str):
        raise TypeError(f"reproducible: enabled is {enabled!r}; it must be True or False")
    return _changed((), bool(enabled))


def reload_settings() -> None:
    """Reads the BATCHLAS_* environment variables and the tuned tables again."""
    _core.reload_settings()
