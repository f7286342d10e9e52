"""Norms and condition numbers. Each is one number, so its gradient is found first and the cotangent applied last."""

import math

from .._core import functions as steps
from .._frameworks import Array
from .algebra import RULES, Algebra, Arrays, Call, Rule, adjoint, anywhere, rule, total
from .passes import zeros
from .polar import unitary_factor
from .scaling import moderating_factor
from .solves import inverse_cotangent
from .spectra import singular_cotangent

Order = float | str
_ORDERS: dict[str, Order] = {"F": "fro", "N": "nuc", "O": 1, "o": -1, "I": math.inf, "i": -math.inf, "S": 2, "s": -2}


def _signs(la: Algebra, a: Array) -> Array:
    """``a / |a|``, and 0 at zero."""

    def value(a: Array) -> Array:
        return la.xp.where(a == 0, 0, a / abs(a))

    def slopes(g: Array, signs: Array, a: Array) -> Arrays:
        if not la.is_complex(a):
            return (0 * g,)
        sizes = la.xp.where(a == 0, 1, la.times(signs.conj(), a).real)
        return (la.times(1j * signs, la.over(la.times(signs.conj(), g).imag, sizes)),)

    return la.define(value, slopes, (a,))


def _by_columns(la: Algebra, a: Array, order: float) -> Arrays:
    """The extreme sum of a column has a kink where two are extreme, or where that column holds a zero."""
    xp, signs = la.xp, _signs(la, a)
    sums = abs(la.constant(a)).sum(-2)[..., None, :]
    chosen = sums == (xp.amax if order > 0 else xp.amin)(sums, -1)[..., None]
    kinked = (chosen.sum(-1)[..., None] != 1) | anywhere(chosen & (a == 0))
    gradient = la.times(signs, xp.where(kinked, math.nan, xp.where(chosen, 1, xp.zeros_like(sums))))
    return _inner(la, xp.where(chosen, signs, 0), a), gradient


def _inner(la: Algebra, x: Array, y: Array) -> Array:
    return la.times(x.conj(), y).real.sum((-2, -1))[..., None, None]


def _by_values(la: Algebra, a: Array, svd: Arrays, order: Order) -> Arrays:
    xp, (s, u, vh) = la.xp, svd
    if order == "nuc":
        row, v = s[..., None, :], adjoint(vh)
        gradient, zero = unitary_factor(la, a, row, u, v), zeros(la, row, u, v)
        if zero is not None:
            gradient = la.times(gradient, xp.where(zero, math.nan, xp.ones_like(row)).prod(-1)[..., None])
        return _inner(la, gradient, a), gradient
    at = 0 if order == 2 else s.shape[-1] - 1
    return s[..., at, None, None], singular_cotangent(la, a, svd, xp.where(la.columns(s) == at, 1, xp.zeros_like(s)))


def _norm(la: Algebra, a: Array, order: Order) -> Arrays:
    """The norm and its gradient, which is not finite where there is none."""
    if order == "fro":
        norm = la.run(steps.norm, "F", a)[0][..., None]
        return norm, la.over(a, norm)
    if isinstance(order, str) or abs(order) == 2:
        return _by_values(la, a, la.thin_svd(a), order)
    if abs(order) == 1:
        return _by_columns(la, a, order)
    return [x.mT for x in _by_columns(la, a.mT, order)]


def _condition_gradient(la: Algebra, a: Array, order: Order) -> Array:
    if not isinstance(order, str) and abs(order) == 2:
        svd = la.thin_svd(a)
        (top, rise), (bottom, fall) = (_by_values(la, a, svd, each) for each in (order, -order))
        return la.over(rise - la.times(fall, la.over(top, bottom)), bottom)
    x = la.inverse(a)
    (norm, ga), (inverse_norm, gx) = _norm(la, a, order), _norm(la, x, order)
    return la.times(ga, inverse_norm) + inverse_cotangent(la, x, la.times(gx, norm))


def _cotangent(la: Algebra, is_condition: bool, order: Order, a: Array, value: Array, g: Array) -> Array:
    """At a moderate scale, as a norm or the inverse may be out of range where the gradient is not."""
    xp = la.xp
    if 0 in a.shape[-2:]:
        return xp.zeros_like(a)
    factor = moderating_factor(la, a)
    gradient = _condition_gradient(la, a * factor, order) * factor if is_condition else _norm(la, a * factor, order)[1]
    return _applied(la, gradient, value, g)


def _applied(la: Algebra, gradient: Array, value: Array, g: Array) -> Array:
    kinked = anywhere(~la.xp.isfinite(gradient)) & la.xp.isfinite(value)
    if not la.may(kinked):
        return la.times(gradient, g)
    return la.unless_used(la.times(la.xp.where(kinked & (g == 0), 0, gradient), g), g, kinked)


def _rule_of(is_condition: bool) -> Rule:
    def pull_back(la: Algebra, call: Call) -> Arrays:
        value, g = call.outputs[0][..., None], call.cotangents[0][..., None]
        return (_cotangent(la, is_condition, _ORDERS[call.flags[0]], call.inputs[0], value, g),)

    return pull_back


def _monomial(la: Algebra, z: Array, degree: float, turns: int) -> Array:
    """``|z| ** degree * (z / |z|) ** turns``, which is NaN at zero unless it is continuous there."""
    xp, turns = la.xp, turns if la.is_complex(z) else turns % 2

    def value(z: Array) -> Array:
        at_zero = 0 if degree > 0 else 1 if degree == turns == 0 else math.nan
        return xp.where(z == 0, at_zero, abs(z) ** degree * (z / abs(z)) ** turns)

    def slopes(g: Array, _: Array, z: Array) -> Arrays:
        pairs = (g, degree + turns, 1 - turns), (g.conj(), degree - turns, 1 + turns)
        terms = pairs if la.is_complex(z) else [(g, 2 * degree, 1 + turns)]
        found = (la.times(x, _monomial(la, z, degree - 1, more)) * (weight / 2) for x, weight, more in terms if weight)
        return (total(0 * g, *found),)

    return la.define(value, slopes, (z,))


@rule(steps.power_norm)
def _power_norm(la: Algebra, call: Call) -> Arrays:
    power, (x,), norm, g = call.flags[0], call.inputs, call.outputs[0][..., None], call.cotangents[0][..., None]
    if math.isinf(power):
        return (_cotangent(la, False, power, x, norm, g),)
    gradient = la.xp.where(x == 0, math.nan, 0 * x) if power == 0 else _monomial(la, la.over(x, norm), power - 1, 1)
    return (_applied(la, gradient, norm, g),)


RULES.update({steps.norm: _rule_of(False), steps.condition: _rule_of(True)})
