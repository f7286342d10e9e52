"""A function of ``batchlas.linalg`` as a task for each chunk of a Dask array's batch."""

import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import dask.array as da
import numpy as np

from . import _settings
from ._errors import LinAlgError, failure, reason_of
from ._frameworks import Array

_RANKS = dict.fromkeys(("a", "A", "b", "x", "x1", "x2"), 2) | {"d": 1, "e": 1, "tol": 0, "rtol": 0, "rcond": 0}
"""The parameters that may have a batch, with the axes of an item."""
_PAIRS = {"lu_and_piv": (2, 1), "c_and_lower": (2,)}

_Place = tuple[str, int | None]
"""A parameter, and the position in it if it is a pair."""


def _operands(arguments: dict[str, Any]) -> Iterator[tuple[_Place, Array, int]]:
    for name, value in arguments.items():
        if name in _PAIRS:
            yield from (((name, at), da.asarray(value[at]), rank) for at, rank in enumerate(_PAIRS[name]))
        elif name in _RANKS and (hasattr(value, "shape") or isinstance(value, list | tuple)):
            array = da.asarray(value)
            yield (name, None), array, min(_RANKS[name], array.ndim)


@dataclass(frozen=True)
class _Task:
    """Takes a chunk of each operand, and then its items' indices along each axis of the batch."""

    function: Callable[..., Any]
    arguments: dict[str, Any]
    places: tuple[_Place, ...]
    settings: _settings.Settings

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
        bound = inspect.BoundArguments(inspect.signature(self.function), arguments)  # type: ignore[arg-type]
        token = _settings.current.set(self.settings)
        try:
            return self.function(*bound.args, **bound.kwargs)
        finally:
            _settings.current.reset(token)

    def filled(self, *values: Array) -> "_Task":
        arguments = {name: list(value) if name in _PAIRS else value for name, value in self.arguments.items()}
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
    places, operands, ranks = zip(*_operands(arguments), strict=True)
    # A vector beside matrices has no batch. Where nothing has one, the others get one for the time being.
    stacked = [rank != 1 or place[0] not in ("b", "x1", "x2") for place, rank in zip(places, ranks, strict=True)]
    if not any(stacked):
        return map_chunks(function, (operands[0][None], operands[1]), kwargs)[0]
    single = all(x.ndim == rank for x, rank in zip(operands, ranks, strict=True))
    widened = [x[None] if single and lead else x for x, lead in zip(operands, stacked, strict=True)]
    arrays, indices = _aligned(function.__name__, widened, list(ranks))
    task = _Task(function, arguments, places, _settings.current.get()).filled(*[None] * len(places))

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

    sizes = {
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
        output_sizes=sizes,
        meta=metas if isinstance(probe, tuple) else metas[0],
    )
    parts = [part[0] if single else part for part in (lazy if isinstance(probe, tuple) else (lazy,))]
    return getattr(probe, "_make", tuple)(parts) if isinstance(probe, tuple) else parts[0]
