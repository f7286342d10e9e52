"""Eigenvalues, singular values and their vectors.

A vector's cotangent goes through the reduced resolvent at its value. That is smooth as long as this one value is
simple, whatever the others do, so it is defined as a map of its own and not through the other vectors.
"""

from .._core import functions as steps
from .._frameworks import Array
from .algebra import Algebra, Arrays, Call, adjoint, anywhere, rule, total
from .passes import smooth_rates, ties_and_zeros
from .polar import polar_cotangent, unitary_factor

# In rounding errors: a rate of turning below this part of its terms is zero.
_NO_TURN = 16


def dots(la: Algebra, x: Array, y: Array) -> Array:
    """Of each column of ``x`` with the same of ``y``."""
    return la.times(x.conj(), y).sum(-2)[..., None, :]


def as_row(values: Array) -> Array:
    return None if values is None else values[..., None, :]


def without_phase(la: Algebra, vectors: Array, g: Array, turn: Array) -> Array:
    """``g`` for vectors that are free to turn. Ours keep their largest component real, and so turn against it.

    ``turn`` is the rate at which the loss grows with each vector's phase.
    """
    xp = la.xp
    peak = la.columns(vectors.mT)[:, None] == vectors.real.argmax(-2)[..., None, :]
    return g - 1j * xp.where(peak, la.over(turn, xp.where(peak, vectors.real, 0).sum(-2)[..., None, :]), 0)


def _reciprocals(la: Algebra, x: Array, idle: Array) -> Array:
    return la.xp.where(idle, 0, 1 / la.xp.where(idle, 1, x))


def _unless_kinked(
    la: Algebra, found: Array, values: Array, g: Array, places: Array, is_singular: bool = False
) -> Array:
    """Sorted values have a kink where they meet, unless the loss treats them alike. Singular ones have one at zero.

    The second derivative there is a limit of the cotangents' differences, which a rule is not shown.
    """
    return la.unless(found, la.xp.isnan(smooth_rates(la, values, g, is_singular)[..., :1]), g, places)


def _shared_rate(la: Algebra, g: Array, tied: Array) -> Array:
    """The cotangent of the first tied value. So much of all values is the cotangent of their sum, which is smooth."""
    return la.xp.where(tied & (tied.cumsum(-1) == 1), la.constant(g), 0).sum(-1)[..., None]


def _hermitian_resolvent(la: Algebra, uplo: str, inputs: Arrays, basis: Array, weights: Array) -> Array:
    """Each column of ``g`` times the reduced inverse of ``w b - a``. ``inputs``: ``g, w, v, a``, perhaps ``b``."""

    def value(g: Array, *others: Array) -> Array:
        basis, weights = others[-2:]
        return la.product(basis, la.product(basis, g, "CN") * weights)

    def slopes(h: Array, y: Array, g: Array, w: Array, v: Array, *others: Array) -> Arrays:
        *pencil, basis, weights = others
        z = _hermitian_resolvent(la, uplo, (h, w, v, *pencil), basis, weights)
        drift = la.times(z, dots(la, g, v)) + la.times(y, dots(la, h, v))
        ga = la.onto_triangle(la.product(z, y, "NC"), uplo)
        if len(pencil) == 1:
            return z, -dots(la, z, y), -drift, ga
        b = la.from_triangle(pencil[1], uplo)
        gb = la.onto_triangle(la.product(la.times(z, w), y, "NC") + la.product(drift, v, "NC"), uplo)
        return z, -dots(la, z, la.product(b, y)), -la.product(b, drift), ga, -gb

    return la.define(value, slopes, inputs, basis, weights)


def hermitian_cotangents(
    la: Algebra, uplo: str, pencil: Arrays, w: Array, v: Array, gw: Array, gv: Array, basis: Array
) -> Arrays:
    """The cotangents of ``a`` and perhaps ``b``. ``basis`` holds all their vectors, as ``v`` does, up to phases."""
    xp, w, gw = la.xp, as_row(w), as_row(gw)
    if w.shape[-1] == 0:
        return [xp.zeros_like(v) for _ in pencil]
    vectors = (basis, basis) if len(pencil) == 1 else ()
    tied, rates, shared = la.marked(ties_and_zeros(la, w, *vectors)[0]), gw, None
    if tied is not None:
        if gw is not None and len(pencil) == 1:
            shared = _shared_rate(la, gw, tied)
            rates = gw - shared
        w, v = la.held(tied if gw is None else tied & (rates == 0), w, v)
    left, stretch = None if gw is None else la.times(v, rates), None
    if gv is not None:
        g = gv if tied is None else xp.where(tied, 0, gv)
        if la.is_complex(v):
            g = without_phase(la, v, g, dots(la, v, g).imag)
        weights = _reciprocals(la, w - w.mT, la.diagonal_mask(w) if tied is None else la.diagonal_mask(w) | tied)
        turned = _hermitian_resolvent(la, uplo, (g, w, v, *pencil), basis, weights)
        left = total(left, turned)
        stretch = la.times(v, dots(la, v, g).real / 2) if len(pencil) > 1 else None
    if tied is not None:
        left = left if gv is None else la.unless_used(left, gv, tied)
        left = left if gw is None else _unless_kinked(la, left, w, gw, tied)
    sides = [left] if len(pencil) == 1 else [left, -total(la.times(left, w), stretch)]
    found = [la.onto_triangle(la.product(side, v, "NC"), uplo) for side in sides]
    return found if shared is None else [found[0] + xp.where(la.diagonal_mask(w), shared, 0)]


def _all_pairs(la: Algebra, call: Call) -> Arrays:
    function = steps.eigenpairs if len(call.inputs) == 1 else steps.generalised_eigenpairs
    return la.run(function, call.flags[:1], *call.inputs)[:2]


@rule(steps.eigenpairs, steps.generalised_eigenpairs)
def _eigenpairs(la: Algebra, call: Call) -> Arrays:
    (w, v), (gw, gv) = call.outputs[:2], call.cotangents[:2]
    if any(flag is not None for flag in call.flags[1:]):
        return _some_eigenpairs(la, call, gw, gv)
    return hermitian_cotangents(la, call.flags[0], call.inputs, w, v, gw, gv, v)


@rule(steps.eigenvalues, steps.generalised_eigenvalues)
def _eigenvalues(la: Algebra, call: Call) -> Arrays:
    if any(flag is not None for flag in call.flags[1:]):
        return _some_eigenpairs(la, call, call.cotangents[0], None)
    w, v = _all_pairs(la, call)
    return hermitian_cotangents(la, call.flags[0], call.inputs, w, v, call.cotangents[0], None, v)


def _spliced(la: Algebra, whole: Array, part: Array, first: int) -> Array:
    return la.xp.concatenate([whole[..., :first], part, whole[..., first + part.shape[-1] :]], -1)


def _some_eigenpairs(la: Algebra, call: Call, gw: Array, gv: Array) -> Arrays:
    (uplo, first, _), (w, basis) = call.flags, _all_pairs(la, call)
    # Where two components are the largest, the call's own vector may have another sign than the one found here.
    v = basis if gv is None else _spliced(la, basis, call.outputs[1], first)
    gw, gv = (None if g is None else _spliced(la, la.xp.zeros_like(x), g, first) for x, g in ((w, gw), (v, gv)))
    return hermitian_cotangents(la, uplo, call.inputs, w, v, gw, gv, basis)


@rule(steps.mirror_lower)
def _mirror_lower(la: Algebra, call: Call) -> Arrays:
    (uplo, is_symmetric, *_), g = (*call.flags, None, None), call.cotangents[0]
    return (la.halve_diagonal(la.triangle(g + (g.mT if is_symmetric else adjoint(g)), uplo or "L")),)


def _outer(la: Algebra, x: Array, y: Array, m: int) -> Array:
    """The cotangent of ``a`` from the cotangent ``x @ y.H`` of ``[[0, a], [a.H, 0]]``."""
    return la.product(x[..., :m, :], y[..., m:, :], "NC") + la.product(y[..., :m, :], x[..., m:, :], "NC")


def _singular_resolvent(la: Algebra, g: Array, x: Array, a: Array, *weights: Array) -> Array:
    """Each column of ``g`` times the reduced inverse of ``s - [[0, a], [a.H, 0]]``. ``x`` is ``u`` on top of ``v``.

    It leaves out the changes that keep a pair: the lengths of its two vectors, and their common phase.
    """
    xp, (m, n), k = la.xp, a.shape[-2:], x.shape[-1]
    halves = slice(None, m), slice(m, None)

    def value(g: Array, x: Array, _: Array, over_gaps: Array, over_sums: Array, over_s: Array) -> Array:
        left, right = (la.product(x[..., half, :], g[..., half, :], "CN") for half in halves)
        apart = left - right
        apart = xp.where(la.diagonal_mask(apart), (apart - apart.conj()) / 2, apart) * over_sums
        together, parts = (left + right) * over_gaps, []
        for half, along, inner, length in zip(halves, (left, right), (apart, -apart), (m, n), strict=True):
            part = la.product(x[..., half, :], (together + inner) / 2)
            parts.append(part + (g[..., half, :] - la.product(x[..., half, :], along)) * over_s if length > k else part)
        return xp.concatenate(parts, -2)

    def drift(z: Array, g: Array, x: Array) -> Array:
        left, right = (dots(la, g[..., half, :], x[..., half, :]) for half in halves)
        if la.is_complex(x):
            turn = 0.5j * (left + right).imag
            left, right = left.real + turn, right.real + turn
        return xp.concatenate([la.times(z[..., :m, :], left), la.times(z[..., m:, :], right)], -2)

    def slopes(h: Array, y: Array, g: Array, x: Array, a: Array, *weights: Array) -> Arrays:
        z = _singular_resolvent(la, h, x, a, *weights)
        through_values = la.product(la.times(x[..., :m, :], dots(la, z, y).real), x[..., m:, :], "NC")
        return z, -drift(z, g, x) - drift(y, h, x), _outer(la, z, y, m) - through_values

    return la.define(value, slopes, (g, x, a), *weights)


def _turns_at_zero(la: Algebra, v: Array, g: Array, zero: Array) -> Array:
    """The items whose loss depends on the phase of a right vector whose value is zero."""
    v, g = la.constant(v), la.constant(g)
    turns = abs((v.conj() * g).imag.sum(-2)) > _NO_TURN * la.epsilon(v) * abs(g).sum(-2)
    return anywhere(zero & turns[..., None, :])


def _singular_vectors(
    la: Algebra, a: Array, s: Array, u: Array, v: Array, gu: Array, gv: Array, *masks: Array
) -> Array:
    xp, (m, n), (tied, zero) = la.xp, a.shape[-2:], masks
    whole = xp.concatenate([xp.zeros_like(x) if g is None else g for x, g in ((u, gu), (v, gv))], -2)
    x, g = xp.concatenate([u, v], -2), whole if tied is None else xp.where(tied, 0, whole)
    if la.is_complex(a):
        g = xp.concatenate([without_phase(la, u, g[..., :m, :], dots(la, x, g).imag), g[..., m:, :]], -2)
    diagonal, gaps, sums = la.diagonal_mask(s), s - s.mT, s + s.mT
    if tied is None:
        weights = _reciprocals(la, gaps, diagonal), 1 / sums, 1 / s
        return _outer(la, _singular_resolvent(la, g, x, a, *weights), x, m)
    idle = (gaps, diagonal | tied), (sums, (diagonal & zero) | tied), (s, zero | tied)
    found = _outer(la, _singular_resolvent(la, g, x, a, *(_reciprocals(la, *each) for each in idle)), x, m)
    found = la.unless_used(found, whole, tied)
    if m == n and not la.is_complex(a):
        return found
    # At a zero value the longer vector is not unique, nor the phase of the right one. What is left has one derivative.
    rows = la.columns(x.mT)[:, None]
    longer = zero & (((rows < m) & (m > n)) | ((rows >= m) & (n > m)))
    undefined = anywhere(longer & (whole != 0))
    if la.is_complex(a):
        undefined = undefined | _turns_at_zero(la, v, g[..., m:, :], zero)
    return la.unless(la.unless_used(found, whole, longer), undefined, a, anywhere(zero & (whole != 0)))


def singular_cotangent(la: Algebra, a: Array, svd: Arrays, gs: Array, gu: Array = None, gvh: Array = None) -> Array:
    """From the cotangents of a thin SVD."""
    xp, s, u, v, gs = la.xp, as_row(svd[0]), svd[1], adjoint(svd[2]), as_row(gs)
    if s.shape[-1] == 0:
        return xp.zeros_like(a)
    gv, has_vectors = None if gvh is None else adjoint(gvh), gu is not None or gvh is not None
    (tied, zero), found, rates = map(la.marked, ties_and_zeros(la, s, u, v)), None, gs
    if tied is not None or zero is not None:
        tied, zero = (xp.zeros_like(s, dtype=bool) if mask is None else mask for mask in (tied, zero))
        # With a sign, the last value of a real square matrix is smooth through zero.
        rough = tied if a.shape[-2] == a.shape[-1] and not la.is_complex(a) else tied | zero
        if gs is not None:
            shared = _shared_rate(la, gs, tied & ~anywhere(zero))
            rates, found = gs - shared, la.times(unitary_factor(la, a, xp.where(zero, 1, s), u, v), shared)
        u, v = la.held(rough if gs is None else rough & (rates == 0), u, v)
    if gs is not None:
        found = total(found, la.product(la.times(u, rates), v, "NC"))
        if tied is not None:
            found = _unless_kinked(la, found, s, gs, rough, is_singular=True)
    return total(found, _singular_vectors(la, a, s, u, v, gu, gv, tied, zero) if has_vectors else None)


@rule(steps.singular_triplets)
def _svd(la: Algebra, call: Call) -> Arrays:
    (s, u, vh), (gs, gu, gvh), k = call.outputs[:3], call.cotangents[:3], call.outputs[0].shape[-1]
    thin = None if gu is None else gu[..., :k], None if gvh is None else gvh[..., :k, :]
    found = singular_cotangent(la, call.inputs[0], (s, u[..., :k], vh[..., :k, :]), gs, *thin)
    for g in (gu, None if gvh is None else gvh.mT):
        if g is not None and g.shape[-1] > k:
            found = la.unless_used(found, g, la.columns(g) >= k)
    return (found,)


@rule(steps.singular_values)
def _svdvals(la: Algebra, call: Call) -> Arrays:
    (a,) = call.inputs
    return (singular_cotangent(la, a, la.thin_svd(a), call.cotangents[0]),)


@rule(steps.polar_factors)
def _polar(la: Algebra, call: Call) -> Arrays:
    """The step's SVD has a cotangent only in a recorded graph of a backward pass."""
    of_factors, of_svd = call.cotangents[:2], call.cotangents[2:5]
    terms = [polar_cotangent(la, call)] if any(g is not None for g in of_factors) else []
    if any(g is not None for g in of_svd):
        terms.append(singular_cotangent(la, call.inputs[0], call.outputs[2:5], *of_svd))
    return (total(*terms),)
