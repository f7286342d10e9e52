"""The derivative of each step, in both modes, for PyTorch and JAX alike.

A first derivative is one job of the library (``backward``). The rules here give it in a form that has derivatives.
A first tangent comes from a rule in ``tangents``, and every later one from the rules here, by transposing them.

The cotangent of ``z`` is ``dL/dRe z + i dL/dIm z``. Rules keep to two invariants, from which the rest follows:

- Whatever is not linear in them is a step that has a rule, or is made by ``Algebra.define``. So they can be
  differentiated again, and at every order an item whose cotangent is zero contributes zero, even if it holds NaN.
- They branch on values only through ``Algebra.may``, ``marked`` and ``repair``, so they can be traced.
"""

from collections.abc import Sequence
from typing import cast

from .._core import Function
from .._core import functions as steps
from .._frameworks import Array, Framework, Job
from . import (  # noqa: F401
    backward,
    banded,
    determinants,
    factors,
    functions,
    general,
    matrix_functions,
    norms,
    passes,
    pivoted,
    pseudoinverse,
    qr,
    schur,
    sized,
    solves,
    spectra,
    tangents,
    tridiagonal,
)
from .algebra import RULES, Arrays, Call, Map, algebra_of, summed_to, with_rank

__all__ = ["RULES", "Call", "algebra_of", "backward", "pull_back", "push_forward", "require_rule", "varying"]

# Their results are constants, so no cotangent reaches them.
_CONSTANT = (
    *passes.STEPS,
    *(each for step in (steps.count_signs, steps.count_values, steps.find_non_finite) for each in (step, step.sized)),
)


def require_rule(job: Job) -> None:
    if not any(
        job.step in known for known in (RULES, sized.RULES, tridiagonal.DENSE, backward.SECOND_ORDER, _CONSTANT)
    ):
        name = job.step.__name__.removeprefix("sized_").replace("_", " ")
        raise NotImplementedError(f"batchlas has no derivative for this call ({name}); stop the gradient before it")


def pull_back(framework: Framework, job: Job, call: Call, wanted: Sequence[bool], compiled: bool) -> list[Array]:
    """The cotangent of each input, in its own shape; it may be None if it is zero or not ``wanted``."""
    la = algebra_of(framework)
    if job.step in backward.SECOND_ORDER:
        return list(backward.SECOND_ORDER[job.step](la, call))
    if job.step in tridiagonal.DENSE:
        dense, inputs = tridiagonal.restated(la, job, call.inputs)
        found = pull_back(framework, dense, Call(dense.flags, inputs, *call[2:]), [True] * len(inputs), compiled)[-1]
        return tridiagonal.diagonals(la, found, call.inputs)
    if job.step in sized.RULES:
        return sized.pull_back(la, job.step, call, wanted, compiled)
    if compiled and backward.takes(job, call.cotangents):
        return backward.gradients(framework, job, call, wanted)
    return la.by_rule(job.step, call)


def varying(job: Job) -> list[int]:
    """The outputs that have derivatives. The others are counts, constants and aids."""
    if job.step in _CONSTANT:
        return []
    step = sized.RULES[job.step][0] if job.step in sized.RULES else job.step
    shown = range(len(job.outputs)) if job.like else tangents.shown(step, job.flags)
    return [at for at, (shape, dtype) in enumerate(job.outputs) if at in shown and dtype.kind != "i" and 0 not in shape]


def push_forward(framework: Framework, job: Job, inputs: Arrays, outputs: Arrays, moves: Arrays) -> list[Array]:
    """The tangent of each output, or None for zero, from those of the inputs."""
    require_rule(job)
    la, shown = algebra_of(framework), varying(job)
    kinds = [axes for _, axes, _ in cast(Function, job.step).inputs]
    moves = [
        None if kind == "number" or 0 in x.shape[-2:] else t for t, x, kind in zip(moves, inputs, kinds, strict=False)
    ]
    moved = [at for at, tangent in enumerate(moves) if tangent is not None]
    if not (moved and shown):
        return [None] * len(outputs)
    if job.like:
        return backward.tangents_of_gradients(la, job, inputs, moves)
    rank, count, known = max(x.ndim for x in inputs), len(inputs), len(inputs) + len(outputs)

    def apart(arrays: Arrays) -> tangents.Push:
        given = dict(zip(moved, arrays[known:], strict=True))
        return tangents.Push(job.flags, arrays[:count], arrays[count:known], list(map(given.get, range(count))))

    def value(*arrays: Array) -> Arrays:
        found = tangents.by_rule(la, job, apart(arrays))
        # The tangent of what is not finite is NaN.
        return [found[at] + 0 * arrays[count + at] for at in shown]

    def pull(rates: Arrays, _: Arrays, arrays: Arrays) -> Arrays:
        """It is the job's own pull for the tangents, and the derivative of that along them for the rest."""
        cotangents = list(map(dict(zip(shown, rates, strict=True)).get, range(len(outputs))))
        axes = arrays[0].ndim - 2
        batch = next(g for g in rates if g is not None).shape[:axes]
        whole = [la.xp.broadcast_to(x, (*batch, *x.shape[axes:])) for x in arrays]
        places = [at for at in range(count) if kinds[at] != "number" and la.dtype(whole[at]).kind != "i"]
        places += [count + at for at in shown]

        def pulled(*values: Array) -> Arrays:
            given = dict(zip(places, values, strict=False))
            _, own_inputs, own_outputs, own_moves = apart([given.get(at, x) for at, x in enumerate(whole)])
            call, wanted = Call(job.flags, own_inputs, own_outputs, cotangents), [t is not None for t in own_moves]
            found = pull_back(framework, job, call, wanted, compiled=True)
            return [la.xp.zeros_like(whole[at]) if found[at] is None else found[at] for at in moved]

        slopes = dict(zip(places, la.vjp(pulled, [whole[at] for at in places], whole[known:]), strict=True))
        slopes |= dict(enumerate(pulled(), known))
        return [summed_to(slopes[at], x.shape) if at in slopes else None for at, x in enumerate(arrays)]

    arrays = [*(with_rank(x, rank) for x in inputs), *outputs, *(with_rank(moves[at], rank) for at in moved)]
    found = dict(zip(shown, la.apply(Map(value, pull, None, len(arrays), broadcasts=True), arrays), strict=True))
    return list(map(found.get, range(len(outputs))))
