"""What the functions of ``batchlas.ops`` share."""

from collections.abc import Mapping

from .. import _core
from .._frameworks import Array, framework_of
from .._frameworks.base import MutableFramework
from ._arguments import INT32, REAL_OF, common_batch, refuse_type
from ._csr import CsrBatch, IluFactors


def in_place(op: str, arrays: Mapping[str, tuple[Array, int]], options: Mapping[str, object]) -> Array:
    """Runs an op on arrays that are each given with the number of axes of an item. Returns ``info`` if it has one."""
    held = {name: array for name, (array, _) in arrays.items() if isinstance(array, CsrBatch | IluFactors)}
    first, (like, _) = next(item for item in arrays.items() if item[0] not in held)
    framework = framework_of(like)
    if not isinstance(framework, MutableFramework):
        raise TypeError(f"{op}: {first} must be an array of NumPy, PyTorch or CuPy, not {type(like).__name__}")
    batch: tuple[int, ...] = ()
    views: dict[str, object] = {name: array.handle(array.dtype) for name, array in held.items()}
    for name, (array, rank) in arrays.items():
        if array is None or name in held:
            continue
        if framework_of(array) is not framework:
            raise TypeError(f"{op}: {name} must be a {framework.name} array as {first} is, not {type(array).__name__}")
        framework.admit(op, name, array)
        dtype = framework.dtype(array)
        if name in ("info", "counts", "pivots"):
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
    info = None
    if "info" in arrays:
        info = arrays["info"][0]
        if info is None:
            info = framework.empty(like, batch, INT32)
            views["info"] = framework.export(info)
    given = [array for name, (array, _) in arrays.items() if array is not None and name not in held]
    framework.overwrite(given, lambda: getattr(_core, op)(framework.site(like, batch), **views, **options))
    return info
