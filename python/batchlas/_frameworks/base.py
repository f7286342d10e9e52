"""What the package needs from an array library, and how one op is run with it."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._runtime import _settings

Array: TypeAlias = Any
"""An array of NumPy, PyTorch, CuPy or JAX or, as an input, whatever ``numpy.asarray`` takes."""
DType: TypeAlias = np.dtype[Any]
Shape: TypeAlias = tuple[int, ...]

BYTE = np.dtype(np.uint8)
INT32 = np.dtype(np.int32)
LIBRARY_TYPES = tuple(map(np.dtype, ("float32", "float64", "complex64", "complex128", "int32")))
"""In the order in which ``_core.Library`` takes them."""
INFO = ((), INT32)
"""``info`` as the last of a job's outputs."""

# A longer `info` is reduced on its device, so that checking it does not move it to the host.
_LONGEST_COPIED_INFO = 1 << 14


class Job(NamedTuple):
    """A call that reads stacks of matrices and fills new arrays, in a form that can be recorded or split."""

    step: "_core.Function | Callable[..., int]"
    """One that is written in Python is called as ``step(site, *flags, *inputs, *outputs)``."""
    flags: tuple[object, ...]
    batch: Shape
    outputs: tuple[tuple[Shape, DType], ...]
    """Each one's shape after the batch, and its type."""
    like: tuple[int, ...] = ()
    """For gradients: the input whose batch each output has, in place of the job's."""

    def execute(self, site: "_core.Site", inputs: Sequence[object], outputs: Sequence[object]) -> int:
        """Runs on views, and returns the bytes of scratch that it needs."""
        if isinstance(self.step, _core.Function):
            return self.step.run(site, self.flags, inputs, outputs)
        return self.step(site, *self.flags, *inputs, *outputs)


class Framework(ABC):
    name: str
    xp: Any
    """The module, for the functions that all four libraries spell alike."""
    takes_numpy = False
    """Whether its own functions let NumPy arrays stand beside its arrays."""

    def dtype(self, array: Array) -> DType:
        """The array's type as NumPy names it."""
        dtype: DType = array.dtype
        return dtype

    def available(self, dtype: DType) -> DType:
        """The type that the library uses when asked for this one."""
        return dtype

    def admit(self, function: str, name: str, array: Array) -> None:  # noqa: B027
        """Raises if the array is of a sort that no op can take."""

    def convert(self, array: Array, dtype: DType) -> Array:
        """The values in this type, and in a form that can be exported. Copies only if it must."""
        return array if array.dtype == dtype else array.astype(dtype)

    def is_lazy_conjugate(self, array: Array) -> bool:
        """Whether its memory holds its conjugate, so that ``convert`` would copy it."""
        return False

    def fill_nan(self, array: Array, where: Array) -> Array:
        """The array with NaN where the broadcast mask is set. May write to it."""
        self.xp.copyto(array, np.nan, where=where)
        return array

    def arange(self, like: Array, stop: int) -> Array:
        return self.xp.arange(stop)

    def is_tracked(self, array: Array) -> bool:
        """Whether the library records what is done to it, for a gradient or a compiler."""
        return False

    def is_traced(self, array: Array) -> bool:
        """Whether a compiler or a transform records what is done to it, and so may drop a call that nothing uses."""
        return False

    def present_mode(self) -> Callable[[], AbstractContextManager[object]]:
        """Gives a context in which calls are recorded for gradients as they are now."""
        return nullcontext

    def snapshot(self, array: Array) -> Array | None:
        """A copy to compute on later. None if the array repeats its memory, or if results must be plain tuples."""
        return None

    def raises(self, check: bool | None) -> bool:
        """Whether a failed item raises, given a public function's ``check``."""
        return check is None or bool(check)

    def check_later(self, reason: str, info: Array) -> Array | None:
        """None if ``info`` can be read now. Else a mask of the failed items, whose computation raises if it has any."""
        return None

    def call(
        self, function: _core.Function, flags: tuple[object, ...], arrays: Sequence[Any], check: bool
    ) -> list[Array] | None:
        """As ``_core.Library.call``. None, too, unless all are this library's arrays, and none is tracked or lazy."""
        return None

    def call_on_lists(
        self, function: _core.Function, flags: tuple[object, ...], lists: tuple[Sequence[Any], ...], check: bool
    ) -> list[Any] | None:
        """The same for ``_core.Library.call_on_lists``."""
        return None

    @abstractmethod
    def location(self, array: Array) -> str:
        """The name of its device, such as "cuda:0"."""

    @abstractmethod
    def from_host(self, like: Array, array: NDArray[Any]) -> Array: ...

    @abstractmethod
    def to_host(self, array: Array) -> NDArray[Any]: ...

    @abstractmethod
    def failures(self, info: Array) -> NDArray[np.int32] | None:
        """Waits, and returns ``info`` on the host if any of it is not 0."""

    @abstractmethod
    def run(self, job: Job, inputs: Sequence[Array]) -> Sequence[Array]:
        """Runs the job where the inputs are, and returns its outputs."""


class MutableFramework(Framework):
    """A library with writable arrays, a current stream, and an allocator that frees in that stream's order.

    Outputs and scratch come from that allocator. Since all work is on the current stream, no export needs to
    synchronise, and an array may be dropped while work on it is still queued.
    """

    library: _core.Library

    def snapshot(self, array: Array) -> Array | None:
        repeats = any(step == 0 and extent > 1 for step, extent in zip(array.strides, array.shape, strict=True))
        return None if repeats else array.copy(order="K")

    def contiguous(self, array: Array) -> Array:
        return self.xp.ascontiguousarray(array)

    @abstractmethod
    def empty(self, like: Array, shape: Shape, dtype: DType) -> Array: ...

    @abstractmethod
    def export(self, array: Array) -> object:
        """A DLPack capsule."""

    @abstractmethod
    def stream(self, array: Array) -> int:
        """The current stream of its device; 0 on the host."""

    def check_in_place(self, function: str, name: str, array: Array) -> None:  # noqa: B027
        """Raises if ``export`` would not show the array's values as they are."""

    def overwrite(self, arrays: Sequence[Array], call: Callable[[], object]) -> None:
        """Makes a call that writes to some of the arrays."""
        call()

    def are_plain_items(self, items: Sequence[Any]) -> bool:
        """Whether all are this library's own arrays, whose memory holds their values, and none is tracked."""
        return set(map(type, items)) == {self.xp.ndarray}

    def split(self, flat: Array, runs: Sequence[tuple[int, int, Shape]]) -> list[Array]:
        """A view of each item. A run has an offset, a count and the shape of its items."""
        items: list[Array] = []
        for offset, count, shape in runs:
            stack = flat[offset : offset + count * math.prod(shape)]
            items.extend((stack.reshape(shape),) if count == 1 and shape else stack.reshape(count, *shape))
        return items

    def call_on_lists(
        self, function: _core.Function, flags: tuple[object, ...], lists: tuple[Sequence[Any], ...], check: bool
    ) -> list[Any] | None:
        if not all(map(self.are_plain_items, lists)):
            return None
        stream, settings = self.stream(lists[0][0]), _settings.current.get()
        return self.library.call_on_lists(function, flags, lists, check, stream, settings, self.split)

    def site(self, like: Array, batch: Shape) -> "_core.Site":
        def allocate(size: int) -> object:
            return self.export(self.empty(like, (size,), BYTE))

        return batch, self.stream(like), _settings.current.get(), allocate

    def failures(self, info: Array) -> NDArray[np.int32] | None:
        summary = info if info.nbytes <= 4 * _LONGEST_COPIED_INFO else info.any()
        return self.to_host(info) if _core.any_nonzero(self.export(summary), self.stream(info)) else None

    def run(self, job: Job, inputs: Sequence[Array]) -> Sequence[Array]:
        step, flags, batch, specifications, _ = job
        like, export = inputs[0], self.export
        if isinstance(step, _core.Function):
            return self.library.run(
                step, flags, inputs, len(specifications), self.stream(like), _settings.current.get()
            )
        outputs = [self.empty(like, batch + shape, dtype) for shape, dtype in specifications]
        # A step in Python calls ops itself, and they walk a stack with one stride.
        views = [
            view
            if _core.has_one_stride(view, batch)
            else export(self.contiguous(self.xp.broadcast_to(x, batch + x.shape[-2:])))
            for x, view in zip(inputs, map(export, inputs), strict=True)
        ]
        job.execute(self.site(like, batch), views, list(map(export, outputs)))
        return outputs
