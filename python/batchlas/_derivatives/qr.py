"""The QR factorisation.

From the first column that depends on those before it, the columns of Q and the rows of R have no derivative. The last
column of a real square Q is the exception, as the others determine it.
"""

from .._core import functions as steps
from .._frameworks import Array
from .algebra import Algebra, Arrays, Call, adjoint, anywhere, rule, total
from .passes import dependent_columns


def _pull_back(la: Algebra, q: Array, r: Array, square: Array, gq: Array, gr: Array, outside: Array) -> Array:
    """``square`` is the triangle to divide by. ``outside`` gives what the cotangent of ``q`` has beyond its span.

    One of the cotangents may be None.
    """
    along = None if gq is None else la.product(q, gq, "CN")
    # Only its skew-Hermitian part counts.
    inner = total(along, None if gr is None else la.product(r, gr, "NC"))
    turned = la.product(q, la.halve_diagonal(la.xp.tril(inner - adjoint(inner))))
    if outside is not None:
        turned = turned + outside(along)
    found, k = adjoint(la.solve_triangle(square, adjoint(turned), "UNN")), q.shape[-1]
    if r.shape[-1] > k:
        found = la.xp.concatenate([found, la.xp.zeros_like(r[..., k:])], -1)
    return found if gr is None else found + la.product(q, gr)


def _reduced(la: Algebra, a: Array, q: Array, r: Array, gq: Array, gr: Array) -> Array:
    xp, (m, k) = la.xp, q.shape[-2:]
    # The last entry of a real square triangle divides nothing but zeros.
    square, spares_last = r[..., :k], m == k and not la.is_complex(a)
    marks = dependent_columns(la, square, spares_last)
    lost, beyond_q = la.marked(marks), (lambda along: gq - la.product(q, along)) if m > k and gq is not None else None
    if spares_last:
        last = la.columns(square) == k - 1
        square = xp.where(last[:, None] & last, 1, square)
    if lost is None:
        return _pull_back(la, q, r, square, gq, gr, beyond_q)

    gq, gr = (xp.zeros_like(x) if g is None else g for x, g in ((q, gq), (r, gr)))
    q, r, kept_gq, kept_gr = (xp.where(mask, 0, x) for mask, x in zip([lost, lost.mT] * 2, (q, r, gq, gr), strict=True))
    square = xp.where(lost, xp.where(la.diagonal_mask(square), 1, xp.zeros_like(square)), square)

    def outside(along: Array) -> Array:
        # What is left of the later columns is zero only in part, and its derivative is not.
        later = (la.columns(a) >= (~lost).sum(-1)[..., None]) & anywhere(lost)
        rest = la.product(xp.where(later, a - la.product(q, r), 0), kept_gr, "NC")
        beyond = kept_gq - la.product(q, along) + rest
        return beyond if m > k else xp.where(anywhere(lost), beyond, 0)

    found = _pull_back(la, q, r, square, kept_gq, kept_gr, outside)
    upper = la.columns(q)[:, None] <= la.columns(r)
    return la.unless_used(la.unless_used(found, gq, lost), gr, lost.mT & upper)


@rule(steps.factor_qr)
def _qr(la: Algebra, call: Call) -> Arrays:
    (a,), xp, k = call.inputs, la.xp, min(call.inputs[0].shape[-2:])
    if call.cotangents[1] is not None:
        raise NotImplementedError("qr: the mode 'raw' has no derivative")
    if k == 0:
        return (xp.zeros_like(a),)
    has_q = len(call.outputs) > 2
    factors, _, q = (call.outputs if has_q else la.run(steps.factor_qr, "T", a))[:3]
    g_factors, gq = call.cotangents[0], call.cotangents[2] if has_q else None
    gr, thin = None if g_factors is None else xp.triu(g_factors[..., :k, :]), None if gq is None else gq[..., :k]
    found = _reduced(la, a, q[..., :k], xp.triu(factors[..., :k, :]), thin, gr)
    if gq is not None and gq.shape[-1] > k:
        found = la.unless_used(found, gq, la.columns(gq) >= k)
    if g_factors is not None and call.flags[0] == "H":  # The mode "raw" shows the reflectors.
        found = la.unless_used(found, g_factors, la.columns(factors.mT)[:, None] > la.columns(factors))
    return (found,)
