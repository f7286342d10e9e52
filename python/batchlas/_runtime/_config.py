"""What this installation was built with and can run on."""

import os
import platform
from dataclasses import dataclass, field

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
    """The CPU, then every GPU that this build can use."""
    return [Device(*fields) for fields in _core.devices()]


def show_config() -> None:
    """Prints the versions, the back end, the vendor libraries, the ops, the devices and the settings."""
    settings = [f"{name}={value}" for name, value in sorted(os.environ.items()) if name.startswith("BATCHLAS_")]
    print(f"BatchLAS {_core.version}, Python {platform.python_version()}, NumPy {np.__version__}")
    print(f"GPU back end: {_core.gpu_backend()}")
    print(f"Vendor libraries: {', '.join(map(' '.join, _core.vendor_libraries().items())) or 'none'}")
    print(f"Ops: {', '.join(ops.__all__)}")
    print(f"Settings: {' '.join(settings) or 'none'}")
    print("Devices:", *(device.description for device in devices()), sep="\n  ")
