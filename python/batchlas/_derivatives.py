"""The derivative of each step, in reverse mode, for PyTorch and JAX alike.

A rule takes an ``Algebra``, the job's flags, its inputs, its outputs and their cotangents, of which None stands for
zero, and returns the inputs' cotangents with the batch's shape. The cotangent of ``z`` is ``dL/dRe z + i dL/dIm z``.
Rules are made of steps that have rules, so they can be differentiated again.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

from . import _jobs, _steps
from ._algebra import Algebra, adjoint
from ._frameworks import Array, Framework, Job

Arrays = Sequence[Array]
Rule = Callable[[Algebra, Sequence[Any], Arrays, Arrays, Arrays], Arrays]
RULES: dict[Callable[..., int], Rule] = {}


def _rule(*steps: Callable[..., int]) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        RULES.update(dict.fromkeys(steps, rule))
        return rule

    return register


def require_rule(job: Job) -> None:
    if job.step not in RULES:
        name = job.step.__name__.replace("_", " ")
        raise NotImplementedError(f"batchlas has no derivative for this call ({name}); stop the gradient before it")


def pull_back(framework: Framework, job: Job, inputs: Arrays, outputs: Arrays, cotangents: Arrays) -> list[Array]:
    """The cotangent of each input, in its own shape."""
    found = RULES[job.step](Algebra(framework), job.flags, inputs, outputs, cotangents)
    return [_unbroadcast(cotangent, given.shape) for cotangent, given in zip(found, inputs, strict=True)]


def _unbroadcast(x: Array, shape: Sequence[int]) -> Array:
    padded = (1,) * (x.ndim - len(shape)) + tuple(shape)
    axes = tuple(axis for axis in range(x.ndim) if padded[axis] != x.shape[axis])
    return (x.sum(axes) if axes else x).reshape(shape)


def _total(*terms: Array) -> Array:
    first, *others = (term for term in terms if term is not None)
    return sum(others, first)


def _undefined_unless_zero(la: Algebra, x: Array, cotangent: Array) -> Array:
    """``x``, but NaN for an item whose loss depends on a result that has no derivative."""
    return la.xp.where((cotangent != 0).any(-1).any(-1)[..., None, None], math.nan, x)


@_rule(_steps.multiply)
def _product(la: Algebra, flags: Sequence[Any], inputs: Arrays, outputs: Arrays, cotangents: Arrays) -> Arrays:
    (left, right), (a, b), (g,) = flags, inputs, cotangents
    other = {"N": "C", "C": "N"}
    return (
        la.product(g, b, "N" + other[right]) if left == "N" else la.product(b, g, right + "C"),
        la.product(a, g, other[left] + "N") if right == "N" else la.product(g, a, "C" + left),
    )


@_rule(_steps.factor_cholesky)
def _cholesky(la: Algebra, flags: Sequence[Any], inputs: Arrays, outputs: Arrays, cotangents: Arrays) -> Arrays:
    factor, g = (x if flags[0] == "L" else adjoint(x) for x in (outputs[0], cotangents[0]))
    inner = la.xp.tril(la.product(factor, la.xp.tril(g), "CN"))
    half = la.solve_triangle(factor, la.xp.where(la.diagonal_mask(inner), inner / 2, inner), "LCN")
    return (la.onto_triangle(la.solve_triangle(factor, adjoint(half), "LCN"), flags[0]),)


@_rule(_steps.solve_general)
def _solve(la: Algebra, flags: Sequence[Any], inputs: Arrays, outputs: Arrays, cotangents: Arrays) -> Arrays:
    y = la.solve(_steps.solve_general, "", adjoint(inputs[0]), cotangents[0])
    return -la.product(y, outputs[0], "NC"), y


@_rule(_steps.solve_positive)
def _solve_positive(la: Algebra, flags: Sequence[Any], inputs: Arrays, outputs: Arrays, cotangents: Arrays) -> Arrays:
    y = la.solve(_steps.solve_positive, flags[0], inputs[0], cotangents[0])
    return -la.onto_triangle(la.product(y, outputs[0], "NC"), flags[0]), y


@_rule(_steps.solve_with_cholesky)
def _cho_solve(la: Algebra, flags: Sequence[Any], inputs: Arrays, outputs: Arrays, cotangents: Arrays) -> Arrays:
    y = la.solve(_steps.solve_with_cholesky, flags[0], inputs[0], cotangents[0])
    outer = la.product(y, outputs[0], "NC")
    factor, both = la.triangle(inputs[0], flags[0]), outer + adjoint(outer)
    return -la.triangle(la.product(both, factor) if flags[0] == "L" else la.product(factor, both), flags[0]), y


@_rule(_steps.solve_triangle)
def _solve_triangle(la: Algebra, flags: Sequence[Any], inputs: Arrays, outputs: Arrays, cotangents: Arrays) -> Arrays:
    uplo, trans, diag = flags
    a = inputs[0].conj() if trans == "T" else inputs[0]
    y = la.solve_triangle(a, cotangents[0], uplo + ("C" if trans == "N" else "N") + diag)
    outer = -la.product(y, outputs[0], "NC")
    whole = outer if trans == "N" else outer.mT if trans == "T" else adjoint(outer)
    return la.triangle(whole, uplo, strict=diag == "U"), y


@_rule(_steps.invert)
def _inverse(la: Algebra, flags: Sequence[Any], inputs: Arrays, outputs: Arrays, cotangents: Arrays) -> Arrays:
    return (-la.product(la.product(outputs[0], cotangents[0], "CN"), outputs[0], "NC"),)


@_rule(_steps.determinant)
def _determinant(la: Algebra, flags: Sequence[Any], inputs: Arrays, outputs: Arrays, cotangents: Arrays) -> Arrays:
    (a,) = inputs
    weight: Array = None if cotangents[0] is None else cotangents[0] * outputs[0].conj()
    if len(outputs) == 2:  # The sign only turns.
        weight = _total(None if weight is None else (weight - weight.conj()) / 2, cotangents[1])
    return (weight[..., None] * adjoint(la.run(_jobs.inverse(a.shape, la.dtype(a)), a)[0]),)


def _square_qr(la: Algebra, q: Array, r: Array, gq: Array, gr: Array) -> Array:
    inner = la.xp.tril(la.product(r, gr, "NC") - la.product(gq, q, "CN"))
    mirrored = inner + adjoint(inner)
    whole = gq + la.product(q, la.xp.where(la.diagonal_mask(inner), mirrored / 2, mirrored))
    return adjoint(la.solve_triangle(r, adjoint(whole), "UNN"))


@_rule(_steps.factor_qr)
def _qr(la: Algebra, flags: Sequence[Any], inputs: Arrays, outputs: Arrays, cotangents: Arrays) -> Arrays:
    (a,), xp, k = inputs, la.xp, outputs[1].shape[-1]
    if cotangents[1] is not None:
        raise NotImplementedError("qr: the mode 'raw' has no derivative")
    if len(outputs) == 2:
        outputs, cotangents = la.run(_jobs.qr(a.shape, la.dtype(a), "reduced"), a), (*cotangents, None)
    g_factors, g_all = (xp.zeros_like(outputs[i]) if cotangents[i] is None else cotangents[i] for i in (0, 2))
    q, r, gq, gr = outputs[2][..., :k], xp.triu(outputs[0][..., :k, :]), g_all[..., :k], g_factors[..., :k, :]
    if a.shape[-1] > k:
        square = _square_qr(la, q, r[..., :k], gq + la.product(a[..., k:], gr[..., k:], "NC"), gr[..., :k])
        found = xp.concatenate([square, la.product(q, gr[..., k:])], -1)
    else:
        found = _square_qr(la, q, r, gq, gr)
    return (_undefined_unless_zero(la, _undefined_unless_zero(la, found, g_all[..., k:]), xp.tril(g_factors, -1)),)


def _without_phase(la: Algebra, vectors: Array, g: Array, turn: Array) -> Array:
    """``g`` for vectors that are free to turn. Ours keep their largest component real, and so turn against it.

    ``turn`` is the rate at which the loss grows with each vector's phase.
    """
    peak = la.framework.arange(vectors, vectors.shape[-2])[:, None] == vectors.real.argmax(-2)[..., None, :]
    return g - 1j * la.xp.where(peak, turn[..., None, :] / la.xp.where(peak, vectors.real, 1), 0)


def _over_gaps(la: Algebra, x: Array, values: Array, used: Array) -> Array:
    """``x[i, j] / (values[j] - values[i])``. Equal values do no harm where neither of their vectors is ``used``."""
    gaps = values[..., None, :] - values[..., None]
    idle = la.diagonal_mask(x) | ((gaps == 0) & ~(used[..., None, :] | used[..., None]))
    return la.xp.where(idle, 0, x / la.xp.where(idle, 1, gaps))


def _spectrum(la: Algebra, w: Array, v: Array, gw: Array, gv: Array, more: Array = None) -> Array:
    """For a whole Hermitian matrix. ``more`` is a further term in the basis ``v``."""
    if gv is None and more is None:
        return la.product(v * gw[..., None, :], v, "NC")
    if gv is not None:
        if la.dtype(v).kind == "c" and v.shape[-1] > 0:
            gv = _without_phase(la, v, gv, (v.conj() * gv).sum(-2).imag)
        inner = la.product(v, gv, "CN")
        more = _total(more, _over_gaps(la, (inner - adjoint(inner)) / 2, w, (gv != 0).any(-2)))
    return la.product(la.product(v, _total(more, None if gw is None else la.diagonal(gw))), v, "NC")


@_rule(_steps.eigenpairs)
def _eigenpairs(la: Algebra, flags: Sequence[Any], inputs: Arrays, outputs: Arrays, cotangents: Arrays) -> Arrays:
    return (la.onto_triangle(_spectrum(la, *outputs[:2], *cotangents[:2]), flags[0]),)


@_rule(_steps.eigenvalues)
def _eigenvalues(la: Algebra, flags: Sequence[Any], inputs: Arrays, outputs: Arrays, cotangents: Arrays) -> Arrays:
    pairs = la.run(_jobs.spectrum("eigh", inputs[0].shape, la.dtype(inputs[0]), flags[0]), inputs[0])
    return _eigenpairs(la, flags, inputs, pairs, (cotangents[0], None))


def _divided_differences(la: Algebra, function: str, power: float, w: Array) -> Array:
    """``(f(w[i]) - f(w[j])) / (w[i] - w[j])``, without cancellation where the two are close or equal."""
    xp = la.xp
    if function == "P" and power == 0:
        return 0 * w[..., None]
    if function == "P" and not power.is_integer():
        w = xp.where(w < 0, 0, w)  # As in the function itself, which fails unless they are negative by rounding.
    rows, cols = w[..., None], w[..., None, :]
    first = rows >= cols if function == "E" else abs(rows) >= abs(cols)
    large, small = xp.where(first, rows, cols), xp.where(first, cols, rows)
    gap = small - large
    if function == "E":
        return xp.exp(large) * xp.where(gap == 0, 1 + gap / 2, xp.expm1(gap) / xp.where(gap == 0, 1, gap))
    close = abs(gap) <= abs(large) / 2
    step = xp.where(close, gap, 0) / xp.where(large == 0, 1, large)
    logarithm, divisor = xp.log1p(step), xp.where(step == 0, 1, step)
    if function == "L":
        near, rise = xp.where(step == 0, 1 - step / 2, logarithm / divisor) / large, xp.log(small) - xp.log(large)
    else:
        slope = xp.where(step == 0, power + power * (power - 1) / 2 * step, xp.expm1(power * logarithm) / divisor)
        near, rise = slope * large ** (power - 1), small**power - large**power
    return xp.where(close, near, rise / xp.where(close, 1, gap))


@_rule(_steps.function_of_spectrum)
def _function(la: Algebra, flags: Sequence[Any], inputs: Arrays, outputs: Arrays, cotangents: Arrays) -> Arrays:
    """By the theorem of Daleckii and Krein."""
    (uplo, function, power), (_, w, v), (g, gw, gv) = flags, outputs[:3], cotangents[:3]
    inner = None if g is None else la.product(la.product(v, g, "CN"), v) * _divided_differences(la, function, power, w)
    return (la.onto_triangle(_spectrum(la, w, v, gw, gv, inner), uplo),)


def _over_sums(la: Algebra, x: Array, s: Array) -> Array:
    """``x[i, j] / (s[i] + s[j])`` for a skew-Hermitian ``x``."""
    sums = s[..., None, :] + s[..., None]
    return x / la.xp.where((sums == 0) & (x == 0), 1, sums)


def _from_singular_basis(la: Algebra, s: Array, u: Array, vh: Array, inner: Array, gu: Array, gvh: Array) -> Array:
    """``u @ inner @ vh``, and the part of the longer vectors' cotangent that lies outside their span."""

    def over_values(x: Array, values: Array) -> Array:
        return x / la.xp.where((values == 0) & (x == 0), 1, values)

    if u.shape[-2] > s.shape[-1] and gu is not None:
        outside = over_values(gu - la.product(u, la.product(u, gu, "CN")), s[..., None, :])
        return la.product(la.product(u, inner) + outside, vh)
    right = la.product(inner, vh)
    if vh.shape[-1] > s.shape[-1] and gvh is not None:
        right = right + over_values(gvh - la.product(la.product(gvh, vh, "NC"), vh), s[..., None])
    return la.product(u, right)


def _thin_svd(la: Algebra, s: Array, u: Array, vh: Array, gs: Array, gu: Array, gvh: Array) -> Array:
    if gu is None and gvh is None:
        return la.product(u * gs[..., None, :], vh)
    gu, gvh = (la.xp.zeros_like(x) if g is None else g for x, g in ((u, gu), (vh, gvh)))
    if la.dtype(u).kind == "c" and s.shape[-1] > 0:
        gu = _without_phase(la, u, gu, ((u.conj() * gu).sum(-2) + (vh * gvh.conj()).sum(-1)).imag)
    left, right = ((x - adjoint(x)) / 2 for x in (la.product(u, gu, "CN"), la.product(vh, gvh, "NC")))
    inner = _over_gaps(la, left + right, s, (gu != 0).any(-2) | (gvh != 0).any(-1)) + _over_sums(la, left - right, s)
    return _from_singular_basis(la, s, u, vh, inner if gs is None else inner + la.diagonal(gs), gu, gvh)


@_rule(_steps.singular_triplets)
def _svd(la: Algebra, flags: Sequence[Any], inputs: Arrays, outputs: Arrays, cotangents: Arrays) -> Arrays:
    (s, u, vh), (gs, gu, gvh), k = outputs[:3], cotangents[:3], outputs[0].shape[-1]
    thin = None if gu is None else gu[..., :k], None if gvh is None else gvh[..., :k, :]
    found = _thin_svd(la, s, u[..., :k], vh[..., :k, :], gs, *thin)
    for g in (gu, None if gvh is None else gvh.mT):
        if g is not None and g.shape[-1] > k:
            found = _undefined_unless_zero(la, found, g[..., k:])
    return (found,)


@_rule(_steps.singular_values)
def _svdvals(la: Algebra, flags: Sequence[Any], inputs: Arrays, outputs: Arrays, cotangents: Arrays) -> Arrays:
    s, u, vh = la.run(_jobs.singular("svd", inputs[0].shape, la.dtype(inputs[0]), "T"), inputs[0])
    return (_thin_svd(la, s, u, vh, cotangents[0], None, None),)


@_rule(_steps.polar_factors)
def _polar(la: Algebra, flags: Sequence[Any], inputs: Arrays, outputs: Arrays, cotangents: Arrays) -> Arrays:
    (a,), (q, _, s, u, vh), (gq, gp, *others), terms = inputs, outputs[:5], cotangents[:5], []
    if gp is not None:
        left = flags[0] == "L"
        gq = _total(gq, la.product(gp, a, "CN") if left else la.product(a, gp, "NC"))
        terms.append(la.product(gp, q) if left else la.product(q, gp))
    if gq is not None:
        gu, gvh = la.product(gq, vh, "NC"), la.product(u, gq, "CN")
        inner = la.product(u, gu, "CN")
        terms.append(_from_singular_basis(la, s, u, vh, _over_sums(la, inner - adjoint(inner), s), gu, gvh))
    if any(g is not None for g in others):
        terms.append(_thin_svd(la, s, u, vh, *others))
    return (_total(*terms),)
