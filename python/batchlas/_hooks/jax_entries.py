"""JAX's primitives. Each entry takes a primitive's operands and parameters, whose shapes JAX has already checked.

The other functions of ``jax.numpy.linalg`` and ``jax.scipy.linalg`` are made of these, and so are the derivatives of
all. As in JAX, an item that fails is NaN.
"""

from typing import Any

import jax
from jax._src.lax import linalg

from .._core import functions
from .entries import Call, Entries, Entry, Operand, adjoint_if, diag, side, uplo

ENTRIES = Entries()

_NEWER = {"ormqr"}
"""Older releases do not have these primitives."""
_ALGORITHM = "it names an algorithm"
_SUBSET = "it wants a subset"

Subset = tuple[int, int] | None


def available() -> dict[str, Entry]:
    return {name: entry for name, entry in ENTRIES.items() if name not in _NEWER or hasattr(linalg, f"{name}_p")}


def _update_each(x: Any) -> object:
    """The primitive takes neither a batch nor a complex matrix."""
    return jax.lax.map(lambda pair: linalg.cholesky_update(*pair), (x.positive.real, x.tau.real))


@ENTRIES.add("cholesky", lambda x: linalg.cholesky(x.positive))
def _cholesky(a: Operand) -> Call:
    return Call(functions.factor_cholesky, ("L",), (a,))


@ENTRIES.add("cholesky_update", _update_each, last_timed=16)
def _cholesky_update(r: Operand, w: Operand) -> Call:
    return Call(functions.update_cholesky, ("U", False), (r, w))


@ENTRIES.add("triangular_solve", lambda x: linalg.triangular_solve(x.positive, x.b, left_side=True), light=True)
def _triangular_solve(
    a: Operand, b: Operand, *, left_side: bool, lower: bool, transpose_a: bool, conjugate_a: bool, unit_diagonal: bool
) -> Call:
    trans = ("C" if conjugate_a else "T") if transpose_a else "N"
    return Call(
        functions.triangle_on_side,
        (side(left_side), uplo(not lower), trans, diag(unit_diagonal)),
        (a, b),
        light=b.has_few_columns,
        prepare=(lambda a, b: (a.conj(), b)) if conjugate_a and not transpose_a else None,
    )


def _tridiagonal_sample(x: Any) -> object:
    beside = x.a[..., 0]
    return linalg.tridiagonal_solve(beside, x.positive.diagonal(0, -2, -1), beside, x.b)


@ENTRIES.add("tridiagonal_solve", _tridiagonal_sample, light=True)
def _tridiagonal_solve(
    dl: Operand, d: Operand, du: Operand, b: Operand, *, perturb_singular: bool = False
) -> Call | str:
    if perturb_singular:
        return "it perturbs singular items"
    return Call(functions.solve_with_diagonals, (), (b, dl, d, du), light=b.has_few_columns, order=d.shape[-1])


@ENTRIES.add("lu", lambda x: linalg.lu(x.a))
def _lu(a: Operand) -> Call:
    return Call(functions.lu_with_permutation, (), (a,), (0, 1, 2))


@ENTRIES.add("qr", lambda x: linalg.qr(x.a, pivoting=x.light), light=True)
def _qr(a: Operand, *, full_matrices: bool, pivoting: bool = False, use_magma: bool | None = None) -> Call:
    flags = ("A" if full_matrices else "T",)
    if pivoting:
        return Call(functions.factor_pivoted_qr, flags, (a,), (2, 0, 3), light=True)
    return Call(functions.factor_qr, flags, (a,), (2, 0))


@ENTRIES.add("geqrf", lambda x: linalg.geqrf(x.a))
def _geqrf(a: Operand) -> Call:
    return Call(functions.factor_qr, ("H",), (a,), (0, 1))


@ENTRIES.add("householder_product", lambda x: linalg.householder_product(x.a, x.tau))
def _householder_product(a: Operand, tau: Operand) -> Call:
    return Call(functions.form_q, (), (a, tau))


@ENTRIES.add("ormqr", lambda x: linalg.ormqr(x.a, x.tau, x.b), light=True)
def _ormqr(a: Operand, tau: Operand, c: Operand, *, left: bool, transpose: bool) -> Call:
    return Call(functions.apply_q, (side(left), adjoint_if(transpose, a)), (a, c, tau), light=c.has_few_columns)


@ENTRIES.add("hessenberg", lambda x: linalg.hessenberg(x.a))
def _hessenberg(a: Operand) -> Call:
    return Call(functions.factor_hessenberg, ("R",), (a,), (0, 1))


@ENTRIES.add("schur", lambda x: linalg.schur(x.a))
def _schur(a: Operand, *, compute_schur_vectors: bool, sort_eig_vals: bool, select_callable: object) -> Call | str:
    return (
        "it sorts" if sort_eig_vals else Call(functions.factor_schur, ("N",), (a,), (0, 1)[: 1 + compute_schur_vectors])
    )


@ENTRIES.add("eigh", lambda x: linalg.eigh(x.a))
def _eigh(
    a: Operand, *, lower: bool, sort_eigenvalues: bool, subset_by_index: Subset, algorithm: object = None
) -> Call | str:
    if algorithm is not None:
        return _ALGORITHM
    if subset_by_index not in (None, (0, a.shape[-1])):
        return _SUBSET
    return Call(functions.eigenpairs, (uplo(not lower),), (a,), (1, 0))


@ENTRIES.add(
    "eig",
    lambda x: linalg.eig(x.a, compute_left_eigenvectors=False, compute_right_eigenvectors=not x.light),
    light=True,
)
def _eig(
    a: Operand,
    *,
    compute_left_eigenvectors: bool,
    compute_right_eigenvectors: bool,
    enable_eigvec_derivs: bool = False,
    implementation: object = None,
    use_magma: bool | None = None,
) -> Call | str:
    if implementation is not None or use_magma is not None:
        return _ALGORITHM
    if compute_left_eigenvectors:
        return Call(functions.general_eigenpairs, (2,), (a,), (0, 2, 1)[: 2 + compute_right_eigenvectors])
    if compute_right_eigenvectors:
        return Call(functions.general_eigenpairs, (1,), (a,), (0, 1))
    return Call(functions.general_eigenvalues, (0,), (a,), light=True)


@ENTRIES.add("svd", lambda x: linalg.svd(x.a, compute_uv=not x.light), light=True)
def _svd(
    a: Operand, *, full_matrices: bool, compute_uv: bool, subset_by_index: Subset, algorithm: object = None
) -> Call | str:
    if algorithm not in (None, linalg.SvdAlgorithm.DEFAULT):
        return _ALGORITHM
    if subset_by_index not in (None, (0, min(a.shape[-2:]))):
        return _SUBSET
    if not compute_uv:
        return Call(functions.singular_values, (), (a,), light=True)
    return Call(functions.singular_triplets, ("A" if full_matrices else "T",), (a,), (0, 1, 2))
