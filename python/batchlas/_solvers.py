"""The functions of ``batchlas.linalg`` that solve linear systems."""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from . import _jobs, _steps
from ._arguments import INT32, as_arrays, as_matrices, common_batch, common_type, letter
from ._config import Device
from ._frameworks import Array, Job
from ._ragged import is_ragged, map_ragged
from ._running import check_info, compute, run

_STRUCTURES = {"General": "GEN", "Positive definite": "POS"}
_TRANSPOSES = {"NoTrans": "N", "Trans": "T", "ConjTrans": "C"}


class _System:
    """A square ``a`` and a ``b`` in the type that they are solved in. A vector counts as a column."""

    __slots__ = ("dtype", "framework", "function", "inputs", "shapes")

    def __init__(self, function: str, a: Any, b: Any) -> None:
        framework, (a, b), dtypes = as_arrays(function, ("a", "b"), a, b)
        self.function, self.framework, self.shapes = function, framework, (a.shape, b.shape)
        self.dtype = dtype = framework.available(common_type(*dtypes))
        self.inputs = framework.convert(a, dtype), framework.convert(b[:, None] if b.ndim == 1 else b, dtype)

    def job(self, step: Callable[..., int], *flags: str) -> Job:
        return _jobs.solution(self.function, step, flags, *self.shapes, self.dtype)

    def solution(self, x: Array) -> Array:
        return x[..., 0] if len(self.shapes[1]) == 1 else x


def _triangle(lower: bool) -> str:
    return "L" if lower else "U"


def _transpose(function: str, trans: int | str) -> str:
    return "NTC"[int(trans)] if trans in (0, 1, 2) else letter(function, "trans", trans, _TRANSPOSES)


def _pair(function: str, name: str, value: Any) -> tuple[Any, Any]:
    if not isinstance(value, tuple | list) or len(value) != 2:
        raise TypeError(f"{function}: {name} must be a pair, not {type(value).__name__}")
    return value[0], value[1]


def _named(name: str, function: Callable[..., Array]) -> Callable[..., Array]:
    function.__name__ = name
    return function


def solve(
    a: Array,
    b: Array,
    *,
    assume_a: Literal["gen", "general", "pos", "positive definite"] | None = None,
    lower: bool = False,
    check: bool | None = None,
    device: str | Device | None = None,
) -> Array:
    """``x`` of ``a @ x = b``, for ``a`` of shape ``(..., m, m)`` and ``b`` of shape ``(m,)`` or ``(..., m, k)``.

    As in SciPy, ``assume_a="pos"`` solves by Cholesky's method from the upper triangle, or the lower if ``lower``.
    The ``info`` of a failed item is the first pivot, from 1, at which its factorisation broke down.
    """
    if is_ragged(a) or is_ragged(b):
        return map_ragged(solve, {"a": a, "b": b}, assume_a=assume_a, lower=lower, check=check, device=device)
    system = _System("solve", a, b)
    if assume_a is not None and letter("solve", "assume_a", assume_a, _STRUCTURES) == "POS":
        job, reason = system.job(_steps.solve_positive, _triangle(lower)), "solve: Matrix is not positive definite"
    else:
        job, reason = system.job(_steps.solve_general), "solve: Singular matrix"
    return system.solution(compute(system.framework, job, system.inputs, reason, check, device)[0])


def inv(a: Array, *, check: bool | None = None, device: str | Device | None = None) -> Array:
    """The inverse of each matrix. The ``info`` of a failed item is its first zero pivot, from 1."""
    if is_ragged(a):
        return map_ragged(inv, {"a": a}, check=check, device=device)
    framework, a, dtype = as_matrices("inv", a)
    job = _jobs.inverse(a.shape, dtype)
    return compute(framework, job, (a,), "inv: Singular matrix", check, device)[0]


def lu_solve(
    lu_and_piv: tuple[Array, Array],
    b: Array,
    trans: int | str = 0,
    overwrite_b: bool = False,
    check_finite: bool = True,
    *,
    check: bool | None = None,
    device: str | Device | None = None,
) -> Array:
    """``x`` of ``a @ x = b`` from ``lu_factor(a)``; with a ``trans`` of 1 or 2, for the transpose or the adjoint.

    ``overwrite_b`` and ``check_finite`` have no effect. ``check`` waits, and raises ``ValueError`` for pivots that
    ``lu_factor`` cannot have given. Without it they exchange nothing.
    """
    lu, piv = _pair("lu_solve", "lu_and_piv", lu_and_piv)
    if is_ragged(lu) or is_ragged(b):
        each = _named("lu_solve", lambda lu, piv, b: lu_solve((lu, piv), b, trans, check=check, device=device))
        return map_ragged(each, {"lu": lu, "piv": piv, "b": b})
    system = _System("lu_solve", lu, b)
    job = system.job(_steps.solve_with_lu, _transpose("lu_solve", trans))
    framework, (lu, piv), (_, pivot_type) = as_arrays("lu_solve", ("lu", "piv"), system.inputs[0], piv)
    order = lu.shape[-1]
    if pivot_type.kind not in "iu" or tuple(piv.shape[-1:]) != (order,):
        raise ValueError(
            f"lu_solve: piv is {piv.dtype} of the shape {tuple(piv.shape)}; it needs {order} integers an item"
        )
    job = job._replace(batch=common_batch("lu_solve", ("lu and b", "piv"), job.batch, tuple(piv.shape[:-1])))
    if framework.raises(check):
        strays = ((piv < framework.arange(lu, order)) | (piv >= order)).sum(-1)
        if (counts := framework.failures(framework.convert(strays, INT32))) is not None:
            item = tuple(np.argwhere(counts)[0].tolist())
            raise ValueError(f"lu_solve: piv of item {item} is out of range; entry i must be from i to {order - 1}")
    columns = framework.xp.broadcast_to(framework.convert(piv, INT32)[..., None], (*job.batch, order, 1))
    return system.solution(run(framework, job, (*system.inputs, framework.contiguous(columns)), device)[0])


def cho_solve(
    c_and_lower: tuple[Array, bool],
    b: Array,
    overwrite_b: bool = False,
    check_finite: bool = True,
    *,
    check: bool | None = None,
    device: str | Device | None = None,
) -> Array:
    """``x`` of ``a @ x = b`` from ``(cholesky(a), True)``, or from an upper factor and ``False``. Never waits.

    Only that triangle is read. ``overwrite_b`` and ``check_finite`` have no effect.
    """
    factor, lower = _pair("cho_solve", "c_and_lower", c_and_lower)
    if isinstance(lower, np.ndarray | list | tuple):  # SciPy's cho_factor gives a flag for each item of a stack.
        if np.any(lower) and not np.all(lower):
            raise ValueError("cho_solve: lower differs among the items; they must all use one triangle")
        lower = bool(np.any(lower))
    if is_ragged(factor) or is_ragged(b):
        each = _named("cho_solve", lambda c, b: cho_solve((c, lower), b, device=device))
        return map_ragged(each, {"c": factor, "b": b})
    system = _System("cho_solve", factor, b)
    job = system.job(_steps.solve_with_cholesky, _triangle(lower))
    return system.solution(run(system.framework, job, system.inputs, device)[0])


def solve_triangular(
    a: Array,
    b: Array,
    trans: int | str = 0,
    lower: bool = False,
    unit_diagonal: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
    *,
    check: bool | None = None,
    device: str | Device | None = None,
) -> Array:
    """``x`` of ``a @ x = b`` for the upper or ``lower`` triangle of ``a``; ``trans`` is as for ``lu_solve``.

    ``overwrite_b`` and ``check_finite`` have no effect. The ``info`` of a failed item is the first entry of its
    diagonal, from 1, that is zero or not finite.
    """
    if is_ragged(a) or is_ragged(b):
        options = {"trans": trans, "lower": lower, "unit_diagonal": unit_diagonal, "check": check, "device": device}
        return map_ragged(solve_triangular, {"a": a, "b": b}, **options)
    system = _System("solve_triangular", a, b)
    flags = _triangle(lower), _transpose("solve_triangular", trans), "U" if unit_diagonal else "N"
    job, framework = system.job(_steps.solve_triangle, *flags), system.framework
    (x,) = run(framework, job, system.inputs, device)
    if not unit_diagonal:
        xp, diagonal = framework.xp, system.inputs[0].diagonal(0, -2, -1)
        sound = ((diagonal == 0) | ~xp.isfinite(diagonal)).cumsum(-1) == 0
        failed = ~sound.all(-1)
        x = framework.fill_nan(x, failed[..., None, None])
        if framework.raises(check):
            info = xp.broadcast_to(framework.convert((sound.sum(-1) + 1) * failed, INT32), job.batch)
            info = framework.contiguous(info).reshape(job.batch)
            (x,) = check_info(framework, "solve_triangular: Singular matrix", info, (x,))
    return system.solution(x)
