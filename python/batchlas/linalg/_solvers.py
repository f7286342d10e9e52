"""The functions of ``batchlas.linalg`` that solve linear systems."""

from typing import Any, Literal

from .._calls._arguments import as_scalar, letter, pair, switch
from .._core import functions
from .._frameworks import Array
from .._runtime._config import Device
from ._ragged import evaluate

_STRUCTURES = {"General": "GEN", "Positive definite": "POS"}
_TRANSPOSES = {"NoTrans": "N", "Trans": "T", "ConjTrans": "C"}


def _triangle(function: str, lower: bool) -> str:
    return "L" if switch(function, "lower", lower) else "U"


def _transpose(function: str, trans: int | str) -> str:
    number = trans if type(trans) is int else as_scalar(trans)
    if isinstance(number, (int, float)) and number in (0, 1, 2):
        return "NTC"[int(number)]
    return letter(function, "trans", trans, _TRANSPOSES)


def solve(
    a: Array,
    b: Array,
    *,
    assume_a: Literal["gen", "general", "pos", "positive definite"] | None = None,
    lower: bool = False,
    check: bool | None = None,
    device: str | Device | None = None,
    sizes: Any = None,
) -> Array:
    """``x`` of ``a @ x = b``, for ``a`` of shape ``(..., m, m)`` and ``b`` of shape ``(m,)`` or ``(..., m, k)``.

    As in SciPy, ``assume_a="pos"`` solves by Cholesky's method from the upper triangle, or the lower if ``lower``.
    A positive ``info`` is the first pivot, from 1, at which an item's factorisation broke down.
    """
    if assume_a is not None and letter("solve", "assume_a", assume_a, _STRUCTURES) == "POS":
        flags, reason = (_triangle("solve", lower),), "solve: Matrix is not positive definite"
        return evaluate(functions.solve_positive, flags, (a, b), reason, check, device, sizes)[0]
    return evaluate(functions.solve_general, (), (a, b), "solve: Singular matrix", check, device, sizes)[0]


def inv(a: Array, *, check: bool | None = None, device: str | Device | None = None, sizes: Any = None) -> Array:
    """The inverse of each matrix. A positive ``info`` is an item's first zero pivot, from 1."""
    return evaluate(functions.invert, (), (a,), "inv: Singular matrix", check, device, sizes)[0]


def lu_solve(
    lu_and_piv: tuple[Array, Array],
    b: Array,
    trans: int | str = 0,
    overwrite_b: bool = False,
    check_finite: bool = True,
    *,
    check: bool | None = None,
    device: str | Device | None = None,
    sizes: Any = None,
) -> Array:
    """``x`` of ``a @ x = b`` from ``lu_factor(a)``; with a ``trans`` of 1 or 2, for the transpose or the adjoint.

    Pivots count from 0, as in SciPy and JAX. An item fails if they are out of range, as PyTorch's always are until 1 is
    taken from them. A positive ``info`` is the first zero, from 1, on the diagonal of ``lu``.
    """
    lu, piv = pair("lu_solve", "lu_and_piv", lu_and_piv)
    flags, reason = (_transpose("lu_solve", trans),), "lu_solve: Singular matrix"
    return evaluate(functions.solve_with_lu, flags, (lu, b, piv), reason, check, device, sizes, check_finite)[0]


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
    sizes: Any = None,
) -> Array:
    """``x`` of ``a @ x = b`` from ``(cholesky(a), True)``, or from an upper factor and ``False``.

    Only that triangle is read. A positive ``info`` is the first zero, from 1, on its diagonal.
    """
    factor, flag = pair("cho_solve", "c_and_lower", c_and_lower)
    lower = flag if type(flag) is bool else _shared_flag(flag)
    flags, reason = ("L" if lower else "U",), "cho_solve: Singular matrix"
    return evaluate(functions.solve_with_cholesky, flags, (factor, b), reason, check, device, sizes, check_finite)[0]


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
    sizes: Any = None,
) -> Array:
    """``x`` of ``a @ x = b`` for the upper or ``lower`` triangle of ``a``; ``trans`` is as for ``lu_solve``.

    A positive ``info`` is the first zero, from 1, on the diagonal.
    """
    name = "solve_triangular"
    diag = "U" if switch(name, "unit_diagonal", unit_diagonal) else "N"
    flags, reason = (_triangle(name, lower), _transpose(name, trans), diag), "solve_triangular: Singular matrix"
    return evaluate(functions.solve_triangle, flags, (a, b), reason, check, device, sizes, check_finite)[0]
