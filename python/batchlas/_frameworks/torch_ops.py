"""Jobs as PyTorch custom ops, for autograd, torch.compile and torch.vmap.

One op serves every job. It takes the job as a literal, without its batch, which follows from the inputs.
"""

import ast
import functools
import importlib
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from .. import _derivatives, _steps
from .._errors import failure
from .base import Array, Job, MutableFramework
from .torch_arrays import FRAMEWORK


def _describe(job: Job) -> str:
    if not all(isinstance(flag, str | int | float | None) for flag in job.flags):
        raise NotImplementedError("batchlas.sparse takes no tensor that is traced or needs a gradient")
    outputs = tuple((tuple(map(int, shape)), dtype.name) for shape, dtype in job.outputs)
    return repr((job.step.__module__.removeprefix("batchlas"), job.step.__name__, job.flags, outputs))


@functools.lru_cache(maxsize=1024)
def _parse(description: str) -> Job:
    module, name, flags, outputs = ast.literal_eval(description)
    step = getattr(importlib.import_module("batchlas" + module), name)
    return Job(step, flags, (), tuple((shape, np.dtype(dtype)) for shape, dtype in outputs))


def _job(description: str, inputs: Sequence[Array]) -> Job:
    return _parse(description)._replace(batch=tuple(torch.broadcast_shapes(*(x.shape[:-2] for x in inputs))))


def _execute(description: str, inputs: list[torch.Tensor]) -> list[torch.Tensor]:
    job = _job(description, inputs)
    if job.step is _steps.solve_with_lu:  # Pivots cannot be shared or strided, and a transform may have made them so.
        inputs = [*inputs[:2], inputs[2].expand(*job.batch, -1, -1).contiguous()]
    return list(MutableFramework.run(FRAMEWORK, job, [x.detach().resolve_conj().resolve_neg() for x in inputs]))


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


class _Differentiable(torch.autograd.Function):  # type: ignore[misc]
    """Unlike a formula that is registered with the op, it works under ``torch.func`` too."""

    generate_vmap_rule = True

    @staticmethod
    def forward(description: str, *inputs: Array) -> tuple[Array, ...]:
        return tuple(_run(description, list(inputs)))

    @staticmethod
    def setup_context(context: Any, arguments: tuple[Any, ...], outputs: tuple[Array, ...]) -> None:
        context.description, context.count = arguments[0], len(arguments) - 1
        context.set_materialize_grads(False)
        context.save_for_backward(*arguments[1:], *outputs)

    @staticmethod
    def backward(context: Any, *cotangents: Array) -> tuple[Array, ...]:
        if all(g is None for g in cotangents):
            return (None,) * int(1 + context.count)
        saved, job = context.saved_tensors, _parse(context.description)
        _derivatives.require_rule(job)
        inputs, outputs = saved[: context.count], saved[context.count :]
        found: list[Array] = _derivatives.pull_back(FRAMEWORK, job, inputs, outputs, cotangents)
        return None, *found


def run_tracked(job: Job, inputs: Sequence[Array]) -> Sequence[Array]:
    outputs: Sequence[Array] = _Differentiable.apply(_describe(job), *inputs)
    return outputs
