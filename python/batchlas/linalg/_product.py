"""The matrix product of ``batchlas.linalg``."""

import numpy as np

from .._calls import _jobs
from .._calls._arguments import REAL_OF, as_arrays
from .._frameworks import Array, Framework
from .._runtime._config import Device
from .._runtime._running import if_finite, run, target_of
from ._ragged import goes_by_item, map_ragged


def _as_stored(framework: Framework, x: Array) -> tuple[Array, str]:
    """A factor that needs no copy, and the flag that makes ``x`` of it."""
    return (x.mT.conj(), "C") if framework.is_lazy_conjugate(x) else (x, "N")


def matmul(x1: Array, x2: Array, /, *, check: bool | None = None, device: str | Device | None = None) -> Array:
    """The matrix product of ``(..., m, k)`` and ``(..., k, n)``. A one-dimensional operand is a vector.

    A product of integers or booleans is left to the arrays' own library, which keeps it exact.
    """
    if goes_by_item("matmul", x1, x2):
        return map_ragged(matmul, {"x1": x1, "x2": x2}, check=check, device=device)
    framework, (x1, x2), (type1, type2) = as_arrays("matmul", ("x1", "x2"), x1, x2)
    dtype = framework.available(np.promote_types(type1, type2))
    job = _jobs.product(x1.shape, x2.shape, dtype)
    if dtype not in REAL_OF:
        if device is not None:
            target_of(framework, x1, device)
        return framework.xp.matmul(framework.convert(x1, dtype), framework.convert(x2, dtype))
    is_row, is_column = x1.ndim == 1, x2.ndim == 1
    left, right = x1[None, :] if is_row else x1, x2[:, None] if is_column else x2
    if dtype.kind == "c":
        (left, first), (right, second) = _as_stored(framework, left), _as_stored(framework, right)
        job = job._replace(flags=(first, second))
    factors = framework.convert(left, dtype), framework.convert(right, dtype)
    (product,) = if_finite("matmul", framework, check, factors, run(framework, job, factors, device))
    if is_row:
        return product[0, 0] if is_column else product[..., 0, :]
    return product[..., 0] if is_column else product
