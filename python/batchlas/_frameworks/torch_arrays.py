"""PyTorch."""

import functools
import importlib
import math
import operator
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import _C
from torch.autograd import forward_ad
from torch.utils.dlpack import to_dlpack

from .. import _core
from .._runtime import _settings
from .base import LIBRARY_TYPES, Array, DType, Job, MutableFramework, Shape
from .torch_transforms import innermost_tensor

_NAMES = "bool uint8 int8 int16 int32 int64 uint16 uint32 uint64 float32 float64 complex64 complex128".split()  # noqa: SIM905
_TO_TORCH = {np.dtype(name): getattr(torch, name) for name in _NAMES if hasattr(torch, name)}
_FROM_TORCH = {ours: numpys for numpys, ours in _TO_TORCH.items()}
_NO_EQUIVALENT = np.dtype(np.void)
_PLAIN = torch.Tensor, torch.nn.Parameter
_ALLOCATORS: Any = _C._dynamo.guards
_PRE_DISPATCH = _C.DispatchKey.PreDispatch


def _thread_records() -> bool:
    """Whether a compiler, tracer or dispatch mode is at work."""
    return bool(
        _C._len_torch_dispatch_stack() or _C._dispatch_tls_is_dispatch_key_included(_PRE_DISPATCH) or _C._is_tracing()
    )


def _thread_is_traced() -> bool:
    """The same, or a transform or forward mode. It spells the first out, as every call asks."""
    return bool(
        _C._are_functorch_transforms_active()
        or (forward_ad._current_level >= 0 and _C._is_fwd_grad_enabled())
        or _C._len_torch_dispatch_stack()
        or _C._dispatch_tls_is_dispatch_key_included(_PRE_DISPATCH)
        or _C._is_tracing()
    )


def _is_wrapped(array: Array) -> bool:
    return type(array) not in _PLAIN or not _C._has_storage(array) or torch._is_functional_tensor(array)


def _is_traced(array: Array) -> bool:
    """Whether a call on it must go through the dispatcher."""
    return _is_wrapped(array) or _thread_is_traced()


def _is_readable(array: Array) -> bool:
    """Whether its values exist now, as they do under the transforms of torch.func, and no program is being recorded."""
    return not (_is_wrapped(innermost_tensor(array)) or _thread_records())


def _is_dense(array: Array) -> bool:
    return array.layout is torch.strided and (array.is_cuda or array.is_cpu) and not array.is_nested


def _is_lazy(array: Array) -> bool:
    """Whether it is a conjugate, a negative or zeros that PyTorch has not yet written out."""
    return bool(array.is_conj() or array.is_neg() or array._is_zerotensor())


def are_plain(arrays: Sequence[Array]) -> bool:
    """Whether the library can read each that is not None from its memory, and nothing needs to see the call."""
    for x in arrays:
        if x is not None and (_is_wrapped(x) or _is_lazy(x) or not _is_dense(x)):
            return False
    return not _thread_is_traced()


def with_memory(array: Array) -> Array:
    return array.clone() if _is_lazy(array) else array


def _empty(like: Array, shape: Shape, strides: Shape, dtype: torch.dtype) -> Array:
    """As compiled PyTorch code allocates, in a third of the time of ``torch.empty``."""
    if like.is_cpu:
        return _ALLOCATORS._empty_strided_cpu(shape, strides, dtype)
    if like.get_device() == _C._cuda_getDevice():
        return _ALLOCATORS._empty_strided_cuda(shape, strides, dtype)
    return like.new_empty_strided(shape, strides, dtype=dtype)


@contextmanager
def _in_mode(inference: bool, grad: bool) -> Iterator[None]:
    with torch.inference_mode(inference), torch.set_grad_enabled(grad):
        yield


@functools.cache
def _custom_ops() -> Any:
    return importlib.import_module(".torch_ops", __package__)


class Torch(MutableFramework):
    name = "PyTorch"
    xp = torch
    export = staticmethod(to_dlpack)
    empty_strided = staticmethod(_empty)
    library = _core.Library(
        _empty,
        tuple(_TO_TORCH[dtype] for dtype in LIBRARY_TYPES),
        to_dlpack,
        getattr(torch.Tensor, "__dlpack_c_exchange_api__", None),
    )

    def call(
        self, function: _core.Function, flags: tuple[object, ...], arrays: Sequence[Any], check: bool
    ) -> list[Array] | None:
        if not are_plain(arrays):
            return None
        for x in arrays:
            if x is None:
                return None
            if x.requires_grad and torch.is_grad_enabled():
                return _custom_ops().call_recorded(function, flags, arrays, check)  # type: ignore[no-any-return]
        return self.library.call(function, flags, arrays, check, self.stream(arrays[0]), _settings.current.get())

    def are_plain_items(self, items: Sequence[Any]) -> bool:
        # The library finds those that have no memory, or are not dense.
        if not items or not set(map(type, items)).issubset(_PLAIN) or _is_traced(items[0]) or not _is_dense(items[0]):
            return False
        if torch.is_grad_enabled() and any(map(operator.attrgetter("requires_grad"), items)):
            return False
        return not (
            any(map(torch.Tensor.is_neg, items)) or (items[0].is_complex() and any(map(torch.Tensor.is_conj, items)))
        )

    def split(self, flat: Array, runs: Sequence[tuple[int, int, Shape]]) -> list[Array]:
        items: list[Array] = []
        # PyTorch then records no views, which takes less time and gives each item a version counter of its own.
        with _C._AutoDispatchBelowADInplaceOrView():
            for offset, count, shape in runs:
                strides = (*shape[1:], 1)[: len(shape)]
                if count == 1:
                    items.append(flat.as_strided(shape, strides, offset))
                else:
                    items.extend(flat.as_strided((count, *shape), (math.prod(shape), *strides), offset).unbind())
        return items

    def dtype(self, array: Array) -> DType:
        return _FROM_TORCH.get(array.dtype, _NO_EQUIVALENT)

    def admit(self, function: str, name: str, array: Array) -> None:
        if array.is_nested:
            raise TypeError(f"{function}: {name} is a nested tensor; pass the list that its unbind() gives")
        if not _is_dense(array):
            raise TypeError(
                f"{function}: {name} is a {array.layout} tensor on {array.device}; it must be dense, on the CPU or CUDA"
            )

    def convert(self, array: Array, dtype: DType) -> Array:
        target = _TO_TORCH[dtype]
        if array.dtype is not target:
            array = array.to(target)
        return with_memory(array)

    def is_lazy_conjugate(self, array: Array) -> bool:
        return bool(array.is_conj())

    def contiguous(self, array: Array) -> Array:
        return array.contiguous()

    def fill_nan(self, array: Array, where: Array) -> Array:
        return array.masked_fill(where, math.nan) if self.is_tracked(array) else array.masked_fill_(where, math.nan)

    def arange(self, like: Array, stop: int) -> Array:
        return torch.arange(stop, device=like.device)

    def is_tracked(self, array: Array) -> bool:
        return (array.requires_grad and torch.is_grad_enabled()) or _is_traced(array)

    def is_traced(self, array: Array) -> bool:
        return _is_traced(array)

    def present_mode(self) -> Callable[[], AbstractContextManager[object]]:
        return functools.partial(_in_mode, torch.is_inference_mode_enabled(), torch.is_grad_enabled())

    def snapshot(self, array: Array) -> Array | None:
        repeats = any(step == 0 and extent > 1 for step, extent in zip(array.stride(), array.shape, strict=True))
        # The forward of an autograd.Function, which turns this mode off, has its tuple read without its methods.
        in_function = not _C._is_fwd_grad_enabled() and not torch.is_inference_mode_enabled()
        return None if repeats or in_function else array.clone()

    def check_later(self, reason: str, info: Array) -> Array | None:
        return None if _is_readable(info) else _custom_ops().check(info, reason)

    def failures(self, info: Array) -> NDArray[np.int32] | None:
        if not _is_readable(info):
            raise TypeError(
                "check=True needs the result, which a traced call of this function does not have; pass check=False"
            )
        with _C._DisableFuncTorch():
            return super().failures(innermost_tensor(info).contiguous())

    def run(self, job: Job, inputs: Sequence[Array]) -> Sequence[Array]:
        if any(map(self.is_tracked, inputs)):
            tracked: Sequence[Array] = _custom_ops().run_tracked(job, inputs)
            return tracked
        return super().run(job, inputs)

    def location(self, array: Array) -> str:
        return str(array.device)

    def from_host(self, like: Array, array: NDArray[Any]) -> Array:
        return torch.from_numpy(np.require(array, requirements=["C", "W"])).to(like.device)

    def to_host(self, array: Array) -> NDArray[Any]:
        return np.asarray(array.numpy(force=True))

    def empty(self, like: Array, shape: Shape, dtype: DType) -> Array:
        # PyTorch parses separate extents in half the time of a tuple.
        extents: Any = shape or [()]
        return torch.empty(*extents, dtype=_TO_TORCH[dtype], device=like.device)

    def stream(self, array: Array) -> int:
        # What compiled PyTorch code calls too: torch.cuda.current_stream takes microseconds.
        stream: int = torch._C._cuda_getCurrentRawStream(array.get_device()) if array.is_cuda else 0
        return stream

    def check_in_place(self, function: str, name: str, array: Array) -> None:
        if self.is_tracked(array):
            raise ValueError(f"{function}: {name} is traced or needs a gradient, which only batchlas.linalg allows")
        if _is_lazy(array):
            raise ValueError(f"{function}: {name} is a lazy conjugate, negative or zero tensor; clone it")

    def overwrite(self, arrays: Sequence[Array], call: Callable[[], object]) -> None:
        # A backward pass that saved the old values then raises, as after PyTorch's own in-place ops.
        written = _core.addresses_written_by(call)
        torch.autograd.graph.increment_version([array for array in arrays if array.data_ptr() in written])


FRAMEWORK = Torch()
