"""Runs JAX's own linear algebra on BatchLAS, so that a program and its libraries need no other change.

Importing this module changes nothing. Each switch on or off clears JAX's caches of compiled functions.
"""

from contextlib import AbstractContextManager

from ._hooks.jax_lowerings import SWITCH as _SWITCH
from ._hooks.switch import Report

__all__ = ["Report", "disable", "enable", "enabled", "report"]


def enable(*, only_faster: bool = True) -> None:
    """Compiles the primitives beneath ``jax.numpy.linalg`` and ``jax.scipy.linalg`` to calls of BatchLAS.

    A call is left to JAX if BatchLAS does not serve it or, with ``only_faster``, was measured to be slower on such
    calls. An unsupported release of JAX raises RuntimeError, and is left as it was.
    """
    _SWITCH.turn(_SWITCH.tables(only_faster))


def disable() -> None:
    """Restores JAX's own way of compiling them."""
    _SWITCH.turn(None)


def enabled(*, only_faster: bool = True) -> AbstractContextManager[None]:
    """As ``enable``, for a ``with`` block, after which things are as they were before it."""
    return _SWITCH.turned(_SWITCH.tables(only_faster))


def report() -> Report:
    """The calls that were taken and those that were left. A call counts when it is compiled, and not when it runs."""
    return _SWITCH.report()
