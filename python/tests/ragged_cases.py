"""A call of each function that takes ragged batches, and its items in a list or in a padded stack."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from batchlas import linalg
from support import invertible, positive, random

SQUARES = [(3, 3), (6, 6), (1, 1), (4, 4), (3, 3)]
RECTANGLES = [(3, 2), (2, 5), (6, 4), (4, 4), (1, 3), (5, 1), (3, 2)]


class Case(NamedTuple):
    function: Callable
    operands: Callable
    """Of one item, from its rows, its columns, the type and a seed."""
    rectangles: bool = False
    gradient: bool = True
    ordered: bool = True
    """Else the first result's entries, and the others' columns with them, are in an order that depends on the route."""


def _any(m, n, dtype, seed):
    return [random((m, n), dtype, seed)]


def _positive(m, _, dtype, seed):
    return [positive((), m, dtype, seed)]


def _invertible(m, _, dtype, seed):
    return [invertible((), m, dtype, seed)]


def _with_sides(matrix):
    return lambda m, n, dtype, seed: [*matrix(m, n, dtype, seed), random((m, 2), dtype, seed + 100)]


def _pencil(m, _, dtype, seed):
    return [positive((), m, dtype, seed), positive((), m, dtype, seed + 100)]


def _contraction(m, _, dtype, seed):
    return [random((m, m), dtype, seed) / (3 + m), positive((), m, dtype, seed)]


def _lu_system(m, n, dtype, seed):
    a, b = _with_sides(_invertible)(m, n, dtype, seed)
    return [*linalg.lu_factor(a), b]


def _factors(m, n, dtype, seed):
    return [random((m, n), dtype, seed), random((n, 2), dtype, seed + 100)]


def _diagonals(m, _, dtype, seed):
    return [random((length,), np.finfo(dtype).dtype, seed + length) for length in (m, max(m - 1, 0))]


def _with(function, *arguments, **options):
    return lambda *operands, **more: function(*operands, *arguments, **options, **more)


def _without_residuals(a, b, **options):
    x, _, rank, s = linalg.lstsq(a, b, **options)
    return x, rank, s


CASES = {
    "matmul": Case(linalg.matmul, _factors, rectangles=True),
    "cholesky": Case(linalg.cholesky, _positive),
    "cholesky upper": Case(_with(linalg.cholesky, upper=True), _positive),
    "inv": Case(linalg.inv, _invertible),
    "det": Case(linalg.det, _invertible),
    "slogdet": Case(linalg.slogdet, _invertible),
    "solve": Case(linalg.solve, _with_sides(_invertible)),
    "solve pos": Case(_with(linalg.solve, assume_a="pos"), _with_sides(_positive)),
    "solve her": Case(_with(linalg.solve, assume_a="her"), _with_sides(_any)),
    "ldl": Case(linalg.ldl, _any),
    "ldl upper": Case(_with(linalg.ldl, False, False), _any, gradient=False),
    "inertia": Case(linalg.inertia, _any, gradient=False),
    "qr pivoting": Case(_with(linalg.qr, pivoting=True), _any, rectangles=True),
    "pivoted_cholesky": Case(_with(linalg.pivoted_cholesky, 4), _positive),
    "cholesky_update": Case(linalg.cholesky_update, _with_sides(_positive)),
    "solve_triangular": Case(_with(linalg.solve_triangular, trans=2), _with_sides(_positive)),
    "cho_solve": Case(lambda c, b, **more: linalg.cho_solve((c, True), b, **more), _with_sides(_positive)),
    "lu_factor": Case(linalg.lu_factor, _any, rectangles=True, gradient=False),
    "lu_solve": Case(lambda lu, piv, b, **more: linalg.lu_solve((lu, piv), b, **more), _lu_system),
    "eig": Case(_with(linalg.eig, left=True, keep_complex=True), _any, ordered=False),
    "eigvals": Case(_with(linalg.eigvals, keep_complex=True), _any, ordered=False),
    "eigh": Case(linalg.eigh, _positive),
    "eigvalsh": Case(_with(linalg.eigvalsh, "U"), _positive),
    "eigh lowest": Case(_with(linalg.eigh, subset_by_index=(0, 0)), _positive),
    "eigh pencil": Case(lambda a, b, **more: linalg.eigh(a, b=b, **more), _pencil),
    "eigvalsh pencil": Case(lambda a, b, **more: linalg.eigvalsh(a, b=b, **more), _pencil),
    "eigh_tridiagonal": Case(linalg.eigh_tridiagonal, _diagonals, gradient=False),
    "hessenberg": Case(_with(linalg.hessenberg, calc_q=True), _any),
    "expm": Case(linalg.expm, _any),
    "sqrtm": Case(linalg.sqrtm, _positive),
    "logm": Case(linalg.logm, _positive),
    "solve_sylvester": Case(lambda a, q, **more: linalg.solve_sylvester(a, a, q, **more), _pencil),
    "solve_continuous_lyapunov": Case(linalg.solve_continuous_lyapunov, _pencil),
    "solve_discrete_lyapunov": Case(linalg.solve_discrete_lyapunov, _contraction),
    "hermitian_function": Case(_with(linalg.hermitian_function, "log"), _positive),
    "svd": Case(_with(linalg.svd, full_matrices=False), _any, rectangles=True),
    "svd hermitian": Case(_with(linalg.svd, hermitian=True), _positive),
    "svdvals": Case(linalg.svdvals, _any, rectangles=True),
    "pinv": Case(linalg.pinv, _any, rectangles=True),
    "pinv uncut": Case(_with(linalg.pinv, 0), _any, rectangles=True),
    "lstsq": Case(_without_residuals, _with_sides(_any), rectangles=True),
    "matrix_rank": Case(linalg.matrix_rank, _any, rectangles=True, gradient=False),
}
for mode in ("reduced", "complete", "r", "raw"):
    CASES[f"qr {mode}"] = Case(_with(linalg.qr, mode), _any, rectangles=True, gradient=mode in ("reduced", "r"))
for side in ("left", "right"):
    CASES[f"polar {side}"] = Case(_with(linalg.polar, side), _any, rectangles=True)
for order in ("fro", "nuc", 1, -1, 2, -2, np.inf, -np.inf):
    CASES[f"matrix_norm {order}"] = Case(_with(linalg.matrix_norm, ord=order), _any, rectangles=True)
    CASES[f"cond {order}"] = Case(_with(linalg.cond, order), _any, rectangles=order in (2, -2))


def items_of(case, shapes, dtype):
    """A list for each operand."""
    each = [case.operands(m, n, dtype, seed) for seed, (m, n) in enumerate(shapes)]
    return [list(items) for items in zip(*each, strict=True)]


def results_of(returned):
    return list(returned) if isinstance(returned, tuple) else [returned]


def corner(item):
    return tuple(map(slice, np.shape(item)))


def padded(items, fill=None, shape=None):
    """By default the padding is NaN, or an integer that is no pivot."""
    dtype = np.asarray(items[0]).dtype
    if shape is None:
        shape = np.max([np.shape(item) for item in items], 0)
    stack = np.full((len(items), *shape), fill if fill is not None else -7 if dtype.kind == "i" else np.nan, dtype)
    for at, item in enumerate(items):
        stack[(at, *corner(item))] = item
    return stack


def sizes_of(shapes):
    rows, cols = np.transpose(shapes)
    return rows if (rows == cols).all() else (rows, cols)
