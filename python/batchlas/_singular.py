"""The singular value decomposition of ``batchlas.linalg``, and what is made of it."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from . import _jobs
from ._arguments import INT32, REAL_OF, as_arrays, as_matrices, common_batch, common_type, letter, matrix_shape
from ._config import Device
from ._frameworks import Array
from ._ragged import is_ragged, map_ragged
from ._running import compute, run

_UNSET: Any = object()


class SVDResult(NamedTuple):
    U: Array
    S: Array
    Vh: Array


class Decomposition:
    """The SVD of a public function's argument. ``job`` is "N" for values alone, "T" for thin vectors, "A" for all."""

    def __init__(self, function: str, a: Array, job: str, check: bool | None, device: object) -> None:
        self.framework, self.a, self.dtype = as_matrices(function, a)
        self.xp, self.device = self.framework.xp, device
        work = _jobs.singular(function, self.a.shape, self.dtype, job)
        self.s, *self.vectors = compute(
            self.framework, work, (self.a,), function + ": SVD did not converge", check, device
        )

    @property
    def default_tolerance(self) -> float:
        return max(self.a.shape[-2:]) * float(np.finfo(self.dtype).eps)  # type: ignore[no-any-return]

    def above(self, tolerance: Any, relative: bool = True) -> Array:
        """Which singular values are above a tolerance, of which each item may have its own."""
        if not isinstance(tolerance, int | float):
            tolerance = as_arrays("the tolerance", ("a", "it"), self.s, tolerance)[1][1][..., None]
        return self.s > (tolerance * self.s[..., :1] if relative else tolerance)

    def divided(self, columns: Array, kept: Array) -> Array:
        """Each column over its singular value, or 0 where that is not kept."""
        with np.errstate(all="ignore"):
            return columns * kept[..., None, :] / self.xp.where(kept, self.s, 1)[..., None, :]

    def product(self, left: Array, right: Array, transposes: str) -> Array:
        job = _jobs.transposed_product(left.shape, right.shape, self.dtype, transposes)
        return run(self.framework, job, (left, right), self.device)[0]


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
    column of ``U`` is real and positive. ``hermitian`` has no effect. The ``info`` of a failed item is -1 if it is not
    finite, and positive if it did not converge.
    """
    if is_ragged(a):
        return map_ragged(svd, {"a": a}, full_matrices=full_matrices, compute_uv=compute_uv, check=check, device=device)
    found = Decomposition("svd", a, ("A" if full_matrices else "T") if compute_uv else "N", check, device)
    return SVDResult(found.vectors[0], found.s, found.vectors[1]) if compute_uv else found.s


def svdvals(x: Array, /, *, check: bool | None = None, device: str | Device | None = None) -> Array:
    """The singular values of ``svd``, without the work for the vectors."""
    if is_ragged(x):
        return map_ragged(svdvals, {"x": x}, check=check, device=device)
    return Decomposition("svdvals", x, "N", check, device).s


def matrix_rank(
    A: Array,
    tol: Array | None = None,
    hermitian: bool = False,
    *,
    rtol: Array | None = None,
    check: bool | None = None,
    device: str | Device | None = None,
) -> Array:
    """How many singular values are above ``tol``, or above ``rtol`` times the largest.

    The default ``rtol`` is ``max(m, n)`` times the type's epsilon. An unchecked item that fails has the rank 0.
    """
    if tol is not None and rtol is not None:
        raise ValueError("matrix_rank: tol and rtol cannot both be given")
    if is_ragged(A):
        return map_ragged(matrix_rank, {"A": A}, ("tol", "rtol"), tol=tol, rtol=rtol, check=check, device=device)
    A = as_matrices("matrix_rank", A)[1]
    if A.ndim < 2:
        return int(bool((A != 0).any()))
    found = Decomposition("matrix_rank", A, "N", check, device)
    if tol is not None:
        return found.above(tol, relative=False).sum(-1)
    return found.above(found.default_tolerance if rtol is None else rtol).sum(-1)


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

    As in NumPy, ``rcond`` is 1e-15 by default, which is too small for float32; ``rtol=None`` makes it ``max(m, n)``
    times the type's epsilon.
    """
    if rcond is not None and rtol is not _UNSET:
        raise ValueError("pinv: rcond and rtol cannot both be given")
    if is_ragged(a):
        return map_ragged(pinv, {"a": a}, ("rcond", "rtol"), rcond=rcond, rtol=rtol, check=check, device=device)
    found = Decomposition("pinv", a, "T", check, device)
    if rcond is None:
        rcond = 1e-15 if rtol is _UNSET else (found.default_tolerance if rtol is None else rtol)
    u, vh = found.vectors
    return found.product(vh, found.divided(u, found.above(rcond)), "CC")


def _ragged_lstsq(a: Sequence[Array], b: Any, **options: Any) -> tuple[Array, ...]:
    if not isinstance(b, list | tuple):
        raise ValueError("lstsq: in a ragged batch, b must be a list with an item for each matrix")
    sides = [as_arrays("lstsq", ("b",), item)[1][0] for item in b]
    columns = [side[:, None] if side.ndim == 1 else side for side in sides]
    x, *others = map_ragged(lstsq, {"a": a, "b": columns}, **options)
    return [item[:, 0] if side.ndim == 1 else item for item, side in zip(x, sides, strict=True)], *others


def lstsq(
    a: Array, b: Array, rcond: float | None = None, *, check: bool | None = None, device: str | Device | None = None
) -> tuple[Array, ...]:
    """``(x, residuals, rank, s)``, where ``x`` is the least among those that minimise ``|a @ x - b|``.

    ``a`` has the shape ``(..., m, n)`` and any rank, and ``b`` the shape ``(m,)`` or ``(..., m, k)``. Singular values
    up to ``rcond`` times the largest count as zero; the default is ``max(m, n)`` times the type's epsilon.
    ``residuals`` has each column's squared residual, and is empty unless ``m > n``. As in NumPy, it is also empty for
    one checked matrix of a rank below ``n``.
    """
    if is_ragged(a) or is_ragged(b):
        return _ragged_lstsq(a, b, rcond=rcond, check=check, device=device)
    framework, (a, b), dtypes = as_arrays("lstsq", ("a", "b"), a, b)
    dtype = framework.available(common_type(*dtypes))
    *own_batch, m, n = matrix_shape("lstsq", "a", a.shape)
    if tuple(b.shape[-2:][:1]) != (m,):
        raise ValueError(f"lstsq: b has the shape {tuple(b.shape)}, but a needs ({m},) or (..., {m}, k)")
    batch = common_batch("lstsq", ("a", "b"), tuple(own_batch), tuple(b.shape[:-2]))
    sides = framework.convert(b[:, None] if b.ndim == 1 else b, dtype)
    found = Decomposition("lstsq", framework.convert(a, dtype), "T", check, device)
    if rcond is None:
        rcond = found.default_tolerance
    kept = found.above(float(rcond if rcond >= 0 else np.finfo(dtype).eps))
    u, vh = found.vectors
    x = found.product(vh, found.divided(found.product(sides, u, "CN"), kept), "CC")
    rank = framework.convert(kept.sum(-1), INT32)[()]
    xp = framework.xp
    if m > n and (batch or not framework.raises(check) or int(rank) == n):
        residuals = (abs(sides - found.product(found.a, x, "NN")) ** 2).sum(-2)
    else:
        residuals = framework.convert(abs(sides[..., :0, :].sum(-1)), REAL_OF[dtype])
        residuals = xp.broadcast_to(residuals, (*batch, 0))
    if batch != tuple(own_batch):
        rank, found.s = xp.broadcast_to(rank, batch), xp.broadcast_to(found.s, (*batch, min(m, n)))
    return x[..., 0] if b.ndim == 1 else x, residuals, rank, found.s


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
