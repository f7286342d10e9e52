"""PyTorch's ops. Each entry has the parameters of the op's schema, which leaves out arguments that have their default.

The other functions of ``torch.linalg`` are made of these, and so are the derivatives of all. Results have the strides
that PyTorch's compilers expect: matrices are column-major unless an entry says otherwise.
"""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import torch

from .._core import functions
from .._frameworks import Array
from .._frameworks.torch_arrays import with_memory
from .entries import INFO, INVALID, Call, Entries, Operand, adjoint_if, diag, side, uplo

ENTRIES = Entries()

_DRIVER = "it names a driver"
_NO_SOLVER = "the framework cannot solve with its factors"
_MOST_BATCH_AXES = 8
_aten = torch.ops.aten
_linalg = torch.linalg

Results = Sequence[Array]


@functools.cache
def transposing_ops() -> frozenset[str]:
    """The ops that return the factors of the transpose for a contiguous real matrix, which their derivatives rely on.

    That differs between releases, so this asks the kernels. It must be called before they are replaced.
    """
    with torch._C.DisableTorchFunction(), torch.utils._python_dispatch._disable_current_modes():
        a = torch.tensor([[1, 2], [3, 8]], dtype=torch.float32, device="cpu")
        factors = {
            "det": _aten._linalg_det(a)[1],
            "slogdet": _aten._linalg_slogdet(a)[2],
            "solve": _aten._linalg_solve_ex(a, a)[1],
        }
        return frozenset(op for op, lu in factors.items() if lu[0, 0] == 2)


def _is_dense(shape: Sequence[int], strides: Sequence[int]) -> bool:
    return all(extent == 1 or strides[axis] == math.prod(shape[axis + 1 :]) for axis, extent in enumerate(shape))


def _transposes(op: str, a: Operand) -> bool:
    return op in transposing_ops() and not a.is_complex and _is_dense(a.shape, a.strides)


def _on_cpu(a: Operand) -> bool:
    return a.device == "cpu"


def _unless_failed(results: Results, *_: object, **__: object) -> Results | None:
    """For ``check_errors``, with ``info`` as the last result. PyTorch's kernel then raises the error."""
    return None if results[-1].any() else results


def _is_vector(a: Operand, b: Operand) -> bool:
    return b.ndim == 1 or b.shape == a.shape[:-1]


def _with_column(b: Operand) -> Operand:
    return b._replace(shape=(*b.shape, 1))


def _as_column(a: Array, b: Array, *_: object, **__: object) -> Results:
    return a, b.unsqueeze(-1)


def _partial_factors(
    kernel: Callable[..., Results], results: Results, a: Array, upper: bool = False, **_: object
) -> Results:
    """A failed item holds as much of its factor as LAPACK finds."""
    factors, info = results
    failed = info != 0
    factors[failed], info[failed] = kernel(a[failed], upper=upper)
    return results


@ENTRIES.add("linalg_cholesky_ex", lambda x: _linalg.cholesky_ex(x.positive))
def _cholesky(a: Operand, *, upper: bool = False, check_errors: bool = False) -> Call:
    return Call(
        functions.factor_cholesky,
        (uplo(upper),),
        (a,),
        (0, INFO),
        waits=_on_cpu(a),
        mend=_partial_factors,
        finish=_unless_failed if check_errors else None,
    )


@ENTRIES.add("_cholesky_solve_helper", lambda x: torch.cholesky_solve(x.b, x.positive), light=True)
def _cholesky_solve(b: Operand, a: Operand, upper: bool) -> Call | str:
    if b.ndim < 2 or a.batch != b.batch:
        return INVALID
    return Call(functions.solve_with_cholesky, (uplo(upper),), (a, b), light=b.has_few_columns)


@ENTRIES.add("cholesky_inverse", lambda x: torch.cholesky_inverse(x.positive))
def _cholesky_inverse(a: Operand, upper: bool = False) -> Call:
    # Only on the CPU does PyTorch raise for a singular factor.
    return Call(functions.invert_with_cholesky, (uplo(upper),), (a,), waits=_on_cpu(a))


@ENTRIES.add("linalg_solve_triangular", lambda x: _linalg.solve_triangular(x.positive, x.b, upper=False), light=True)
def _solve_triangular(
    a: Operand, b: Operand, *, upper: bool, left: bool = True, unitriangular: bool = False
) -> Call | str:
    if a.ndim < 2:
        return INVALID
    by_columns = _is_dense((*a.batch, *a.shape[:-3:-1]), (*a.strides[:-2], *a.strides[:-3:-1]))
    is_whole = a.ndim >= b.ndim and all(own >= other for own, other in zip(a.batch[::-1], b.batch[::-1], strict=False))
    return Call(
        functions.triangle_on_side,
        (side(left), uplo(upper), "N", diag(unitriangular)),
        (a, b),
        light=b.has_few_columns,
        # The dispatcher resolves lazy conjugates and negatives for every other op.
        prepare=lambda a, b, **_: (with_memory(a), with_memory(b)),
        by_rows=(0,) if a.conjugated and by_columns and is_whole else (),
    )


def _with_coefficients(results: Results, b: Array, a: Array, *_: object) -> Results:
    (x,) = results
    return x, a.new_empty((*x.shape[:-2], *a.shape[-2:])).mT.copy_(a)


@ENTRIES.add("triangular_solve", lambda x: torch.triangular_solve(x.b, x.positive), light=True)
def _triangular_solve(
    b: Operand, a: Operand, upper: bool = True, transpose: bool = False, unitriangular: bool = False
) -> Call:
    flags = "L", uplo(upper), "T" if transpose else "N", diag(unitriangular)
    return Call(functions.triangle_on_side, flags, (a, b), light=b.has_few_columns, finish=_with_coefficients)


@ENTRIES.add("linalg_lu_factor_ex", lambda x: _linalg.lu_factor_ex(x.a))
def _lu_factor(a: Operand, *, pivot: bool = True, check_errors: bool = False) -> Call | str:
    if not pivot:
        return "it does not pivot"
    return Call(functions.lu_with_codes, (), (a,), (0, 1, 2), finish=_unless_failed if check_errors else None)


@ENTRIES.add("linalg_lu_solve", lambda x: _linalg.lu_solve(x.positive, x.pivots, x.b), light=True)
def _lu_solve(lu: Operand, pivots: Operand, b: Operand, *, left: bool = True, adjoint: bool = False) -> Call | str:
    if pivots.shape != lu.shape[:-1]:
        return INVALID
    if adjoint and not left and lu.is_complex:
        return "it has a complex adjoint on the right"
    return Call(
        functions.lu_on_side,
        (side(left), adjoint_if(adjoint, lu)),
        (lu, b, pivots),
        light=b.has_few_columns,
        by_rows=() if left else (0,),
        waits=_on_cpu(lu),  # Only there does PyTorch check the pivots.
    )


@ENTRIES.add("linalg_ldl_factor_ex", lambda x: _linalg.ldl_factor_ex(x.a))
def _ldl_factor(a: Operand, *, hermitian: bool = False, check_errors: bool = False) -> Call | str:
    if hermitian and a.is_complex and not _on_cpu(a):
        return _NO_SOLVER
    finish = _unless_failed if check_errors else None
    return Call(functions.ldl_with_codes, ("L", not hermitian), (a,), (0, 1, 2), finish=finish)


@ENTRIES.add("linalg_ldl_solve", lambda x: _linalg.ldl_solve(x.positive, x.pivots, x.b), light=True)
def _ldl_solve(ld: Operand, pivots: Operand, b: Operand, *, hermitian: bool = False) -> Call | str:
    if b.ndim < 2 or pivots.shape != ld.shape[:-1]:
        return INVALID
    flags = "L", not hermitian
    return Call(functions.solve_with_ldl, flags, (ld, b, pivots), light=b.has_few_columns, waits=_on_cpu(ld))


@ENTRIES.add("_linalg_solve_ex", lambda x: _linalg.solve_ex(x.a, x.b), light=True)
def _solve(a: Operand, b: Operand, *, left: bool = True, check_errors: bool = False) -> Call | str:
    vector = _is_vector(a, b)
    if vector and not left:
        return INVALID
    if max(a.ndim, b.ndim) > _MOST_BATCH_AXES + 2:
        return "it has too many axes"

    def finish(results: Results, *_: object, **__: object) -> Results | None:
        if vector:
            x = results[0].squeeze(-1)
            results = x.mT.contiguous().mT if x.ndim > 1 else x, *results[1:]
        return _unless_failed(results) if check_errors else results

    return Call(
        functions.solution_with_lu,
        (side(left), _transposes("solve", a)),
        (a, _with_column(b) if vector else b),
        (0, 1, 2, 3),
        light=vector or b.has_few_columns,
        prepare=_as_column if vector else None,
        finish=finish if vector or check_errors else None,
        by_rows=() if left else (0,),
    )


@ENTRIES.add("linalg_inv_ex", lambda x: _linalg.inv_ex(x.a))
def _inv(a: Operand, *, check_errors: bool = False) -> Call:
    return Call(functions.inverse_with_codes, (), (a,), (0, 1), finish=_unless_failed if check_errors else None)


@ENTRIES.add("_linalg_det", lambda x: _linalg.det(x.a))
def _det(a: Operand) -> Call:
    return Call(functions.lu_with_determinant, (False, _transposes("det", a)), (a,), (2, 0, 1))


@ENTRIES.add("_linalg_slogdet", lambda x: _linalg.slogdet(x.a))
def _slogdet(a: Operand) -> Call:
    return Call(functions.lu_with_determinant, (True, _transposes("slogdet", a)), (a,), (2, 3, 0, 1))


@ENTRIES.add("linalg_qr", lambda x: _linalg.qr(x.a, "r" if x.light else "reduced"), light=True)
def _qr(a: Operand, mode: str = "reduced") -> Call | str:
    if (letter := {"reduced": "T", "complete": "A", "r": "R"}.get(mode)) is None:
        return "its mode is unknown"
    return Call(functions.factor_qr, (letter,), (a,), (None if mode == "r" else 2, 0), light=mode == "r")


@ENTRIES.add("geqrf", lambda x: torch.geqrf(x.a))
def _geqrf(a: Operand) -> Call:
    return Call(functions.factor_qr, ("H",), (a,), (0, 1))


@ENTRIES.add("linalg_householder_product", lambda x: _linalg.householder_product(x.a, x.tau))
def _householder_product(a: Operand, tau: Operand) -> Call | str:
    return Call(functions.form_q, (), (a, tau)) if tau.ndim > 0 and tau.shape[:-1] == a.batch else INVALID


@ENTRIES.add("ormqr", lambda x: torch.ormqr(x.a, x.tau, x.b), light=True)
def _ormqr(a: Operand, tau: Operand, c: Operand, left: bool = True, transpose: bool = False) -> Call | str:
    if tau.ndim == 0 or not a.batch == c.batch == tau.shape[:-1]:
        return INVALID
    return Call(functions.apply_q, (side(left), adjoint_if(transpose, a)), (a, c, tau), light=c.has_few_columns)


def _gels_results(results: Results, a: Array) -> Results:
    (x,), (rows, cols) = results, a.shape[-2:]
    nothing = x.new_empty(0, dtype=x.dtype.to_real())
    residuals = x[..., cols:, :].abs().square_().sum(-2) if rows > cols else nothing.clone()
    return x[..., :cols, :], residuals, nothing.long(), nothing


def _gelss_results(results: Results, a: Array) -> Results:
    (x, residuals, rank, values), (rows, cols) = results, a.shape[-2:]
    if rows > cols:  # LAPACK's X lies in the first rows of B.
        x = x.new_empty((*x.shape[:-2], x.shape[-1], rows)).mT[..., :cols, :].copy_(x)
    nothing = x.new_empty(0, dtype=x.dtype.to_real())
    if residuals.numel() == 0 or not (rank == cols).all():
        residuals = nothing.clone()
    return x, residuals, rank.long(), values if values.numel() else nothing


@ENTRIES.add("linalg_lstsq", lambda x: _linalg.lstsq(x.a, x.b), light=True)
def _lstsq(a: Operand, b: Operand, rcond: float | None = None, *, driver: str | None = None) -> Call | str:
    driver = (driver or ("gelsy" if _on_cpu(a) else "gels")).lower()
    if driver not in (("gels", "gelsy", "gelsd", "gelss") if _on_cpu(a) else ("gels",)):
        return "its driver is unknown"
    vector = _is_vector(a, b)
    sides = _with_column(b) if vector else b
    if a.ndim < 2 or sides.ndim != a.ndim:
        return INVALID
    arrange = _gels_results if driver == "gels" else _gelss_results

    def finish(results: Results, a: Array, *_: object, **__: object) -> Results:
        x, *others = arrange(results, a)
        return x.squeeze(-1) if vector else x, *others

    prepare = _as_column if vector else None
    call = Call(functions.full_rank_solution, (), (a, sides), (0,), sides.has_few_columns, prepare, finish, waits=True)
    if driver == "gels":
        return call
    if any(own == 1 < other for own, other in zip(a.batch, sides.batch, strict=True)):
        return "its ranks have another batch than its solutions"
    if rcond is not None and not rcond >= 0:
        return "its cut-off is negative"
    cutoff = torch.finfo(getattr(torch, a.dtype)).eps * max(a.shape[-2:]) if rcond is None else rcond
    results = (0, None, 1, None) if driver == "gelsy" else (0, 3, 1, 2)
    flags = rcond is None, cutoff, driver == "gelsy"
    return call._replace(function=functions.least_squares, flags=flags, results=results)


@ENTRIES.add("_linalg_eigh", lambda x: _linalg.eigvalsh(x.a) if x.light else _linalg.eigh(x.a), light=True)
def _eigh(a: Operand, UPLO: str = "L", compute_v: bool = True) -> Call | str:
    if UPLO.upper() not in ("L", "U"):
        return "its triangle is unknown"
    function, results = (functions.eigenpairs, (0, 1)) if compute_v else (functions.eigenvalues, (0, None))
    return Call(function, (UPLO.upper(),), (a,), results, light=not compute_v, waits=True)


@ENTRIES.add("linalg_eig", lambda x: _linalg.eig(x.a))
def _eig(a: Operand) -> Call:
    return Call(functions.general_eigenpairs, (1,), (a,), (0, 1), by_rows=() if _on_cpu(a) else (1,), waits=True)


@ENTRIES.add("_linalg_eigvals", lambda x: _linalg.eigvals(x.a))
def _eigvals(a: Operand) -> Call:
    return Call(functions.general_eigenvalues, (0,), (a,), waits=True)


@ENTRIES.add("_linalg_svd", lambda x: _linalg.svdvals(x.a) if x.light else _linalg.svd(x.a), light=True)
def _svd(a: Operand, full_matrices: bool = False, compute_uv: bool = True, *, driver: str | None = None) -> Call | str:
    if driver is not None:
        return _DRIVER
    if not compute_uv:
        return Call(functions.singular_values, (), (a,), (None, 0, None), light=True, waits=True)
    flags = ("A" if full_matrices else "T",)
    return Call(functions.singular_triplets, flags, (a,), (1, 0, 2), by_rows=() if _on_cpu(a) else (2,), waits=True)


@ENTRIES.add("linalg_pinv.atol_rtol_tensor", lambda x: _linalg.pinv(x.a))
def _pinv(
    a: Operand, *, atol: Operand | None = None, rtol: Operand | None = None, hermitian: bool = False
) -> Call | str:
    if hermitian:
        return "it is made of eigh"
    if a.ndim < 2 or any(x is not None and (x.is_complex or x.shape not in ((), a.batch)) for x in (atol, rtol)):
        return INVALID

    def prepare(a: Array, *, atol: Any = None, rtol: Any = None, **_: object) -> Results | None:
        if atol is not None and (atol.any() if atol.ndim else atol).item():
            return None
        return (a,) if rtol is None else (a, rtol.to(a.dtype.to_real()))

    inputs = (a,) if rtol is None else (a, rtol._replace(dtype=a.real_dtype))
    return Call(functions.pseudo_inverse, (False,), inputs, prepare=prepare, by_rows=(0,), waits=True)


@ENTRIES.add("linalg_matrix_exp", lambda x: _linalg.matrix_exp(x.a))
def _matrix_exp(a: Operand) -> Call | str:
    if a.shape[-2:] == (1, 1):
        return "it is the exponential of each number"
    return Call(functions.exponential, (), (a,), by_rows=(0,))
