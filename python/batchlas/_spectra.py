"""The eigenvalue functions of ``batchlas.linalg``."""

import functools
import math
import numbers
import operator
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

from . import _jobs, _steps
from ._arguments import as_arrays, as_matrices, common_batch, common_type, letter
from ._config import Device
from ._frameworks import Array, Job
from ._ragged import is_ragged, map_ragged
from ._running import check_info, compute, run

_TRIANGLES = {"Lower": "L", "Upper": "U"}


class EighResult(NamedTuple):
    eigenvalues: Array
    eigenvectors: Array


def _uplo(function: str, triangle: str) -> str:
    if getattr(triangle, "ndim", 0) > 0:
        raise TypeError(f"{function}: the second argument is UPLO, as in NumPy; pass a second matrix as b=")
    return triangle if triangle == "L" else letter(function, "UPLO", triangle, _TRIANGLES)


def _subset(function: str, name: str, bounds: Sequence[int], order: int) -> slice:
    try:
        low, high = map(operator.index, bounds)
    except (TypeError, ValueError):
        raise ValueError(f"{function}: {name} is {bounds!r}; it must be two integers") from None
    if not 0 <= low <= high < order:
        raise ValueError(f"{function}: {name} is {bounds!r}; it needs 0 <= first <= last < {order}")
    return slice(low, high + 1)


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
        reason += ", or b is not positive definite"
    subset = None if bounds is None else _subset(function, "subset_by_index", bounds, a.shape[-1])
    if subset is not None and b is None:
        job, subset = _jobs.part_of_spectrum(job, subset.start, subset.stop - subset.start), None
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
    SciPy, ``subset_by_index=(first, last)`` keeps those pairs, both included. The ``info`` of a
    failed item is -1 if it is not finite, and positive if it did not converge.

    With a positive definite ``b`` it solves ``a @ v = b @ v * w``, for vectors with ``v.H @ b @ v = I``. An ``info``
    above ``n`` is then ``n`` plus that of ``cholesky(b)``.
    """
    if is_ragged(a):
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
    if is_ragged(a):
        return _ragged_spectrum(eigvalsh, a, b, UPLO=UPLO, subset_by_index=subset_by_index, check=check, device=device)
    return _spectrum("eigvalsh", a, b, UPLO, subset_by_index, check, device)[0]


def eigh_tridiagonal(
    d: Array,
    e: Array,
    eigvals_only: bool = False,
    select: Literal["a", "v", "i"] = "a",
    select_range: Sequence[Any] | None = None,
    check_finite: bool = True,
    tol: float = 0.0,
    lapack_driver: str = "auto",
    *,
    check: bool | None = None,
    device: str | Device | None = None,
) -> Any:
    """As ``eigh`` for real tridiagonal matrices: the diagonals ``d``, ``(..., n)``, and ``e``, ``(..., n - 1)``.

    ``select="i"`` computes only the pairs from ``select_range[0]`` to ``select_range[1]``. "v" keeps those above the
    first bound and up to the second, and takes one matrix; ``batchlas.ops.stebz`` takes a batch. ``check_finite``,
    ``tol`` and ``lapack_driver`` have no effect.
    """
    if is_ragged(d, 1):
        options = {"eigvals_only": eigvals_only, "select": select, "select_range": select_range}
        return map_ragged(eigh_tridiagonal, {"d": d, "e": e}, (), 1, **options, check=check, device=device)
    name = "eigh_tridiagonal"
    framework, (d, e), dtypes = as_arrays(name, ("d", "e"), d, e)
    dtype = framework.available(common_type(*dtypes))
    if dtype.kind == "c":
        raise TypeError(f"{name}: d and e must be real, not {dtype}")
    if d.ndim == 0 or e.ndim == 0 or e.shape[-1] != max(d.shape[-1] - 1, 0):
        raise ValueError(f"{name}: d has the shape {tuple(d.shape)} and e {tuple(e.shape)}; e must be one shorter")
    batch = common_batch(name, ("d", "e"), tuple(d.shape[:-1]), tuple(e.shape[:-1]))
    which = letter(name, "select", select, {"All": "A", "Value": "V", "Index": "I"})
    if which != "A" and (select_range is None or len(select_range) != 2):
        raise ValueError(f"{name}: select_range is {select_range!r}; it must be two bounds")
    if which == "V" and batch:
        raise ValueError(f"{name}: select='v' takes one matrix, as items may differ in their count")
    n, bounds = d.shape[-1], () if select_range is None else select_range
    subset = _subset(name, "select_range", bounds, n) if which == "I" else slice(None, n)
    count = subset.stop - (subset.start or 0)
    step = _steps.tridiagonal_eigenvalues if eigvals_only else _steps.tridiagonal_eigenpairs
    job = Job(step, (subset.start,), batch, (((count,), dtype), ((n, count), dtype))[: 1 if eigvals_only else 2])
    columns = [framework.xp.broadcast_to(framework.convert(x, dtype), (*batch, x.shape[-1]))[..., None] for x in (d, e)]
    results = compute(framework, job, columns, name + ": Eigenvalues did not converge", check, device)
    if which == "V":
        results = [result[..., (results[0] > bounds[0]) & (results[0] <= bounds[1])] for result in results]
    return results[0] if eigvals_only else EighResult(*results)


def _weight(function: object) -> tuple[str, float]:
    """The letter and the power that ``weigh`` takes."""
    if function in ("log", "exp"):
        return "L" if function == "log" else "E", 1.0
    if function == "sqrt":
        return "P", 0.5
    if isinstance(function, numbers.Real) and math.isfinite(function):
        return "P", float(function)
    raise ValueError(f"hermitian_function: function is {function!r}; it must be 'sqrt', 'log', 'exp' or a power")


def hermitian_function(
    a: Array,
    function: Literal["sqrt", "log", "exp"] | float,
    UPLO: str = "L",
    *,
    check: bool | None = None,
    device: str | Device | None = None,
) -> Array:
    """The square root, logarithm, exponential or a power of each symmetric or Hermitian matrix.

    An item fails as in ``eigh``, or if the function is not real and finite at some of its eigenvalues; ``info`` is
    then their number. For a positive power, eigenvalues that are negative only by rounding count as zero.
    """
    if is_ragged(a):
        return map_ragged(hermitian_function, {"a": a}, function=function, UPLO=UPLO, check=check, device=device)
    name, weight = "hermitian_function", _weight(function)
    framework, a, dtype = as_matrices(name, a)
    job = _jobs.hermitian_function(a.shape, dtype, _uplo(name, UPLO), *weight)
    result, *_, outside, info = run(framework, job, (a,), device)
    if not framework.raises(check):
        return result
    reason = f"{name}: Eigenvalues are outside the function's domain or did not converge"
    return check_info(framework, reason, framework.xp.where(info != 0, info, outside), (result,))[0]
