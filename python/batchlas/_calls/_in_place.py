"""What the functions of ``batchlas.ops`` share."""

from collections.abc import Mapping

from .. import _core
from .._frameworks import Array, framework_of
from .._frameworks.base import MutableFramework
from ._arguments import INT32, REAL_OF, common_batch, refuse_type
from ._csr import CsrBatch, IluFactors

_HELD = CsrBatch, IluFactors
"""The operands that the library holds in its own memory."""


def in_place(op: str, arrays: Mapping[str, tuple[Array, int]], options: Mapping[str, object]) -> Array:
    """Runs an op, and returns ``info`` if it has one. Each array comes with the axes of an item, or 0 for integers."""
    held = {name: array for name, (array, _) in arrays.items() if isinstance(array, _HELD)}
    first, (like, _) = next(item for item in arrays.items() if item[0] not in held)
    framework = framework_of(like)
    if not isinstance(framework, MutableFramework):
        raise TypeError(f"{op}: {first} must be an array of NumPy, PyTorch or CuPy, not {type(like).__name__}")
    batch: tuple[int, ...] = ()
    views: dict[str, object] = {name: array.handle(array.dtype) for name, array in held.items()}
    given = []
    for name, (array, rank) in arrays.items():
        if array is None or name in held:
            continue
        if framework_of(array) is not framework:
            raise TypeError(f"{op}: {name} must be a {framework.name} array as {first} is, not {type(array).__name__}")
        framework.admit(op, name, array)
        dtype = framework.dtype(array)
        if rank == 0:
            if dtype != INT32:
                raise TypeError(f"{op}: {name} is of type {array.dtype}; it must be int32")
        elif dtype not in REAL_OF:
            raise refuse_type(op, name, array)
        elif array.ndim < rank:
            raise ValueError(f"{op}: {name} has the shape {tuple(array.shape)}; it needs at least {rank} dimensions")
        else:
            own = tuple(array.shape[:-rank])
            batch = own if name == first else common_batch(op, (first, name), batch, own)
        framework.check_in_place(op, name, array)
        views[name] = framework.export(array)
        given.append(array)
    info = None
    if "info" in arrays:
        info = arrays["info"][0]
        if info is None:
            info = framework.empty(like, batch, INT32)
            views["info"] = framework.export(info)
    framework.overwrite(given, lambda: getattr(_core, op)(framework.site(like, batch), **views, **options))
    return info
