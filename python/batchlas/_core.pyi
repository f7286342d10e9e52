from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, overload

# A DLPack capsule, a DeviceArray or an XlaBuffer.
_View: TypeAlias = object
# (op, route) pairs with the newest last, and whether the call is reproducible.
_Settings: TypeAlias = tuple[tuple[tuple[str, str], ...], bool]
# Where a call runs: the batch's shape, the stream, the settings, and a function that gives a view of that many bytes
# of scratch, or None to take them from the queue's arena.
Site: TypeAlias = tuple[tuple[int, ...], int, _Settings, Callable[[int], _View | None]]

version: str

class NoRouteError(RuntimeError): ...
class DeviceError(RuntimeError): ...

class DeviceArray:
    def __init__(
        self, device: str, shape: tuple[int, ...], dtype: str, placeholder: bool = False, stream: int = 0
    ) -> None: ...
    def upload(self, host: _View, /) -> None: ...
    def download(self, host: _View, /) -> None: ...

# A function of src/linalg. A flag is a number, a letter or None. Its inputs broadcast, and the last may be left out.
class Function:
    __name__: str
    # Each one's name, the axes of an item (matrix, sides, row, vector or number) and its type (scalar, real or index).
    inputs: tuple[tuple[str, str, str], ...]
    # If not, only input that is not finite fails, and only in a call that asks.
    fails: bool
    # Whether a failed item becomes NaN only in a job that has `info`.
    is_solver: bool
    # The same on padded items. Its first input has a column of sizes for each; see src/linalg/sized.hh.
    sized: Function

    # From the inputs' shapes and types: the batch, and for each output the shape of an item, its type, which of its two
    # axes a user does not see, and the input whose batch it has, or -1.
    def plan(
        self, flags: tuple[object, ...], arrays: tuple[tuple[tuple[int, ...], str], ...], as_matrices: bool, /
    ) -> tuple[tuple[int, ...], list[tuple[tuple[int, ...], str, tuple[bool, bool], int]]]: ...

    # On stacks of matrices. The outputs may end with `info`. Returns the bytes of scratch that the call needs.
    def run(
        self, site: Site, flags: tuple[object, ...], inputs: Sequence[_View], outputs: Sequence[_View], /
    ) -> int: ...

class _Functions:
    def __getattr__(self, name: str) -> Function: ...

functions: _Functions

# An array library, whose arrays the functions read and make themselves.
class Library:
    # `empty(like, shape, strides, dtype)` takes one of `dtypes`. An array is read through DLPack's exchange API,
    # else through the capsule that `export` gives, else through the buffer protocol.
    def __init__(
        self,
        empty: Callable[[Any, tuple[int, ...], tuple[int, ...], Any], Any],
        dtypes: tuple[Any, ...],
        export: Callable[[Any], object] | None = None,
        exchange_api: object = None,
    ) -> None: ...

    # The results as a user gets them, or None if an array needs converting. What only derivatives want is None, unless
    # it `keeps` that. With `check` it waits, and the list ends with `info` as a NumPy array, or with None if no item
    # has failed.
    def call(
        self,
        function: Function,
        flags: tuple[object, ...],
        arrays: Sequence[Any],
        check: bool,
        stream: int,
        settings: _Settings,
        keeps: bool = False,
        /,
    ) -> list[Any] | None: ...

    # The same into the caller's arrays, which may end with `info`. One that is None is not wanted. With `waits` it says
    # whether an item has failed.
    def fill(
        self,
        function: Function,
        flags: tuple[object, ...],
        arrays: Sequence[Any],
        outputs: list[Any],
        waits: bool,
        stream: int,
        settings: _Settings,
        /,
    ) -> bool: ...

    # The gradient of each input that is `wanted`, and else None, after such a call with `keeps`. `saved` has its arrays
    # and then its results. None stands for a result that `backward` does not use, and for a cotangent of zero.
    def pull_back(
        self,
        function: Function,
        backward: Function,
        flags: tuple[object, ...],
        saved: tuple[Any, ...],
        cotangents: tuple[Any, ...],
        wanted: tuple[bool, ...],
        stream: int,
        settings: _Settings,
        /,
    ) -> list[Any]: ...

    # The same with a list of items for each input and each result. It ends with None or, with `check`, with an array
    # that is not 0 if an item has failed, and does not wait. It returns None for whatever it cannot run. `split` cuts
    # an array into a list, given the offset, the count and the shape of each run of results.
    def call_on_lists(
        self,
        function: Function,
        flags: tuple[object, ...],
        lists: tuple[Sequence[Any], ...],
        check: bool,
        stream: int,
        settings: _Settings,
        split: Callable[[Any, list[tuple[int, int, tuple[int, ...]]]], list[Any]],
        /,
    ) -> list[Any] | None: ...

    # The `count` outputs of a job.
    def run(
        self,
        function: Function,
        flags: tuple[object, ...],
        inputs: Sequence[Any],
        count: int,
        stream: int,
        settings: _Settings,
        /,
    ) -> list[Any]: ...

class XlaBuffer:
    shape: tuple[int, ...]

# A capsule for each of XLA's platforms. A handler calls runner(job, stream, allocate, inputs + outputs).
xla_handlers: dict[str, object]

# Waits for the handlers that are running. After None they fail.

# `reader` gives the function, the flags and the settings of a job, or nothing if `function` must run it.
def set_xla_runner(
    function: Callable[[str, int, Callable[[int], _View], list[XlaBuffer]], object] | None,
    reader: Callable[[str], tuple[object, ...]] | None,
) -> None: ...

class Sparse:
    def __init__(self, values: _View, offsets: _View, columns: _View, cols: int, batch: int, /) -> None: ...
    def with_values(self, values: _View, stream: int, /) -> Sparse: ...
    def converted(self, like: _View, /) -> Sparse: ...
    def stored_items(self) -> list[int]: ...
    def read(self, values: _View | None, offsets: _View | None, columns: _View | None, /) -> None: ...
    def hermitian_part(self, function: str, /) -> Sparse | None: ...

class Ilu:
    repairs: list[int]
    info: list[int]
    @overload
    def __init__(self, a: Sparse, device: str, levels: int, drop_tolerance: float, fill_factor: float, /) -> None: ...
    @overload
    def __init__(self, site: Site, a: object, levels: int, drop_tolerance: float, fill_factor: float, /) -> None: ...
    def converted(self, device: str, like: _View, /) -> Ilu: ...

# Solves one system on the host, and returns its iterations and `info`. The rows of `vectors` are b, x, which starts as
# the guess, the vector that the functions share, and one whose first real takes the residual. The functions are those
# of `Operators`, in src/ops/sparse/cg_bicgstab_gmres/matrix_free.hh.
def solve_matrix_free(
    method: str, vectors: _View, functions: tuple[object, ...], rtol: float, atol: float, limit: int, restart: int, /
) -> tuple[int, int]: ...
def gpu_backend() -> str: ...
def vendor_libraries() -> dict[str, str]: ...
def vendor_refusals() -> list[str]: ...
def prefer_vendor_folders(folders: list[str], /) -> None: ...
def gpu_obstacles() -> list[str]: ...
def devices() -> list[tuple[str, str, str, str, int, int, str]]: ...
def device_name(name: str, /) -> str: ...

# The handle of a stream that lasts as long as the process; 0 on a device that has none.
def new_stream(device: str, /) -> int: ...
def check_op_name(op: str, /) -> None: ...
def reload_settings() -> None: ...
def addresses_written_by(call: Callable[[], object]) -> list[int]: ...

# Copies the array to the host on the stream, and waits.
def any_nonzero(view: _View, stream: int, /) -> bool: ...

# Whether an op can walk these matrices, broadcast to the batch, with one stride.
def has_one_stride(view: _View, batch: tuple[int, ...], /) -> bool: ...

# In place: zero for what is not finite in the gradients of an item whose cotangents are zero, and NaN for the gradient
# of one whose cotangent is not zero at `places`. Each does nothing and returns False if it cannot walk its operands.

# A parameter's name, an array's axes for each item (0 for integers), the default, and a flag's type and letters.
_Parameter: TypeAlias = tuple[str, int | None, complex | str | None, str, dict[str, str]]

# The operands and the options of each op, or None for one that is bound by hand.
def describe_ops() -> dict[str, tuple[list[_Parameter], list[_Parameter]] | None]: ...

# Every op, as op(site, operands..., options...). It returns the bytes of
# scratch that the call needs.
def __getattr__(op: str) -> Callable[..., int]: ...
