"""What ``Algebra`` needs from JAX."""

import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from .._frameworks import Array
from .._frameworks.jax_arrays import varying_alike
from .algebra import Algebra, Arrays

constant = jax.lax.stop_gradient

# A long batch is repaired in up to this many rounds, so that a few hard items cost a fraction of it.
_ROUNDS = 16


def is_readable(x: Array) -> bool:
    """A job's backward pass is compiled, even if its caller is not."""
    return False


is_at_hand = is_readable


def vjp(function: Callable[..., Arrays], arrays: Arrays, cotangents: Arrays) -> Arrays:
    return [x.conj() for x in jax.vjp(function, *arrays)[1]([g.conj() for g in cotangents])]


def define(value: Callable[..., Array], slopes: Callable[..., Arrays], inputs: Arrays, fixed: Arrays) -> Array:
    defined = jax.custom_vjp(lambda *arrays: value(*arrays))

    def forward(*arrays: Array) -> tuple[Array, object]:
        y = defined(*arrays)
        return y, (y, *arrays)

    def backward(kept: Any, g: Array) -> tuple[Array, ...]:
        # JAX's cotangents are the conjugates of the rules'.
        found = [None if x is None else x.conj() for x in slopes(g.conj(), *kept)]
        return *found, *[None] * (len(kept) - 1 - len(found))

    defined.defvjp(forward, backward)
    return defined(*varying_alike([*inputs, *map(constant, fixed)]))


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
