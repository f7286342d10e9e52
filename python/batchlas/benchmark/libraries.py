"""The array libraries, as the home of our operands and as peers."""

import contextlib
import importlib
import importlib.util
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import batchlas

from .checks import Array
from .functions import results_of

_MOST_CACHED_BYTES = 8 << 30


class Library:
    """NumPy, and what the others have in common with it."""

    name = "numpy"
    has_strides = True
    has_gradients = False

    def __init__(self, device: batchlas.Device) -> None:
        self.module: Any = importlib.import_module(self.name)
        self.linalg, self.device = getattr(self.module, "linalg", None), device

    def put(self, array: Array) -> Array:
        """Takes an array of NumPy's, or one of another library on this device, whose memory it then shares."""
        return np.asarray(array)

    def get(self, array: Array) -> Array:
        return np.asarray(array)

    def copied(self, array: Array) -> Array:
        """Row-major, without gaps."""
        return array.copy(order="C")

    def repeated(self, items: Array, shape: Sequence[int]) -> Array:
        """A host's stack, repeated until it fills the batch axes of `shape`."""
        count = math.prod(shape[:-2])
        stack = self.module.tile(self.put(items), (-(-count // len(items)), 1, 1))
        return stack[:count].reshape(*shape[:-2], *items.shape[1:])

    def wait(self, results: Any) -> None:
        """Until the results are there."""

    def prepared(self, function: Callable[..., Any], gradient: bool) -> Callable[..., Any]:
        """The function as a user would run it, which returns its results and their gradients.

        The results are their own cotangents.
        """
        return lambda *operands: (function(*operands), None)

    def peak_bytes(self, call: Callable[..., Any], work: Callable[[], object]) -> float:
        """Does the work, and returns the most that a call in it held beside its operands; NaN if that is unknown."""
        work()
        return math.nan

    def release(self) -> None:
        """Gives cached memory back if there is much, since the libraries share the device."""


class SciPy(Library):
    name = "scipy"


class CuPy(Library):
    name = "cupy"

    def __init__(self, device: batchlas.Device) -> None:
        super().__init__(device)
        self.module.cuda.Device(int(device.name.partition(":")[2])).use()
        importlib.import_module("cupyx.scipy.linalg")  # Threads that import it at once may deadlock.

    def put(self, array: Array) -> Array:
        return self.module.asarray(array) if isinstance(array, np.ndarray) else self.module.from_dlpack(array)

    def get(self, array: Array) -> Array:
        return self.module.asnumpy(array)

    def wait(self, results: Any) -> None:
        self.module.cuda.get_current_stream().synchronize()

    def release(self) -> None:
        if (pool := self.module.get_default_memory_pool()).total_bytes() > _MOST_CACHED_BYTES:
            pool.free_all_blocks()


class Torch(Library):
    name = "torch"
    has_gradients = True

    def __init__(self, device: batchlas.Device) -> None:
        super().__init__(device)
        self.on_gpu = device.backend != "cpu"
        self.module.linalg.inv(self.put(np.eye(2)))  # Its solvers cannot be loaded by several threads at once.

    def put(self, array: Array) -> Array:
        if isinstance(array, np.ndarray):
            return self.module.from_numpy(array).to(self.device.name)
        return array if isinstance(array, self.module.Tensor) else self.module.from_dlpack(array)

    def get(self, array: Array) -> Array:
        return array.numpy(force=True)

    def copied(self, array: Array) -> Array:
        return array.clone(memory_format=self.module.contiguous_format)

    def wait(self, results: Any) -> None:
        if self.on_gpu:
            self.module.cuda.synchronize(self.device.name)

    def prepared(self, function: Callable[..., Any], gradient: bool) -> Callable[..., Any]:
        def with_gradient(*operands: Array) -> Any:
            leaves = [x.detach().requires_grad_() for x in operands]
            returned = function(*leaves)
            results = [x for x in results_of(returned) if x.requires_grad]
            return returned, self.module.autograd.grad(results, leaves, [x.detach() for x in results])

        return with_gradient if gradient else super().prepared(function, gradient)

    def peak_bytes(self, call: Callable[..., Any], work: Callable[[], object]) -> float:
        if not self.on_gpu:
            return super().peak_bytes(call, work)
        before = self.module.cuda.memory_allocated(self.device.name)
        self.module.cuda.reset_peak_memory_stats(self.device.name)
        work()
        return float(self.module.cuda.max_memory_allocated(self.device.name) - before)

    def release(self) -> None:
        if self.on_gpu and self.module.cuda.memory_reserved(self.device.name) > _MOST_CACHED_BYTES:
            self.module.cuda.empty_cache()


class Jax(Library):
    name = "jax"
    has_strides = False
    has_gradients = True

    def __init__(self, device: batchlas.Device) -> None:
        super().__init__(device)
        self.module.config.update("jax_enable_x64", True)
        self.module.config.update("jax_default_matmul_precision", "highest")
        platform, _, index = device.name.partition(":")
        self.linalg, self.place = self.module.numpy.linalg, self.module.devices(platform)[int(index or 0)]

    def put(self, array: Array) -> Array:
        return self.module.device_put(
            array if isinstance(array, np.ndarray) else self.module.dlpack.from_dlpack(array), self.place
        )

    def wait(self, results: Any) -> None:
        self.module.block_until_ready(results)

    def prepared(self, function: Callable[..., Any], gradient: bool) -> Callable[..., Any]:
        def with_gradient(*operands: Array) -> Any:
            results, backward = self.module.vjp(function, *operands)
            return results, backward(self.module.tree.map(self._cotangent, results))

        jitted: Callable[..., Any] = self.module.jit(with_gradient if gradient else super().prepared(function, False))
        return jitted

    def _cotangent(self, result: Array) -> Array:
        return result.conj() if result.dtype.kind in "fc" else np.zeros(result.shape, self.module.dtypes.float0)

    def lowered(self, prepared: Any, shapes: Sequence[Sequence[int]], dtype: str) -> Any:
        """For operands of these shapes. It holds the GIL, but the result's `compile` does not."""
        sharding = self.module.sharding.SingleDeviceSharding(self.place)
        operands = [self.module.ShapeDtypeStruct(shape, dtype, sharding=sharding) for shape in shapes]
        return prepared.lower(*operands)

    def peak_bytes(self, call: Any, work: Callable[[], object]) -> float:
        work()
        with contextlib.suppress(AttributeError):  # Not every back end has the analysis.
            analysis = call.memory_analysis()
            return float(analysis.output_size_in_bytes + analysis.temp_size_in_bytes)
        return math.nan


def installed(device: batchlas.Device, names: Sequence[str] | None) -> dict[str, Library]:
    """Those that have arrays on this kind of device, and are among the names if any are given. SciPy goes with NumPy.

    NumPy comes last, since its threads spin for a while after a call.
    """
    kinds = (Torch, Jax, SciPy, Library) if device.backend == "cpu" else (Torch, CuPy, Jax)
    wanted = [kind for kind in kinds if names is None or kind.name.replace("scipy", "numpy") in names]
    return {kind.name: kind(device) for kind in wanted if importlib.util.find_spec(kind.name) is not None}


def home_among(libraries: dict[str, Library], device: batchlas.Device) -> Library:
    """The one to make operands in. JAX would compile each step of that."""
    on_gpu = [library for library in libraries.values() if library.has_strides and device.backend != "cpu"]
    return on_gpu[0] if on_gpu else Library(device)
