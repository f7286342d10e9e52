"""A user's function of a Hermitian matrix, whose slopes its framework finds.

The result is the expansion about the matrix, whose step is exactly zero. Its first two terms are written out, so that
the framework sees how they depend on the function's parameters. The rest are chains, in which those are constants.
"""

import functools
import math
from collections.abc import Callable

from .._frameworks import Array
from .algebra import Algebra, Arrays, anywhere, total
from .functions import Chains, chain

_ORDERS = 3
"""The derivatives beyond are NaN."""

Entrywise = Callable[[Array], Array]


def _slope(la: Algebra, function: Entrywise, rates: Array = 1) -> Entrywise:
    return lambda w: la.vjp(lambda w: [function(w)], [w], [rates * la.xp.ones_like(w)])[0]


def _table(la: Algebra, function: Entrywise, w: Array) -> Array:
    """A row of the values, and one for each of the function's Taylor coefficients at them."""
    rows, derivative = [w, function(w)], function
    for order in range(1, _ORDERS + 1):
        derivative = _slope(la, derivative)
        rows.append(derivative(w) / math.factorial(order))
    # Powers of two pass through a function of each value alone without a rounding error.
    rates = 2.0 ** (la.framework.convert(la.columns(w), la.dtype(w)) % 4)
    mixes = (abs(_slope(la, function, rates)(w) - rates * rows[2]) > la.epsilon(w) ** 0.5 * abs(rows[2])).any(-1)
    rows[2:] = [la.xp.where(mixes[..., None], math.nan, row) for row in rows[2:]]
    return la.xp.stack(rows, -2)


def _differences(la: Algebra, table: Array, order: int) -> Array:
    """``f[w[i], ..., w[l]]``, with an axis for each of ``order + 1`` indices.

    A quotient gives way to the mean of the Taylor coefficients where it cannot be told from that.
    """
    xp, epsilon = la.xp, la.epsilon(table)
    places = [la.columns(table)[(..., *[None] * (order - axis))] for axis in range(order + 1)]
    for at in [at for end in range(order, 0, -1) for at in range(end)]:  # Sorts them, and so the values.
        places[at : at + 2] = xp.minimum(*places[at : at + 2]), xp.maximum(*places[at : at + 2])
    w, *terms = ([table[..., row, :][..., place] for place in places] for row in range(order + 2))
    found, errors = terms[0], [epsilon * (abs(f) + abs(x * slope)) for x, f, slope in zip(w, *terms[:2], strict=True)]
    for level in range(1, order + 1):
        for at in range(order + 1 - level):
            own, gap, rise = terms[level][at : at + level + 1], w[at + level] - w[at], found[at + 1] - found[at]
            mean, spread, error = total(*own) / len(own), abs(own[-1] - own[0]), errors[at] + errors[at + 1]
            # A function that is nearly straight here may still have cancelled, as log(1 + w) does near zero.
            noise = xp.where(spread <= epsilon**0.5 * abs(mean), epsilon * abs(mean), 0)
            is_flat = abs(rise - mean * gap) <= 4 * (error + noise)
            gap = xp.where(is_flat, 1, gap)
            found[at] = xp.where(is_flat, mean, rise / gap)
            errors[at] = xp.where(is_flat, spread + epsilon * abs(mean), (error + noise) / gap)
    return found[0]


def _weigh(la: Algebra, table: Array, directions: Arrays) -> Array:
    if (count := len(directions)) > _ORDERS:
        return total(*directions) * math.nan
    terms = _differences(la, table, count)
    for at, way in enumerate(directions):
        terms = terms * way[(..., *[None] * at, slice(None), slice(None), *[None] * (count - 1 - at))]
    return terms.sum(tuple(range(-count, -1)))


def _beyond_reach(la: Algebra, taken: tuple[int, int], like: int, *arrays: Array) -> Array:
    """Zero, as are its derivatives, but for those that are twice in the matrix and also in the table, which are NaN.

    ``arrays`` are the matrix, the table and the cotangents so far. It has the shape of the one at ``like``.
    """

    def value(*arrays: Array) -> Array:
        zeros = la.xp.zeros_like(arrays[like])
        used = functools.reduce(la.xp.logical_and, [anywhere(g != 0) for g in arrays[2:]], anywhere(zeros == 0))
        return la.xp.where(used, math.nan, zeros) if taken[0] > 1 and taken[1] > 0 else zeros

    def slopes(g: Array, _: Array, *arrays: Array) -> Arrays:
        counts = [(taken[0] + (at == 0), taken[1] + (at == 1)) for at in range(len(arrays))]
        return [_beyond_reach(la, each, at, *arrays, g) for at, each in enumerate(counts)]

    return la.define(value, slopes, arrays)


def _of_real(la: Algebra, function: Entrywise, uplo: str, a: Array, w: Array, v: Array) -> Array:
    if not la.framework.is_tracked(a):
        return la.product(la.times(v, function(w)[..., None, :]), v, "NC")
    table = _table(la, function, w)
    step = la.to_basis(v, la.from_triangle(a - la.constant(a), uplo))
    # Where the function has no slope, the result must still have its value.
    differences = _differences(la, table, 1)
    steep = ~la.xp.isfinite(differences)
    inner = la.times(la.xp.where(steep, 0, differences), step) + la.xp.where(la.diagonal_mask(w), table[..., 1:2, :], 0)
    rest = chain(la, Chains(uplo, functools.partial(_weigh, la), 2), a, [], la.constant(table), v)
    found = la.from_basis(v, inner) + rest + _beyond_reach(la, (0, 0), 0, a, table)
    return la.unless(found, la.xp.zeros_like(anywhere(steep)), a, anywhere(steep))


def apply(
    la: Algebra, function: Entrywise, uplo: str, a: Array, w: Array, v: Array, failed: Array, inside: Array
) -> Array:
    """``failed`` marks items, and ``inside`` may mark the values that are no padding."""
    xp = la.xp
    if a.shape[-1] == 0:
        return 0 * a
    # The framework's rules would turn what is not finite in an item that is left out into NaN for every parameter.
    idle = failed | xp.isnan(w) if inside is None else failed | xp.isnan(w) | ~inside[..., :1]
    w, v = xp.where(idle, 1, w), xp.where(failed[..., None], math.nan, v)
    if inside is not None:
        a = xp.where(inside[..., None] & inside[..., None, :], a, 0)
        w = xp.where(inside, w, xp.amax(w, -1)[..., None])
    if la.is_complex(function(w)):
        real, imaginary = (
            _of_real(la, part, uplo, a, w, v) for part in (lambda w: function(w).real, lambda w: function(w).imag)
        )
        found = real + 1j * imaginary
    else:
        found = _of_real(la, function, uplo, a, w, v)
    return found if inside is None else xp.where(inside[..., None] & inside[..., None, :], found, 0)
