"""The norms and condition numbers of ``batchlas.linalg``."""

import math
from typing import Literal, TypeAlias

import numpy as np

from .. import _derivatives
from .._calls import _jobs, _steps
from .._calls._arguments import REAL_OF, as_matrices, matrix_shape, square_shape
from .._frameworks import Array, Framework
from .._runtime._config import Device
from .._runtime._errors import LinAlgError
from .._runtime._running import if_finite, run
from ._product import matmul
from ._ragged import is_ragged, map_ragged
from ._singular import decompose
from ._solvers import inv

Order: TypeAlias = float | Literal["fro", "nuc"] | None

_KINDS = {None: "F", "fro": "F", "f": "F", 1: "O", math.inf: "I", 2: "S"}
"""The orders that the ops have."""
_OTHERS = (-1, -math.inf, -2, "nuc")


def _check_order(function: str, name: str, order: Order) -> None:
    if order not in (*_KINDS, *_OTHERS):
        raise ValueError(f"{function}: {name} is {order!r}; it must be 'fro', 'nuc', 1, -1, 2, -2, inf or -inf")


def _measure(function: str, x: Array, kind: str, device: object) -> Array:
    framework, x, dtype = as_matrices(function, x)
    step = _steps.condition if function == "cond" else _steps.norm
    return run(framework, _jobs.measure(function, step, x.shape, dtype, kind), (x,), device)[0][..., 0]


def _near_one(framework: Framework, x: Array, device: str | Device | None) -> Array:
    """Each item times a power of two, so that its norm and that of its inverse overflow only if their product does."""
    xp, real = framework.xp, REAL_OF[framework.dtype(x)]
    parts = abs(x) if framework.dtype(x) == real else xp.maximum(abs(x.real), abs(x.imag))
    limit = int(np.finfo(real).maxexp) - 2
    # CuPy and JAX take a subnormal number for 0, so the product is ours.
    largest = xp.amax(parts, (-2, -1))[..., None, None]
    exponents = xp.where(largest == 0, -limit, xp.clip(xp.frexp(largest)[1], -limit, limit))
    factors = framework.convert(2.0 ** framework.convert(-exponents, real), framework.dtype(x))
    return matmul(x.reshape(*x.shape[:-2], x.shape[-2] * x.shape[-1], 1), factors, device=device).reshape(x.shape)


def matrix_norm(
    x: Array,
    /,
    *,
    keepdims: bool = False,
    ord: Order = "fro",
    check: bool | None = None,
    device: str | Device | None = None,
) -> Array:
    """The norm of each matrix, for any of NumPy's orders. An item that holds NaN has NaN.

    It waits only with ``check=True``, which raises for an item that is not finite.
    """
    if is_ragged(x):
        return map_ragged(matrix_norm, {"x": x}, keepdims=keepdims, ord=ord, check=check, device=device)
    _check_order("matrix_norm", "ord", ord)
    framework, x, _ = as_matrices("matrix_norm", x)
    if ord in _KINDS:
        norms = _measure("matrix_norm", x, _KINDS[ord], device)
    elif ord == "nuc":
        norms = decompose("matrix_norm", x, "N", False, device)[0].sum(-1)
    elif 0 in matrix_shape("matrix_norm", "x", x.shape)[-2:]:
        raise ValueError(f"matrix_norm: x has the shape {tuple(x.shape)}, and so no norm of the order {ord}")
    elif ord == -2:
        norms = decompose("matrix_norm", x, "N", False, device)[0][..., -1]
    else:
        norms = framework.xp.amin(abs(x).sum(-2 if ord == -1 else -1), -1)
    if ord not in _KINDS and framework.is_tracked(x):
        norms = _derivatives.with_measure_rule(framework, False, ord, x, norms)
    norms = if_finite("matrix_norm", framework, check, (x,), (norms,))[0]
    return norms[..., None, None] if keepdims else norms[()]


def cond(x: Array, p: Order = None, *, check: bool | None = None, device: str | Device | None = None) -> Array:
    """The condition number of each matrix in the norm ``p``; by default 2, which like -2 takes any shape.

    A singular item has infinity, and one that holds NaN has NaN. It waits only with ``check=True``, which raises for an
    item that is not finite.
    """
    if is_ragged(x):
        return map_ragged(cond, {"x": x}, p=p, check=check, device=device)
    _check_order("cond", "p", p)
    framework, x, _ = as_matrices("cond", x)
    if 0 in (matrix_shape if p in (None, 2, -2) else square_shape)("cond", "x", x.shape)[-2:]:
        raise LinAlgError("cond: it is not defined on empty matrices")
    if p in _KINDS:
        ratios = _measure("cond", x, "S" if p is None else _KINDS[p], device)
        return if_finite("cond", framework, check, (x,), (ratios,))[0][()]
    with np.errstate(all="ignore"):
        x = _near_one(framework, x, device)
        if p == -2:
            s = decompose("cond", x, "N", False, device)[0]
            ratios = s[..., -1] / s[..., 0]
        else:
            inverse = inv(x, check=False, device=device)
            ratios = matrix_norm(x, ord=p, device=device) * matrix_norm(inverse, ord=p, device=device)
    xp = framework.xp
    ratios = xp.where(xp.isnan(ratios) & ~xp.isnan(x).any(-1).any(-1), math.inf, ratios)
    if framework.is_tracked(x):
        ratios = _derivatives.with_measure_rule(framework, True, p, x, ratios)
    return if_finite("cond", framework, check, (x,), (ratios,))[0][()]
