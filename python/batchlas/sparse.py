"""Products, linear systems, partial spectra and preconditioners of many sparse matrices.

``a`` is a SciPy sparse matrix or array, a CSR matrix or batch of PyTorch, CuPy or JAX, a list of matrices, or a
``CsrBatch``, which is checked and copied only once. Dense arguments, ``check`` and ``device`` are as in
``batchlas.linalg``. A list of differing shapes gives lists, and so does a list with a vector for each matrix.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal

import numpy as np

from ._calls._arguments import REAL_OF, as_arrays, common_batch, common_type, letter, real_number, switch, whole_number
from ._calls._csr import CsrBatch, IluFactors, as_batch
from ._calls._sparse_steps import multiply_sparse, solve_with_ilu, sparse_eigenpairs
from ._frameworks import INFO, NUMPY, Array, DType, Job, Shape
from ._krylov import Solution, SolutionReport, bicgstab, cg, gmres
from ._runtime._config import Device
from ._runtime._errors import LinAlgError, failure, failure_of_parts
from ._runtime._running import check_info, raises, run
from .linalg._lists import holds_a_vector_each
from .linalg._spectra import EighResult

__all__ = ["CsrBatch", "Ilu", "Solution", "SolutionReport", "bicgstab", "cg", "eigsh", "gmres", "iluk", "spmm"]

_METHODS = {"Auto": "A", "Direct": "D", "DirectSubset": "S", "Filtered": "F", "LOBPCG": "L"}
_ENDS = {"Smallest": "SA", "Largest": "LA", "LargestMagnitude": "LM"}
_RANGES = {"SA": "S", "LA": "L", "LM": "M"}
_ENDS_OF_SCIPY = {
    "SM": "The values nearest zero lie inside the spectrum; those of a positive semidefinite matrix are 'SA'",
    "BE": "For both ends, call once with 'SA' and once with 'LA'",
}


def _shape_of(item: Any) -> tuple[int, ...] | None:
    if isinstance(item, list | tuple):
        return (len(item), *(_shape_of(item[0]) or ())) if item else (0,)
    return None if item is None else tuple(getattr(item, "shape", ()))


def _differ(items: Any) -> bool:
    return isinstance(items, list | tuple) and len(set(map(_shape_of, items))) > 1


def _goes_one_by_one(a: Any, dense: Any) -> bool:
    return _differ(a) or (isinstance(a, list | tuple) and _differ(dense))


def _one_by_one(function: str, call: Callable[..., Any], a: Any, **others: Any) -> list[Any]:
    for name, items in others.items():
        if not isinstance(items, list | tuple) or len(items) != len(a):
            raise ValueError(f"{function}: in a ragged batch, {name} must be a list with an item for each matrix")
    results, failed = [], []
    for index, item in enumerate(a):
        try:
            results.append(call(item, **{name: items[index] for name, items in others.items()}))
        except LinAlgError as error:
            failed.append((index, error))
        except ValueError as error:
            raise ValueError(str(error).replace("item 0", f"item {index}")) from None
    if failed:
        raise failure_of_parts(len(a), failed)
    return results


def _batch_with(function: str, name: str, own: Shape, other: Shape) -> Shape:
    batch = common_batch(function, ("a", name), own, other)
    if own not in ((), (1,), batch):
        raise ValueError(f"{function}: {name} has the batch {other}, which is more than the {own} of a")
    return batch


class _Columns:
    """A dense argument beside a sparse one, in the type of both. A vector counts as a column.

    ``given`` is ``a`` as the caller passed it, and the argument has a row for each index of its ``axis``.
    """

    def __init__(self, function: str, name: str, value: Any, a: CsrBatch | IluFactors, given: Any, axis: int) -> None:
        self.is_list = holds_a_vector_each(function, name, given, value, axis)
        self.framework, (value,), (dtype,) = as_arrays(function, (name,), value)
        self.dtype: DType = self.framework.available(common_type(a.dtype, dtype))
        self.is_vector = self.is_list or value.ndim == 1
        array, rows = value[..., None] if self.is_vector else value, a.shape[axis]
        if tuple(array.shape[-2:-1]) != (rows,):
            raise ValueError(
                f"{function}: {name} has the shape {tuple(value.shape)}, but needs ({rows},) or (..., {rows}, k)"
            )
        self.array = self.framework.convert(array, self.dtype)
        self.batch = _batch_with(function, name, a.batch, tuple(self.array.shape[:-2]))

    def mapped(self, step: Callable[..., int], flags: tuple[object, ...], rows: int, device: object) -> Array:
        job = Job(step, flags, self.batch, (((rows, self.array.shape[-1]), self.dtype),))
        (result,) = run(self.framework, job, (self.array,), device)
        result = result[..., 0] if self.is_vector else result
        return list(result) if self.is_list else result


def spmm(a: Any, b: Array, trans: str = "N", *, device: str | Device | None = None) -> Array:
    """``a @ b`` for a dense ``b`` of shape ``(n,)`` or ``(..., n, k)``, where ``b`` lives.

    With a ``trans`` of "T" or "C" it takes the transpose or the adjoint of ``a``.
    """
    if _goes_one_by_one(a, b):
        return _one_by_one("spmm", partial(spmm, trans=trans, device=device), a, b=b)
    matrices = as_batch(a)
    flag = letter("spmm", "trans", trans, {"NoTrans": "N", "Trans": "T", "ConjTrans": "C"})
    outer, inner = (-2, -1) if flag == "N" else (-1, -2)
    columns = _Columns("spmm", "b", b, matrices, a, inner)
    return columns.mapped(multiply_sparse, (matrices.handle(columns.dtype), flag), matrices.shape[outer], device)


class Ilu(IluFactors):
    """What ``iluk`` returns."""

    def __init__(self, a: Any, levels: int, drop_tolerance: float, fill_factor: float, device: Any) -> None:
        super().__init__(as_batch(a), levels, drop_tolerance, fill_factor, device)
        self._from_list = isinstance(a, list | tuple)

    def solve(self, b: Array) -> Array:
        """``x`` of ``L @ U @ x = b``, in the type of both. ``b`` is on the factors' device or on the host."""
        # The factors of a list stand for that list, as they do when its sizes differ.
        given = [np.broadcast_to(0, self.shape[-2:])] * self.batch[0] if self._from_list else self
        columns = _Columns("solve", "b", b, self, given, -1)
        return columns.mapped(solve_with_ilu, (self.handle(columns.dtype),), self.shape[-1], self.device)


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
        return _one_by_one("iluk", partial(iluk, levels=levels, check=check, **options), a)
    factors, reason = Ilu(a, levels, **options), "iluk: The factors are not finite"
    if raises(NUMPY, reason, check) and factors.info.any():
        raise failure(reason, factors.info)
    return factors


def _range_of(which: object) -> str:
    if isinstance(which, str) and (advice := _ENDS_OF_SCIPY.get(which.strip().upper())):
        raise ValueError(f"eigsh: which is {which!r}; it must be 'SA', 'LA' or 'LM'. {advice}")
    return _RANGES[letter("eigsh", "which", which, _ENDS)]


def _stopping_rule(maxiter: object, tol: object) -> dict[str, object]:
    limit = 0 if maxiter is None else whole_number("eigsh", "maxiter", maxiter)
    if maxiter is not None and limit < 1:
        raise ValueError(f"eigsh: maxiter is {limit}; it must be positive, or None for no limit of its own")
    accuracy = real_number("eigsh", "tol", tol)
    if not 0 <= accuracy < np.inf:
        raise ValueError(f"eigsh: tol is {accuracy}; it must be finite, and 0 or more")
    return {"max_iterations": min(limit, 1 << 62), "accuracy": accuracy}


def _preconditioning(choice: Any, a: CsrBatch, guess: _Columns, device: Any) -> tuple[dict[str, object], Any]:
    """The options of ``syevx``, and the device that it then runs on."""
    if choice is None:
        return {}, device
    if not isinstance(choice, IluFactors):
        if letter("eigsh", "preconditioner", choice, {"Jacobi": "J", "ILUK": "I"}) == "J":
            return {"preconditioner": "J"}, device
        choice = iluk(a, check=False, device=device or guess.framework.location(guess.array))
    elif choice.dtype.kind == "c" and guess.dtype.kind != "c":
        raise TypeError(f"eigsh: the preconditioner is of type {choice.dtype}, but the problem is real")
    else:
        device = device or choice.device
    return {"preconditioner": "I", "factors": choice.handle(guess.dtype)}, device


def eigsh(
    a: Any,
    k: int = 6,
    which: Literal["SA", "LA", "LM"] = "SA",
    *,
    v0: Array | None = None,
    maxiter: int | None = None,
    tol: float = 0,
    return_eigenvectors: bool = True,
    method: str = "auto",
    preconditioner: Literal["jacobi", "iluk"] | Ilu | list[Ilu] | None = None,
    check: bool | None = None,
    device: str | Device | None = None,
) -> Any:
    """The ``k`` eigenvalues of each Hermitian item that are smallest ("SA"), largest ("LA") or largest in magnitude
    ("LM"), ascending, and their vectors. SciPy's default is "LM".

    ``a`` holds both triangles; an item that is not Hermitian but for rounding raises ValueError. ``tol`` is the
    relative accuracy of each eigenvalue, down to the few ε times the item's 1-norm that its type resolves, which is
    what 0 asks for. Each residual is then at most ``tol`` times that norm too. The up to ``k`` columns of ``v0`` save
    work if they are near the wanted vectors, and do no harm if they are not.

    ``method`` is "auto", "direct", "directsubset", "filtered" or "lobpcg", which a ``preconditioner`` implies. Results
    are of the kind of ``v0``, or else of the values of ``a``. The ``info`` of a failed item is -1 if it is not finite,
    and else the number of pairs that had not converged when it stagnated or reached ``maxiter``.
    """
    with_vectors = switch("eigsh", "return_eigenvectors", return_eigenvectors)
    if _goes_one_by_one(a, v0) or (isinstance(a, list | tuple) and isinstance(preconditioner, list | tuple)):
        call = partial(eigsh, k=k, which=which, maxiter=maxiter, tol=tol, method=method, check=check, device=device)
        each = preconditioner if isinstance(preconditioner, list | tuple) else (preconditioner,) * len(a)
        guesses = [None] * len(a) if v0 is None else v0
        items = _one_by_one(
            "eigsh", partial(call, return_eigenvectors=with_vectors), a, v0=guesses, preconditioner=each
        )
        return EighResult(*map(list, zip(*items, strict=True))) if with_vectors else items
    matrices, k = as_batch(a), whole_number("eigsh", "k", k)
    n = matrices.shape[-1]
    if matrices.shape[-2] != n or not 0 <= k <= n:
        raise ValueError(f"eigsh: a has the shape {matrices.shape} and k is {k}; it needs square items and 0 <= k <= n")
    guess = _Columns("eigsh", "v0", matrices.no_columns() if v0 is None else v0, matrices, a, -1)
    if guess.array.shape[-1] > k:
        raise ValueError(f"eigsh: v0 has {guess.array.shape[-1]} columns, but k is {k}; it may have at most k")
    framework, dtype = guess.framework, guess.dtype
    options = {"range": _range_of(which), "method": letter("eigsh", "method", method, _METHODS)}
    handle, rule = matrices.hermitian_handle("eigsh", dtype), _stopping_rule(maxiter, tol)
    preconditioning, device = _preconditioning(preconditioner, matrices, guess, device)
    outputs = (((k,), REAL_OF[dtype]), INFO, ((n, k), dtype))[: 3 if with_vectors else 2]
    job = Job(sparse_eigenpairs, (handle, tuple((options | rule | preconditioning).items())), guess.batch, outputs)
    w, info, *vectors = run(framework, job, (guess.array,), device)
    if raises(framework, reason := "eigsh: Eigenvalues did not converge", check):
        w, *vectors = check_info(framework, reason, info, (w, *vectors))
    else:
        w = framework.fill_nan(w, (info != 0)[..., None])
        vectors = [framework.fill_nan(v, (info != 0)[..., None, None]) for v in vectors]
    return EighResult(w, *vectors) if vectors else w
