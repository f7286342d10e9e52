"""The functions on singular values, and the other eigenproblems, against NumPy and SciPy."""

import numpy as np
import pytest
import scipy.linalg
from hypothesis import given
from hypothesis import strategies as st

from batchlas import LinAlgError, linalg, ops
from support import (
    DTYPES,
    adjoint,
    any_orders,
    assert_close,
    batches,
    call,
    dtypes,
    layouts,
    one_triangle,
    positive,
    random,
    seeds,
    wide,
)

ORDERS = ["fro", "nuc", 1, -1, 2, -2, np.inf, -np.inf]


def real_of(dtype):
    return np.finfo(dtype).dtype


def assert_orthonormal(q):
    identity = np.broadcast_to(np.eye(q.shape[-1], dtype=q.dtype), (*q.shape[:-2], q.shape[-1], q.shape[-1]))
    assert_close((adjoint(wide(q)) @ q).astype(q.dtype), identity, order=max(q.shape[-2], 1))


def of_rank(batch, m, n, rank, dtype, seed=0):
    """With singular values from 1 to 2."""
    u, v = (np.linalg.qr(wide(random((*batch, side, rank), dtype, seed + side)))[0] for side in (m, n))
    return (u * np.linspace(1, 2, rank) @ adjoint(v)).astype(dtype)


@given(batches, any_orders, any_orders, dtypes, layouts, st.booleans(), seeds)
def test_svd(batch, m, n, dtype, layout, full, seed):
    a, k = random((*batch, m, n), dtype, seed), min(m, n)
    result = call(linalg.svd, [a], layout, full)
    u, s, vh = result
    assert result._fields == ("U", "S", "Vh")
    assert (u.shape, vh.shape) == ((*batch, m, m if full else k), (*batch, n if full else k, n))
    for values in (s, call(linalg.svdvals, [a], layout), linalg.svd(a, compute_uv=False)):
        assert_close(values, np.linalg.svdvals(wide(a)), real_of(dtype), max(m, n, 1))
    assert_close((wide(u[..., :k]) * s[..., None, :] @ vh[..., :k, :]).astype(dtype), a)
    assert_orthonormal(u)
    assert_orthonormal(adjoint(vh))


def test_an_item_that_is_not_finite_fails_alone():
    a = random((3, 4, 3))
    a[1, 2, 0] = np.inf
    for function in (linalg.svdvals, linalg.pinv, lambda a, **options: linalg.polar(a, **options)[0]):
        with pytest.raises(LinAlgError, match="not finite") as caught:
            function(a)
        assert caught.value.info.tolist() == [0, -1, 0]
        assert np.isnan(function(a, check=False)).reshape(3, -1).mean(1).tolist() == [0, 1, 0]
    assert linalg.matrix_rank(a, check=False).tolist() == [3, 0, 3]


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(("m", "n", "rank"), [(5, 5, 5), (7, 4, 2), (3, 8, 3), (40, 70, 11), (3, 3, 0)])
def test_functions_of_any_rank(kind, dtype, m, n, rank):
    a, b = of_rank((2,), m, n, rank, dtype), random((m, 3), dtype)
    x = kind.put(a)
    inverse = np.linalg.pinv(wide(a), 1e-3)
    assert kind.get(linalg.matrix_rank(x)).tolist() == [rank, rank]
    assert_close(kind.same(linalg.pinv(x, rtol=None), x), inverse, dtype)
    solution, residuals, ranks, s = (kind.same(part, x) for part in linalg.lstsq(x, kind.put(b)))
    assert_close(solution, inverse @ b, dtype, max(m, n))
    assert (ranks.tolist(), s.shape) == ([rank, rank], (2, min(m, n)))
    squares = (abs(a @ inverse @ b - b) ** 2).sum(-2)
    assert_close(residuals, squares if m > n else squares[:, :0], real_of(dtype), m)
    for side in ("right", "left"):
        u, p = (kind.same(part, x) for part in linalg.polar(x, side))
        assert_close(u @ p if side == "right" else p @ u, a)
        assert_close(p[1], scipy.linalg.polar(wide(a[1]), side)[1], dtype, max(m, n))
        assert_orthonormal(u if m >= n else adjoint(u))


def test_lstsq_has_a_rank_for_each_item():
    singular, b = np.arange(1.0, 10).reshape(3, 3), np.array([1.0, 0, 2])
    for a in ([singular, np.eye(3)], [np.eye(3), singular]):
        x, _, rank, _ = linalg.lstsq(a, b)
        expected = [np.linalg.lstsq(item, b) for item in a]
        assert rank.tolist() == [item[2] for item in expected]
        assert_close(x, np.array([item[0] for item in expected]))


@pytest.mark.parametrize("shape", [(6, 3), (3, 6), (4, 4), (0, 2), (2, 0)])
@pytest.mark.parametrize("columns", [(), (2,)])
def test_lstsq_of_one_matrix_is_numpys(shape, columns):
    b = random((shape[0], *columns))
    for a in (random(shape), np.ones(shape)):
        for found, expected in zip(linalg.lstsq(a, b), np.linalg.lstsq(a, b), strict=True):
            np.testing.assert_allclose(found, expected, atol=1e-13)
            assert np.shape(found) == np.shape(expected)


def test_tolerances_are_numpys():
    a = np.array([np.diag([1, 1e-3, 1e-9]), np.diag([10, 1e-3, 0])])
    for options in [{}, {"tol": 1e-2}, {"rtol": 5e-4}, {"tol": [1e-10, 1]}, {"rtol": np.array([0.5, 1e-6])}]:
        np.testing.assert_array_equal(linalg.matrix_rank(a, **options), np.linalg.matrix_rank(a, **options))
    for options in [{}, {"rcond": 5e-4}, {"rtol": None}, {"rcond": [1e-6, 0.5]}]:
        np.testing.assert_allclose(linalg.pinv(a, **options), np.linalg.pinv(a, **options), rtol=1e-14)
    assert (linalg.matrix_rank([0, 2]), linalg.matrix_rank(0)) == (1, 0)


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("dtype", [np.float32, np.complex128])
def test_norms_and_condition_numbers(kind, order, dtype):
    a, square = random((2, 3, 4, 6), dtype), positive((3,), 5, dtype)
    x = kind.put(a)
    for keepdims in (False, True):
        found = kind.same(linalg.matrix_norm(x, ord=order, keepdims=keepdims), x)
        assert_close(found, np.linalg.matrix_norm(a, ord=order, keepdims=keepdims), order=6)
    found = kind.same(linalg.cond(kind.put(square), order), x)
    assert_close(found, np.linalg.cond(wide(square), order).real, real_of(dtype), 25)


def test_condition_numbers_of_singular_and_oblong_items():
    a = np.array([np.zeros((2, 2)), np.diag([np.nan, 1]), np.diag([4.0, 1])])
    for order in ORDERS:
        found = linalg.cond(a, order)
        assert (found[0], np.isnan(found[1]), found[2]) == (np.inf, True, pytest.approx(np.linalg.cond(a[2], order)))
    assert_close(linalg.cond(random((7, 3))), np.linalg.cond(random((7, 3))), order=21)


@given(st.integers(1, 70), dtypes, layouts, st.booleans(), seeds)
def test_generalised_eigh(order, dtype, layout, upper, seed):
    a, b = random((2, order, order), dtype, seed), positive((), order, dtype, seed)
    a, triangle = a + adjoint(a), "U" if upper else "L"
    given = [one_triangle(a, upper), one_triangle(b, upper)]
    w, v = call(lambda a, b: linalg.eigh(a, triangle, b=b), given, layout)
    expected = np.array([scipy.linalg.eigvalsh(item, wide(b)) for item in wide(a)])
    assert_close(w, expected, real_of(dtype), 9 * order)
    assert_close(linalg.eigvalsh(given[0], triangle, b=given[1]), expected, real_of(dtype), 9 * order)
    assert_close(a @ v, b @ v * w[:, None], order=9 * order)
    assert_close(adjoint(v) @ b @ v, np.broadcast_to(np.eye(order, dtype=dtype), a.shape), order=9 * order)


def test_generalised_eigh_names_an_indefinite_b():
    with pytest.raises(LinAlgError, match="b is not positive definite") as caught:
        linalg.eigh(np.eye(3), b=[np.eye(3), np.diag([1, -1, 1])])
    assert caught.value.info.tolist() == [0, 5]


@pytest.mark.parametrize("order", [1, 5, 70])
def test_eigh_tridiagonal(kind, order):
    d, e = random((3, order)), random(order - 1, seed=1)
    a = d[..., None] * np.eye(order) + np.diag(e, 1) + np.diag(e, -1)
    x, y, last = kind.put(d), kind.put(e), order // 2
    for options, part in [({}, slice(None)), ({"select": "i", "select_range": (0, last)}, slice(last + 1))]:
        w, v = (kind.same(result, x) for result in linalg.eigh_tridiagonal(x, y, **options))
        assert_close(w, np.linalg.eigvalsh(a)[:, part], order=order)
        assert_close(kind.get(linalg.eigh_tridiagonal(x, y, True, **options)), w, order=order)
        assert_close(a @ v, v * w[:, None])
        assert_orthonormal(v)
    expected = scipy.linalg.eigvalsh_tridiagonal(d[0], e, "v", (-1, 1))
    assert_close(kind.get(linalg.eigh_tridiagonal(x[0], y, select="v", select_range=(-1, 1))[0]), expected, order=order)


def test_ragged_lists():
    a = [random(shape, seed=seed) for seed, shape in enumerate([(3, 2), (2, 5), (3, 2), (4, 4)])]
    b = [random(item.shape[0]) for item in a]
    results = linalg.svd(a).S, linalg.pinv(a), linalg.lstsq(a, b)[0], linalg.cond(a), linalg.polar(a)[1]
    for item, side, s, inverse, x, condition, p in zip(a, b, *results, strict=True):
        assert_close(s, np.linalg.svdvals(item))
        assert_close(inverse, np.linalg.pinv(item), order=50)
        assert_close(x, np.linalg.lstsq(item, side)[0], order=50)
        assert_close(condition, np.linalg.cond(item), order=50)
        assert_close(p, scipy.linalg.polar(item)[1])
    w = linalg.eigvalsh([np.eye(2), np.eye(3)], b=[2 * np.eye(2), 4 * np.eye(3)])
    assert_close(np.concatenate(w), np.array([0.5, 0.5, 0.25, 0.25, 0.25]))


def test_ragged_tridiagonal_lists():
    d = [random(n, seed=seed) for seed, n in enumerate([3, 1, 5, 3])]
    e = [random(len(item) - 1, seed=9) for item in d]
    w, v = linalg.eigh_tridiagonal(d, e)
    lowest = linalg.eigh_tridiagonal([item.tolist() for item in d], e, True, "i", (0, 0))
    for diagonal, beside, values, vectors, low in zip(d, e, w, v, lowest, strict=True):
        dense = np.diag(diagonal) + np.diag(beside, 1) + np.diag(beside, -1)
        assert_close(values, np.linalg.eigvalsh(dense))
        assert_close(vectors * values @ vectors.T, dense)
        assert_close(low, values[:1])
    d[2][0] = np.nan
    with pytest.raises(LinAlgError) as caught:
        linalg.eigh_tridiagonal(d, e)
    assert caught.value.info.tolist() == [0, 0, -1, 0]
    with pytest.raises(ValueError, match=r"e\[0\] has the shape \(2, 1\); it must be one vector"):
        linalg.eigh_tridiagonal(d, [item[:, None] for item in e])


def test_stebz_counts_a_range_for_each_item():
    d, w, counts = np.array([[1.0, 2, 3], [3, 4, 5]]), np.empty((2, 2)), np.empty(2, np.int32)
    ops.stebz(d, np.zeros(2), w, range="value", low=0.5, high=3.5, counts=counts)
    assert counts.tolist() == [3, 1]
    np.testing.assert_allclose(w, [[1, 2], [3, np.nan]], rtol=1e-15)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: linalg.svd([1, 2]), LinAlgError, "svd: a has the shape"),
        (
            lambda: linalg.lstsq(np.eye(3), [1, 2]),
            ValueError,
            r"lstsq: Incompatible dimensions: b has the shape \(2,\)",
        ),
        (lambda: linalg.pinv(np.eye(2), 1, rtol=1), ValueError, "pinv: `rtol` and `rcond`"),
        (lambda: linalg.polar(np.eye(2), "top"), ValueError, "polar: side is 'top'"),
        (lambda: linalg.matrix_norm(np.eye(2), ord=3), ValueError, "matrix_norm: ord is 3"),
        (lambda: linalg.cond(np.ones((2, 3)), 1), LinAlgError, "cond: x .* square"),
        (lambda: linalg.cond(np.ones((0, 0))), LinAlgError, "cond: .* empty"),
        (lambda: linalg.eigh(np.eye(2), b=np.eye(3)), ValueError, "eigh: .* one order"),
        (lambda: linalg.eigh_tridiagonal([1, 2], [1, 2]), ValueError, "e must be one shorter"),
        (lambda: linalg.eigh_tridiagonal([1, 2], [1j]), TypeError, "must be real"),
        (lambda: linalg.eigh_tridiagonal([1, 2], [1], select="i", select_range=(1, 2)), ValueError, "select_range"),
    ],
)
def test_a_bad_call_names_its_cause(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_a_ragged_batch_takes_a_tolerance_for_each_item():
    items = [np.eye(2), np.eye(3), np.eye(2)]
    assert linalg.matrix_rank(items, tol=[0.5, 0.5, 2]) == [2, 3, 0]
    with pytest.raises(ValueError, match="tolerance has 2 values for 3 matrices"):
        linalg.matrix_rank(items, tol=[0.5, 2])


def test_a_second_matrix_may_stand_where_scipy_has_it():
    assert linalg.eigvalsh(np.eye(2), np.diag([4, 1])).tolist() == [0.25, 1]
    with pytest.raises(TypeError, match="b is given twice"):
        linalg.eigh(np.eye(2), np.eye(2), b=np.eye(2))
