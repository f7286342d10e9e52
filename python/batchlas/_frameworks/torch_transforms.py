"""Takes a call down through the transforms of ``torch.func``, one level at a time.

An autograd.Function gets there too, but PyTorch then makes a class and walks several trees for each level of each call,
which takes several times as long as a small call itself.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch._C import _functorch
from torch._functorch.pyfunctorch import coerce_cinterpreter
from torch._functorch.utils import enable_single_level_autograd_function
from torch.autograd import forward_ad

from .base import Array

Arrays = Sequence[Array]
Linear = Callable[[Arrays, Arrays, Arrays], Arrays]
"""Takes cotangents or tangents, of which None stands for zero, and then the outputs and the inputs of a call."""


class Operation(NamedTuple):
    value: Callable[[Arrays], Arrays]
    """Gives the outputs. Under a tracer that takes no autograd.Function, it must leave them differentiable."""
    mapped: Callable[[int, Sequence[int | None], Arrays], Arrays]
    """Applies the operation with one more axis, of this length, which is at these places and first in each output."""
    pull: Linear
    push: Linear


def over_prototype_batches(function: Callable[..., Any], arrays: Arrays, level: int = 1) -> Arrays:
    """``function(*arrays)`` for cotangents that ``is_grads_batched`` has batched, as ``vectorize=True`` does.

    That is an older form of torch.vmap, which takes no custom ops. So its batches become those of torch.vmap.
    """
    if not any(x is not None and _functorch.is_legacy_batchedtensor(x) for x in arrays):
        return function(*arrays)  # type: ignore[no-any-return]
    given = [at for at, x in enumerate(arrays) if x is not None]
    stacks = [torch._remove_batch_dim(arrays[at], level, 1, 0) for at in given]
    (length,) = torch.broadcast_shapes(*(x.shape[:1] for x in stacks))

    def mapped(*items: Array) -> Any:
        by_place = dict(zip(given, items, strict=True))
        return function(*map(by_place.get, range(len(arrays))))

    stacks = [x.expand(length, *x.shape[1:]) for x in stacks]
    return [torch._add_batch_dim(x, 0, level) for x in over_prototype_batches(torch.vmap(mapped), stacks, level + 1)]


def has_tangents() -> bool:
    """Whether forward mode is at work. It is not inside an autograd.Function, which has rules of its own."""
    return bool(forward_ad._current_level >= 0 and torch._C._is_fwd_grad_enabled())


def _is_inexact(x: Array) -> bool:
    return bool(x.is_floating_point() or x.is_complex())


class _Applied(torch.autograd.Function):  # type: ignore[misc]
    """An operation for autograd and ``forward_ad``."""

    @staticmethod
    def forward(ctx: Any, operation: Operation, *inputs: Array) -> tuple[Array, ...]:
        outputs = tuple(y.view_as(y) if any(y is x for x in inputs) else y for y in operation.value(inputs))
        ctx.operation, ctx.count = operation, len(outputs)
        ctx.set_materialize_grads(False)
        ctx.mark_non_differentiable(*(y for y in outputs if not _is_inexact(y)))
        ctx.save_for_backward(*outputs, *inputs)
        ctx.save_for_forward(*outputs, *inputs)
        return outputs

    @staticmethod
    def backward(ctx: Any, *rates: Array) -> tuple[Array, ...]:
        saved, count = ctx.saved_tensors, ctx.count
        found = ctx.operation.pull(rates, saved[:count], saved[count:]) if any(g is not None for g in rates) else ()
        return None, *found, *[None] * (len(saved) - count - len(found))

    @staticmethod
    def jvp(ctx: Any, _: None, *tangents: Array) -> tuple[Array, ...]:
        outputs, inputs = ctx.saved_tensors[: ctx.count], ctx.saved_tensors[ctx.count :]

        def push(*tangents: Array) -> list[Array]:
            found = ctx.operation.push(tangents, outputs, inputs)
            return [torch.zeros_like(y) if t is None else t for t, y in zip(found, outputs, strict=True)]

        return tuple(t if _is_inexact(t) else None for t in over_prototype_batches(push, tangents))


class _AtOneLevel(torch.autograd.function._SingleLevelFunction):  # type: ignore[misc]
    forward = staticmethod(_Applied.forward)
    backward = staticmethod(_Applied.backward)


def _below_vmap(interpreter: Any, level: int, operation: Operation, inputs: Arrays) -> Arrays:
    inputs, axes = zip(*(_functorch._unwrap_batched(x, level) for x in inputs), strict=True)
    with interpreter.lower():
        if all(axis is None for axis in axes):
            return apply(operation, inputs)
        outputs = operation.mapped(interpreter.batch_size(), axes, inputs)
    return [_functorch._add_batch_dim(y, 0, level) for y in outputs]


def _below_grad(interpreter: Any, level: int, operation: Operation, inputs: Arrays) -> Arrays:
    modes = torch.is_grad_enabled(), torch._C._is_fwd_grad_enabled()

    def call(inputs: Arrays) -> Arrays:
        """A function turns both modes off, but the levels below must see its call."""
        inner = [_functorch._unwrap_for_grad(x, level) for x in inputs]
        with torch.set_grad_enabled(modes[0]), forward_ad._set_fwd_grad_enabled(modes[1]), interpreter.lower():
            outputs = apply(operation, inner)
        return [_functorch._wrap_for_grad(y, level) for y in outputs]

    if not (modes[0] and any(_functorch.maybe_get_level(x) == level and x.requires_grad for x in inputs)):
        return call(inputs)
    with enable_single_level_autograd_function():
        return _AtOneLevel.apply(operation._replace(value=call), *map(interpreter._cptr.lift, inputs))  # type: ignore[no-any-return]


def _below_jvp(interpreter: Any, level: int, operation: Operation, inputs: Arrays) -> Arrays:
    """A compiled graph enters forward mode without telling the module ``forward_ad``."""
    is_on = torch._C._is_fwd_grad_enabled()

    def parts(x: Array) -> Arrays:
        is_dual = is_on and _functorch.maybe_get_level(x) == level and _is_inexact(x)
        pair = torch._unpack_dual(x, 0) if is_dual else (x, None)
        return [part if part is None else _functorch._unwrap_for_grad(part, level) for part in pair]

    primals, tangents = zip(*map(parts, inputs), strict=True)
    is_nested = sum(each.key() == interpreter.key() for each in _functorch.get_interpreter_stack()) > 1
    with forward_ad._set_fwd_grad_enabled(is_nested and is_on), interpreter.lower():
        outputs = apply(operation, primals)
        is_moved = any(tangent is not None for tangent in tangents)
        moves = operation.push(tangents, outputs, primals) if is_moved else [None] * len(outputs)
    pairs = zip((_functorch._wrap_for_grad(y, level) for y in outputs), moves, strict=True)
    return [y if t is None else torch._make_dual(y, _functorch._wrap_for_grad(t, level), 0) for y, t in pairs]


_BELOW = {
    _functorch.TransformType.Vmap: _below_vmap,
    _functorch.TransformType.Grad: _below_grad,
    _functorch.TransformType.Jvp: _below_jvp,
}


def _alive(x: Array) -> Array:
    """Without the wrappers of the transforms that have ended."""
    while _functorch.is_dead_tensor_wrapper(x):
        x = _functorch.unwrap_if_dead(x)
    return x


def apply(operation: Operation, inputs: Arrays) -> Arrays:
    """Neither torch.jit.trace nor torch.func.functionalize takes an autograd.Function."""
    inputs, innermost = list(map(_alive, inputs)), _functorch.peek_interpreter_stack()
    if innermost is not None and innermost.key() in _BELOW:
        return _BELOW[innermost.key()](coerce_cinterpreter(innermost), innermost.level(), operation, inputs)
    # Under a dispatch mode, forward mode may be at work unannounced.
    is_recorded = has_tangents() or (torch._C._len_torch_dispatch_stack() > 0 and torch._C._is_fwd_grad_enabled())
    is_recorded = is_recorded or (torch.is_grad_enabled() and any(x.requires_grad for x in inputs))
    if not is_recorded or innermost is not None or torch._C._is_tracing() or any(map(_is_functionalized, inputs)):
        return operation.value(inputs)
    return _Applied.apply(operation, *inputs)  # type: ignore[no-any-return]


def _is_functionalized(x: Array) -> bool:
    return type(x) is torch.Tensor and torch._is_functional_tensor(x)


def innermost_tensor(x: Array) -> Array:
    """What the transforms have wrapped. Their mapped axes are among its own."""
    while _functorch.is_gradtrackingtensor(x) or _functorch.is_batchedtensor(x):
        x = _functorch.get_unwrapped(x)
    return x
