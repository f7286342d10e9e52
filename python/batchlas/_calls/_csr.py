"""Batches of sparse matrices, and their incomplete factors."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._frameworks import NUMPY, Array, DType, Framework, Shape, framework_of
from .._frameworks.base import MutableFramework
from ._arguments import INT32, as_arrays, common_type, real_number, whole_number

if TYPE_CHECKING:
    from .._runtime._config import Device


def _as_array(name: str, value: Any) -> tuple[Framework, Array]:
    framework = framework_of(value) or NUMPY
    framework.admit("CsrBatch", name, value)
    return framework, np.asarray(value) if framework is NUMPY else value


def _sample(dtype: DType) -> object:
    """Names a type to the library."""
    return NUMPY.export(np.zeros(1, dtype))


def _as_int32(name: str, indices: Any) -> NDArray[np.int32]:
    """An index that does not fit stays out of range, and does not wrap round."""
    framework, array = _as_array(name, indices)
    if framework.is_tracked(array):
        raise ValueError(f"CsrBatch: {name} is traced, but a pattern is checked on the host; pass it as a NumPy array")
    array = framework.to_host(array)
    if array.dtype == INT32:
        return np.ascontiguousarray(array)
    if array.dtype.kind not in "iu" and array.size > 0:
        raise TypeError(f"CsrBatch: {name} is of type {array.dtype}; it must hold integers")
    limits = np.iinfo(INT32)
    return np.ascontiguousarray(np.clip(array.astype(np.float64), limits.min, limits.max), INT32)


def _stored_arrays(matrix: Any) -> tuple[Array, Array, Array] | None:
    """The values, the row offsets and the column indices of a matrix or a batch that is in compressed rows."""
    if str(getattr(matrix, "layout", None)) == "torch.sparse_csr":
        return matrix.values(), matrix.crow_indices(), matrix.col_indices()
    if getattr(matrix, "format", None) == "csr" or type(matrix).__name__ in ("CSR", "BCSR"):  # The last two are JAX's.
        return matrix.data, matrix.indptr, matrix.indices
    return None


def _compressed(item: int, matrix: Any) -> tuple[Array, NDArray[np.int32], NDArray[np.int32]]:
    arrays = _stored_arrays(matrix)
    if (arrays is None and not hasattr(matrix, "tocsr")) or len(matrix.shape) != 2:
        raise TypeError(
            f"CsrBatch: item {item} is a {type(matrix).__name__}; it must be a two-dimensional SciPy sparse array, or "
            "a CSR matrix of PyTorch, CuPy or JAX"
        )
    try:
        if arrays is None and hasattr(matrix, "check_format"):  # SciPy converts these without a check.
            matrix.check_format(full_check=True)
        values, starts, columns = arrays or cast(Any, _stored_arrays(matrix.tocsr()))
    except ValueError as error:
        raise ValueError(f"CsrBatch: item {item} is malformed: {error}") from None
    offsets, count = _as_int32("indptr", starts), min(len(values), len(columns))
    if len(offsets) != matrix.shape[0] + 1:
        raise ValueError(f"CsrBatch: item {item} has {len(offsets)} row offsets, but needs {matrix.shape[0] + 1}")
    if offsets.max() > count and (beyond := np.flatnonzero(offsets[1:] > count)).size > 0:
        raise ValueError(f"CsrBatch: row {beyond[0]} of item {item} runs past its {count} entries")
    return _as_array("data", values)[1][:count], offsets, _as_int32("indices", columns[:count])


def _stacked(rows: Sequence[Array], may_share: bool) -> Array:
    if may_share and all(np.array_equal(row, rows[0]) for row in rows[1:]):
        return rows[0]
    if len(rows) == 1:
        return rows[0][None]
    framework, length = framework_of(rows[0]) or NUMPY, max(map(len, rows))
    if any(framework_of(row) is not framework for row in rows):
        raise TypeError("CsrBatch: the items must all be of one array library")
    if all(len(row) == length for row in rows):
        return framework.xp.stack(rows)
    if framework is NUMPY:
        stack = np.zeros((len(rows), length), np.result_type(*{row.dtype for row in rows}))
        for padded, row in zip(stack, rows, strict=True):
            padded[: len(row)] = row
        return stack
    zeros = framework.xp.zeros_like(max(rows, key=len))
    return framework.xp.stack([framework.xp.concatenate([row, zeros[: length - len(row)]]) for row in rows])


class CsrBatch:
    """Sparse matrices of one shape: from a SciPy matrix or array of any format, from a CSR matrix or batch of PyTorch,
    CuPy or JAX, or from a list of such matrices.

    The batch is a checked copy, whose values stay on their device. It is copied to another device when it is first used
    there, and stays until it is dropped. Values that are traced or need a gradient are not copied, and only ``cg``,
    ``bicgstab`` and ``gmres`` take such a batch.
    """

    batch: Shape
    """``()`` for one matrix, and else its length."""
    dtype: DType
    tracked_values: Array | None = None

    def __init__(self, matrices: Any) -> None:
        if (arrays := _stored_arrays(matrices)) is not None and len(matrices.shape) > 2:
            self._adopt(*arrays, tuple(matrices.shape[-2:]))
            return
        items = list(matrices) if isinstance(matrices, list | tuple) else [matrices]
        if not items:
            raise ValueError("CsrBatch: the list is empty, and so has no shape")
        values, offsets, columns = zip(*(_compressed(*each) for each in enumerate(items)), strict=True)
        for index, item in enumerate(items):
            if item.shape != items[0].shape:
                raise ValueError(f"CsrBatch: item {index} has the shape {item.shape}, but item 0 has {items[0].shape}")
        entries = _stacked(values, False) if isinstance(matrices, list | tuple) else values[0]
        self._adopt(entries, _stacked(offsets, True), _stacked(columns, True), tuple(items[0].shape))

    @classmethod
    def padded(cls, matrices: Sequence[Any], places: Sequence[int], order: int) -> "CsrBatch":
        """From those of a list's matrices that are at ``places``, with empty rows and columns up to one order."""
        values, offsets, columns = zip(*(_compressed(at, matrices[at]) for at in places), strict=True)
        starts = np.empty((len(places), order + 1), INT32)
        for at, row, own, indices in zip(places, starts, offsets, columns, strict=True):
            row[: len(own)], row[len(own) :] = own, own[-1]
            if indices[: own[-1]].max(initial=-1) >= len(own) - 1:
                raise ValueError(f"CsrBatch: item {at} has a column beyond its {len(own) - 1}")
        return cls.from_arrays(_stacked(values, False), starts, _stacked(columns, False), (order, order))

    @classmethod
    def from_arrays(cls, values: Any, row_offsets: Any, column_indices: Any, shape: Shape) -> "CsrBatch":
        """From arrays that each have a row for every item, or one dimension if all items share them.

        Offsets count from an item's own start. Entries beyond its last offset are padding.
        """
        if len(shape) != 2:
            raise ValueError(f"CsrBatch: shape is {tuple(shape)}; it must be the rows and columns of one item")
        batch = cls.__new__(cls)
        batch._adopt(values, row_offsets, column_indices, tuple(whole_number("CsrBatch", "shape", n) for n in shape))
        return batch

    @classmethod
    def from_pattern(cls, pattern: Any, values: Any) -> "CsrBatch":
        """The items have the entries of ``pattern``, and each takes a row of ``values`` in the order of those.

        The pattern is in compressed rows, and is held only once. If it is a ``CsrBatch``, it is not checked again.
        """
        if not isinstance(pattern, CsrBatch) and _stored_arrays(pattern) is None:
            raise TypeError(f"CsrBatch: pattern is a {type(pattern).__name__}; it must be in CSR, which orders it")
        pattern, batch = as_batch(pattern), cls.__new__(cls)
        framework, values = _as_array("values", values)
        lengths, needed = tuple(values.shape[:-1]), f"({(*pattern.batch, '...')[0]}, {pattern._entries})"
        if values.ndim not in (1, 2) or values.shape[-1] != pattern._entries or pattern.batch not in ((), lengths):
            raise ValueError(f"CsrBatch: values has the shape {tuple(values.shape)}, but the pattern needs {needed}")
        batch._rows, batch._cols, batch._entries, batch.batch = pattern._rows, pattern._cols, pattern._entries, lengths
        batch._fill(pattern._structure, framework, values)
        batch._indices = pattern._indices
        return batch

    def _adopt(self, values: Any, row_offsets: Any, column_indices: Any, shape: Shape) -> None:
        framework, values = _as_array("values", values)
        offsets, columns = _as_int32("row_offsets", row_offsets), _as_int32("column_indices", column_indices)
        arrays, (self._rows, self._cols) = (values, offsets, columns), shape
        lengths = {len(array) for array in arrays if array.ndim == 2}
        fits = all(array.ndim in (1, 2) for array in arrays) and len(lengths) <= 1
        if not fits or offsets.shape[-1] != self._rows + 1 or columns.shape[-1] != values.shape[-1]:
            raise ValueError(
                f"CsrBatch: the values, offsets and indices have the shapes {tuple(values.shape)}, {offsets.shape} and "
                f"{columns.shape}, which do not fit matrices of the shape {tuple(shape)}"
            )
        self.batch, self._entries = tuple(lengths), columns.shape[-1]
        pattern = np.zeros(self._entries, np.float32), offsets, columns
        zeros, starts, indices = (NUMPY.export(np.require(np.atleast_2d(x), None, ("C", "A", "W"))) for x in pattern)
        self._fill(_core.Sparse(zeros, starts, indices, self._cols, (*self.batch, 1)[0]), framework, values)

    def _fill(self, pattern: _core.Sparse, framework: Framework, values: Array) -> None:
        self.dtype = framework.available(common_type(as_arrays("CsrBatch", ("values",), values)[2][0]))
        self._like = framework.from_host(values, np.empty(0, self.dtype))
        rows = framework.convert(values, self.dtype).reshape(len(values) if values.ndim == 2 else 1, self._entries)
        self._handles: dict[DType, _core.Sparse] = {}
        self._hermitian_handles: dict[DType, _core.Sparse] = {}
        self._indices: dict[object, list[Array]] = {}
        self._values: dict[object, list[Array]] = {}
        if framework.is_tracked(rows):
            self.tracked_values, self._structure = rows, pattern
            return
        if isinstance(framework, MutableFramework):
            view, stream = framework.export(framework.contiguous(rows)), framework.stream(rows)
        else:
            view, stream = rows.block_until_ready().__dlpack__(), 0
        self._structure = self._handles[self.dtype] = pattern.with_values(view, stream)

    @property
    def device(self) -> str:
        """Where its values were."""
        return (framework_of(self._like) or NUMPY).location(self._like)

    def no_columns(self) -> Array:
        """An empty matrix with as many rows as an item has columns, of the kind that its values were."""
        return self._like.reshape(self._cols, 0)

    @property
    def shape(self) -> Shape:
        return (*self.batch, self._rows, self._cols)

    def handle(self, dtype: DType) -> _core.Sparse:
        """The library's copy in this type."""
        if self.tracked_values is not None:
            raise ValueError("CsrBatch: values is traced or needs a gradient, but only the solvers have derivatives")
        if dtype not in self._handles:
            self._handles[dtype] = self._structure.converted(_sample(dtype))
        return self._handles[dtype]

    def arrays(self, framework: Framework, like: Array) -> list[Array]:
        """The values, the row offsets and the column indices beside ``like``, each with a row for every item or one."""
        key, counts = (framework.name, framework.location(like)), self._structure.stored_items()

        def read(cache: dict[object, list[Array]], *shapes: tuple[int, DType] | None) -> list[Array]:
            if key in cache:
                return cache[key]
            pairs = zip(counts, shapes, strict=True)
            hosts = [shape and np.empty((count, shape[0]), shape[1]) for count, shape in pairs]
            self._structure.read(*(None if host is None else NUMPY.export(host) for host in hosts))
            found = [framework.from_host(like, host) for host in hosts if host is not None]
            # What is made under a trace may not outlive it, and PyTorch's tensors of inference mode get no gradient.
            if not any(framework.is_traced(x) or getattr(x, "is_inference", bool)() for x in found):
                cache[key] = found
            return found

        indices = read(self._indices, None, (self._rows + 1, INT32), (self._entries, INT32))
        if self.tracked_values is not None:
            return [self.tracked_values, *indices]
        return [*read(self._values, (self._entries, self.dtype), None, None), *indices]

    def hermitian_handle(self, function: str, dtype: DType) -> _core.Sparse:
        """The same without the asymmetry that rounding has left. The first call raises ValueError for any more."""
        own, handles = self.handle(self.dtype), self._hermitian_handles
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
        self.device = _core.device_name(a.device if device is None else str(device).strip().lower())
        self.fill = (
            whole_number("iluk", "levels", levels),
            real_number("iluk", "drop_tolerance", drop_tolerance),
            real_number("iluk", "fill_factor", fill_factor),
        )
        factors = _core.Ilu(a.handle(a.dtype), self.device, *self.fill)
        self._handles = {a.dtype: factors}
        self.repairs = np.array(factors.repairs, INT32).reshape(a.batch)
        self.info = np.array(factors.info, INT32).reshape(a.batch)

    def handle(self, dtype: DType) -> _core.Ilu:
        """The library's copy in this type."""
        if dtype not in self._handles:
            self._handles[dtype] = self._handles[self.dtype].converted(self.device, _sample(dtype))
        return self._handles[dtype]


def is_sparse(a: Any) -> bool:
    return isinstance(a, CsrBatch) or hasattr(a, "tocsr") or _stored_arrays(a) is not None


def as_batch(a: Any) -> CsrBatch:
    return a if isinstance(a, CsrBatch) else CsrBatch(a)


def iluk_factorize(
    a: Any, *, levels: int = 0, drop_tolerance: float = 0, fill_factor: float = 10, device: "str | Device | None" = None
) -> IluFactors:
    """The ILU(k) factors of each square item, where its values are or on ``device``, for ``iluk_apply`` and ``syevx``.

    It waits. ``levels`` is that of the fill, of which a row keeps at most ``fill_factor`` times its entries. Entry
    (i, j) becomes zero if it and ``a[j, i]`` are at most ``drop_tolerance`` times the geometric mean of ``a[i, i]`` and
    ``a[j, j]``. The result's ``repairs`` counts the pivots that were zero or lost to rounding, and so were replaced.
    Its ``info`` is -1 for an item whose factors are not finite.
    """
    return IluFactors(as_batch(a), levels, drop_tolerance, fill_factor, device)
