"""Cut-offs, small singular values, the ends of the range, and the keywords of what is made of the SVD."""

import numpy as np
import pytest
import scipy.linalg

import batchlas
from batchlas import LinAlgError, linalg
from support import DTYPES, adjoint, assert_close, one_triangle, positive, random, wide

SINGLES = [np.float32, np.complex64]


def of_lower_rank(m, n, dtype):
    """Pairs of a stack and its exact rank. Constant columns leave the most noise."""
    rng = np.random.default_rng(m * n)
    for rank in {1, min(m, n) - 1}:
        columns = random((8, m, rank), dtype, rank) + 3 * np.eye(m, rank, dtype=dtype)
        yield columns[..., np.arange(n) % rank] * rng.choice([1, 2, -4], (8, 1, n)).astype(dtype), rank
    yield np.ones((m, n), dtype) * random((8, 1, n), dtype), 1


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(("m", "n"), [(2, 2), (3, 3), (2, 7), (16, 16), (40, 33), (512, 6), (30000, 3)])
def test_default_cutoffs_drop_the_noise_of_every_route(dtype, m, n):
    routes = ["auto", "blocked", *(["bidiagonal", "jacobi"] if m <= 512 else []), *(["qr"] if m != n else [])]
    for a, rank in of_lower_rank(m, n, dtype):
        inverse, b = np.linalg.pinv(wide(a), 1e-10), random(m, dtype)
        for route in routes:
            with batchlas.pin(gesvd=route):
                assert (linalg.matrix_rank(a) == rank).all()
                assert (linalg.lstsq(a, b)[2] == rank).all()
                assert (linalg.lstsq(a, b, rcond=-1)[2] == rank).all()
                assert_close(linalg.pinv(a), inverse, dtype)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("m", [2, 100, 40000])
def test_default_cutoffs_keep_what_is_well_above_the_noise(dtype, m):
    small = 10 * np.sqrt(m) * np.finfo(dtype).eps
    a = (np.eye(m, 2) * [1, small]).astype(dtype)
    assert linalg.pinv(a)[1, 1] == pytest.approx(1 / small, rel=1e-5)
    for rcond in (None, -1):
        assert linalg.lstsq(a, a[:, 1], rcond)[2] == np.linalg.lstsq(a, a[:, 1], rcond)[2]


@pytest.mark.parametrize("batch", [1, 300])
@pytest.mark.parametrize(("dtype", "small"), [(np.float32, 1e-8), (np.complex64, 1e-30), (np.float64, 1e-300)])
def test_a_small_value_is_the_same_in_any_batch(kind, dtype, small, batch):
    item = np.array([[0, -small, 0], [0, 0, 0.5], [1, 0, 0]], dtype)
    a = kind.put(np.tile(item, (batch, 1, 1)))
    for s in (linalg.svdvals(a), linalg.svd(a).S):
        np.testing.assert_allclose(kind.get(s), np.tile([1, 0.5, small], (batch, 1)), rtol=1e-6)
    np.testing.assert_allclose(kind.get(linalg.cond(a)), 1 / small, rtol=1e-6)
    np.testing.assert_allclose(kind.get(linalg.pinv(a, 0))[-1], np.linalg.inv(wide(item)), rtol=1e-6)
    np.testing.assert_allclose(kind.get(linalg.polar(a)[0])[-1], np.sign(item), atol=1e-6)
    assert (kind.get(linalg.matrix_rank(a, tol=0)) == 3).all()


@pytest.mark.parametrize("n", [4, 50, 140])
def test_graded_items_in_float_have_the_values_of_double(n):
    grades = np.random.default_rng(0).permutation(np.logspace(0, -9, n))
    base = positive((), n)
    for a in (base * grades, base * grades[:, None], np.triu(base) * grades[:, None]):
        a = a.astype(np.float32)
        np.testing.assert_allclose(linalg.svdvals(a), np.linalg.svdvals(wide(a)), rtol=3e-5)


def at_size(a, size):
    return (a / np.maximum(abs(a.real), abs(a.imag)).max() * size).astype(a.dtype)


@pytest.mark.parametrize("dtype", SINGLES)
@pytest.mark.parametrize("size", [3.3e38, 1e-41, 1e-43])
@pytest.mark.parametrize("n", [3, 40])
def test_results_in_range_survive_entries_at_its_ends(mutable_kind, dtype, size, n):
    put, get, real = mutable_kind.put, mutable_kind.get, np.float32
    a, b = (at_size(wide(random((2 * n, k), dtype, k)), size).astype(dtype) for k in (n, 2))
    p = at_size(wide(positive((), n, dtype)), size).astype(dtype)
    x, _, rank, _ = linalg.lstsq(put(a), put(b))
    assert_close(get(x), np.linalg.lstsq(wide(a), wide(b))[0], dtype)
    assert get(rank) == get(linalg.matrix_rank(put(a))) == n
    assert_close(get(linalg.polar(put(a))[0]), scipy.linalg.polar(wide(a))[0], dtype)
    for order in (2, -2, "nuc", -1, -np.inf):
        assert_close(get(linalg.cond(put(p), order)), np.linalg.cond(wide(p), order).real, real, n)
    w, v = np.linalg.eigh(wide(p))
    for function, values in (("sqrt", np.sqrt(w)), ("log", np.log(w)), (-0.5, w**-0.5)):
        for triangle in "LU":
            found = linalg.hermitian_function(put(one_triangle(p, triangle == "U")), function, triangle)
            assert_close(get(found), v * values @ adjoint(v), dtype)


def test_each_right_hand_side_has_its_own_scale():
    a = np.float32([[1, 1], [1, -1], [0, 0]])
    x, residuals, *_ = linalg.lstsq(a, np.float32([[3e38, 3e-38], [3e38, 3e-38], [1e18, 1e-15]]))
    np.testing.assert_allclose(x[0], [3e38, 3e-38], rtol=1e-6)
    np.testing.assert_allclose(residuals[1], 1e-30, rtol=1e-6)
    x, residuals, *_ = linalg.lstsq(np.float32([[1e35], [0]]), np.float32([2e-15, 1e-15]))
    np.testing.assert_allclose([*x, *residuals], [0, 1e-30], rtol=1e-6)


def test_a_pseudoinverse_in_range_may_have_a_norm_that_is_not():
    a = np.float32(1e-39) * scipy.linalg.hadamard(4, np.float32)
    np.testing.assert_allclose(linalg.pinv(a), np.linalg.inv(wide(a)), rtol=1e-5)


def test_a_result_that_overflows_fails():
    a = np.float32([[[1e-30]], [[1]]])
    for call in (lambda **o: linalg.pinv(a * a[0] ** 0.4, **o), lambda **o: linalg.lstsq(a, a[1] * 1e30, **o)[0]):
        with pytest.raises(LinAlgError, match="overflows") as caught:
            call()
        assert caught.value.info.tolist() == [-2, 0]
        assert np.isnan(call(check=False)).ravel().tolist() == [True, False]


@pytest.mark.parametrize("route", ["auto", "vendor"])
def test_qr_of_columns_whose_norms_are_near_the_limit(route):
    a = np.float32([[2.2e38, 2.1e38], [2.2e38, 2.3e38]])
    with batchlas.pin(geqrf=route):
        try:
            q, r = linalg.qr(a)
        except batchlas.NoRouteError:
            pytest.skip("the build has no LAPACK")
    assert_close(wide(q) @ r, wide(a), np.float64, 2**30)


@pytest.mark.parametrize("dtype", [np.float32, np.complex128])
def test_hermitian_reads_the_lower_triangle(kind, dtype):
    a = positive((2,), 4, dtype) - 2 * np.eye(4, dtype=dtype)
    lower = kind.put(one_triangle(a, upper=False))
    u, s, vh = map(kind.get, linalg.svd(lower, hermitian=True))
    assert_close(u * s[..., None, :] @ vh, a)
    assert_close(kind.get(linalg.pinv(lower, hermitian=True)), np.linalg.inv(a), order=40)
    assert kind.get(linalg.matrix_rank(lower, hermitian=True)).tolist() == [4, 4]
    with pytest.raises(LinAlgError, match="square"):
        linalg.svd(lower[:, :3], hermitian=True)


def test_a_ragged_batch_keeps_its_options():
    items = [np.array([[1.0, 9], [1, 1]]), np.diag([4.0, 2, 1])]
    assert linalg.matrix_rank(items, hermitian=True) == [1, 3]
    assert_close(linalg.svd(items, compute_uv=False, hermitian=True)[0], np.array([2.0, 0]))
    assert_close(linalg.pinv(items, hermitian=True)[0], np.full((2, 2), 0.25))
    assert linalg.lstsq(items, [np.ones(2), np.ones(3)], [0, 0.3])[2] == [2, 2]
    items[1][0, 0] = np.nan
    for function in (linalg.cond, linalg.matrix_norm):
        assert np.isnan(function(items)[1])
        with pytest.raises(LinAlgError, match="not finite"):
            function(items, check=True)


def test_odd_tolerances():
    a = np.diag([2.0, 1, 0])
    assert linalg.matrix_rank(a, tol=-1) == np.linalg.matrix_rank(a, tol=-1)
    assert linalg.matrix_rank(a, tol=[1.5, 0.5, 3]).tolist() == [1, 2, 0]
    assert (linalg.matrix_rank([0, 2], tol=3), linalg.matrix_rank(np.float32(a), tol=1e300)) == (0, 0)
    assert_close(linalg.pinv(a, -1), np.diag([0.5, 1, 0]))
    assert linalg.lstsq(a, np.ones(3), np.array([0.7, -1]))[2].tolist() == [1, 2]
    with pytest.raises(ValueError, match="pinv: rtol is NaN"):
        linalg.pinv(a, rtol=np.nan)
    with pytest.raises(TypeError, match="rcond .* must be real"):
        linalg.pinv(a, 1j)
    with pytest.raises(LinAlgError, match="not finite") as caught:
        linalg.matrix_rank(a, tol=[1, np.nan])
    assert caught.value.info.tolist() == [0, -1]


@pytest.mark.parametrize("own", [(), (2, 3), (2, 1), (3,)])
@pytest.mark.parametrize("m", [2, 5])
def test_right_hand_sides_fail_alone_whoever_shares_their_matrix(kind, own, m):
    a, b = random((*own, m, 3)), random((2, 3, m, 2), np.complex128, 1)
    expected = np.linalg.pinv(a) @ b
    squares = (abs(a @ expected - b) ** 2).sum(-2)[..., : 2 * (m > 3)]
    b[1, 2, 0, 1] = expected[1, 2] = squares[1, 2] = np.nan
    with pytest.raises(LinAlgError, match="not finite") as caught:
        linalg.lstsq(kind.put(a), kind.put(b))
    assert caught.value.info.tolist() == [[0, 0, 0], [0, 0, -1]]
    x, residuals, rank, s = map(kind.get, linalg.lstsq(kind.put(a), kind.put(b), check=False))
    np.testing.assert_allclose(x, expected, atol=1e-12)
    np.testing.assert_allclose(residuals, squares, atol=1e-12)
    assert rank.tolist() == (min(m, 3) * (caught.value.info == 0)).tolist()
    assert (s.shape, np.isnan(s).sum()) == ((2, 3, min(m, 3)), min(m, 3))


def test_lstsq_under_a_trace():
    jax = pytest.importorskip("jax")
    a, b = np.float32([[1, 1], [2, 2], [0, 0]]), np.array([[[1], [2], [3]], [[2], [4], [0]]], np.int16)
    for check in (None, True):
        for sides, expected in ((b[0], [9]), (b, [[9], [0]])):
            x, residuals, rank, _ = jax.jit(lambda a, b, check=check: linalg.lstsq(a, b, check=check))(a, sides)
            np.testing.assert_allclose(x, np.linalg.pinv(wide(a)) @ sides, atol=1e-5)
            np.testing.assert_allclose(residuals, expected, atol=1e-5)
            assert (rank == 1).all()


def test_a_rank_may_be_taken_under_a_gradient():
    jax = pytest.importorskip("jax")
    found = jax.grad(lambda a: linalg.matrix_rank(a) * a.sum())(np.eye(2, dtype=np.float32))
    np.testing.assert_array_equal(found, np.full((2, 2), 2))
