"""Batches of sparse matrices, and their incomplete factors."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._frameworks import NUMPY, DType, Shape
from ._arguments import INT32, common_type, real_number, refuse_type, whole_number

if TYPE_CHECKING:
    from .._runtime._config import Device


def _as_array(name: str, value: Any) -> NDArray[Any]:
    NUMPY.admit("CsrBatch", name, value)
    return np.asarray(value)


def _sample(dtype: DType) -> object:
    """Names a type to the library."""
    return NUMPY.export(np.zeros(1, dtype))


def _as_int32(name: str, indices: Any) -> NDArray[np.int32]:
    """An index that does not fit stays out of range, and does not wrap round."""
    array = _as_array(name, indices)
    if array.dtype.kind not in "iu" and array.size > 0:
        raise TypeError(f"CsrBatch: {name} is of type {array.dtype}; it must hold integers")
    limits = np.iinfo(INT32)
    return np.ascontiguousarray(np.clip(array.astype(np.float64), limits.min, limits.max), INT32)


def _compressed(item: int, matrix: Any) -> tuple[NDArray[Any], NDArray[np.int32], NDArray[np.int32]]:
    if not hasattr(matrix, "tocsr") or len(matrix.shape) != 2:
        raise TypeError(
            f"CsrBatch: item {item} is a {type(matrix).__name__}; it must be a two-dimensional SciPy sparse array"
        )
    try:
        if matrix.format in ("csc", "bsr"):  # SciPy converts these without a check.
            matrix.check_format(full_check=True)
        csr = matrix.tocsr()
    except ValueError as error:
        raise ValueError(f"CsrBatch: item {item} is malformed: {error}") from None
    offsets, count = _as_int32("indptr", csr.indptr), min(len(csr.data), len(csr.indices))
    if len(offsets) != matrix.shape[0] + 1:
        raise ValueError(f"CsrBatch: item {item} has {len(offsets)} row offsets, but needs {matrix.shape[0] + 1}")
    if (beyond := np.flatnonzero(offsets[1:] > count)).size > 0:
        raise ValueError(f"CsrBatch: row {beyond[0]} of item {item} runs past its {count} entries")
    return _as_array("data", csr.data)[:count], offsets, _as_int32("indices", csr.indices[:count])


def _stacked(rows: Sequence[NDArray[Any]], may_share: bool) -> NDArray[Any]:
    if may_share and all(np.array_equal(row, rows[0]) for row in rows):
        return rows[0]
    length = max(map(len, rows))
    return np.stack([np.pad(row, (0, length - len(row))) for row in rows])


class CsrBatch:
    """Sparse matrices of one shape, from one SciPy matrix or array of any format, or from a list of them.

    The batch is a checked copy. It is copied to a GPU when it is first used there, and stays until it is dropped.
    """

    batch: Shape
    """``()`` for one matrix, and else its length."""
    dtype: DType

    def __init__(self, matrices: Any) -> None:
        items = list(matrices) if isinstance(matrices, list | tuple) else [matrices]
        if not items:
            raise ValueError("CsrBatch: the list is empty, and so has no shape")
        values, offsets, columns = zip(*(_compressed(*each) for each in enumerate(items)), strict=True)
        for index, item in enumerate(items):
            if item.shape != items[0].shape:
                raise ValueError(f"CsrBatch: item {index} has the shape {item.shape}, but item 0 has {items[0].shape}")
        entries = _stacked(values, False) if isinstance(matrices, list | tuple) else values[0]
        self._adopt(entries, _stacked(offsets, True), _stacked(columns, True), items[0].shape)

    @classmethod
    def from_arrays(cls, values: Any, row_offsets: Any, column_indices: Any, shape: Shape) -> "CsrBatch":
        """From host arrays that each have a row for every item, or one dimension if all items share them.

        Offsets count from an item's own start. Entries beyond its last offset are padding.
        """
        if len(shape) != 2:
            raise ValueError(f"CsrBatch: shape is {tuple(shape)}; it must be the rows and columns of one item")
        batch = cls.__new__(cls)
        batch._adopt(
            _as_array("values", values),
            _as_int32("row_offsets", row_offsets),
            _as_int32("column_indices", column_indices),
            tuple(whole_number("CsrBatch", "shape", extent) for extent in shape),
        )
        return batch

    def _adopt(
        self, values: NDArray[Any], offsets: NDArray[np.int32], columns: NDArray[np.int32], shape: Shape
    ) -> None:
        if values.dtype.kind not in "biu" and values.dtype.char not in "fdFD":
            raise refuse_type("CsrBatch", "values", values)
        arrays, (self._rows, self._cols) = (values, offsets, columns), shape
        lengths = {len(array) for array in arrays if array.ndim == 2}
        fits = all(array.ndim in (1, 2) for array in arrays) and len(lengths) <= 1
        if not fits or offsets.shape[-1] != self._rows + 1 or columns.shape[-1] != values.shape[-1]:
            raise ValueError(
                f"CsrBatch: the values, offsets and indices have the shapes {values.shape}, {offsets.shape} and "
                f"{columns.shape}, which do not fit matrices of the shape {tuple(shape)}"
            )
        self.batch, self.dtype = tuple(lengths), common_type(values.dtype)
        exported = [
            NUMPY.export(np.array(x, order="C", ndmin=2)) for x in (values.astype(self.dtype), offsets, columns)
        ]
        self._handles = {
            self.dtype: _core.Sparse(exported[0], exported[1], exported[2], self._cols, (*self.batch, 1)[0])
        }
        self._hermitian_handles: dict[DType, _core.Sparse] = {}

    @property
    def shape(self) -> Shape:
        return (*self.batch, self._rows, self._cols)

    def handle(self, dtype: DType) -> _core.Sparse:
        """The library's copy in this type."""
        if dtype not in self._handles:
            self._handles[dtype] = self._handles[self.dtype].converted(_sample(dtype))
        return self._handles[dtype]

    def hermitian_handle(self, function: str, dtype: DType) -> _core.Sparse:
        """The same without the asymmetry that rounding has left. The first call raises ValueError for any more."""
        own, handles = self._handles[self.dtype], self._hermitian_handles
        if not handles:
            handles[self.dtype] = own.hermitian_part(function) or own
        if dtype not in handles:
            part = handles[self.dtype]
            handles[dtype] = self.handle(dtype) if part is own else part.converted(_sample(dtype))
        return handles[dtype]

    def __repr__(self) -> str:
        return f"CsrBatch(shape={self.shape}, dtype={self.dtype})"


class IluFactors:
    """Incomplete LU factors on one device. ``repairs`` and ``info`` are as for ``batchlas.ops.iluk_factorize``."""

    def __init__(
        self, a: CsrBatch, levels: int, drop_tolerance: float, fill_factor: float, device: "str | Device | None"
    ) -> None:
        self.batch, self.shape, self.dtype = a.batch, a.shape, a.dtype
        self.device = _core.device_name("cpu" if device is None else str(device).strip().lower())
        factors = _core.Ilu(
            a.handle(a.dtype),
            self.device,
            whole_number("iluk", "levels", levels),
            real_number("iluk", "drop_tolerance", drop_tolerance),
            real_number("iluk", "fill_factor", fill_factor),
        )
        self._handles = {a.dtype: factors}
        self.repairs = np.array(factors.repairs, INT32).reshape(a.batch)
        self.info = np.array(factors.info, INT32).reshape(a.batch)

    def handle(self, dtype: DType) -> _core.Ilu:
        """The library's copy in this type."""
        if dtype not in self._handles:
            self._handles[dtype] = self._handles[self.dtype].converted(self.device, _sample(dtype))
        return self._handles[dtype]


def as_batch(a: Any) -> CsrBatch:
    return a if isinstance(a, CsrBatch) else CsrBatch(a)


def iluk_factorize(
    a: Any, *, levels: int = 0, drop_tolerance: float = 0, fill_factor: float = 10, device: "str | Device | None" = None
) -> IluFactors:
    """The ILU(k) factors of each square item, on the CPU or on ``device``, for ``iluk_apply`` and ``syevx``. It waits.

    ``levels`` is that of the fill, of which a row keeps at most ``fill_factor`` times its entries. Entry (i, j) becomes
    zero if it and ``a[j, i]`` are at most ``drop_tolerance`` times the geometric mean of ``a[i, i]`` and ``a[j, j]``.
    The result's ``repairs`` counts the pivots that were zero or lost to rounding, and so were replaced. Its ``info`` is
    -1 for an item whose factors are not finite.
    """
    return IluFactors(as_batch(a), levels, drop_tolerance, fill_factor, device)
