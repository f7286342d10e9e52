"""The Schur and Hessenberg forms ``H = Q.H @ A @ Q``, in both modes.

With ``E = Q.H @ dA @ Q`` and the skew-Hermitian ``turn = Q.H @ dQ``, the tangent of ``H`` is
``E + H @ turn - turn @ H``. The step ``solve_frame`` finds the one ``turn`` for which that has the shape of ``H``.
There is none at a repeated eigenvalue, at a real block that is normal, or at a zero below a Hessenberg form's diagonal.
"""

from typing import Any

from .._core import functions as steps
from .._frameworks import Array, Job, job_for
from . import sized, tangents
from .algebra import Algebra, Arrays, Call, adjoint, rule, total


def _commutator(la: Algebra, x: Array, y: Array) -> Array:
    return la.product(x, y) - la.product(y, x)


@rule(steps.solve_frame)
def _frame(la: Algebra, call: Call) -> Arrays:
    (is_schur, is_adjoint), (h, _, *orders), (found,) = call.flags, call.inputs, call.outputs
    (other,) = la.run(steps.solve_frame, (is_schur, not is_adjoint), h, call.cotangents[0], *orders)
    weights, turn = (found, other) if is_adjoint else (other, found)
    return _commutator(la, weights, adjoint(turn)), other, *[None] * len(orders)


def _push_frame(la: Algebra, job: Job, call: tangents.Push) -> Arrays:
    (h, _, *orders), (dh, de, *_), (found,) = call.inputs, call.tangents, call.outputs
    moved = None if dh is None else _commutator(la, adjoint(dh) if call.flags[1] else dh, found)
    return la.run(steps.solve_frame, call.flags, h, total(de, moved), *orders)


class _Form:
    """The results of a call. ``orders`` has the sizes of padded items, if there are any."""

    def __init__(self, la: Algebra, step: object, a: Array, outputs: Arrays, *orders: Array) -> None:
        self.la, self.is_schur, self.orders = la, step is steps.factor_schur, orders
        if len(outputs) == 1:
            function, inputs = steps.factor_hessenberg, [*orders, a]
            outputs = la.framework.run(job_for(function.sized if orders else function, ("Q",), inputs), inputs)
        self.h, self.q = outputs[:2]

    def _solve(self, x: Array, is_adjoint: bool) -> Array:
        return self.la.run(steps.solve_frame, (self.is_schur, is_adjoint), self.h, x, *self.orders)[0]

    def _anchors(self) -> Array:
        """For complex Schur vectors: the reciprocal of the component of each that is kept real, and else zeros."""
        la, xp = self.la, self.la.xp
        fixed = la.constant(self.q)
        rows = xp.argmax(xp.where(fixed.imag == 0, fixed.real, 0), -2)[..., None, :]
        places = (la.columns(fixed)[:, None] == rows) & (fixed.real > 0)
        return xp.where(places, la.over(xp.ones_like(fixed.real), xp.where(places, self.q.real, 1)), 0)

    def pull(self, gh: Array, gq: Array) -> Array:
        la, h, q = self.la, self.h, self.q
        pull = total(
            None if gq is None else la.product(q, gq, "CN"), None if gh is None else _commutator(la, adjoint(h), gh)
        )
        if self.is_schur and la.is_complex(h):
            phases = pull.diagonal(0, -2, -1).imag[..., None, :]
            pull = pull - 1j * la.product(q, la.times(self._anchors(), phases), "CN")
        return la.from_basis(q, total(gh, self._solve(pull, True)))

    def push(self, da: Array) -> Arrays:
        la, xp, h, q = self.la, self.la.xp, self.h, self.q
        moved = la.to_basis(q, da)
        turn = self._solve(moved, False)
        if self.is_schur and la.is_complex(h):
            phases = (self._anchors() * la.product(q, turn).imag).sum(-2)[..., None, :]
            turn = turn - 1j * xp.where(la.diagonal_mask(h), phases, 0)
        dh = moved + _commutator(la, h, turn)
        below = la.columns(h)[:, None] > la.columns(h)
        return xp.where(below & (h == 0), 0 * dh, dh), la.product(q, turn)


def _register(step: Any) -> None:
    def pull(la: Algebra, call: Call) -> Arrays:
        (a, *others), (gh, gq, *_) = call.inputs, (*call.cotangents, None)
        found = _Form(la, step, a, call.outputs).pull(gh, gq) if a.shape[-1] else la.xp.zeros_like(a)
        return found, *[None] * len(others)

    def push(la: Algebra, _: Job, call: tangents.Push) -> Arrays:
        return _Form(la, step, call.inputs[0], call.outputs).push(call.tangents[0])

    def pull_padded(call: sized._Padded) -> Arrays:
        gh, gq, *_ = (*(call.cut(g, "mm") for g in call.cotangents[:2]), None)
        found = _Form(call.la, step, call.inputs[0], call.outputs, call.sizes).pull(gh, gq)
        return call.settled(call.cut(found if call.la.is_complex(call.inputs[0]) else found.real, "mm"))

    def push_padded(la: Algebra, _: Job, call: tangents.Push) -> Arrays:
        padded = sized._Padded(la, step, Call(call.flags, call.inputs, call.outputs, ()), (), True)
        found = _Form(la, step, call.inputs[1], call.outputs, padded.sizes).push(padded.cut(call.tangents[1], "mm"))
        return [padded.cut(x, "mm") for x in found]

    rule(step)(pull)
    sized.RULES[step.sized] = step, pull_padded
    tangents.RULES.update({step: push, step.sized: push_padded})


_register(steps.factor_schur)
_register(steps.factor_hessenberg)
tangents.RULES[steps.solve_frame] = _push_frame
