"""Matrices whose elimination leaves the range of their type, although their results do not."""

import numpy as np
import pytest

import batchlas
from batchlas import linalg
from support import invertible

SCALED_ROWS = np.float32([[1e25, 2e25], [3e-25, 4e-25]])


def test_badly_scaled_rows_beside_an_ordinary_item(kind):
    a = np.stack([SCALED_ROWS, np.float32([[1, 2], [3, 4]])])
    b = a.sum(-1, keepdims=True)
    np.testing.assert_allclose(kind.get(linalg.det(kind.put(a))), [-2, -2], rtol=1e-5)
    np.testing.assert_allclose(kind.get(linalg.inv(kind.put(a))), np.linalg.inv(a), rtol=1e-5)
    np.testing.assert_allclose(kind.get(linalg.solve(kind.put(a), kind.put(b))), 1, rtol=1e-5)


@pytest.mark.parametrize("order", [5, 40, 200])
@pytest.mark.parametrize("dtype", [np.float32, np.complex64])
def test_any_scaling_of_rows_and_columns(kind, order, dtype):
    plain = invertible((2,), order, dtype)
    rows = np.where(np.arange(order) % 2, 2.0**-70, 2.0**70)[:, None]
    cols = 2.0 ** np.linspace(-20, 20, order).round()
    a = kind.put((plain * rows * cols).astype(dtype))
    bound = 30 * order * np.finfo(dtype).eps
    found = kind.get(linalg.inv(a)) * cols[:, None] * rows.T
    np.testing.assert_allclose(found @ plain, np.broadcast_to(np.eye(order), plain.shape), atol=bound)
    sign, logarithm = np.linalg.slogdet(plain)
    result = linalg.slogdet(a)
    np.testing.assert_allclose(kind.get(result.sign), sign, atol=bound)
    wanted = logarithm + np.log(rows).sum() + np.log(cols).sum()
    np.testing.assert_allclose(kind.get(result.logabsdet), wanted, rtol=1e-6, atol=bound)


def test_sparse_matrices_in_any_order_of_rows():
    rng = np.random.default_rng(0)
    batch, order = 500, 12
    plain = rng.uniform(-1, 1, (batch, order, order)) * (rng.random((batch, order, order)) < 2 / order)
    plain = (plain + 6 * np.eye(order))[:, rng.permutation(order)]
    cols = 2.0 ** rng.permutation(np.linspace(-900, 900, order).round())
    np.testing.assert_allclose(linalg.inv(plain * cols) * cols[:, None], np.linalg.inv(plain), rtol=0, atol=1e-14)


def test_entries_near_the_largest_number():
    a = np.float32([[3e38, 3e38], [-3e38, 3e38]])
    np.testing.assert_allclose(linalg.solve(a, np.float32([3e38, 0])), [0.5, 0.5], rtol=1e-6)
    np.testing.assert_allclose(linalg.slogdet(a), np.linalg.slogdet(a.astype(np.float64)), rtol=1e-6)
    np.testing.assert_allclose(linalg.cond(a, 1), 2, rtol=1e-6)
    assert linalg.det(a) == np.inf


@pytest.mark.parametrize(
    "failing",
    [
        lambda **options: linalg.inv(np.float32([[1e-40, 0], [0, 1]]), **options),
        lambda **options: linalg.solve(np.float32([[1e-30, 0], [0, 1]]), np.float32([1e30, 1]), **options),
        lambda **options: linalg.lu_factor(SCALED_ROWS, **options)[0],
    ],
)
def test_a_result_that_its_type_cannot_hold_fails(failing):
    with pytest.raises(batchlas.LinAlgError, match="out of range"):
        failing()
    assert np.isnan(failing(check=False)).all()
