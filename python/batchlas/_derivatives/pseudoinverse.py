"""The pseudoinverse and least squares.

Both are those of the matrix without its dropped singular values. Golub and Pereyra's formula gives the cotangent of
that matrix, which keeps its rank, and ``_before_truncation`` carries it back to the whole one.
"""

import sys
from collections.abc import Sequence
from typing import Any

from .._core import functions as steps
from .._frameworks import Array
from .algebra import Algebra, Arrays, Call, adjoint, rule, total
from .scaling import moderating_factor
from .solves import inverse_cotangent
from .spectra import singular_cotangent


def _solve_across_cut(la: Algebra, c: Array, a: Array, rank: Array) -> Array:
    """``z`` of ``z - d @ z.H @ y - y @ z.H @ d = c``, where ``d`` is the dropped part and ``y`` is ``pinv(a).H``."""
    s, u, vh = la.thin_svd(a * moderating_factor(la, a))
    kept = la.columns(s) < rank
    ratios = la.xp.where(kept & ~kept.mT, s[..., None] / s[..., None, :], 0)
    ratios, inner = ratios + ratios.mT, la.product(la.product(u, c, "CN"), vh, "NC")
    more = (inner * ratios + adjoint(inner)) * (ratios / ((1 - ratios) * (1 + ratios)))
    return c + la.product(la.product(u, more), vh)


def _across_cut(la: Algebra, c: Array, dropped: Array, y: Array, a: Array, rank: Array) -> Array:
    def value(c: Array, _: Array, __: Array, a: Array, rank: Array) -> Array:
        return la.repair(_solve_across_cut, rank < min(a.shape[-2:]), c, c, la.xp.broadcast_to(a, c.shape), rank)

    def slopes(g: Array, z: Array, _: Array, dropped: Array, y: Array, *fixed: Array) -> Arrays:
        gc = _across_cut(la, g, dropped, y, *fixed)
        return gc, *(la.sandwich(gc, x, z) + la.sandwich(z, x, gc) for x in (y, dropped))

    return la.define(value, slopes, (c, dropped, y), a, rank)


def _before_truncation(la: Algebra, found: Array, a: Array, y: Array, rank: Array) -> Array:
    dropped = la.xp.where(rank < min(a.shape[-2:]), a - la.sandwich(a, y, a), 0)
    return _across_cut(la, found, dropped, y, a, rank)


def _cutoffs(call: Call, given: int) -> Arrays:
    """The input with each item's cut-off, if the call has one after its ``given`` others."""
    return call.inputs[given:]


def _jumps(la: Algebra, call: Call, rank: Array, given: int = 2) -> Array:
    """The items at which the least change raises the rank, as their cut-off is zero."""
    a = call.inputs[0]
    cutoffs, *_ = *_cutoffs(call, given), la.epsilon(a) if call.flags[1] is None else call.flags[1]
    is_zero = (la.largest(a) == 0) & (cutoffs < 1)
    return (rank < min(a.shape[-2:])) & (is_zero if call.flags[0] else is_zero | (cutoffs == 0))


@rule(steps.pseudo_inverse)
def _pseudoinverse(la: Algebra, call: Call) -> Arrays:
    xp, a, x, g = la.xp, call.inputs[0], call.outputs[0], call.cotangents[0]
    (m, n), rank = a.shape[-2:], call.outputs[1][..., None, None]
    none = [None for _ in _cutoffs(call, 1)]
    if m * n == 0:
        return xp.zeros_like(x.mT), *none
    if is_cut := la.may(rank < min(m, n)):
        (x,) = la.held(_jumps(la, call, rank, 1), x)
    y, h = adjoint(x), adjoint(g)
    found = inverse_cotangent(la, x, g) if m == n else -la.sandwich(y, h, y)
    if m != n or is_cut:
        # Two factors of the pseudoinverse may be out of range where the three with the cotangent are not.
        factor = moderating_factor(la, x)
        small, large = y * factor, a * (1 / factor)
        if m > n or is_cut:
            part = la.sandwich(h, small, y) * (1 / factor)
            found = found + xp.where(rank < m, part - la.sandwich(large, small, part), 0)
        if m < n or is_cut:
            part = la.sandwich(y, small, h) * (1 / factor)
            found = found + xp.where(rank < n, part - la.sandwich(part, small, large), 0)
    if is_cut:
        found = la.unless_used(_before_truncation(la, found, a, y, rank), g, _jumps(la, call, rank, 1))
    return found, *none


def pseudoinverse_flags(flags: Sequence[Any], a: Array) -> tuple[Any, Any]:
    """From those of least squares. Without a cut-off, those take the epsilon of doubles, and this that of its type."""
    return flags[0], max(a.shape[-2:]) * sys.float_info.epsilon if flags[1] is None else flags[1]


def _solution_cotangents(
    la: Algebra, call: Call, a: Array, x: Array, residual: Array, g: Array, factor: Array
) -> Arrays:
    """``a`` and the ``residual`` have been multiplied by ``factor``, which leaves the solution as it is."""
    xp, (m, n) = la.xp, a.shape[-2:]
    rank = call.outputs[1][..., None, None]
    inverse, own_rank = la.run(steps.pseudo_inverse, pseudoinverse_flags(call.flags, a), a, *_cutoffs(call, 2))[:2]
    if is_cut := la.may(rank < min(m, n)):
        (inverse,) = la.held(_jumps(la, call, rank), inverse)
    gb = la.product(inverse, g, "CN") * factor
    ga = la.product(-gb, x, "NC")
    if m > n or is_cut:
        ga = ga + la.product(xp.where(rank < m, residual, 0), la.product(inverse, gb), "NC")
    if m < n or is_cut:
        unseen = xp.where(rank < n, g - la.product(inverse, la.product(a, g)), 0)
        ga = ga + la.product(la.product(inverse, x, "CN") * factor, unseen, "NC")
    if is_cut:
        ga = _before_truncation(la, ga, a, adjoint(inverse), rank)
    # The two ranks differ only if a value is at the cut-off to within rounding.
    at_cutoff = own_rank[..., None, None] != rank
    return la.unless_used(ga, g, at_cutoff) if la.may(at_cutoff) else ga, gb


@rule(steps.least_squares)
def _least_squares(la: Algebra, call: Call) -> Arrays:
    none = [None for _ in _cutoffs(call, 2)]
    xp, (a, b), x, (g, _, gs, g_squares) = la.xp, call.inputs[:2], call.outputs[0], call.cotangents[:4]
    (m, n), rank = a.shape[-2:], call.outputs[1][..., None, None]
    ga, gb = (xp.broadcast_to(xp.zeros_like(each), (*x.shape[:-2], *each.shape[-2:])) for each in (a, b))
    if gs is not None:
        ga = singular_cotangent(la, a, la.thin_svd(a), gs)
    g_squares = g_squares if m > n else None
    if m * b.shape[-1] == 0 or (g is None and g_squares is None):
        return ga, gb, *none
    if n == 0:
        return ga, gb if g_squares is None else 2 * la.times(b, g_squares[..., None, :]), *none
    factor, is_cut, given = moderating_factor(la, a), la.may(rank < min(m, n)), g
    scaled = a * factor
    parts: list[Arrays] = []
    if is_cut:
        (x,) = la.held(_jumps(la, call, rank), x)
    residual = b * factor - la.product(scaled, x) if m > n or is_cut else None
    if g_squares is not None:
        pull = 2 * la.times(residual * (1 / factor), g_squares[..., None, :])
        parts.append((la.product(-pull, x, "NC"), pull))
        if is_cut:  # The residual is orthogonal to the matrix, but not to its dropped part.
            g = total(g, xp.where(rank < n, la.product(a, -pull, "CN"), 0))
    if g is not None:
        parts.append(_solution_cotangents(la, call, scaled, x, residual, g, factor))
    found, gb = (total(*terms) for terms in zip(*parts, strict=True))
    for each in (given, None if g_squares is None else g_squares[..., None, :]):
        if is_cut and each is not None:
            found = la.unless_used(found, each, _jumps(la, call, rank))
    return found if gs is None else found + ga, gb, *none
