"""What an entry is made of, and how a call is taken or left."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

from .._core import DeviceError, Function, device_name
from .._frameworks import Shape
from .speeds import Speeds

EMPTY = "it is empty"
INVALID = "its shapes do not fit"
OTHER_TYPE = "its types or devices are not served"
SLOWER = "the framework is faster"

INFO = -1
"""Among a call's results: the function's ``info``."""

_REAL_TYPES = {"float32": "float32", "float64": "float64", "complex64": "float32", "complex128": "float64"}


class Operand(NamedTuple):
    """An array among the arguments of a call."""

    place: int | str
    """Its position or its keyword."""
    shape: Shape
    dtype: str
    device: str
    strides: Shape = ()
    conjugated: bool = False

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def batch(self) -> Shape:
        return self.shape[:-2]

    @property
    def is_complex(self) -> bool:
        return self.dtype.startswith("complex")

    @property
    def real_dtype(self) -> str:
        return _REAL_TYPES.get(self.dtype, self.dtype)

    @property
    def has_few_columns(self) -> bool:
        """Whether it is more like a vector than like a square matrix."""
        return self.ndim < 2 or min(self.shape[-2:]) ** 2 <= max(self.shape[-2:])


class Call(NamedTuple):
    """How one of our functions serves a call."""

    function: Function
    flags: tuple[object, ...]
    inputs: tuple[Operand, ...]
    results: tuple[int | None, ...] = (0,)
    """For each result of the framework's op, which of the function's outputs it is. None is an empty array."""
    light: bool = False
    """It has few right-hand sides, wants no vectors or pivots by columns, so it is timed apart from other calls."""
    prepare: Callable[..., Sequence[Any] | None] | None = None
    """Makes the function's inputs from the op's arguments. None leaves the call after all."""
    finish: Callable[..., Sequence[Any] | None] | None = None
    """Makes the op's results from those above, and from its arguments. None says that an item has failed."""
    by_rows: tuple[int, ...] = ()
    """In PyTorch: the outputs that are row-major."""
    waits: bool = False
    """In PyTorch: if an item fails, the op runs again on PyTorch's kernel, which then raises its own error."""
    mend: Callable[..., Sequence[Any]] | None = None
    """In place of that: makes the results from PyTorch's kernel, from ours and from the arguments."""
    order: int | None = None
    """For the table of speeds, if it is not the shorter side of the first input."""


class Entry(NamedTuple):
    decide: Callable[..., Call | str]
    """Takes the op's arguments, with an ``Operand`` for each array. A string says why the call is left."""
    sample: Callable[[Any], object]
    """Calls the op on the ``Samples`` of ``batchlas.benchmark.hooks``, for the table of speeds."""
    has_light: bool
    last_timed: float = float("inf")
    """The framework takes too long to compile the sample at a greater order."""


_Decide = TypeVar("_Decide", bound=Callable[..., Call | str])


class Entries(dict[str, Entry]):
    """By the names of the framework's ops."""

    def add(
        self, op: str, sample: Callable[[Any], object], light: bool = False, last_timed: float = float("inf")
    ) -> Callable[[_Decide], _Decide]:
        def register(decide: _Decide) -> _Decide:
            self[op] = Entry(decide, sample, light, last_timed)
            return decide

        return register


def uplo(upper: bool) -> str:
    return "U" if upper else "L"


def side(left: bool) -> str:
    return "L" if left else "R"


def diag(unit: bool) -> str:
    return "U" if unit else "N"


def adjoint_if(wanted: bool, a: Operand) -> str:
    return ("C" if a.is_complex else "T") if wanted else "N"


class Taken(NamedTuple):
    call: Call
    batch: Shape
    outputs: Sequence[tuple[Shape, str, tuple[bool, bool], int]]
    """As ``Function.plan`` gives them."""
    slower: bool


@functools.cache
def _is_usable(device: str) -> bool:
    try:
        device_name(device)
    except (ValueError, DeviceError):
        return False
    return True


def judge(op: str, call: Call | str, speeds: Speeds) -> Taken | str:
    """Checks what all entries have in common. A call that is wrong is left, so that the framework raises its error."""
    if isinstance(call, str):
        return call
    a = call.inputs[0]
    wanted = {"scalar": a.dtype, "real": a.real_dtype, "index": "int32"}
    for x, (_, _, kind) in zip(call.inputs, call.function.inputs, strict=False):
        if a.dtype not in _REAL_TYPES or x.dtype != wanted[kind] or x.device != a.device:
            return OTHER_TYPE
    if not _is_usable(a.device):
        return "BatchLAS cannot use its device"
    if any(0 in x.shape for x in call.inputs):
        return EMPTY
    try:
        batch, outputs = call.function.plan(call.flags, tuple((x.shape, x.dtype) for x in call.inputs), False)
    except ValueError:
        return INVALID
    least = speeds.least_batch(a.device.partition(":")[0], op, call.light, a.dtype, call.order or min(a.shape[-2:]))
    return Taken(call, batch, outputs, math.prod(batch) < least)
