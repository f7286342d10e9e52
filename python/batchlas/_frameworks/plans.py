"""The job for a call of one of the library's functions, which checks the shapes and gives those of the outputs."""

import functools
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._core import Function
from .base import Array, DType, Framework, Job, Shape

_ITEM_AXES = {"vector": 1, "number": 0}
_AS_MATRICES: dict[str, Any] = {"vector": (..., None), "number": (..., None, None)}
_ONE_AXIS_AS_MATRIX: dict[str, Any] = _AS_MATRICES | {"sides": (..., None), "row": None}
_STAND_IN = 1 << 19
"""The least of the lengths that stand for those which JAX leaves open."""

Plan = tuple[Job, Sequence[Any]]
"""With the job comes an index for each output, which drops the axes that a user does not see; or None."""


@functools.lru_cache(maxsize=1024)
def _plan(
    function: Function, flags: tuple[object, ...], shapes: Sequence[Shape], dtypes: Sequence[DType], as_matrices: bool
) -> Plan:
    arrays = tuple((tuple(map(operator.index, shape)), dtype.name) for shape, dtype in zip(shapes, dtypes, strict=True))
    batch, outputs = function.plan(flags, arrays, as_matrices)
    indices = [
        (..., *(0 if drop else slice(None) for drop in drops[: len(shape)])) if any(drops) else None
        for shape, _, drops, _ in outputs
    ]
    return Job(function, flags, batch, tuple((shape, np.dtype(dtype)) for shape, dtype, *_ in outputs)), indices


def _plan_open_sizes(
    function: Function, flags: tuple[object, ...], shapes: Sequence[Shape], dtypes: Sequence[DType], as_matrices: bool
) -> Plan:
    """For a compiler that leaves lengths open. PyTorch can settle those of an item, and JAX gets them back."""
    numbers: dict[Any, int] = {}

    def settled(length: Any) -> int:
        if hasattr(length, "__index__"):
            return int(length)
        if length + 1 in numbers:
            return numbers[length + 1] - 1
        return numbers.setdefault(length, _STAND_IN + 2 * len(numbers))

    batches, items = [], []
    for shape, (_, axes, _) in zip(shapes, function.inputs, strict=False):
        split = max(len(shape) - (2 if as_matrices else _ITEM_AXES.get(axes, 2)), 0)
        batches.append(tuple(shape[:split]))
        items.append(tuple(map(settled, shape[split:])))
    job, indices = _plan(function, flags, tuple(items), dtypes, as_matrices)
    lengths = {number: length for length, number in numbers.items()}
    outputs = tuple((tuple(lengths.get(each, each) for each in shape), dtype) for shape, dtype in job.outputs)
    return job._replace(batch=functools.reduce(_broadcast, batches), outputs=outputs), indices


def _broadcast(first: Shape, second: Shape) -> Shape:
    rank = max(len(first), len(second))
    pairs = list(zip(*((1,) * (rank - len(shape)) + shape for shape in (first, second)), strict=True))
    if any(one != 1 and other != 1 and one != other for one, other in pairs):
        raise ValueError(f"the batches {first} and {second} do not broadcast")
    return tuple(other if one == 1 else one for one, other in pairs)


def as_job_inputs(function: Function, arrays: Sequence[Array]) -> list[Array]:
    """A public function's arguments as stacks of matrices."""
    inputs = []
    for array, (_, axes, _) in zip(arrays, function.inputs, strict=False):
        indices = _ONE_AXIS_AS_MATRIX if array.ndim == 1 else _AS_MATRICES
        inputs.append(array[indices[axes]] if axes in indices else array)
    return inputs


def plan(
    function: Function, flags: tuple[object, ...], framework: Framework, arrays: Sequence[Array], as_matrices: bool
) -> Plan:
    return plan_shapes(
        function, flags, tuple([x.shape for x in arrays]), tuple(map(framework.dtype, arrays)), as_matrices
    )


def plan_shapes(
    function: Function, flags: tuple[object, ...], shapes: Sequence[Shape], dtypes: Sequence[DType], as_matrices: bool
) -> Plan:
    try:
        return _plan(function, flags, shapes, dtypes, as_matrices)
    except TypeError:  # An open length cannot be hashed, or is no integer.
        return _plan_open_sizes(function, flags, shapes, dtypes, as_matrices)
