"""The backward passes that the library has compiled. Each is a job, whose own derivative is that of the rule here."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, cast

from .._core import Function
from .._core import functions as steps
from .._frameworks import Array, Framework, Job, job_for
from .algebra import Algebra, Arrays, Call, Rule, total

# What each output is to a backward pass: "d" if it is differentiated, "c" if it is a constant aid, and "-" if unused.
_OUTPUTS = {
    steps.multiply: "-",
    steps.mirror_lower: "-",
    steps.factor_cholesky: "d",
    steps.solve_general: "d",
    steps.solve_keeping_factors: "dccc",
    steps.solve_positive: "d",
    steps.solve_with_cholesky: "d",
    steps.solve_triangle: "d",
    steps.solve_with_lu: "d",
    steps.factor_lu: "dc",
    steps.factor_any_lu: "dc",
    steps.unpack_lu: "---",
    steps.invert: "d",
    steps.invert_with_cholesky: "d",
    steps.whole_power: "-",
    steps.exponential: "-",
    steps.determinant: "c",
    steps.log_determinant: "d-",
    steps.determinant_keeping_factors: "dcccc",
    steps.factor_qr: "d-d",
    steps.eigenvalues: "-",
    steps.eigenpairs: "dd",
    steps.generalised_eigenvalues: "-",
    steps.generalised_eigenpairs: "dd",
    steps.function_of_spectrum: "ccc",
    steps.singular_values: "-",
    steps.singular_triplets: "ddd",
    steps.polar_factors: "d-ccc",
    steps.pseudo_inverse: "dc",
    steps.least_squares: "dc--",
    steps.norm: "c",
    steps.power_norm: "d",
    steps.condition: "c",
}
BACKWARD: dict[object, Function] = {step: getattr(steps, step.__name__ + "_backward") for step in _OUTPUTS}

# These outputs have a cotangent only in a recorded graph of a backward pass, or have no derivative.
_HIDDEN: dict[object, slice] = {
    steps.factor_qr: slice(1, 2),
    steps.function_of_spectrum: slice(1, 3),
    steps.polar_factors: slice(2, 5),
}

_WITH_VECTORS: dict[object, Function] = {
    steps.eigenvalues: steps.eigenpairs,
    steps.generalised_eigenvalues: steps.generalised_eigenpairs,
}
_BY_LU = steps.solve_general, steps.determinant, steps.log_determinant
_MOST_SOLVED_AGAIN = 64
"""Up to this order the kernels hold an item in the cache or on chip, so that factorising it again is cheap."""

# As src/linalg/adjoints/layout.hh lays out the flags and the operands.
_FLAGS, _FIRST_OUTPUT, _FIRST_COTANGENT, _PLACES = 3, 3, 8, 12
_MOST_AXES = 8
"""Of a batch over which the library can sum a gradient, as in src/passes/stacks.hh."""
_AS_MATRIX = (...,), (..., None, slice(None)), (..., None, None)


def is_compiled(step: object, flags: Sequence[object], batch_axes: int) -> bool:
    """The reflectors of a QR factorisation are not, nor the extreme entry of a vector."""
    if step is steps.power_norm and math.isinf(cast(float, flags[0])):
        return False
    return step in BACKWARD and batch_axes <= _MOST_AXES and not (step is steps.factor_qr and flags[0] == "H")


def keeping_more(step: object, flags: tuple[object, ...], inputs: Arrays) -> tuple[Function, Any, int] | None:
    """A function whose further outputs spare the backward pass a decomposition, its flags, and the step's outputs."""
    if step is steps.singular_values:
        return steps.singular_triplets, ("T",), 1
    if step in _WITH_VECTORS and len(flags) == 1:
        return _WITH_VECTORS[step], flags, 1
    if step in (steps.general_eigenvalues, steps.general_eigenpairs) and flags[0] != 2:
        return steps.general_eigenpairs, (2, flags[0]), 1 + cast(int, flags[0])
    if step not in _BY_LU or inputs[0].ndim < 2:
        return None
    *batch, _, order = inputs[0].shape
    if type(order) is not int or order <= _MOST_SOLVED_AGAIN:
        return None
    if step is steps.solve_general:
        return (steps.solve_keeping_factors, flags, 1) if tuple(inputs[1].shape[:-2]) in ((), tuple(batch)) else None
    return steps.determinant_keeping_factors, (step is steps.log_determinant,), 1 + (step is steps.log_determinant)


def run_keeping_more(run: Callable[[Job, Arrays], Arrays], job: Job, inputs: Arrays) -> Arrays:
    """The outputs of a job that is to be differentiated."""
    if (other := keeping_more(job.step, job.flags, inputs)) is None:
        return run(job, inputs)
    step, flags, count = other
    shapes = job_for(step, flags, inputs).outputs
    outputs = run(job._replace(step=step, flags=flags, outputs=shapes + job.outputs[count:]), inputs)
    return [*outputs[:count], *outputs[len(shapes) :]]


def takes(job: Job, cotangents: Arrays) -> bool:
    hidden = cotangents[_HIDDEN.get(job.step, slice(0))]
    return is_compiled(job.step, job.flags, len(job.batch)) and all(g is None for g in hidden)


def used_outputs(step: Any, outputs: Arrays) -> list[Array]:
    """With None for the others."""
    return [None if role == "-" else x for role, x in zip(_OUTPUTS[step], outputs, strict=False)]


def gradients(framework: Framework, job: Job, call: Call, wanted: Sequence[bool]) -> list[Array]:
    """Of the inputs that are wanted, and else None."""
    inputs, outputs, step = call.inputs, used_outputs(job.step, call.outputs), BACKWARD[job.step]
    rank, given = max(x.ndim for x in inputs), {}
    for first, arrays in ((0, inputs), (_FIRST_OUTPUT, outputs), (_FIRST_COTANGENT, call.cotangents[: len(outputs)])):
        for place, x in enumerate(arrays, first):
            if x is not None:
                given[place] = framework.convert(x if first == 0 else x[_AS_MATRIX[rank - x.ndim]], framework.dtype(x))
    # A cut-off, which is a number, has no gradient.
    kinds = [axes for _, axes, _ in cast(Function, job.step).inputs]
    like = tuple(at for at in range(len(inputs)) if wanted[at] and kinds[at] != "number")
    if not like:
        return [None] * len(inputs)
    flags = *(*job.flags, *[None] * _FLAGS)[:_FLAGS], sum(1 << at for at in like), sum(1 << at for at in given)
    shapes = tuple((tuple(inputs[at].shape[-2:]), framework.dtype(inputs[at])) for at in like)
    batch = tuple(given[max(given)].shape[:-2])
    found = dict(zip(like, framework.run(Job(step, flags, batch, shapes, like), [*given.values()]), strict=True))
    return [found[at].reshape(x.shape) if at in found else None for at, x in enumerate(inputs)]


def _as_results(forward: Function, flags: Sequence[object], arrays: dict[int, Array], first: int) -> list[Array]:
    """The outputs or the cotangents among the operands of a backward pass, in the shapes that the function gives."""
    inputs = [x for place, x in arrays.items() if place < _FIRST_OUTPUT]
    return [
        None if (x := arrays.get(first + at)) is None else x.reshape((*x.shape[:-2], *item))
        for at, (item, _) in enumerate(job_for(forward, tuple(flags), inputs).outputs)
    ]


def _places(present: int) -> list[int]:
    return [place for place in range(_PLACES) if present >> place & 1]


def _second_order(forward: Function, la: Algebra, call: Call) -> Arrays:
    """Differentiates the rule of the forward function."""
    *flags, wanted, present = call.flags
    places, roles = _places(present), _OUTPUTS[forward]
    count = sum(place < _FIRST_OUTPUT for place in places)
    like = [at for at in range(count) if wanted >> at & 1]
    rates = {at: h for at, h in zip(like, call.cotangents, strict=True) if h is not None}
    arrays = dict(zip(places, call.inputs, strict=True))
    aids = {_FIRST_OUTPUT + at for at, role in enumerate(roles) if role == "c"}
    varied = [place for place, x in arrays.items() if place not in aids and la.dtype(x).kind != "i"]

    def first_order(*values: Array) -> list[Array]:
        given = {place: la.constant(x) for place, x in arrays.items()} | dict(zip(varied, values, strict=True))
        outputs, cotangents = (_as_results(forward, flags, given, first) for first in (_FIRST_OUTPUT, _FIRST_COTANGENT))
        found = la.by_rule(forward, Call(flags, [given[at] for at in range(count)], outputs, cotangents))
        return [found[at] for at in rates]

    slopes = dict(zip(varied, la.vjp(first_order, [arrays[place] for place in varied], [*rates.values()]), strict=True))
    return [slopes.get(place) for place in places]


SECOND_ORDER: dict[object, Rule] = {BACKWARD[step]: functools.partial(_second_order, step) for step in _OUTPUTS}
_FORWARD: dict[object, Function] = {BACKWARD[step]: step for step in _OUTPUTS}


def tangents_of_gradients(la: Algebra, job: Job, operands: Arrays, tangents: Arrays) -> list[Array]:
    """A Hessian is symmetric, so the tangents of the inputs act as cotangents of the gradients do.

    What reaches the outputs that way goes back through the function once more, with the tangents of the cotangents.
    """
    forward, (*flags, _, present) = _FORWARD[job.step], cast(Any, job.flags)
    arrays, moves = (dict(zip(_places(present), each, strict=True)) for each in (operands, tangents))
    inputs, kinds = [x for at, x in arrays.items() if at < _FIRST_OUTPUT], [axes for _, axes, _ in forward.inputs]
    moved = [at for at in range(len(inputs)) if moves[at] is not None and kinds[at] != "number"]
    slopes: dict[int, Array] = {}
    if moved:
        call = Call((*flags, sum(1 << at for at in moved), present), operands, (), [moves[at] for at in moved])
        slopes = dict(zip(arrays, _second_order(forward, la, call), strict=True))
    rates = {
        _FIRST_COTANGENT + at: total(moves.get(_FIRST_COTANGENT + at), slopes.get(_FIRST_OUTPUT + at))
        for at in range(len(_OUTPUTS[forward]))
    }
    found: Arrays = [None] * len(inputs)
    if any(g is not None for g in rates.values()):
        outputs = _as_results(forward, flags, arrays, _FIRST_OUTPUT)
        call = Call(flags, inputs, outputs, _as_results(forward, flags, arrays | rates, _FIRST_COTANGENT))
        found = gradients(
            la.framework, Job(forward, tuple(flags), (), ()), call, [at in job.like for at in range(len(inputs))]
        )
    return [total(slopes.get(at), found[at]) for at in job.like]
