"""What this installation was built with and can run on."""

import importlib.util
import os
import platform
import warnings
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from .. import _core, ops


@dataclass(frozen=True)
class Device:
    """A device that the library can run on. ``str`` gives its name, and ``device=`` takes either."""

    name: str
    backend: str
    model: str
    architecture: str
    memory_bytes: int
    compute_units: int
    description: str = field(repr=False)

    def __str__(self) -> str:
        return self.name


def devices() -> list[Device]:
    """The CPU, then every GPU that this build can use. It warns of one that it cannot, and says why."""
    for obstacle in _core.gpu_obstacles():
        warnings.warn(f"a GPU is not used, as {obstacle}", RuntimeWarning, stacklevel=2)
    return [Device(*fields) for fields in _core.devices()]


def prefer_packaged_vendors() -> None:
    """NVIDIA's packages hold the copies that PyTorch and JAX will load, and a process can have only one of each."""
    roots = getattr(importlib.util.find_spec("nvidia"), "submodule_search_locations", None) or ()
    _core.prefer_vendor_folders([str(folder) for root in roots for folder in sorted(Path(root).glob("cu*/lib"))])


def show_config() -> None:
    """Prints the versions, the back end, the vendor libraries, the ops, the devices and the settings."""
    settings = [f"{name}={value}" for name, value in sorted(os.environ.items()) if name.startswith("BATCHLAS_")]
    print(f"BatchLAS {_core.version}, Python {platform.python_version()}, NumPy {np.__version__}")
    print(f"GPU back end: {_core.gpu_backend()}")
    print(f"Vendor libraries: {', '.join(map(' '.join, _core.vendor_libraries().items())) or 'none'}")
    for refusal in _core.vendor_refusals():
        print(f"  {refusal}")
    print(f"Ops: {', '.join(ops.__all__)}")
    print(f"Settings: {' '.join(settings) or 'none'}")
    print("Devices:", *(Device(*fields).description for fields in _core.devices()), sep="\n  ")
    for obstacle in _core.gpu_obstacles():
        print(f"  A GPU is not used, as {obstacle}")
