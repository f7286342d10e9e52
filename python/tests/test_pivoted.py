"""ldl, inertia, symmetric solves, QR with pivoting, pivoted_cholesky and cholesky_update."""

import numpy as np
import pytest
import scipy.linalg
from hypothesis import given, settings
from hypothesis import strategies as st

import batchlas
from batchlas import linalg, ops
from support import (
    DTYPES,
    adjoint,
    any_orders,
    assert_close,
    batches,
    call,
    dtypes,
    layouts,
    make_kind,
    one_triangle,
    positive,
    random,
    seeds,
    wide,
)

few = settings(max_examples=40)


def indefinite(batch, order, dtype, seed=0, hermitian=True):
    """Its singular values are from 1 to 2, and half of its eigenvalues are negative."""
    q = np.linalg.qr(wide(random((*batch, order, order), dtype, seed))).Q
    a = q * (np.linspace(1, 2, order) * (-1) ** np.arange(order)) @ (adjoint(q) if hermitian else q.mT)
    return ((a + (adjoint(a) if hermitian else a.mT)) / 2).astype(dtype)


def in_order(a, rows):
    return np.take_along_axis(a, rows[..., None].astype(int), -2)


@few
@given(batches, any_orders, dtypes, layouts, st.booleans(), st.booleans(), seeds)
def test_ldl(batch, order, dtype, layout, lower, hermitian, seed):
    a = indefinite(batch, order, dtype, seed, hermitian)
    lu, d, perm = call(linalg.ldl, [one_triangle(a, not lower) if hermitian else a], layout, lower, hermitian)
    assert_close((wide(lu) @ d @ (adjoint(lu) if hermitian else lu.mT)).astype(dtype), a)
    triangle = in_order(lu, perm)
    np.testing.assert_array_equal(np.triu(triangle if lower else triangle.mT), np.broadcast_to(np.eye(order), a.shape))
    beside = d.diagonal(1, -2, -1) != 0
    assert not np.triu(d, 2).any()
    assert not (beside[..., 1:] & beside[..., :-1]).any()


def test_ldl_bounds_the_entries_that_partial_pivoting_does_not():
    tiny = 1e-6
    a = np.array([[0, tiny, 0], [tiny, 0, 1], [0, 1, 1]])
    assert abs(scipy.linalg.ldl(a)[0]).max() > 1e5
    assert abs(linalg.ldl(a)[0]).max() <= 1


@pytest.mark.parametrize("order", [3, 40])
def test_only_an_item_that_is_not_finite_has_no_inertia(kind, order):
    a = np.stack([indefinite((), order, np.float64), np.ones((order, order)), np.zeros((order, order))] * 2)
    a[5, -1, 1] = np.nan
    found = [kind.get(x).tolist() for x in linalg.inertia(kind.put(a), check=False)]
    assert found == [[(order + 1) // 2, 1, 0] * 2, [order // 2, 0, 0] * 2, [0, order - 1, order, 0, order - 1, 0]]
    assert np.isnan(kind.get(linalg.ldl(kind.put(a), check=False)[0])).all((1, 2)).tolist() == [False] * 5 + [True]
    for function in (linalg.inertia, linalg.ldl):
        with pytest.raises(batchlas.LinAlgError, match="not finite") as caught:
            function(kind.put(a))
        assert caught.value.info.tolist() == [0] * 5 + [-1]


@pytest.mark.parametrize("assume_a", ["sym", "her"])
@pytest.mark.parametrize("order", [5, 70])
def test_a_symmetric_solve_shares_a_matrix_and_names_failures(kind, assume_a, order):
    a, b = indefinite((3, 1), order, np.complex128, 0, assume_a == "her"), random((4, order, 2), np.complex128)
    assert_close(kind.get(linalg.solve(kind.put(np.triu(a)), kind.put(b), assume_a=assume_a)), np.linalg.solve(a, b))
    a[0, 0, 2], a[0, 0, :, 2], a[2, 0, 1, 1] = 0, 0, np.inf
    for sides in (b, b[:1]):
        with pytest.raises(batchlas.LinAlgError) as caught:
            linalg.solve(kind.put(a), kind.put(sides), assume_a=assume_a)
        assert np.sign(caught.value.info).tolist() == [[sign] * len(sides) for sign in (1, 0, -1)]


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(("name", "uplo"), [("sytrf", "U"), ("hetrf", "L"), ("hetrf", "U")])
def test_partial_pivoting_gives_lapack_s_factors(mutable_kind, dtype, name, uplo):
    for order in (6, 19):
        a = indefinite((), order, dtype, order, name == "hetrf")
        routine = scipy.linalg.get_lapack_funcs(name if np.dtype(dtype).kind == "c" else "sytrf", (a,))
        expected, expected_pivots, _ = routine(a, lower=uplo == "L")
        factors, pivots = mutable_kind.put(a), mutable_kind.put(np.zeros(order, np.int32))
        getattr(ops, name)(factors, pivots, uplo=uplo, bounded=False)
        np.testing.assert_array_equal(mutable_kind.get(pivots), expected_pivots)
        assert_close(mutable_kind.get(factors), expected)


@pytest.mark.parametrize("route", ["auto", "steps"])
def test_impossible_pivots_give_nan(mutable_kind, route):
    pivots = np.array([[1, 2, 3], [1, 2, 4], [0, 2, 3], [-2, 2, 3], [1, 2, -3], [1, 1, 3], [-(2**31), -3, 3]], np.int32)
    x = mutable_kind.put(np.ones((7, 3, 2)))
    with batchlas.pin(hetrs=route):
        ops.hetrs(mutable_kind.put(np.tile(np.eye(3), (7, 1, 1))), x, mutable_kind.put(pivots))
    np.testing.assert_array_equal(mutable_kind.get(x), np.array([1] + [np.nan] * 6)[:, None, None] * np.ones((3, 2)))


def test_a_complex_symmetric_matrix_has_no_inertia():
    with pytest.raises(ValueError, match="sytrf: a complex symmetric matrix has no positive"):
        ops.sytrf(np.eye(2, dtype=complex), np.zeros(2, np.int32), positive=np.zeros((), np.int32))


@few
@given(batches, any_orders, any_orders, dtypes, layouts, st.sampled_from(["reduced", "complete"]), seeds)
def test_qr_with_pivoting(batch, rows, cols, dtype, layout, mode, seed):
    a = random((*batch, rows, cols), dtype, seed)
    q, r, p = call(linalg.qr, [a], layout, mode, pivoting=True)
    assert_close((wide(q) @ np.triu(r)).astype(dtype), in_order(a.mT, p).mT)
    assert (np.diff(abs(r.diagonal(0, -2, -1))) <= 1e-3).all()
    alone, same = linalg.qr(a, "r", pivoting=True)
    np.testing.assert_array_equal(same, p)
    np.testing.assert_array_equal(alone, r[..., : min(rows, cols), :])


@pytest.mark.parametrize("shape", [(9, 5), (5, 9), (700, 6)])
def test_the_columns_come_in_lapack_s_order(mutable_kind, shape):
    a = random(shape)
    (expected, _), _, order = scipy.linalg.qr(a, mode="raw", pivoting=True)
    reflectors, _, p = linalg.qr(mutable_kind.put(a), "raw", pivoting=True)
    assert_close(mutable_kind.get(reflectors).T, expected)
    tau, from_one = mutable_kind.put(np.zeros(min(shape))), mutable_kind.put(np.zeros(shape[1], np.int32))
    ops.geqp3(mutable_kind.put(a), tau, from_one)
    assert mutable_kind.get(p).tolist() == (mutable_kind.get(from_one) - 1).tolist() == order.tolist()


@few
@given(batches, any_orders, st.integers(0, 5), dtypes, layouts, st.booleans(), st.sampled_from([None, 5, 80]), seeds)
def test_pivoted_cholesky(batch, order, rank, dtype, layout, upper, limit, seed):
    rank = min(rank, order)
    v = np.linalg.qr(wide(random((*batch, order, rank), dtype, seed))).Q
    a = (v @ adjoint(v)).astype(dtype)
    factor, perm, ranks = call(linalg.pivoted_cholesky, [one_triangle(a, upper)], layout, limit, rtol=1e-4, upper=upper)
    factor = adjoint(factor) if upper else factor
    assert factor.shape == (*batch, order, min(limit or order, order))
    assert (ranks == rank).all()
    assert_close(factor @ adjoint(factor), a)
    assert not np.triu(in_order(factor, perm), 1).any()
    assert not factor[..., rank:].any()


def test_a_low_rank_reads_only_the_diagonal_and_its_columns(kind):
    points = np.linspace(0, 1, 700)
    a = np.exp(-((points[:, None] - points) ** 2)) * (1 + points[:, None]) * (1 + points)
    expected, order, _, _ = scipy.linalg.lapack.dpstrf(a, lower=True)
    unread = ~np.isin(np.arange(700), order[:4] - 1)
    a[unread[:, None] & unread & ~np.eye(700, dtype=bool)] = np.nan
    factor, perm, rank = map(kind.get, linalg.pivoted_cholesky(kind.put(a), 4))
    assert (rank, perm[:4].tolist()) == (4, (order[:4] - 1).tolist())
    assert_close(factor[order - 1], np.tril(expected)[:, :4])


def test_the_tolerances_and_failures_of_pivoted_cholesky(kind):
    a = np.stack([np.diag([1.0, 100, 10])] * 4)
    assert kind.get(linalg.pivoted_cholesky(kind.put(a), tol=5).rank).tolist() == [2] * 4
    assert kind.get(linalg.pivoted_cholesky(kind.put(a), rtol=0.5).rank).tolist() == [1] * 4
    a[1, 0, 0], a[2, 2, 1], a[3, 2, 1] = -1, 50, np.nan
    with pytest.raises(batchlas.LinAlgError, match="not positive semidefinite") as caught:
        linalg.pivoted_cholesky(kind.put(a))
    assert caught.value.info.tolist() == [0, 3, 3, -1]
    factors = kind.get(linalg.pivoted_cholesky(kind.put(a), check=False).factor)
    assert np.isnan(factors).all((1, 2)).tolist() == [False, True, True, True]
    for options, message in [
        ({"rank": -1}, "rank is -1"),
        ({"tol": np.nan}, "tol is nan"),
        ({"tol": 1, "rtol": 1}, "both"),
    ]:
        with pytest.raises(ValueError, match=message):
            linalg.pivoted_cholesky(a, **options)


@few
@given(batches, any_orders, st.sampled_from([0, 1, 3, 11]), dtypes, layouts, st.booleans(), seeds)
def test_cholesky_update(batch, order, count, dtype, layout, upper, seed):
    a, v = positive(batch, order, dtype, seed), random((order, count), dtype, seed) / max(order, 1) ** 0.5
    before, after = (np.linalg.cholesky(wide(x), upper=upper).astype(dtype) for x in (a, a + v @ adjoint(v)))
    vectors = v[:, 0] if count == 1 else v
    assert_close(call(linalg.cholesky_update, [one_triangle(before, upper), vectors], layout, upper=upper), after)
    assert_close(linalg.cholesky_update(after, vectors, downdate=True, upper=upper), before, order=order + 10 * count)


def test_updates_start_from_nothing_and_a_downdate_can_fail(kind):
    v = random((2, 4, 6))
    factor = linalg.cholesky_update(kind.put(np.zeros((4, 4))), kind.put(v))
    assert_close(kind.get(factor), np.linalg.cholesky(v @ v.mT))
    removed = np.array([[0, 0, 0.1, 0], [0, 0, 100, 0], [0, 0, 0, np.nan]])[:, None, :, None]
    with pytest.raises(batchlas.LinAlgError, match="not positive definite") as caught:
        linalg.cholesky_update(factor, kind.put(removed), downdate=True)
    assert caught.value.info.tolist() == [[0, 0], [3, 3], [-1, -1]]
    with pytest.raises(ValueError, match=r"cholesky_update: b has the shape \(2, 4\)"):
        linalg.cholesky_update(factor, kind.put(v[..., 0]))


@pytest.mark.parametrize("device", ["cpu", "cuda"])
@pytest.mark.parametrize(("dtype", "hermitian"), [(np.float32, True), (np.complex128, False), (np.complex64, True)])
def test_pytorch_and_we_can_solve_with_each_other_s_factors(device, dtype, hermitian):
    kind = make_kind(f"torch_{device}")
    import batchlas.torch

    a, b = indefinite((2, 3), 9, dtype, 0, hermitian), random((2, 3, 9, 2), dtype)
    theirs = kind.module.linalg
    host_factors = theirs.ldl_factor(kind.module.tensor(a), hermitian=hermitian)
    with batchlas.torch.enabled(only_faster=False):
        x = theirs.ldl_solve(*(each.to(device) for each in host_factors), kind.put(b), hermitian=hermitian)
        factors = theirs.ldl_factor(kind.put(a), hermitian=hermitian)
        # On a GPU, PyTorch cannot solve with the factors of a complex Hermitian matrix, so it is left to make them.
        is_left = device == "cuda" and dtype == np.complex64
        assert batchlas.torch.report().left == ({"linalg_ldl_factor_ex": 1} if is_left else {})
    assert_close(kind.get(x), np.linalg.solve(a, b))
    if is_left:
        return
    x = theirs.ldl_solve(*(each.cpu() for each in factors), kind.module.tensor(b), hermitian=hermitian)
    assert_close(x.numpy(), np.linalg.solve(a, b))
