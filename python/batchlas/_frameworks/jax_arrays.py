"""JAX. Its arrays are immutable and it has no current stream, so an op runs as a primitive inside a computation."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax._src.core import trace_state_clean
from jax.interpreters import ad
from numpy.typing import NDArray

from .. import _derivatives
from .._runtime import _settings
from .._runtime._errors import failure
from .base import Array, DType, Framework, Job
from .descriptions import has_plain_flags
from .jax_call import Slot, primitive
from .jax_tangents import tangents_of


def _is_traced(array: Array) -> bool:
    return isinstance(array, jax.core.Tracer)


def varying_alike(arrays: Sequence[Array]) -> Sequence[Array]:
    """Under shard_map, each as varying over every axis that one of them does. Its cotangent is summed over those."""
    if len(arrays) == 1 or not jax.sharding.get_abstract_mesh().manual_axes:
        return arrays
    # JAX does that to the operands of its own ops, by means that change between releases. XLA folds these ones away.
    varying = functools.reduce(jnp.logical_and, (x.any() for x in arrays), False)
    return [jnp.where(varying, x, x) for x in arrays]


def _with_slot(job: Job, settings: _settings.Settings, slot: Slot) -> Callable[..., list[Array]]:
    """A trace keeps the rules, and with them the slot."""
    compute = jax.custom_vjp(
        lambda *arrays: list(primitive.bind(*arrays, job=job, settings=settings, slot=slot.number))
    )
    compute.defvjp(lambda *_: _derivatives.require_rule(job), lambda *_: slot)
    return compute  # type: ignore[no-any-return]


def _push_forward(
    inputs: Sequence[Array], tangents: Sequence[Any], job: Job, settings: _settings.Settings, slot: None
) -> tuple[Sequence[Array], Sequence[Any]]:
    """The rules are attached only now. Before vmap, they would find the gradient of an unmapped input for each item."""
    _derivatives.require_rule(job)
    wanted = [not isinstance(tangent, ad.Zero) for tangent in tangents]

    def run(job: Job, arrays: Sequence[Array]) -> Sequence[Array]:
        def pull(rates: Sequence[Array], outputs: Sequence[Array], inputs: Sequence[Array]) -> Sequence[Array]:
            with _settings.resumed(settings):
                call = _derivatives.Call(job.flags, inputs, outputs, rates)
                return _derivatives.pull_back(FRAMEWORK, job, call, wanted, compiled=True)

        def push(tangents: Sequence[Array], outputs: Sequence[Array], inputs: Sequence[Array]) -> Sequence[Array]:
            with _settings.resumed(settings):
                return _derivatives.push_forward(FRAMEWORK, job, inputs, outputs, tangents)

        outputs = primitive.bind(*arrays, job=job, settings=settings, slot=None)
        found = tangents_of(pull, push, _derivatives.varying(job), outputs, arrays, tangents)
        return list(zip(outputs, found, strict=True))

    pairs = _derivatives.backward.run_keeping_more(run, job, inputs) if wanted[0] else run(job, inputs)
    return [output for output, _ in pairs], [tangent for _, tangent in pairs]


ad.primitive_jvps[primitive] = _push_forward


def _differentiable(job: Job, settings: _settings.Settings) -> Callable[..., list[Array]]:
    if has_plain_flags(job):
        compute = functools.partial(primitive.bind, job=job._replace(batch=()), settings=settings, slot=None)
    else:
        compute = _with_slot(job._replace(batch=(), flags=()), settings, Slot(job.flags))  # type: ignore[assignment]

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
