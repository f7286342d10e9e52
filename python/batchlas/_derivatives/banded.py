"""Band and block tridiagonal systems, by the implicit rule. Nothing here is larger than the band or the blocks."""

from collections.abc import Sequence
from typing import Any

from .._core import functions as steps
from .._frameworks import Array, Job
from .algebra import Algebra, Arrays, Call, adjoint, rule, total
from .tangents import Push
from .tangents import _rule as tangent_rule

_ADJOINT = {"N": "C", "C": "N", "H": "H"}

Form = tuple[int, int, str]
"""The diagonals below and above the main one, and "N" for the band, "C" for its adjoint or "H" for a Hermitian one."""


def _times(la: Algebra, form: Form, ab: Array, x: Array) -> Array:
    return la.run(steps.multiply_by_band, form, ab, x)[0]


def _adjoint(form: Sequence[Any]) -> Form:
    return form[0], form[1], _ADJOINT[form[2]]


def _onto_band(la: Algebra, form: Form, g: Array, x: Array) -> Array:
    """The cotangent of the band in a product with ``x``, from that of the product."""
    if form[2] == "C":
        return la.run(steps.band_of_product, _adjoint(form), x, g)[0]
    return la.run(steps.band_of_product, form, g, x)[0]


def _triangle(uplo: str, ab: Array, kind: str) -> Form:
    return (ab.shape[-2] - 1, 0, kind) if uplo == "L" else (0, ab.shape[-2] - 1, kind)


def _general(flags: Sequence[Any]) -> Form:
    return flags[0], flags[1], flags[2] if len(flags) > 2 else "N"


def _factors(uplo: str, factor: Array) -> tuple[Form, Form]:
    """The left and the right one."""
    left = _triangle(uplo, factor, "N" if uplo == "L" else "C")
    return left, _adjoint(left)


@rule(steps.multiply_by_band)
def _product(la: Algebra, call: Call) -> Arrays:
    form, (ab, x), g = _general(call.flags), call.inputs, call.cotangents[0]
    return _onto_band(la, form, g, x), _times(la, _adjoint(form), ab, g)


@rule(steps.band_of_product)
def _band_of_product(la: Algebra, call: Call) -> Arrays:
    form, (y, x), g = _general(call.flags), call.inputs, call.cotangents[0]
    return _times(la, form, g, x), _times(la, _adjoint(form), g, y)


@rule(steps.solve_general_band)
def _solve(la: Algebra, call: Call) -> Arrays:
    form = _general(call.flags)
    (y,) = la.run(steps.solve_general_band, _adjoint(form), call.inputs[0], call.cotangents[0])
    return _onto_band(la, form, -y, call.outputs[0]), y


@rule(steps.solve_positive_band)
def _solve_positive(la: Algebra, call: Call) -> Arrays:
    (y,) = la.run(steps.solve_positive_band, call.flags, call.inputs[0], call.cotangents[0])
    return _onto_band(la, _triangle(call.flags[0], call.inputs[0], "H"), -y, call.outputs[0]), y


@rule(steps.solve_with_cholesky_band)
def _solve_with_factor(la: Algebra, call: Call) -> Arrays:
    factor, x = call.inputs[0], call.outputs[0]
    left, right = _factors(call.flags[0], factor)
    (y,) = la.run(steps.solve_with_cholesky_band, call.flags, factor, call.cotangents[0])
    terms = (_onto_band(la, left, one, _times(la, right, factor, other)) for one, other in ((x, y), (y, x)))
    return -total(*terms), y


def _links(x: Array, m: int) -> Array:
    """With an axis for the blocks that stand one above the other."""
    return x.reshape((*x.shape[:-2], x.shape[-2] // max(m, 1), m, x.shape[-1]))


def _merged(x: Array) -> Array:
    return x.reshape((*x.shape[:-3], x.shape[-3] * x.shape[-2], x.shape[-1]))


@rule(steps.solve_chain)
def _solve_chain(la: Algebra, call: Call) -> Arrays:
    uplo, (d, e, _) = call.flags[0], call.inputs
    (solved,) = la.run(steps.solve_chain, call.flags, d, e, call.cotangents[0])
    x, y = (_links(each, d.shape[-1]) for each in (call.outputs[0], -solved))
    later, earlier = (..., slice(1, None), slice(None), slice(None)), (..., slice(-1), slice(None), slice(None))
    rows, cols = (later, earlier) if uplo == "L" else (earlier, later)
    beside = la.product(y[rows], x[cols], "NC") + la.product(x[rows], y[cols], "NC")
    return _merged(la.onto_triangle(la.product(y, x, "NC"), uplo)), _merged(beside), solved


@tangent_rule(steps.multiply_by_band, steps.band_of_product)
def _bilinear(la: Algebra, job: Any, call: Push) -> Arrays:
    (a, b), (da, db) = call.inputs, call.tangents
    pairs = [pair for pair in ((da, b), (a, db)) if pair[0] is not None and pair[1] is not None]
    return (total(*(la.run(job.step, call.flags, *pair)[0] for pair in pairs)),)


@tangent_rule(steps.solve_general_band, steps.solve_positive_band, steps.solve_with_cholesky_band)
def _solution(la: Algebra, job: Any, call: Push) -> Arrays:
    ab, (moved, db), x = call.inputs[0], call.tangents, -call.outputs[0]
    if moved is None:
        change = None
    elif job.step is steps.solve_with_cholesky_band:
        left, right = _factors(call.flags[0], ab)
        change = total(*(_times(la, left, p, _times(la, right, q, x)) for p, q in ((moved, ab), (ab, moved))))
    else:
        is_general = job.step is steps.solve_general_band
        change = _times(la, _general(call.flags) if is_general else _triangle(call.flags[0], ab, "H"), moved, x)
    return la.run(job.step, call.flags, ab, total(db, change))


@tangent_rule(steps.solve_chain)
def _solution_of_chain(la: Algebra, _: Job, call: Push) -> Arrays:
    uplo, (d, e, _b), (dd, de, db) = call.flags[0], call.inputs, call.tangents
    m, change = d.shape[-1], None
    x = _links(-call.outputs[0], m)
    if dd is not None:
        change = la.product(la.from_triangle(_links(dd, m), uplo), x)
    if de is not None:
        below = _links(de, m) if uplo == "L" else adjoint(_links(de, m))
        down, up = la.product(below, x[..., :-1, :, :]), la.product(below, x[..., 1:, :, :], "CN")
        none = la.xp.zeros_like(down[..., :1, :, :])
        change = total(change, la.xp.concatenate([none, down], -3), la.xp.concatenate([up, none], -3))
    return la.run(steps.solve_chain, call.flags, d, e, total(db, None if change is None else _merged(change)))
