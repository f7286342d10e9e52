"""The factorisations and determinants of ``batchlas.linalg``."""

from typing import Any, Literal, NamedTuple

from .._calls._arguments import switch
from .._core import functions
from .._frameworks import Array
from .._runtime._config import Device
from ._ragged import each, evaluate, unwrapped

_QR_MODES = {"reduced": "T", "complete": "A", "r": "R", "raw": "H"}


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
    check: bool | None = None,
    device: str | Device | None = None,
    sizes: Any = None,
) -> Array:
    """``L`` of ``a = L @ L.H`` or, if ``upper``, ``U`` of ``a = U.H @ U``. Only that triangle of ``a`` is read.

    A positive ``info`` is the order of its first leading minor that is not positive definite.
    """
    flags = ("U" if switch("cholesky", "upper", upper) else "L",)
    return evaluate(
        functions.factor_cholesky, flags, (a,), "cholesky: Matrix is not positive definite", check, device, sizes
    )[0]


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
    mode: Literal["reduced", "complete", "r", "raw"] = "reduced",
    *,
    check: bool | None = None,
    device: str | Device | None = None,
    sizes: Any = None,
) -> Any:
    """``a = Q @ R`` for each ``m`` by ``n`` matrix, with orthonormal columns in ``Q`` and an upper triangular ``R``.

    ``Q`` has ``min(m, n)`` columns, or ``m`` if ``mode`` is "complete". "r" gives ``R`` alone, and "raw" the transpose
    of LAPACK's reflectors, and their ``tau``. A column that is not finite spreads NaN, or with ``check=True`` raises.
    """
    if not isinstance(mode, str) or mode not in _QR_MODES:
        raise ValueError(f"qr: mode is {mode!r}; it must be 'reduced', 'complete', 'r' or 'raw'")
    r, tau, *q = evaluate(functions.factor_qr, (_QR_MODES[mode],), (a,), "qr", check, device, sizes)
    if mode == "raw":
        return each(r, lambda factors: factors.swapaxes(-1, -2)), tau
    return QRResult(q[0], r) if q else r


def slogdet(
    a: Array, *, check: bool | None = None, device: str | Device | None = None, sizes: Any = None
) -> SlogdetResult:
    """The sign of each determinant and the logarithm of its size: 0 and -inf for a singular matrix."""
    return SlogdetResult(
        *map(unwrapped, evaluate(functions.log_determinant, (), (a,), "slogdet", check, device, sizes))
    )


def det(a: Array, *, check: bool | None = None, device: str | Device | None = None, sizes: Any = None) -> Array:
    """The determinant of each matrix. It waits only with ``check=True``, which raises for one that is not finite."""
    return unwrapped(evaluate(functions.determinant, (), (a,), "det", check, device, sizes)[0])
