"""The first derivative of each step in forward mode.

A rule is never differentiated, so it need only give the right values, and NaN where there is no derivative. The batches
of its arrays broadcast: under ``jacfwd`` only the tangents have the axis of the directions, and what a rule finds from
the other arrays alone is found once. Where a derivative is its own adjoint, the compiled backward pass gives it.
"""

import math
from collections.abc import Callable, Container, Sequence
from typing import Any, NamedTuple

from .. import _derivatives
from .._calls._sparse_steps import solve_sparse_arrays
from .._core import Function
from .._core import functions as steps
from .._frameworks import Array, Job
from . import backward, tridiagonal
from .algebra import Algebra, Arrays, Call, adjoint, total
from .factors import exchanged, lu_divisor, power_slope
from .passes import ties_and_zeros
from .pseudoinverse import pseudoinverse_flags
from .solves import in_band
from .sparse import tangent_of_solution


class Push(NamedTuple):
    """A job that has run. Of the inputs' tangents, None stands for zero, but not all are None."""

    flags: Sequence[Any]
    inputs: Arrays
    outputs: Arrays
    tangents: Arrays


_Rule = Callable[[Algebra, Job, Push], Arrays]
RULES: dict[object, _Rule] = {}
MEASURES = (
    *(steps.determinant, steps.log_determinant, steps.determinant_keeping_factors),
    *(steps.norm, steps.power_norm, steps.condition),
)
"""The steps that give a number for each item."""

_SHOWN: dict[object, Container[int]] = {
    steps.solve_keeping_factors: (0,),
    solve_sparse_arrays: (0,),
    steps.unpack_lu: (0, 1),
    steps.function_of_spectrum: (0,),
    steps.polar_factors: (0, 1),
}


def shown(step: object, flags: Sequence[Any]) -> Container[int]:
    """The outputs that a user may get."""
    if step in (steps.factor_qr, steps.factor_pivoted_qr) and flags[0] != "H":
        return 0, 2
    if step is steps.general_eigenpairs:  # A second flag counts the sides that are not only kept for derivatives.
        return range(1 + flags[-1])
    return range(1 + flags[0]) if step is steps.determinant_keeping_factors else _SHOWN.get(step, range(4))


def _rule(*served: object) -> Callable[[_Rule], _Rule]:
    def register(function: _Rule) -> _Rule:
        RULES.update(dict.fromkeys(served, function))
        return function

    return register


def by_rule(la: Algebra, job: Job, call: Push) -> Arrays:
    return RULES[job.step](la, job, call)


def _broadcast(la: Algebra, call: Push) -> Push:
    """With the whole batch for each array."""
    axes = call.inputs[0].ndim - 2
    parts = call.inputs, call.outputs, call.tangents
    shapes = [x.shape[:axes] for part in parts for x in part if x is not None]
    batch = [next((length for length in lengths if length != 1), 1) for lengths in zip(*shapes, strict=True)]
    whole = ([x if x is None else la.xp.broadcast_to(x, (*batch, *x.shape[axes:])) for x in part] for part in parts)
    return Push(call.flags, *whole)


def by_transposing(la: Algebra, job: Job, call: Push) -> Arrays:
    """From the rule of reverse mode, for a job whose first outputs are those with derivatives."""
    call, count = _broadcast(la, call), len(_derivatives.varying(job))

    def pull(rates: Arrays, _: Arrays, inputs: Arrays) -> Arrays:
        back = Call(call.flags, inputs, call.outputs, [*rates, *[None] * (len(call.outputs) - count)])
        return _derivatives.pull_back(la.framework, job, back, [t is not None for t in call.tangents], compiled=True)

    return la.by_transposing(pull, call.tangents, call.outputs[:count], call.inputs)


def _by_backward(la: Algebra, step: Function, call: Push, g: Array) -> Array:
    """The gradient of the first input, for this cotangent of the first output."""
    flags, inputs, outputs, (g,) = _broadcast(la, call._replace(tangents=[la.framework.convert(g, la.dtype(g))]))
    wanted = [at == 0 for at in range(len(inputs))]
    return backward.gradients(la.framework, Job(step, tuple(flags), (), ()), Call(flags, inputs, outputs, [g]), wanted)[
        0
    ]


def _mirrored(la: Algebra, x: Array, uplo: str) -> Array:
    return la.run(steps.mirror_lower, uplo, x)[0]


def _dots(x: Array, y: Array) -> Array:
    """Of each column of ``x`` with the same of ``y``."""
    return (x.conj() * y).sum(-2)[..., None, :]


def _unless(la: Algebra, places: Array, x: Array) -> Array:
    return la.xp.where(places, math.nan, x)


def _widened(la: Algebra, x: Array, cols: int, fill: float) -> Array:
    """With further columns."""
    if x.shape[-1] == cols:
        return x
    more = la.xp.broadcast_to(la.xp.full_like(x[..., :1], fill), (*x.shape[:-1], cols - x.shape[-1]))
    return la.xp.concatenate([x, more], -1)


@_rule(steps.mirror_lower, steps.exchange_rows)
def _linear(la: Algebra, job: Any, call: Push) -> Arrays:
    return la.run(job.step, call.flags, call.tangents[0], *call.inputs[1:])


@_rule(steps.unpack_lu)
def _unpack(la: Algebra, _: Job, call: Push) -> Arrays:
    return la.run(steps.unpack_lu, ("L" if call.flags[0] == "L" else "I", 0), call.tangents[0], call.inputs[1])


@_rule(steps.multiply)
def _product(la: Algebra, _: Job, call: Push) -> Arrays:
    (a, b), (da, db) = call.inputs, call.tangents
    pairs = [pair for pair in ((da, b), (a, db)) if pair[0] is not None and pair[1] is not None]
    return (total(*(la.run(steps.multiply, call.flags, *pair)[0] for pair in pairs)),)


@_rule(steps.whole_power)
def _power(la: Algebra, _: Job, call: Push) -> Arrays:
    return (power_slope(la, call.inputs[0], call.flags[0], call.tangents[0]),)


@_rule(steps.factor_cholesky)
def _cholesky(la: Algebra, _: Job, call: Push) -> Arrays:
    uplo, factor = call.flags[0], call.outputs[0]
    flags = "LNN" if uplo == "L" else "UCN"
    half = la.solve_triangle(factor, _mirrored(la, call.tangents[0], uplo), flags)
    inner = la.halve_diagonal(la.triangle(la.solve_triangle(factor, adjoint(half), flags), uplo))
    return (la.product(factor, inner) if uplo == "L" else la.product(inner, factor),)


def _less(la: Algebra, db: Array, da: Array, x: Array, transposes: str = "NN") -> Array:
    """``db - da @ x``, where either may be None."""
    if da is None:
        return db
    return la.product(da, -x, transposes) if db is None else db - la.product(da, x, transposes)


@_rule(steps.solve_general, steps.solve_keeping_factors, steps.solve_positive, steps.solve_triangle, steps.solve_band)
def _solve(la: Algebra, job: Any, call: Push) -> Arrays:
    step, (da, db), trans = (
        steps.solve_general if job.step is steps.solve_keeping_factors else job.step,
        call.tangents,
        "N",
    )
    if da is not None and step is steps.solve_positive:
        da = _mirrored(la, da, call.flags[0])
    elif da is not None and step is steps.solve_band:
        da = in_band(la, da, call.flags[0])
    elif da is not None and step is steps.solve_triangle:
        da, trans = la.triangle(da, call.flags[0], strict=call.flags[2] == "U"), call.flags[1]
    return la.run(step, call.flags, call.inputs[0], _less(la, db, da, call.outputs[0], trans + "N"))


@_rule(steps.solve_with_cholesky)
def _cho_solve(la: Algebra, _: Job, call: Push) -> Arrays:
    uplo, (factor, b), (moved, db) = call.flags[0], call.inputs, call.tangents
    if moved is None:
        return la.run(steps.solve_with_cholesky, uplo, factor, db)
    (first, second), moved = ("N", "C") if uplo == "L" else ("C", "N"), la.triangle(moved, uplo)
    side = _less(la, db, moved, la.solve_triangle(factor, b, uplo + first + "N"), first + "N")
    side = _less(la, la.solve_triangle(factor, side, uplo + first + "N"), moved, call.outputs[0], second + "N")
    return (la.solve_triangle(factor, side, uplo + second + "N"),)


@_rule(steps.solve_with_lu)
def _lu_solve(la: Algebra, _: Job, call: Push) -> Arrays:
    xp, trans, (factors, b, pivots), x = la.xp, call.flags[0], call.inputs, call.outputs[0]
    moved, db = call.tangents[:2]
    if moved is None:
        return la.run(steps.solve_with_lu, trans, factors, db, pivots)
    solves = [(f"L{trans}U", xp.tril(moved, -1)), (f"U{trans}N", xp.triu(moved))]
    if trans == "N":
        b, db = (None if side is None else exchanged(la, side, pivots) for side in (b, db))
    else:
        solves.reverse()
        x = exchanged(la, x, pivots)
    for (flags, triangle), solution in zip(solves, (la.solve_triangle(factors, b, solves[0][0]), x), strict=True):
        db = la.solve_triangle(factors, _less(la, db, triangle, solution, trans + "N"), flags)
    return (db if trans == "N" else exchanged(la, db, pivots, undo=True),)


@_rule(steps.invert)
def _inverse(la: Algebra, _: Job, call: Push) -> Arrays:
    turned = call._replace(outputs=[la.framework.convert(adjoint(call.outputs[0]), la.dtype(call.outputs[0]))])
    return (_by_backward(la, steps.invert, turned, call.tangents[0]),)


@_rule(steps.invert_with_cholesky)
def _cholesky_inverse(la: Algebra, _: Job, call: Push) -> Arrays:
    uplo = call.flags[0]
    side = _less(la, None, la.triangle(call.tangents[0], uplo), call.outputs[0], "CN" if uplo == "L" else "NN")
    half = la.solve_triangle(call.inputs[0], side, "LCN" if uplo == "L" else "UNN")
    return (half + adjoint(half),)


def _divided(la: Algebra, x: Array, upper: Array) -> Array:
    """``x @ inv(upper)``"""
    return la.solve_triangle(upper, x.mT, "UTN").mT


@_rule(steps.factor_lu, steps.factor_any_lu)
def _lu(la: Algebra, _: Job, call: Push) -> Arrays:
    xp, (factors, pivots), k = la.xp, call.outputs[:2], call.outputs[1].shape[-1]
    moved, square = exchanged(la, call.tangents[0], pivots[..., None]), factors[..., :k, :k]
    half = la.solve_triangle(square, moved[..., :k, :], "LNU")
    turn = xp.tril(_divided(la, half[..., :k], lu_divisor(la, factors)), -1)
    du = xp.triu(_less(la, half, turn, xp.triu(factors[..., :k, :])))
    found = du + _widened(la, turn + la.product(xp.tril(square, -1), turn), du.shape[-1], 0)
    if factors.shape[-2] == k:
        return (found,)
    return (xp.concatenate([found, _divided(la, moved[..., k:, :] - la.product(factors[..., k:, :], du), square)], -2),)


@_rule(*MEASURES)
def of_measure(la: Algebra, job: Job, call: Push) -> Arrays:
    """From the gradient of the last number. That of ``slogdet`` gives the turn of the sign too."""
    *_, last = _derivatives.varying(job)
    rates = [la.xp.ones_like(y) if at == last else None for at, y in enumerate(call.outputs)]
    back, wanted = Call(call.flags, call.inputs, call.outputs, rates), [t is not None for t in call.tangents]
    gradient = _derivatives.pull_back(la.framework, job, back, wanted, compiled=True)[-1]
    rate = (gradient.conj() * call.tangents[-1]).sum((-2, -1))[..., None]
    if last == 0:
        return (rate if la.is_complex(call.outputs[0]) else rate.real,)
    return (rate - rate.conj()) / 2 * call.outputs[0], rate.real


@_rule(steps.factor_qr)
def _qr(la: Algebra, _: Job, call: Push) -> Arrays:
    if call.flags[0] == "H":
        raise NotImplementedError("qr: the mode 'raw' has no derivative")
    xp, (a,), (da,), k = la.xp, call.inputs, call.tangents, min(call.inputs[0].shape[-2:])
    whole_r, _, whole_q = (call.outputs if len(call.outputs) > 2 else la.run(steps.factor_qr, "T", a))[:3]
    q, r, is_tall = whole_q[..., :k], whole_r[..., :k, :], a.shape[-2] > k
    marks, divisor = la.run(steps.find_dependent_columns, (not is_tall and not la.is_complex(a),), r[..., :k])
    along = la.product(q, da, "CN")
    inner = _divided(la, along[..., :k], divisor)
    turn = la.halve_diagonal(xp.tril(inner))
    turn = turn - adjoint(turn)
    dq = _divided(la, da[..., :k], divisor) + la.product(q, turn - inner) if is_tall else la.product(q, turn)
    dr = xp.triu(_unless(la, marks.mT != 0, _less(la, along, turn, r)))
    dq = _widened(la, _unless(la, marks != 0, dq), whole_q.shape[-1], math.nan)
    return _widened(la, dr.mT, whole_r.shape[-2], 0).mT, None, dq


def _at_kinks(la: Algebra, values: Array, is_singular: bool = False) -> Array:
    """The values, of a row, that are exactly another, or exactly zero if they are singular ones."""
    equal = values[..., 1:] == values[..., :-1]
    none = la.xp.zeros_like(values[..., :1], dtype=bool)
    last = values[..., -1:] == 0 if is_singular else none
    return la.xp.concatenate([none, equal], -1) | la.xp.concatenate([equal, last], -1)


def turn_of_phase(la: Algebra, vectors: Array, moved: Array) -> Array:
    """The rate at which each vector must turn back, so that its largest component stays real."""
    peak = la.columns(vectors.mT)[:, None] == vectors.real.argmax(-2)[..., None, :]
    rises, sizes = (la.xp.where(peak, x, 0).sum(-2)[..., None, :] for x in (moved.imag, vectors.real))
    return 1j * rises / sizes


def _over(la: Algebra, gaps: Array, idle: Array) -> Array:
    return la.xp.where(idle, 0, 1 / gaps)


@_rule(steps.eigenvalues, steps.eigenpairs, steps.generalised_eigenvalues, steps.generalised_eigenpairs)
def _spectrum(la: Algebra, job: Job, call: Push) -> Arrays:
    (uplo, first, *_), count = (*call.flags, None), call.outputs[0].shape[-1]
    has_vectors, own = (
        job.step in (steps.eigenpairs, steps.generalised_eigenpairs),
        slice(first or 0, (first or 0) + count),
    )
    whole = steps.eigenpairs if len(call.inputs) == 1 else steps.generalised_eigenpairs
    values, basis = (call.outputs if has_vectors and first is None else la.run(whole, uplo, *call.inputs))[:2]
    values, v = values[..., None, :], call.outputs[1] if has_vectors else basis[..., own]
    moved, stretch = (None if t is None else la.product(_mirrored(la, t, uplo), v) for t in (*call.tangents, None)[:2])
    moved = total(moved, None if stretch is None else -stretch * values[..., own])
    dw = _unless(la, _at_kinks(la, values)[..., own], _dots(v, moved).real)[..., 0, :]
    if not has_vectors:
        return (dw,)
    tied = ties_and_zeros(la, values, *([basis, basis] if len(call.inputs) == 1 else ()))[0][..., own] != 0
    weights = _unless(la, tied, _over(la, values[..., own] - values.mT, la.diagonal_mask(values)[:, own]))
    dv = la.product(basis, la.product(basis, moved, "CN") * weights)
    if stretch is not None:
        dv = dv - v * (_dots(v, stretch).real / 2)
    return dw, dv - v * turn_of_phase(la, v, dv) if la.is_complex(v) else dv


@_rule(*tridiagonal.DENSE)
def _tridiagonal(la: Algebra, job: Job, call: Push) -> Arrays:
    dense, inputs = tridiagonal.restated(la, job, call.inputs)
    moves = [la.xp.zeros_like(x) if t is None else t for x, t in zip(call.inputs[-2:], call.tangents[-2:], strict=True)]
    tangents = [*call.tangents[:-2], tridiagonal.lower_triangle(la, *moves)]
    return by_rule(la, dense, Push(dense.flags, inputs, call.outputs, tangents))


@_rule(steps.function_of_spectrum)
def _function(la: Algebra, _: Job, call: Push) -> Arrays:
    """The gradient of a triangle counts each entry beside the diagonal twice."""
    uplo = call.flags[0]
    found = _by_backward(la, steps.function_of_spectrum, call, _mirrored(la, call.tangents[0], uplo))
    return ((found + adjoint(found)) / 2,)


def _of_singular_values(la: Algebra, svd: Arrays, da: Array) -> Array:
    s, u, vh = svd
    return _unless(la, _at_kinks(la, s[..., None, :], True), _dots(u, la.product(da, vh, "NC")).real)[..., 0, :]


@_rule(steps.singular_values)
def _singular_values(la: Algebra, _: Job, call: Push) -> Arrays:
    return (_of_singular_values(la, la.thin_svd(call.inputs[0]), call.tangents[0]),)


@_rule(steps.singular_triplets)
def _svd(la: Algebra, _: Job, call: Push) -> Arrays:
    (da,), (m, n), k = call.tangents, call.inputs[0].shape[-2:], call.outputs[0].shape[-1]
    s, u, v = call.outputs[0][..., None, :], call.outputs[1][..., :k], adjoint(call.outputs[2][..., :k, :])
    (tied, zero), diagonal = (marks != 0 for marks in ties_and_zeros(la, s, u, v)), la.diagonal_mask(s)
    moved = la.product(da, v)
    inner = la.product(u, moved, "CN")
    together = (inner + adjoint(inner)) * (_over(la, s - s.mT, diagonal) / 2)
    apart = (inner - adjoint(inner)) * (_over(la, s + s.mT, diagonal & zero) / 2)
    du = la.product(u, together + apart - inner / s) + moved / s if m > k else la.product(u, together + apart)
    if n > k:
        dv = la.product(v, together - apart - adjoint(inner) / s) + la.product(da, u, "CN") / s
    else:
        dv = la.product(v, together - apart)
    if la.is_complex(u):
        turn = turn_of_phase(la, u, du)
        du, dv = du - u * turn, dv - v * turn
    # At a zero value the longer vector is not unique, nor the phase of the right one.
    du = _unless(la, tied | zero if m > k else tied, du)
    dv = _unless(la, tied | zero if n > k or la.is_complex(u) else tied, dv)
    ds = _unless(la, _at_kinks(la, s, True)[..., 0, :], inner.diagonal(0, -2, -1).real)
    widths = call.outputs[1].shape[-1], call.outputs[2].shape[-2]
    return ds, _widened(la, du, widths[0], math.nan), adjoint(_widened(la, dv, widths[1], math.nan))


@_rule(steps.polar_factors)
def _polar(la: Algebra, _: Job, call: Push) -> Arrays:
    (a,), (da,), q = call.inputs, call.tangents, call.outputs[0]
    dq = _by_backward(la, steps.polar_factors, call, da)
    if call.flags[0] == "L":
        return dq, la.product(da, q, "NC") + la.product(a, dq, "NC")
    return dq, la.product(q, da, "CN") + la.product(dq, a, "CN")


@_rule(steps.pseudo_inverse)
def _pseudoinverse(la: Algebra, _: Job, call: Push) -> Arrays:
    return (adjoint(_by_backward(la, steps.pseudo_inverse, call, adjoint(call.tangents[0]))),)


@_rule(steps.least_squares)
def _least_squares(la: Algebra, job: Job, call: Push) -> Arrays:
    (a, b, *cutoffs), (x, rank, s, squares), (da, db) = call.inputs, call.outputs[:4], call.tangents[:2]
    if 0 in a.shape[-2:]:
        return 0 * x, None, None, 2 * _dots(b, db).real[..., 0, : squares.shape[-1]]
    flags = pseudoinverse_flags(call.flags, a)
    inverse, own_rank = outputs = la.run(steps.pseudo_inverse, flags, a, *cutoffs)
    dx, ds = None if db is None else la.product(inverse, db), 0 * s
    if da is not None:
        (moved,) = _pseudoinverse(la, job, Push(flags, [a, *cutoffs], outputs, [da]))
        dx = total(dx, la.product(moved, b))
        ds = _of_singular_values(la, la.thin_svd(a), da) if s.shape[-1] else ds
    # The two ranks differ only if a value is at the cut-off to within rounding.
    dx = _unless(la, (own_rank != rank)[..., None, None], dx)
    if squares.shape[-1] == 0:
        return dx, None, ds, squares
    change = _less(la, db, da, x) - la.product(a, dx)
    return dx, None, ds, 2 * _dots(b - la.product(a, x), change).real[..., 0, :]


@_rule(solve_sparse_arrays)
def _sparse_solution(la: Algebra, job: Job, call: Push) -> Arrays:
    return [tangent_of_solution(la, *call)]
