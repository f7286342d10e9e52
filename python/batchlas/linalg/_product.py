"""The matrix products of ``batchlas.linalg``."""

from typing import Any

import numpy as np

from .._calls._arguments import REAL_OF, as_arrays, is_beyond_double, whole_number
from .._core import functions
from .._frameworks import NUMPY, Array, Framework
from .._frameworks.plans import plan_shapes
from .._runtime._config import Device
from .._runtime._running import evaluate_directly, target_of
from ._halves import half_type, narrowed, widened
from ._lists import are_paired, evaluate_lists, is_ragged
from ._ragged import evaluate, unwrapped

_NUMPY_POWER = np.linalg.matrix_power  # A program may put ours in its place.
_POWER_LIMIT = 1 << 53
"""A flag holds the powers below it."""


def _as_stored(framework: Framework, x: Array) -> tuple[Array, str]:
    """A factor that needs no copy, and the flag that makes ``x`` of it."""
    return (x.mT.conj(), "C") if x.ndim > 1 and framework.is_lazy_conjugate(x) else (x, "N")


def matmul(
    x1: Array, x2: Array, /, *, check: bool | None = None, device: str | Device | None = None, sizes: Any = None
) -> Array:
    """The matrix product of ``(..., m, k)`` and ``(..., k, n)``. A one-dimensional operand is a vector.

    A product of integers or booleans is left to the arrays' own library, which keeps it exact.
    """
    if sizes is None and (results := evaluate_directly(functions.multiply, (), (x1, x2), "matmul", check, device)):
        return unwrapped(results[0])
    if (half := half_type(x1, x2)) is not None:
        return narrowed([matmul(widened(x1), widened(x2), check=check, device=device, sizes=sizes)], half)[0]
    if are_paired("matmul", x1, x2):

        def on_stacks(*stacks: Array) -> tuple[Array]:
            return (matmul(*stacks, check=check, device=device),)

        return evaluate_lists("matmul", functions.multiply, (), (x1, x2), check, device, sizes, on_stacks)[0]
    framework, (x1, x2), dtypes = as_arrays("matmul", ("x1", "x2"), x1, x2)
    dtype = framework.available(np.promote_types(*dtypes))
    if dtype not in REAL_OF:
        if sizes is not None:
            raise TypeError(f"matmul: sizes needs floating-point factors, but these are {dtype}")
        plan_shapes(functions.multiply, (), (x1.shape, x2.shape), (np.dtype(float),) * 2, as_matrices=False)
        if device is not None:
            target_of(framework, x1, device)
        return framework.xp.matmul(framework.convert(x1, dtype), framework.convert(x2, dtype))
    (x1, first), (x2, second) = (_as_stored(framework, x) if sizes is None else (x, "N") for x in (x1, x2))
    factors = framework.convert(x1, dtype), framework.convert(x2, dtype)
    return unwrapped(evaluate(functions.multiply, (first, second), factors, "matmul", check, device, sizes)[0])


def matrix_power(
    a: Array, n: int, *, check: bool | None = None, device: str | Device | None = None, sizes: Any = None
) -> Array:
    """Each square matrix to the whole power ``n``. For a negative one, an item fails as it does in ``inv``.

    A power that is not negative is left to the arrays' own library if they hold integers, objects or long doubles.
    """
    name, n, how = "matrix_power", whole_number("matrix_power", "n", n), (check, device, sizes)
    is_plain = 0 <= n < _POWER_LIMIT
    if is_plain and sizes is None and (found := evaluate_directly(functions.whole_power, (n,), (a,), name, *how[:2])):
        return found[0]
    if n >= 0 and sizes is None and not is_ragged(a):
        framework, (a,), (dtype,) = (NUMPY, (a,), (a.dtype,)) if is_beyond_double(a) else as_arrays(name, ("a",), a)
        if dtype.char not in "fdFD":
            plan_shapes(functions.whole_power, (0,), (a.shape,), (np.dtype(float),), as_matrices=False)
            return (_NUMPY_POWER if framework is NUMPY else framework.xp.linalg.matrix_power)(
                a, n
            ) + framework.xp.zeros_like(a)
    if is_plain:
        return evaluate(functions.whole_power, (n,), (a,), name, *how)[0]
    options: dict[str, Any] = {"check": False, "device": device, "sizes": sizes}
    if n < 0:
        (inverse,) = evaluate(functions.invert, (), (widened(a),), "matrix_power: Singular matrix", *how)
        power = matrix_power(inverse, -n, **options)
    else:
        rest, last = divmod(n, _POWER_LIMIT // 2)
        (part,) = evaluate(functions.whole_power, (_POWER_LIMIT // 2,), (widened(a),), name, *how)
        power = matmul(matrix_power(part, rest, **options), matrix_power(widened(a), last, **options), **options)
    return narrowed([power], half_type(a))[0]
