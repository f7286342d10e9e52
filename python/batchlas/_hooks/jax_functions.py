"""JAX's ``expm``, ``sqrtm`` and ``solve_sylvester``, which are long programs and not primitives.

Each looks its steps up in its module when it is traced, so replacing those reaches a caller that has imported it by
name. A release that has other steps keeps them.
"""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, NamedTuple

import jax

from .._core import Function, functions
from .._frameworks import Array
from .._runtime._running import evaluate
from .entries import Call, Operand, judge
from .speeds import Speeds
from .switch import PLATFORMS, Switch

Step = Callable[..., Any]


class _Finished(NamedTuple):
    """An exponential that needs no squaring."""

    result: Array


def _ours(switch: Switch, name: str, function: Function, flags: tuple[object, ...], *arrays: Array) -> Array | None:
    """The result, or None if the call is left. A trace does not know its device, so the default one counts."""
    platform = {"gpu": "cuda"}.get(backend := jax.default_backend(), backend)
    operands = tuple(Operand(at, x.shape, x.dtype.name, platform) for at, x in enumerate(arrays))
    if platform not in PLATFORMS:
        left: str | None = "BatchLAS cannot use its device"
    elif not all(isinstance(length, int) for x in arrays for length in x.shape):
        left = "its shapes are symbolic"
    else:
        verdict = judge(name, Call(function, flags, operands), Speeds())
        left = verdict if isinstance(verdict, str) else None
    switch.calls(name, platform, operands[0].dtype, left).count += 1
    return None if left else evaluate(function, flags, arrays, name, False, None)[0]


def _steps_of_expm(switch: Switch, approximate: Step, divide: Step, square: Step) -> tuple[Step, ...]:
    def exponentiate(a: Array) -> Any:
        """JAX's count of squarings is kept, as it decides when ``max_squarings`` gives NaN."""
        theirs, ours = approximate(a), _ours(switch, "expm", functions.exponential, (), a)
        return theirs if ours is None else (ours, None, theirs[2])

    return (
        exponentiate,
        lambda p, q, *rest: _Finished(p) if q is None else divide(p, q, *rest),
        lambda r, *rest: r.result if isinstance(r, _Finished) else square(r, *rest),
    )


def _steps_of_sqrtm(switch: Switch, root: Step) -> tuple[Step, ...]:
    def find(a: Any) -> Array:
        is_matrix = isinstance(a, jax.Array) and a.ndim == 2
        ours = _ours(switch, "sqrtm", functions.square_root, (True,), a) if is_matrix else None
        return root(a) if ours is None else ours

    return (jax.jit(find),)


def _steps_of_sylvester(switch: Switch, substitute: Step) -> tuple[Step, ...]:
    def solve(*arrays: Array) -> Array:
        ours = _ours(switch, "solve_sylvester", functions.sylvester, (), *arrays)
        return substitute(*arrays) if ours is None else ours

    return (solve,)


_STEPS: dict[tuple[str, ...], Callable[..., tuple[Step, ...]]] = {
    ("_calc_P_Q", "_solve_P_Q", "_squaring"): _steps_of_expm,
    ("_sqrtm",): _steps_of_sqrtm,
    ("_solve_sylvester_triangular_scan",): _steps_of_sylvester,
}


def replace_steps(switch: Switch, undo: ExitStack) -> None:
    from jax._src.scipy import linalg

    for names, replacements in _STEPS.items():
        if all(hasattr(linalg, name) for name in names):
            originals = [getattr(linalg, name) for name in names]
            for name, original, step in zip(names, originals, replacements(switch, *originals), strict=True):
                undo.callback(setattr, linalg, name, original)
                setattr(linalg, name, step)
