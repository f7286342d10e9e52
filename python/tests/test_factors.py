"""QR and the solves with factors, against NumPy and SciPy, and on public matrices."""

import os
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.linalg
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

from batchlas import LinAlgError, linalg, ops, pin
from support import (
    adjoint,
    any_orders,
    assert_close,
    batch_pairs,
    batches,
    call,
    dtypes,
    invertible,
    layouts,
    need_gpu,
    one_triangle,
    positive,
    random,
    seeds,
    wide,
)

columns = st.sampled_from([None, 0, 1, 3, 70])
transposes = st.sampled_from([0, 1, 2, "N", "T", "C"])


def sides(batch, order, count, dtype, seed):
    return random((order,) if count is None else (*batch, order, count), dtype, seed)


def operator(a, trans):
    return {"0": a, "N": a, "1": a.mT, "T": a.mT}.get(str(trans), adjoint(a))


def assert_qr(a, q, r):
    assert not np.tril(r, -1).any()
    assert_close((wide(q) @ r).astype(a.dtype), a)
    identity = np.broadcast_to(np.eye(q.shape[-1], dtype=a.dtype), (*a.shape[:-2], q.shape[-1], q.shape[-1]))
    assert_close((adjoint(wide(q)) @ q).astype(a.dtype), identity, order=a.shape[-2])


@given(batches, any_orders, any_orders, dtypes, layouts, st.sampled_from(["reduced", "complete"]), seeds)
def test_qr(batch, m, n, dtype, layout, mode, seed):
    a = random((*batch, m, n), dtype, seed)
    found, expected = call(linalg.qr, [a], layout, mode), np.linalg.qr(a, mode)
    assert found._fields == expected._fields
    assert [(x.shape, x.dtype) for x in found] == [(x.shape, x.dtype) for x in expected]
    assert_qr(a, *found)


@pytest.mark.parametrize("dtype", [np.float64, np.complex128])
@pytest.mark.parametrize("shape", [(2, 5, 3), (2, 3, 5), (90, 70)])
def test_qr_has_lapacks_signs_and_reflectors(shape, dtype):
    a = random(shape, dtype)
    assert_close(linalg.qr(a, "r"), np.linalg.qr(a, "r"))
    for found, expected in zip(linalg.qr(a, "raw"), np.linalg.qr(a, "raw"), strict=True):
        assert_close(found, expected, order=max(shape))


@given(batch_pairs, any_orders, columns, dtypes, layouts, transposes, seeds)
def test_lu_solve(pair, order, count, dtype, layout, trans, seed):
    a, b = invertible(pair[0], order, dtype, seed), sides(pair[1], order, count, dtype, seed)
    lu, piv = linalg.lu_factor(a)
    x = call(lambda lu, b: linalg.lu_solve((lu, piv), b, trans), [lu, b], layout)
    assert_close(x, np.linalg.solve(operator(a, trans), b), order=order)


def test_lu_solve_takes_scipys_factors_and_refuses_stray_pivots():
    a, b = random((6, 6)), random(6)
    lu, piv = scipy.linalg.lu_factor(a)
    assert_close(linalg.lu_solve((lu, piv.astype(np.int64)), b), scipy.linalg.lu_solve((lu, piv), b), order=60)
    with pytest.raises(ValueError, match=r"piv is out of range .* at 1 \(info -3\)"):
        linalg.lu_solve((lu, [piv, piv + 1]), b)
    with pytest.raises(ValueError, match="needs 6 integers"):
        linalg.lu_solve((lu, piv[1:]), b)
    with pytest.raises(TypeError, match="must be a pair"):
        linalg.lu_solve(lu, b)


@given(batch_pairs, any_orders, columns, dtypes, layouts, st.booleans(), seeds)
def test_cho_solve(pair, order, count, dtype, layout, lower, seed):
    a, b = positive(pair[0], order, dtype, seed), sides(pair[1], order, count, dtype, seed)
    factor = linalg.cholesky(a, upper=not lower)
    x = call(lambda c, b: linalg.cho_solve((c, lower), b), [factor, b], layout)
    assert_close(x, np.linalg.solve(a, b), order=order)


@given(batch_pairs, any_orders, columns, dtypes, layouts, transposes, st.booleans(), seeds)
def test_solve_triangular(pair, order, count, dtype, layout, trans, lower, seed):
    a = np.linalg.cholesky(positive(pair[0], order, dtype, seed), upper=not lower)
    b = sides(pair[1], order, count, dtype, seed)
    poisoned = np.where(np.isnan(one_triangle(a, not lower)), np.nan, a).astype(dtype)
    x = call(linalg.solve_triangular, [poisoned, b], layout, trans, lower)
    assert_close(x, np.linalg.solve(operator(a, trans), b), order=order)


def test_solve_triangular_names_a_zero_on_the_diagonal():
    a, b = np.array([[[2.0, 1], [9, 4]], [[2, 1], [9, 0]]]), np.array([4.0, 8])
    with pytest.raises(LinAlgError) as caught:
        linalg.solve_triangular(a, b)
    assert caught.value.info.tolist() == [0, 2]
    np.testing.assert_array_equal(linalg.solve_triangular(a, b, check=False), [[1, 2], [np.nan, np.nan]])
    np.testing.assert_array_equal(linalg.solve_triangular(a, b, unit_diagonal=True), [[-4, 8], [-4, 8]])


def test_lists_of_different_sizes():
    matrices, vectors = [positive((), order) for order in (2, 5, 2)], [random(order) for order in (2, 5, 2)]
    by_lu = linalg.lu_solve(linalg.lu_factor(matrices), vectors)
    by_cholesky = linalg.cho_solve((linalg.cholesky(matrices), True), vectors)
    for a, b, first, second, q, r in zip(matrices, vectors, by_lu, by_cholesky, *linalg.qr(matrices), strict=True):
        assert_close(first, np.linalg.solve(a, b))
        assert_close(second, np.linalg.solve(a, b))
        assert_qr(a, q, r)


def test_every_kind_of_array(kind):
    a, b = positive((2, 3), 70), random((2, 3, 70, 2))
    x, sides_there = kind.put(a), kind.put(b)
    factor = linalg.cholesky(x)
    for solution in (
        linalg.lu_solve(linalg.lu_factor(x), sides_there),
        linalg.cho_solve((factor, True), sides_there),
        linalg.solve_triangular(factor, linalg.solve_triangular(factor, sides_there, lower=True), "T", lower=True),
    ):
        assert_close(kind.same(solution, x), np.linalg.solve(a, b))
    assert_qr(a, *(kind.same(part, x) for part in linalg.qr(x)))


def test_the_ops_without_a_function_of_their_own():
    a, b = random((3, 9, 4)), random((3, 9, 1))
    x = np.empty_like(b)
    assert not ops.gels(a, b, out=x).any()
    assert_close(x[:, :4], np.linalg.pinv(a) @ b, order=9)

    q = np.empty_like(a)
    assert not ops.ortho(a, algorithm="ShiftChol3", out=q).any()
    assert_close(abs(q), abs(np.linalg.qr(a).Q))

    below, on, above = random(8), random(9, seed=1) + 5, random(8, seed=2)
    assert not ops.gtsv(below, on, above, b, out=x).any()
    assert_close(x, np.linalg.solve(np.diag(below, -1) + np.diag(on) + np.diag(above, 1), b))

    conditions = np.empty((3, 1))
    ops.cond(np.array([[[1.0, 2], [3, 4]], [[1, 2], [2, 4]], [[np.nan, 0], [0, 1]]]), conditions, kind="Inf")
    np.testing.assert_allclose(conditions[:, 0], [21, np.inf, np.nan])


SQUARE_MATRICES = """494_bus GD06_theory LFAT5 Ragusa16 array_hermitian cage5 coordinate_hermitian_row full
full_symmetric karate skew_int32 west0067 west0479 young1c"""


@pytest.mark.parametrize("device", [None, "gpu"])
@pytest.mark.parametrize("name", SQUARE_MATRICES.split())
def test_public_matrices_are_solved_or_reported(name, device):
    if "BATCHLAS_TEST_DATA" not in os.environ:
        pytest.skip("BATCHLAS_TEST_DATA is not set")
    if device:
        need_gpu()
    stored = scipy.io.mmread(Path(os.environ["BATCHLAS_TEST_DATA"], "mtx", f"{name}.mtx"))
    a = wide(stored.toarray() if scipy.sparse.issparse(stored) else stored)
    b = random(len(a), a.dtype)
    assert_qr(a, *linalg.qr(a, device=device))
    try:
        x = linalg.solve(a, b, device=device)
    except LinAlgError:
        assert np.linalg.matrix_rank(a) < len(a)
        return
    assert abs(b - a @ x).sum() < 30 * len(a) * 2.0**-53 * np.linalg.norm(a, 1) * abs(x).sum()


def test_cho_solve_takes_a_flag_for_each_item():
    factors, b = np.stack([2 * np.eye(2), np.eye(2)]), np.ones((2, 2, 1))
    assert linalg.cho_solve((factors, np.array([True, True])), b)[..., 0].tolist() == [[0.25, 0.25], [1, 1]]
    with pytest.raises(ValueError, match="lower differs among the items"):
        linalg.cho_solve((factors, np.array([True, False])), b)


@pytest.mark.parametrize("function", [linalg.qr, linalg.det, linalg.slogdet, linalg.cond, linalg.matrix_norm])
def test_functions_without_failures_take_check(function):
    np.testing.assert_equal(tuple(function(np.ones((2, 1, 1)), check=False)), tuple(function(np.ones((2, 1, 1)))))


@pytest.mark.parametrize("route", ["native", "vendor"])
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_qr_spreads_nan_from_a_column_that_is_not_finite(route, bad):
    a = np.eye(40, dtype=complex) + np.triu(np.ones((40, 40)))
    a[30, 2] = bad
    with pin(geqrf=route):
        r = linalg.qr(a, mode="r")
    assert np.isfinite(r[:, :2]).all()
    assert np.isnan(np.diagonal(r)[2:]).all()


@pytest.mark.parametrize("factoring", ["native", "vendor"])
@pytest.mark.parametrize("applying", ["native", "vendor"])
@pytest.mark.parametrize("dtype", [np.float32, np.complex128])
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_q_shows_a_column_that_is_not_finite(factoring, applying, dtype, bad):
    a, c, tau = random((2, 40, 3), dtype), random((2, 40, 2), dtype), np.empty((2, 3), dtype)
    a[1, 7, 2] = bad
    with pin(geqrf=factoring, orgqr=applying, ormqr=applying):
        q = linalg.qr(a).Q
        ops.geqrf(a, tau)
        ops.ormqr(a, c, tau)
    for result in (q, c):
        assert np.isfinite(result).all((1, 2)).tolist() == [True, False]


@pytest.mark.parametrize("route", ["native", "vendor"])
def test_gels_keeps_small_entries_and_sound_columns(route):
    a = np.array([[1, 1], [0, 1e-15]], np.float32)
    b = np.array([[2, np.inf], [1e-15, 0]], np.float32)
    with pin(gels=route):
        assert ops.gels(a, b) == 0
    np.testing.assert_allclose(b[:, 0], [1, 1], rtol=1e-6)
