"""The eigenvalue functions of ``batchlas.linalg``."""

import math
import numbers
import operator
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from . import _jobs, _steps
from ._arguments import INT32, as_matrices, letter
from ._config import Device
from ._frameworks import Array, DType, Job
from ._ragged import is_ragged, map_ragged
from ._steps import INFO, check_info, compute, run

_TRIANGLES = {"Lower": "L", "Upper": "U"}


class EighResult(NamedTuple):
    eigenvalues: Array
    eigenvectors: Array


def _spectral_job(function: str, a: Array, dtype: DType, triangle: str) -> Job:
    uplo = triangle if triangle == "L" else letter(function, "UPLO", triangle, _TRIANGLES)
    return _jobs.spectrum(function, a.shape, dtype, uplo)


def _subset(function: str, bounds: Sequence[int], order: int) -> slice:
    try:
        low, high = map(operator.index, bounds)
    except (TypeError, ValueError):
        raise ValueError(f"{function}: subset_by_index is {bounds!r}; it must be two integers") from None
    if not 0 <= low <= high < order:
        raise ValueError(f"{function}: subset_by_index is {bounds!r}; it needs 0 <= first <= last < {order}")
    return slice(low, high + 1)


def _spectrum(
    function: str, a: Array, triangle: str, bounds: Sequence[int] | None, check: bool, device: object
) -> Sequence[Array]:
    framework, a, dtype = as_matrices(function, a)
    job = _spectral_job(function, a, dtype, triangle)
    subset = None if bounds is None else _subset(function, bounds, a.shape[-1])
    results = compute(framework, job, (a,), function + ": Eigenvalues did not converge", check, device)
    return results if subset is None else [result[..., subset] for result in results]


def eigh(
    a: Array,
    UPLO: str = "L",
    *,
    subset_by_index: Sequence[int] | None = None,
    check: bool = True,
    device: str | Device | None = None,
) -> EighResult:
    """The ascending eigenvalues, and the eigenvectors in columns, of each symmetric or Hermitian matrix.

    Only the triangle ``UPLO``, "L" or "U", is read. Each vector has its largest component real and positive. As in
    SciPy, ``subset_by_index=(first, last)`` keeps those pairs, both included; all are computed. The ``info`` of a
    failed item is -1 if it is not finite, and positive if it did not converge.
    """
    if is_ragged(a):
        options = {"UPLO": UPLO, "subset_by_index": subset_by_index, "check": check, "device": device}
        return EighResult(*map_ragged(eigh, {"a": a}, **options))
    return EighResult(*_spectrum("eigh", a, UPLO, subset_by_index, check, device))


def eigvalsh(
    a: Array,
    UPLO: str = "L",
    *,
    subset_by_index: Sequence[int] | None = None,
    check: bool = True,
    device: str | Device | None = None,
) -> Array:
    """The eigenvalues of ``eigh``, without the work for the vectors."""
    if is_ragged(a):
        return map_ragged(eigvalsh, {"a": a}, UPLO=UPLO, subset_by_index=subset_by_index, check=check, device=device)
    return _spectrum("eigvalsh", a, UPLO, subset_by_index, check, device)[0]


def _power_of(function: object) -> float | None:
    """None for "log" and "exp"."""
    if function in ("log", "exp"):
        return None
    if function == "sqrt":
        return 0.5
    if isinstance(function, numbers.Real) and math.isfinite(function):
        return float(function)
    raise ValueError(f"hermitian_function: function is {function!r}; it must be 'sqrt', 'log', 'exp' or a power")


def _scalar_function(xp: Any, values: Array, function: object, power: float | None, dtype: DType) -> Array:
    if power is None:
        return xp.log(values) if function == "log" else xp.exp(values)
    if power > 0 and not power.is_integer():
        # Rounding may leave a zero eigenvalue of a semidefinite matrix just below zero.
        noise = 4 * values.shape[-1] * float(np.finfo(dtype).eps) * abs(values[..., -1:])
        values = values * ((values >= 0) | (values < -noise))
    return values**power


def hermitian_function(
    a: Array,
    function: Literal["sqrt", "log", "exp"] | float,
    UPLO: str = "L",
    *,
    check: bool = True,
    device: str | Device | None = None,
) -> Array:
    """The square root, logarithm, exponential or a power of each symmetric or Hermitian matrix.

    An item fails as in ``eigh``, or if the function is not real and finite at some of its eigenvalues; ``info`` is
    then their number. For a positive power, eigenvalues that are negative only by rounding count as zero.
    """
    if is_ragged(a):
        return map_ragged(hermitian_function, {"a": a}, function=function, UPLO=UPLO, check=check, device=device)
    name = "hermitian_function"
    power = _power_of(function)
    framework, a, dtype = as_matrices(name, a)
    job, xp = _spectral_job(name, a, dtype, UPLO), framework.xp
    values, vectors, info = run(framework, job._replace(outputs=(*job.outputs, INFO)), (a,), device)
    with np.errstate(all="ignore"):
        mapped = _scalar_function(xp, values, function, power, dtype)
        outside = ~xp.isfinite(mapped)
        scaled = vectors * framework.fill_nan(mapped, outside)[..., None, :]
    product = Job(_steps.multiply, ("C",), job.batch, job.outputs[1:])
    (result,) = run(framework, product, (scaled, vectors), device)
    if check:
        info = framework.convert(xp.where(info != 0, info, outside.sum(-1)), INT32)
        check_info(framework, f"{name}: Eigenvalues are outside the function's domain or did not converge", info)
    return result
