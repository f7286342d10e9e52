"""A function of ``batchlas.linalg`` as a task for each chunk of a Dask array's batch."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any

import dask.array as da
import numpy as np
from dask.base import is_dask_collection

from .._calls._arguments import as_arrays, matrix_shape, pair
from .._frameworks import Array
from .._runtime import _settings, _streaming
from .._runtime._errors import LinAlgError, failure, reason_of
from ._lists import are_paired
from ._sizes import parts_of
from ._spectra import is_matrix

_RANKS = dict.fromkeys(("a", "A", "ab", "b", "blocks", "couplings", "q", "x", "x1", "x2"), 2) | {
    "d": 1,
    "e": 1,
    "tol": 0,
    "rtol": 0,
    "rcond": 0,
    "cond": 0,
}
"""The parameters that may have a batch, with the axes of an item."""
_PAIRS = {"lu_and_piv": (2, 1), "c_and_lower": (2,), "cb_and_lower": (2,)}
_VECTORS = ("b", "x1", "x2")
"""The parameters that are a matrix or one vector."""

_Place = tuple[str, int | None]
"""A parameter, and the position in it if it is a pair."""


def _given(arguments: dict[str, Any]) -> Iterator[tuple[_Place, Any, int]]:
    for name, value in arguments.items():
        if name == "sizes" and type(value) is list:
            yield from (((name, at), part, 0) for at, part in enumerate(value))
        elif name in _PAIRS:
            yield from (((name, at), value[at], rank) for at, rank in enumerate(_PAIRS[name]))
        elif name in _RANKS and value is not None and (_RANKS[name] or is_dask_collection(value) or np.ndim(value)):
            yield (name, None), value, _RANKS[name]


def _operands(function: str, arguments: dict[str, Any]) -> Iterator[tuple[_Place, Array, int]]:
    for name in _PAIRS.keys() & arguments.keys():
        pair(function, name, arguments[name])
    given = list(_given(arguments))
    matrices = [value for _, value, rank in given if rank == 2]
    if len(matrices) == 2 and are_paired(function, *matrices):
        raise ValueError(f"{function}: a list of vectors, or one of several sizes, does not go with a Dask array")
    for place, value, rank in given:
        name = place[0]
        if not is_dask_collection(value[0] if isinstance(value, tuple | list) and value else value):
            value = as_arrays(function, (name,), value)[1][0]  # Dask would drop a mask.
        array = da.asarray(value)
        if name == "A" and array.ndim < 2:  # A vector has the rank of a matrix of one row.
            array = array.reshape(1, -1)
        if rank == 2 and not (array.ndim == 1 and name in _VECTORS):
            matrix_shape(function, name, array.shape)
        yield place, array, min(rank, array.ndim)


@dataclass(frozen=True)
class _Task:
    """Takes a chunk of each operand, and then its items' indices along each axis of the batch."""

    function: Callable[..., Any]
    arguments: dict[str, Any]
    places: tuple[_Place, ...]
    settings: _settings.Settings
    memory_limit: int | None

    def __call__(self, *chunks: Array) -> Any:
        try:
            result = self.call(*chunks)
        except LinAlgError as error:
            if error.info is None:
                raise
            origin = [int(indices.flat[0]) for indices in chunks[len(self.places) :]]
            raise failure(reason_of(error), error.info, origin) from None
        return tuple(result) if isinstance(result, tuple) else result

    def call(self, *chunks: Array) -> Any:
        arguments = self.filled(*chunks).arguments
        if parts := arguments.get("sizes"):
            arguments["sizes"] = parts[0] if len(parts) == 1 else tuple(parts)
        bound = inspect.BoundArguments(inspect.signature(self.function), arguments)  # type: ignore[arg-type]
        limited = nullcontext() if self.memory_limit is None else _streaming.streaming(memory_limit=self.memory_limit)
        with _settings.applied(self.settings), limited:
            return self.function(*bound.args, **bound.kwargs)

    def filled(self, *values: Array) -> "_Task":
        arguments = {
            name: list(value) if name in (*_PAIRS, "sizes") else value for name, value in self.arguments.items()
        }
        for (name, at), value in zip(self.places, values, strict=False):
            if at is None:
                arguments[name] = value
            else:
                arguments[name][at] = value
        return replace(self, arguments=arguments)


def _aligned(name: str, arrays: list[Array], ranks: list[int]) -> tuple[list[Array], list[Array]]:
    """The operands with whole items and one chunking of the batch, and the indices along each of its axes."""
    batches = [array.shape[: array.ndim - rank] for array, rank in zip(arrays, ranks, strict=True)]
    if any(np.isnan(array.shape).any() for array in arrays):
        raise ValueError(f"{name}: a Dask array has chunks of unknown size; call its compute_chunk_sizes")
    try:
        batch = np.broadcast_shapes(*batches)
    except ValueError:
        raise ValueError(f"{name}: the batches {' and '.join(map(str, batches))} do not broadcast") from None
    chunking = []
    for axis in range(-len(batch), 0):
        offers = [x.chunks[: len(own)][axis] for x, own in zip(arrays, batches, strict=True) if len(own) >= -axis]
        chunking.append(max((sizes for sizes in offers if sum(sizes) == batch[axis]), key=len))
    aligned = []
    for array, own, rank in zip(arrays, batches, ranks, strict=True):
        sizes = [-1 if own[axis] == 1 else chunking[axis] for axis in range(-len(own), 0)]
        aligned.append(array.rechunk((*sizes, *[-1] * rank)))
    indices = [da.arange(batch[axis], chunks=(chunking[axis],)) for axis in range(len(batch))]
    return aligned, [each[(..., *[None] * (len(batch) - 1 - axis))] for axis, each in enumerate(indices)]


def map_chunks(function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Lazy results. A bad argument raises now, and a failed item when its chunk is computed."""
    arguments = dict(inspect.signature(function).bind(*args, **kwargs).arguments)
    if str(arguments.get("select")).lower() in ("v", "value", "1") or arguments.get("subset_by_value") is not None:
        name = "select='v'" if "select" in arguments else "subset_by_value"
        raise ValueError(f"{function.__name__}: {name} takes no Dask array, as the count of its results is unknown")
    if "b" not in arguments and is_matrix(arguments.get("UPLO")):
        arguments["b"] = arguments.pop("UPLO")
    if (sizes := arguments.pop("sizes", None)) is not None:
        batches = (x.shape[: x.ndim - rank] for _, x, rank in _operands(function.__name__, arguments))
        arguments["sizes"] = parts_of(function.__name__, sizes, np.broadcast_shapes(*batches))
    places, operands, ranks = zip(*_operands(function.__name__, arguments), strict=True)
    # A vector beside matrices has no batch. Where nothing has one, the others get one for the time being.
    stacked = [rank != 1 or place[0] not in _VECTORS for place, rank in zip(places, ranks, strict=True)]
    if not any(stacked):
        return map_chunks(function, (operands[0][None], operands[1]), kwargs)[0]
    single = all(x.ndim == rank for x, rank in zip(operands, ranks, strict=True))
    widened = [x[None] if single and lead else x for x, lead in zip(operands, stacked, strict=True)]
    arrays, indices = _aligned(function.__name__, widened, list(ranks))
    task = _Task(function, arguments, places, _settings.current.get(), _streaming.requested_limit())
    task = task.filled(*[None] * len(places))

    # An empty batch on the host shows the results' shapes and types.
    empty = [
        np.empty((0,) * lead + x.shape[x.ndim - rank :], x.dtype)
        for x, rank, lead in zip(arrays, ranks, stacked, strict=True)
    ]
    probe = replace(task, arguments=task.arguments | {"device": None}, settings=_settings.Settings()).call(*empty)
    results = probe if isinstance(probe, tuple) else (probe,)
    items = [np.shape(result)[1:] for result in results]

    def axes(letter: str, number: int, rank: int) -> list[str]:
        return [f"{letter}{number}_{axis}" for axis in range(rank)]

    def signature(letter: str, counts: list[int]) -> str:
        return ",".join(f"({','.join(axes(letter, number, rank))})" for number, rank in enumerate(counts))

    lengths = {
        name: size
        for number, item in enumerate(items)
        for name, size in zip(axes("o", number, len(item)), item, strict=True)
    }
    metas = tuple(da.utils.meta_from_array(arrays[0], 0, result.dtype) for result in results)
    lazy = da.apply_gufunc(
        task,
        signature("i", [*ranks, *[0] * len(indices)]) + "->" + signature("o", list(map(len, items))),
        *arrays,
        *indices,
        output_sizes=lengths,
        meta=metas if isinstance(probe, tuple) else metas[0],
    )
    parts = [part[0] if single else part for part in (lazy if isinstance(probe, tuple) else (lazy,))]
    return getattr(probe, "_make", tuple)(parts) if isinstance(probe, tuple) else parts[0]
