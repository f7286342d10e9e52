"""Symmetric systems, the factorisations that pivot on both sides or by columns, and the update of a Cholesky factor.

The pivots and the rank count as constants.
"""

from typing import Any

from .._core import functions as steps
from .._frameworks import Array, Job
from . import tangents
from .algebra import RULES, Algebra, Arrays, Call, adjoint, rule, total


def _onto_triangle(la: Algebra, g: Array, uplo: str, is_symmetric: bool) -> Array:
    return la.halve_diagonal(la.triangle(g + (g.mT if is_symmetric else adjoint(g)), uplo))


def _is_symmetric(flags: Any) -> bool:
    return len(flags) > 1 and bool(flags[1])


@rule(steps.solve_symmetric)
def _solve(la: Algebra, call: Call) -> Arrays:
    a, is_symmetric = call.inputs[0], _is_symmetric(call.flags)
    y = la.run(steps.solve_symmetric, call.flags, a.conj() if is_symmetric else a, call.cotangents[0])[0]
    return _onto_triangle(la, la.product(-y, call.outputs[0], "NC"), call.flags[0], is_symmetric), y


def _push_solve(la: Algebra, _: Job, call: tangents.Push) -> Arrays:
    da, db = call.tangents
    if da is not None:
        db = total(db, la.product(la.run(steps.mirror_lower, call.flags, da)[0], -call.outputs[0]))
    return la.run(steps.solve_symmetric, call.flags, call.inputs[0], db)


@rule(steps.factor_ldl)
def _ldl(la: Algebra, call: Call) -> Arrays:
    """In the basis of ``lu``, the matrix changes as ``d`` does in the blocks, and moves ``lu`` beside them."""
    xp, uplo, is_symmetric = la.xp, call.flags[0], _is_symmetric(call.flags)
    (lu, d), (g_lu, g_d) = call.outputs[:2], call.cotangents[:2]
    blocks = (la.constant(d) != 0) | la.diagonal_mask(d)
    inner = None if g_d is None else xp.where(blocks, g_d, 0)
    if g_lu is not None:
        # The last block divides nothing, and so it may be singular.
        places = la.columns(d)
        is_last = (places[:, None] == (d.shape[-1] - 1 if uplo == "L" else 0)) & la.diagonal_mask(d)
        divisor = xp.where(is_last & (la.constant(d) == 0) & (blocks.sum(-1)[..., None] == 1), 1, d)
        divided = adjoint(la.solve(steps.solve_general, "", divisor, la.product(g_lu, lu, "CN")))
        inner = total(inner, xp.where(blocks, 0, la.triangle(divided, uplo)))
    inverse = la.inverse(lu)
    found = la.product(la.product(inverse, inner, "CN"), inverse.conj() if is_symmetric else inverse)
    return (_onto_triangle(la, found, uplo, is_symmetric),)


def _selection(la: Algebra, permutation: Array, like: Array) -> Array:
    """The matrix whose column k is the unit vector ``permutation[k]``."""
    chosen = la.columns(permutation)[:, None] == permutation[..., None, :]
    return la.framework.convert(chosen, la.dtype(like))


@rule(steps.factor_pivoted_qr)
def _qr(la: Algebra, call: Call) -> Arrays:
    p = _selection(la, call.outputs[-1], call.inputs[0])
    plain = Call(call.flags[:1], [la.product(call.inputs[0], p)], call.outputs[:-1], call.cotangents[:-1])
    return (la.product(RULES[steps.factor_qr](la, plain)[0], p, "NC"),)


def _push_qr(la: Algebra, job: Job, call: tangents.Push) -> Arrays:
    p = _selection(la, call.outputs[-1], call.inputs[0])
    a, da = (la.product(x, p) for x in (call.inputs[0], call.tangents[0]))
    return tangents.RULES[steps.factor_qr](la, job, tangents.Push(call.flags[:1], [a], call.outputs[:-1], [da]))


@rule(steps.factor_semidefinite)
def _semidefinite(la: Algebra, call: Call) -> Arrays:
    """The factor is ``a @ m``, where ``m`` selects the pivots' columns and divides by the adjoint of their triangle."""
    xp, uplo, (_, permutation, rank) = la.xp, call.flags[0], call.outputs[:3]
    factor, g = (x if uplo == "L" else adjoint(x) for x in (call.outputs[0], call.cotangents[0]))
    taken = la.columns(factor) < rank[..., None, None]
    p, g = (xp.where(taken, x, 0) for x in (_selection(la, permutation, factor)[..., : factor.shape[-1]], g))
    square = xp.where(la.diagonal_mask(factor) & ~taken, 1, la.product(p, factor, "CN"))
    m_adjoint = la.solve_triangle(square, p.mT, "LNN")
    inner = la.halve_diagonal(xp.tril(la.product(g, factor, "CN")))
    return (la.onto_triangle(la.product(g - la.product(m_adjoint, inner, "CN"), m_adjoint), uplo),)


def _with_real_diagonal(la: Algebra, x: Array, uplo: str) -> Array:
    return la.triangle(la.xp.where(la.diagonal_mask(x), (x + x.conj()) / 2, x), uplo)


@rule(steps.update_cholesky)
def _update(la: Algebra, call: Call) -> Arrays:
    (uplo, downdate), (old, v) = call.flags, call.inputs
    whole = la.from_triangle(RULES[steps.factor_cholesky](la, call)[0], uplo)
    # That is the cotangent of a triangle, which counts each entry beside the diagonal twice.
    whole = la.xp.where(la.diagonal_mask(whole), 2 * whole, whole)
    old = _with_real_diagonal(la, old, uplo)
    found = la.product(whole, old) if uplo == "L" else la.product(old, whole)
    return _with_real_diagonal(la, found, uplo), la.product(-whole if downdate else whole, v)


tangents.RULES[steps.solve_symmetric] = _push_solve
tangents.RULES[steps.factor_pivoted_qr] = _push_qr
tangents.RULES.update(
    dict.fromkeys((steps.factor_ldl, steps.factor_semidefinite, steps.update_cholesky), tangents.by_transposing)
)
