"""Batched linear algebra on GPUs and CPUs, for NumPy, PyTorch, CuPy and JAX arrays.

``batchlas.linalg`` has NumPy's functions on stacks of matrices, and ``batchlas.ops`` the in-place ops behind them.
"""

from . import _core, linalg, ops, sparse
from ._core import DeviceError, NoRouteError
from ._frameworks import arrivals as _arrivals
from ._runtime import _config, _pickles
from ._runtime._config import Device, devices, show_config
from ._runtime._errors import LinAlgError
from ._runtime._settings import pin, reload_settings, reproducible
from ._runtime._streaming import streaming

__version__: str = _core.version

_config.prefer_packaged_vendors()
_arrivals.watch()
_pickles.publish("batchlas", Device, LinAlgError)
_pickles.publish("batchlas.linalg", linalg.EighResult, linalg.QRResult, linalg.SlogdetResult, linalg.SVDResult)

__all__ = [
    "Device",
    "DeviceError",
    "LinAlgError",
    "NoRouteError",
    "devices",
    "linalg",
    "ops",
    "pin",
    "reload_settings",
    "reproducible",
    "show_config",
    "sparse",
    "streaming",
]
