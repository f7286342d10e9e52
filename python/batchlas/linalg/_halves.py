"""``float16`` and ``bfloat16``, which are computed in ``float32``."""

from collections.abc import Sequence
from typing import Any

from .._calls._arguments import FLOAT32, is_half


def _types(value: Any) -> set[Any]:
    """None stands for any type that is not a half."""
    if isinstance(value, list | tuple) and value and not isinstance(value[0], int | float | complex):
        return set().union(*map(_types, value))
    return {value.dtype if is_half(value) else None}


def half_type(*values: Any) -> Any:
    """The type of the results, in the arrays' own library, if that is a half; else None."""
    first = values[0]
    while isinstance(first, list | tuple) and first:
        first = first[0]
    return first.dtype if is_half(first) and len(_types(values)) == 1 else None


def widened(value: Any) -> Any:
    """For a function of several steps, which must not round between them."""
    if isinstance(value, list | tuple) and half_type(value) is not None:
        return list(map(widened, value))
    if not is_half(value):
        return value
    return value.astype(FLOAT32) if hasattr(value, "astype") else value.float()


def narrowed(results: Sequence[Any], half: Any) -> Sequence[Any]:
    """Counts and pivots stay as they are."""

    def narrow(x: Any) -> Any:
        if isinstance(x, list):
            return list(map(narrow, x))
        if x is None or not str(x.dtype).endswith("float32"):
            return x
        return x.astype(half) if hasattr(x, "astype") else x.to(half)

    return results if half is None else list(map(narrow, results))
