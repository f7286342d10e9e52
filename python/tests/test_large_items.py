"""A few large items on the CPU, which threads share: the results are right, and no bit depends on the threads."""

import contextlib
import ctypes

import numpy as np
import pytest

import batchlas
from batchlas import linalg, ops
from support import adjoint, assert_close, assert_eigenpairs, invertible, positive, random

openmp = ctypes.CDLL("libgomp.so.1")
TYPES = pytest.mark.parametrize("dtype", [np.float32, np.complex128])
LAYOUTS = pytest.mark.parametrize("by_rows", [True, False])


@contextlib.contextmanager
def threads(count):
    old = openmp.omp_get_max_threads()
    openmp.omp_set_num_threads(count)
    try:
        yield
    finally:
        openmp.omp_set_num_threads(old)


def on_any_threads(function):
    """Its results, which must have the same bits on each number of threads."""
    runs = []
    for count in (1, 3, 16):
        with threads(count), batchlas.reproducible():
            result = function()
        runs.append(tuple(result) if isinstance(result, tuple) else (result,))
    for run in runs[1:]:
        assert [x.tobytes() for x in run] == [x.tobytes() for x in runs[0]]
    return runs[0]


def laid(a, by_rows):
    return a.copy() if by_rows else a.mT.copy().mT


@TYPES
@pytest.mark.parametrize(
    ("m", "n", "k"), [(301, 270, 900), (35, 333, 200), (260, 3, 700), (1, 530, 301), (530, 1, 301), (2100, 3, 5)]
)
@pytest.mark.parametrize("layouts", range(8))
def test_products(dtype, m, n, k, layouts):
    shapes = (m, k), (k, n), (m, n)
    a, b, c = (laid(random(shape, dtype, bit), layouts >> bit & 1) for bit, shape in enumerate(shapes))

    def multiply():
        out = c.copy(order="K")
        ops.gemm(a, b, out, alpha=3, beta=-5)
        return out

    expected = 3 * a @ b - 5 * c
    assert_close(*on_any_threads(multiply), expected, order=30)
    with threads(7), batchlas.pin(gemm="vendor"):
        assert_close(multiply(), expected, order=30)


@TYPES
@LAYOUTS
@pytest.mark.parametrize("uplo", "LU")
@pytest.mark.parametrize("factors_by_rows", [True, False])
def test_updates_of_a_triangle(dtype, by_rows, uplo, factors_by_rows):
    a, b = (laid(random((203, 780), dtype, seed), factors_by_rows) for seed in (1, 2))
    c, alpha = positive((), 203, dtype), 2 + 1j if dtype == np.complex128 else 2

    def update():
        out = laid(c, by_rows)
        (ops.her2k if dtype == np.complex128 else ops.syr2k)(a, b, out, alpha=alpha, beta=3, uplo=uplo)
        return out

    (found,) = on_any_threads(update)
    term = alpha * a @ adjoint(b)
    written = np.tri(203, dtype=bool) if uplo == "L" else np.tri(203, dtype=bool).T
    assert_close(found, np.where(written, term + adjoint(term) + 3 * c, c), order=30)
    assert np.array_equal(found[~written], c[~written])


@TYPES
@LAYOUTS
@pytest.mark.parametrize("uplo", "LU")
def test_products_with_a_triangle(dtype, by_rows, uplo):
    a, b = random((790, 790), dtype), laid(random((790, 140), dtype, 1), by_rows)

    def multiply():
        out = np.full_like(b, np.nan)
        ops.trmm(a, b, out, uplo=uplo)
        return out

    assert_close(*on_any_threads(multiply), (np.tril(a) if uplo == "L" else np.triu(a)) @ b, order=30)


@TYPES
@LAYOUTS
@pytest.mark.parametrize("columns", [1, 150])
def test_solves(dtype, by_rows, columns):
    a, b = laid(invertible((2,), 300, dtype), by_rows), random((2, 300, columns), dtype)
    assert_close(a @ on_any_threads(lambda: linalg.solve(a, b))[0], b, order=300)
    lower = laid(np.tril(positive((), 300, dtype)), by_rows)
    with batchlas.pin(trsm="columns" if columns == 1 else "halves"):
        assert_close(lower @ on_any_threads(lambda: linalg.solve_triangular(lower, b, lower=True))[0], b, order=300)


@TYPES
@LAYOUTS
def test_qr_and_cholesky(dtype, by_rows):
    a = laid(positive((), 333, dtype), by_rows)
    q, r = on_any_threads(lambda: linalg.qr(a))
    assert_close(q @ r, a, order=333)
    (lower,) = on_any_threads(lambda: linalg.cholesky(a))
    assert_close(lower @ adjoint(lower), a, order=333)


@pytest.mark.parametrize(("dtype", "batch", "order"), [(np.float32, (), 630), (np.complex128, (2,), 230)])
def test_spectra(dtype, batch, order):
    a = positive(batch, order, dtype)
    with batchlas.pin(syev="blocked"):
        w, v = on_any_threads(lambda: linalg.eigh(a))
    assert_eigenpairs(a, w, v)
    peaks = np.take_along_axis(v, abs(v).argmax(-2, keepdims=True), -2)
    assert (peaks.real > 0).all() and not peaks.imag.any()

    a = random((*batch, order, order - 37), dtype)
    with batchlas.pin(gesvd="blocked"):
        u, s, vh = on_any_threads(lambda: linalg.svd(a))
    assert_close(u[..., : order - 37] * s[..., None, :] @ vh, a, order=order)
    assert_close(adjoint(u) @ u, np.broadcast_to(np.eye(order, dtype=dtype), u.shape), order=order)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.complex64])
@LAYOUTS
@pytest.mark.parametrize(("m", "n"), [(261, 261), (300, 97), (97, 300)])
def test_slabs(dtype, by_rows, m, n):
    a, steps = laid(random((2, m, n), dtype), by_rows), min(m, n)
    square = laid(positive((2,), m, dtype), by_rows)
    with batchlas.pin(**dict.fromkeys(["geqrf", "orgqr", "getrf", "potrf", "trsm"], "slabs")):
        q, r = on_any_threads(lambda: linalg.qr(a))
        factors, pivots = on_any_threads(lambda: linalg.lu_factor(a))
        (lower,) = on_any_threads(lambda: linalg.cholesky(square))
        (x,) = on_any_threads(lambda: linalg.solve_triangular(adjoint(lower), a, lower=False))
    assert_close(q @ r, a, order=m)
    assert_close(lower @ adjoint(lower), square, order=m)
    assert_close(adjoint(lower) @ x, a, order=m)
    exchanged = a.copy()
    for item, step in np.ndindex(2, steps):
        exchanged[item, [step, pivots[item, step]]] = exchanged[item, [pivots[item, step], step]]
    unit = np.tril(factors[..., :steps], -1) + np.eye(m, steps, dtype=dtype)
    assert_close(unit @ np.triu(factors[:, :steps]), exchanged, order=max(m, n))


@LAYOUTS
def test_a_long_product_with_a_vector_is_summed_in_pieces(by_rows):
    a, x = laid(np.full((40, 100_003), 0.1, np.float32), by_rows), np.ones((100_003, 1), np.float32)
    with batchlas.pin(gemm="blocked"):
        assert_close(linalg.matmul(a, x), np.full((40, 1), 10_000.3, np.float32), order=4)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("order", [131, 450])
def test_spectra_that_mostly_deflate(dtype, order):
    """Random diagonals give local vectors, and repeated blocks give equal values, which deflate by rotations."""
    d, e = random((2, order), dtype), random((2, order - 1), dtype, 1)
    d[1], e[1] = np.resize(d[1, :9], order), np.resize(e[1, :9] * (np.arange(9) < 8) + 1e-7, order - 1)
    upper = d[..., None] * np.eye(order, dtype=dtype) + np.pad(e, [(0, 0), (0, 1)])[..., None] * np.eye(
        order, k=1, dtype=dtype
    )
    assert_eigenpairs(upper + np.triu(upper, 1).mT, *on_any_threads(lambda: linalg.eigh_tridiagonal(d, e)))
    with batchlas.pin(gesvd="blocked"):
        u, s, vh = on_any_threads(lambda: linalg.svd(upper))
    assert_close(u * s[:, None] @ vh, upper, order=order)
    assert_close(vh @ vh.mT, np.broadcast_to(np.eye(order, dtype=dtype), vh.shape), order=order)
