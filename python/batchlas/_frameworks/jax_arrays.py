"""JAX. Its arrays are immutable and it has no current stream, so an op runs as an FFI call inside a computation.

XLA then owns the outputs and the scratch, keeps the inputs alive, and lends its stream.
"""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax._src.core import trace_state_clean
from jax.custom_derivatives import SymbolicZero
from jax.experimental.buffer_callback import buffer_callback
from numpy.typing import NDArray

from .. import _core, _derivatives, _settings
from .._errors import failure
from .base import BYTE, Array, DType, Framework, Job, Shape

_DLPACK_CPU = 1
_Inputs = tuple[tuple[Shape, DType], ...]


def _is_traced(array: Array) -> bool:
    return isinstance(array, jax.core.Tracer)


def _scratch_bytes(job: Job, settings: _settings.Settings, device: str, inputs: _Inputs) -> int:
    """Also raises whatever the call would, which from inside a computation would lose its type."""
    arrays = [*inputs] + [(job.batch + shape, dtype) for shape, dtype in job.outputs]
    placeholders = [_core.DeviceArray(device, shape, dtype.name, placeholder=True) for shape, dtype in arrays]
    return job.step((job.batch, 0, settings, lambda _: None), *job.flags, *placeholders)


def _execute(job: Job, settings: _settings.Settings, context: Any, results: Sequence[Any], *inputs: Any) -> None:
    *outputs, scratch = results
    # Under vmap every buffer has gained leading axes, and the scratch may not be what the longer batch needs.
    batch = scratch.shape[:-1] + job.batch
    stream = 0 if scratch.__dlpack_device__()[0] == _DLPACK_CPU else context.stream

    def allocate(size: int) -> object:
        return scratch.__dlpack__() if size <= math.prod(scratch.shape) else None

    job.step((batch, stream, settings, allocate), *job.flags, *(buffer.__dlpack__() for buffer in (*inputs, *outputs)))


@functools.lru_cache(maxsize=1024)
def _computation(job: Job, settings: _settings.Settings, device: str, inputs: _Inputs) -> Callable[..., list[Array]]:
    results = [jax.ShapeDtypeStruct(job.batch + shape, dtype) for shape, dtype in job.outputs]
    results.append(jax.ShapeDtypeStruct((max(_scratch_bytes(job, settings, device, inputs), 1),), BYTE))
    callback = buffer_callback(functools.partial(_execute, job, settings), results, vmap_method="broadcast_all")

    def compute(*arrays: Array) -> list[Array]:
        return list(callback(*map(jnp.broadcast_to, arrays, (shape for shape, _ in inputs)))[:-1])

    differentiable = jax.custom_vjp(compute)

    def forward(*given: Any) -> tuple[list[Array], object]:
        _derivatives.require_rule(job)
        arrays = [each.value for each in given]
        outputs = differentiable(*arrays)
        return outputs, (arrays, outputs)

    def backward(kept: Any, cotangents: Sequence[Array]) -> tuple[Array, ...]:
        # JAX's cotangents are the conjugates of the rules'.
        known = [None if isinstance(g, SymbolicZero) or g.dtype == jax.float0 else g.conj() for g in cotangents]
        if all(g is None for g in known):
            return (None,) * len(inputs)
        return tuple(g.conj() for g in _derivatives.pull_back(FRAMEWORK, job, kept[0], kept[1], known))

    differentiable.defvjp(forward, backward, symbolic_zeros=True)
    compiled: Callable[..., list[Array]] = jax.jit(differentiable)
    return compiled


def _raise_failures(reason: str, info: Array) -> NDArray[np.bool_]:
    if (codes := np.asarray(info)).any():
        raise failure(reason, codes)
    return np.zeros(codes.shape, np.bool_)


class Jax(Framework):
    name = "JAX"
    xp = jnp
    takes_numpy = True

    def available(self, dtype: DType) -> DType:
        canonical: DType = jax.dtypes.canonicalize_dtype(dtype)
        return canonical

    def admit(self, function: str, name: str, array: Array) -> None:
        if not _is_traced(array) and len(array.devices()) > 1:
            raise ValueError(f"{function}: {name} is spread over several devices; call under jax.shard_map")

    def contiguous(self, array: Array) -> Array:
        return array

    def fill_nan(self, array: Array, where: Array) -> Array:
        return jnp.where(where, np.nan, array)

    def is_tracked(self, array: Array) -> bool:
        return _is_traced(array)

    def raises(self, check: bool | None) -> bool:
        # A trace may compute what it then discards, as a sampler's rejected step or a branch under vmap.
        return bool(trace_state_clean() if check is None else check)

    def check_later(self, reason: str, info: Array) -> Array | None:
        if not _is_traced(info):
            return None
        info, mask = jax.lax.stop_gradient(info), jax.ShapeDtypeStruct(info.shape, bool)
        return jax.pure_callback(functools.partial(_raise_failures, reason), mask, info, vmap_method="expand_dims")

    def location(self, array: Array) -> str:
        (device,) = jax.local_devices()[:1] if _is_traced(array) else array.devices()
        if device.platform in ("gpu", "cuda"):
            return f"cuda:{device.local_hardware_id}"
        return str(device.platform)

    def from_host(self, like: Array, array: NDArray[Any]) -> Array:
        return jnp.asarray(array) if _is_traced(like) else jax.device_put(array, *like.devices())

    def to_host(self, array: Array) -> NDArray[Any]:
        return np.asarray(array)

    def failures(self, info: Array) -> NDArray[np.int32] | None:
        if _is_traced(info):
            raise TypeError(
                "check=True needs the result, which a traced call of this function does not have; pass check=False"
            )
        return self.to_host(info) if info.any() else None

    def run(self, job: Job, inputs: Sequence[Array]) -> Sequence[Array]:
        # One matrix for all items is shared, unless vmap may yet put an axis in front of it.
        shapes = tuple(
            array.shape
            if math.prod(array.shape[:-2]) == 1 and not any(map(_is_traced, inputs))
            else job.batch + array.shape[-2:]
            for array in inputs
        )
        kinds = tuple(zip(shapes, (array.dtype for array in inputs), strict=True))
        return _computation(job, _settings.current.get(), self.location(inputs[0]), kinds)(*inputs)


FRAMEWORK = Jax()
