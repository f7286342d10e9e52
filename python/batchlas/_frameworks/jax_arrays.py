"""JAX. Its arrays are immutable and it has no current stream, so an op runs as a primitive inside a computation."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax._src.core import trace_state_clean
from jax.custom_derivatives import SymbolicZero
from jax.interpreters import ad
from numpy.typing import NDArray

from .. import _derivatives
from .._runtime import _settings
from .._runtime._errors import failure
from .base import Array, DType, Framework, Job
from .descriptions import has_plain_flags
from .jax_call import Slot, primitive


def _is_traced(array: Array) -> bool:
    return isinstance(array, jax.core.Tracer)


def varying_alike(arrays: Sequence[Array]) -> Sequence[Array]:
    """Under shard_map, each as varying over every axis that one of them does. Its cotangent is summed over those."""
    if len(arrays) == 1 or not jax.sharding.get_abstract_mesh().manual_axes:
        return arrays
    # JAX does that to the operands of its own ops, by means that change between releases. XLA folds these ones away.
    varying = functools.reduce(jnp.logical_and, (x.any() for x in arrays), False)
    return [jnp.where(varying, x, x) for x in arrays]


def _with_rule(job: Job, settings: _settings.Settings, slot: Slot | None) -> Callable[..., list[Array]]:
    @jax.custom_vjp  # type: ignore[misc]
    def compute(*arrays: Array) -> list[Array]:
        return list(primitive.bind(*arrays, job=job, settings=settings, slot=slot and slot.number))

    def forward(*given: Any) -> tuple[list[Array], object]:
        _derivatives.require_rule(job)
        arrays = [each.value for each in given]
        outputs = compute(*arrays)
        # Unlike a bool, neither of these becomes an array.
        return outputs, (arrays, outputs, [() if each.perturbed else None for each in given])

    def backward(kept: Any, cotangents: Sequence[Array]) -> tuple[Array, ...]:
        # JAX's cotangents are the conjugates of the rules'.
        known = [None if isinstance(g, SymbolicZero) or g.dtype == jax.float0 else g.conj() for g in cotangents]
        if all(g is None for g in known):
            return (None,) * len(kept[0])
        call, wanted = _derivatives.Call(job.flags, kept[0], kept[1], known), [mark is not None for mark in kept[2]]
        with _settings.resumed(settings):
            found = _derivatives.pull_back(FRAMEWORK, job, call, wanted, compiled=True)
        return tuple(None if g is None else g.conj() for g in found)

    backward.slot = slot  # type: ignore[attr-defined]  # A trace keeps the rules, and with them the slot.
    compute.defvjp(forward, backward, symbolic_zeros=True)
    return compute  # type: ignore[no-any-return]


def _push_forward(
    inputs: Sequence[Array], tangents: Sequence[Any], job: Job, settings: _settings.Settings, slot: None
) -> tuple[Sequence[Array], Sequence[Any]]:
    """The rule is attached only now. Before vmap, it would find the gradient of an unmapped input for each item."""
    varied = {at: tangent for at, tangent in enumerate(tangents) if not isinstance(tangent, ad.Zero)}

    def run(job: Job, arrays: Sequence[Array]) -> Sequence[Array]:
        return _with_rule(job, settings, None)(*arrays)

    def compute(values: dict[int, Array]) -> Sequence[Array]:
        arrays = [values.get(at, x) for at, x in enumerate(inputs)]
        return _derivatives.backward.run_keeping_more(run, job, arrays) if 0 in varied else run(job, arrays)

    outputs, slopes = jax.jvp(compute, ({at: inputs[at] for at in varied},), (varied,))
    return outputs, [ad.Zero(jax.typeof(x)) if x.dtype == jax.float0 else x for x in slopes]


ad.primitive_jvps[primitive] = _push_forward


def _differentiable(job: Job, settings: _settings.Settings) -> Callable[..., list[Array]]:
    if has_plain_flags(job):
        compute = functools.partial(primitive.bind, job=job._replace(batch=()), settings=settings, slot=None)
    else:
        compute = _with_rule(job._replace(batch=(), flags=()), settings, Slot(job.flags))  # type: ignore[assignment]

    def call(*arrays: Array) -> list[Array]:
        # The primitive finds the batch from its inputs, of which none need have all of it.
        if jnp.broadcast_shapes(*(x.shape[:-2] for x in arrays)) != job.batch:
            arrays = jnp.broadcast_to(arrays[0], job.batch + arrays[0].shape[-2:]), *arrays[1:]
        aligned = [jax.lax.expand_dims(x, range(len(job.batch) + 2 - x.ndim)) for x in arrays]
        return list(compute(*varying_alike(aligned)))

    return call


@functools.lru_cache(maxsize=1024)
def _compiled(job: Job, settings: _settings.Settings) -> Callable[..., list[Array]]:
    compiled: Callable[..., list[Array]] = jax.jit(_differentiable(job, settings))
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

    def fill_nan(self, array: Array, where: Array) -> Array:
        return jnp.where(where, np.nan, array)

    def is_tracked(self, array: Array) -> bool:
        return _is_traced(array)

    is_traced = is_tracked

    def raises(self, check: bool | None) -> bool:
        # A trace may compute what it then discards, as a sampler's rejected step or a branch under vmap.
        return bool(trace_state_clean() if check is None else check)

    def check_later(self, reason: str, info: Array) -> Array | None:
        if not _is_traced(info):
            return None
        info, mask = jax.lax.stop_gradient(info), jax.ShapeDtypeStruct(info.shape, bool)
        return jax.pure_callback(functools.partial(_raise_failures, reason), mask, info, vmap_method="expand_dims")

    def location(self, array: Array) -> str:
        device, *_ = jax.local_devices() if _is_traced(array) else array.devices()
        if device.platform in ("gpu", "cuda"):
            return f"cuda:{device.local_hardware_id}"
        return str(device.platform)

    def from_host(self, like: Array, array: NDArray[Any]) -> Array:
        return (
            jnp.asarray(array)
            if _is_traced(like) or len(like.devices()) > 1
            else jax.device_put(array, *like.devices())
        )

    def to_host(self, array: Array) -> NDArray[Any]:
        return np.asarray(array)

    def failures(self, info: Array) -> NDArray[np.int32] | None:
        if _is_traced(info):
            raise TypeError(
                "check=True needs the result, which a traced call of this function does not have; pass check=False"
            )
        return self.to_host(info) if info.any() else None

    def run(self, job: Job, inputs: Sequence[Array]) -> Sequence[Array]:
        # A cache would keep a sparse matrix alive.
        return (_compiled if has_plain_flags(job) else _differentiable)(job, _settings.current.get())(*inputs)


FRAMEWORK = Jax()
