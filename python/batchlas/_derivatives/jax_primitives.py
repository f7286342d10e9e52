"""What ``Algebra`` needs from JAX."""

import functools
import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from .._frameworks import Array
from .._frameworks.jax_arrays import varying_alike
from .._runtime import _settings
from .algebra import Algebra, Arrays, algebra_of

constant = jax.lax.stop_gradient

# A long batch is repaired in up to this many rounds, so that a few hard items cost a fraction of it.
_ROUNDS = 16


def is_readable(x: Array) -> bool:
    """A job's backward pass is compiled, even if its caller is not."""
    return False


is_at_hand = is_readable


def is_final(arrays: Arrays) -> bool:
    """Whatever has been traced can be differentiated later."""
    return False


def _not_in_place(*arrays: object) -> bool:
    return False


clear_unused = fail_used = halve_diagonal = _not_in_place


def in_both_forms(la: Algebra, function: Callable[..., Any], arguments: tuple[object, ...]) -> Any:
    """The final form gives the value, and the other takes its place if that is differentiated."""
    leaves, tree = jax.tree.flatten(arguments)
    fixed, settings = [None if isinstance(x, jax.Array) else x for x in leaves], _settings.current.get()

    def run(algebra: Algebra, *arrays: Array) -> Any:
        remaining = iter(arrays)
        with _settings.resumed(settings):
            return function(algebra, *tree.unflatten([next(remaining) if x is None else x for x in fixed]))

    both = jax.custom_vjp(lambda *arrays: run(algebra_of(la.framework, True), *arrays))
    both.defvjp(lambda *arrays: jax.vjp(functools.partial(run, la), *arrays), lambda pull_back, g: pull_back(g))
    return both(*varying_alike([x for x in leaves if isinstance(x, jax.Array)]))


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
