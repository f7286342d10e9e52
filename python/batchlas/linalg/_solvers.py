"""The functions of ``batchlas.linalg`` that solve linear systems."""

from typing import Any

from .._calls._arguments import as_arrays, as_scalar, letter, pair, switch
from .._core import Function, functions
from .._frameworks import Array
from .._runtime._config import Device
from ._halves import half_type, narrowed, widened
from ._lists import are_paired
from ._ragged import each, evaluate

_STRUCTURES = {
    **dict.fromkeys(("gen", "general", "banded"), "G"),
    **dict.fromkeys(("pos", "positive definite"), "P"),
    **dict.fromkeys(("sym", "symmetric"), "S"),
    **dict.fromkeys(("her", "hermitian"), "H"),
    **{"lower triangular": "L", "upper triangular": "U", "tridiagonal": "T", "diagonal": "D"},
}
_SOLVERS: dict[str, tuple[Function, tuple[object, ...]]] = {
    "G": (functions.solve_general, ()),
    **{uplo: (functions.solve_triangle, (uplo, "N", "N")) for uplo in "LU"},
    **{structure: (functions.solve_band, (width,)) for width, structure in enumerate("DT")},
}
_OPPOSITE = {"L": "U", "U": "L"}
_TRANSPOSES = {"NoTrans": "N", "Trans": "T", "ConjTrans": "C"}


def _triangle(function: str, lower: bool) -> str:
    return "L" if switch(function, "lower", lower) else "U"


def _transpose(function: str, trans: int | str) -> str:
    number = trans if type(trans) is int else as_scalar(trans)
    if isinstance(number, (int, float)) and number in (0, 1, 2):
        return "NTC"[int(number)]
    return letter(function, "trans", trans, _TRANSPOSES)


def _structure(function: str, assume_a: object) -> str:
    folded = "gen" if assume_a is None else assume_a.strip().lower() if isinstance(assume_a, str) else ""
    if folded not in _STRUCTURES:
        raise ValueError(f"{function}: assume_a is {assume_a!r}; it must be one of {', '.join(map(repr, _STRUCTURES))}")
    return _STRUCTURES[folded]


def _transposed(a: Array, b: Array) -> Array:
    items = (
        [as_arrays("solve", ("a",), x)[1][0] for x in a]
        if are_paired("solve", a, b)
        else as_arrays("solve", ("a",), a)[1][0]
    )

    def turned(x: Array) -> Array:
        if "complex" in str(x.dtype):
            raise NotImplementedError(
                "solve: transposed could mean either transpose of a complex a, and scipy.linalg.solve can currently "
                "take neither; pass a.mT or its conjugate"
            )
        return x.swapaxes(-1, -2) if x.ndim > 1 else x

    return each(items, turned)


def _solve_structured(name: str, structure: str, uplo: str, a: Array, b: Array, *how: Any) -> Array:
    reason = f"{name}: Matrix is not positive definite" if structure == "P" else f"{name}: Singular matrix"
    if structure in "SH":
        return evaluate(functions.solve_symmetric, (uplo, structure == "S"), (a, b), reason, *how)[0]
    function, flags = (functions.solve_positive, (uplo,)) if structure == "P" else _SOLVERS[structure]
    return evaluate(function, flags, (a, b), reason, *how)[0]


def solve(
    a: Array,
    b: Array,
    *,
    lower: bool = False,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
    assume_a: str | None = None,
    transposed: bool = False,
    check: bool | None = None,
    device: str | Device | None = None,
    sizes: Any = None,
) -> Array:
    """``x`` of ``a @ x = b``, for ``a`` of shape ``(..., m, m)`` and ``b`` of shape ``(m,)`` or ``(..., m, k)``.

    As in SciPy, ``assume_a`` says which part of ``a`` is read. "pos" solves by Cholesky's method from the upper
    triangle, or the lower if ``lower``; "sym" and "her" read the same, and solve by LDL. "lower triangular", "upper
    triangular", "tridiagonal" and "diagonal" have solvers of their own, and "gen" and "banded" read everything.
    ``transposed`` solves with the transpose of a real ``a``. A positive ``info`` is the first pivot, from 1, at which
    an item's factorisation broke down.
    """
    if assume_a is None and transposed is False:
        return evaluate(
            functions.solve_general, (), (a, b), "solve: Singular matrix", check, device, sizes, check_finite
        )[0]
    structure, uplo = _structure("solve", assume_a), _triangle("solve", lower)
    if switch("solve", "transposed", transposed):
        a, structure, uplo = _transposed(a, b), _OPPOSITE.get(structure, structure), _OPPOSITE[uplo]
    return _solve_structured("solve", structure, uplo, a, b, check, device, sizes, check_finite)


def inv(
    a: Array,
    *,
    overwrite_a: bool = False,
    check_finite: bool = True,
    assume_a: str | None = None,
    lower: bool = False,
    check: bool | None = None,
    device: str | Device | None = None,
    sizes: Any = None,
) -> Array:
    """The inverse of each matrix; ``assume_a`` and ``lower`` are as for ``solve``.

    A positive ``info`` is the first pivot, from 1, at which an item's factorisation broke down.
    """
    how, reason = (check, device, sizes, check_finite), "inv: Singular matrix"
    if assume_a is None or (structure := _structure("inv", assume_a)) == "G":
        return evaluate(functions.invert, (), (a,), reason, *how)[0]
    uplo, half, wide = _triangle("inv", lower), half_type(a), (widened(a),)
    if structure == "P":
        factor = evaluate(functions.factor_cholesky, (uplo,), wide, "inv: Matrix is not positive definite", *how)
        return narrowed(evaluate(functions.invert_with_cholesky, (uplo,), factor, reason, *how), half)[0]
    (identity,) = evaluate(functions.whole_power, (0,), wide, "inv", False, None, sizes)
    return narrowed([_solve_structured("inv", structure, uplo, wide[0], identity, *how)], half)[0]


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
