"""Incomplete factors of badly scaled matrices and of long rows, and the right-hand sides that they take."""

import subprocess
import sys

import numpy as np
import pytest
import scipy.sparse as sp

from batchlas import sparse
from support import DTYPES, assert_close, random


def grid(side):
    line = sp.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (side, side))
    return sp.kronsum(line, 0.01 * line).tocsr()


def powers_of_four(n, seed):
    return 4.0 ** np.random.default_rng(seed).integers(-12, 13, n)


def assert_same_after_scaling(a, rows, cols, dtype, **options):
    """Powers of four change no rounding."""
    b = random(a.shape[0], dtype)
    plain = sparse.iluk(a.astype(dtype), **options)
    scaled = sparse.iluk((sp.diags(rows) @ a @ sp.diags(cols)).astype(dtype), **options)
    assert scaled.repairs == plain.repairs
    np.testing.assert_array_equal(cols * scaled.solve((rows * b).astype(dtype)), plain.solve(b))
    return plain


@pytest.mark.parametrize("dtype", DTYPES)
def test_the_units_of_rows_and_columns_change_no_pivot(device, dtype):
    singular = sp.csr_array([[1.0, 1], [1, 1]])
    saddle = sp.csr_array([[0.0, 3], [2, 5]])
    for a, repairs in [(grid(6), 0), (singular, 1), (saddle, 1)]:
        rows, cols = (powers_of_four(a.shape[0], seed) for seed in (0, 1))
        assert assert_same_after_scaling(a, rows, cols, dtype, levels=1, device=device).repairs == repairs


def test_a_small_pivot_that_rounding_has_spared_is_kept(device):
    factors = sparse.iluk(sp.csr_array(np.float32([[1, 1], [1, 1 + 2**-16]])), device=device)
    assert factors.repairs == 0
    assert factors.solve(np.float32([0, 1])).tolist() == [-(2**16), 2**16]


def test_units_do_not_decide_what_is_dropped(device):
    a, units = grid(6), powers_of_four(36, 0)
    factors = assert_same_after_scaling(a, units, units, np.float64, levels=2, drop_tolerance=0.05, device=device)
    assert_close(factors.solve(np.eye(36)), np.linalg.inv(np.triu(np.tril(a.toarray(), 1), -1)))
    strong = sp.diags(units) @ sp.diags([-1.0, 3.0, -1.0], [-1, 0, 1], (36, 36))
    assert_close(sparse.iluk(strong, drop_tolerance=0.05, device=device).solve(strong @ np.ones(36)), np.ones(36))


@pytest.mark.parametrize(
    ("own", "other", "result"),
    [("f", "i", "d"), ("f", "d", "d"), ("f", "F", "F"), ("d", "F", "D"), ("F", "d", "D"), ("d", "f", "d")],
)
def test_factors_and_right_hand_sides_promote(device, own, other, result):
    a = np.array([[4, 1], [2, 3]], own)
    b = np.array([1 + 2j, 3] if other == "F" else [1, 3], other)
    x = sparse.iluk(sp.csr_array(a), device=device).solve(b)
    assert x.dtype == result
    np.testing.assert_allclose(a @ x, b, rtol=1e-6)


def test_a_failed_item_solves_to_nan(device):
    factors = sparse.iluk([sp.eye(2), sp.diags([np.inf, 1.0])], check=False, device=device)
    np.testing.assert_array_equal(factors.solve(np.ones(2)), [[1, 1], [np.nan, np.nan]])


@pytest.mark.parametrize("n", [2, 3])
def test_a_list_has_a_vector_for_each_matrix_whatever_their_sizes(n):
    a, b = [2 * sp.eye(n), 4 * sp.eye(n)], [np.arange(1.0, n + 1), np.ones(n)]
    for results, scales in [(sparse.spmm(a, b), (2, 4)), (sparse.iluk(a).solve(b), (0.5, 0.25))]:
        assert isinstance(results, list)
        np.testing.assert_array_equal(results, [scales[0] * b[0], scales[1] * b[1]])
    assert [x.shape for x in sparse.spmm(a, [np.ones((n, 1)), np.ones((n, 4))])] == [(n, 1), (n, 4)]


def test_what_could_be_misread_is_refused():
    masked = np.ma.masked_equal([1.0, -999], -999)
    batch = sparse.CsrBatch([sp.eye(2)] * 2)
    with pytest.raises(ValueError, match="ambiguous"):
        sparse.spmm(batch, [np.ones(2), np.ones(2)])
    for call in (
        lambda: sparse.spmm(batch, masked),
        lambda: sparse.iluk(batch).solve(masked),
        lambda: sparse.CsrBatch.from_arrays(masked, [0, 1, 2], [0, 1], (2, 2)),
    ):
        with pytest.raises(ValueError, match="mask"):
            call()
    with pytest.raises(TypeError, match="levels"):
        sparse.iluk(batch, 0.5)


ARROWS = """
import resource, numpy as np, scipy.sparse as sp
from batchlas import sparse

def arrow(n, *hubs):
    spokes = sp.csr_array((np.ones(n * len(hubs)), (np.repeat(hubs, n), np.tile(np.arange(n), len(hubs)))), (n, n))
    return spokes + spokes.T + 4.0 * n * sp.eye(n)

resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
n = 300_000
cases = [(n, hubs, 0) for hubs in ([0], [n - 1], [0, n // 2, n - 1])]
cases += [(n, [n - 1], 5), (n // 4, [0], 1), (n // 4, [0], n)]
for order, hubs, levels in cases:
    a, x = arrow(order, *hubs), np.ones(order)
    assert np.allclose(sparse.iluk(a, levels).solve(a @ x), x, atol=0.3), (hubs, levels)
try:
    sparse.iluk(arrow(n, 0), 1, fill_factor=np.inf)
except ValueError as error:
    print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")
def test_arrows_take_linear_time_and_absurd_fill_is_refused_at_once(monkeypatch):
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        monkeypatch.setenv(variable, "1")
    result = subprocess.run([sys.executable, "-c", ARROWS], capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    assert "more fill than the limit of 134217728 entries" in result.stdout
