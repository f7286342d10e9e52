"""The steps that truncate an SVD, and their jobs.

Each step's ``cutoffs`` is a real input of the shape ``(..., 1, 1)``: singular values up to that times the largest count
as zero. With the flag ``denoise`` so do those that rounding alone could have made. No result depends smoothly on
``cutoffs``. ``rank`` is int32, and is 0 for a failed item, whose other outputs are NaN.
"""

from typing import TYPE_CHECKING

from .. import _core
from .._frameworks import DType, Job, Shape
from ._arguments import INT32, REAL_OF, common_batch, matrix_shape
from ._jobs import _remembered

if TYPE_CHECKING:
    from .._core import Site

_RANK = ((), INT32)


def pseudo_inverse(
    site: "Site", denoise: bool, a: object, cutoffs: object, x: object, rank: object, s: object, info: object = None
) -> int:
    """Flags ``(denoise,)``, inputs ``(a, cutoffs)``, outputs ``(x, rank, s)`` and perhaps ``info``."""
    return _core.pinv(site, a, x, denoise=denoise, cutoffs=cutoffs, values=s, counts=rank, info=info)


def least_squares(site: "Site", denoise: bool, a: object, b: object, cutoffs: object, *outputs: object) -> int:
    """Flags ``(denoise,)``, inputs ``(a, b, cutoffs)``, outputs ``(x, rank, s, residuals)`` and perhaps ``info``.

    ``b`` and ``x`` are matrices. ``residuals`` is ``(abs(b - a @ x) ** 2).sum(-2)`` if ``a`` has more rows than
    columns, and else has no entries. A negative cut-off implies ``denoise``.
    """
    x, rank, s, residuals, info = (*outputs, None)[:5]
    return _core.gelss(
        site, a, b, x, denoise=denoise, cutoffs=cutoffs, values=s, residuals=residuals, counts=rank, info=info
    )


def count_values(
    site: "Site", denoise: bool, absolute: bool, a: object, cutoffs: object, rank: object, info: object = None
) -> int:
    """Flags ``(denoise, absolute)``, inputs ``(a, cutoffs)``, output ``rank`` and perhaps ``info``.

    ``absolute`` cut-offs are not multiplied by the largest value.
    """
    return _core.matrix_rank(site, a, rank, denoise=denoise, cutoffs=cutoffs, absolute=absolute, info=info)


def _batch(function: str, a: Shape, cutoffs: Shape) -> Shape:
    return common_batch(function, ("a", "the cut-off"), matrix_shape(function, "a", a)[:-2], tuple(cutoffs[:-2]))


@_remembered
def rank_job(a: Shape, cutoffs: Shape, denoise: bool, absolute: bool) -> Job:
    return Job(count_values, (denoise, absolute), _batch("matrix_rank", a, cutoffs), (_RANK,))


@_remembered
def pseudo_inverse_job(a: Shape, cutoffs: Shape, dtype: DType, denoise: bool) -> Job:
    batch, (m, n) = _batch("pinv", a, cutoffs), a[-2:]
    return Job(pseudo_inverse, (denoise,), batch, (((n, m), dtype), _RANK, ((min(m, n),), REAL_OF[dtype])))


@_remembered
def least_squares_job(a: Shape, b: Shape, cutoffs: Shape, dtype: DType, denoise: bool) -> Job:
    batch = common_batch("lstsq", ("a", "b"), _batch("lstsq", a, cutoffs), tuple(b[:-2]))
    (m, n), k, real = a[-2:], b[-1], REAL_OF[dtype]
    outputs = ((n, k), dtype), _RANK, ((min(m, n),), real), ((k if m > n else 0,), real)
    return Job(least_squares, (denoise,), batch, outputs)
