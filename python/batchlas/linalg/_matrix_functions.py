"""The exponential, the square root and the logarithm of general matrices, and the matrix equations."""

import functools
from typing import Any

from .._calls._arguments import as_arrays, switch
from .._core import functions
from .._frameworks import NUMPY, Array, framework_of
from .._runtime._config import Device
from ._entry import is_lazy
from ._general import complex_by_chunks
from ._halves import half_type, narrowed
from ._lists import is_ragged
from ._ragged import each, evaluate

_STALLED = "\n2 The Schur form did not converge"
_PRINCIPAL = {
    "sqrtm": (functions.square_root, "Matrix is singular, and has no principal square root"),
    "logm": (functions.logarithm, "Singular matrix"),
}


def expm(a: Array, *, check: bool | None = None, device: str | Device | None = None, sizes: Any = None) -> Array:
    """The matrix exponential. An item fails if it is not finite, or if its exponential overflows."""
    return evaluate(functions.exponential, (), (a,), "expm", check, device, sizes)[0]


def _principal(name: str, a: Array, keep_complex: bool, check: bool | None, device: object, sizes: Any) -> Array:
    """The type depends on the values, so it is real only if they may be read."""
    function, cause = _PRINCIPAL[name]
    (found,) = evaluate(function, (True,), (a,), f"{name}: {cause}{_STALLED}", check, device, sizes)
    if switch(name, "keep_complex", keep_complex):
        return found
    given, stacks = (a, found) if is_ragged(a) else ([a], [found])
    framework = framework_of(stacks[0]) or NUMPY
    waits = framework is NUMPY or check is None or switch(name, "check", check)
    if not waits or framework.is_traced(stacks[0]) or any(as_arrays(name, ("a",), x)[2][0].kind == "c" for x in given):
        return found
    if functools.reduce(lambda seen, x: seen | (abs(x.imag) > 0).any(), stacks, False):
        return found
    return narrowed([each(found, lambda x: 1 * x.real)], half_type(a))[0]


def sqrtm(
    a: Array,
    *,
    keep_complex: bool = False,
    check: bool | None = None,
    device: str | Device | None = None,
    sizes: Any = None,
) -> Array:
    """The principal square root, whose eigenvalues have real parts that are not negative.

    As in SciPy, that of a real stack is real unless some item has a negative eigenvalue. It is always complex with
    ``keep_complex``, and where the values cannot be read: under a trace, for a Dask array, and with ``check=False`` for
    any array but NumPy's. A singular item fails, with ``info`` 1, only if it has no such root.
    """
    if is_lazy(a):
        return complex_by_chunks(sqrtm, locals())
    return _principal("sqrtm", a, keep_complex, check, device, sizes)


def logm(
    a: Array,
    *,
    keep_complex: bool = False,
    check: bool | None = None,
    device: str | Device | None = None,
    sizes: Any = None,
) -> Array:
    """The principal logarithm, whose eigenvalues have imaginary parts in (-pi, pi].

    Its type follows the rule of ``sqrtm``. An item with an eigenvalue of zero fails, with ``info`` 1.
    """
    if is_lazy(a):
        return complex_by_chunks(logm, locals())
    return _principal("logm", a, keep_complex, check, device, sizes)


def solve_sylvester(
    a: Array, b: Array, q: Array, *, check: bool | None = None, device: str | Device | None = None, sizes: Any = None
) -> Array:
    """``x`` of ``a @ x + x @ b = q``.

    An item fails, with ``info`` 1, if ``a`` and ``-b`` share an eigenvalue to working precision. ``sizes`` gives one
    order for ``a`` and ``b`` alike.
    """
    reason = f"solve_sylvester: The equation is singular, as a and -b share an eigenvalue{_STALLED}"
    return evaluate(functions.sylvester, (), (a, b, q), reason, check, device, sizes)[0]


def solve_continuous_lyapunov(
    a: Array, q: Array, *, check: bool | None = None, device: str | Device | None = None, sizes: Any = None
) -> Array:
    """``x`` of ``a @ x + x @ a.H = q``. An item whose equation is singular fails, with ``info`` 1."""
    reason = f"solve_continuous_lyapunov: The equation is singular, as a and -a.H share an eigenvalue{_STALLED}"
    return evaluate(functions.continuous_lyapunov, (), (a, q), reason, check, device, sizes)[0]


def solve_discrete_lyapunov(
    a: Array,
    q: Array,
    method: str | None = None,
    *,
    check: bool | None = None,
    device: str | Device | None = None,
    sizes: Any = None,
) -> Array:
    """``x`` of ``a @ x @ a.H - x + q = 0``. An item whose equation is singular fails, with ``info`` 1.

    It is solved on the Schur form of ``a``, whichever of SciPy's methods is named.
    """
    name = "solve_discrete_lyapunov"
    if method is not None and str(method).lower() not in ("direct", "bilinear"):
        raise ValueError(f"{name}: method is {method!r}; it must be None, 'direct' or 'bilinear'")
    reason = f"{name}: The equation is singular, as an eigenvalue of a is the reciprocal of one of a.H{_STALLED}"
    return evaluate(functions.discrete_lyapunov, (), (a, q), reason, check, device, sizes)[0]
