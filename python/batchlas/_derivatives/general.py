"""Eigenvalues and eigenvectors of a general matrix.

A pair ``(w, v)`` moves by the solution of the bordered system ``[[w - a, v], [v.H, 0]]``, which is regular as long as
this one value is simple, whatever the others do. Both modes and every order are that system or its adjoint. The left
vectors are the right ones of ``a.H``.
"""

import math
from typing import NamedTuple

from .._core import functions as steps
from .._frameworks import Array, Job
from . import tangents
from .algebra import Algebra, Arrays, Call, adjoint, anywhere, rule, total
from .passes import equal_values
from .spectra import as_row, dots, without_phase


class _Side(NamedTuple):
    """A matrix, a row of its values and their right vectors, and then aids."""

    a: Array
    w: Array
    v: Array
    duals: Array
    """The left vectors, scaled so that each has the product 1 with its right one."""
    near: Array = None
    """Which values are equal to which others. None if it is known that none are."""

    def at_ties(self, la: Algebra, x: Array, otherwise: Array) -> Array:
        """``x`` in the columns of equal values."""
        return otherwise if self.near is None else la.xp.where(_in_column(self.near), x, otherwise)


def _in_column(mask: Array) -> Array:
    return mask.any(-2)[..., None, :]


def _sizes(la: Algebra, x: Array) -> Array:
    """Of each column. A modulus would take longer."""
    return (abs(x.real) + abs(x.imag)).sum(-2)[..., None, :]


def _sides(la: Algebra, a: Array, outputs: Arrays, count: int) -> list[_Side]:
    """For the right vectors, and perhaps the left. Any that the call has not kept are found again, in some order."""
    w, vectors = as_row(outputs[0]), [x for x in outputs[1:3] if la.is_complex(x)]
    if len(vectors) < 2:
        values, *again = la.run(steps.general_eigenpairs, (2,), a)
        distances = abs(la.constant(w) - la.constant(values)[..., None])
        nearest = la.columns(w)[:, None] == distances.argmin(-2)[..., None, :]
        order = la.framework.convert(nearest, la.dtype(w))
        # Equal values that have kept their places keep their own vectors.
        kept = _in_column(la.diagonal_mask(w) & (distances == 0))
        vectors += [la.xp.where(kept, x, la.product(x, order)) for x in again[len(vectors) :]]
    (v, u), near = vectors, equal_values(la, a, w, *vectors)
    a, scales = la.framework.convert(a, la.dtype(w)), 1 / (v.conj() * u).sum(-2)[..., None, :]
    right = _Side(a, w, v, u * scales, near)
    return [right] if count < 2 else [right, _Side(adjoint(a), w.conj(), u, v * scales.conj(), near)]


def _duals_at_ties(la: Algebra, side: _Side, inverse: Array, rates: Array) -> Array:
    """Only the sum of equal values is smooth. A rule is not shown enough to differentiate that of a defective one."""
    xp, rates, tolerance = la.xp, la.constant(rates), la.epsilon(side.w) ** 0.5
    uneven = side.near & (abs(rates - rates.mT) > tolerance * la.largest(rates))
    smooth = ~_in_column(uneven) & (_sizes(la, la.constant(inverse).mT) < tolerance**-0.5)
    return side.at_ties(la, xp.where(smooth, adjoint(inverse), math.nan), side.duals)


def _solve_off_border(la: Algebra, side: _Side, inverse: Array, g: Array, is_adjoint: bool) -> Array:
    """The solution for right-hand sides that are in the range of ``w - a``, or of its adjoint.

    It goes through all the vectors, so it is checked, and is NaN if they are too nearly dependent.
    """
    xp, (a, w, v, _, near) = la.xp, side
    idle = la.diagonal_mask(w) if near is None else near | la.diagonal_mask(w)
    weights = xp.where(idle, 0, 1 / xp.where(idle, 1, w - w.mT))
    if is_adjoint:
        x, a, w = la.product(inverse, la.product(v, g, "CN") * weights.conj(), "CN"), adjoint(a), w.conj()
    else:
        x = la.product(v, la.product(inverse, g) * weights)
        x = x - v * (v.conj() * x).sum(-2)[..., None, :]
    residual = _sizes(la, x * w - la.product(a, x) - g)
    size = xp.amax(_sizes(la, a), -1)[..., None]
    solved = residual <= la.epsilon(w) ** 0.5 * (_sizes(la, g) + size * _sizes(la, x))
    return side.at_ties(la, math.nan, xp.where(solved, x, math.nan))


def _solve(la: Algebra, side: _Side, top: Array, last: Array, is_adjoint: bool) -> Array:
    """A column of n + 1 entries for each pair. The first n of its right-hand side are ``top``, which may be None."""
    xp, unused, has_ties = la.xp, la.xp.zeros_like(side.w), side.near is not None
    inverse = la.inverse(side.v) if top is not None or (has_ties and is_adjoint) else None
    duals = (
        _duals_at_ties(la, side, inverse, last) if has_ties and is_adjoint else side.at_ties(la, math.nan, side.duals)
    )
    along, across = (duals, side.v) if is_adjoint else (side.v, duals)
    x, border = xp.where(last == 0, 0, along * last), unused
    if top is not None:
        used = _in_column(top != 0)
        border = (across.conj() * top).sum(-2)[..., None, :]
        rest = _solve_off_border(la, side, inverse, top - side.v * border, is_adjoint)
        x, border = x + xp.where(used, rest, 0), xp.where(used, border, 0)
    return xp.concatenate([x, xp.broadcast_to(border, x[..., :1, :].shape)], -2)


def _bordered(la: Algebra, side: _Side, top: Array, last: Array, is_adjoint: bool) -> Array:
    """``_solve`` with its derivatives."""
    has_top, aids = top is not None, [x for x in side[3:] if x is not None]
    first = -3 - len(aids)

    def value(*arrays: Array) -> Array:
        return _solve(la, _Side(*arrays[first:]), arrays[1] if has_top else None, arrays[0], is_adjoint)

    def slopes(h: Array, found: Array, *arrays: Array) -> Arrays:
        side = _Side(*arrays[first:])
        back = _bordered(la, side, h[..., :-1, :], h[..., -1:, :], not is_adjoint)
        y, z = (found, back) if is_adjoint else (back, found)
        if (
            side.near is not None
        ):  # An equal value that one of the two systems does not use has no part in their product.
            used = _in_column(y != 0) & _in_column(z != 0)
            y, z = (side.at_ties(la, la.xp.where(used, x, 0), x) for x in (y, z))
        (y, nu), (z, mu) = ((x[..., :-1, :], x[..., -1:, :]) for x in (y, z))
        of_side = la.product(y, z, "NC"), -dots(la, z, y), -la.times(y, mu.conj()) - la.times(z, nu.conj())
        return back[..., -1:, :], *[back[..., :-1, :]][:has_top], *of_side

    return la.define(value, slopes, (last, *[top][:has_top], *side[:3]), *aids)


def _cotangent(la: Algebra, side: _Side, gw: Array, gv: Array) -> Array:
    gw = la.xp.zeros_like(side.w) if gw is None else gw
    w, v = side.w, side.v
    if side.near is not None:
        used = gw != 0 if gv is None else (gw != 0) | _in_column(gv != 0)
        w, v = la.held(_in_column(side.near) & ~used, w, v)
    if gv is not None:
        rates = dots(la, v, gv)
        gv = without_phase(la, v, gv - la.times(v, rates.real), rates.imag)
    return la.product(_bordered(la, side._replace(w=w, v=v), gv, gw, True)[..., :-1, :], v, "NC")


@rule(steps.general_eigenvalues, steps.general_eigenpairs)
def _general_eigenpairs(la: Algebra, call: Call) -> Arrays:
    (a,), (gw, gv, gu) = call.inputs, (*call.cotangents[: 1 + call.flags[0]], None, None)[:3]
    if a.shape[-1] == 0:
        return (la.xp.zeros_like(a),)
    right, *left = _sides(la, a, call.outputs, 1 + (gu is not None))
    found = None if gw is None and gv is None else _cotangent(la, right, as_row(gw), gv)
    return (total(found, None if gu is None else adjoint(_cotangent(la, left[0], None, gu))),)


def _push(la: Algebra, _: Job, call: tangents.Push) -> Arrays:
    sides = _sides(la, call.inputs[0], call.outputs, call.flags[-1])
    right, da = sides[0], la.framework.convert(call.tangents[0], la.dtype(sides[0].w))
    moved, moves = la.product(da, right.v), anywhere(da != 0)
    dw = right.at_ties(la, math.nan, (right.duals.conj() * moved).sum(-2)[..., None, :])
    found = [la.xp.where(moves, dw, 0)[..., 0, :]]
    for side in sides[: call.flags[-1]]:
        moved = moved if side is right else la.product(da, side.v, "CN")
        dv = _solve(la, side, moved, la.xp.zeros_like(side.w), False)[..., :-1, :]
        dv = side.at_ties(la, la.xp.where(moves, math.nan, dv), dv)
        found.append(dv - side.v * tangents.turn_of_phase(la, side.v, dv))
    return found


tangents.RULES.update(dict.fromkeys((steps.general_eigenvalues, steps.general_eigenpairs), _push))
