"""Lists of matrices that differ in size, or come with a list of vectors.

Plain arrays of one type go to the library in one call. All others are stacked, those of each size and type together.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._calls._arguments import as_arrays
from .._core import Function
from .._frameworks import Array, framework_of
from .._runtime._errors import LinAlgError, failure, failure_of_parts, reason_of
from .._runtime._running import list_places, raises

_RANKS = {"matrix": (2,), "vector": (1,), "sides": (1, 2), "row": (1, 2)}


def _shape(item: Any) -> tuple[int, ...]:
    try:
        return tuple(item.shape) if hasattr(item, "shape") else np.shape(item)
    except ValueError:
        return ()


def is_ragged(value: object, rank: int = 2) -> bool:
    if not isinstance(value, (list, tuple)) or not value or len(first := _shape(value[0])) != rank:
        return False
    return any(_shape(item) != first for item in value)


def holds_a_vector_each(
    function: str, name: str, matrices: Any, vectors: Any, axis: int, on_left: bool = False
) -> bool:
    """Whether a list holds a vector for each matrix, as long as its ``axis``, and not the rows of one shared matrix.

    Two lists of arrays pair up whatever their sizes, as they must when those differ. Without either, the rows are
    a matrix, as in NumPy. With just one, the shapes must fit one meaning alone.
    """
    if not isinstance(vectors, list | tuple) or not vectors or len(vector := _shape(vectors[0])) != 1:
        return False
    is_list = isinstance(matrices, list | tuple) and len(matrices) > 0
    shape = (len(matrices), *_shape(matrices[0])) if is_list else _shape(matrices)
    if len(shape) != 3 or shape[0] != len(vectors):
        return False
    lists_of_arrays = (is_list and hasattr(matrices[0], "shape")) + hasattr(vectors[0], "shape")
    if lists_of_arrays == 2 or is_ragged(vectors, 1):
        return True
    if lists_of_arrays == 0 or vector[0] != shape[axis]:
        return False
    if on_left or len(vectors) == shape[axis]:
        stacked = "stack({})[:, None]" if on_left else "stack({})[..., None]"
        raise ValueError(
            f"{function}: the list {name} is ambiguous, as it may hold a vector for each matrix or the rows of one "
            f"matrix; pass {stacked.format(name)} for the first, or stack({name}) for the second"
        )
    return True


def are_paired(name: str, a: Any, b: Any) -> bool:
    """Whether matrices and right-hand sides, or the factors of a product, go item by item."""
    if not isinstance(a, (list, tuple)) and not isinstance(b, (list, tuple)):
        return False
    if is_ragged(a) or is_ragged(b):
        return True
    if name == "matmul":
        return holds_a_vector_each(name, "x2", a, b, -1) or holds_a_vector_each(name, "x1", b, a, -2, on_left=True)
    return holds_a_vector_each(name, "b", a, b, -2)


def goes_by_item(name: str, function: Function, values: Sequence[Any]) -> bool:
    """Whether a call is one for ``evaluate_lists``."""
    kinds = [axes for _, axes, _ in function.inputs]
    if "sides" in kinds:
        return are_paired(name, values[0], values[1])
    return any(axes != "number" and is_ragged(value, *_RANKS[axes]) for value, axes in zip(values, kinds, strict=False))


def evaluate_lists(
    name: str,
    function: Function,
    flags: tuple[object, ...],
    values: Sequence[Any],
    check: bool | None,
    device: object,
    sizes: Any,
    on_stacks: Callable[..., Sequence[Array]],
) -> Sequence[Any]:
    """A list for each result. ``on_stacks`` makes the same call on stacks."""
    if sizes is not None:
        raise ValueError(f"{name}: sizes goes with a padded stack, but the items of a list have their own")
    are_lists = all(isinstance(value, (list, tuple)) for value in values)
    if device is None and are_lists and values[0] and (framework := framework_of(values[0][0])) is not None:
        raising = function.fails if check is None else raises(framework, name, check)
        found = framework.call_on_lists(function, flags, tuple(values), raising)
        # The cause of a failure is left to the second way.
        if found is not None and (not raising or framework.failures(found[-1]) is None):
            return found[:-1]
    return by_groups(name, function, values, on_stacks)


def _groups(name: str, operands: Sequence[tuple[str, str, Any]]) -> list[tuple[list[int], list[Array]]]:
    """The positions of each group's items, and its operands as stacks. Each operand has its name and axes."""
    lists = [value for _, _, value in operands]
    for operand, axes, value in operands:
        # The factors of a list come as a stack if its sizes are equal.
        is_stack = getattr(value, "ndim", 0) == _RANKS[axes][-1] + 1
        if not (is_stack or isinstance(value, list | tuple)) or len(value) != len(lists[0]):
            raise ValueError(f"{name}: in a ragged batch, {operand} must be a list with an item for each matrix")
    members: dict[tuple[Any, ...], list[tuple[Any, ...]]] = defaultdict(list)
    for position, items in enumerate(zip(*lists, strict=True)):
        names = [f"{operand}[{position}]" for operand, _, _ in operands]
        framework, arrays, dtypes = as_arrays(name, names, *items)
        for (_, axes, _), item, array in zip(operands, names, arrays, strict=True):
            if array.ndim not in _RANKS[axes]:
                kind = "vector" if axes == "vector" else "matrix"
                raise ValueError(f"{name}: {item} has the shape {tuple(array.shape)}; it must be one {kind}")
        plain = map(framework.convert, arrays, dtypes)
        members[(framework, *dtypes, *map(_shape, arrays))].append((position, *plain))
    groups = []
    for (framework, *_), rows in members.items():
        positions, *columns = zip(*rows, strict=True)
        groups.append((list(positions), [framework.xp.stack(column) for column in columns]))
    return groups


def _run_group(function: Function, stacks: list[Array], on_stacks: Callable[..., Sequence[Array]]) -> Sequence[Array]:
    """A stack of vectors would pass for one matrix, so it goes as rows or columns. So does the first result."""
    kept: list[Any] = [slice(None)] * 3
    for at, (_, axes, _) in enumerate(function.inputs[: len(stacks)]):
        if axes in ("row", "sides") and stacks[at].ndim == 2:
            stacks[at] = stacks[at][:, None] if axes == "row" else stacks[at][..., None]
            kept[1 if axes == "row" else 2] = 0
    first, *others = on_stacks(*stacks)
    return first[tuple(kept)] if 0 in kept else first, *others


def by_groups(
    name: str, function: Function, values: Sequence[Any], on_stacks: Callable[..., Sequence[Array]]
) -> Sequence[Any]:
    operands = [(operand, axes, value) for (operand, axes, _), value in zip(function.inputs, values, strict=False)]
    numbers = [(operand, value) for operand, axes, value in operands if axes == "number"]
    groups = _groups(name, operands[: len(operands) - len(numbers)])
    count, failed = len(values[0]), []
    lists: dict[int, list[Any]] = defaultdict(lambda: [None] * count)
    for operand, value in numbers:
        if np.ndim(value) == 1 and len(value) != count:
            raise ValueError(f"{name}: {operand} has {len(value)} values for {count} matrices")
    for positions, stacks in groups:
        token = list_places.set((positions, count))
        try:
            results = _run_group(function, stacks + [_of_group(value, positions) for _, value in numbers], on_stacks)
        except LinAlgError as error:
            if error.info is None:
                raise
            if error.info.ndim > 1:  # The others are the axes of a vmap.
                info = np.zeros((*error.info.shape[:-1], count), np.int32)
                info[..., positions] = error.info
                raise failure(reason_of(error), info) from None
            failed.append((positions, error))
            continue
        finally:
            list_places.reset(token)
        for at, result in enumerate(results):
            for position, part in zip(positions, () if result is None else result, strict=False):
                lists[at][position] = part
    if failed:
        raise failure_of_parts(count, failed)
    return [lists[at] for at in range(len(results))]


def _of_group(value: Any, positions: list[int]) -> Any:
    if np.ndim(value) != 1:
        return value
    return (np.asanyarray(value) if framework_of(value) is None else value)[np.array(positions)]
