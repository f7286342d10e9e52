"""Both modes for one call.

JAX finds a pull by transposing a push, but ours are each written out. So the push is a primitive, whose transpose is
the pull, and which is the push itself to every other transform.
"""

from collections.abc import Callable, Sequence
from typing import Any

import jax
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from .base import Array

Arrays = Sequence[Array]
Linear = Callable[[Arrays, Arrays, Arrays], Arrays]
"""Takes cotangents or tangents, of which None stands for zero, and then the results and the inputs of a call."""


def zero_tangent(x: Array) -> Any:
    return ad.Zero(jax.typeof(x).to_tangent_aval())


def _is_zero(x: Any) -> bool:
    return isinstance(x, ad.Zero) or x.dtype == jax.dtypes.float0


class _Derivative:
    """Its operands are a call's results, its inputs, and the tangents of those that are ``moved``."""

    def __init__(self, pull: Linear, push: Linear, varying: Sequence[int], sizes: Sequence[int], moved: Sequence[int]):
        self.pull, self.push, self.varying, self.moved = pull, push, varying, moved
        self.results, self.inputs, self.varied = sizes

    def __repr__(self) -> str:
        return f"tangents{tuple(self.varying)}"

    def __call__(self, *operands: Array) -> list[Array]:
        known = self.results + self.inputs
        tangents = list(map(dict(zip(self.moved, operands[known:], strict=True)).get, range(self.varied)))
        found = self.push(tangents, operands[: self.results], operands[self.results : known])
        return [jax.numpy.zeros_like(operands[at]) if found[at] is None else found[at] for at in self.varying]

    def transpose(self, cotangents: Arrays, operands: Arrays) -> list[Array]:
        """JAX's cotangents are the conjugates of the rules'."""
        known = self.results + self.inputs
        rates = {at: g.conj() for at, g in zip(self.varying, cotangents, strict=True) if not _is_zero(g)}
        if not rates:
            return [None] * len(operands)
        found = self.pull(
            list(map(rates.get, range(self.results))), operands[: self.results], operands[self.results : known]
        )
        pairs = zip(self.moved, operands[known:], strict=True)
        wanted = [found[at] if ad.is_undefined_primal(tangent) else None for at, tangent in pairs]
        return [*[None] * known, *(None if g is None else g.conj() for g in wanted)]


def tangents_of(
    pull: Linear, push: Linear, varying: Sequence[int], results: Arrays, inputs: Arrays, tangents: Sequence[Any]
) -> list[Any]:
    """Of all the results, of which only the ``varying`` ones can have one."""
    moved = [at for at, tangent in enumerate(tangents) if not _is_zero(tangent)]
    found = list(map(zero_tangent, results))
    if moved and varying:
        derivative = _Derivative(pull, push, varying, (len(results), len(inputs), len(tangents)), moved)
        pushed = _push.bind(*results, *inputs, *(tangents[at] for at in moved), derivative=derivative)
        for at, tangent in zip(varying, pushed, strict=True):
            found[at] = tangent
    return found


def _push_again(operands: Arrays, tangents: Sequence[Any], *, derivative: _Derivative) -> Any:
    moved = {at: tangent for at, tangent in enumerate(tangents) if not _is_zero(tangent)}

    def call(values: dict[int, Array]) -> list[Array]:
        return derivative(*(values.get(at, x) for at, x in enumerate(operands)))

    return jax.jvp(call, ({at: operands[at] for at in moved},), (moved,))


def _map(operands: Arrays, mapped: Sequence[int | None], *, derivative: _Derivative) -> tuple[Arrays, list[int]]:
    return jax.vmap(derivative, tuple(mapped))(*operands), [0] * len(derivative.varying)


_push = Primitive("batchlas_tangents")
_push.multiple_results = True
_push.def_impl(lambda *operands, derivative: derivative(*operands))
_push.def_abstract_eval(lambda *operands, derivative: [operands[at].to_tangent_aval() for at in derivative.varying])
mlir.register_lowering(_push, mlir.lower_fun(lambda *operands, derivative: derivative(*operands)))
ad.primitive_jvps[_push] = _push_again
ad.primitive_transposes[_push] = lambda cotangents, *operands, derivative: derivative.transpose(cotangents, operands)
batching.primitive_batchers[_push] = _map
