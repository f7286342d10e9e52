"""Checks and conversions of arguments, as NumPy makes them. Every error names the function and the argument."""

import functools
import numbers
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .._core import Function
from .._frameworks import NUMPY, Array, DType, Framework, Shape, framework_of
from .._frameworks.base import INT32 as INT32
from .._runtime._errors import LinAlgError

FLOAT32 = np.dtype(np.float32)
REAL_OF: dict[DType, DType] = {np.dtype(code): np.dtype(code.lower()) for code in "fdFD"}
"""The types that ops compute in, and the real type of each."""


def is_half(array: Any) -> bool:
    """Whether it holds ``float16`` or ``bfloat16``, for which each library has its own type."""
    dtype: Any = getattr(array, "dtype", None)
    return getattr(dtype, "itemsize", 0) == 2 and getattr(dtype, "name", str(dtype)).endswith("float16")


def is_beyond_double(array: Any) -> bool:
    """Whether it is a NumPy array of long doubles or objects, whose values no op could keep."""
    return type(array) is np.ndarray and array.dtype.char in "gGO"


def letter(function: str, name: str, value: object, letters: Mapping[str, str]) -> str:
    """The letter of a flag that was given as its letter or its word, in any case."""
    if type(value) is str and value in letters.values():
        return value
    folded = value.strip().upper() if isinstance(value, str) else None
    for word, code in letters.items():
        if folded == code or folded == word.upper():
            return code
    choices = ", ".join(f"{code!r} ({word})" for word, code in letters.items())
    raise ValueError(f"{function}: {name} is {value!r}; it must be one of {choices}")


def one_of(function: str, name: str, value: object, choices: Sequence[str]) -> None:
    """For the names of LAPACK's drivers, which all give the same result here. None is always allowed."""
    if value is not None and (not isinstance(value, str) or value not in choices):
        raise ValueError(f"{function}: {name} is {value!r}; it must be one of {', '.join(choices)}")


def as_scalar(value: Any) -> Any:
    """The number in a scalar of any array library. Any other value is left as it is."""
    return value.item() if getattr(value, "ndim", None) == 0 and hasattr(value, "item") else value


def switch(function: str, name: str, value: object) -> bool:
    """An option that is on or off. Text is refused, since "U" and "false" are both true to Python."""
    if value is True or value is False:
        return value
    number = as_scalar(value)
    if number is None or (isinstance(number, numbers.Real) and number in (0, 1)):
        return bool(number)
    raise ValueError(f"{function}: {name} is {value!r}; it must be True or False")


def _number(function: str, name: str, value: object, kind: type, description: str) -> Any:
    if type(value) is int:  # The usual case, and far quicker to tell than an abstract class.
        return value
    if getattr(value, "requires_grad", False):
        raise TypeError(f"{function}: {name} needs a gradient, which it cannot have as a plain number")
    if isinstance(number := as_scalar(value), kind):
        return number
    raise TypeError(f"{function}: {name} is {value!r}; it must be {description}")


def whole_number(function: str, name: str, value: object) -> int:
    return int(_number(function, name, value, numbers.Integral, "an integer"))


def real_number(function: str, name: str, value: object) -> float:
    return float(_number(function, name, value, numbers.Real, "a real number"))


def complex_number(function: str, name: str, value: object) -> complex:
    return complex(_number(function, name, value, numbers.Complex, "a number"))


def pair(function: str, name: str, value: Any) -> tuple[Any, Any]:
    if not isinstance(value, (tuple, list)) or len(value) != 2:
        raise TypeError(f"{function}: {name} must be a pair, not {type(value).__name__}")
    return value[0], value[1]


def refuse_type(function: str, name: str, array: Array) -> TypeError:
    return TypeError(
        f"{function}: {name} is of type {array.dtype}, which is not supported; "
        "convert it to float32, float64, complex64 or complex128"
    )


def _owner(value: object) -> tuple[Framework | None, Array]:
    """The framework of an array or of a list's items, and that array or the first item."""
    while isinstance(value, list | tuple) and value:
        value = value[0]
    return framework_of(value), value


def _gather(framework: Framework, like: Array, value: Any) -> Array:
    if framework is NUMPY:
        return np.asanyarray(value)  # A reader of files may hand over a masked array, which must still be seen.
    if framework_of(value) is framework:
        return value
    if _owner(value)[0] is framework:
        return framework.xp.stack([_gather(framework, like, item) for item in value])
    return framework.from_host(like, np.asarray(value))


def _gather_all(function: str, names: Sequence[str], values: Sequence[Any]) -> tuple[Framework, list[Array]]:
    """Turns lists into arrays of the same library as the other arguments."""
    owners = [owner for owner in map(_owner, values) if owner[0] not in (None, NUMPY)]
    framework, like = owners[0] if owners else (NUMPY, None)
    assert framework is not None
    arrays = []
    for name, value in zip(names, values, strict=True):
        own = _owner(value)[0]
        if own is not None and own is not framework and not (own is NUMPY and framework.takes_numpy):
            raise TypeError(f"{function}: {name} is a {own.name} array, but another argument is of {framework.name}")
        if framework_of(value) in (None, NUMPY):
            NUMPY.admit(function, name, value)
        try:
            arrays.append(_gather(framework, like, value))
        except (TypeError, ValueError) as error:
            raise ValueError(f"{function}: {name} cannot be made an array: {error}") from error
    return framework, arrays


def as_arrays(function: str, names: Sequence[str], *values: Any) -> tuple[Framework, Sequence[Array], list[DType]]:
    """The arguments as numeric arrays of one library, and the types that they count as."""
    framework = framework_of(values[0])
    arrays: Sequence[Array] = values
    if framework is None or (len(set(map(type, values))) > 1 and set(map(framework_of, values)) != {framework}):
        framework, arrays = _gather_all(function, names, values)
    dtypes = []
    for name, array in zip(names, arrays, strict=True):
        framework.admit(function, name, array)
        dtype = framework.dtype(array)
        if dtype not in REAL_OF and dtype.kind not in "biu" and dtype.char not in "fdFD":
            if not is_half(array):
                raise refuse_type(function, name, array)
            dtype = FLOAT32
        dtypes.append(dtype)
    return framework, arrays, dtypes


@functools.cache
def common_type(*dtypes: DType) -> DType:
    """The type of ``numpy.linalg``'s results, in which integers count as doubles."""
    return np.result_type(*(dtype.char if dtype.kind in "fc" else "d" for dtype in dtypes))


def matrix_shape(function: str, name: str, extents: Sequence[int]) -> Shape:
    shape = tuple(extents)
    if len(shape) < 2:
        raise LinAlgError(f"{function}: {name} has the shape {shape}; it must be at least two-dimensional")
    return shape


def as_inputs(name: str, function: Function, values: Sequence[Any]) -> tuple[Framework, list[Array]]:
    """The arguments of one of the library's functions, in the types that it takes."""
    inputs = function.inputs[: len(values)]
    framework, arrays, dtypes = as_arrays(name, [each[0] for each in inputs], *values)
    scalar = framework.available(common_type(*(dtypes[at] for at, each in enumerate(inputs) if each[2] == "scalar")))
    converted = []
    for (operand, _, kind), array, dtype in zip(inputs, arrays, dtypes, strict=True):
        if kind == "scalar":
            converted.append(framework.convert(array, scalar))
        elif kind == "index":
            converted.append(_as_indices(name, operand, framework, array))
        elif dtype.kind == "c":
            raise TypeError(f"{name}: {operand} is of type {array.dtype}; it must be real")
        else:
            with np.errstate(over="ignore"):
                converted.append(framework.convert(array, REAL_OF[scalar]))
    return framework, converted


def _as_indices(function: str, name: str, framework: Framework, array: Array) -> Array:
    dtype = framework.dtype(array)
    if dtype.kind not in "iu" and 0 not in array.shape[-1:]:
        raise ValueError(f"{function}: {name} is {array.dtype} of the shape {tuple(array.shape)}; it needs integers")
    if dtype.itemsize > INT32.itemsize:  # One that is out of range must not wrap into it.
        array = framework.convert(array, np.dtype(np.int64)).clip(-1, np.iinfo(INT32).max)
    return framework.convert(array, INT32)


def common_batch(function: str, names: Sequence[str], first: Shape, second: Shape) -> Shape:
    if first == second:
        return first
    try:
        return np.broadcast_shapes(first, second)
    except ValueError:
        raise ValueError(
            f"{function}: the batches of {names[0]}, {first}, and of {names[1]}, {second}, do not broadcast"
        ) from None
