"""The eigenvalue functions of ``batchlas.linalg``."""

import functools
import math
import numbers
import operator
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

from .._calls import _jobs
from .._calls._arguments import as_arrays, as_matrices, common_type, letter
from .._frameworks import Array
from .._runtime._config import Device
from .._runtime._errors import OUT_OF_RANGE, with_cause_above
from .._runtime._running import check_info, compute, has_passed, raises, run
from ._ragged import is_ragged, map_ragged

_TRIANGLES = {"Lower": "L", "Upper": "U"}


class EighResult(NamedTuple):
    eigenvalues: Array
    eigenvectors: Array


def _uplo(function: str, triangle: str) -> str:
    if getattr(triangle, "ndim", 0) > 0:
        raise TypeError(f"{function}: the second argument is UPLO, as in NumPy; pass a second matrix as b=")
    return triangle if triangle == "L" else letter(function, "UPLO", triangle, _TRIANGLES)


def index_range(function: str, name: str, bounds: Sequence[int], order: int) -> slice:
    try:
        low, high = map(operator.index, bounds)
    except (TypeError, ValueError):
        raise ValueError(f"{function}: {name} is {bounds!r}; it must be two integers") from None
    if not 0 <= low <= high < order:
        raise ValueError(f"{function}: {name} is {bounds!r}; it needs 0 <= first <= last < {order}")
    return slice(low, high + 1)


def is_wide(count: int, order: int) -> bool:
    """Divide and conquer finds all vectors sooner than inverse iteration finds a third of them."""
    return 3 * count > order


def _spectrum(
    function: str, a: Array, b: Array, triangle: str, bounds: Sequence[int] | None, check: bool | None, device: object
) -> Sequence[Array]:
    reason = function + ": Eigenvalues did not converge"
    if b is None:
        framework, a, dtype = as_matrices(function, a)
        inputs, job = [a], _jobs.spectrum(function, a.shape, dtype, _uplo(function, triangle))
    else:
        framework, (a, b), dtypes = as_arrays(function, ("a", "b"), a, b)
        dtype = framework.available(common_type(*dtypes))
        inputs = [framework.convert(a, dtype), framework.convert(b, dtype)]
        job = _jobs.generalised_spectrum(function, a.shape, b.shape, dtype, _uplo(function, triangle))
        reason = with_cause_above(reason, job.outputs[0][0][0], "b is not positive definite")
    subset = None if bounds is None else index_range(function, "subset_by_index", bounds, a.shape[-1])
    if subset is not None and b is None:
        count = subset.stop - subset.start
        if function == "eigvalsh" or not is_wide(count, a.shape[-1]):
            job, subset = _jobs.part_of_spectrum(job, subset.start, count), None
    results = compute(framework, job, inputs, reason, check, device)
    return results if subset is None else [result[..., subset] for result in results]


def _ragged_spectrum(function: Callable[..., Any], a: Array, b: Array, **options: Any) -> Any:
    each = functools.wraps(function)(lambda a, b=None: function(a, b=b, **options))
    return map_ragged(each, {"a": a} if b is None else {"a": a, "b": b})


def eigh(
    a: Array,
    UPLO: str = "L",
    *,
    b: Array | None = None,
    subset_by_index: Sequence[int] | None = None,
    check: bool | None = None,
    device: str | Device | None = None,
) -> EighResult:
    """The ascending eigenvalues, and the eigenvectors in columns, of each symmetric or Hermitian matrix.

    Only the triangle ``UPLO``, "L" or "U", is read. Each vector has its largest component real and positive. As in
    SciPy, ``subset_by_index=(first, last)`` keeps those pairs, both included. A positive ``info`` means that
    an item did not converge.

    With a positive definite ``b`` it solves ``a @ v = b @ v * w``, for vectors with ``v.H @ b @ v = I``. An ``info``
    above ``n`` is then ``n`` plus that of ``cholesky(b)``.
    """
    if is_ragged(a) or is_ragged(b):
        options = {"UPLO": UPLO, "subset_by_index": subset_by_index, "check": check, "device": device}
        return EighResult(*_ragged_spectrum(eigh, a, b, **options))
    return EighResult(*_spectrum("eigh", a, b, UPLO, subset_by_index, check, device))


def eigvalsh(
    a: Array,
    UPLO: str = "L",
    *,
    b: Array | None = None,
    subset_by_index: Sequence[int] | None = None,
    check: bool | None = None,
    device: str | Device | None = None,
) -> Array:
    """The eigenvalues of ``eigh``, without the work for the vectors."""
    if is_ragged(a) or is_ragged(b):
        return _ragged_spectrum(eigvalsh, a, b, UPLO=UPLO, subset_by_index=subset_by_index, check=check, device=device)
    return _spectrum("eigvalsh", a, b, UPLO, subset_by_index, check, device)[0]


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
) -> Array:
    """The square root, logarithm, exponential or a power of each symmetric or Hermitian matrix.

    An item also fails if the function is not real and finite at some of its eigenvalues; ``info`` is then their
    number. One above ``n`` is ``n`` plus that of ``eigh``. For a positive power, eigenvalues that are negative only by
    rounding count as zero.
    """
    if is_ragged(a):
        return map_ragged(hermitian_function, {"a": a}, function=function, UPLO=UPLO, check=check, device=device)
    name, weight = "hermitian_function", _weight(function)
    framework, a, dtype = as_matrices(name, a)
    job = _jobs.hermitian_function(a.shape, dtype, _uplo(name, UPLO), *weight)
    result, *_, outside, info = run(framework, job, (a,), device)
    # The eigenvalues of an item that fails are NaN, so its weights fail too.
    if not raises(framework, name, check) or has_passed(framework, outside):
        return result
    where, order = framework.xp.where, job.outputs[0][0][0]
    codes = where(info > 0, info + order, where(info < 0, info, where(outside < 0, OUT_OF_RANGE, outside)))
    reason = with_cause_above(f"{name}: {_cause_of_bad_weights(*weight)}", order, "Eigenvalues did not converge")
    return check_info(framework, reason, codes, (result,))[0]
