"""The functions of ``batchlas.linalg`` that solve linear systems."""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from .._calls import _jobs, _steps
from .._calls._arguments import (
    INT32,
    as_arrays,
    as_matrices,
    as_scalar,
    common_batch,
    common_type,
    letter,
    pair,
    switch,
)
from .._frameworks import Array, Job
from .._runtime._config import Device
from .._runtime._running import compute_factors, compute_solution
from ._ragged import goes_by_item, is_ragged, map_ragged

_STRUCTURES = {"General": "GEN", "Positive definite": "POS"}
_TRANSPOSES = {"NoTrans": "N", "Trans": "T", "ConjTrans": "C"}


class _System:
    """A square ``a`` and a ``b`` in the type that they are solved in. A vector counts as a column."""

    __slots__ = ("dtype", "framework", "function", "inputs", "shapes")

    def __init__(self, function: str, a: Any, b: Any) -> None:
        framework, (a, b), dtypes = as_arrays(function, ("a", "b"), a, b)
        self.function, self.framework, self.shapes = function, framework, (a.shape, b.shape)
        self.dtype = dtype = framework.available(common_type(*dtypes))
        self.inputs: tuple[Array, ...] = (
            framework.convert(a, dtype),
            framework.convert(b[:, None] if b.ndim == 1 else b, dtype),
        )

    def job(self, step: Callable[..., int], *flags: str) -> Job:
        return _jobs.solution(self.function, step, flags, *self.shapes, self.dtype)

    def solution(self, job: Job, cause: str, check: bool | None, device: object, check_finite: bool = True) -> Array:
        reason = f"{self.function}: {cause}"
        x = compute_solution(self.framework, job, self.inputs, reason, check, device, check_finite)
        return x[..., 0] if len(self.shapes[1]) == 1 else x


def _triangle(function: str, lower: bool) -> str:
    return "L" if switch(function, "lower", lower) else "U"


def _transpose(function: str, trans: int | str) -> str:
    number = as_scalar(trans)
    if isinstance(number, int | float) and number in (0, 1, 2):
        return "NTC"[int(number)]
    return letter(function, "trans", trans, _TRANSPOSES)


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
    A positive ``info`` is the first pivot, from 1, at which an item's factorisation broke down.
    """
    if goes_by_item("solve", a, b):
        return map_ragged(solve, {"a": a, "b": b}, assume_a=assume_a, lower=lower, check=check, device=device)
    system = _System("solve", a, b)
    if assume_a is not None and letter("solve", "assume_a", assume_a, _STRUCTURES) == "POS":
        job = system.job(_steps.solve_positive, _triangle("solve", lower))
        return system.solution(job, "Matrix is not positive definite", check, device)
    return system.solution(system.job(_steps.solve_general), "Singular matrix", check, device)


def inv(a: Array, *, check: bool | None = None, device: str | Device | None = None) -> Array:
    """The inverse of each matrix. A positive ``info`` is an item's first zero pivot, from 1."""
    if is_ragged(a):
        return map_ragged(inv, {"a": a}, check=check, device=device)
    framework, a, dtype = as_matrices("inv", a)
    job = _jobs.inverse(a.shape, dtype)
    return compute_factors(framework, job, a, "inv: Singular matrix", check, device)[0]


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

    Pivots count from 0, as in SciPy and JAX. An item fails if they are out of range, as PyTorch's always are until 1 is
    taken from them. A positive ``info`` is the first zero, from 1, on the diagonal of ``lu``.
    """
    lu, piv = pair("lu_solve", "lu_and_piv", lu_and_piv)
    if goes_by_item("lu_solve", lu, b):
        each = _named("lu_solve", lambda lu, piv, b, **options: lu_solve((lu, piv), b, trans, **options))
        return map_ragged(each, {"lu": lu, "piv": piv, "b": b}, check_finite=check_finite, check=check, device=device)
    framework, (lu, piv, b), (_, pivot_type, _) = as_arrays("lu_solve", ("lu", "piv", "b"), lu, piv, b)
    system = _System("lu_solve", lu, b)
    job = system.job(_steps.solve_with_lu, _transpose("lu_solve", trans))
    order = lu.shape[-1]
    if (order and pivot_type.kind not in "iu") or tuple(piv.shape[-1:]) != (order,):
        raise ValueError(
            f"lu_solve: piv is {piv.dtype} of the shape {tuple(piv.shape)}; it needs {order} integers an item"
        )
    job = job._replace(batch=common_batch("lu_solve", ("lu and b", "piv"), job.batch, tuple(piv.shape[:-1])))
    if pivot_type.itemsize > INT32.itemsize:  # A pivot that is out of range must not wrap into it.
        piv = framework.convert(piv, np.dtype(np.int64)).clip(-1, order)
    columns = framework.convert(piv, INT32)[..., None]
    if tuple(piv.shape[:-1]) != job.batch:
        columns = framework.xp.broadcast_to(columns, (*job.batch, order, 1))
    system.inputs += (framework.contiguous(columns),)
    return system.solution(job, "Singular matrix", check, device, check_finite)


def _shared_flag(lower: Any) -> bool:
    """SciPy's ``cho_factor`` gives a flag for each item of a stack."""
    if isinstance(lower, list | tuple):
        flags = {_shared_flag(each) for each in lower}
    elif getattr(lower, "ndim", 0) > 0:
        flags = {switch("cho_solve", "lower", each) for each in set(lower.reshape(-1).tolist())}
    else:
        return switch("cho_solve", "lower", lower)
    if len(flags) > 1:
        raise ValueError("cho_solve: lower differs among the items; they must all use one triangle")
    return True in flags


def cho_solve(
    c_and_lower: tuple[Array, bool],
    b: Array,
    overwrite_b: bool = False,
    check_finite: bool = True,
    *,
    check: bool | None = None,
    device: str | Device | None = None,
) -> Array:
    """``x`` of ``a @ x = b`` from ``(cholesky(a), True)``, or from an upper factor and ``False``.

    Only that triangle is read. A positive ``info`` is the first zero, from 1, on its diagonal.
    """
    factor, flag = pair("cho_solve", "c_and_lower", c_and_lower)
    lower = _shared_flag(flag)
    if goes_by_item("cho_solve", factor, b):
        each = _named("cho_solve", lambda c, b, **options: cho_solve((c, lower), b, **options))
        return map_ragged(each, {"c": factor, "b": b}, check_finite=check_finite, check=check, device=device)
    system = _System("cho_solve", factor, b)
    job = system.job(_steps.solve_with_cholesky, "L" if lower else "U")
    return system.solution(job, "Singular matrix", check, device, check_finite)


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

    A positive ``info`` is the first zero, from 1, on the diagonal.
    """
    name = "solve_triangular"
    if goes_by_item(name, a, b):
        options = {"trans": trans, "lower": lower, "unit_diagonal": unit_diagonal, "check_finite": check_finite}
        return map_ragged(solve_triangular, {"a": a, "b": b}, **options, check=check, device=device)
    system = _System(name, a, b)
    diag = "U" if switch(name, "unit_diagonal", unit_diagonal) else "N"
    job = system.job(_steps.solve_triangle, _triangle(name, lower), _transpose(name, trans), diag)
    return system.solution(job, "Singular matrix", check, device, check_finite)
