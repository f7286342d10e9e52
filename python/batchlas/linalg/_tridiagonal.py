"""The tridiagonal eigenproblem of ``batchlas.linalg``."""

from collections.abc import Sequence
from typing import Any, Literal

from .._calls import _steps
from .._calls._arguments import as_arrays, as_scalar, common_batch, common_type, letter, real_number, switch
from .._frameworks import Array, DType, Framework, Job, Shape
from .._runtime._config import Device
from .._runtime._running import compute, run
from ._ragged import is_ragged, map_ragged
from ._spectra import EighResult, index_range, is_wide

_NAME = "eigh_tridiagonal"
_SELECTIONS = {"All": "A", "Value": "V", "Index": "I"}
_DRIVERS = ("auto", "stemr", "sterf", "stebz", "stev", "stevd")


class _Tridiagonal:
    """The two diagonals as columns, in one type and with one batch."""

    def __init__(self, d: Array, e: Array, device: object) -> None:
        framework, (d, e), dtypes = as_arrays(_NAME, ("d", "e"), d, e)
        self.framework: Framework = framework
        self.dtype: DType = framework.available(common_type(*dtypes))
        if self.dtype.kind == "c":
            raise TypeError(f"{_NAME}: d and e must be real, not {self.dtype}")
        if d.ndim == 0 or e.ndim == 0 or e.shape[-1] != max(d.shape[-1] - 1, 0):
            raise ValueError(f"{_NAME}: d has the shape {tuple(d.shape)} and e {tuple(e.shape)}; e must be one shorter")
        self.batch: Shape = common_batch(_NAME, ("d", "e"), tuple(d.shape[:-1]), tuple(e.shape[:-1]))
        self.order: int = d.shape[-1]
        converted = (framework.convert(x, self.dtype) for x in (d, e))
        self.columns = [framework.xp.broadcast_to(x, (*self.batch, x.shape[-1]))[..., None] for x in converted]
        self.device = device

    def ranks_between(self, bounds: Sequence[Any]) -> slice:
        """Of the eigenvalues above the first bound and up to the second. It waits for their count."""
        if self.batch:
            raise ValueError(f"{_NAME}: select='v' takes one matrix, as items may differ in their count")
        low, high = (real_number(_NAME, "a bound of select_range", bound) for bound in bounds)
        if not low <= high:
            raise ValueError(f"{_NAME}: select_range is {bounds!r}; it needs low <= high")
        job = Job(_steps.count_tridiagonal_eigenvalues, (low, high), (), (((0,), self.dtype), *[_steps.INFO] * 3))
        first, end, info = map(int, run(self.framework, job, self.columns, self.device)[1:])
        # A matrix that is not finite gets one pair to fail in, so that it does not pass for an empty range.
        return slice(0, 1) if info else slice(first, max(first, end))

    def spectrum(self, ranks: slice, vectors: bool, check: bool | None, check_finite: bool) -> list[Array]:
        order, count = self.order, ranks.stop - ranks.start
        whole = count == order or (vectors and is_wide(count, order))
        found = order if whole else count
        step = _steps.tridiagonal_eigenpairs if vectors else _steps.tridiagonal_eigenvalues
        outputs = (((found,), self.dtype), ((order, found), self.dtype))[: 1 + vectors]
        job = Job(step, (None if whole else ranks.start,), self.batch, outputs)
        reason = _NAME + ": Eigenvalues did not converge"
        results = compute(self.framework, job, self.columns, reason, check, self.device, check_finite)
        return [result[..., ranks] for result in results] if found != count else list(results)

    def sharp_values(self, ranks: slice, tolerance: float) -> Array:
        outputs = (((ranks.stop - ranks.start,), self.dtype),)
        job = Job(_steps.sharp_tridiagonal_eigenvalues, (ranks.start, tolerance), self.batch, outputs)
        return run(self.framework, job, self.columns, self.device)[0]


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
) -> Any:
    """As ``eigh`` for real tridiagonal matrices: the diagonals ``d``, ``(..., n)``, and ``e``, ``(..., n - 1)``.

    ``select="i"`` computes only the pairs from ``select_range[0]`` to ``select_range[1]``. "v" computes those above the
    first bound and up to the second; it takes one matrix and waits, while ``batchlas.ops.stebz`` takes a batch. The
    memory is a small multiple of the results' and the inputs'. Values are found to within epsilon times the norm, or to
    a smaller positive ``tol``. ``lapack_driver`` takes SciPy's names, which all give the same result.
    """
    if is_ragged(d, 1) or is_ragged(e, 1):
        options = {"eigvals_only": eigvals_only, "select": select, "select_range": select_range, "tol": tol}
        options |= {"check_finite": check_finite, "lapack_driver": lapack_driver}
        return map_ragged(eigh_tridiagonal, {"d": d, "e": e}, (), 1, **options, check=check, device=device)
    matrix, which = _Tridiagonal(d, e, device), _selection(select)
    vectors, tolerance = not switch(_NAME, "eigvals_only", eigvals_only), real_number(_NAME, "tol", tol)
    if not isinstance(lapack_driver, str) or lapack_driver not in _DRIVERS:
        raise ValueError(f"{_NAME}: lapack_driver is {lapack_driver!r}; it must be one of {', '.join(_DRIVERS)}")
    if which == "A":
        ranks = slice(0, matrix.order)
    elif select_range is None or not hasattr(select_range, "__len__") or len(select_range) != 2:
        raise ValueError(f"{_NAME}: select_range is {select_range!r}; it must be two bounds")
    elif which == "I":
        ranks = index_range(_NAME, "select_range", select_range, matrix.order)
    else:
        ranks = matrix.ranks_between(select_range)
    results = matrix.spectrum(ranks, vectors, check, check_finite)
    if tolerance > 0:
        results[0] = matrix.sharp_values(ranks, tolerance)
    return EighResult(*results) if vectors else results[0]
