"""What ``Algebra`` needs from PyTorch."""

import math
from collections.abc import Callable
from typing import Any, cast

import torch

from .._frameworks import Array, Job, torch_transforms
from .._frameworks.descriptions import describe, parse
from .._frameworks.torch_arrays import FRAMEWORK, _is_traced
from .._runtime import _settings
from .algebra import Algebra, Arrays, Map, algebra_of, anywhere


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
    records = torch.is_grad_enabled()

    def gradients(*own: Array) -> tuple[Array, Arrays]:
        pairs = [(y, g) for y, g in zip(function(*own), cotangents, strict=True) if y.requires_grad]
        if not pairs:
            return own[0], list(map(torch.zeros_like, own))
        results, rates = zip(*pairs, strict=True)
        return own[0], list(torch.autograd.grad(results, own, rates, True, records, materialize_grads=True))

    if torch.is_inference_mode_enabled() or any(map(_is_traced, (*arrays, *cotangents))):
        # The backward pass runs inside the transform. After it, a further one would meet its tensors as strays.
        return torch.func.vjp(gradients, *arrays, has_aux=True)[2]  # type: ignore[no-any-return]
    with torch.enable_grad():  # Without a transform, each call inside takes a fraction of the time.
        return gradients(*(x.view_as(x) if x.requires_grad else x.detach().requires_grad_() for x in arrays))[1]


def apply(new: Map, arrays: Arrays) -> Arrays:
    def mapped(length: int, axes: Any, arrays: Arrays) -> Arrays:
        pairs, own = zip(arrays, axes, strict=True), 1 if new.broadcasts else length
        results = apply(new, [x.expand(own, *x.shape) if at is None else x.movedim(at, 0) for x, at in pairs])
        return [y if len(y) == length else y.expand(length, *y.shape[1:]) for y in results]

    def pull(rates: Arrays, results: Arrays, arrays: Arrays) -> Arrays:
        return torch_transforms.over_prototype_batches(lambda *rates: new.pull(rates, results, arrays), rates)

    def push(tangents: Arrays, results: Arrays, arrays: Arrays) -> Arrays:
        if new.push is None or all(tangent is None for tangent in tangents[: new.varied]):
            return [None] * len(results)
        return new.push(tangents[: new.varied], results, arrays)

    if not any(map(FRAMEWORK.is_tracked, arrays[: new.varied])):
        return new.value(*arrays)
    return torch_transforms.apply(torch_transforms.Operation(lambda x: new.value(*x), mapped, pull, push), arrays)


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
