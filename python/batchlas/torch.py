"""Runs PyTorch's own linear algebra on BatchLAS, so that a program and its libraries need no other change.

Importing this module changes nothing.
"""

from contextlib import AbstractContextManager

from ._hooks.switch import Report
from ._hooks.torch_kernels import SWITCH as _SWITCH

__all__ = ["Report", "disable", "enable", "enabled", "report"]


def enable(*, only_faster: bool = True) -> None:
    """Replaces the kernels beneath ``torch.linalg``, for all threads.

    A call is left to PyTorch if BatchLAS does not serve it or, with ``only_faster``, was measured to be slower on such
    calls. An unsupported release of PyTorch raises RuntimeError, and is left as it was.
    """
    _SWITCH.turn(_SWITCH.tables(only_faster))


def disable() -> None:
    """Restores PyTorch's kernels."""
    _SWITCH.turn(None)


def enabled(*, only_faster: bool = True) -> AbstractContextManager[None]:
    """As ``enable``, for a ``with`` block, after which things are as they were before it."""
    return _SWITCH.turned(_SWITCH.tables(only_faster))


def report() -> Report:
    """The calls that were taken and those that were left, since PyTorch's kernels were last replaced."""
    return _SWITCH.report()
