"""CuPy."""

from typing import Any

import cupy
import numpy as np
from numpy.typing import NDArray

from .base import Array, DType, MutableFramework, Shape

_NO_SYNCHRONISATION = -1


class CuPy(MutableFramework):
    name = "CuPy"
    xp = cupy

    def arange(self, like: Array, stop: int) -> Array:
        with like.device:
            return cupy.arange(stop)

    def fill_nan(self, array: Array, where: Array) -> Array:
        return cupy.where(where, array.dtype.type(np.nan), array)

    def location(self, array: Array) -> str:
        return f"cuda:{array.device.id}"

    def from_host(self, like: Array, array: NDArray[Any]) -> Array:
        with like.device:
            return cupy.asarray(array)

    def to_host(self, array: Array) -> NDArray[Any]:
        return np.asarray(array.get())

    def empty(self, like: Array, shape: Shape, dtype: DType) -> Array:
        with like.device:
            return cupy.empty(shape, dtype)

    def export(self, array: Array) -> object:
        return array.__dlpack__(stream=_NO_SYNCHRONISATION)

    def stream(self, array: Array) -> int:
        stream: int = cupy.cuda.get_current_stream(array.device.id).ptr
        return stream


FRAMEWORK = CuPy()
