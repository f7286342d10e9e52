"""NumPy."""

import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._runtime import _settings
from .base import LIBRARY_TYPES, Array, DType, MutableFramework, Shape


def _is_exportable(array: NDArray[Any]) -> bool:
    """DLPack counts strides in elements, but a complex field of a record array is only aligned to half of one."""
    return array.flags.aligned and (array.dtype.kind != "c" or not any(step % array.itemsize for step in array.strides))


def _refuse_what_is_lost(function: str, name: str, value: Any) -> None:
    """Raises if a plain array would drop a part of the value's meaning, without a word."""
    if isinstance(value, list | tuple):
        if not all(kind is np.ndarray or issubclass(kind, numbers.Number) for kind in set(map(type, value))):
            for item in value:
                _refuse_what_is_lost(function, name, item)
        return
    is_array, library = isinstance(value, np.ndarray), type(value).__module__
    if is_array and np.any(getattr(value, "mask", False)):
        raise ValueError(f"{function}: {name} has masked entries; fill them, or leave their items out")
    # A labelled array shows any label as an attribute, so only its class is asked.
    if any(getattr(value if is_array else type(value), each, None) is not None for each in ("unit", "units")):
        raise TypeError(f"{function}: {name} has units, which the result would lose; pass its plain values")
    if library.startswith(("scipy.sparse", "cupyx.scipy.sparse", "jax.experimental.sparse", "sparse.")):
        raise TypeError(f"{function}: {name} is sparse; make it dense, or see batchlas.sparse")
    if library.startswith("xarray.") and hasattr(type(value), "data"):
        _refuse_what_is_lost(function, name, value.data)


class NumPy(MutableFramework):
    name = "NumPy"
    xp = np
    library = _core.Library(lambda like, shape, strides, dtype: np.empty(shape, dtype), LIBRARY_TYPES)

    def call(
        self, function: _core.Function, flags: tuple[object, ...], arrays: Sequence[Any], check: bool
    ) -> list[Array] | None:
        for array in arrays:
            if type(array) is not np.ndarray:
                return None
        return self.library.call(function, flags, arrays, check, 0, _settings.current.get())

    def admit(self, function: str, name: str, array: Array) -> None:
        if type(array) is not np.ndarray:
            _refuse_what_is_lost(function, name, array)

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
