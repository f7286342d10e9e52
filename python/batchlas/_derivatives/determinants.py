"""The determinant. Its gradient is the matrix of cofactors, a polynomial, which needs no inverse."""

import itertools
import math

import numpy as np

from .._core import functions as steps
from .._frameworks import Array
from .algebra import Algebra, Arrays, Call, adjoint, rule, total
from .passes import hard_cofactors
from .scaling import equilibrated, exponents, shifted


def _adjugate_at_identity(la: Algebra, directions: Arrays) -> Array:
    """Its mixed derivative along some directions, from those along fewer, since ``a @ adj(a) = det(a) I``."""
    diagonal = la.diagonal_mask(directions[0])
    found: dict[tuple[int, ...], Array] = {}
    for count in range(1, len(directions) + 1):
        for chosen in itertools.combinations(range(len(directions)), count):
            terms = [
                la.product(directions[j], found[chosen[:at] + chosen[at + 1 :]]) if count > 1 else directions[j]
                for at, j in enumerate(chosen)
            ]
            trace = terms[0].diagonal(0, -2, -1).sum(-1)[..., None, None]
            found[chosen] = la.xp.where(diagonal, trace, 0) - total(*terms)
    return found[tuple(range(len(directions)))]


def _adjugate_at_diagonal(la: Algebra, s: Array, directions: Arrays) -> Array:
    """Its mixed derivative along k directions at the descending row ``s``, over the product of all but the last k + 1.

    The adjugate is affine in each value. So each of the last k, which may be zero, is moved up and down by twice the
    one before them, and the results are averaged. Every division is then by a value no smaller than that one.
    """
    xp, count, places = la.xp, len(directions), la.columns(s)
    at = s.shape[-1] - 1 - count
    pivot = s[..., at : at + 1]
    low, high = xp.minimum(s, pivot), xp.maximum(s, pivot)
    ratios = xp.where(low == high, 1, low / high)
    if not directions:
        return xp.where(la.diagonal_mask(s), ratios, 0)
    terms = []
    for moves in itertools.product((-2, 2), repeat=count):
        moved = ratios + total(*(move * (places == at + 1 + j) for j, move in enumerate(moves)))
        inverse = xp.where(places > at, 1 / moved, ratios)
        weight = moved[..., at:].prod(-1)[..., None] * inverse
        terms.append(_adjugate_at_identity(la, [inverse.mT * way for way in directions]) * weight)
    return total(*terms) / 2**count


def _cofactors_by_svd(la: Algebra, a: Array, *directions: Array) -> Array:
    """The mixed derivative of ``adj(a).H``, at any rank and scale."""
    xp, count = la.xp, len(directions)
    if count >= a.shape[-1]:
        return 0 * a
    a, rows, cols = equilibrated(la, a, count)
    s, u, vh = la.thin_svd(a)
    s, exponent, inner = s[..., None, :], rows.sum(-2)[..., None] + cols.sum(-1)[..., None], []
    for way in directions:
        peak = xp.amax(exponents(la, way) - rows - cols, (-2, -1))[..., None, None]
        peak = xp.where(peak > -math.inf, peak, 0)
        exponent = exponent + peak
        inner.append(la.product(la.product(u, shifted(la, way, -rows - cols - peak), "CN"), vh, "NC"))
    logarithm = xp.log2(s[..., : s.shape[-1] - 1 - count]).sum(-1)[..., None]
    whole = xp.where(logarithm > -math.inf, xp.round(logarithm), 0)
    turn = la.product(u, vh)
    sign = la.run(steps.log_determinant, (), turn)[0][..., None]
    found = la.product(la.product(u, _adjugate_at_diagonal(la, s, inner), "NC"), vh)
    return shifted(la, found * (sign.conj() * 2.0 ** (logarithm - whole)), exponent + whole - rows - cols)


def _cofactors(la: Algebra, a: Array, det: Array, directions: Arrays = ()) -> Array:
    """The mixed derivative of ``adj(a).H`` along the directions."""

    def value(a: Array, *others: Array) -> Array:
        *directions, det = others
        if len(directions) >= a.shape[-1]:
            return 0 * a
        found = inverse = la.inverse(a)
        hard = hard_cofactors(la, a, inverse, det) != 0
        if directions:
            found = la.product(_adjugate_at_identity(la, [la.product(inverse, way) for way in directions]), inverse)
            size, least = la.largest(found), float(np.finfo(la.dtype(a)).tiny) ** 0.5
            hard = hard | (~((size < math.inf) & (size > least)) & (det == det))
        return la.repair(_cofactors_by_svd, hard, adjoint(det * found), a, *directions)

    def slopes(g: Array, _: Array, a: Array, *others: Array) -> Arrays:
        # The derivatives of the determinant are symmetric in their directions, of which g is one more.
        *ways, det = others
        return [_cofactors(la, a, det, [*ways[:j], *ways[j + 1 :], g]) for j in (len(ways), *range(len(ways)))]

    return la.define(value, slopes, (a, *directions), det)


@rule(steps.determinant)
def _determinant(la: Algebra, call: Call) -> Arrays:
    return (la.times(call.cotangents[0][..., None], _cofactors(la, call.inputs[0], call.outputs[0][..., None])),)


@rule(steps.log_determinant)
def _log_determinant(la: Algebra, call: Call) -> Arrays:
    (a,), sign, (g, growth) = call.inputs, call.outputs[0], call.cotangents[:2]
    turn = None if g is None else la.times(g[..., None], sign[..., None].conj())  # The sign only turns.
    rate = total(None if turn is None else (turn - turn.conj()) / 2, None if growth is None else growth[..., None])
    return (la.times(rate, adjoint(la.inverse(a))),)


@rule(steps.determinant_keeping_factors)
def _either(la: Algebra, call: Call) -> Arrays:
    return (_log_determinant if call.flags[0] else _determinant)(la, call)
