"""The argument ``sizes``, which makes a padded stack ragged."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._calls._arguments import as_inputs, switch
from .._core import Function, functions
from .._frameworks import NUMPY, Array, Framework, Shape, framework_of, plan
from .._runtime import _running

_ITEM_AXES = {"vector": 1, "number": 0}
_TAKE_RECTANGLES = {
    "matmul",
    "lu",
    "lu_factor",
    "qr",
    "svd",
    "svdvals",
    "pinv",
    "lstsq",
    "matrix_rank",
    "polar",
    "matrix_norm",
    "norm",
    "vector_norm",
}


def parts_of(name: str, sizes: Any, batch: Shape) -> list[Array]:
    """The orders, or the rows and the columns, each as an array of integers that is shaped like the batch or less."""
    is_one_each = len(batch) == 1 and isinstance(sizes, tuple) and len(sizes) == batch[0]
    if isinstance(sizes, tuple) and len(sizes) in (2, 3) and (not is_one_each or any(map(_has_axes, sizes))):
        parts = [_integers(name, part) for part in sizes]
    elif (array := _integers(name, sizes)).ndim == len(batch) + 1 and array.shape[-1] in (2, 3):
        parts = [array[..., at] for at in range(array.shape[-1])]
    else:
        parts = [array]
    for part in parts:
        axes = zip(reversed(part.shape), reversed(batch), strict=False)
        if part.ndim > len(batch) or any(own != 1 and own != whole for own, whole in axes):
            raise ValueError(
                f"{name}: sizes has the shape {tuple(part.shape)}, but the batch {batch}; it needs one order for each "
                "item, or a tuple of their rows and their columns"
            )
    return parts


def _has_axes(value: object) -> bool:
    return isinstance(value, list | tuple | range) or getattr(value, "ndim", 0) > 0


def _integers(name: str, value: Any) -> Array:
    owner = framework_of(value[0] if isinstance(value, list | tuple) and value else value) or NUMPY
    try:
        if hasattr(value, "__dask_graph__") or (owner is not NUMPY and framework_of(value) is owner):
            array = value
        else:
            array = np.asarray(value) if owner is NUMPY else owner.xp.stack(value)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name}: sizes cannot be made an array: {error}") from error
    if owner.dtype(array).kind not in "iu" and 0 not in array.shape:
        raise TypeError(f"{name}: sizes is of type {array.dtype}; it needs integers")
    return array


def _least(name: str, flags: Sequence[Any]) -> int:
    """The smallest size for which the call has a result."""
    if name.startswith("eig") and len(flags) > 2:
        return int(flags[2]) + 1
    return int(name == "cond" or (name == "matrix_norm" and flags[0].islower()))


def _check_range(name: str, what: str, sizes: Array, least: int, limit: int) -> None:
    if np.count_nonzero(outside := (sizes < least) | (sizes > limit)):
        place = tuple(np.argwhere(outside)[0].tolist())
        item = f" of item {place[0] if len(place) == 1 else place}" if place else ""
        raise ValueError(f"{name}: in sizes, the {what}{item} is {sizes[place]}; it must be from {least} to {limit}")


def _as_input(
    name: str, framework: Framework, like: Array, parts: list[Array], least: int, limits: Shape, waits: bool
) -> Array:
    """A column of sizes for each item, beside ``like``. Those that cannot be read are not checked."""
    names = ("order",) if len(parts) == 1 else ("number of rows", "number of columns", "number of columns of x2")
    found = []
    for part, what, limit in zip(parts, names, limits, strict=False):
        owner = framework_of(part) or NUMPY
        traced = owner.is_tracked(part)
        if traced and owner is not framework:
            raise TypeError(f"{name}: sizes is a traced {owner.name} array, but the matrices are of {framework.name}")
        stays = traced or (owner is framework is not NUMPY and owner.location(part) == owner.location(like) != "cpu")
        if not stays or (waits and not traced):
            host = owner.to_host(part)
            _check_range(name, what, host, least, limit)
        found.append(part if stays else host.astype(np.int32))
    if all(type(part) is np.ndarray for part in found):
        return framework.from_host(like, _column(np, found))
    return _column(framework.xp, [framework.from_host(like, x) if type(x) is np.ndarray else x for x in found])


def _column(xp: Any, parts: list[Array]) -> Array:
    if len(parts) == 1:
        return parts[0][..., None, None]
    shape = np.broadcast_shapes(*(part.shape for part in parts))
    return xp.stack([xp.broadcast_to(part, shape) for part in parts], -1)[..., None]


def _orders(name: str, parts: list[Array]) -> list[Array]:
    """For a function of square matrices, whose rows and columns are the same."""
    owners = [framework_of(part) or NUMPY for part in parts]
    if len(parts) == 2 and not any(owner.is_tracked(part) for owner, part in zip(owners, parts, strict=True)):
        rows, cols = (owner.to_host(part) for owner, part in zip(owners, parts, strict=True))
        if (rows == cols).all():
            return parts[:1]
    raise ValueError(f"{name}: the matrices are square, so sizes needs one order for each")


def orders_beside(
    name: str, framework: Framework, like: Array, sizes: Any, batch: Shape, limit: int, check: bool | None
) -> Array:
    """Each item's order as a matrix of one entry, for a function that fills the padding itself."""
    parts = parts_of(name, sizes, batch)
    orders = parts if len(parts) == 1 else _orders(name, parts)
    return _as_input(name, framework, like, orders, 0, (limit,), check is None or switch(name, "check", check))


def evaluate_padded(
    function: Function,
    flags: tuple[object, ...],
    values: Sequence[Any],
    reason: str,
    check: bool | None,
    device: object,
    check_finite: bool,
    sizes: Any,
) -> Sequence[Array]:
    name = reason.partition(":")[0]
    framework, arrays = as_inputs(name, function, values)
    job, _ = plan(function, flags, framework, arrays, as_matrices=False)
    parts = parts_of(name, sizes, job.batch)
    for part in parts:
        if framework is NUMPY and (owner := framework_of(part) or NUMPY).takes_numpy and owner.is_tracked(part):
            framework, arrays = as_inputs(name, function, [owner.from_host(part, x) for x in arrays])
    if len(parts) == 3 and name != "matmul":
        raise ValueError(f"{name}: sizes has three parts; it needs the orders, or the rows and the columns")
    if len(parts) > 1 and name not in _TAKE_RECTANGLES and not (name == "cond" and flags[0] in ("S", "s")):
        parts = _orders(name, parts)
    a = arrays[0]
    limits = tuple(a.shape[-_ITEM_AXES.get(function.inputs[0][1], 2) :])
    if len(parts) == 1:
        limits = (min(limits),)
    serves_both = False
    if function is functions.multiply:
        b = arrays[1]
        serves_both = len(parts) == 1 and min(a.ndim, b.ndim) > 1 and b.shape[-2] == b.shape[-1] == a.shape[-2]
        if len(parts) > 1:
            limits = (*(1, *limits)[-2:], b.shape[-1] if b.ndim > 1 else 1)
    column = _as_input(
        name, framework, a, parts, _least(name, flags), limits, check is None or switch(name, "check", check)
    )
    if serves_both:
        column = framework.xp.broadcast_to(column, (*column.shape[:-2], 3, 1))
    reason = _running.with_order(reason, a)
    return _running.evaluate(function.sized, flags, (column, *arrays), reason, check, device, check_finite)
