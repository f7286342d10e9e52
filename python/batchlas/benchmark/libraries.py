"""The array libraries, as the home of our operands and as peers."""

import importlib
import importlib.util
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import batchlas

from .functions import Array, results_of


class Library:
    """NumPy, and what the others have in common with it."""

    name = "numpy"

    def __init__(self, device: batchlas.Device) -> None:
        self.module: Any = importlib.import_module(self.name)
        self.linalg, self.device = getattr(self.module, "linalg", None), device

    def put(self, array: Array) -> Array:
        return array

    def get(self, array: Array) -> Array:
        return np.asarray(array)

    def wait(self, results: Any) -> None:
        """Until the results are there."""

    def prepared(self, function: Callable[..., Any], gradient: bool) -> Callable[..., Any]:
        """The function as a user would run it. With a gradient, the results are their own cotangents."""
        return function


class CuPy(Library):
    name = "cupy"

    def __init__(self, device: batchlas.Device) -> None:
        super().__init__(device)
        self.module.cuda.Device(int(device.name.partition(":")[2])).use()

    def put(self, array: Array) -> Array:
        return self.module.asarray(array)

    def get(self, array: Array) -> Array:
        return self.module.asnumpy(array)

    def wait(self, results: Any) -> None:
        self.module.cuda.get_current_stream().synchronize()


class Torch(Library):
    name = "torch"

    def put(self, array: Array) -> Array:
        return self.module.from_numpy(array).to(self.device.name)

    def get(self, array: Array) -> Array:
        return array.numpy(force=True)

    def wait(self, results: Any) -> None:
        if self.device.backend != "cpu":
            self.module.cuda.synchronize(self.device.name)

    def prepared(self, function: Callable[..., Any], gradient: bool) -> Callable[..., Any]:
        def with_gradient(*operands: Array) -> Any:
            leaves = [x.detach().requires_grad_() for x in operands]
            results = [x for x in results_of(function(*leaves)) if x.requires_grad]
            return self.module.autograd.grad(results, leaves, [x.detach() for x in results])

        return with_gradient if gradient else function


class Jax(Library):
    name = "jax"

    def __init__(self, device: batchlas.Device) -> None:
        super().__init__(device)
        self.module.config.update("jax_enable_x64", True)
        self.module.config.update("jax_default_matmul_precision", "highest")
        platform, _, index = device.name.partition(":")
        self.linalg, self.place = self.module.numpy.linalg, self.module.devices(platform)[int(index or 0)]

    def put(self, array: Array) -> Array:
        return self.module.device_put(array, self.place)

    def wait(self, results: Any) -> None:
        self.module.block_until_ready(results)

    def prepared(self, function: Callable[..., Any], gradient: bool) -> Callable[..., Any]:
        def with_gradient(*operands: Array) -> Any:
            results, backward = self.module.vjp(function, *operands)
            return backward(self.module.tree.map(self.module.numpy.conj, results))

        compiled: Callable[..., Any] = self.module.jit(with_gradient if gradient else function)
        return compiled


def installed(device: batchlas.Device, names: Sequence[str] | None) -> dict[str, Library]:
    """Those that have arrays on this kind of device, and are among the names if any are given."""
    kinds = (Library, Torch, Jax) if device.backend == "cpu" else (Torch, Jax, CuPy)
    wanted = [kind for kind in kinds if names is None or kind.name in names]
    return {kind.name: kind(device) for kind in wanted if importlib.util.find_spec(kind.name) is not None}
