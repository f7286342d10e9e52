"""What ``Algebra`` needs from JAX."""

import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from .._frameworks import Array
from .._frameworks.jax_arrays import varying_alike
from .._frameworks.jax_tangents import tangents_of, zero_tangent
from .algebra import Algebra, Arrays, Map

constant = jax.lax.stop_gradient

# A long batch is repaired in up to this many rounds, so that a few hard items cost a fraction of it.
_ROUNDS = 16


def is_readable(x: Array) -> bool:
    """A job's backward pass is compiled, even if its caller is not."""
    return False


is_at_hand = is_readable


def vjp(function: Callable[..., Arrays], arrays: Arrays, cotangents: Arrays) -> Arrays:
    return [x.conj() for x in jax.vjp(function, *arrays)[1]([g.conj() for g in cotangents])]


def apply(new: Map, arrays: Arrays) -> Arrays:
    arrays = varying_alike(arrays)
    results = new.value(*_attach.bind(*arrays, map=None, count=len(arrays)))
    return _attach.bind(*results, *arrays, map=new, count=len(results))  # type: ignore[no-any-return]


def _attached_jvp(operands: Arrays, tangents: Arrays, *, map: Map | None, count: int) -> tuple[Arrays, Arrays]:
    results, arrays = _attach.bind(*operands, map=map, count=count), operands[count:]
    if map is None or map.push is None:
        return results, [zero_tangent(y) for y in results]
    return results, tangents_of(map.pull, map.push, range(count), results, arrays, tangents[count : count + map.varied])


def _attached_vmap(axis: Any, operands: Arrays, mapped: Any, **parameters: Any) -> tuple[Arrays, Any]:
    if parameters["map"] is None or all(at is None for at in mapped):
        return _attach.bind(*operands, **parameters), mapped[: parameters["count"]]
    pairs = zip(operands, mapped, strict=True)
    moved = [batching.bdim_at_front(x, at, axis.size, axis.explicit_mesh_axis) for x, at in pairs]
    return _attach.bind(*moved, **parameters), [0] * parameters["count"]


# It passes on its first operands, which are the results of a map at the others, with the derivatives of that map. With
# no map they are constants.
_attach = Primitive("batchlas_derivatives")
_attach.multiple_results = True
_attach.def_impl(lambda *operands, map, count: operands[:count])
_attach.def_abstract_eval(lambda *operands, map, count: operands[:count])
mlir.register_lowering(_attach, lambda context, *operands, map, count: operands[:count])
ad.primitive_jvps[_attach] = _attached_jvp
batching.fancy_primitive_batchers[_attach] = _attached_vmap


def repair(la: Algebra, mend: Callable[..., Array], hard: Array, x: Array, sources: Arrays) -> Array:
    """In a loop, for under ``vmap`` a conditional would compute both of its branches."""
    count, (hard, x) = math.prod(x.shape[:-2]), varying_alike([hard, x, *sources])[:2]

    def mend_all(state: Arrays) -> Arrays:
        left, x = state
        return left & ~hard, jnp.where(left, mend(la, *(jnp.where(left, source, 0) for source in sources)), x)

    def mend_some(state: Arrays) -> Arrays:
        left, x = state
        chosen = jnp.nonzero(left[..., 0, 0], size=count // _ROUNDS, fill_value=x.shape[:-2])
        mended = mend(la, *(source[chosen] for source in sources))
        return left.at[chosen].set(False, mode="drop"), x.at[chosen].set(mended, mode="drop")

    # Picking items would gather a stack that is spread over several devices.
    picks = isinstance(count, int) and count >= _ROUNDS and jax.device_count() == 1
    return jax.lax.while_loop(lambda state: state[0].any(), mend_some if picks else mend_all, (hard, x))[1]
