"""The norms and condition numbers of ``batchlas.linalg``."""

import math
from typing import Literal, TypeAlias

from .._calls._arguments import as_scalar
from .._core import functions
from .._frameworks import Array
from .._runtime._config import Device
from .._runtime._running import evaluate
from ._factors import unwrapped
from ._ragged import is_ragged, map_ragged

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
) -> Array:
    """The norm of each matrix, for any of NumPy's orders. An item that holds NaN has NaN.

    It waits only with ``check=True``, which raises for an item that is not finite.
    """
    if is_ragged(x):
        return map_ragged(matrix_norm, {"x": x}, keepdims=keepdims, ord=ord, check=check, device=device)
    (norms,) = evaluate(functions.norm, (_letter("matrix_norm", "ord", ord),), (x,), "matrix_norm", check, device)
    return norms[..., None, None] if keepdims else unwrapped(norms)


def cond(x: Array, p: Order = None, *, check: bool | None = None, device: str | Device | None = None) -> Array:
    """The condition number of each matrix in the norm ``p``; by default 2, which like -2 takes any shape.

    A singular item has infinity, and one that holds NaN has NaN. It waits only with ``check=True``, which raises for an
    item that is not finite.
    """
    if is_ragged(x):
        return map_ragged(cond, {"x": x}, p=p, check=check, device=device)
    flags = ("S" if p is None else _letter("cond", "p", p),)
    return unwrapped(evaluate(functions.condition, flags, (x,), "cond", check, device)[0])
