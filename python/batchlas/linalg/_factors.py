"""The factorisations and determinants of ``batchlas.linalg``."""

from typing import Any, Literal, NamedTuple

from .._calls._arguments import switch
from .._core import functions
from .._frameworks import Array
from .._runtime._config import Device
from .._runtime._running import evaluate
from ._ragged import is_ragged, map_ragged

_QR_MODES = {"reduced": "T", "complete": "A", "r": "R", "raw": "H"}


class QRResult(NamedTuple):
    Q: Array
    R: Array


class SlogdetResult(NamedTuple):
    sign: Array
    logabsdet: Array


def cholesky(
    a: Array, /, *, upper: bool = False, check: bool | None = None, device: str | Device | None = None
) -> Array:
    """``L`` of ``a = L @ L.H`` or, if ``upper``, ``U`` of ``a = U.H @ U``. Only that triangle of ``a`` is read.

    A positive ``info`` is the order of its first leading minor that is not positive definite.
    """
    if is_ragged(a):
        return map_ragged(cholesky, {"a": a}, upper=upper, check=check, device=device)
    flags = ("U" if switch("cholesky", "upper", upper) else "L",)
    return evaluate(functions.factor_cholesky, flags, (a,), "cholesky: Matrix is not positive definite", check, device)[
        0
    ]


def lu_factor(
    a: Array,
    overwrite_a: bool = False,
    check_finite: bool = True,
    *,
    check: bool | None = None,
    device: str | Device | None = None,
) -> tuple[Array, Array]:
    """``(lu, piv)`` of each ``m`` by ``n`` matrix as from SciPy: row ``i`` was exchanged with row ``piv[i]``, from 0.

    A singular item fails, and its ``info`` is its first zero pivot, from 1; ``batchlas.ops.getrf`` keeps its factors.
    """
    if is_ragged(a):
        lists: tuple[Array, Array] = map_ragged(
            lu_factor, {"a": a}, check_finite=check_finite, check=check, device=device
        )
        return lists
    factors, pivots = evaluate(functions.factor_lu, (), (a,), "lu_factor: Singular matrix", check, device, check_finite)
    return factors, pivots


def qr(
    a: Array,
    mode: Literal["reduced", "complete", "r", "raw"] = "reduced",
    *,
    check: bool | None = None,
    device: str | Device | None = None,
) -> Any:
    """``a = Q @ R`` for each ``m`` by ``n`` matrix, with orthonormal columns in ``Q`` and an upper triangular ``R``.

    ``Q`` has ``min(m, n)`` columns, or ``m`` if ``mode`` is "complete". "r" gives ``R`` alone, and "raw" the transpose
    of LAPACK's reflectors, and their ``tau``. A column that is not finite spreads NaN, or with ``check=True`` raises.
    """
    if is_ragged(a):
        return map_ragged(qr, {"a": a}, mode=mode, check=check, device=device)
    if not isinstance(mode, str) or mode not in _QR_MODES:
        raise ValueError(f"qr: mode is {mode!r}; it must be 'reduced', 'complete', 'r' or 'raw'")
    r, tau, *q = evaluate(functions.factor_qr, (_QR_MODES[mode],), (a,), "qr", check, device)
    if mode == "raw":
        return r.swapaxes(-1, -2), tau
    return QRResult(q[0], r) if q else r


def unwrapped(numbers: Array) -> Array:
    """For a single matrix NumPy gives a scalar, and the other libraries an array."""
    return numbers if numbers.ndim else numbers[()]


def slogdet(a: Array, *, check: bool | None = None, device: str | Device | None = None) -> SlogdetResult:
    """The sign of each determinant and the logarithm of its size: 0 and -inf for a singular matrix."""
    if is_ragged(a):
        return SlogdetResult(*map_ragged(slogdet, {"a": a}, check=check, device=device))
    return SlogdetResult(*map(unwrapped, evaluate(functions.log_determinant, (), (a,), "slogdet", check, device)))


def det(a: Array, *, check: bool | None = None, device: str | Device | None = None) -> Array:
    """The determinant of each matrix. It waits only with ``check=True``, which raises for one that is not finite."""
    if is_ragged(a):
        return map_ragged(det, {"a": a}, check=check, device=device)
    return unwrapped(evaluate(functions.determinant, (), (a,), "det", check, device)[0])
