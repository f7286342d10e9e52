"""Batches that are split to bound the workspace, and large singular items on a vendor's route."""

import numpy as np
import pytest

import batchlas
from batchlas import linalg


@pytest.mark.parametrize("route", ["qr", "svd"])
@pytest.mark.parametrize(("shape", "sides"), [((7, 150, 150), (7, 150, 2)), ((23, 500, 3), (500, 60))])
def test_lstsq_is_right_in_every_chunk(kind, route, shape, sides):
    random = np.random.default_rng(1)
    a, b = random.standard_normal(shape), random.standard_normal(sides)
    a[::3, :, 0] = a[::3, :, 1]
    with batchlas.pin(gelss=route):
        x, _, rank, s = (kind.get(part) for part in linalg.lstsq(kind.put(a), kind.put(b), rcond=1e-10))
    np.testing.assert_array_equal(rank, np.linalg.matrix_rank(a))
    np.testing.assert_allclose(x, np.linalg.pinv(a, rcond=1e-10) @ b, atol=1e-8)
    np.testing.assert_allclose(s, np.linalg.svd(a, compute_uv=False), atol=1e-11)


def test_a_determinant_ends_at_its_first_zero_pivot(kind):
    a = np.random.default_rng(2).standard_normal((4, 300, 300))
    a[0, :, 0] = a[1, :, 200] = 0
    a[0, :, 7] *= 1e-300
    a[2, 5] = 0
    with batchlas.pin(getrf="vendor"):
        sign, log = (kind.get(part) for part in linalg.slogdet(kind.put(a)))
    np.testing.assert_array_equal(sign, [0, 0, 0, np.linalg.slogdet(a[3])[0]])
    np.testing.assert_allclose(log, [-np.inf, -np.inf, -np.inf, np.linalg.slogdet(a[3])[1]])
