"""The functions of ``batchlas.linalg`` for indefinite and rank-deficient matrices, and updates of a factor."""

from typing import Any, NamedTuple

from .._calls._arguments import real_number, switch, whole_number
from .._core import functions
from .._frameworks import Array
from .._runtime._config import Device
from ._ragged import each, evaluate, unwrapped


class InertiaResult(NamedTuple):
    positive: Array
    negative: Array
    zero: Array


class PivotedCholeskyResult(NamedTuple):
    factor: Array
    permutation: Array
    rank: Array


def ldl(
    A: Array,
    lower: bool = True,
    hermitian: bool = True,
    overwrite_a: bool = False,
    check_finite: bool = True,
    *,
    check: bool | None = None,
    device: str | Device | None = None,
    sizes: Any = None,
) -> tuple[Array, Array, Array]:
    """``(lu, d, perm)`` of ``A = lu @ d @ lu.H``, or ``lu.T`` unless ``hermitian``, from one triangle.

    ``d`` has blocks of order 1 and 2, and ``lu[perm]`` is a unit triangle, ``lower`` if that one is read. The pivots
    are those of the bounded Bunch-Kaufman search, so they may differ from SciPy's. A singular matrix is no failure.
    """
    flags = "L" if switch("ldl", "lower", lower) else "U", not switch("ldl", "hermitian", hermitian)
    lu, d, perm = evaluate(functions.factor_ldl, flags, (A,), "ldl", check, device, sizes, check_finite)
    return lu, d, perm


def inertia(
    a: Array, /, lower: bool = True, *, check: bool | None = None, device: str | Device | None = None, sizes: Any = None
) -> InertiaResult:
    """How many eigenvalues of each Hermitian matrix are positive, negative and zero, from the ``d`` of ``ldl``.

    The counts are exact for a matrix within rounding of ``a``, so only a pivot that is exactly zero counts as zero.
    A failed item has three zeros.
    """
    flags = ("L" if switch("inertia", "lower", lower) else "U",)
    (counts,) = evaluate(functions.count_signs, flags, (a,), "inertia", check, device, sizes)

    def part(at: int) -> Array:
        return each(counts, lambda x: unwrapped(x[..., at]))

    return InertiaResult(part(0), part(1), part(2))


def pivoted_cholesky(
    a: Array,
    /,
    rank: int | None = None,
    *,
    tol: float | None = None,
    rtol: float | None = None,
    upper: bool = False,
    check: bool | None = None,
    device: str | Device | None = None,
    sizes: Any = None,
) -> PivotedCholeskyResult:
    """``L`` with at most ``rank`` columns, for which ``L @ L.H`` approximates a positive semidefinite matrix.

    Each step takes the largest diagonal entry of the remainder, until none is above ``tol``, or ``rtol`` times the
    largest of ``a``; by default ``rtol`` is ``n * eps / 2``. The result also has the ``permutation`` for which
    ``L[permutation]`` is lower triangular, and each item's ``rank``, beyond which its columns are zero. With ``upper``
    it reads that triangle and gives ``L.H``. A positive ``info`` is the step, from 1, after which the diagonal of the
    remainder was clearly negative.
    """
    name = "pivoted_cholesky"
    if tol is not None and rtol is not None:
        raise ValueError(f"{name}: tol and rtol cannot both be given")
    limit = None if rank is None else whole_number(name, "rank", rank)
    keyword, given = ("tol", tol) if rtol is None else ("rtol", rtol)
    tolerance = None if given is None else real_number(name, keyword, given)
    for word, value in (("rank", limit), (keyword, tolerance)):
        if value is not None and not value >= 0:
            raise ValueError(f"{name}: {word} is {value}; it must be at least 0")
    flags = "U" if switch(name, "upper", upper) else "L", limit, tolerance, rtol is not None
    reason = f"{name}: Matrix is not positive semidefinite"
    factor, permutation, ranks = evaluate(functions.factor_semidefinite, flags, (a,), reason, check, device, sizes)
    return PivotedCholeskyResult(factor, permutation, unwrapped(ranks))


def cholesky_update(
    a: Array,
    b: Array,
    /,
    *,
    downdate: bool = False,
    upper: bool = False,
    check: bool | None = None,
    device: str | Device | None = None,
    sizes: Any = None,
) -> Array:
    """The Cholesky factor of ``a @ a.H + b @ b.H``, or with ``downdate`` of the difference, for the lower factor ``a``.

    ``b`` has the shape ``(n,)`` or ``(..., n, k)``. With ``upper``, ``a`` is the factor of ``a.H @ a``. A positive
    ``info`` is the order of the first leading minor that a downdate leaves not positive definite.
    """
    name = "cholesky_update"
    flags = "U" if switch(name, "upper", upper) else "L", switch(name, "downdate", downdate)
    reason = f"{name}: Matrix is not positive definite" if flags[1] else f"{name}: Result is out of range"
    return evaluate(functions.update_cholesky, flags, (a, b), reason, check, device, sizes)[0]
