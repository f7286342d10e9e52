"""NumPy."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .base import Array, DType, MutableFramework, Shape


def _is_exportable(array: NDArray[Any]) -> bool:
    """DLPack counts strides in elements, but a complex field of a record array is only aligned to half of one."""
    return array.flags.aligned and (array.dtype.kind != "c" or not any(step % array.itemsize for step in array.strides))


class NumPy(MutableFramework):
    name = "NumPy"
    xp = np

    def convert(self, array: Array, dtype: DType) -> Array:
        array = np.asarray(array)
        return array if array.dtype == dtype and _is_exportable(array) else array.astype(dtype, order="C")

    def location(self, array: Array) -> str:
        return "cpu"

    def from_host(self, like: Array, array: NDArray[Any]) -> Array:
        return array

    def to_host(self, array: Array) -> NDArray[Any]:
        return np.asarray(array)

    def failures(self, info: Array) -> NDArray[np.int32] | None:
        return self.to_host(info) if np.count_nonzero(info) else None

    def empty(self, like: Array, shape: Shape, dtype: DType) -> Array:
        return np.empty(shape, dtype)

    def export(self, array: Array) -> object:
        return array.__dlpack__(max_version=(1, 0))

    def stream(self, array: Array) -> int:
        return 0

    def check_in_place(self, function: str, name: str, array: Array) -> None:
        if not _is_exportable(array):
            raise ValueError(f"{function}: {name} is not aligned to its elements; copy it")


FRAMEWORK = NumPy()
