"""Functions of general matrices, and matrix equations.

Each derivative is the same kind of call again: the function of a block matrix, or another equation. So every order has
its rule, and no eigenvectors are needed.
"""

from typing import Any, cast

from .._core import Function
from .._core import functions as steps
from .._frameworks import Array, Job
from . import sized, tangents
from .algebra import Algebra, Arrays, Call, adjoint, rule, total


def _size(la: Algebra, x: Array) -> Array:
    """That of each item's largest entry, or 1 if that cannot serve as a scale."""
    largest = la.largest(x)
    return la.xp.where(la.xp.isfinite(largest) & (largest > 0), largest, 1)


def _frechet(la: Algebra, step: Function, flags: Any, a: Array, way: Array) -> Array:
    """The derivative along a direction is a corner of the function of ``[[a, way], [0, a]]`` (Mathias, 1996)."""
    xp, n = la.xp, a.shape[-1]
    if n == 0:
        return way
    if la.is_complex(way) and not la.is_complex(a):
        # In real arithmetic a negative eigenvalue stays exactly on the cut.
        return _frechet(la, step, flags, a, way.real) + 1j * _frechet(la, step, flags, a, way.imag)
    # A direction of this size adds few squarings or roots.
    given, wanted = _size(la, way), (1 if step is steps.exponential else _size(la, a)) / n
    corner = la.framework.convert(way, la.dtype(a)) / given * wanted + xp.zeros_like(a)
    a, zeros = xp.broadcast_to(a, corner.shape), xp.zeros_like(corner)
    block = xp.concatenate([xp.concatenate([a, corner], -1), xp.concatenate([zeros, a], -1)], -2)
    return la.run(step, flags, block)[0][..., :n, n:] / wanted * given


@rule(steps.exponential)
def _exponential(la: Algebra, call: Call) -> Arrays:
    return (_frechet(la, steps.exponential, (), adjoint(call.inputs[0]), call.cotangents[0]),)


@rule(steps.logarithm)
def _logarithm(la: Algebra, call: Call) -> Arrays:
    """The adjoint of the matrix would have its negative eigenvalues on the wrong side of the cut."""
    return (adjoint(_frechet(la, steps.logarithm, call.flags, call.inputs[0], adjoint(call.cotangents[0]))),)


@tangents._rule(steps.exponential)
def _push_exponential(la: Algebra, _: Job, call: tangents.Push) -> Arrays:
    """It is the gradient at the adjoint."""
    at = la.framework.convert(adjoint(call.inputs[0]), la.dtype(call.inputs[0]))
    return (tangents._by_backward(la, steps.exponential, call._replace(inputs=[at]), call.tangents[0]),)


@tangents._rule(steps.logarithm)
def _push_logarithm(la: Algebra, _: Job, call: tangents.Push) -> Arrays:
    return (_frechet(la, steps.logarithm, call.flags, call.inputs[0], call.tangents[0]),)


@rule(steps.square_root)
def _root(la: Algebra, call: Call) -> Arrays:
    root = adjoint(call.outputs[0])
    return la.run(steps.sylvester, (), root, root, call.cotangents[0])


@tangents._rule(steps.square_root)
def _push_root(la: Algebra, _: Job, call: tangents.Push) -> Arrays:
    return la.run(steps.sylvester, (), call.outputs[0], call.outputs[0], call.tangents[0])


@rule(steps.sylvester)
def _sylvester(la: Algebra, call: Call) -> Arrays:
    (a, b, _), x = call.inputs, call.outputs[0]
    (y,) = la.run(steps.sylvester, (), adjoint(a), adjoint(b), call.cotangents[0])
    return la.product(-y, x, "NC"), la.product(x, -y, "CN"), y


@tangents._rule(steps.sylvester)
def _push_sylvester(la: Algebra, _: Job, call: tangents.Push) -> Arrays:
    (a, b, _), (da, db, dq), x = call.inputs, call.tangents, -call.outputs[0]
    sides = total(dq, None if da is None else la.product(da, x), None if db is None else la.product(x, db))
    return la.run(steps.sylvester, (), a, b, sides)


@rule(steps.continuous_lyapunov)
def _continuous(la: Algebra, call: Call) -> Arrays:
    x, (y,) = call.outputs[0], la.run(steps.continuous_lyapunov, (), adjoint(call.inputs[0]), call.cotangents[0])
    return -la.product(y, x, "NC") - la.product(y, x, "CN"), y


@rule(steps.discrete_lyapunov)
def _discrete(la: Algebra, call: Call) -> Arrays:
    a, x = call.inputs[0], call.outputs[0]
    (y,) = la.run(steps.discrete_lyapunov, (), adjoint(a), call.cotangents[0])
    return la.product(la.product(y, a), x, "NC") + la.product(la.product(y, a, "CN"), x), y


@tangents._rule(steps.continuous_lyapunov, steps.discrete_lyapunov)
def _push_lyapunov(la: Algebra, job: Job, call: tangents.Push) -> Arrays:
    a, (da, sides), x = call.inputs[0], call.tangents, call.outputs[0]
    if da is not None:
        is_discrete = job.step is steps.discrete_lyapunov
        left, right = (la.product(a, x), la.product(x, a, "NC")) if is_discrete else (-x, -x)
        sides = total(sides, la.product(da, right), la.product(left, da, "NC"))
    return la.run(cast(Function, job.step), (), a, sides)


@sized._rule(steps.exponential, steps.discrete_lyapunov)
def _padded_with_zeros(call: sized._Padded) -> Arrays:
    return call.pull_back([call.cut(x, "mm") for x in call.inputs], (), "mm,mm", "mm")


@sized._rule(steps.square_root, steps.logarithm)
def _padded_function(call: sized._Padded) -> Arrays:
    """The padding has an eigenvalue of the item's own size, so it makes nothing singular to working precision."""
    a, x = call.cut(call.inputs[0], "mm"), call.outputs[0]
    return call.pull_back([call.cut(a, "mm", _size(call.la, a))], [call.cut(x, "mm", _size(call.la, x))], "mm", "mm")


@sized._rule(steps.sylvester, steps.continuous_lyapunov)
def _padded_equation(call: sized._Padded) -> Arrays:
    """The eigenvalue of the padding lies beyond all of the items'."""
    *matrices, q = (call.cut(x, "mm") for x in call.inputs)
    beyond = 2 * total(*(_size(call.la, abs(x).sum(-1)[..., None]) for x in matrices))
    return call.pull_back([*(call.cut(x, "mm", beyond) for x in matrices), q], (), "mm,mm,mm", "mm")
