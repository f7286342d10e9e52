"""The factorisations and determinants of ``batchlas.linalg``."""

from typing import Any, Literal, NamedTuple

from .._calls._arguments import switch
from .._core import functions
from .._frameworks import Array
from .._runtime._config import Device
from ._entry import public
from ._ragged import checking, each, evaluate, unwrapped

_QR_MODES = {"reduced": "T", "complete": "A", "r": "R", "raw": "H", "economic": "T", "full": "A"}


class QRResult(NamedTuple):
    Q: Array
    R: Array


class SlogdetResult(NamedTuple):
    sign: Array
    logabsdet: Array


def cholesky(
    a: Array,
    /,
    *,
    upper: bool = False,
    lower: bool | None = None,
    overwrite_a: bool = False,
    check_finite: bool = True,
    check: bool | None = None,
    device: str | Device | None = None,
    sizes: Any = None,
) -> Array:
    """``L`` of ``a = L @ L.H`` or, if ``upper``, ``U`` of ``a = U.H @ U``. Only that triangle of ``a`` is read.

    A positive ``info`` is the order of its first leading minor that is not positive definite. SciPy's ``lower=False``
    is ``upper=True``, but the default is NumPy's.
    """
    is_upper = switch("cholesky", "upper", upper)
    if lower is not None:
        if switch("cholesky", "lower", lower) and is_upper:
            raise ValueError("cholesky: lower and upper cannot both be true")
        is_upper = not lower
    flags, reason = ("U" if is_upper else "L",), "cholesky: Matrix is not positive definite"
    return evaluate(functions.factor_cholesky, flags, (a,), reason, check, device, sizes, check_finite)[0]


def factor_for_solves(
    a: Array, lower: bool, check_finite: bool, check: bool | None, device: str | Device | None, sizes: Any = None
) -> Array:
    flags, reason = ("L" if lower else "U",), "cho_factor: Matrix is not positive definite"
    return evaluate(functions.factor_cholesky, flags, (a,), reason, check, device, sizes, check_finite)[0]


_factor_for_solves = public(factor_for_solves)


def cho_factor(
    a: Array,
    lower: bool = False,
    overwrite_a: bool = False,
    check_finite: bool = True,
    *,
    check: bool | None = None,
    device: str | Device | None = None,
    sizes: Any = None,
) -> tuple[Array, bool]:
    """``(c, lower)`` for ``cho_solve``, where ``c`` is the upper or ``lower`` factor of ``cholesky``."""
    lower = switch("cho_factor", "lower", lower)
    return _factor_for_solves(a, lower, check_finite, check, device, sizes), lower


def cholesky_inverse(
    a: Array,
    /,
    upper: bool = False,
    *,
    check: bool | None = None,
    device: str | Device | None = None,
    sizes: Any = None,
) -> Array:
    """The inverse of ``L @ L.H`` from the ``L`` of ``cholesky`` or, if ``upper``, that of ``U.H @ U`` from ``U``.

    Only that triangle is read. A positive ``info`` is the first zero, from 1, on its diagonal.
    """
    flags, reason = ("U" if switch("cholesky_inverse", "upper", upper) else "L",), "cholesky_inverse: Singular matrix"
    return evaluate(functions.invert_with_cholesky, flags, (a,), reason, check, device, sizes)[0]


def lu(
    a: Array,
    permute_l: bool = False,
    overwrite_a: bool = False,
    check_finite: bool = True,
    p_indices: bool = False,
    *,
    check: bool | None = None,
    device: str | Device | None = None,
    sizes: Any = None,
) -> tuple[Array, ...]:
    """``(p, l, u)`` of ``a = p @ l @ u`` for each ``m`` by ``n`` matrix, of any rank; ``l`` has a unit diagonal.

    With ``permute_l`` it gives ``(p @ l, u)``. With ``p_indices``, ``p`` holds the rows of ``a = l[p] @ u``.
    """
    form = "L" if switch("lu", "permute_l", permute_l) else "I" if switch("lu", "p_indices", p_indices) else "M"
    packed = evaluate(functions.factor_any_lu, (), (a,), "lu", check, device, sizes, check_finite)
    lower, upper, *exchanges = evaluate(functions.unpack_lu, (form,), packed, "lu", False, None, sizes)
    return *exchanges, lower, upper


def lu_factor(
    a: Array,
    overwrite_a: bool = False,
    check_finite: bool = True,
    *,
    check: bool | None = None,
    device: str | Device | None = None,
    sizes: Any = None,
) -> tuple[Array, Array]:
    """``(lu, piv)`` of each ``m`` by ``n`` matrix as from SciPy: row ``i`` was exchanged with row ``piv[i]``, from 0.

    A singular item fails, and its ``info`` is its first zero pivot, from 1; ``batchlas.ops.getrf`` keeps its factors.
    """
    factors, pivots = evaluate(
        functions.factor_lu, (), (a,), "lu_factor: Singular matrix", check, device, sizes, check_finite
    )
    return factors, pivots


def qr(
    a: Array,
    mode: Literal["reduced", "complete", "r", "raw", "economic", "full"] = "reduced",
    *,
    pivoting: bool = False,
    overwrite_a: bool = False,
    lwork: int | None = None,
    check_finite: bool | None = None,
    check: bool | None = None,
    device: str | Device | None = None,
    sizes: Any = None,
) -> Any:
    """``a = Q @ R`` for each ``m`` by ``n`` matrix, with orthonormal columns in ``Q`` and an upper triangular ``R``.

    ``Q`` has ``min(m, n)`` columns, or ``m`` if ``mode`` is "complete". "r" gives ``R`` alone, and "raw" the transpose
    of LAPACK's reflectors, and their ``tau``. A column that is not finite spreads NaN, or with ``check=True`` raises.
    SciPy's "economic" is "reduced", and its "full" is "complete". With ``pivoting`` it factorises ``a[:, p]`` so that
    the diagonal of ``R`` does not grow, and gives a tuple that ends with ``p``.
    """
    if check_finite is not None:
        check = checking("qr", check, check_finite)
    if not isinstance(mode, str) or mode not in _QR_MODES:
        raise ValueError(f"qr: mode is {mode!r}; it must be 'reduced', 'complete', 'r' or 'raw'")
    pivots = switch("qr", "pivoting", pivoting)
    function = functions.factor_pivoted_qr if pivots else functions.factor_qr
    r, tau, *rest = evaluate(function, (_QR_MODES[mode],), (a,), "qr", check, device, sizes)
    if mode == "raw":
        return each(r, lambda factors: factors.swapaxes(-1, -2)), tau, *rest
    if pivots:
        return *rest[:-1], r, rest[-1]
    return QRResult(rest[0], r) if rest else r


def slogdet(
    a: Array, *, check: bool | None = None, device: str | Device | None = None, sizes: Any = None
) -> SlogdetResult:
    """The sign of each determinant and the logarithm of its size: 0 and -inf for a singular matrix."""
    return SlogdetResult(
        *map(unwrapped, evaluate(functions.log_determinant, (), (a,), "slogdet", check, device, sizes))
    )


def det(
    a: Array,
    *,
    overwrite_a: bool = False,
    check_finite: bool | None = None,
    check: bool | None = None,
    device: str | Device | None = None,
    sizes: Any = None,
) -> Array:
    """The determinant of each matrix. It waits only with ``check=True``, which raises for one that is not finite."""
    if check_finite is not None:
        check = checking("det", check, check_finite)
    return unwrapped(evaluate(functions.determinant, (), (a,), "det", check, device, sizes)[0])
