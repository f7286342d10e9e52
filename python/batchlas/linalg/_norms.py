"""The norms and condition numbers of ``batchlas.linalg``."""

import math
from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

import numpy as np

from .._calls._arguments import as_arrays, as_scalar, is_beyond_double, real_number, switch, whole_number
from .._core import functions
from .._frameworks import Array, framework_of
from .._runtime._config import Device
from ._entry import is_lazy, public
from ._lists import is_ragged
from ._ragged import checking, each, evaluate, unwrapped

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


# A program may put our functions in their place.
_NUMPY_NORM, _NUMPY_VECTOR_NORM = np.linalg.norm, np.linalg.vector_norm


def measure(
    x: Array, name: str, order: str | float, check: bool | None, device: str | Device | None, sizes: Any = None
) -> Array:
    """The norm of matrices that has this letter, or that of columns in this power."""
    function = functions.norm if isinstance(order, str) else functions.power_norm
    return evaluate(function, (order,), (x,), name, check, device, sizes)[0]


_measure = public(measure)


def _axes(name: str, axis: Any, rank: int) -> list[int]:
    given = range(rank) if axis is None else axis if isinstance(axis, tuple) else (axis,)
    axes = [whole_number(name, "axis", each) for each in given]
    for each_axis in axes:
        if not -rank <= each_axis < rank:
            raise np.exceptions.AxisError(each_axis, rank, name)
    if len({each_axis % rank for each_axis in axes}) < len(axes):
        raise ValueError(f"{name}: axis is {axis!r}; it names an axis twice")
    return [each_axis % rank for each_axis in axes]


def _moved_last(x: Array, axes: Sequence[int]) -> Array:
    """With ``swapaxes``, which every kind of array has."""
    places = list(range(x.ndim))
    for to, axis in enumerate([*(kept for kept in range(x.ndim) if kept not in axes), *axes]):
        if (at := places.index(axis)) != to:
            x, places[to], places[at] = x.swapaxes(to, at), axis, places[to]
    return x


def _along(name: str, x: Array, axes: Sequence[int], order: str | float, keepdims: bool, *how: Any) -> Array:
    norms = _measure(x, name, order, *how)
    if not switch(name, "keepdims", keepdims):
        return unwrapped(norms)
    return norms[tuple(None if axis in axes else slice(None) for axis in range(norms.ndim + len(axes)))]


def _of_vectors(name: str, x: Array, axis: Any, keepdims: bool, ord: Any, check: Any, device: Any, sizes: Any) -> Array:
    if isinstance(ord, str) or math.isnan(power := real_number(name, "ord", ord)):
        raise ValueError(f"{name}: ord is {ord!r}; for vectors it must be a number")
    if type(x) is list:
        norms = _measure(
            [as_arrays(name, ("x",), item)[1][0][:, None] for item in x], name, power, check, device, sizes
        )
        return each(norms, lambda norm: norm[None]) if keepdims else norms
    axes = _axes(name, axis, x.ndim)
    moved, length = _moved_last(x, axes), math.prod([x.shape[each_axis] for each_axis in axes])
    if length == 0 and power == -math.inf:
        raise ValueError(f"{name}: x has the shape {tuple(x.shape)}, and so no least entry")
    columns = moved[..., None] if len(axes) == 1 else moved.reshape((*moved.shape[: x.ndim - len(axes)], length, 1))
    return _along(name, columns, axes, power, keepdims, check, device, None if sizes is None else (sizes, 1))


def _as_array(name: str, x: Any) -> Array:
    """Or a list of items that differ in size."""
    if isinstance(x, list | tuple) and (is_ragged(x, 1) or is_ragged(x)):
        return list(x)
    if is_lazy(x):
        return x
    (array,) = as_arrays(name, ("x",), x)[1]
    return np.asarray(array) if isinstance(array, np.ndarray) else array


def _is_stack(x: Any, least: int = 2) -> bool:
    """Whether the usual call on it can go straight to the library."""
    return framework_of(x) is not None and x.ndim >= least and type(x) is not np.matrix and not is_beyond_double(x)


def vector_norm(
    x: Array,
    /,
    *,
    axis: int | tuple[int, ...] | None = None,
    keepdims: bool = False,
    ord: float = 2,
    check: bool | None = None,
    device: str | Device | None = None,
    sizes: Any = None,
) -> Array:
    """``sum(abs(x) ** ord) ** (1 / ord)`` along the axes, by default all, without overflow or underflow on the way.

    An ``ord`` of inf or -inf gives the largest or the least size, and 0 counts the entries that are not zero. ``sizes``
    are the vectors' lengths. It waits only with ``check=True``, which raises for a vector that is not finite.
    """
    if type(axis) is int and type(ord) is int and axis == -1 and keepdims is False and sizes is None and _is_stack(x):
        return evaluate(functions.power_norm, (ord,), (x[..., None],), "vector_norm", check, device, None)[0]
    if is_beyond_double(x) and sizes is None:
        return _NUMPY_VECTOR_NORM(x, axis=axis, keepdims=keepdims, ord=ord)
    if type(x := _as_array("vector_norm", x)) is list:
        x = [as_arrays("vector_norm", ("x",), item)[1][0].reshape(-1) for item in x]
    return _of_vectors("vector_norm", x, axis, keepdims, ord, check, device, sizes)


def norm(
    x: Array,
    ord: Order = None,
    axis: int | tuple[int, ...] | None = None,
    keepdims: bool = False,
    *,
    check_finite: bool | None = None,
    check: bool | None = None,
    device: str | Device | None = None,
    sizes: Any = None,
) -> Array:
    """``vector_norm`` along one axis, or ``matrix_norm`` over two. Without axes, ``x`` is one vector or one matrix.

    With neither ``ord`` nor ``axis`` it is the 2-norm of all entries, so pass ``axis=(-2, -1)`` for a stack.
    """
    if type(axis) is tuple and axis == (-2, -1) and keepdims is False and check_finite is None and _is_stack(x, 3):
        return evaluate(functions.norm, (_letter("norm", "ord", ord),), (x,), "norm", check, device, sizes)[0]
    if is_beyond_double(x) and sizes is None:
        return _NUMPY_NORM(x, ord, axis, keepdims)
    x, check = _as_array("norm", x), checking("norm", check, check_finite)
    rank = np.ndim(x[0]) if type(x) is list else x.ndim
    if type(x) is list and axis is not None:
        raise ValueError("norm: the items of a list are measured whole, so it takes no axis")
    axes = _axes("norm", axis, rank)
    if len(axes) == 1 or (ord is None and axis is None and rank != 2):
        return _of_vectors("norm", x, axis, keepdims, 2 if ord is None else ord, check, device, sizes)
    if len(axes) != 2:
        raise ValueError(f"norm: it takes one axis or two, but not {len(axes)}")
    if type(x) is list:
        return matrix_norm(x, keepdims=keepdims, ord=ord, check=check, device=device, sizes=sizes)
    return _along("norm", _moved_last(x, axes), axes, _letter("norm", "ord", ord), keepdims, check, device, sizes)


def cond(
    x: Array, p: Order = None, *, check: bool | None = None, device: str | Device | None = None, sizes: Any = None
) -> Array:
    """The condition number of each matrix in the norm ``p``; by default 2, which like -2 takes any shape.

    A singular item has infinity, and one that holds NaN has NaN. It waits only with ``check=True``, which raises for an
    item that is not finite.
    """
    flags = ("S" if p is None else _letter("cond", "p", p),)
    return unwrapped(evaluate(functions.condition, flags, (x,), "cond", check, device, sizes)[0])
