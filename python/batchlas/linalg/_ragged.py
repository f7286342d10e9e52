"""Lists of matrices that differ in size, or come with a list of vectors. Those of one size and type run as a batch."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._calls._arguments import as_arrays
from .._frameworks import Array
from .._runtime._errors import LinAlgError, failure_of_parts
from .._runtime._running import list_places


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


def goes_by_item(function: str, a: Any, b: Any) -> bool:
    """Whether a call with matrices and right-hand sides, or a product, is one for ``map_ragged``."""
    if not isinstance(a, (list, tuple)) and not isinstance(b, (list, tuple)):
        return False
    if is_ragged(a) or is_ragged(b):
        return True
    if function == "matmul":
        return holds_a_vector_each(function, "x2", a, b, -1) or holds_a_vector_each(
            function, "x1", b, a, -2, on_left=True
        )
    return holds_a_vector_each(function, "b", a, b, -2)


def _groups(function: str, operands: dict[str, Any], rank: int) -> list[tuple[list[int], list[Array]]]:
    """The positions of each group's items, and its operands as stacks. ``rank`` is that of the first one's items."""
    first, *_ = operands
    for name, value in operands.items():
        # The factors of a list come as a stack if its sizes are equal.
        is_stack = getattr(value, "ndim", 0) == (2 if name == "piv" else rank + 1)
        if not (is_stack or isinstance(value, list | tuple)) or len(value) != len(operands[first]):
            raise ValueError(f"{function}: in a ragged batch, {name} must be a list with an item for each matrix")
    members: dict[tuple[Any, ...], list[tuple[Any, ...]]] = defaultdict(list)
    for position, items in enumerate(zip(*operands.values(), strict=True)):
        names = [f"{name}[{position}]" for name in operands]
        framework, arrays, dtypes = as_arrays(function, names, *items)
        for operand, name, array in zip(operands, names, arrays, strict=True):
            ranks = (1,) if operand == "piv" else (1, rank) if operand in ("b", "x1", "x2") else (rank,)
            if array.ndim not in ranks:
                kind = "matrix" if ranks[-1] == 2 else "vector"
                raise ValueError(f"{function}: {name} has the shape {tuple(array.shape)}; it must be one {kind}")
        plain = map(framework.convert, arrays, dtypes)
        members[(framework, *dtypes, *map(_shape, arrays))].append((position, *plain))
    groups = []
    for (framework, *_), rows in members.items():
        positions, *columns = zip(*rows, strict=True)
        groups.append((list(positions), [framework.xp.stack(column) for column in columns]))
    return groups


def _of_group(value: Any, positions: list[int]) -> Any:
    return np.asanyarray(value)[positions] if np.ndim(value) == 1 else value


def _call(function: Callable[..., Any], stacks: Sequence[Array], rank: int, options: dict[str, Any]) -> Any:
    """A stack of vectors would pass for one matrix, so it goes as rows or columns. So does the first result."""
    if stacks[0].ndim <= rank:
        return _call(function, [stacks[0][:, None], *stacks[1:]], rank, options)[:, 0]
    if stacks[-1].ndim > rank:
        return function(*stacks, **options)
    result = function(*stacks[:-1], stacks[-1][..., None], **options)
    return (result[0][..., 0], *result[1:]) if isinstance(result, tuple) else result[..., 0]


def map_ragged(
    function: Callable[..., Any],
    operands: dict[str, Any],
    per_item: Sequence[str] = (),
    rank: int = 2,
    /,
    **options: Any,
) -> Any:
    """``function`` of each item, as a list; or a tuple of lists if it returns a tuple.

    The options named in ``per_item`` may have a value for each item.
    """
    groups = _groups(function.__name__, operands, rank)
    count = sum(len(positions) for positions, _ in groups)
    items: list[Any] = [None] * count
    failed = []
    for name in per_item:
        if np.ndim(options[name]) == 1 and len(options[name]) != count:
            raise ValueError(f"{function.__name__}: {name} has {len(options[name])} values for {count} matrices")
    for positions, stacks in groups:
        token = list_places.set((positions, count))
        try:
            own = {name: _of_group(options[name], positions) for name in per_item}
            result = _call(function, stacks, rank, options | own)
        except LinAlgError as error:
            if error.info is None:
                raise
            failed.append((positions, error))
            continue
        finally:
            list_places.reset(token)
        parts = zip(*result, strict=True) if isinstance(result, tuple) else result
        for position, part in zip(positions, parts, strict=True):
            items[position] = part
    if failed:
        raise failure_of_parts(count, failed)
    if not isinstance(result, tuple):
        return items
    return getattr(result, "_make", tuple)(map(list, zip(*items, strict=True)))
