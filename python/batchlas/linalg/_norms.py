"""The norms and condition numbers of ``batchlas.linalg``."""

import math
from typing import Any, Literal, TypeAlias

from .._calls._arguments import as_scalar
from .._core import functions
from .._frameworks import Array
from .._runtime._config import Device
from ._ragged import each, evaluate, unwrapped

Order: TypeAlias = float | Literal["fro", "nuc"] | None

_LETTERS = {
    None: "F",
    "fro": "F",
    "f": "F",
    "nuc": "N",
    1: "O",
    -1: "o",
    2: "S",
    -2: "s",
    math.inf: "I",
    -math.inf: "i",
}


def _letter(function: str, name: str, order: Order) -> str:
    try:
        return _LETTERS[as_scalar(order)]
    except (KeyError, TypeError):
        raise ValueError(
            f"{function}: {name} is {order!r}; it must be 'fro', 'nuc', 1, -1, 2, -2, inf or -inf"
        ) from None


def matrix_norm(
    x: Array,
    /,
    *,
    keepdims: bool = False,
    ord: Order = "fro",
    check: bool | None = None,
    device: str | Device | None = None,
    sizes: Any = None,
) -> Array:
    """The norm of each matrix, for any of NumPy's orders. An item that holds NaN has NaN.

    It waits only with ``check=True``, which raises for an item that is not finite.
    """
    (norms,) = evaluate(
        functions.norm, (_letter("matrix_norm", "ord", ord),), (x,), "matrix_norm", check, device, sizes
    )
    return each(norms, lambda stack: stack[..., None, None]) if keepdims else unwrapped(norms)


def cond(
    x: Array, p: Order = None, *, check: bool | None = None, device: str | Device | None = None, sizes: Any = None
) -> Array:
    """The condition number of each matrix in the norm ``p``; by default 2, which like -2 takes any shape.

    A singular item has infinity, and one that holds NaN has NaN. It waits only with ``check=True``, which raises for an
    item that is not finite.
    """
    flags = ("S" if p is None else _letter("cond", "p", p),)
    return unwrapped(evaluate(functions.condition, flags, (x,), "cond", check, device, sizes)[0])
