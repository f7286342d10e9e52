"""The eigenvalues and eigenvectors of general matrices."""

import importlib
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._calls._arguments import switch
from .._core import functions
from .._frameworks import Array
from .._runtime._config import Device
from ._entry import is_lazy
from ._halves import half_type, narrowed
from ._ragged import evaluate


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


def _by_chunks(function: Callable[..., Any], a: Array, **options: Any) -> Any:
    """The type of a chunk may not depend on its values."""
    return importlib.import_module("._dask", __package__).map_chunks(function, (a,), options | {"keep_complex": True})


def eig(
    a: Array,
    *,
    left: bool = False,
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
    """
    if is_lazy(a):
        return _by_chunks(eig, a, left=left, check_finite=check_finite, check=check, device=device, sizes=sizes)
    flags, reason = (1 + switch("eig", "left", left),), "eig: Eigenvalues did not converge"
    results = evaluate(functions.general_eigenpairs, flags, (a,), reason, check, device, sizes, check_finite)
    if not switch("eig", "keep_complex", keep_complex):
        results = real_if_possible(a, results)
    return (results[0], results[2], results[1]) if left else EigResult(*results)


def eigvals(
    a: Array,
    *,
    keep_complex: bool = False,
    check_finite: bool = True,
    check: bool | None = None,
    device: str | Device | None = None,
    sizes: Any = None,
) -> Array:
    """The eigenvalues of ``eig``, without the work for the vectors. They may come in another order."""
    if is_lazy(a):
        return _by_chunks(eigvals, a, check_finite=check_finite, check=check, device=device, sizes=sizes)
    reason = "eigvals: Eigenvalues did not converge"
    results = evaluate(functions.general_eigenvalues, (0,), (a,), reason, check, device, sizes, check_finite)
    return (results if switch("eigvals", "keep_complex", keep_complex) else real_if_possible(a, results))[0]
