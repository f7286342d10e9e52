"""The eigenvalue functions of ``batchlas.linalg``."""

import math
import numbers
import operator
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from .._calls._arguments import letter, one_of, real_number, switch, whole_number
from .._core import functions
from .._frameworks import Array
from .._runtime._config import Device
from .._runtime._errors import with_cause_above_order
from ._callables import apply_callable
from ._halves import half_type, narrowed, widened
from ._lists import is_ragged
from ._product import matmul
from ._ragged import each, evaluate

_TRIANGLES = {"Lower": "L", "Upper": "U"}


class EighResult(NamedTuple):
    eigenvalues: Array
    eigenvectors: Array


def is_matrix(value: object) -> bool:
    """Whether what stands in the place of ``UPLO`` is SciPy's ``b``."""
    return isinstance(value, list | tuple) or getattr(value, "ndim", 0) > 0


def index_range(function: str, name: str, bounds: Sequence[int]) -> tuple[int, int]:
    """The library compares them with the order."""
    try:
        first, last = map(operator.index, bounds)
    except (TypeError, ValueError):
        raise ValueError(f"{function}: {name} is {bounds!r}; it must be two integers") from None
    if not 0 <= first <= last < 1 << 53:
        raise ValueError(f"{function}: {name} is {bounds!r}; it needs 0 <= first <= last < n")
    return first, last


def value_range(function: str, name: str, bounds: Any) -> tuple[float, float]:
    if not hasattr(bounds, "__len__") or len(bounds) != 2:
        raise ValueError(f"{function}: {name} is {bounds!r}; it must be two bounds")
    low, high = (real_number(function, f"a bound of {name}", bound) for bound in bounds)
    if not low <= high:
        raise ValueError(f"{function}: {name} is {bounds!r}; it needs low <= high")
    return low, high


def _spectrum(name: str, vectors: bool, a: Array, b: Array, uplo: str, bounds: Any, *how: Any) -> Sequence[Array]:
    subset = () if bounds is None else index_range(name, "subset_by_index", bounds)
    flags, reason = (letter(name, "UPLO", uplo, _TRIANGLES), *subset), name + ": Eigenvalues did not converge"
    if b is None:
        return evaluate(functions.eigenpairs if vectors else functions.eigenvalues, flags, (a,), reason, *how)
    function = functions.generalised_eigenpairs if vectors else functions.generalised_eigenvalues
    return evaluate(function, flags, (a, b), with_cause_above_order(reason, "b is not positive definite"), *how)


def _of_product(name: str, vectors: bool, a: Array, b: Array, uplo: str, bounds: Any, kind: int, *how: Any) -> Any:
    """Of ``a @ b`` for the ``kind`` 2, and of ``b @ a`` for 3. With ``b = L @ L.H``, both are like ``L.H @ a @ L``."""
    uplo, unchecked = letter(name, "UPLO", uplo, _TRIANGLES), (False, *how[1:3])
    a, whole_b = (evaluate(functions.mirror_lower, (uplo,), (widened(x),), name, False, None, None)[0] for x in (a, b))
    (factor,) = evaluate(functions.factor_cholesky, ("L",), (whole_b,), f"{name}: b is not positive definite", *how)

    def product(left: Array, right: Array) -> Array:
        return matmul(left, right, check=False, device=how[1], sizes=how[2])

    reduced = product(each(factor, lambda x: x.mT.conj()), product(a, factor))
    w, *v = _spectrum(name, vectors, reduced, None, "L", bounds, *how)
    if v and kind == 2:
        return w, *evaluate(functions.solve_triangle, ("L", "C", "N"), (factor, *v), name, *unchecked)
    return w, *(product(factor, each_v) for each_v in v)


def _as_scipy(
    name: str, vectors: bool, a: Array, b: Array, uplo: Any, by_index: Any, by_value: Any, scipy: Any, *how: Any
) -> Sequence[Array]:
    lower, kind, driver = scipy
    if is_matrix(uplo):
        if b is not None:
            raise TypeError(f"{name}: b is given twice")
        b, uplo = uplo, "L"
    if lower is not None:
        uplo = "L" if switch(name, "lower", lower) else "U"
    one_of(name, "driver", driver, ("ev", "evd", "evr", "evx") if b is None else ("gv", "gvd", "gvx"))
    if driver in ("ev", "evd", "gv", "gvd") and not (by_index is None and by_value is None):
        raise ValueError(f"{name}: the driver {driver!r} takes no subset")
    if whole_number(name, "type", kind) not in (1, 2, 3):
        raise ValueError(f"{name}: type is {kind!r}; it must be 1, 2 or 3")
    if by_value is not None:
        low, high = value_range(name, "subset_by_value", by_value)
        if by_index is not None:
            raise ValueError(f"{name}: subset_by_index and subset_by_value cannot both be given")
        if how[2] is not None or is_ragged(a) or max(np.ndim(a), np.ndim(b)) > 2:
            raise ValueError(f"{name}: subset_by_value takes one matrix, as items may differ in their count")
    if b is None or kind == 1:
        results = _spectrum(name, vectors, a, b, uplo, by_index, *how)
    else:
        results = narrowed(_of_product(name, vectors, a, b, uplo, by_index, kind, *how), half_type(a, b))
    if by_value is None:
        return results
    # The values of a matrix that has failed are NaN, and all stay.
    first, end = int((results[0] <= low).sum()), int((~(results[0] > high)).sum())
    return [x[..., first:end] for x in results]


_USUAL = None, 1, None


def eigh(
    a: Array,
    UPLO: str | Array = "L",
    *,
    b: Array | None = None,
    lower: bool | None = None,
    eigvals_only: bool = False,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    type: int = 1,
    check_finite: bool = True,
    subset_by_index: Sequence[int] | None = None,
    subset_by_value: Sequence[float] | None = None,
    driver: str | None = None,
    check: bool | None = None,
    device: str | Device | None = None,
    sizes: Any = None,
) -> Any:
    """The ascending eigenvalues, and the eigenvectors in columns, of each symmetric or Hermitian matrix.

    Only the triangle ``UPLO``, "L" or "U", is read, or the one that ``lower`` names. Each vector has its largest
    component real and positive. As in SciPy, ``subset_by_index=(first, last)`` keeps those pairs, both included, and
    ``subset_by_value=(low, high)`` those above ``low`` and up to ``high``; that takes one matrix, and waits. A positive
    ``info`` means that an item did not converge.

    With a positive definite ``b``, which may stand in the place of ``UPLO``, it solves ``a @ v = b @ v * w`` for
    vectors with ``v.H @ b @ v = I``. An ``info`` above ``n`` is then ``n`` plus that of ``cholesky(b)``. A ``type`` of
    2 or 3 asks for the pairs of ``a @ b`` or ``b @ a``, whose vectors have LAPACK's lengths and no fixed phase.
    """
    vectors, how = (
        eigvals_only is False or not switch("eigh", "eigvals_only", eigvals_only),
        (check, device, sizes, check_finite),
    )
    if (lower, type, driver) == _USUAL and subset_by_value is None and isinstance(UPLO, str):
        results = _spectrum("eigh", vectors, a, b, UPLO, subset_by_index, *how)
    else:
        results = _as_scipy("eigh", vectors, a, b, UPLO, subset_by_index, subset_by_value, (lower, type, driver), *how)
    return EighResult(*results) if vectors else results[0]


def eigvalsh(
    a: Array,
    UPLO: str | Array = "L",
    *,
    b: Array | None = None,
    lower: bool | None = None,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    type: int = 1,
    check_finite: bool = True,
    subset_by_index: Sequence[int] | None = None,
    subset_by_value: Sequence[float] | None = None,
    driver: str | None = None,
    check: bool | None = None,
    device: str | Device | None = None,
    sizes: Any = None,
) -> Array:
    """The eigenvalues of ``eigh``, without the work for the vectors."""
    how = check, device, sizes, check_finite
    if (lower, type, driver) == _USUAL and subset_by_value is None and isinstance(UPLO, str):
        return _spectrum("eigvalsh", False, a, b, UPLO, subset_by_index, *how)[0]
    return _as_scipy("eigvalsh", False, a, b, UPLO, subset_by_index, subset_by_value, (lower, type, driver), *how)[0]


def _weight(function: object) -> tuple[str, float]:
    """The letter and the power that ``weigh`` takes."""
    named = {"sqrt": ("P", 0.5), "log": ("L", 1.0), "exp": ("E", 1.0)}
    if isinstance(function, str) and function in named:
        return named[function]
    if isinstance(function, numbers.Real) and not isinstance(function, bool) and math.isfinite(function):
        return "P", float(function)
    raise ValueError(
        f"hermitian_function: function is {function!r}; it must be 'sqrt', 'log', 'exp', a power or a callable"
    )


def _cause_of_bad_weights(function: str, power: float) -> str:
    if function == "E" or (function == "P" and power >= 0 and power.is_integer()):
        return "Result is out of range (the function overflows at some eigenvalues)"
    cause = "Eigenvalues are outside the function's domain"
    return cause if function == "L" or 0 < power < 1 else cause + ", or their powers are out of range"


def hermitian_function(
    a: Array,
    function: Literal["sqrt", "log", "exp"] | float | Callable[[Array], Array],
    UPLO: str = "L",
    *,
    check: bool | None = None,
    device: str | Device | None = None,
    sizes: Any = None,
) -> Array:
    """The square root, logarithm, exponential or a power of each symmetric or Hermitian matrix.

    An item also fails if the function is not real and finite at some of its eigenvalues; ``info`` is then their
    number. One above ``n`` is ``n`` plus that of ``eigh``. For a positive power, eigenvalues that are negative only by
    rounding count as zero.

    A callable gets the eigenvalues, ``(..., n)``, and must map each one alone to a real or a complex number. It may
    have parameters that need a gradient. An item fails where it is not finite.
    """
    if callable(function):
        return apply_callable(a, function, letter("hermitian_function", "UPLO", UPLO, _TRIANGLES), check, device, sizes)
    name, weight = "hermitian_function", _weight(function)
    reason = with_cause_above_order(f"{name}: {_cause_of_bad_weights(*weight)}", "Eigenvalues did not converge")
    return evaluate(
        functions.function_of_spectrum,
        (letter(name, "UPLO", UPLO, _TRIANGLES), *weight),
        (a,),
        reason,
        check,
        device,
        sizes,
    )[0]
