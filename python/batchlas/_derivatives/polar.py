"""The polar decomposition. It is smooth at full rank, where its singular vectors may not be."""

from .._frameworks import Array
from .algebra import Algebra, Arrays, Call, adjoint, anywhere, total
from .passes import zeros


def _solve_with_positive(la: Algebra, both_sides: bool, c: Array, p: Array, v: Array, weights: Array) -> Array:
    """``y`` of ``y @ p = c`` or, on ``both_sides``, of ``y @ p + p @ y = c - c.H``. ``v`` are the vectors of ``p``."""

    def value(c: Array, _: Array, v: Array, weights: Array) -> Array:
        if not both_sides:
            return la.product(la.product(c, v) * weights, v, "NC")
        inner = la.to_basis(v, c)
        return la.from_basis(v, (inner - adjoint(inner)) * weights)

    def slopes(g: Array, y: Array, _: Array, *others: Array) -> Arrays:
        z = _solve_with_positive(la, both_sides, g, *others)
        return z, -la.product(y, z, "CN")

    return la.define(value, slopes, (c, p), v, weights)


def _unitary_cotangent(la: Algebra, g: Array, q: Array, a: Array, values: Array, u: Array, v: Array) -> Array:
    """The last three are a thin SVD, in which any positive number stands for a value that is zero."""
    if a.shape[-2] < a.shape[-1]:
        return adjoint(_unitary_cotangent(la, adjoint(g), adjoint(q), adjoint(a), values, v, u))
    p, along = la.product(q, a, "CN"), la.product(q, g, "CN")
    found = la.product(q, _solve_with_positive(la, True, along, p, v, 1 / (values + values.mT)))
    if a.shape[-2] == a.shape[-1]:
        return found
    return found + _solve_with_positive(la, False, g - la.product(q, along), p, v, 1 / values)


def unitary_factor(la: Algebra, a: Array, s: Array, u: Array, v: Array) -> Array:
    """From a thin SVD, with its derivatives at full rank."""

    def value(_: Array, __: Array, u: Array, v: Array) -> Array:
        return la.product(u, v, "NC")

    return la.define(value, lambda *arrays: (_unitary_cotangent(la, *arrays),), (a,), s, u, v)


def polar_cotangent(la: Algebra, call: Call) -> Array:
    """From those of the two factors."""
    (a,), (q, _, s, u, vh), (gq, gp) = call.inputs, call.outputs[:5], call.cotangents[:2]
    if s.shape[-1] == 0:
        return la.xp.zeros_like(a)
    s, v, g, direct = s[..., None, :], adjoint(vh), gq, None
    zero = zeros(la, s, u, v)
    if zero is not None:
        s, singular = la.xp.where(zero, 1, s), anywhere(zero)
        (q,) = la.held(singular, q)
    if gp is not None:
        left = call.flags[0] == "L"
        g = total(gq, la.product(gp, a, "CN") if left else la.product(a, gp, "NC"))
        direct = la.product(gp, q) if left else la.product(q, gp)
    found = total(direct, _unitary_cotangent(la, g, q, a, s, u, v))
    for each in (gq, gp):
        if zero is not None and each is not None:
            found = la.unless_used(found, each, singular)
    return found
