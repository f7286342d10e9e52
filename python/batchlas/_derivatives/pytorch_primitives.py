"""What ``Algebra`` needs from PyTorch."""

import math
from collections.abc import Callable
from typing import Any, cast

import torch

from .._frameworks import Array, Job
from .._frameworks.descriptions import describe, parse
from .._frameworks.torch_arrays import FRAMEWORK, _custom_ops, _is_traced
from .._runtime import _settings
from .algebra import Algebra, Arrays, algebra_of, anywhere


def constant(x: Array) -> Array:
    return x.detach() if x.requires_grad or _is_traced(x) else x


def _is_captured(x: Array) -> bool:
    """By a CUDA graph, in which not even a custom op may look at values."""
    return bool(x.is_cuda and torch.cuda.is_current_stream_capturing())


def is_readable(x: Array) -> bool:
    return not (_is_traced(x) or _is_captured(x))


def is_at_hand(x: Array) -> bool:
    """Readable without waiting."""
    return bool(x.is_cpu) and not _is_traced(x)


def vjp(function: Callable[..., Arrays], arrays: Arrays, cotangents: Arrays) -> Arrays:
    found: Arrays = torch.func.vjp(function, *arrays)[1](list(cotangents))
    return found


class _Defined(torch.autograd.Function):  # type: ignore[misc]
    generate_vmap_rule = True

    @staticmethod
    def forward(value: Callable[..., Array], _: object, *arrays: Array) -> Array:
        found = value(*arrays)
        return found.view_as(found) if any(found is x for x in arrays) else found

    @staticmethod
    def setup_context(context: Any, arguments: tuple[Any, ...], output: Array) -> None:
        context.slopes = arguments[1]
        context.set_materialize_grads(False)
        context.save_for_backward(output, *arguments[2:])

    @staticmethod
    def backward(context: Any, g: Array) -> tuple[Array, ...]:
        saved = context.saved_tensors
        found = () if g is None else _custom_ops().over_prototype_batches(lambda g: context.slopes(g, *saved), [g])
        return None, None, *found, *[None] * (len(saved) - 1 - len(found))


def define(value: Callable[..., Array], slopes: Callable[..., Arrays], inputs: Arrays, fixed: Arrays) -> Array:
    if torch.is_grad_enabled() and any(map(FRAMEWORK.is_tracked, inputs)) and _custom_ops().takes_functions(inputs):
        return _Defined.apply(value, slopes, *inputs, *fixed)
    return value(*inputs, *fixed)


def repair(la: Algebra, mend: Callable[..., Array], hard: Array, x: Array, sources: Arrays) -> Array:
    arrays = hard, x, *sources
    if any(map(_is_traced, arrays)):
        return _repair_later(describe(Job(mend, (), (), ()), _settings.current.get()), list(arrays))
    return _repair_now(la, mend, *arrays)


def _repair_now(la: Algebra, mend: Callable[..., Array], hard: Array, x: Array, *sources: Array) -> Array:
    if _is_captured(x):
        return torch.where(hard, mend(la, *sources), x)
    if not hard.any():
        return x
    chosen, mended = hard[..., 0, 0], x.clone()
    mended[chosen] = mend(la, *(source[chosen] for source in sources))
    return mended


def _execute(description: str, arrays: list[torch.Tensor]) -> torch.Tensor:
    job, settings = parse(description)
    with _settings.resumed(settings):
        mended = _repair_now(algebra_of(FRAMEWORK), cast(Any, job.step), *(x.detach() for x in arrays))
    return mended.clone(memory_format=torch.contiguous_format)


def _map(context: Any, axes: Any, description: str, arrays: list[Array]) -> tuple[Array, int]:
    pairs = zip(arrays, axes[1], strict=True)
    moved = [x.expand(context.batch_size, *x.shape) if axis is None else x.movedim(axis, 0) for x, axis in pairs]
    return _repair_later(description, moved), 0


_repair_later = torch.library.custom_op(
    "batchlas::repair", _execute, mutates_args=(), tags=[torch.Tag.cudagraph_unsafe]
)
_repair_later.register_fake(lambda description, arrays: arrays[1].new_empty(arrays[1].shape))
_repair_later.register_vmap(_map)


def _keep_mask(ctx: Any, inputs: tuple[str, list[Array]], output: Array) -> None:
    ctx.count = len(inputs[1])
    ctx.save_for_backward(inputs[1][0])


def _pull_back(ctx: Any, g: Array) -> tuple[None, list[Array]]:
    """For a recorded graph, which has lost the slopes of ``define``. An item that was mended has no derivative."""
    found = torch.where(ctx.saved_tensors[0] & anywhere(g != 0), math.nan, g)
    return None, [None, found, *[None] * (ctx.count - 2)]


_repair_later.register_autograd(_pull_back, setup_context=_keep_mask)
