"""The singular value decomposition of ``batchlas.linalg``, and what is made of it."""

import contextvars
import math
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np

from .._calls._arguments import as_arrays, is_half, letter, one_of, real_number, switch
from .._core import functions
from .._frameworks import NUMPY, Array, framework_of
from .._runtime._config import Device
from ._deferred import DeferredTuple
from ._halves import widened
from ._lists import is_ragged
from ._ragged import evaluate, unwrapped

_UNSET: Any = object()
_INT64 = np.dtype(np.int64)
_FEW_VALUES = 8
"""Up to so many singular values cost about as much as the copy that would defer them."""


class SVDResult(NamedTuple):
    U: Array
    S: Array
    Vh: Array


def _operand(function: str, a: Array, hermitian: bool) -> Array:
    """A ``hermitian`` matrix is made from its lower triangle."""
    if switch(function, "hermitian", hermitian):
        return evaluate(functions.mirror_lower, (), (a,), function, None, None, None)[0]
    return a


def _cutoff(function: str, name: str, value: Any) -> tuple[float | None, tuple[Array, ...]]:
    """A cut-off as a flag or, if there is one for each item, as an input."""
    if value is None:
        return None, ()
    if not isinstance(value, (int, float, np.integer, np.floating)):
        return None, (value,)
    if math.isnan(value):
        raise ValueError(f"{function}: {name} is NaN")
    return float(value), ()


def svd(
    a: Array,
    full_matrices: bool = True,
    compute_uv: bool = True,
    hermitian: bool = False,
    *,
    overwrite_a: bool = False,
    check_finite: bool = True,
    lapack_driver: str | None = None,
    check: bool | None = None,
    device: str | Device | None = None,
    sizes: Any = None,
) -> Any:
    """``a = U @ diag(S) @ Vh`` for each ``m`` by ``n`` matrix, with ``S`` descending; or ``S`` alone.

    ``U`` and ``Vh`` are square if ``full_matrices``, and else have ``min(m, n)`` vectors. The largest component of each
    column of ``U`` is real and positive. With ``hermitian``, only the lower triangle is read. The ``info`` of a failed
    item is -1 if it is not finite, and positive if it did not converge.
    """
    full_matrices, compute_uv = switch("svd", "full_matrices", full_matrices), switch("svd", "compute_uv", compute_uv)
    if lapack_driver is not None:
        one_of("svd", "lapack_driver", lapack_driver, ("gesdd", "gesvd"))
    inputs, reason = (_operand("svd", a, hermitian),), "svd: SVD did not converge"
    if not compute_uv:
        return evaluate(functions.singular_values, (), inputs, reason, check, device, sizes, check_finite)[0]
    s, u, vh = evaluate(
        functions.singular_triplets,
        ("A" if full_matrices else "T",),
        inputs,
        reason,
        check,
        device,
        sizes,
        check_finite,
    )
    return SVDResult(u, s, vh)


def svdvals(
    x: Array,
    /,
    *,
    overwrite_a: bool = False,
    check_finite: bool = True,
    check: bool | None = None,
    device: str | Device | None = None,
    sizes: Any = None,
) -> Array:
    """The singular values of ``svd``, without the work for the vectors."""
    reason = "svdvals: SVD did not converge"
    return evaluate(functions.singular_values, (), (x,), reason, check, device, sizes, check_finite)[0]


def matrix_rank(
    A: Array,
    tol: Array | None = None,
    hermitian: bool = False,
    *,
    rtol: Array | None = None,
    check: bool | None = None,
    device: str | Device | None = None,
    sizes: Any = None,
) -> Array:
    """How many singular values are above ``tol``, or above ``rtol`` times the largest. A vector counts as a row.

    The default ``rtol`` is ``max(m, n)`` times the type's epsilon, and at least that of ``pinv``. With ``hermitian``,
    only the lower triangle is read. An unchecked item that fails has the rank 0.
    """
    if tol is not None and rtol is not None:
        raise ValueError("matrix_rank: `tol` and `rtol` can't be both set.")
    a = A if is_ragged(A) else as_arrays("matrix_rank", ("a",), A)[1][0]
    a = a.reshape(1, math.prod(a.shape)) if getattr(a, "ndim", 2) < 2 else _operand("matrix_rank", a, hermitian)
    name, given = ("rtol", rtol) if tol is None else ("tol", tol)
    cutoff, each = _cutoff("matrix_rank", name, given)
    flags, reason = (given is None, cutoff, tol is not None), "matrix_rank: SVD did not converge"
    (rank,) = evaluate(functions.count_values, flags, (a, *each), reason, check, device, sizes)
    framework, (stack,), _ = as_arrays("matrix_rank", ("a",), rank)
    wide = framework.convert(stack, framework.available(_INT64))
    return list(wide) if type(rank) is list else unwrapped(wide)


def pinv(
    a: Array,
    rcond: Array | None = None,
    hermitian: bool = False,
    *,
    rtol: Array | None = _UNSET,
    atol: float | None = None,
    return_rank: bool = False,
    check_finite: bool = True,
    check: bool | None = None,
    device: str | Device | None = None,
    sizes: Any = None,
) -> Array:
    """The Moore-Penrose inverse, in which singular values up to ``rcond`` times the largest count as zero.

    By default ``rcond`` is the level of rounding: ``4 * sqrt(max(m, n))`` times the type's epsilon. ``rtol`` is another
    name for it, and ``rtol=None`` asks for the default of ``matrix_rank``. With ``hermitian``, only the lower triangle
    is read. An item whose result overflows fails. As in SciPy, ``atol`` is added to the cut-off, which takes a further
    SVD, and ``return_rank`` gives the ranks too.
    """
    if rcond is not None and rtol is not _UNSET:
        raise ValueError("pinv: `rtol` and `rcond` can't be both set.")
    name, given = ("rcond", rcond) if rtol is _UNSET else ("rtol", rtol)
    a, with_rank = _operand("pinv", a, hermitian), switch("pinv", "return_rank", return_rank)
    if atol is not None and (atol := real_number("pinv", "atol", atol)) != 0:
        given = _with_absolute(a, given, atol, device, sizes)
    cutoff, each = _cutoff("pinv", name, 0 if given is None and rtol is _UNSET else given)
    flags, reason = (given is None, cutoff, with_rank), "pinv: SVD did not converge"
    inverse, rank = evaluate(functions.pseudo_inverse, flags, (a, *each), reason, check, device, sizes, check_finite)
    return (inverse, unwrapped(rank)) if with_rank else inverse


def _with_absolute(a: Array, relative: Array | None, absolute: float, device: object, sizes: Any) -> Array:
    """Each item's relative cut-off."""
    if not absolute > 0:
        raise ValueError(f"pinv: atol is {absolute}; it must be 0 or more")
    (norms,) = evaluate(functions.norm, ("S",), (widened(a),), "pinv", False, device, sizes)
    framework, (largest,), (dtype,) = as_arrays("pinv", ("a",), norms)
    if relative is None:
        sides = [max(np.shape(item)) for item in a] if is_ragged(a) else max(np.shape(a)[-2:])
        relative = as_arrays("pinv", ("a", "rtol"), largest, np.multiply(sides, np.finfo(dtype).eps).tolist())[1][1]
    return relative + absolute / framework.xp.where(largest > absolute, largest, absolute)


def _matrix_for_values(a: Array, b: Array, check: bool | None, device: object) -> tuple[Array | None, bool]:
    """What ``s`` is to be computed from, if that takes a call of its own, and whether the call is traced.

    Outside a trace, only a checked call defers. It waits, so it is not part of a CUDA graph, and its copy of ``a`` is
    ready on every stream.
    """
    framework = framework_of(a)
    if framework is None or framework_of(b) is not framework or device is not None or is_half(a):
        return None, False
    framework.admit("lstsq", "a", a)
    framework.admit("lstsq", "b", b)
    if a.ndim < 2 or 0 in (*a.shape, *b.shape):
        return None, False
    if framework.is_traced(a) or framework.is_traced(b):
        return a, True
    defers = (check is None or check is True) and min(a.shape[-2:]) > _FEW_VALUES
    return framework.snapshot(a) if defers else None, False


def _traced_values(a: Array, x: Array, rank: Array) -> Array:
    """They are NaN for an item that has failed, as its ``x`` is."""
    framework = framework_of(x) or NUMPY
    failed = framework.xp.isnan(x[(..., *[0] * (x.ndim - rank.ndim))])
    return framework.xp.where(
        failed[..., None], math.nan, svdvals(framework.convert(a, framework.dtype(x)), check=False)
    )


def _values_later(a: Array, x: Array, batch: tuple[int, ...]) -> Callable[[], Array]:
    """They have the precision of ``x``, and are found under the present settings."""
    framework, settings = framework_of(x) or NUMPY, contextvars.copy_context()
    a, mode = framework.convert(a, framework.dtype(x)), framework.present_mode()

    def compute() -> Array:
        with mode():
            s = settings.copy().run(svdvals, a, check_finite=False)
            return s if tuple(s.shape[:-1]) == batch else framework.xp.broadcast_to(s, batch + s.shape[-1:]) * 1

    return compute


def lstsq(
    a: Array,
    b: Array,
    rcond: Array | None = None,
    *,
    cond: Array | None = None,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
    lapack_driver: str | None = None,
    check: bool | None = None,
    device: str | Device | None = None,
    sizes: Any = None,
) -> tuple[Array, ...]:
    """``(x, residuals, rank, s)``, where ``x`` is the least among those that minimise ``|a @ x - b|``.

    ``a`` has the shape ``(..., m, n)`` and any rank, and ``b`` the shape ``(m,)`` or ``(..., m, k)``. Singular values
    up to ``rcond`` times the largest count as zero. A negative ``rcond`` stands for the level of rounding, as in
    ``pinv``. The default is that or, if it is more, NumPy's: ``max(m, n)`` times the epsilon of float64.
    ``residuals`` has each column's squared residual, and is empty unless ``m > n``. As in NumPy, it is also empty for
    one checked matrix of a rank below ``n``, outside a trace. An item whose solution overflows fails. ``cond`` is
    SciPy's name for ``rcond``.

    An item of full rank needs no SVD but for ``s``. So a checked call on large items computes ``s`` from a copy of
    ``a`` when it is first read, and ``lstsq(a, b)[0]`` never does. Under a trace, ``s`` is a call of its own.
    """
    if cond is not None:
        if rcond is not None:
            raise ValueError("lstsq: rcond and cond cannot both be given")
        rcond = cond
    if lapack_driver is not None:
        one_of("lstsq", "lapack_driver", lapack_driver, ("gelsd", "gelsy", "gelss"))
    cutoff, each = _cutoff("lstsq", "rcond", rcond)
    kept, traced = _matrix_for_values(a, b, check, device) if sizes is None else (None, False)
    flags, reason = (rcond is None, cutoff, kept is not None), "lstsq: SVD did not converge"
    x, rank, s, residuals = evaluate(
        functions.least_squares, flags, (a, b, *each), reason, check, device, sizes, check_finite
    )
    if sizes is None and type(rank) is not list and rank.ndim == 0 and len(residuals):
        framework = framework_of(rank) or NUMPY
        if framework.raises(check) and not framework.is_tracked(rank) and int(rank) < len(x):
            residuals = residuals[:0]
    if traced:
        s = _traced_values(kept, x, rank)
    elif kept is not None:
        return DeferredTuple.of((x, residuals, unwrapped(rank)), _values_later(kept, x, tuple(rank.shape)))
    return x, residuals, unwrapped(rank), s


def polar(
    a: Array,
    side: Literal["left", "right"] = "right",
    *,
    check: bool | None = None,
    device: str | Device | None = None,
    sizes: Any = None,
) -> tuple[Array, Array]:
    """``(u, p)`` of ``a = u @ p``, or of ``a = p @ u`` if ``side`` is "left".

    ``p`` is positive semidefinite, and ``u`` has orthonormal columns or rows.
    """
    flags = (letter("polar", "side", side, {"Left": "L", "Right": "R"}),)
    u, p, *_ = evaluate(functions.polar_factors, flags, (a,), "polar: SVD did not converge", check, device, sizes)
    return u, p
