"""The tridiagonal eigenproblem of ``batchlas.linalg``."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from .._calls._arguments import as_scalar, letter, one_of, real_number, switch
from .._core import functions
from .._frameworks import Array
from .._runtime._config import Device
from .._runtime._errors import LinAlgError
from ._lists import is_ragged
from ._ragged import evaluate
from ._spectra import EighResult, index_range, value_range

_NAME = "eigh_tridiagonal"
_SELECTIONS = {"All": "A", "Value": "V", "Index": "I"}
_DRIVERS = ("auto", "stemr", "sterf", "stebz", "stev", "stevd")


def _ranks_between(d: Array, e: Array, bounds: Sequence[Any], device: object, sizes: Any) -> tuple[int, int]:
    """Of the first and the last eigenvalue above the first bound and up to the second. It waits for their count."""
    low, high = value_range(_NAME, "select_range", bounds)
    if sizes is not None or is_ragged(d, 1) or is_ragged(e, 1) or max(np.ndim(d), np.ndim(e)) > 1:
        raise ValueError(f"{_NAME}: select='v' takes one matrix, as items may differ in their count")
    try:
        first, end = map(
            int, evaluate(functions.count_tridiagonal_eigenvalues, (low, high), (d, e), _NAME, True, device, None)
        )
    except LinAlgError:  # A matrix that is not finite gets one pair to fail in, so as not to pass for an empty range.
        return 0, 0
    return first, max(first, end) - 1


def _selection(select: object) -> str:
    number = as_scalar(select)
    return "AVI"[number] if type(number) is int and 0 <= number <= 2 else letter(_NAME, "select", select, _SELECTIONS)


def eigh_tridiagonal(
    d: Array,
    e: Array,
    eigvals_only: bool = False,
    select: Literal["a", "v", "i"] = "a",
    select_range: Sequence[Any] | None = None,
    check_finite: bool = True,
    tol: float = 0.0,
    lapack_driver: str = "auto",
    *,
    check: bool | None = None,
    device: str | Device | None = None,
    sizes: Any = None,
) -> Any:
    """As ``eigh`` for real tridiagonal matrices: the diagonals ``d``, ``(..., n)``, and ``e``, ``(..., n - 1)``.

    ``select="i"`` computes only the pairs from ``select_range[0]`` to ``select_range[1]``. "v" computes those above the
    first bound and up to the second; it takes one matrix and waits, while ``batchlas.ops.stebz`` takes a batch. The
    memory is a small multiple of the results' and the inputs'. Values are found to within epsilon times the norm, or to
    a smaller positive ``tol``. ``lapack_driver`` takes SciPy's names, which all give the same result.
    """
    which = _selection(select)
    vectors, tolerance = not switch(_NAME, "eigvals_only", eigvals_only), real_number(_NAME, "tol", tol)
    one_of(_NAME, "lapack_driver", lapack_driver, _DRIVERS)
    if which == "A":
        ranks: tuple[int, ...] = ()
    elif select_range is None or not hasattr(select_range, "__len__") or len(select_range) != 2:
        raise ValueError(f"{_NAME}: select_range is {select_range!r}; it must be two bounds")
    elif which == "I":
        ranks = index_range(_NAME, "select_range", select_range)
    else:
        ranks = _ranks_between(d, e, select_range, device, sizes)
    function = functions.tridiagonal_eigenpairs if vectors else functions.tridiagonal_eigenvalues
    reason = _NAME + ": Eigenvalues did not converge"
    results = evaluate(function, (tolerance, *ranks), (d, e), reason, check, device, sizes, check_finite)
    return EighResult(*results) if vectors else results[0]
