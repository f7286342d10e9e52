"""Products, partial spectra and preconditioners of many sparse matrices.

``a`` is a SciPy sparse matrix or array, a list of them, or a ``CsrBatch``, which is checked and copied only once. Dense
arguments, ``check`` and ``device`` are as in ``batchlas.linalg``. A list of differing shapes gives lists.
"""

import operator
from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from . import _steps
from ._arguments import REAL_OF, as_arrays, common_batch, common_type, letter
from ._config import Device
from ._csr import CsrBatch, IluFactors, as_batch
from ._errors import LinAlgError, failure, reason_of
from ._frameworks import NUMPY, Array, DType, Job, Shape
from ._running import check_info, run
from ._spectra import EighResult
from ._steps import INFO

__all__ = ["CsrBatch", "Ilu", "eigsh", "iluk", "spmm"]

_METHODS = {"Auto": "A", "Direct": "D", "DirectSubset": "S", "Filtered": "F", "LOBPCG": "L"}


def _differ(a: Any) -> bool:
    return isinstance(a, list | tuple) and len({getattr(item, "shape", None) for item in a}) > 1


def _one_by_one(function: str, a: Any, name: str, others: Any, call: Callable[[Any, Any], Any]) -> list[Any]:
    if others is not None and (not isinstance(others, list | tuple) or len(others) != len(a)):
        raise ValueError(f"{function}: in a ragged batch, {name} must be a list with an item for each matrix")
    results, info, reason = [], np.zeros(len(a), np.int32), None
    for index, item in enumerate(a):
        try:
            results.append(call(item, None if others is None else others[index]))
        except LinAlgError as error:
            info[index], reason = np.asarray(error.info), reason_of(error)
        except ValueError as error:
            raise ValueError(str(error).replace("item 0", f"item {index}")) from None
    if reason is not None:
        raise failure(reason, info)
    return results


def _batch_with(function: str, name: str, own: Shape, other: Shape) -> Shape:
    batch = common_batch(function, ("a", name), own, other)
    if own not in ((), (1,), batch):
        raise ValueError(f"{function}: {name} has the batch {other}, which is more than the {own} of a")
    return batch


class _Columns:
    """A dense argument beside a sparse one, in the type of both. A vector counts as a column."""

    def __init__(self, function: str, name: str, value: Any, a: CsrBatch | IluFactors, rows: int) -> None:
        self.framework, (value,), (dtype,) = as_arrays(function, (name,), value)
        self.dtype: DType = self.framework.available(common_type(a.dtype, dtype))
        if tuple(value.shape[-2:][:1]) != (rows,):
            raise ValueError(
                f"{function}: {name} has the shape {tuple(value.shape)}, but needs ({rows},) or (..., {rows}, k)"
            )
        self.is_vector = value.ndim == 1
        self.array = self.framework.convert(value[:, None] if self.is_vector else value, self.dtype)
        self.batch = _batch_with(function, name, a.batch, tuple(self.array.shape[:-2]))

    def mapped(self, step: Callable[..., int], flags: tuple[object, ...], rows: int, device: object) -> Array:
        job = Job(step, flags, self.batch, (((rows, self.array.shape[-1]), self.dtype),))
        (result,) = run(self.framework, job, (self.array,), device)
        return result[..., 0] if self.is_vector else result


def spmm(a: Any, b: Array, trans: str = "N", *, device: str | Device | None = None) -> Array:
    """``a @ b`` for a dense ``b`` of shape ``(n,)`` or ``(..., n, k)``, where ``b`` lives.

    With a ``trans`` of "T" or "C" it takes the transpose or the adjoint of ``a``.
    """
    if _differ(a):
        return _one_by_one("spmm", a, "b", b, lambda a, b: spmm(a, b, trans, device=device))
    matrices = as_batch(a)
    flag = letter("spmm", "trans", trans, {"NoTrans": "N", "Trans": "T", "ConjTrans": "C"})
    rows, depth = matrices.shape[-2:][:: 1 if flag == "N" else -1]
    columns = _Columns("spmm", "b", b, matrices, depth)
    return columns.mapped(_steps.multiply_sparse, (matrices.handle(columns.dtype), flag), rows, device)


class Ilu(IluFactors):
    """What ``iluk`` returns."""

    def solve(self, b: Array) -> Array:
        """``x`` of ``L @ U @ x = b``. ``b`` is on the factors' device or on the host, and of no wider a type."""
        columns = _Columns("solve", "b", b, self, self.shape[-1])
        if columns.dtype != self.dtype:
            raise TypeError(f"solve: b needs {columns.dtype}, but the factors are of type {self.dtype}")
        return columns.mapped(_steps.solve_with_ilu, (self.handle(self.dtype),), self.shape[-1], self.device)


def iluk(
    a: Any,
    levels: int = 0,
    *,
    drop_tolerance: float = 0,
    fill_factor: float = 10,
    check: bool | None = None,
    device: str | Device | None = None,
) -> Any:
    """The incomplete LU factors of each item, whose ``solve`` applies them; see ``batchlas.ops.iluk_factorize``."""
    options: dict[str, Any] = {"drop_tolerance": drop_tolerance, "fill_factor": fill_factor, "device": device}
    if _differ(a):
        return _one_by_one("iluk", a, "", None, lambda a, _: iluk(a, levels, check=check, **options))
    factors = Ilu(as_batch(a), levels, **options)
    if NUMPY.raises(check) and factors.info.any():
        raise failure("iluk: The factors are not finite", factors.info)
    return factors


def eigsh(
    a: Any,
    k: int = 6,
    which: Literal["SA", "LA"] = "SA",
    *,
    v0: Array | None = None,
    maxiter: int | None = None,
    tol: float = 0,
    return_eigenvectors: bool = True,
    method: str = "auto",
    preconditioner: Literal["jacobi", "iluk"] | Ilu | None = None,
    check: bool | None = None,
    device: str | Device | None = None,
) -> Any:
    """The ``k`` smallest ("SA") or largest ("LA") eigenvalues of each Hermitian item, ascending, and their vectors.

    ``a`` holds both triangles. ``method`` is "auto", "direct", "directsubset", "filtered" or "lobpcg", which a
    ``preconditioner`` implies. An iteration starts from the up to ``k`` columns of ``v0``, and stops once each residual
    is at most ``tol`` times the 1-norm of the item. Results are NumPy arrays, or of the kind of ``v0``. The ``info`` of
    a failed item is -1 if it is not finite, and else the number of pairs that have not converged.
    """
    if _differ(a):
        options: dict[str, Any] = {"maxiter": maxiter, "tol": tol, "method": method, "preconditioner": preconditioner}
        options |= {"return_eigenvectors": return_eigenvectors, "check": check, "device": device}
        items = _one_by_one("eigsh", a, "v0", v0, lambda a, v0: eigsh(a, k, which, v0=v0, **options))
        return EighResult(*map(list, zip(*items, strict=True))) if return_eigenvectors else items
    matrices, k = as_batch(a), operator.index(k)
    n = matrices.shape[-1]
    if matrices.shape[-2] != n or not 0 <= k <= n:
        raise ValueError(f"eigsh: a has the shape {matrices.shape} and k is {k}; it needs square items and 0 <= k <= n")
    end = letter("eigsh", "which", which, {"Smallest": "SA", "Largest": "LA"})[0]
    guess = _Columns("eigsh", "v0", np.empty((n, 0), matrices.dtype) if v0 is None else v0, matrices, n)
    framework, dtype = guess.framework, guess.dtype
    kind, factors = "N", None
    if isinstance(preconditioner, IluFactors):
        kind, factors, device = "I", preconditioner, device or preconditioner.device
    elif preconditioner is not None:
        kind = letter("eigsh", "preconditioner", preconditioner, {"Jacobi": "J", "ILUK": "I"})
        factors = iluk(matrices, check=False, device=device or framework.location(guess.array)) if kind == "I" else None
    settings = {"range": end, "method": letter("eigsh", "method", method, _METHODS), "preconditioner": kind}
    numbers = {"tolerance": float(tol), "max_iterations": maxiter or 0, "factors": factors and factors.handle(dtype)}
    outputs = (((k,), REAL_OF[dtype]), INFO, ((n, k), dtype))[: 3 if return_eigenvectors else 2]
    job = Job(
        _steps.sparse_eigenpairs, (matrices.handle(dtype), (*settings.items(), *numbers.items())), guess.batch, outputs
    )
    w, info, *vectors = run(framework, job, (guess.array,), device)
    if framework.raises(check):
        check_info(framework, "eigsh: Eigenvalues did not converge", info)
    else:
        w = framework.fill_nan(w, (info != 0)[..., None])
        vectors = [framework.fill_nan(v, (info != 0)[..., None, None]) for v in vectors]
    return EighResult(w, *vectors) if vectors else w
