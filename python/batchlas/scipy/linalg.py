"""A drop-in for these functions of ``scipy.linalg``, on the arrays that ``batchlas.linalg`` takes.

Where SciPy and NumPy differ, ``batchlas.linalg`` follows NumPy and this module SciPy: in the order of the arguments, in
the defaults of ``cholesky`` and ``qr``, and in the types of the results. As in SciPy, a NumPy array of a type that
LAPACK lacks is converted to the nearest that it has, and ``solve`` works in place if it may and can. Each function also
takes ``check``, ``device`` and ``sizes``.
"""

import functools
import warnings
from collections.abc import Callable
from typing import Any, cast

import numpy as np

from .. import linalg, ops
from .._frameworks import NUMPY, Array, framework_of
from .._runtime._errors import LinAlgError, failure
from ..linalg._general import real_if_possible
from ..linalg._ragged import each
from ..linalg._schur import takes_two

__all__ = [
    "LinAlgError",
    "cho_factor",
    "cho_solve",
    "cho_solve_banded",
    "cholesky",
    "cholesky_banded",
    "det",
    "eig",
    "eigh",
    "eigh_tridiagonal",
    "eigvals",
    "eigvalsh",
    "expm",
    "hessenberg",
    "inv",
    "ldl",
    "logm",
    "lstsq",
    "lu",
    "lu_factor",
    "lu_solve",
    "norm",
    "pinv",
    "polar",
    "qr",
    "schur",
    "solve",
    "solve_banded",
    "solve_continuous_lyapunov",
    "solve_discrete_lyapunov",
    "solve_sylvester",
    "solve_triangular",
    "solveh_banded",
    "sqrtm",
    "svd",
    "svdvals",
]

_NEAREST = {"e": "f", "g": "d", "G": "D", "m": "d", "M": "d"}


def _converting(function: Callable[..., Any]) -> Callable[..., Any]:
    def converted(value: Any) -> Any:
        if isinstance(value, tuple) and len(value) == 2 and isinstance(value[0], np.ndarray):
            return converted(value[0]), value[1]
        code = value.dtype.char if isinstance(value, np.ndarray) else ""
        if code in ("O", "S", "U", "V"):
            raise ValueError(f"{function.__name__}: an array is of type {value.dtype}; it must hold numbers")
        return value.astype(_NEAREST[code]) if code in _NEAREST else value

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        if len(types := [x.dtype for x in args if isinstance(x, np.ndarray)]) > 1:
            np.result_type(*types)  # It raises if they do not go together.
        return function(*map(converted, args), **{name: converted(x) for name, x in kwargs.items()})

    call.__module__ = __name__
    return call


cho_factor = _converting(linalg.cho_factor)
cho_solve = _converting(linalg.cho_solve)
cholesky_banded = _converting(linalg.cholesky_banded)
eigh_tridiagonal = _converting(linalg.eigh_tridiagonal)
lu = _converting(linalg.lu)
lu_factor = _converting(linalg.lu_factor)
lu_solve = _converting(linalg.lu_solve)
polar = _converting(linalg.polar)
solve_triangular = _converting(linalg.solve_triangular)
solveh_banded = _converting(linalg.solveh_banded)


def _is_spare(x: Any, dtype: Any) -> bool:
    """Whether LAPACK could work in this array."""
    return type(x) is np.ndarray and x.dtype == dtype and x.flags.f_contiguous and x.flags.behaved


def _solve_in_place(a: Any, b: Any, overwrite_a: bool, overwrite_b: bool, transposed: bool) -> Array | None:
    """One finite system in the memory that its caller has given up; or None if there is no such memory."""
    if not (type(a) is type(b) is np.ndarray and a.ndim == 2 and b.ndim in (1, 2) and a.shape == (len(b),) * 2):
        return None
    dtype = np.result_type(*(x.dtype if x.dtype.kind in "fc" else float for x in (a, b)))
    spare = overwrite_a and _is_spare(a, dtype), overwrite_b and _is_spare(b, dtype)
    if not any(spare) or (transposed and dtype.kind == "c") or np.may_share_memory(a, b):
        return None
    if not all(x.dtype.kind in "biufc" and np.isfinite(x).all() for x in (a, b)):
        return None
    factors, x = (given if own else given.astype(dtype, order="F") for given, own in zip((a, b), spare, strict=True))
    pivots = np.empty(len(a), np.int32)
    if info := cast(Any, ops).gesv(factors, x if x.ndim == 2 else x[:, None], pivots, trans="T" if transposed else "N"):
        raise failure("solve: Singular matrix", info)
    return x


@_converting
def solve(
    a: Array,
    b: Array,
    lower: bool = False,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
    assume_a: str | None = None,
    transposed: bool = False,
    **how: Any,
) -> Array:
    """``batchlas.linalg.solve``. One general system on the host is solved in the column-major arrays that it may
    overwrite. No structure is detected, and an ill-conditioned matrix gives no warning.
    """
    if (overwrite_a or overwrite_b) and assume_a in (None, "gen", "general") and not how:
        x = _solve_in_place(a, b, overwrite_a, overwrite_b, transposed)
        if x is not None:
            return x
    if np.isscalar(a) or (np.isscalar(b) and np.shape(a) == (1, 1)):
        single = np.reshape(a, (1, 1)), np.reshape(b, (1, -1))
        return linalg.solve(*single, assume_a=assume_a, check_finite=check_finite, **how)[0]
    return linalg.solve(a, b, lower=lower, check_finite=check_finite, assume_a=assume_a, transposed=transposed, **how)


@_converting
def inv(a: Array, overwrite_a: bool = False, check_finite: bool = True, **options: Any) -> Array:
    """``batchlas.linalg.inv``."""
    return linalg.inv(a, check_finite=check_finite, **options)


@_converting
def cho_solve_banded(cb_and_lower: tuple[Array, bool], b: Array, *args: Any, **how: Any) -> Array:
    """``batchlas.linalg.cho_solve_banded``. Unless ``check`` is given, a singular factor gives NaN and no error."""
    try:
        return linalg.cho_solve_banded(cb_and_lower, b, *args, **how)
    except LinAlgError as error:
        if error.info is None or how.get("check") or (error.info < 0).any():
            raise
    return linalg.cho_solve_banded(cb_and_lower, b, *args, **how | {"check": False})


@_converting
def solve_banded(l_and_u: tuple[Any, Any], ab: Array, b: Array, *args: Any, **how: Any) -> Array:
    """``batchlas.linalg.solve_banded``. For NumPy arrays, ``l`` and ``u`` may differ among the items."""
    if not any(map(np.ndim, l_and_u)):
        return linalg.solve_banded(l_and_u, ab, b, *args, **how)
    (below, above), ab = np.broadcast_arrays(*l_and_u), np.asarray(ab)
    if ab.ndim < 2 or ((below < 0) | (above < 0) | (below + above + 1 != ab.shape[-2])).any():
        raise ValueError(f"solve_banded: ab has the shape {ab.shape}; each item needs l + u + 1 rows")
    # Each item's diagonals move to their rows in the narrowest band that holds all.
    widths = below.max(initial=0), above.max(initial=0)
    rows = (np.arange(sum(widths) + 1) - widths[1] + above[..., None])[..., None]
    whole = sum(np.where(rows == row, ab[..., row : row + 1, :], 0) for row in range(ab.shape[-2]))
    return linalg.solve_banded(widths, whole, b, *args, **how)


def _double(x: Array) -> Array:
    return x.astype(np.promote_types(x.dtype, float)) if isinstance(x, np.ndarray) else x


def det(a: Array, overwrite_a: bool = False, check_finite: bool = True, **how: Any) -> Array:
    """``batchlas.linalg.det``, which for NumPy arrays is computed in double precision."""
    is_number = isinstance(a, np.ndarray) and a.dtype.kind in "fc"
    return linalg.det(_double(a) if is_number else a, check_finite=check_finite, **how)


@_converting
def cholesky(a: Array, lower: bool = False, overwrite_a: bool = False, check_finite: bool = True, **how: Any) -> Array:
    """``batchlas.linalg.cholesky``, but by default the upper factor."""
    return linalg.cholesky(a, lower=lower, check_finite=check_finite, **how)


@_converting
def qr(
    a: Array,
    overwrite_a: bool = False,
    lwork: int | None = None,
    mode: str = "full",
    pivoting: bool = False,
    check_finite: bool = True,
    **how: Any,
) -> tuple[Any, ...]:
    """``(Q, R)`` for the modes "full" and "economic", ``(R,)`` with all its rows for "r", and
    ``((reflectors, tau), R)`` for "raw". With ``pivoting``, the permutation comes last.
    """
    how |= {"pivoting": pivoting}
    if mode not in ("full", "qr", "economic", "r", "raw"):
        raise ValueError(f"qr: mode is {mode!r}; it must be 'full', 'economic', 'r' or 'raw'")
    if mode in ("r", "raw"):
        reflectors, tau, *p = linalg.qr(a, "raw", check_finite=check_finite, **how)
        factors = each(reflectors, lambda x: x.swapaxes(-1, -2))
        r = each(factors, lambda x: _upper(x if mode == "r" else x[..., : min(x.shape[-2:]), :]))
        return (r, *p) if mode == "r" else ((factors, tau), r, *p)
    return tuple(linalg.qr(a, "reduced" if mode == "economic" else "complete", check_finite=check_finite, **how))


@_converting
def ldl(A: Array, lower: bool = True, hermitian: bool = True, *options: Any, **how: Any) -> tuple[Array, ...]:
    """``batchlas.linalg.ldl``, which here warns if it ignores the imaginary part of a NumPy array's diagonal."""
    if hermitian and isinstance(A, np.ndarray) and A.ndim > 1 and A.diagonal(0, -2, -1).imag.any():
        message = "ldl: the imaginary part of the diagonal is ignored; a complex symmetric matrix needs hermitian=False"
        warnings.warn(message, np.exceptions.ComplexWarning, stacklevel=3)
    return linalg.ldl(A, lower, hermitian, *options, **how)


@_converting
def schur(
    a: Array,
    output: Any = "real",
    lwork: int | None = None,
    overwrite_a: bool = False,
    sort: Any = None,
    check_finite: bool = True,
    **how: Any,
) -> tuple[Any, ...]:
    """``batchlas.linalg.schur``. For a NumPy array, a function ``sort`` is called on one eigenvalue at a time."""
    if callable(sort) and framework_of(a) in (None, NUMPY):
        each_value = np.vectorize(sort, otypes=[bool])
        sort = each_value if takes_two(sort) else lambda x: each_value(x)
    return linalg.schur(a, output, sort=sort, check_finite=check_finite, **how)


@_converting
def hessenberg(a: Array, calc_q: bool = False, overwrite_a: bool = False, check_finite: bool = True, **how: Any) -> Any:
    """``batchlas.linalg.hessenberg``, which here raises by default for input that is not finite. A NumPy
    matrix of order 2 is its own form, even if its entry below the diagonal is not real.
    """
    found = linalg.hessenberg(a, calc_q, check_finite=check_finite, **how)
    h = found[0] if calc_q else found
    if isinstance(h, np.ndarray) and h.shape[-1] == 2 and how.get("sizes") is None:
        h[...] = a
        if calc_q:
            found[1][...] = np.eye(2)
    return found


def _upper(x: Array) -> Array:
    return (framework_of(x) or NUMPY).xp.triu(x)


@_converting
def eigh(a: Array, b: Array | None = None, **options: Any) -> Any:
    """``batchlas.linalg.eigh``."""
    return linalg.eigh(a, b=b, **options)


@_converting
def eigvalsh(a: Array, b: Array | None = None, **options: Any) -> Array:
    """``batchlas.linalg.eigvalsh``."""
    return linalg.eigvalsh(a, b=b, **options)


@_converting
def eig(
    a: Array,
    b: Array | None = None,
    left: bool = False,
    right: bool = True,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
    homogeneous_eigvals: bool = False,
    **how: Any,
) -> Any:
    """``batchlas.linalg.eig``, but the eigenvalues are always complex."""
    how |= {"homogeneous_eigvals": bool(homogeneous_eigvals), "keep_complex": True, "check_finite": check_finite}
    if not (left or right):
        return linalg.eigvals(a, b, **how)
    w, *vectors = linalg.eig(a, b, left=bool(left), **how)
    if b is None:
        vectors = [*real_if_possible(a, [w, *vectors])[1:]]
    return w, *vectors[: bool(left) + bool(right)]


def eigvals(
    a: Array,
    b: Array | None = None,
    overwrite_a: bool = False,
    check_finite: bool = True,
    homogeneous_eigvals: bool = False,
    **how: Any,
) -> Array:
    """The eigenvalues of ``eig``."""
    return eig(a, b, right=False, check_finite=check_finite, homogeneous_eigvals=homogeneous_eigvals, **how)


@_converting
def svd(
    a: Array,
    full_matrices: bool = True,
    compute_uv: bool = True,
    overwrite_a: bool = False,
    check_finite: bool = True,
    lapack_driver: str = "gesdd",
    **how: Any,
) -> Any:
    """``batchlas.linalg.svd``."""
    return linalg.svd(a, full_matrices, compute_uv, check_finite=check_finite, lapack_driver=lapack_driver, **how)


@_converting
def svdvals(a: Array, overwrite_a: bool = False, check_finite: bool = True, **how: Any) -> Array:
    """``batchlas.linalg.svdvals``."""
    return linalg.svdvals(a, check_finite=check_finite, **how)


@_converting
def pinv(a: Array, *, rtol: float | None = None, **options: Any) -> Any:
    """``batchlas.linalg.pinv``, whose default ``rtol`` is here ``max(m, n)`` times the type's epsilon."""
    return linalg.pinv(a, rtol=rtol, **options)


@_converting
def lstsq(
    a: Array,
    b: Array,
    cond: float | None = None,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
    lapack_driver: str | None = None,
    **how: Any,
) -> tuple[Array, ...]:
    """``batchlas.linalg.lstsq``, whose default ``cond`` is here the level of rounding."""
    cutoff = -1 if cond is None else cond
    return linalg.lstsq(a, b, cutoff, check_finite=check_finite, lapack_driver=lapack_driver, **how)


@_converting
def norm(
    a: Array, ord: Any = None, axis: Any = None, keepdims: bool = False, check_finite: bool = True, **how: Any
) -> Array:
    """``batchlas.linalg.norm``, which here raises by default for input that is not finite."""
    return linalg.norm(a, ord, axis, keepdims, check_finite=check_finite, **how)


def _at_least_matrix(x: Any) -> Any:
    """SciPy takes a single number for a matrix of order 1."""
    return np.reshape(x, (1, 1)) if np.isscalar(x) or (isinstance(x, np.ndarray) and x.shape in ((), (1,))) else x


@_converting
def expm(A: Array, *, check: bool | None = False, **how: Any) -> Array:
    """``batchlas.linalg.expm``, which here by default does not raise, and gives NaN for an item that fails."""
    return linalg.expm(_at_least_matrix(A), check=check, **how)


def _deprecated(function: str, **options: object) -> None:
    for name in (name for name, value in options.items() if value is not None):
        warnings.warn(f"{function}: {name} is deprecated, as it is in SciPy", DeprecationWarning, stacklevel=4)


@_converting
def sqrtm(A: Array, disp: bool | None = None, blocksize: int | None = None, **how: Any) -> Array:
    """``batchlas.linalg.sqrtm``. It raises where SciPy warns that there is no root.

    With ``disp=False`` it gives NaN instead, and also returns SciPy's estimate of the error.
    """
    _deprecated("sqrtm", disp=disp, blocksize=blocksize)
    a = _at_least_matrix(A)
    if disp is None or disp:
        return linalg.sqrtm(a, **how)
    root = linalg.sqrtm(a, **{"check": False} | how)
    return root, linalg.matrix_norm(root @ root - a) ** 2 / linalg.matrix_norm(a)


@_converting
def logm(A: Array, disp: bool | None = None, **how: Any) -> Array:
    """``batchlas.linalg.logm``. It raises for a singular item, where SciPy warns and perturbs it.

    ``disp`` is as for ``sqrtm``.
    """
    _deprecated("logm", disp=disp)
    a = _at_least_matrix(A)
    if disp is None or disp:
        return linalg.logm(a, **how)
    found = linalg.logm(a, **{"check": False} | how)
    return found, linalg.matrix_norm(expm(found) - a, ord=1) / linalg.matrix_norm(a, ord=1)


solve_sylvester = _converting(linalg.solve_sylvester)


@_converting
def solve_continuous_lyapunov(a: Array, q: Array, **how: Any) -> Array:
    """``batchlas.linalg.solve_continuous_lyapunov``. It raises for a singular equation, where SciPy warns."""
    return linalg.solve_continuous_lyapunov(_at_least_matrix(a), _at_least_matrix(q), **how)


@_converting
def solve_discrete_lyapunov(a: Array, q: Array, method: str | None = None, **how: Any) -> Array:
    """``batchlas.linalg.solve_discrete_lyapunov``."""
    return linalg.solve_discrete_lyapunov(_at_least_matrix(a), _at_least_matrix(q), method, **how)
