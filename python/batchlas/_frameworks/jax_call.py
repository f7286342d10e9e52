"""A job as a JAX primitive, which XLA runs through our custom call.

XLA owns the outputs and the scratch, keeps the inputs alive, and lends its stream. All inputs of the primitive have the
same number of batch axes, along which each is either whole or of length 1.
"""

import atexit
import functools
import itertools
import json
import math
import threading
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import jax
from jax._src.export._export import _CUSTOM_CALL_TARGETS_GUARANTEED_STABLE
from jax.extend.core import Primitive
from jax.interpreters import batching, mlir, xla
from jax.sharding import NamedSharding, PartitionSpec

from .. import _core
from .._runtime._settings import Settings
from .base import Array, Job
from .descriptions import describe, parse
from .jax_split import Split, device_count

_TARGET = "batchlas_run"


class Slot:
    """Holds flags that cannot be written into a program, such as a sparse matrix. The program has only the number.

    JAX's caches keep a primitive's parameters, so whatever may yet run the program must keep the slot.
    """

    taken: "weakref.WeakValueDictionary[int, Slot]" = weakref.WeakValueDictionary()
    _fresh = itertools.count(1)
    _lock = threading.RLock()

    def __init__(self, flags: tuple[object, ...], one_run: bool = False) -> None:
        """A slot for one run has a negative number that is used again, so that a loop over matrices compiles once."""
        self.flags = flags
        with self._lock:
            self.number = next(n for n in (itertools.count(-1, -1) if one_run else self._fresh) if n not in self.taken)
            self.taken[self.number] = self


def _flags(job: Job, slot: int | None) -> tuple[object, ...]:
    return job.flags if slot is None else Slot.taken[slot].flags


@functools.lru_cache(maxsize=1024)
def _read(attribute: str) -> tuple[Job, Settings, int | None, int]:
    description, slot, inputs = json.loads(attribute)
    return *parse(description), slot, inputs


def _compiled_job(attribute: str) -> tuple[object, ...]:
    job, settings, slot, _ = _read(attribute)
    return (job.step, job.flags, settings) if isinstance(job.step, _core.Function) and slot is None else ()


def _execute(attribute: str, stream: int, allocate: Callable[[int], object], buffers: list[_core.XlaBuffer]) -> None:
    job, settings, slot, inputs = _read(attribute)
    batch = buffers[inputs].shape[: len(buffers[0].shape) - 2]
    job._replace(flags=_flags(job, slot)).execute(
        (batch, stream, settings, allocate), buffers[:inputs], buffers[inputs:]
    )


def _batch(inputs: Sequence[Any]) -> tuple[Any, ...]:
    """Lengths may be symbolic."""
    along_axes = zip(*(x.shape[:-2] for x in inputs), strict=True)
    return tuple(next((length for length in lengths if length != 1), 1) for lengths in along_axes)


def _stack_type(inputs: Sequence[Any], item: Sequence[int], dtype: Any) -> Any:
    """The type of a stack with whole items, whose batch is that of the inputs and is spread as theirs is."""
    like = next((x for x in inputs if not x.sharding.mesh.empty), inputs[0])
    specs = [(*x.sharding.spec, *[None] * x.ndim) for x in inputs]
    spread = [next((spec[axis] for spec in specs if spec[axis] is not None), None) for axis in range(like.ndim - 2)]
    sharding = NamedSharding(like.sharding.mesh, PartitionSpec(*spread, *[None] * len(item)))
    return like.update(shape=(*_batch(inputs), *item), dtype=dtype, weak_type=False, sharding=sharding)


def _output_types(*inputs: Any, job: Job, **_: object) -> list[Any]:
    sources = [(inputs[at],) for at in job.like] or [inputs] * len(job.outputs)
    return [_stack_type(source, *output) for source, output in zip(sources, job.outputs, strict=True)]


def _run_now(*inputs: Array, job: Job, settings: Settings, slot: int | None) -> Any:
    if slot is None:
        return xla.apply_primitive(primitive, *inputs, job=job, settings=settings, slot=None)
    held = Slot(_flags(job, slot), one_run=True)
    return jax.block_until_ready(xla.apply_primitive(primitive, *inputs, job=job, settings=settings, slot=held.number))


def _map(axis: Any, inputs: Sequence[Array], mapped: Sequence[int | None], **parameters: Any) -> tuple[Any, Any]:
    """The mapped axis becomes the first of the batch."""
    if all(at is None for at in mapped):
        outputs = primitive.bind(*inputs, **parameters)
        return outputs, [None] * len(outputs)
    moved = [x[None] if at is None else jax.numpy.moveaxis(x, at, 0) for x, at in zip(inputs, mapped, strict=True)]
    for at in parameters["job"].like:  # Each place along the axis has a gradient of its own.
        moved[at] = batching.bdim_at_front(inputs[at], mapped[at], axis.size, axis.explicit_mesh_axis)
    outputs = primitive.bind(*moved, **parameters)
    return outputs, [0] * len(outputs)


def _rehearse(platform: str, job: Job, settings: Settings, inputs: Sequence[Any], outputs: Sequence[Any]) -> None:
    """Raises whatever the call would, which from inside a computation would lose its type."""
    device = "cpu" if platform == "cpu" else f"cuda:{jax.local_devices(backend=platform)[0].local_hardware_id}"
    views = [_core.DeviceArray(device, x.shape, x.dtype.name, placeholder=True) for x in (*inputs, *outputs)]
    job.execute((job.batch, 0, settings, lambda _: None), views[: len(inputs)], views[len(inputs) :])


def _parts(job: Job, inputs: Sequence[Any], devices: int) -> list[int]:
    """How many items a shared operand is given along each axis. A step in Python needs one stride, which may be 0."""
    batch = _batch(inputs)
    if not isinstance(job.step, _core.Function):
        return list(batch)
    shared = [any(x.shape[axis] != length for x in inputs) for axis, length in enumerate(batch)]
    return [math.gcd(length, devices) if cut and length else length for length, cut in zip(batch, shared, strict=True)]


def _lower(platform: str, context: Any, *operands: Any, job: Job, settings: Settings, slot: int | None) -> Any:
    module, inputs, outputs = context.module_context, context.avals_in, context.avals_out
    batch, exporting = _batch(inputs), module.lowering_parameters.for_export
    if slot is not None and slot > 0:
        if exporting:
            raise NotImplementedError("jax.export cannot store the sparse matrix of a call of batchlas.sparse")
        module.add_keepalive(Slot.taken[slot])
    static = all(isinstance(length, int) for x in (*inputs, *outputs) for length in x.shape)
    devices = device_count(module.axis_context) if static and len(batch) > 0 else 1
    split, parts = devices > 1, _parts(job, inputs, devices) if devices > 1 else batch

    def as_passed(x: Any) -> Any:
        shared = not split and (isinstance(job.step, _core.Function) or all(length == 1 for length in x.shape[:-2]))
        if shared or x.shape[:-2] == batch:
            return x
        lengths = [own if own == length else part for own, length, part in zip(x.shape, batch, parts, strict=False)]
        return _stack_type(inputs, x.shape[-2:], x.dtype).update(shape=(*lengths, *x.shape[-2:]))

    passed = list(map(as_passed, inputs))
    written = _output_types(*passed, job=job) if job.like else outputs

    def broadcast(*arrays: Array) -> list[Array]:
        return [
            x
            if x.shape == to.shape
            else jax.lax.broadcast_in_dim(x, to.shape, range(x.ndim), out_sharding=_explicit(to))
            for x, to in zip(arrays, passed, strict=True)
        ]

    operands = mlir.lower_fun(broadcast, multiple_results=True)(context.replace(avals_out=passed), *operands)
    if static and not exporting:
        seen = (inputs, outputs) if isinstance(job.step, _core.Function) else (passed, written)
        _rehearse(platform, job._replace(batch=batch, flags=_flags(job, slot)), settings, *seen)
    description = describe(job._replace(outputs=()), settings)
    attribute, call = json.dumps([description, slot, len(passed)]), context.replace(avals_in=passed, avals_out=written)
    if not split:
        return jax.ffi.ffi_lowering(_TARGET)(call, *operands, job=attribute)
    results = Split(batch, parts).call(_TARGET, call, operands, job=attribute)

    def summed(*arrays: Array) -> list[Array]:
        """The gradient of an operand that was broadcast."""
        return [
            x.sum([axis for axis in range(x.ndim) if x.shape[axis] != to.shape[axis]], keepdims=True)
            for x, to in zip(arrays, outputs, strict=True)
        ]

    return mlir.lower_fun(summed)(context.replace(avals_in=written), *results) if job.like else results


def _explicit(x: Any) -> Any:
    return x.sharding if any(axes is not None for axes in x.sharding.spec) else None


primitive = Primitive("batchlas")
primitive.multiple_results = True
primitive.def_impl(_run_now)
primitive.def_abstract_eval(_output_types)
batching.fancy_primitive_batchers[primitive] = _map

for _platform, _handler in _core.xla_handlers.items():
    jax.ffi.register_ffi_target(_TARGET, _handler, _platform)
    mlir.register_lowering(primitive, functools.partial(_lower, _platform.lower()), _platform.lower())
jax.ffi.register_ffi_target_as_batch_partitionable(_TARGET)
_CUSTOM_CALL_TARGETS_GUARANTEED_STABLE.add(_TARGET)
_core.set_xla_runner(_execute, _compiled_job)
atexit.register(_core.set_xla_runner, None, None)
