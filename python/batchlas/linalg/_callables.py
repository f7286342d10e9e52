"""``hermitian_function`` for a function that the user has written."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .._calls._arguments import INT32, as_arrays, as_inputs
from .._core import functions
from .._derivatives import algebra_of, callables
from .._frameworks import Array, Framework
from .._runtime._running import check_info, raises
from ._halves import half_type, narrowed, widened
from ._lists import is_ragged
from ._product import matmul
from ._ragged import evaluate

_NAME = "hermitian_function"
_REASON = f"{_NAME}: The function is not finite at some eigenvalues"


def _checked(framework: Framework, function: Callable[[Array], Array]) -> Callable[[Array], Array]:
    """The same with results in the precision of its argument."""

    def call(w: Array) -> Array:
        _, (w, weights), (real, own) = as_arrays(_NAME, ("a", "the function's result"), w, function(w))
        if weights.shape != w.shape:
            raise ValueError(
                f"{_NAME}: the function gave the shape {tuple(weights.shape)} for eigenvalues of the shape "
                f"{tuple(w.shape)}; it must give a number for each"
            )
        return framework.convert(weights, np.promote_types(real, np.complex64) if own.kind == "c" else real)

    return call


def _of_stack(
    framework: Framework, a: Array, function: Callable[[Array], Array], uplo: str, how: tuple[Any, Any, Any]
) -> tuple[Array, Array]:
    """The results, and the count of each item's weights that are not finite."""
    xp, (_, device, sizes), function = framework.xp, how, _checked(framework, function)
    fixed = algebra_of(framework).constant(a) if framework.is_tracked(a) else a
    w, v = evaluate(functions.eigenpairs, (uplo,), (fixed,), f"{_NAME}: Eigenvalues did not converge", *how)
    inside = None if sizes is None else (v != 0).any(-2)
    w = w if inside is None else xp.where(inside, w, w[..., :1])
    weights = function(w)
    bad = ~xp.isfinite(weights) if inside is None else ~xp.isfinite(weights) & inside
    info = framework.convert(bad.sum(-1), INT32)
    failed = (info != 0)[..., None]
    if framework.is_tracked(a) or framework.is_tracked(weights):
        return callables.apply(algebra_of(framework), function, uplo, a, w, v, failed, inside), info
    weights = xp.where(failed, math.nan, weights if inside is None else xp.where(inside, weights, 0))
    return matmul(v * weights[..., None, :], v.mT.conj(), check=False, device=device, sizes=sizes), info


def apply_callable(a: Array, function: Callable[[Array], Array], uplo: str, *how: Any) -> Array:
    def of_stack(stack: Array, *how: Any) -> tuple[Framework, Array, Array]:
        framework, (stack,) = as_inputs(_NAME, functions.eigenpairs, (widened(stack),))
        return framework, *_of_stack(framework, stack, function, uplo, how)

    if is_ragged(a):
        if how[2] is not None:
            raise ValueError(f"{_NAME}: sizes goes with a padded stack, but the items of a list have their own")
        frameworks, results, codes = zip(*(of_stack(item, False, *how[1:]) for item in a), strict=True)
        if raises(frameworks[0], _REASON, how[0]):
            info = frameworks[0].xp.stack(codes)
            check_info(frameworks[0], _REASON, info)
        return list(narrowed(list(results), half_type(a)))
    framework, result, info = of_stack(a, *how)
    if raises(framework, _REASON, how[0]):
        (result,) = check_info(framework, _REASON, info, [result])
    return narrowed([result], half_type(a))[0]
