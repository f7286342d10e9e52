"""Eigenproblems that fill a GPU's registers and shared memory, or overflow them. Products with a few random vectors
judge the results, as whole residuals would take the host far longer than the call."""

import numpy as np
import pytest

from batchlas import linalg
from support import DTYPES, adjoint, need_gpu, random

# The largest order that one block holds in registers.
HELD = {np.float32: 256, np.float64: 192, np.complex64: 192, np.complex128: 128}


def matrix(spectrum, order, dtype):
    if spectrum == "low rank":
        x = random((order, 5), dtype)
        a = x @ adjoint(x)
    elif spectrum == "clustered":
        q = np.linalg.qr(random((order, 40), dtype))[0]
        a = np.eye(order, dtype=dtype) - q @ adjoint(q) / 2
    else:
        a = random((order, order), dtype)
    if spectrum == "graded":
        scales = np.geomspace(1, 100 * np.finfo(dtype).eps, order).astype(a.real.dtype)
        a = scales[:, None] * a * scales
    return a + adjoint(a)


def assert_decomposes(a, w, v):
    probes = random((len(a), 3), a.dtype, seed=1)
    probes /= np.linalg.norm(probes, axis=0)
    bound = 10 * np.sqrt(len(a)) * np.finfo(a.dtype).eps
    images = v @ probes
    assert np.all(np.diff(w) >= 0)
    assert np.linalg.norm(a @ images - v @ (w[:, None] * probes)) <= bound * np.abs(w).max()
    assert np.linalg.norm(adjoint(adjoint(images) @ v) - probes) <= bound


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(
    ("spectrum", "blocks_across", "batch"),
    [
        ("random", 1.2, 140),
        ("clustered", 1.7, 3),
        ("graded", 2.3, 34),
        ("low rank", 3.5, 9),
        ("clustered", 6.1, 1),
        ("random", 11.2, 1),
    ],
)
def test_each_size_of_crew(dtype, spectrum, blocks_across, batch):
    need_gpu()
    a = matrix(spectrum, int(blocks_across * HELD[dtype]), dtype)
    w, v = linalg.eigh(np.repeat(a[None], batch, axis=0), device="gpu")
    for item in {0, batch // 2, batch - 1}:
        assert_decomposes(a, w[item], v[item])
