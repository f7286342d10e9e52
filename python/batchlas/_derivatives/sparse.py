"""Sparse systems. The iteration is not differentiated: each derivative is one more solve, with A or its adjoint."""

import math
from collections.abc import Sequence
from typing import Any

from .._calls._sparse_steps import Iteration, multiply_sparse_arrays, solve_sparse_arrays, solver_job
from .._frameworks import Array
from .._frameworks.base import INT32
from .algebra import Algebra, Arrays, Call, rule, total, with_rank


def _aligned(arrays: Arrays) -> Arrays:
    rank = max(x.ndim for x in arrays)
    return [with_rank(x, rank) for x in arrays]


def _taken(la: Algebra, x: Array, places: Array) -> Array:
    take = getattr(la.xp, "take_along_dim", None) or la.xp.take_along_axis
    return take(*_aligned([x, places]), -2)


def _counts_below(la: Algebra, ordered: Array, bounds: Array) -> Array:
    """How many entries of each ordered column are below each of ``bounds``."""
    if la.framework.name == "JAX":
        return la.xp.vectorize(la.xp.searchsorted, signature="(m),(k)->(k)")(ordered[..., 0], bounds)[..., None]
    bounds = bounds.expand(*ordered.shape[:-2], -1).contiguous()
    return la.xp.searchsorted(ordered[..., 0].to(bounds.dtype).contiguous(), bounds)[..., None]


def _failing(la: Algebra, x: Array, info: Array) -> Array:
    """NaN is added, so that the next derivative still reaches the failed item, and finds it so."""
    return x + la.xp.where(info[..., None, None] != 0, math.nan, la.xp.zeros_like(x))


def _solved(la: Algebra, flags: Sequence[Any], b: Array, *matrix: Array) -> Array:
    """An absolute tolerance was meant for another right-hand side, and is left out."""
    dtype = la.dtype(matrix[0])
    inputs = _aligned([la.framework.convert(x, dtype if at < 2 else INT32) for at, x in enumerate((b, *matrix))])
    job = solver_job(solve_sparse_arrays, (tuple(Iteration(*flags[0])._replace(atol=0.0)),), inputs, dtype)
    x, _, _, info = la.framework.run(job, inputs)
    return _failing(la, x, info)


@rule(solve_sparse_arrays)
def _solve(la: Algebra, call: Call) -> Arrays:
    xp, (b, values, offsets, columns, *guess), (x, _, _, info), g = la.xp, call.inputs, call.outputs, call.cotangents[0]
    if g is None:
        return [None] * len(call.inputs)
    n, places = b.shape[-2], la.framework.arange(b, values.shape[-2])
    is_entry = places[:, None] < offsets[..., -1:, :]
    rows = xp.where(is_entry, _counts_below(la, offsets, places + 1) - 1, 0)
    # In the adjoint, padding comes after the last row.
    columns = xp.where(is_entry, columns + 0 * rows, n)
    order = xp.argsort(columns[..., 0], stable=True)[..., None]
    starts = _counts_below(la, _taken(la, columns, order), la.framework.arange(b, n + 1))
    y = _solved(la, call.flags, g, _taken(la, values, order).conj(), starts, _taken(la, rows, order))
    y = _failing(la, y, info)
    slopes = la.times(-_taken(la, y, rows), _taken(la, x, xp.where(is_entry, columns, 0)).conj())
    return y, xp.where(is_entry, slopes, 0), None, None, *[None] * len(guess)


def tangent_of_solution(la: Algebra, flags: Sequence[Any], inputs: Arrays, outputs: Arrays, tangents: Arrays) -> Array:
    (_, values, *pattern), (x, _, _, info), (side, moved) = inputs[:4], outputs, tangents[:2]
    if moved is not None:
        arrays = _aligned([x, la.framework.convert(moved, la.dtype(x)), *pattern])
        job = solver_job(multiply_sparse_arrays, (), arrays, la.dtype(x))
        side = total(side, -la.framework.run(job._replace(outputs=job.outputs[:1]), arrays)[0])
    return _failing(la, la.xp.zeros_like(x) if side is None else _solved(la, flags, side, values, *pattern), info)
