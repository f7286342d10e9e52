"""What rules are written with: steps on arrays that have been checked already, masks, and new differentiable maps."""

import cmath
import functools
import importlib
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, cast

import numpy as np

from .._core import Function
from .._core import functions as steps
from .._frameworks import Array, Framework, job_for
from .._runtime import _settings

Arrays = Sequence[Array]


class Call(NamedTuple):
    """A job that has run. Of the outputs' cotangents, None stands for zero."""

    flags: Sequence[Any]
    inputs: Arrays
    outputs: Arrays
    cotangents: Arrays


Linear = Callable[[Arrays, Arrays, Arrays], Arrays]
"""Takes cotangents or tangents, of which None stands for zero, and then the results and the arrays of a map."""


class Map(NamedTuple):
    """A function with derivatives of its own."""

    value: Callable[..., Arrays]
    pull: Linear
    push: Linear | None
    varied: int
    """How many of its arrays have derivatives. The rest are aids."""
    broadcasts: bool = False
    """Whether it takes arrays whose batches differ by axes of length 1."""


Rule = Callable[["Algebra", Call], Arrays]
"""Gives the inputs' cotangents, with the batch's shape."""
RULES: dict[object, Rule] = {}


def rule(*served: object) -> Callable[[Rule], Rule]:
    def register(function: Rule) -> Rule:
        RULES.update(dict.fromkeys(served, function))
        return function

    return register


def adjoint(x: Array) -> Array:
    return x.mT.conj()


def total(*terms: Array) -> Array:
    """The sum of those that are not None; None if all are."""
    present = [term for term in terms if term is not None]
    return functools.reduce(operator.add, present) if present else None


def anywhere(mask: Array) -> Array:
    """For each item, as a matrix of one entry."""
    return mask.any((-2, -1))[..., None, None]


def with_rank(x: Array, rank: int) -> Array:
    return x if x.ndim == rank else x[(None,) * (rank - x.ndim)]


def summed_to(x: Array, shape: Sequence[int]) -> Array:
    if x.shape == shape:
        return x
    padded = (1,) * (x.ndim - len(shape)) + tuple(shape)
    axes = tuple(axis for axis in range(x.ndim) if padded[axis] != x.shape[axis])
    return (x.sum(axes) if axes else x).reshape(shape)


class Algebra:
    """Its arrays are stacks of matrices; an item's vector is a row, and its number a matrix of one entry."""

    def __init__(self, framework: Framework) -> None:
        self.framework, self.xp, self.dtype = framework, framework.xp, framework.dtype
        self._primitives = importlib.import_module(f".{framework.name.lower()}_primitives", __package__)
        self.constant: Callable[[Array], Array] = self._primitives.constant
        self.vjp: Callable[[Callable[..., Arrays], Arrays, Arrays], Arrays] = self._primitives.vjp

    def may(self, mask: Array) -> bool:
        """False only if the mask can be read now, and is set nowhere. It waits for a GPU."""
        return not self._primitives.is_readable(mask) or bool(mask.any())

    def marked(self, marks: Array) -> Array:
        """Where they are not zero, or None if they are seen to be zero without waiting."""
        return None if self._primitives.is_at_hand(marks) and not marks.any() else marks != 0

    def repair(self, mend: Callable[..., Array], hard: Array, x: Array, *sources: Array) -> Array:
        """``x``, but ``mend(self, *sources)`` for the ``hard`` items. It has no derivative.

        ``mend`` is a module's own function, and is not run if no item is hard. All arrays have one batch. It waits
        for a GPU.
        """
        return self._primitives.repair(self, mend, hard, x, sources)

    def define(
        self,
        value: Callable[..., Array],
        slopes: Callable[..., Arrays],
        inputs: Arrays,
        *fixed: Array,
        push: Callable[..., Array] | None = None,
    ) -> Array:
        """``y = value(*inputs, *fixed)``, whose inputs have the cotangents ``slopes(g, y, *inputs, *fixed)``.

        Its tangent is ``push(tangents, y, *inputs, *fixed)``, or else is found from the slopes. ``fixed`` are aids,
        such as a basis, which get no cotangent. Still they should not be made constants: a graph that PyTorch records
        keeps only ``value``, and differentiates that. The functions may enclose no array.
        """

        def pull(rates: Arrays, results: Arrays, arrays: Arrays) -> Arrays:
            return self.settle(slopes(rates[0], results[0], *arrays), arrays[:count], rates)

        def forward(tangents: Arrays, results: Arrays, arrays: Arrays) -> Arrays:
            return [cast(Any, push)(tangents, results[0], *arrays)]

        count, rank = len(inputs), max(x.ndim for x in (*inputs, *fixed))
        arrays = [with_rank(x, rank) for x in (*inputs, *fixed)]
        return self.apply(Map(lambda *arrays: [value(*arrays)], pull, push and forward, count), arrays)[0]

    def apply(self, new: Map, arrays: Arrays) -> Arrays:
        """The arrays have one number of batch axes."""
        settings = _settings.current.get()

        def resumed(function: Callable[..., Arrays]) -> Callable[..., Arrays]:
            def call(*arguments: Any) -> Arrays:
                with _settings.resumed(settings):
                    return function(*arguments)

            return call

        push = new.push or functools.partial(self.by_transposing, new.pull)
        found: Arrays = self._primitives.apply(new._replace(pull=resumed(new.pull), push=resumed(push)), arrays)
        return found

    def by_transposing(self, pull: Linear, tangents: Arrays, results: Arrays, arrays: Arrays) -> Arrays:
        """The tangents of the results. A pull is linear in its cotangents, so its own pull there is the push.

        It is taken at ones, as zeros would pass for an item that is not used; but not where a result is NaN.
        """
        xp, varied = self.xp, [at for at, tangent in enumerate(tangents) if tangent is not None]

        def pulled(*rates: Array) -> Arrays:
            found = pull(rates, results, arrays)
            return [xp.zeros_like(arrays[at]) if found[at] is None else found[at] for at in varied]

        marks = [0 * self.constant(y) for y in results]
        ones = [xp.where(xp.isnan(mark), 0, xp.ones_like(mark)) for mark in marks]
        return list(map(operator.add, self.vjp(pulled, ones, [tangents[at] for at in varied]), marks))

    def by_rule(self, step: object, call: Call) -> list[Array]:
        """The cotangent of each input of a call."""
        found = self.settle(RULES[step](self, call), call.inputs, call.cotangents)
        return [self.xp.zeros_like(given) if g is None else g for g, given in zip(found, call.inputs, strict=True)]

    def settle(self, found: Arrays, inputs: Arrays, cotangents: Arrays) -> list[Array]:
        """What a rule has found, in the inputs' shapes and types, and with zero for an item that is not used.

        Only what is not finite is replaced. The rest is zero already, and must keep its derivative in the cotangent.
        """
        present = {at: x for at, x in enumerate(found) if x is not None}
        cleared = _without_unused(self, [*present.values()], [g for g in cotangents if g is not None])
        settled: list[Array] = [None] * len(inputs)
        for at, x in zip(present, cleared, strict=True):
            is_real = self.is_complex(x) and not self.is_complex(inputs[at])
            settled[at] = summed_to(x.real if is_real else x, inputs[at].shape)
        return settled

    def times(self, x: Array, y: Array) -> Array:
        def slopes(g: Array, _: Array, x: Array, y: Array) -> Arrays:
            return self.times(g, y.conj()), self.times(g, x.conj())

        def push(tangents: Arrays, _: Array, x: Array, y: Array) -> Array:
            return total(*(self.times(t, other) for t, other in zip(tangents, (y, x), strict=True) if t is not None))

        return self.define(operator.mul, slopes, (x, y), push=push)

    def over(self, x: Array, y: Array) -> Array:
        def slopes(g: Array, quotient: Array, _: Array, y: Array) -> Arrays:
            slope = self.over(g, y.conj())
            return slope, -self.times(slope, quotient.conj())

        return self.define(operator.truediv, slopes, (x, y))

    def unless(self, x: Array, undefined: Array, source: Array, places: Array) -> Array:
        """``x``, but NaN for the ``undefined`` items, and with no derivative in ``source`` at ``places``."""

        def value(x: Array, _: Array, undefined: Array, __: Array) -> Array:
            return self.xp.where(undefined, math.nan, x)

        def slopes(g: Array, _: Array, __: Array, source: Array, undefined: Array, places: Array) -> Arrays:
            none = self.xp.where(places & anywhere(g != 0), math.nan, self.xp.zeros_like(source))
            return self.unless(g, undefined, source, places), none

        def push(tangents: Arrays, y: Array, _: Array, source: Array, undefined: Array, places: Array) -> Array:
            if tangents[1] is not None:
                undefined = undefined | anywhere(places & (tangents[1] != 0))
            return self.unless(self.xp.zeros_like(y) if tangents[0] is None else tangents[0], undefined, source, places)

        return self.define(value, slopes, (x, source), undefined, places, push=push)

    def unless_used(self, x: Array, g: Array, places: Array) -> Array:
        """``x``, which was found without the entries ``places`` of the cotangent ``g``, as those have no derivative.

        That they are zero here does not make them so nearby, so the next derivative asks again.
        """
        return self.unless(x, anywhere(places & (g != 0)), g, places)

    def held(self, places: Array, *arrays: Array) -> Arrays:
        """The arrays, as constants at ``places``.

        An output that has no derivative and is not used must be held, or the next order would find it used.
        """
        return [self.xp.where(places, self.constant(x), x) for x in arrays]

    def is_complex(self, x: Array) -> bool:
        return self.dtype(x).kind == "c"

    def epsilon(self, x: Array) -> float:
        return float(np.finfo(self.dtype(x)).eps)

    def largest(self, x: Array) -> Array:
        """The size of each item's largest entry. It is a constant, and the items are not empty."""
        return self.xp.amax(abs(self.constant(x)), (-2, -1))[..., None, None]

    def run(self, function: Function, flags: Sequence[object], *inputs: Array) -> Arrays:
        kinds = [kind for _, _, kind in function.inputs]
        dtype = self.dtype(inputs[0])
        arrays = [
            self.framework.convert(x, dtype) if kind == "scalar" else x for x, kind in zip(inputs, kinds, strict=False)
        ]
        return self.framework.run(job_for(function, tuple(flags), arrays), arrays)

    def product(self, left: Array, right: Array, transposes: str = "NN") -> Array:
        return self.run(steps.multiply, transposes, left, right)[0]

    def sandwich(self, left: Array, middle: Array, right: Array) -> Array:
        """``left @ middle.H @ right`` for three of one shape, through the smaller of the two squares."""
        if left.shape[-2] >= left.shape[-1]:
            return self.product(left, self.product(middle, right, "CN"))
        return self.product(self.product(left, middle, "NC"), right)

    def to_basis(self, v: Array, x: Array) -> Array:
        return self.product(self.product(v, x, "CN"), v)

    def from_basis(self, v: Array, x: Array) -> Array:
        return self.product(self.product(v, x), v, "NC")

    def solve(self, step: Function, flags: str, a: Array, b: Array) -> Array:
        return self.run(step, flags, a, b)[0]

    def solve_triangle(self, a: Array, b: Array, flags: str) -> Array:
        """``flags`` are the letters of ``uplo``, ``trans`` and ``diag``."""
        return self.solve(steps.solve_triangle, flags, a, b)

    def inverse(self, a: Array) -> Array:
        return self.run(steps.invert, (), a)[0]

    def thin_svd(self, a: Array) -> Arrays:
        """``s``, ``u`` and ``vh``."""
        return self.run(steps.singular_triplets, "T", a)[:3]

    def columns(self, x: Array) -> Array:
        """The index of each column."""
        return self.framework.arange(x, x.shape[-1])

    def diagonal_mask(self, x: Array) -> Array:
        """For square matrices with as many columns as ``x``."""
        places = self.columns(x)
        return places[:, None] == places

    def triangle(self, x: Array, uplo: str, strict: bool = False) -> Array:
        return self.xp.tril(x, -int(strict)) if uplo == "L" else self.xp.triu(x, int(strict))

    def halve_diagonal(self, x: Array) -> Array:
        return self.xp.where(self.diagonal_mask(x), x / 2, x)

    def from_triangle(self, a: Array, uplo: str) -> Array:
        """The Hermitian matrix that a triangle stands for."""
        half = self.triangle(a, uplo)
        return self.halve_diagonal(half + adjoint(half))

    def onto_triangle(self, g: Array, uplo: str) -> Array:
        """The cotangent of the triangle that stands for a Hermitian matrix, from that of the matrix."""
        return self.halve_diagonal(self.triangle(g + adjoint(g), uplo))


def _without_unused(la: Algebra, found: Arrays, cotangents: Arrays) -> Arrays:
    if not found:
        return found
    if all(map(la._primitives.is_at_hand, found)) and cmath.isfinite(total(*(x.sum() for x in found)).item()):
        return found
    zeros = [(g == 0).all(tuple(range(found[0].ndim - 2, g.ndim))) for g in cotangents]
    unused = functools.reduce(operator.and_, zeros)[..., None, None]
    return [la.xp.where(unused & anywhere(~la.xp.isfinite(x)), 0, x) for x in found]


algebra_of = functools.cache(Algebra)
