"""The eigenvalue functions of ``batchlas.linalg``."""

import math
import numbers
import operator
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from .._calls._arguments import letter
from .._core import functions
from .._frameworks import Array
from .._runtime._config import Device
from .._runtime._errors import with_cause_above_order
from ._ragged import evaluate

_TRIANGLES = {"Lower": "L", "Upper": "U"}


class EighResult(NamedTuple):
    eigenvalues: Array
    eigenvectors: Array


def _uplo(function: str, triangle: str) -> str:
    if type(triangle) is not str and getattr(triangle, "ndim", 0) > 0:
        raise TypeError(f"{function}: the second argument is UPLO, as in NumPy; pass a second matrix as b=")
    return letter(function, "UPLO", triangle, _TRIANGLES)


def index_range(function: str, name: str, bounds: Sequence[int]) -> tuple[int, int]:
    """The library compares them with the order."""
    try:
        first, last = map(operator.index, bounds)
    except (TypeError, ValueError):
        raise ValueError(f"{function}: {name} is {bounds!r}; it must be two integers") from None
    if not 0 <= first <= last < 1 << 53:
        raise ValueError(f"{function}: {name} is {bounds!r}; it needs 0 <= first <= last < n")
    return first, last


def _spectrum(
    name: str,
    a: Array,
    b: Array,
    triangle: str,
    bounds: Sequence[int] | None,
    check: bool | None,
    device: object,
    sizes: Any,
) -> Sequence[Array]:
    subset = () if bounds is None else index_range(name, "subset_by_index", bounds)
    flags, reason = (_uplo(name, triangle), *subset), name + ": Eigenvalues did not converge"
    if b is None:
        function = functions.eigenpairs if name == "eigh" else functions.eigenvalues
        return evaluate(function, flags, (a,), reason, check, device, sizes)
    function = functions.generalised_eigenpairs if name == "eigh" else functions.generalised_eigenvalues
    return evaluate(
        function, flags, (a, b), with_cause_above_order(reason, "b is not positive definite"), check, device, sizes
    )


def eigh(
    a: Array,
    UPLO: str = "L",
    *,
    b: Array | None = None,
    subset_by_index: Sequence[int] | None = None,
    check: bool | None = None,
    device: str | Device | None = None,
    sizes: Any = None,
) -> EighResult:
    """The ascending eigenvalues, and the eigenvectors in columns, of each symmetric or Hermitian matrix.

    Only the triangle ``UPLO``, "L" or "U", is read. Each vector has its largest component real and positive. As in
    SciPy, ``subset_by_index=(first, last)`` keeps those pairs, both included. A positive ``info`` means that
    an item did not converge.

    With a positive definite ``b`` it solves ``a @ v = b @ v * w``, for vectors with ``v.H @ b @ v = I``. An ``info``
    above ``n`` is then ``n`` plus that of ``cholesky(b)``.
    """
    return EighResult(*_spectrum("eigh", a, b, UPLO, subset_by_index, check, device, sizes))


def eigvalsh(
    a: Array,
    UPLO: str = "L",
    *,
    b: Array | None = None,
    subset_by_index: Sequence[int] | None = None,
    check: bool | None = None,
    device: str | Device | None = None,
    sizes: Any = None,
) -> Array:
    """The eigenvalues of ``eigh``, without the work for the vectors."""
    return _spectrum("eigvalsh", a, b, UPLO, subset_by_index, check, device, sizes)[0]


def _weight(function: object) -> tuple[str, float]:
    """The letter and the power that ``weigh`` takes."""
    named = {"sqrt": ("P", 0.5), "log": ("L", 1.0), "exp": ("E", 1.0)}
    if isinstance(function, str) and function in named:
        return named[function]
    if isinstance(function, numbers.Real) and not isinstance(function, bool) and math.isfinite(function):
        return "P", float(function)
    raise ValueError(f"hermitian_function: function is {function!r}; it must be 'sqrt', 'log', 'exp' or a power")


def _cause_of_bad_weights(function: str, power: float) -> str:
    if function == "E" or (function == "P" and power >= 0 and power.is_integer()):
        return "Result is out of range (the function overflows at some eigenvalues)"
    cause = "Eigenvalues are outside the function's domain"
    return cause if function == "L" or 0 < power < 1 else cause + ", or their powers are out of range"


def hermitian_function(
    a: Array,
    function: Literal["sqrt", "log", "exp"] | float,
    UPLO: str = "L",
    *,
    check: bool | None = None,
    device: str | Device | None = None,
    sizes: Any = None,
) -> Array:
    """The square root, logarithm, exponential or a power of each symmetric or Hermitian matrix.

    An item also fails if the function is not real and finite at some of its eigenvalues; ``info`` is then their
    number. One above ``n`` is ``n`` plus that of ``eigh``. For a positive power, eigenvalues that are negative only by
    rounding count as zero.
    """
    name, weight = "hermitian_function", _weight(function)
    reason = with_cause_above_order(f"{name}: {_cause_of_bad_weights(*weight)}", "Eigenvalues did not converge")
    return evaluate(functions.function_of_spectrum, (_uplo(name, UPLO), *weight), (a,), reason, check, device, sizes)[0]
