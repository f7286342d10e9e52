"""The table of functions and points whose derivatives are tested, each with its reference in higher precision."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

import precise
from band_matrices import chain_matrix, from_band, hermitian_from_band
from batchlas import linalg
from precise import hermitian
from support import adjoint, invertible, positive, random


class Case(NamedTuple):
    function: Callable
    reference: Callable
    makers: tuple[Callable, ...]
    """Each makes one argument, of a type."""
    orders: int = 3
    is_real: bool = False
    """Whether it has these derivatives for real matrices alone."""


def square(dtype):
    return invertible((), 3, dtype)


def definite(dtype):
    """Its triangles differ, so a derivative for the wrong one shows."""
    return positive((), 3, dtype) + 0.05 * random((3, 3), dtype, 1)


def shaped(*shape):
    return lambda dtype: random(shape, dtype, 2)


def given(rows):
    return lambda dtype: np.array(rows, dtype)


def _orthonormal(rows, cols, dtype, seed):
    return np.linalg.qr(random((rows, cols), dtype, seed)).Q


def spectrum(*w):
    """Values that are equal here are equal only to rounding in the matrix."""
    return lambda dtype: (q := _orthonormal(len(w), len(w), dtype, 6)) * np.array(w, dtype) @ adjoint(q)


def singular(m, n, *s):
    return lambda dtype: (
        _orthonormal(m, len(s), dtype, 7) * np.array(s, dtype) @ adjoint(_orthonormal(n, len(s), dtype, 8))
    )


def dependent(m, n, column):
    """That column is a combination of those before it."""

    def make(dtype):
        a = random((m, n), dtype, 9)
        a[:, column] = a[:, :column] @ random((column,), dtype, 10)
        return a

    return make


tall, wide, sides, identity = shaped(4, 3), shaped(2, 3), shaped(3, 2), given(np.eye(3))
PIVOTS = [2, 1, 2]
CASES = {}


def add(name, function, reference, *makers, **options):
    CASES[name] = Case(function, reference, makers, **options)


def add_parts(name, function, reference, parts, *makers, **options):
    add(name, lambda *x: parts(*function(*x)), lambda *x: parts(*reference(*x)), *makers, **options)


def _lu_solve(trans):
    def function(lu, b):
        pivots = lu.new_tensor(PIVOTS, dtype=int) if hasattr(lu, "new_tensor") else np.array(PIVOTS)
        return linalg.lu_solve((lu, pivots), b, trans, check=False)

    def reference(lu, b):
        a = ((np.tril(lu, -1) + np.eye(3)) @ np.triu(lu))[::-1]
        return precise.inv((a, a.T, precise.adjoint(a))[trans]) @ b

    return function, reference


def _add_solvers():
    add("matmul", linalg.matmul, np.matmul, tall, sides)
    add("cholesky", linalg.cholesky, lambda a: precise.cholesky(hermitian(a)), definite)
    add(
        "cholesky upper",
        lambda a: linalg.cholesky(a, upper=True),
        lambda a: precise.adjoint(precise.cholesky(hermitian(a, "U"))),
        definite,
    )
    solvers = {
        "solve": (linalg.solve, lambda a: a),
        "solve positive": (lambda a, b: linalg.solve(a, b, assume_a="pos"), lambda a: hermitian(a, "U")),
        "cho_solve": (
            lambda a, b: linalg.cho_solve((linalg.cholesky(a), True), b),
            hermitian,
        ),
        "solve symmetric": (lambda a, b: linalg.solve(a, b, assume_a="sym"), lambda a: np.triu(a) + np.triu(a, 1).T),
        "solve tridiagonal": (
            lambda a, b: linalg.solve(a, b, assume_a="tridiagonal"),
            lambda a: np.triu(np.tril(a, 1), -1),
        ),
        "triangular": (linalg.solve_triangular, np.triu),
        "triangular T": (lambda a, b: linalg.solve_triangular(a, b, "T", lower=True), lambda a: np.tril(a).T),
        "triangular C": (
            lambda a, b: linalg.solve_triangular(a, b, "C", unit_diagonal=True),
            lambda a: precise.adjoint(np.triu(a, 1) + np.eye(3)),
        ),
    }
    for name, (function, matrix) in solvers.items():
        add(name, function, lambda a, b, matrix=matrix: precise.inv(matrix(a)) @ b, definite, sides)
    for trans in range(3):
        add(f"lu_solve {trans}", *_lu_solve(trans), definite, sides)
    add("inv", linalg.inv, precise.inv, square)
    add("slogdet", linalg.slogdet, precise.slogdet, square)
    points = {
        "": square,
        " of order 1": given([[0]]),
        " of order 2": shaped(2, 2),
        " of 1 to 9": given(np.arange(1, 10).reshape(3, 3)),
        " with a zero row": given([[1, 2, 3], [0, 0, 0], [2, 7, 1]]),
        " near a singular matrix": singular(4, 4, 2, 1, 1, 1e-9),
        " of rank n - 1": singular(4, 4, 2, 1, 1),
        " of rank n - 2": singular(4, 4, 2, 1),
        " of rank 1": singular(4, 4, 2),
        " of zero": given(np.zeros((3, 3))),
    }
    for name, point in points.items():
        add("det" + name, linalg.det, precise.det, point)


def _lu(a):
    """The packed factors and the rows that they are those of."""
    a, rows = a.copy(), list(range(len(a)))
    for k in range(min(a.shape)):
        best = max(range(k, len(a)), key=lambda i: abs(a[i, k].real) + abs(a[i, k].imag))
        a[[k, best]], rows[k], rows[best] = a[[best, k]], rows[best], rows[k]
        for i in range(k + 1, len(a)):
            a[i, k] /= a[k, k]
            a[i, k + 1 :] -= a[k, k + 1 :] * a[i, k]
    return a, rows


def _unpacked_lu(a, permutes):
    (packed, rows), k = _lu(a), min(a.shape)
    lower = np.tril(packed[:, :k], -1) + np.eye(len(a), k)
    return lower[np.argsort(rows)] if permutes else lower, np.triu(packed[:k])


def _add_bands():
    def band(row):
        return lambda dtype: random((3, 4), dtype, 3) + 9 * (np.arange(3) == row)[:, None]

    def add_solver(name, function, matrix, row):
        add(name, function, lambda ab, b: precise.inv(matrix(ab)) @ b, band(row), shaped(4, 2))

    def squared(ab, lower):
        factor = from_band(ab, 0) if lower else precise.adjoint(from_band(ab, 2))
        return factor @ precise.adjoint(factor)

    def add_definite(lower):
        row, solve = 0 if lower else 2, linalg.solve_block_tridiagonal
        add_solver(
            f"solveh_banded {lower}",
            lambda ab, b: linalg.solveh_banded(ab, b, lower=lower),
            lambda ab: hermitian_from_band(ab, lower),
            row,
        )
        add_solver(
            f"cho_solve_banded {lower}",
            lambda ab, b: linalg.cho_solve_banded((ab, lower), b),
            lambda ab: squared(ab, lower),
            row,
        )
        add(
            f"solve_block_tridiagonal {lower}",
            lambda d, e, b: solve(d, e, b, lower=lower).reshape((6, 2)),
            lambda d, e, b: precise.inv(chain_matrix(d, e, lower)) @ b.reshape(6, 2),
            lambda dtype: random((3, 2, 2), dtype, 3) + 7 * np.eye(2),
            shaped(2, 2, 2),
            shaped(3, 2, 2),
        )

    add_solver("solve_banded", lambda ab, b: linalg.solve_banded((1, 1), ab, b), lambda ab: from_band(ab, 1), 1)
    add_solver("solve_banded upper", lambda ab, b: linalg.solve_banded((0, 2), ab, b), lambda ab: from_band(ab, 2), 2)
    add_definite(True)
    add_definite(False)


def _add_factors():
    for name, point in {"": shaped(3, 3), " tall": tall, " wide": wide}.items():
        add("lu_factor" + name, lambda a: linalg.lu_factor(a)[0], lambda a: _lu(a)[0], point)
        add("lu" + name, lambda a: linalg.lu(a)[1:], lambda a: _unpacked_lu(a, False), point, orders=2)
    add("lu permuted", lambda a: linalg.lu(a, permute_l=True), lambda a: _unpacked_lu(a, True), tall)
    add(
        "lu with a last pivot of zero",
        lambda a: linalg.lu(a)[1:],
        lambda a: _unpacked_lu(a, False),
        given([[1, 3], [2, 6]]),
    )
    for upper, triangle in enumerate((np.tril, lambda a: precise.adjoint(np.triu(a)))):
        add(
            f"cholesky_inverse {upper}",
            lambda a, upper=upper: linalg.cholesky_inverse(a, upper),
            lambda a, triangle=triangle: precise.inv(triangle(a) @ precise.adjoint(triangle(a))),
            definite,
        )
    add("matrix_power 5", lambda a: linalg.matrix_power(a / 2, 5), lambda a: (a @ a @ a @ a @ a) / 32, square)
    add("matrix_power -2", lambda a: linalg.matrix_power(a, -2), lambda a: precise.inv(a @ a), square)
    add(
        "matrix_power 0 and 1",
        lambda a: [linalg.matrix_power(a, n) for n in (0, 1)],
        lambda a: [0 * a + np.eye(3), a],
        square,
    )


def _add_qr():
    add("qr", linalg.qr, precise.qr, tall)
    add("qr wide", lambda a: linalg.qr(a, "complete"), precise.qr, wide)
    add("qr r", lambda a: linalg.qr(a, "r"), lambda a: precise.qr(a)[1], tall)
    for name, shape in {"tall": (5, 4), "square": (4, 4), "wide": (4, 5)}.items():
        point = dependent(*shape, 2)
        add_parts(f"qr {name} before a dependent column", linalg.qr, precise.qr, lambda q, r: (q[:, :2], r[:2]), point)
    point = given([[1, 0, 2], [3, 0, 1], [2, 0, 5]])
    add_parts("qr before a zero column", linalg.qr, precise.qr, lambda q, r: (q[:, :1], r[:1]), point)
    add("qr with a last entry of zero", linalg.qr, precise.qr, given([[3, 6], [4, 8]]), is_real=True)
    add("qr wide with a last entry of zero", linalg.qr, precise.qr, dependent(3, 4, 2), is_real=True)


def similar(*blocks):
    """To a matrix with these entries, but for rounding."""
    n = len(blocks)
    return lambda dtype: (s := invertible((), n, dtype)) @ np.array(blocks, dtype) @ np.linalg.inv(s)


def _in_order(w, *vectors):
    keys = np.array([float(x.real + x.imag / 8) for x in w]) if isinstance(w, np.ndarray) else w.real + w.imag / 8
    return [x[..., keys.argsort()] for x in (w, *vectors)]


def _add_general_spectra():
    def eig(a):
        return linalg.eig(a, left=True)

    add_parts("eig", linalg.eig, lambda a: precise.eig(a)[::2], _in_order, shaped(3, 3))
    add_parts("eig with left vectors", eig, precise.eig, _in_order, similar([1, 2, 1], [-3, 1, 2], [0, 0, 3]))
    add_parts("eigvals", lambda a: [linalg.eigvals(a)], lambda a: precise.eig(a)[:1], _in_order, shaped(3, 3))
    tie = similar([1, 0, 1], [0, 1, 2], [0, 0, 3])
    add_parts("eig beside a tie", eig, precise.eig, lambda *x: [y[..., 2:] for y in _in_order(*x)], tie)
    add_parts(
        "eigvals beside a Jordan block",
        lambda a: [linalg.eigvals(a)],
        lambda a: precise.eig(a)[:1],
        lambda w: _in_order(w)[0][2:],
        given([[1, 1, 1], [0, 1, 2], [0, 0, 3]]),
        orders=1,
    )


def _ldl(a, flip):
    """For a matrix whose pivots are its first two rows as a pair, and then the others in order."""
    lu, d = np.eye(len(a)) + 0 * a, 0 * a
    for block in (slice(0, 2), *(slice(k, k + 1) for k in range(2, len(a)))):
        d[block, block], rest = a[block, block], slice(block.stop, None)
        lu[rest, block] = a[rest, block] @ precise.inv(a[block, block])
        a = a - lu[:, block] @ d[block, block] @ flip(lu[:, block])
    return lu, d


def _saddle(dtype):
    return np.array([[0, 4, 1, 1], [4, 0, 1, 0], [1, 1, -3, 1], [1, 0, 1, 3]], dtype) + 0.1 * random((4, 4), dtype)


def _partial_cholesky(a, rows):
    return a[:, rows] @ precise.adjoint(precise.inv(precise.cholesky(a[np.ix_(rows, rows)])))


def _updated(a, v, sign):
    lower = np.tril(hermitian(a))
    return precise.cholesky(lower @ precise.adjoint(lower) + sign * v @ precise.adjoint(v) / 100)


def _add_pivoted():
    def lengthened(point):
        return lambda dtype: point(dtype) * np.array([5, 1, 25], dtype)

    def spread(dtype):
        return definite(dtype) + np.diag([10, 0, 30]).astype(dtype)

    add(
        "solve hermitian",
        lambda a, b: linalg.solve(a, b, assume_a="her", lower=True),
        lambda a, b: precise.inv(hermitian(a)) @ b,
        shaped(3, 3),
        sides,
    )
    add("ldl", lambda a: linalg.ldl(a)[:2], lambda a: _ldl(hermitian(a), precise.adjoint), _saddle, orders=2)
    add(
        "ldl upper symmetric",
        lambda a: linalg.ldl(a, False, False)[:2],
        lambda a: [x[::-1, ::-1] for x in _ldl((np.triu(a) + np.triu(a, 1).T)[::-1, ::-1], np.transpose)],
        lambda dtype: _saddle(dtype)[::-1, ::-1].copy(),
        orders=2,
    )
    add(
        "qr pivoting",
        lambda a: linalg.qr(a, pivoting=True)[:2],
        lambda a: precise.qr(a[:, [2, 0, 1]]),
        lengthened(tall),
        orders=2,
    )
    add(
        "pivoted_cholesky",
        lambda a: linalg.pivoted_cholesky(a, 2)[0],
        lambda a: _partial_cholesky(hermitian(a), [2, 0]),
        spread,
        orders=2,
    )
    add(
        "pivoted_cholesky that stops",
        lambda a: linalg.pivoted_cholesky(a, tol=8, upper=True)[0][:2],
        lambda a: precise.adjoint(_partial_cholesky(hermitian(a, "U"), [2, 0])),
        spread,
        orders=2,
    )
    add(
        "cholesky_update",
        lambda a, v: linalg.cholesky_update(a, v / 10),
        lambda a, v: _updated(a, v, 1),
        definite,
        sides,
        orders=2,
    )
    add(
        "cholesky_update down and upper",
        lambda a, v: linalg.cholesky_update(a, v / 10, downdate=True, upper=True),
        lambda a, v: precise.adjoint(_updated(precise.adjoint(a), v, -1)),
        definite,
        sides,
        orders=2,
    )


def _add_forms():
    def unsigned(h, q):
        return h * h, q * q

    def first(t, z, *_):
        return t[0, :1], z[:, 0]

    add_parts("hessenberg", lambda a: linalg.hessenberg(a, True), precise.hessenberg, unsigned, shaped(4, 4))
    point = similar([-1, 1, 2], [0, 1, 2], [0, -3, 1])
    add_parts("schur", lambda a: linalg.schur(a, sort="lhp"), precise.schur, first, point)


def _add_spectra():
    def eigh(a, b=None):
        return precise.eigh(hermitian(a), None if b is None else hermitian(b))

    other = spectrum(1, 2, 2)
    add("eigh", linalg.eigh, eigh, definite)
    add("eigh upper", lambda a: linalg.eigh(a, "U"), lambda a: precise.eigh(hermitian(a, "U")), definite)
    add("eigvalsh", linalg.eigvalsh, lambda a: eigh(a)[0], definite)
    add("eigh with b", lambda a, b: linalg.eigh(a, b=b), eigh, square, other)
    add("eigvalsh with b", lambda a, b: linalg.eigvalsh(a, b=b), lambda a, b: eigh(a, b)[0], square, other)
    for name, point in {"": definite, " beside a tie": spectrum(1, 1, 3), " of rank 1": spectrum(0, 0, 3)}.items():
        add_parts("last eigenpair" + name, linalg.eigh, eigh, lambda w, v: (w[2:], v[:, 2:]), point)
        add(
            "eigh subset" + name,
            lambda a: linalg.eigh(a, subset_by_index=(2, 2)),
            lambda a: [x[..., 2:] for x in eigh(a)],
            point,
        )
    add("eigvalsh subset", lambda a: linalg.eigvalsh(a, subset_by_index=(0, 1)), lambda a: eigh(a)[0][:2], definite)

    def dense(d, e):
        return np.diag(d) + np.diag(e, 1) + np.diag(e, -1)

    diagonals = shaped(4), lambda dtype: random((3,), dtype, 3)
    add("eigh_tridiagonal", linalg.eigh_tridiagonal, lambda *x: eigh(dense(*x)), *diagonals, is_real=True)
    add(
        "eigh_tridiagonal subset",
        lambda d, e: linalg.eigh_tridiagonal(d, e, True, "i", (1, 2)),
        lambda *x: eigh(dense(*x))[0][1:3],
        *diagonals,
        is_real=True,
    )

    def svd(a):
        return linalg.svd(a, False)

    for name, point in {"": square, " tall": tall, " wide": wide}.items():
        add("svd" + name, svd, precise.svd, point)
    add(
        "svd hermitian",
        lambda a: linalg.svd(a, compute_uv=False, hermitian=True),
        lambda a: precise.svd(hermitian(a))[1],
        square,
    )
    add("svdvals", linalg.svdvals, lambda a: precise.svd(a)[1], tall)
    points = {
        "beside a tie": singular(3, 3, 3, 1, 1),
        "of rank 1": singular(4, 3, 2),
        "of rank 2": singular(3, 4, 2, 1),
    }
    for name, point in points.items():
        add_parts("first triplet " + name, svd, precise.svd, lambda u, s, vh: (u[:, 0], s[:1], vh[0]), point)

    def null_projector(u, s, vh):
        return vh[2:].T @ vh[2:].conj()

    add_parts("null vector", svd, precise.svd, null_projector, singular(3, 3, 2, 1), is_real=True)
    add_parts("null vector tall", svd, precise.svd, null_projector, singular(4, 3, 2, 1), orders=1)


def _add_functions():
    points = {
        "": definite,
        " of the identity": identity,
        " at a tie": spectrum(1, 1, 3),
        " near a tie": spectrum(0.01, 0.01 + 1e-9, 0.01002, 8),
    }
    for function in ("sqrt", "log", "exp", -0.25, 2.5, -2, 3):
        for name, point in points.items():
            add(
                f"{function}{name}",
                lambda a, function=function: linalg.hermitian_function(a, function),
                lambda a, function=function: precise.hermitian_function(hermitian(a), function),
                point,
                orders=3 if name == " at a tie" else 2,
            )
    add(
        "2.5 of a graded matrix",
        lambda a: linalg.hermitian_function(a, 2.5),
        lambda a: precise.hermitian_function(hermitian(a), 2.5),
        given(np.diag([1e-11, 1e-11, 1e-4, 1])),
        orders=2,
    )
    for function, point in {0: (-1, 0, 0), 1: (-1, 0, 0), 2: (-1, 0, 0), 5: (-1, 1, 1), "exp": (-900, 0, 0)}.items():
        add(
            f"{function} upper and indefinite",
            lambda a, function=function: linalg.hermitian_function(a, function, "U"),
            lambda a, function=function: precise.hermitian_function(hermitian(a, "U"), function),
            spectrum(*point),
        )
    points = {
        "": square,
        " of the identity": identity,
        " tall at a tie": singular(4, 3, 2, 2, 1),
        " wide at a tie": singular(2, 3, 2, 2),
    }
    for name, point in points.items():
        add("polar" + name, linalg.polar, precise.polar, point)
        add("polar left" + name, lambda a: linalg.polar(a, "left"), lambda a: precise.polar(a, "left"), point, orders=2)


def _add_pseudoinverses():
    points = {
        "": (tall, None, None),
        " wide": (wide, None, None),
        " of the identity": (identity, None, None),
        " at a tie": (singular(4, 3, 2, 2, 2), None, None),
        " of rank 2": (singular(4, 3, 2, 2), None, 2),
        " of rank 1": (singular(3, 4, 2), None, 1),
        " cut off": (singular(5, 4, 2, 2, 0.5, 0.5), 0.5, 2),
        " wide and cut off": (singular(3, 4, 2, 1.5, 0.7), 0.5, 2),
    }
    for name, (point, rcond, rank) in points.items():
        add("pinv" + name, lambda a, r=rcond: linalg.pinv(a, r), lambda a, r=rank: precise.pinv(a, r), point)
        parts = slice(3 if name in ("", " wide") else 2)  # The values have no derivative at a tie.

        def lstsq(a, b, rcond=rcond, parts=parts):
            x, residuals, _, s = linalg.lstsq(a, b, rcond, check=False)
            return (x, residuals, s)[parts]

        def reference(a, b, rank=rank, parts=parts):
            return precise.lstsq(a, b, rank)[parts]

        add("lstsq" + name, lstsq, reference, point, shaped(len(point(float)), 2))


def _add_norms():
    for order in ("fro", "nuc", 1, -1, 2, -2, np.inf):
        add(
            f"norm {order}",
            lambda a, p=order: linalg.matrix_norm(a, ord=p),
            lambda a, p=order: precise.norm(a, p),
            tall,
        )
        add(f"cond {order}", lambda a, p=order: linalg.cond(a, p), lambda a, p=order: precise.cond(a, p), square)
    points = {
        2: given([[0, 1], [2, -1]]),
        1: sides,
        3: sides,
        0.5: sides,
        -1.5: sides,
        4: given([[0, 1], [2, -1]]),
        1.5: sides,
    }
    for power, point in points.items():
        add(
            f"vector_norm {power}",
            lambda a, p=power: linalg.vector_norm(a, axis=1, ord=p),
            lambda a, p=power: (abs(a) ** p).sum(1) ** (1 / precise.number(np.array([float(p)]))[0]),
            point,
        )
    add("vector_norm inf", lambda a: linalg.vector_norm(a, ord=np.inf), lambda a: abs(a).max(), sides)
    add("vector_norm -inf", lambda a: linalg.vector_norm(a, ord=-np.inf), lambda a: abs(a).min(), sides)
    for name, point in {"of the identity": identity, "tall at a tie": singular(4, 3, 2, 1, 1)}.items():
        add("nuclear norm " + name, lambda a: linalg.matrix_norm(a, ord="nuc"), lambda a: precise.norm(a, "nuc"), point)


def _add_matrix_functions():
    jordan, negative = given([[2, 1, 0], [0, 2, 1], [0, 0, 2]]), given([[-2, 1, 0.5], [0.3, 1, -2], [0, 1, 1]])
    for name, point in {"": shaped(3, 3), " of zero": given(np.zeros((2, 2))), " of a Jordan block": jordan}.items():
        add("expm" + name, linalg.expm, precise.expm, point)
    for name, reference in {"sqrtm": precise.sqrtm, "logm": precise.logm}.items():
        function = getattr(linalg, name)
        add(name, function, reference, definite)
        add(name + " of a Jordan block", function, reference, jordan, orders=2)
        add(name + " with a negative eigenvalue", function, precise.by_values(name[:-1]), negative, is_real=True)
    add("solve_sylvester", linalg.solve_sylvester, precise.sylvester, definite, given([[1, 2], [-1, 1]]), sides)
    add(
        "solve_continuous_lyapunov",
        linalg.solve_continuous_lyapunov,
        lambda a, q: precise.sylvester(a, precise.adjoint(a), q),
        definite,
        square,
    )
    add("solve_discrete_lyapunov", linalg.solve_discrete_lyapunov, precise.discrete_lyapunov, shaped(3, 3), square)


_add_matrix_functions()
_add_solvers()
_add_bands()
_add_factors()
_add_qr()
_add_pivoted()
_add_spectra()
_add_general_spectra()
_add_forms()
_add_functions()
_add_pseudoinverses()
_add_norms()
