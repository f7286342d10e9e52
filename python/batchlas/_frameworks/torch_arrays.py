"""PyTorch."""

import math
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.utils.dlpack import to_dlpack

from .base import Array, DType, MutableFramework, Shape

_NAMES = "bool uint8 int8 int16 int32 int64 uint16 uint32 uint64 float32 float64 complex64 complex128".split()  # noqa: SIM905
_TO_TORCH = {np.dtype(name): getattr(torch, name) for name in _NAMES if hasattr(torch, name)}
_FROM_TORCH = {ours: numpys for numpys, ours in _TO_TORCH.items()}
_NO_EQUIVALENT = np.dtype(np.void)


class Torch(MutableFramework):
    name = "PyTorch"
    xp = torch
    export = staticmethod(to_dlpack)

    def dtype(self, array: Array) -> DType:
        return _FROM_TORCH.get(array.dtype, _NO_EQUIVALENT)

    def admit(self, function: str, name: str, array: Array) -> None:
        if array.requires_grad and torch.is_grad_enabled():
            raise ValueError(
                f"{function}: {name} requires a gradient, which batchlas does not compute; "
                "detach it, or call under torch.no_grad()"
            )
        if array.layout is not torch.strided or not (array.is_cuda or array.is_cpu):
            raise TypeError(
                f"{function}: {name} is a {array.layout} tensor on {array.device}; it must be dense, on the CPU or CUDA"
            )

    def convert(self, array: Array, dtype: DType) -> Array:
        target = _TO_TORCH[dtype]
        if array.dtype is not target:
            array = array.to(target)
        return array.resolve_conj().resolve_neg() if array.is_conj() or array.is_neg() else array

    def contiguous(self, array: Array) -> Array:
        return array.contiguous()

    def fill_nan(self, array: Array, where: Array) -> Array:
        return array.masked_fill_(where, math.nan)

    def arange(self, like: Array, stop: int) -> Array:
        return torch.arange(stop, device=like.device)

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
        if array.is_conj() or array.is_neg():
            raise ValueError(f"{function}: {name} is a lazy conjugate or negative; call resolve_conj or resolve_neg")


FRAMEWORK = Torch()
