"""The singular value decomposition of ``batchlas.linalg``, and what is made of it."""

import math
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from .._calls import _jobs, _singular_steps
from .._calls._arguments import (
    REAL_OF,
    as_arrays,
    as_matrices,
    common_batch,
    common_type,
    letter,
    matrix_shape,
    square_shape,
    switch,
)
from .._calls._steps import INFO
from .._frameworks import Array, DType, Framework, Job
from .._runtime._config import Device
from .._runtime._errors import LinAlgError
from .._runtime._running import check_info, compute, run
from ._ragged import goes_by_item, is_ragged, map_ragged

_UNSET: Any = object()
_INT64 = np.dtype(np.int64)


class SVDResult(NamedTuple):
    U: Array
    S: Array
    Vh: Array


def _operand(function: str, a: Array, hermitian: bool = False) -> tuple[Framework, Array, DType]:
    """As ``as_matrices``. A ``hermitian`` matrix is made from its lower triangle."""
    framework, a, dtype = as_matrices(function, a)
    if switch(function, "hermitian", hermitian):
        places = framework.arange(a, square_shape(function, "a", a.shape)[-1])
        rows, where = places[:, None], framework.xp.where
        a = where(rows > places, a, where(rows < places, a.mT.conj(), a.real))
    return framework, a, dtype


def decompose(
    function: str, a: Array, job: str, check: bool | None, device: object, hermitian: bool = False
) -> Sequence[Array]:
    """The values, and U and Vh unless ``job`` is "N". It is "T" for thin vectors, and "A" for all."""
    framework, a, dtype = _operand(function, a, hermitian)
    work = _jobs.singular(function, a.shape, dtype, job)
    return compute(framework, work, (a,), function + ": SVD did not converge", check, device)


def _tolerance(a: Array, dtype: Any) -> float:
    """NumPy's default: max(m, n) times the type's epsilon."""
    return float(max(a.shape[-2:], default=0) * np.finfo(dtype).eps)


def _cutoffs(function: str, name: str, framework: Framework, a: Array, value: Any) -> Array:
    """One number, or one for each item, as matrices of the order 1 beside ``a``."""
    real = REAL_OF[framework.dtype(a)]
    if isinstance(value, int | float | np.integer | np.floating):
        if math.isnan(value):
            raise ValueError(f"{function}: {name} is NaN")
        # It is filled in where it is needed, as a copy from the host would wait.
        limit = float(np.finfo(real).max)
        return framework.xp.full_like(
            framework.arange(a, 1)[None], max(-limit, min(float(value), limit)), dtype=a.real.dtype
        )
    _, (_, values), (_, dtype) = as_arrays(function, ("a", name), a, value)
    if dtype.kind == "c":
        raise TypeError(f"{function}: {name} is of type {values.dtype}; it must be real")
    with np.errstate(over="ignore"):
        return framework.convert(values[..., None, None], real)


def svd(
    a: Array,
    full_matrices: bool = True,
    compute_uv: bool = True,
    hermitian: bool = False,
    *,
    check: bool | None = None,
    device: str | Device | None = None,
) -> Any:
    """``a = U @ diag(S) @ Vh`` for each ``m`` by ``n`` matrix, with ``S`` descending; or ``S`` alone.

    ``U`` and ``Vh`` are square if ``full_matrices``, and else have ``min(m, n)`` vectors. The largest component of each
    column of ``U`` is real and positive. With ``hermitian``, only the lower triangle is read. The ``info`` of a failed
    item is -1 if it is not finite, and positive if it did not converge.
    """
    if is_ragged(a):
        options = {"full_matrices": full_matrices, "compute_uv": compute_uv, "hermitian": hermitian}
        return map_ragged(svd, {"a": a}, **options, check=check, device=device)
    full_matrices, compute_uv = switch("svd", "full_matrices", full_matrices), switch("svd", "compute_uv", compute_uv)
    s, *vectors = decompose("svd", a, ("A" if full_matrices else "T") if compute_uv else "N", check, device, hermitian)
    return SVDResult(vectors[0], s, vectors[1]) if compute_uv else s


def svdvals(x: Array, /, *, check: bool | None = None, device: str | Device | None = None) -> Array:
    """The singular values of ``svd``, without the work for the vectors."""
    if is_ragged(x):
        return map_ragged(svdvals, {"x": x}, check=check, device=device)
    return decompose("svdvals", x, "N", check, device)[0]


def matrix_rank(
    A: Array,
    tol: Array | None = None,
    hermitian: bool = False,
    *,
    rtol: Array | None = None,
    check: bool | None = None,
    device: str | Device | None = None,
) -> Array:
    """How many singular values are above ``tol``, or above ``rtol`` times the largest. A vector counts as a row.

    The default ``rtol`` is ``max(m, n)`` times the type's epsilon, and at least that of ``pinv``. With ``hermitian``,
    only the lower triangle is read. An unchecked item that fails has the rank 0.
    """
    if tol is not None and rtol is not None:
        raise ValueError("matrix_rank: tol and rtol cannot both be given")
    if is_ragged(A):
        options = {"tol": tol, "rtol": rtol, "hermitian": hermitian}
        return map_ragged(matrix_rank, {"A": A}, ("tol", "rtol"), **options, check=check, device=device)
    framework, a, dtype = as_matrices("matrix_rank", A)
    a = a.reshape(1, math.prod(a.shape)) if a.ndim < 2 else _operand("matrix_rank", a, hermitian)[1]
    name, given = ("rtol", rtol) if tol is None else ("tol", tol)
    # A long vector's only value is above any fraction of itself, but not above max(m, n) epsilons of it.
    default = _tolerance(a, dtype) if min(a.shape[-2:]) > 1 else 0
    cutoffs = _cutoffs("matrix_rank", name, framework, a, default if given is None else given)
    job = _singular_steps.rank_job(a.shape, cutoffs.shape, given is None, tol is not None)
    (rank,) = compute(framework, job, (a, cutoffs), "matrix_rank: SVD did not converge", check, device)
    return framework.convert(rank, framework.available(_INT64))[()]


def pinv(
    a: Array,
    rcond: Array | None = None,
    hermitian: bool = False,
    *,
    rtol: Array | None = _UNSET,
    check: bool | None = None,
    device: str | Device | None = None,
) -> Array:
    """The Moore-Penrose inverse, in which singular values up to ``rcond`` times the largest count as zero.

    By default ``rcond`` is the level of rounding: ``4 * sqrt(max(m, n))`` times the type's epsilon. ``rtol`` is another
    name for it, and ``rtol=None`` asks for the default of ``matrix_rank``. With ``hermitian``, only the lower triangle
    is read. An item whose result overflows fails.
    """
    if rcond is not None and rtol is not _UNSET:
        raise ValueError("pinv: rcond and rtol cannot both be given")
    if is_ragged(a):
        options = {"rcond": rcond, "rtol": rtol, "hermitian": hermitian}
        return map_ragged(pinv, {"a": a}, ("rcond", "rtol"), **options, check=check, device=device)
    framework, a, dtype = _operand("pinv", a, hermitian)
    name, given = ("rcond", rcond) if rtol is _UNSET else ("rtol", rtol)
    default = _tolerance(a, dtype) if rtol is None else 0
    cutoffs = _cutoffs("pinv", name, framework, a, default if given is None else given)
    job = _singular_steps.pseudo_inverse_job(a.shape, cutoffs.shape, dtype, given is None)
    return compute(framework, job, (a, cutoffs), "pinv: SVD did not converge", check, device)[0]


def _solve_together(framework: Framework, job: Job, inputs: Sequence[Array], device: object) -> Sequence[Array]:
    """The outputs and ``info`` of least squares. The items that share a matrix become the columns of one system."""
    (a, b, cutoffs), xp, batch = inputs, framework.xp, job.batch
    own = np.broadcast_shapes(a.shape[:-2], cutoffs.shape[:-2], (1,) * len(batch))
    shared = tuple(axis for axis, extent in enumerate(own) if extent != batch[axis])
    inner = tuple(range(-1 - len(shared), -1))
    finite = xp.isfinite(b).all(-1).all(-1)
    sides = xp.moveaxis(xp.broadcast_to(xp.where(finite[..., None, None], b, 0), batch + b.shape[-2:]), shared, inner)
    columns = sides.reshape(*own, b.shape[-2], math.prod(batch[axis] for axis in shared) * b.shape[-1])
    joint = _singular_steps.least_squares_job(a.shape, columns.shape, cutoffs.shape, framework.dtype(a), *job.flags)
    x, rank, s, residuals, info = run(
        framework, joint._replace(outputs=(*joint.outputs, INFO)), (a, columns, cutoffs), device
    )

    def apart(joined: Array, width: int) -> Array:
        outer = len(batch) - len(shared)
        split = joined.reshape(*sides.shape[:outer], joined.shape[-2], *sides.shape[outer + 1 : -1], width)
        return xp.where(finite[..., None, None], xp.moveaxis(split, inner, shared), math.nan)

    finite = xp.broadcast_to(finite, batch)
    return (
        apart(x, b.shape[-1]),
        xp.where(finite, rank, 0),
        xp.where(finite[..., None], s, math.nan),
        apart(residuals[..., None, :], job.outputs[3][0][0])[..., 0, :],
        xp.where(finite, info, -1),
    )


def lstsq(
    a: Array, b: Array, rcond: Array | None = None, *, check: bool | None = None, device: str | Device | None = None
) -> tuple[Array, ...]:
    """``(x, residuals, rank, s)``, where ``x`` is the least among those that minimise ``|a @ x - b|``.

    ``a`` has the shape ``(..., m, n)`` and any rank, and ``b`` the shape ``(m,)`` or ``(..., m, k)``. Singular values
    up to ``rcond`` times the largest count as zero. A negative ``rcond`` stands for the level of rounding, as in
    ``pinv``. The default is that or, if it is more, NumPy's: ``max(m, n)`` times the epsilon of float64.
    ``residuals`` has each column's squared residual, and is empty unless ``m > n``. As in NumPy, it is also empty for
    one checked matrix of a rank below ``n``, outside a trace. An item whose solution overflows fails.
    """
    if goes_by_item("lstsq", a, b):
        return tuple(map_ragged(lstsq, {"a": a, "b": b}, ("rcond",), rcond=rcond, check=check, device=device))
    framework, (a, b), dtypes = as_arrays("lstsq", ("a", "b"), a, b)
    dtype = framework.available(common_type(*dtypes))
    m, n = matrix_shape("lstsq", "a", a.shape)[-2:]
    if tuple(b.shape[-2:][:1]) != (m,):
        raise LinAlgError(f"lstsq: b has the shape {tuple(b.shape)}, but a needs ({m},) or (..., {m}, k)")
    a, sides = framework.convert(a, dtype), framework.convert(b[:, None] if b.ndim == 1 else b, dtype)
    cutoffs = _cutoffs("lstsq", "rcond", framework, a, _tolerance(a, np.float64) if rcond is None else rcond)
    job = _singular_steps.least_squares_job(a.shape, sides.shape, cutoffs.shape, dtype, rcond is None)
    inputs, reason = (a, sides, cutoffs), "lstsq: SVD did not converge"
    # The op shares a matrix among all items or none, and a trace would hand it a copy for each.
    matrices = math.prod(common_batch("lstsq", ("a", "rcond"), tuple(a.shape[:-2]), tuple(cutoffs.shape[:-2])))
    if matrices < math.prod(job.batch) and (matrices > 1 or any(map(framework.is_tracked, inputs))):
        *results, info = _solve_together(framework, job, inputs, device)
        x, rank, s, residuals = check_info(framework, reason, info, results) if framework.raises(check) else results
    else:
        x, rank, s, residuals = compute(framework, job, inputs, reason, check, device)
    if m > n and not job.batch and framework.raises(check) and not framework.is_tracked(rank) and int(rank) < n:
        residuals = residuals[:0]
    return x[..., 0] if b.ndim == 1 else x, residuals, rank[()], s


def polar(
    a: Array, side: Literal["left", "right"] = "right", *, check: bool | None = None, device: str | Device | None = None
) -> tuple[Array, Array]:
    """``(u, p)`` of ``a = u @ p``, or of ``a = p @ u`` if ``side`` is "left".

    ``p`` is positive semidefinite, and ``u`` has orthonormal columns or rows.
    """
    if is_ragged(a):
        lists: tuple[Array, Array] = map_ragged(polar, {"a": a}, side=side, check=check, device=device)
        return lists
    side_letter = letter("polar", "side", side, {"Left": "L", "Right": "R"})
    framework, a, dtype = as_matrices("polar", a)
    job = _jobs.polar(a.shape, dtype, side_letter)
    u, p, *_ = compute(framework, job, (a,), "polar: SVD did not converge", check, device)
    return u, p
