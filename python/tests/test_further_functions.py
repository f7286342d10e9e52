"""lu, cho_factor, cholesky_inverse, matrix_power and the norms of vectors."""

import itertools

import numpy as np
import pytest
import scipy.linalg

import batchlas
from batchlas import linalg
from support import DTYPES, adjoint, assert_close, invertible, make_kind, one_triangle, positive, random, wide


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("order", [0, 1, 3, 13, 70, 150])
def test_cholesky_inverse(mutable_kind, dtype, order):
    a = positive((3,), order, dtype)
    for upper in (False, True)[order % 2 :]:
        factor = np.linalg.cholesky(a, upper=upper)
        poisoned = np.where(np.isnan(one_triangle(a, upper)), np.nan, factor)
        found = mutable_kind.get(linalg.cholesky_inverse(mutable_kind.put(poisoned), upper))
        assert_close(found, np.linalg.inv(wide(a)), dtype)
        assert np.array_equal(found, adjoint(found))


@pytest.mark.parametrize("order", [4, 100])
def test_cholesky_inverse_names_each_cause(mutable_kind, order):
    factors = np.linalg.cholesky(positive((4,), order))
    factors[0, 2, 2], factors[1, 3, 0], factors[2, 1, 1] = 0, np.nan, 1e-200
    with pytest.raises(batchlas.LinAlgError) as caught:
        linalg.cholesky_inverse(mutable_kind.put(factors))
    assert caught.value.info.tolist() == [3, -1, -2, 0]
    found = mutable_kind.get(linalg.cholesky_inverse(mutable_kind.put(factors), check=False))
    assert np.isnan(found[:3]).all() and np.isfinite(found[3]).all()


def test_cho_factor_goes_with_cho_solve(kind):
    a, b = positive((3,), 5, np.complex128), random((5, 2), np.complex128)
    for lower in (False, True):
        factor, flag = linalg.cho_factor(kind.put(one_triangle(a, not lower)), lower)
        assert flag is lower
        assert_close(kind.get(linalg.cho_solve((factor, flag), kind.put(b))), np.linalg.solve(a, b))


@pytest.mark.parametrize("shape", [(3, 5, 5), (2, 40, 7), (2, 7, 40), (130, 130), (0, 3, 3)])
@pytest.mark.parametrize("dtype", [np.float32, np.complex128])
def test_lu(mutable_kind, shape, dtype):
    a = random(shape, dtype)
    a[..., 2] = 0  # A singular item is no failure.
    p, lower, upper = map(mutable_kind.get, linalg.lu(mutable_kind.put(a)))
    assert p.dtype == np.finfo(dtype).dtype and (p.sum(-1) == 1).all() and np.isin(p, (0, 1)).all()
    assert np.array_equal(np.triu(lower), np.broadcast_to(np.eye(*lower.shape[-2:]), lower.shape))
    assert not np.tril(upper, -1).any()
    assert_close(p @ lower @ upper, a)
    assert np.array_equal(mutable_kind.get(linalg.lu(mutable_kind.put(a), permute_l=True)[0]), p @ lower)
    assert np.array_equal(mutable_kind.get(linalg.lu(mutable_kind.put(a), p_indices=True)[0]), p.argmax(-1))


def test_lu_fails_for_nan_after_a_zero_pivot(mutable_kind):
    a = mutable_kind.put(np.array([[[0, 1], [0, np.nan]], [[0, 1], [0, 2]]]))
    with pytest.raises(batchlas.LinAlgError) as caught:
        linalg.lu(a)
    assert caught.value.info.tolist() == [-1, 0]
    for factor in map(mutable_kind.get, linalg.lu(a, check=False)[1:]):
        assert np.isnan(factor[0]).all() and np.isfinite(factor[1]).all()


@pytest.mark.parametrize("power", [0, 1, 2, 3, 6, 11, -1, -4])
def test_matrix_power(mutable_kind, power):
    a = invertible((2, 3), 6, np.complex128) / 3
    assert_close(
        mutable_kind.get(linalg.matrix_power(mutable_kind.put(a), power)), np.linalg.matrix_power(a, power), order=60
    )


def test_a_power_of_integers_is_exact():
    a = np.array([[1, 1], [1, 0]])
    assert linalg.matrix_power(a, 90)[0, 1] == 2880067194370816120
    assert not np.shares_memory(linalg.matrix_power(a, 1), a)
    with pytest.raises(batchlas.LinAlgError, match="matrix_power: Singular"):
        linalg.matrix_power(np.ones((2, 2)), -1)
    with pytest.raises(TypeError, match=r"n is 1\.5"):
        linalg.matrix_power(a, 1.5)


@pytest.mark.parametrize("order", [2, 1, 0, 3, 0.5, -1, -2.5, np.inf, -np.inf])
def test_vector_norm(mutable_kind, order):
    x = random((3, 1100, 2), np.complex128)
    x[0, 5] = 0
    for axis, keepdims in zip((None, 1, -1, (2, 0)), itertools.cycle((False, True))):
        with np.errstate(divide="ignore"):
            expected = np.linalg.vector_norm(x, axis=axis, keepdims=keepdims, ord=order)
        found = linalg.vector_norm(mutable_kind.put(x), axis=axis, keepdims=keepdims, ord=order)
        assert_close(mutable_kind.get(found), expected, order=3)


@pytest.mark.parametrize("order", [2, 7, -7])
def test_vector_norm_is_scale_safe(mutable_kind, order):
    x = random((50,), np.float32) * np.array([[1e-30], [1e30], [np.nan]], np.float32)
    found = mutable_kind.get(linalg.vector_norm(mutable_kind.put(x), axis=1, ord=order))
    np.testing.assert_allclose(found, np.linalg.vector_norm(wide(x), axis=1, ord=order), rtol=1e-6)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("order", [2, 1, np.inf, 3])
def test_vectors_that_lie_across_memory(mutable_kind, dtype, order):
    x, scales = random((3, 70, 300), dtype), np.ones(300, np.finfo(dtype).dtype)
    scales[:3] = np.finfo(dtype).max / 1000, np.finfo(dtype).tiny * 1000, 0
    x[1, 7, 5] = np.nan
    found = mutable_kind.get(linalg.vector_norm(mutable_kind.put(x * scales), axis=1, ord=order))
    expected = np.linalg.vector_norm(wide(x), axis=1, ord=order) * scales
    np.testing.assert_allclose(found, expected, rtol=30 * np.finfo(dtype).eps)


@pytest.mark.parametrize("device", ["torch_cpu", "torch_cuda"])
@pytest.mark.parametrize("dtype", [np.float32, np.complex128])
@pytest.mark.parametrize("order", [2, 1, 3])
def test_the_gradient_of_a_vector_s_norm(device, dtype, order):
    kind = make_kind(device)
    torch, x = kind.module, kind.put(random((3, 5000, 11), dtype)).requires_grad_()
    for axis in range(3):
        rates = torch.randn_like(x.detach().real.sum(axis))
        norms = linalg.vector_norm(x, axis=axis, ord=order), torch.linalg.vector_norm(x, order, axis)
        torch.testing.assert_close(*(torch.autograd.grad(each, x, rates)[0] for each in norms), rtol=1e-4, atol=1e-6)
    x = kind.put(np.array([[0, 0], [0, 0], [np.nan, 1], [3e-30, 4e-30]], dtype)).requires_grad_()
    linalg.vector_norm(x, axis=1, ord=order)[[0, 3]].sum().backward()
    found = kind.get(x.grad)
    assert np.isnan(found[0]).all() and not found[1:3].any()
    np.testing.assert_allclose(found[3], ([3, 4] / np.linalg.norm([3, 4], order)) ** (order - 1), rtol=1e-6)


def test_norm_takes_one_axis_or_two(kind):
    x = random((3, 4, 5))
    for arguments in [
        (),
        (1, 0),
        (1, (-2, -1)),
        (None, (2, 0), True),
        ("nuc", (1, 2)),
        (np.inf, (2, 1)),
        (None, None, True),
    ]:
        assert_close(kind.get(linalg.norm(kind.put(x), *arguments)), np.linalg.norm(x, *arguments))
    for arguments in [(2,), (None, (0, 0)), (None, 3), ("fro", 1), (3, (0, 1))]:
        with pytest.raises(ValueError, match="norm"):
            linalg.norm(kind.put(x), *arguments)


ON_ITEMS = {
    "cholesky_inverse": linalg.cholesky_inverse,
    "cho_factor": lambda a, **how: linalg.cho_factor(a, **how)[0],
    "lu": linalg.lu,
    "lu with indices": lambda a, **how: linalg.lu(a, p_indices=True, **how),
    "matrix_power": lambda a, **how: linalg.matrix_power(a, -3, **how),
    "hermitian_function": lambda a, **how: linalg.hermitian_function(a, lambda w: 1 / w, **how),
    "eigvalsh": lambda a, **how: linalg.eigvalsh(a, a, type=3, **how),
    **{
        f"inv {structure}": lambda a, structure=structure, **how: linalg.inv(a, assume_a=structure, **how)
        for structure in ("pos", "sym", "tridiagonal", "diagonal", "upper triangular")
    },
}


@pytest.mark.parametrize("name", ON_ITEMS)
@pytest.mark.parametrize("orders", [(3, 7, 5), (40, 33, 70)])
def test_lists_and_sizes(mutable_kind, name, orders):
    items, stack = [positive((), order, seed=order) for order in orders], np.full((3, 72, 72), np.nan)
    stack = stack[:, : max(orders) + 1, : max(orders) + 1]
    for slot, item in zip(stack, items, strict=True):
        slot[: len(item), : len(item)] = item

    def results(*arguments, **how):
        found = ON_ITEMS[name](*arguments, **how)
        return found if isinstance(found, tuple) else (found,)

    listed, padded = results(list(map(mutable_kind.put, items))), results(mutable_kind.put(stack), sizes=list(orders))
    for at, item in enumerate(items):
        for expected, in_list, in_slot in zip(results(item), listed, padded, strict=True):
            np.testing.assert_allclose(mutable_kind.get(in_list[at]), expected, atol=1e-11)
            whole = np.pad(expected, (0, stack.shape[-1] - len(item)))
            np.testing.assert_allclose(mutable_kind.get(in_slot[at]), whole, atol=1e-11)


def test_rectangles_and_vectors_of_different_sizes():
    a, rows, cols = random((2, 6, 6)), [6, 2], [3, 5]
    p, lower, upper = linalg.lu(a, sizes=(rows, cols))
    for at, item in enumerate(a):
        expected = scipy.linalg.lu(item[: rows[at], : cols[at]])
        for found, wanted in zip((p, lower, upper), expected, strict=True):
            assert_close(found[at], np.pad(wanted, [(0, 6 - length) for length in wanted.shape]))
    for order in (2, 3, -np.inf):
        expected = np.array([np.linalg.norm(x[:length], order) for x, length in zip(a[:, 0], cols, strict=True)])
        assert_close(linalg.vector_norm(a[:, 0], axis=1, ord=order, sizes=cols), expected)
        assert_close(np.array(linalg.norm([a[0, 0, :3], a[1, 0, :5]], order)), expected)
