"""Jobs as PyTorch custom ops, for autograd, torch.compile and torch.vmap.

One op serves every job. It takes the job's description, which holds the settings that the call was made under.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import _C

from .. import _derivatives
from .._core import Function
from .._runtime import _settings
from .._runtime._errors import failure
from .base import Array, Job, MutableFramework
from .descriptions import describe, has_plain_flags, parse
from .plans import as_job_inputs, plan
from .torch_arrays import FRAMEWORK, _is_traced, are_plain, with_memory
from .torch_transforms import Arrays, Operation, apply, has_tangents, over_prototype_batches


def _job(description: str, inputs: Sequence[Array]) -> Job:
    return parse(description)[0]._replace(batch=tuple(torch.broadcast_shapes(*(x.shape[:-2] for x in inputs))))


def _execute(description: str, inputs: list[torch.Tensor]) -> list[torch.Tensor]:
    if has_tangents():
        raise NotImplementedError("a call of batchlas in a recorded graph has no derivative in forward mode")
    job = _job(description, inputs)
    with _settings.resumed(parse(description)[1]):
        return list(MutableFramework.run(FRAMEWORK, job, [with_memory(x.detach()) for x in inputs]))


def _shape(description: str, inputs: list[Array]) -> list[Array]:
    job = _job(description, inputs)
    batches = [tuple(inputs[at].shape[:-2]) for at in job.like] or [job.batch] * len(job.outputs)
    pairs = zip(batches, job.outputs, strict=True)
    return [FRAMEWORK.empty(inputs[0], batch + shape, dtype) for batch, (shape, dtype) in pairs]


def _mapped(
    run: Callable[[Arrays], Arrays], like: Sequence[int], length: int, axes: Any, inputs: Arrays
) -> list[Array]:
    """The mapped axis becomes the first of the batch. Each place along it has a gradient of its own."""
    moved = [
        x.movedim(axis, 0) if axis is not None else x.expand(length if at in like else 1, *x.shape)
        for at, (x, axis) in enumerate(zip(inputs, axes, strict=True))
    ]
    rank = max(x.ndim for x in moved)
    outputs = run([x if x.ndim == rank else x[(slice(None), *[None] * (rank - x.ndim))] for x in moved])
    return [outputs[index].reshape(moved[at].shape) for index, at in enumerate(like)] or list(outputs)


def _map(context: Any, axes: Any, description: str, inputs: list[Array]) -> tuple[list[Array], list[int]]:
    outputs = _mapped(partial(_run, description), parse(description)[0].like, context.batch_size, axes[1], inputs)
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


def _pull_back(
    job: Job, settings: _settings.Settings, saved: Sequence[Array], wanted: Sequence[bool], cotangents: Sequence[Array]
) -> list[Array]:
    """``saved`` has the inputs, and then the outputs."""
    count = len(wanted)
    if all(g is None for g in cotangents):
        return [None] * count
    _derivatives.require_rule(job)
    # With create_graph a second derivative is to come. But torch.func always records, whether one comes or not.
    compiled = not torch.is_grad_enabled() or _C._are_functorch_transforms_active() or any(map(_is_transformed, saved))

    def rule(*cotangents: Array) -> list[Array]:
        call = _derivatives.Call(job.flags, saved[:count], saved[count:], cotangents)
        found = _derivatives.pull_back(FRAMEWORK, job, call, wanted, compiled)
        return [torch.zeros_like(x) if g is None and batched else g for g, x in zip(found, saved, strict=False)]

    batched = any(g is not None and _C._functorch.is_legacy_batchedtensor(g) for g in cotangents)
    with _settings.resumed(settings):
        return list(over_prototype_batches(rule, cotangents))


def _is_transformed(x: Array) -> bool:
    return x is not None and bool(_C._functorch.is_functorch_wrapped_tensor(x))


def _keep(ctx: Any, inputs: tuple[str, list[Array]], output: list[Array]) -> None:
    ctx.description, ctx.wanted = inputs[0], [x.requires_grad for x in inputs[1]]
    ctx.set_materialize_grads(False)
    ctx.save_for_backward(*inputs[1], *output)


# A recorded graph holds the op itself.
_run.register_autograd(
    lambda ctx, cotangents: (None, _pull_back(*parse(ctx.description), ctx.saved_tensors, ctx.wanted, cotangents)),
    setup_context=_keep,
)


class _Direct(torch.autograd.Function):  # type: ignore[misc]
    """For a public function's own arguments and results, with one call of the library each way and no job."""

    @staticmethod
    def forward(ctx: Any, request: tuple[Function, tuple[object, ...], bool, list[Any]], *arrays: Array) -> Any:
        function, flags, check, report = request
        settings = _settings.current.get()
        results = FRAMEWORK.library.call(function, flags, arrays, check, FRAMEWORK.stream(arrays[0]), settings, True)
        if results is None:
            return None
        if check:
            report.append(results.pop())
        ctx.call = function, flags, settings
        ctx.set_materialize_grads(False)
        ctx.save_for_backward(*arrays, *_derivatives.backward.used_outputs(function, results))
        return tuple(results)

    @staticmethod
    def backward(ctx: Any, *cotangents: Array) -> tuple[Array, ...]:
        (function, flags, settings), saved, wanted = ctx.call, ctx.saved_tensors, ctx.needs_input_grad[1:]
        if not torch.is_grad_enabled() and are_plain(cotangents):
            step, stream = _derivatives.backward.BACKWARD[function], FRAMEWORK.stream(saved[0])
            current = _settings.current.get()
            settings = settings if current is settings else settings.then(current)
            found = FRAMEWORK.library.pull_back(function, step, flags, saved, cotangents, wanted, stream, settings)
            return None, *found
        arrays = saved[: len(wanted)]
        job = plan(function, flags, FRAMEWORK, arrays, as_matrices=False)[0]
        outputs, rates = (
            [x if x is None else x.reshape(job.batch + shape) for x, (shape, _) in zip(each, job.outputs, strict=True)]
            for each in (saved[len(wanted) :], cotangents)
        )
        found = _pull_back(job, settings, [*as_job_inputs(function, arrays), *outputs], wanted, rates)
        return None, *(g if g is None else g.reshape(x.shape) for g, x in zip(found, arrays, strict=True))


# Function.apply itself only looks for transforms, of which there are none.
_apply_direct = super(torch.autograd.Function, _Direct).apply


def call_recorded(function: Function, flags: tuple[object, ...], arrays: Sequence[Array], check: bool) -> Any:
    """``Framework.call`` for plain tensors that need a gradient."""
    if not _derivatives.backward.is_compiled(function, flags, max(map(torch.Tensor.dim, arrays)) - 2):
        return None
    report: list[Any] = []
    if arrays[0].requires_grad and (other := _derivatives.backward.keeping_more(function, flags, arrays)):
        try:
            results = _apply_direct((other[0], other[1], check, report), *arrays)
        except ValueError:  # It is raised again under the name of the function that was called.
            return None
        return None if results is None else [*results[: other[2]], *report]
    results = _apply_direct((function, flags, check, report), *arrays)
    return None if results is None else [*results, *report]


def _run_tracked(job: Job, inputs: Arrays) -> Arrays:
    def pull(cotangents: Arrays, outputs: Arrays, inputs: Arrays) -> Arrays:
        return _pull_back(job, settings, [*inputs, *outputs], [x.requires_grad for x in inputs], cotangents)

    def mapped(length: int, axes: Any, inputs: Arrays) -> Arrays:
        return _mapped(partial(_run_tracked, job._replace(batch=(length, *job.batch))), job.like, length, axes, inputs)

    def value(inputs: Arrays) -> Arrays:
        if any(map(_is_traced, inputs)):
            return _run(describe(job, settings), list(inputs))  # type: ignore[no-any-return]
        return MutableFramework.run(FRAMEWORK, job, list(map(with_memory, inputs)))

    def push(tangents: Arrays, outputs: Arrays, inputs: Arrays) -> Arrays:
        return _derivatives.push_forward(FRAMEWORK, job, inputs, outputs, tangents)

    settings = _settings.current.get()
    return apply(Operation(value, mapped, pull, push), inputs)


def run_tracked(job: Job, inputs: Sequence[Array]) -> Sequence[Array]:
    if not has_plain_flags(job):
        raise NotImplementedError("batchlas.sparse takes no tensor that is traced or needs a gradient")
    # Under vmap, what is kept of a shared matrix would be kept for each item.
    if torch.is_grad_enabled() and inputs[0].requires_grad and not _C._are_functorch_transforms_active():
        return _derivatives.backward.run_keeping_more(_run_tracked, job, inputs)
    return _run_tracked(job, inputs)


# The rules have an op of their own, which a graph from a cache or a file may hold.
_derivatives.algebra_of(FRAMEWORK)
