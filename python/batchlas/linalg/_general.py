"""The eigenvalues and eigenvectors of general matrices."""

import importlib
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._calls._arguments import switch
from .._core import functions
from .._frameworks import NUMPY, Array, framework_of
from .._runtime._config import Device
from ._entry import is_lazy
from ._halves import half_type, narrowed
from ._ragged import each, evaluate


class EigResult(NamedTuple):
    eigenvalues: Array
    eigenvectors: Array


def real_if_possible(a: Any, results: Sequence[Any]) -> Sequence[Any]:
    """NumPy's rule: the results for a real stack are real if all its eigenvalues are. They come first."""
    w = results[0]
    if type(w) is list:
        items = [real_if_possible(item, own) for item, *own in zip(a, *results, strict=True)]
        return [list(column) for column in zip(*items, strict=True)]
    if not isinstance(w, np.ndarray) or w.imag.any() or np.iscomplexobj(a):
        return results
    return narrowed([x.real for x in results], half_type(a))


def complex_by_chunks(function: Callable[..., Any], arguments: dict[str, Any]) -> Any:
    """The type of a chunk may not depend on its values."""
    return importlib.import_module("._dask", __package__).map_chunks(function, (), arguments | {"keep_complex": True})


def _quotient(alpha: Array, beta: Array) -> Array:
    xp, pole = (framework_of(alpha) or NUMPY).xp, beta == 0
    with np.errstate(over="ignore", invalid="ignore"):
        return xp.where(
            pole, xp.where(alpha == 0, math.nan, xp.full_like(alpha, math.inf)), alpha / xp.where(pole, 1, beta)
        )


def _stacked(alpha: Array, beta: Array = None) -> Array:
    xp = (framework_of(alpha) or NUMPY).xp
    return xp.stack([alpha, xp.ones_like(alpha) if beta is None else beta], -2)


def _solve(
    name: str, sides: int, a: Array, b: Array, homogeneous: bool, keep_complex: bool, *how: Any
) -> Sequence[Any]:
    """The values, and the right and the left vectors of so many ``sides``."""
    homogeneous, keep_complex = (
        switch(name, "homogeneous_eigvals", homogeneous),
        switch(name, "keep_complex", keep_complex),
    )
    reason = name + ": Eigenvalues did not converge"
    if b is None:
        function = functions.general_eigenpairs if sides else functions.general_eigenvalues
        results = evaluate(function, (sides,), (a,), reason, *how)
        w, *vectors = results if keep_complex else real_if_possible(a, results)
        return each(w, _stacked) if homogeneous else w, *vectors
    if how[2] is not None:
        raise ValueError(f"{name}: sizes does not go with b; pass lists of matrices")
    alpha, beta, *vectors = evaluate(functions.pencil_eigenpairs, (sides,), (a, b), reason, *how)
    join = _stacked if homogeneous else _quotient
    return list(map(join, alpha, beta)) if type(alpha) is list else join(alpha, beta), *vectors


def eig(
    a: Array,
    b: Array | None = None,
    *,
    left: bool = False,
    homogeneous_eigvals: bool = False,
    keep_complex: bool = False,
    check_finite: bool = True,
    check: bool | None = None,
    device: str | Device | None = None,
    sizes: Any = None,
) -> Any:
    """The eigenvalues, and the right eigenvectors in columns, of each square matrix.

    The values are in no fixed order, but a real matrix has its complex ones in adjacent conjugate pairs. Each vector
    has the norm 1, and its largest component is real and positive. With ``left``, the results are SciPy's
    ``(w, vl, vr)``, where ``vl.H @ a = w[:, None] * vl.H``. A positive ``info`` means that an item did not converge.

    The results are complex. As in NumPy, they are real for a real NumPy stack that has only real eigenvalues, unless
    ``keep_complex`` is set.

    With ``b`` it solves ``a @ v = b @ v * w``, in complex arithmetic and without derivatives. A singular ``b`` gives
    infinite values. ``homogeneous_eigvals`` gives two rows in place of the values, which are their quotient.
    """
    if is_lazy(a) or is_lazy(b):
        return complex_by_chunks(eig, locals())
    sides = 1 + switch("eig", "left", left)
    results = _solve("eig", sides, a, b, homogeneous_eigvals, keep_complex, check, device, sizes, check_finite)
    return (results[0], results[2], results[1]) if left else EigResult(*results)


def eigvals(
    a: Array,
    b: Array | None = None,
    *,
    homogeneous_eigvals: bool = False,
    keep_complex: bool = False,
    check_finite: bool = True,
    check: bool | None = None,
    device: str | Device | None = None,
    sizes: Any = None,
) -> Array:
    """The eigenvalues of ``eig``, without the work for the vectors. They may come in another order."""
    if is_lazy(a) or is_lazy(b):
        return complex_by_chunks(eigvals, locals())
    return _solve("eigvals", 0, a, b, homogeneous_eigvals, keep_complex, check, device, sizes, check_finite)[0]
