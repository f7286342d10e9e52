"""Jobs as PyTorch custom ops, for autograd, torch.compile and torch.vmap.

One op serves every job. It takes the job's description, which holds the settings that the call was made under.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import _C

from .. import _derivatives
from .._runtime import _settings
from .._runtime._errors import failure
from .base import Array, Job, MutableFramework
from .descriptions import describe, has_plain_flags, parse
from .torch_arrays import FRAMEWORK, _is_traced, with_memory


def _job(description: str, inputs: Sequence[Array]) -> Job:
    return parse(description)[0]._replace(batch=tuple(torch.broadcast_shapes(*(x.shape[:-2] for x in inputs))))


def _execute(description: str, inputs: list[torch.Tensor]) -> list[torch.Tensor]:
    job = _job(description, inputs)
    with _settings.resumed(parse(description)[1]):
        return list(MutableFramework.run(FRAMEWORK, job, [with_memory(x.detach()) for x in inputs]))


def _shape(description: str, inputs: list[Array]) -> list[Array]:
    job = _job(description, inputs)
    return [FRAMEWORK.empty(inputs[0], job.batch + shape, dtype) for shape, dtype in job.outputs]


def _map(context: Any, axes: Any, description: str, inputs: list[Array]) -> tuple[list[Array], list[int]]:
    """The mapped axis becomes the first of the batch."""
    moved = [x[None] if axis is None else x.movedim(axis, 0) for x, axis in zip(inputs, axes[1], strict=True)]
    rank = max(x.ndim for x in moved)
    outputs = _run(description, [x[(slice(None), *[None] * (rank - x.ndim))] for x in moved])
    return outputs, [0] * len(outputs)


_run = torch.library.custom_op("batchlas::run", _execute, mutates_args=())
_run.register_fake(_shape)
_run.register_vmap(_map)


def _raise_failures(info: torch.Tensor, reason: str) -> torch.Tensor:
    if (failed := MutableFramework.failures(FRAMEWORK, info.contiguous())) is not None:
        raise failure(reason, failed)
    return info.new_zeros(info.shape, dtype=torch.bool)


check = torch.library.custom_op("batchlas::check", _raise_failures, mutates_args=(), tags=[torch.Tag.cudagraph_unsafe])
check.register_fake(lambda info, reason: info.new_empty(info.shape, dtype=torch.bool))
check.register_vmap(lambda context, axes, info, reason: (check(info.movedim(axes[0], 0), reason), 0))


def over_prototype_batches(function: Callable[..., Any], arrays: Sequence[Array], level: int = 1) -> Sequence[Array]:
    """``function(*arrays)`` for cotangents that ``is_grads_batched`` has batched, as ``vectorize=True`` does.

    That is an older form of torch.vmap, which takes no custom ops. So its batches become those of torch.vmap.
    """
    if not any(x is not None and _C._functorch.is_legacy_batchedtensor(x) for x in arrays):
        return function(*arrays)  # type: ignore[no-any-return]
    given = [at for at, x in enumerate(arrays) if x is not None]
    stacks = [torch._remove_batch_dim(arrays[at], level, 1, 0) for at in given]
    (length,) = torch.broadcast_shapes(*(x.shape[:1] for x in stacks))

    def mapped(*items: Array) -> Any:
        by_place = dict(zip(given, items, strict=True))
        return function(*map(by_place.get, range(len(arrays))))

    stacks = [x.expand(length, *x.shape[1:]) for x in stacks]
    return [torch._add_batch_dim(x, 0, level) for x in over_prototype_batches(torch.vmap(mapped), stacks, level + 1)]


def _keep(ctx: Any, job: Job, settings: _settings.Settings, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
    ctx.job, ctx.settings, ctx.count = job, settings, len(inputs)
    ctx.set_materialize_grads(False)
    ctx.save_for_backward(*inputs, *outputs)


def _pull_back(ctx: Any, cotangents: Sequence[Array]) -> list[Array]:
    if all(g is None for g in cotangents):
        return [None] * ctx.count
    saved, job = ctx.saved_tensors, ctx.job
    _derivatives.require_rule(job)

    def rule(*cotangents: Array) -> list[Array]:
        return _derivatives.pull_back(FRAMEWORK, job, saved[: ctx.count], saved[ctx.count :], cotangents)

    with _settings.resumed(ctx.settings):
        return list(over_prototype_batches(rule, cotangents))


# A recorded graph holds the op itself.
_run.register_autograd(
    lambda ctx, cotangents: (None, _pull_back(ctx, cotangents)),
    setup_context=lambda ctx, inputs, output: _keep(ctx, *parse(inputs[0]), inputs[1], output),
)


class _Differentiable(torch.autograd.Function):  # type: ignore[misc]
    """Unlike the formula that is registered with the op, it works under ``torch.func`` too."""

    generate_vmap_rule = True

    @staticmethod
    def forward(description: str, *inputs: Array) -> tuple[Array, ...]:
        return tuple(_run(description, list(inputs)))

    @staticmethod
    def setup_context(ctx: Any, arguments: tuple[Any, ...], outputs: tuple[Array, ...]) -> None:
        _keep(ctx, *parse(arguments[0]), arguments[1:], outputs)

    @staticmethod
    def backward(ctx: Any, *cotangents: Array) -> tuple[Array, ...]:
        return None, *_pull_back(ctx, cotangents)


class _Eager(torch.autograd.Function):  # type: ignore[misc]
    """For a call that only needs a gradient. With neither the op nor ``setup_context``, it takes far less time."""

    @staticmethod
    def forward(ctx: Any, job: Job, *inputs: Array) -> tuple[Array, ...]:
        outputs = tuple(MutableFramework.run(FRAMEWORK, job, inputs))
        _keep(ctx, job, _settings.current.get(), inputs, outputs)
        return outputs

    backward = staticmethod(_Differentiable.backward)


def takes_functions(inputs: Sequence[Array]) -> bool:
    """Neither torch.jit.trace nor torch.func.functionalize takes an autograd.Function."""
    return not (_C._is_tracing() or any(type(x) is torch.Tensor and torch._is_functional_tensor(x) for x in inputs))


def run_tracked(job: Job, inputs: Sequence[Array]) -> Sequence[Array]:
    if not has_plain_flags(job):
        raise NotImplementedError("batchlas.sparse takes no tensor that is traced or needs a gradient")
    if not any(map(_is_traced, inputs)):
        return _Eager.apply(job, *inputs)  # type: ignore[no-any-return]
    description = describe(job, _settings.current.get())
    bare = not takes_functions(inputs)
    outputs: Sequence[Array] = _run(description, list(inputs)) if bare else _Differentiable.apply(description, *inputs)
    return outputs


# The rules have an op of their own, which a graph from a cache or a file may hold.
_derivatives.algebra_of(FRAMEWORK)
