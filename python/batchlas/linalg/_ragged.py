"""The way from a public function to the library, for a stack, a padded stack with ``sizes``, or a list of matrices."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._calls._arguments import switch
from .._core import Function
from .._frameworks import NUMPY, Array
from .._runtime import _running
from ._halves import half_type, narrowed, widened
from ._lists import evaluate_lists, goes_by_item
from ._sizes import evaluate_padded


def _is_subclass(value: object) -> bool:
    """Of NumPy's array, whose class the resulting matrices take, as in NumPy. They have no file and no mask."""
    return isinstance(value, np.ndarray) and type(value) not in (np.ndarray, np.memmap) and not hasattr(value, "mask")


def evaluate(
    function: Function,
    flags: tuple[object, ...],
    values: Sequence[Any],
    reason: str,
    check: bool | None,
    device: object,
    sizes: Any,
    check_finite: bool = True,
) -> Sequence[Any]:
    """As ``_running.evaluate``. Each result of a call on lists is a list."""
    if sizes is None and (
        results := _running.evaluate_directly(function, flags, values, reason, check, device, check_finite)
    ):
        return results
    name = reason.partition(":")[0]
    scalars = [value for value, (_, _, kind) in zip(values, function.inputs, strict=False) if kind == "scalar"]
    if (half := half_type(*scalars)) is not None:
        wide = [widened(values[0]), *values[1:]]
        return narrowed(evaluate(function, flags, wide, reason, check, device, sizes, check_finite), half)
    if (own := next(filter(_is_subclass, reversed(scalars)), None)) is not None:
        NUMPY.admit(name, function.inputs[next(at for at, x in enumerate(values) if x is own)][0], own)
        plain = [np.asarray(x) if x is own else x for x in values]
        results = evaluate(function, flags, plain, reason, check, device, sizes, check_finite)
        return [x.view(type(own)) if isinstance(x, np.ndarray) and x.ndim > 1 else x for x in results]
    if not goes_by_item(name, function, values):
        if sizes is not None:
            return evaluate_padded(function, flags, values, reason, check, device, check_finite, sizes)
        return _running.evaluate_as_job(function, flags, values, reason, check, device, check_finite)

    def on_stacks(*stacks: Array) -> Sequence[Array]:
        return _running.evaluate(function, flags, stacks, reason, check, device, check_finite)

    return evaluate_lists(name, function, flags, values, check, device, sizes, on_stacks)


def checking(name: str, check: bool | None, check_finite: bool | None) -> bool | None:
    """The ``check`` of a function in which only input that is not finite fails, and only on request."""
    return True if check is None and check_finite is not None and switch(name, "check_finite", check_finite) else check


def each(result: Any, change: Callable[[Array], Array]) -> Any:
    """``change`` of a stack of results, or of each in a list."""
    return list(map(change, result)) if type(result) is list else change(result)


def unwrapped(numbers: Any) -> Any:
    """For a single matrix NumPy gives a scalar, and the other libraries an array."""
    return numbers if type(numbers) is list or numbers.ndim else numbers[()]
