"""batchlas.linalg against NumPy and SciPy, over shapes, types and layouts."""

import inspect

import numpy as np
import pytest
import scipy.linalg
from hypothesis import given
from hypothesis import strategies as st

from batchlas import LinAlgError, linalg
from support import (
    DTYPES,
    adjoint,
    any_orders,
    assert_close,
    assert_eigenpairs,
    batch_pairs,
    batches,
    call,
    dtypes,
    invertible,
    layouts,
    one_triangle,
    orders,
    positive,
    random,
    seeds,
    wide,
)

NUMPY_NAMES = ["matmul", "cholesky", "solve", "inv", "det", "slogdet", "eigh", "eigvalsh", "qr"]


@pytest.mark.parametrize("name", NUMPY_NAMES)
def test_signatures_extend_numpys_with_keywords(name):
    theirs = inspect.signature(getattr(np.linalg, name)).parameters.values()
    ours = list(inspect.signature(getattr(linalg, name)).parameters.values())
    assert [(p.name, p.kind, p.default) for p in ours[: len(theirs)]] == [(p.name, p.kind, p.default) for p in theirs]
    assert all(p.kind is p.KEYWORD_ONLY and p.default is not p.empty for p in ours[len(theirs) :])


@given(batch_pairs, orders, orders, orders, dtypes, dtypes, layouts, st.booleans(), st.booleans(), seeds)
def test_matmul(pair, m, n, k, type1, type2, layout, is_row, is_column, seed):
    x1 = random((k,) if is_row else (*pair[0], m, k), type1, seed)
    x2 = random((k,) if is_column else (*pair[1], k, n), type2, seed + 1)
    found, expected = call(linalg.matmul, [x1, x2], layout), np.linalg.matmul(x1, x2)
    assert (type(found), found.shape, found.dtype) == (type(expected), expected.shape, expected.dtype)
    assert np.all(abs(found - wide(x1) @ wide(x2)) <= 2 * (k + 1) * np.finfo(found.dtype).eps * (abs(x1) @ abs(x2)))


@given(batches, any_orders, dtypes, layouts, st.booleans(), seeds)
def test_cholesky(batch, order, dtype, layout, upper, seed):
    a = positive(batch, order, dtype, seed)
    factor = call(linalg.cholesky, [one_triangle(a, upper)], layout, upper=upper)
    assert_close(factor, np.linalg.cholesky(a, upper=upper))
    assert factor.flags.c_contiguous and factor.flags.writeable
    assert not (np.tril(factor, -1) if upper else np.triu(factor, 1)).any()


@given(batch_pairs, any_orders, st.sampled_from([None, 0, 1, 2, 5, 70]), dtypes, dtypes, layouts, seeds)
def test_solve(pair, order, columns, type_a, type_b, layout, seed):
    a = invertible(pair[0], order, type_a, seed)
    b = random((order,) if columns is None else (*pair[1], order, columns), type_b, seed + 1)
    assert_close(call(linalg.solve, [a, b], layout), np.linalg.solve(a, b), order=order)


@given(batches, any_orders, dtypes, layouts, st.booleans(), seeds)
def test_solve_positive_definite(batch, order, dtype, layout, lower, seed):
    a, b = positive(batch, order, dtype, seed), random((*batch, order, 3), dtype, seed + 1)
    x = call(linalg.solve, [one_triangle(a, not lower), b], layout, assume_a="pos", lower=lower)
    assert_close(x, np.linalg.solve(a, b))


@given(batches, any_orders, dtypes, layouts, seeds)
def test_inv(batch, order, dtype, layout, seed):
    a = invertible(batch, order, dtype, seed)
    assert_close(call(linalg.inv, [a], layout), np.linalg.inv(a))


@given(batches, orders, dtypes, layouts, seeds)
def test_determinants(batch, order, dtype, layout, seed):
    a = invertible(batch, order, dtype, seed)
    found, expected = call(linalg.slogdet, [a], layout), np.linalg.slogdet(a)
    determinant = call(linalg.det, [a], layout)
    assert found._fields == expected._fields
    assert [type(x) for x in (*found, determinant)] == [type(x) for x in (*expected, np.linalg.det(a))]
    assert_close(found.sign, expected.sign, order=order + 1)
    assert_close(found.logabsdet + 1, expected.logabsdet + 1, order=order + 1)
    assert_close(determinant, np.linalg.det(a), order=order + 1)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("dtype", DTYPES)
def test_a_singular_item_is_no_failure_of_a_determinant(dtype):
    a = np.array([np.zeros((3, 3)), np.ones((3, 3)), [[0, 1, 2], [0, 3, 4], [0, -5, 7]], np.eye(3)[::-1]], dtype)
    sign, logarithm = linalg.slogdet(a)
    assert sign.tolist() == linalg.det(a).tolist() == [0, 0, 0, -1]
    assert logarithm.tolist() == [-np.inf, -np.inf, -np.inf, 0]
    assert not np.signbit(sign.real[:3]).any()


def test_a_determinant_survives_partial_products_that_overflow():
    assert_close(linalg.det(np.diag(np.float32([1e30, 1e30, -1e-30, 1e-30]))), np.float32(-1))


@given(batches, any_orders, any_orders, dtypes, layouts, seeds)
def test_lu_factor(batch, m, n, dtype, layout, seed):
    a, k = random((*batch, m, n), dtype, seed), min(m, n)
    lu, piv = call(linalg.lu_factor, [a], layout)
    assert (lu.shape, lu.dtype, piv.shape, piv.dtype) == (a.shape, dtype, (*batch, k), np.int32)
    for index in np.ndindex(batch):
        permuted = a[index].copy()
        for row, other in enumerate(piv[index]):
            permuted[[row, other]] = permuted[[other, row]]
        product = (np.tril(wide(lu[index]), -1)[:, :k] + np.eye(m, k)) @ np.triu(lu[index])[:k]
        assert_close(product.astype(dtype), permuted)


@pytest.mark.parametrize("dtype", [np.float64, np.complex128])
def test_scipy_takes_the_lu_factors(dtype):
    a, b = random((7, 7), dtype), random(7, dtype)
    np.testing.assert_array_equal(linalg.lu_factor(a)[1], scipy.linalg.lu_factor(a)[1])
    assert_close(a @ scipy.linalg.lu_solve(linalg.lu_factor(a), b), b)


@given(batches, any_orders, dtypes, layouts, st.sampled_from("LUlu"), seeds)
def test_eigh(batch, order, dtype, layout, triangle, seed):
    a = random((*batch, order, order), dtype, seed)
    a = a + adjoint(a)
    poisoned = one_triangle(a, triangle in "Uu")
    result = call(linalg.eigh, [poisoned], layout, triangle)
    assert result._fields == ("eigenvalues", "eigenvectors")
    assert_eigenpairs(a, *result)
    assert_close(call(linalg.eigvalsh, [poisoned], layout, UPLO=triangle), np.linalg.eigvalsh(a), order=order)


def test_eigh_subset_by_index():
    a = positive((), 6)
    w, v = linalg.eigh(a, subset_by_index=(1, 3))
    assert_close(w, scipy.linalg.eigh(a, subset_by_index=(1, 3))[0])
    assert_close(a @ v, v * w)
    assert_close(linalg.eigvalsh(a, subset_by_index=[5, 5]), np.linalg.eigvalsh(a)[5:], order=6)


@given(st.integers(1, 12), dtypes, layouts, st.sampled_from(["sqrt", "log", "exp", -1, 3, -0.5, 1.5]), seeds)
def test_hermitian_function(order, dtype, layout, function, seed):
    a = positive((2,), order, dtype, seed)
    named = {"sqrt": scipy.linalg.sqrtm, "exp": scipy.linalg.expm}
    found = call(linalg.hermitian_function, [one_triangle(a, True)], layout, function, "U")
    for item, result in zip(wide(a), found, strict=True):
        if function == "log":
            assert_close(scipy.linalg.expm(wide(result)).astype(dtype), item, dtype)
        elif function in named:
            assert_close(result, named[function](item), dtype)
        else:
            assert_close(result, scipy.linalg.fractional_matrix_power(item, function), dtype)


def test_hermitian_function_at_the_edge_of_its_domain():
    column = random((50, 5, 1))
    rank_one = column @ column.mT
    root = linalg.hermitian_function(rank_one, "sqrt")
    assert_close(root @ root, rank_one)
    a = np.array([np.eye(3), np.diag([-1.0, -2, 3]), np.diag([0.0, 1, 2])])
    assert_close(linalg.hermitian_function(a, 2), a @ a)
    for function, info in [("sqrt", [0, 2, 0]), ("log", [0, 2, 1]), (-1, [0, 0, 1])]:
        with pytest.raises(LinAlgError) as caught:
            linalg.hermitian_function(a, function)
        assert caught.value.info.tolist() == info
        unchecked = linalg.hermitian_function(a, function, check=False)
        assert np.isnan(unchecked).all((1, 2)).tolist() == [code != 0 for code in info]


@pytest.mark.parametrize("name", NUMPY_NAMES)
@pytest.mark.parametrize("dtype", [None, bool, np.int8, np.uint64, ">i4", np.longlong])
def test_lists_and_integers_convert_as_in_numpy(name, dtype):
    values = [[[2, 0], [0, 3]], [[1, 0], [0, 5]]]
    inputs = [values if dtype is None else np.array(values, dtype)] * (2 if name in ("matmul", "solve") else 1)
    found, expected = getattr(linalg, name)(*inputs), getattr(np.linalg, name)(*inputs)
    for ours, theirs in zip(*(x if isinstance(x, tuple) else [x] for x in (found, expected)), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-14, strict=True)


def test_mixed_types_promote_as_in_numpy():
    small, single = np.eye(2, dtype=np.int8), np.eye(2, dtype=np.float32)
    assert linalg.matmul(small, single).dtype == np.float32
    assert linalg.solve(small, single).dtype == np.float64
    assert linalg.matmul([[2**53 + 1]], [[1]]).tolist() == [[2**53 + 1]]


def test_large_orders():
    a, b = positive((2,), 100), random((100, 3))
    assert_close(linalg.matmul(a, b), a @ b)
    assert_close(linalg.cholesky(a), np.linalg.cholesky(a))
    assert_close(linalg.solve(a, b), np.linalg.solve(a, b))
    assert_close(linalg.det(a), np.linalg.det(a), order=100)
    assert_eigenpairs(a, *linalg.eigh(a))


def test_broadcast_views():
    a = np.broadcast_to(positive((3, 1), 4), (2, 3, 5, 4, 4))
    assert_close(linalg.cholesky(a), np.linalg.cholesky(a))
    ones = np.broadcast_to(1.0, (6, 4, 4))
    assert_close(linalg.eigvalsh(ones), np.linalg.eigvalsh(ones))


def test_ragged_lists():
    sizes = [3, 5, 3, 0, 8, 5]
    matrices = [positive((), order, seed=seed) for seed, order in enumerate(sizes)]
    vectors = [random(order) for order in sizes]
    w, v = linalg.eigh(matrices)
    lu, piv = linalg.lu_factor(tuple(matrices))
    results = [w, v, lu, piv, linalg.cholesky(matrices), linalg.solve(matrices, vectors), linalg.det(matrices)]
    results += [linalg.matmul(matrices, matrices), linalg.hermitian_function(matrices, -1), linalg.inv(matrices)]
    assert all(type(result) is list for result in results)
    for a, b, w, v, lu, piv, factor, x, det, square, power, inverse in zip(matrices, vectors, *results, strict=True):
        assert_eigenpairs(a, w, v)
        assert (lu.shape, piv.shape) == (a.shape, b.shape)
        assert_close(factor, np.linalg.cholesky(a))
        assert_close(x, np.linalg.solve(a, b))
        assert_close(det, np.linalg.det(a), order=8)
        assert_close(square, a @ a)
        assert_close(power, np.linalg.inv(a))
        assert_close(inverse, np.linalg.inv(a))
    assert linalg.slogdet([[[-2]], [[1, 0], [0, 1]]]).sign == [-1, 1]


def test_a_list_of_one_size_is_a_stack():
    a = positive((4,), 3)
    assert_close(linalg.cholesky(list(a)), np.linalg.cholesky(a))
    assert isinstance(linalg.cholesky(list(a)), np.ndarray)
