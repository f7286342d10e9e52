"""CuPy."""

import math
from collections.abc import Sequence
from typing import Any

import cupy
import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._runtime import _settings
from .base import LIBRARY_TYPES, Array, DType, MutableFramework, Shape

_NO_SYNCHRONISATION = -1


class CuPy(MutableFramework):
    name = "CuPy"
    xp = cupy

    def __init__(self) -> None:
        self.library = _core.Library(
            lambda like, shape, strides, dtype: self.empty(like, shape, dtype), LIBRARY_TYPES, self.export
        )

    def call(
        self, function: _core.Function, flags: tuple[object, ...], arrays: Sequence[Any], check: bool
    ) -> list[Array] | None:
        for array in arrays:
            if type(array) is not cupy.ndarray:
                return None
        return self.library.call(function, flags, arrays, check, self.stream(arrays[0]), _settings.current.get())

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
        if like.data.device_id == cupy.cuda.runtime.getDevice():
            return cupy.ndarray(shape, dtype)
        with like.device:
            return cupy.ndarray(shape, dtype)

    def split(self, flat: Array, runs: Sequence[tuple[int, int, Shape]]) -> list[Array]:
        """Making an array around a pointer takes a third of the time of slicing and reshaping."""
        memory, dtype, size = flat.data, flat.dtype, flat.itemsize
        items: list[Array] = []
        for offset, count, shape in runs:
            step = math.prod(shape)
            items += [cupy.ndarray(shape, dtype, memory + size * (offset + k * step)) for k in range(count)]
        return items

    def export(self, array: Array) -> object:
        return array.__dlpack__(stream=_NO_SYNCHRONISATION)

    def stream(self, array: Array) -> int:
        stream: int = cupy.cuda.get_current_stream(array.data.device_id).ptr
        return stream


FRAMEWORK = CuPy()
