"""The Schur and Hessenberg forms of ``batchlas.linalg``."""

import inspect
from collections.abc import Callable
from typing import Any, Literal

from .._calls._arguments import INT32, as_arrays, switch
from .._core import functions
from .._derivatives import algebra_of
from .._frameworks import Array
from .._runtime._config import Device
from ._halves import widened
from ._ragged import checking, evaluate, unwrapped

_REGIONS = {"lhp": "L", "rhp": "R", "iuc": "I", "ouc": "O"}
_REASON = "schur: The Schur form did not converge, or its eigenvalues were too close to sort"


def takes_two(function: Callable[..., Any]) -> bool:
    try:
        inspect.signature(function).bind(0, 0)
    except (TypeError, ValueError):
        return False
    return True


def _selection(t: Array, sort: Callable[..., Any]) -> Array:
    """What ``sort`` says of each eigenvalue of a Schur form."""
    framework, (t,), _ = as_arrays("schur", ("a",), widened(t))
    xp, t = framework.xp, algebra_of(framework).constant(t) if framework.is_tracked(t) else t
    values = [t.diagonal(0, -2, -1)]
    if framework.dtype(t).kind != "c" and takes_two(sort):
        part = abs(t.diagonal(1, -2, -1)) ** 0.5 * abs(t.diagonal(-1, -2, -1)) ** 0.5
        zero = xp.zeros_like(values[0][..., :1])
        values.append(xp.concatenate([part, zero], -1) - xp.concatenate([zero, part], -1))
    chosen = as_arrays("schur", ("a", "the result of sort"), t, sort(*values))[1][1]
    return framework.convert(chosen != 0, INT32)


def schur(
    a: Array,
    output: Literal["real", "complex", "r", "c"] = "real",
    lwork: int | None = None,
    overwrite_a: bool = False,
    sort: Literal["lhp", "rhp", "iuc", "ouc"] | Callable[..., Any] | None = None,
    check_finite: bool = True,
    *,
    check: bool | None = None,
    device: str | Device | None = None,
    sizes: Any = None,
) -> tuple[Any, ...]:
    """``(T, Z)`` of ``a = Z @ T @ Z.H``, where ``Z`` is unitary and ``T`` is triangular, with the eigenvalues.

    For a real ``a``, ``T`` has a 2 by 2 block for each complex pair, unless ``output`` is "complex". The largest
    component of each column of ``Z`` is real and positive.

    ``sort`` puts first the eigenvalues in the left or right half plane, or inside or outside the unit circle, and adds
    their count as a third result. It may also be a function that takes the array of all eigenvalues and says which to
    put first. As in SciPy, that of a real ``T`` gets their real parts, and their imaginary parts too if it takes a
    second argument; either value of a pair then chooses both.
    """
    if not isinstance(output, str) or output not in ("real", "complex", "r", "c"):
        raise ValueError(f"schur: output is {output!r}; it must be 'real' or 'complex'")
    if not (sort is None or callable(sort) or (isinstance(sort, str) and sort in _REGIONS)):
        raise ValueError(f"schur: sort is {sort!r}; it must be 'lhp', 'rhp', 'iuc', 'ouc' or a function")
    flags, how = (_REGIONS[sort] if isinstance(sort, str) else "N", output[0] == "c"), (check, device, sizes)
    t, z, count = evaluate(functions.factor_schur, flags, (a,), _REASON, *how, check_finite)
    if callable(sort):
        select = [_selection(item, sort) for item in t] if type(t) is list else _selection(t, sort)
        t, z, count = evaluate(functions.factor_schur, flags, (a, select), _REASON, *how, check_finite)
    return (t, z) if sort is None else (t, z, unwrapped(count))


def hessenberg(
    a: Array,
    calc_q: bool = False,
    overwrite_a: bool = False,
    check_finite: bool | None = None,
    *,
    check: bool | None = None,
    device: str | Device | None = None,
    sizes: Any = None,
) -> Any:
    """``H``, or with ``calc_q`` ``(H, Q)``, of ``a = Q @ H @ Q.H``, where ``H`` is zero below its first subdiagonal.

    ``Q`` is unitary and leaves the first axis alone, and the subdiagonal is real. An item that is not finite gives
    NaN, or with ``check=True`` raises.
    """
    flags, check = (
        ("Q" if switch("hessenberg", "calc_q", calc_q) else "H",),
        checking("hessenberg", check, check_finite),
    )
    h, *q = evaluate(functions.factor_hessenberg, flags, (a,), "hessenberg", check, device, sizes)
    return (h, *q) if q else h
