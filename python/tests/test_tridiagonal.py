"""Parts of a tridiagonal spectrum: their bounds, their accuracy and their cost."""

import os
import subprocess
import sys

import numpy as np
import pytest
import scipy.linalg

from batchlas import LinAlgError, linalg
from support import assert_close, random


@pytest.mark.parametrize(
    "bounds", [(-np.inf, np.inf), (-np.inf, -2), (2, np.inf), (-0.3, 0.2), (50, np.inf), (-1e300, 1)]
)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_value_range_is_scipys(bounds, dtype):
    d, e = random(40, dtype), random(39, dtype, 1)
    expected = scipy.linalg.eigvalsh_tridiagonal(d.astype(float), e.astype(float), "v", bounds)
    w, v = linalg.eigh_tridiagonal(d, e, select="v", select_range=bounds)
    assert_close(w, expected, dtype, 40)
    assert_close(linalg.eigh_tridiagonal(d, e, True, 1, np.array(bounds)), expected, dtype, 40)
    assert_close((np.diag(d) + np.diag(e, 1) + np.diag(e, -1)) @ v, v * w)
    assert_close(v.T @ v, np.eye(len(w), dtype=dtype), order=40)


def test_a_value_range_is_open_below_and_closed_above(kind):
    for d, e, bounds, expected in (
        ([3, 1, 2, 2, 0, 7, 8], [0] * 6, (1, 2), [2, 2]),
        ([2, 2], [1], (1, 3), [3]),
        ([2, 2], [1], (3, 3), []),
        ([0, 0], [0], (-1, 0), [0, 0]),
        ([5], [], (4, 5), [5]),
        ([], [], (0, 1), []),
    ):
        arrays = kind.put(np.array(d, float)), kind.put(np.array(e, float))
        w, v = linalg.eigh_tridiagonal(*arrays, select="v", select_range=bounds)
        assert_close(kind.get(w), np.array(expected, float))
        assert v.shape == (len(d), len(expected))


def test_nan_does_not_pass_for_an_empty_range():
    arguments = [1, np.nan, 3], [1, 1], False, "v", (0, 9)
    with pytest.raises(LinAlgError, match="not finite"):
        linalg.eigh_tridiagonal(*arguments)
    w, v = linalg.eigh_tridiagonal(*arguments, check=False)
    assert w.size and np.isnan(w).all() and np.isnan(v).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"select": "v", "select_range": (2, 1)}, "needs low <= high"),
        ({"select": "v", "select_range": (np.nan, 1)}, "needs low <= high"),
        ({"select": "v", "select_range": (None, 1)}, "must be a real number"),
        ({"select": "i", "select_range": 1}, "must be two bounds"),
        ({"select": 3}, "select is 3"),
        ({"lapack_driver": "evr"}, "lapack_driver is 'evr'"),
        ({"tol": "small"}, "tol is 'small'"),
    ],
)
def test_a_bad_option_is_named(options, message):
    for d, e in [([1, 2], [1]), ([[1, 2], [3]], [[1], []])][: 1 if options.get("select") == "v" else 2]:
        with pytest.raises((TypeError, ValueError), match=message):
            linalg.eigh_tridiagonal(d, e, **options)


def test_a_small_tolerance_resolves_the_small_values_of_a_graded_matrix(kind):
    d = 10.0 ** -np.arange(0, 80, 10)
    e = 0.4 * np.sqrt(d[1:] * d[:-1])
    expected = scipy.linalg.eigvalsh_tridiagonal(d, e, tol=1e-300, lapack_driver="stebz")
    assert 5e-71 < expected[0] < 1e-70
    for options, part in ({}, np.s_[:]), ({"select": "v", "select_range": (1e-65, 1e-45)}, np.s_[1:3]):
        w, _ = linalg.eigh_tridiagonal(kind.put(d), kind.put(e), tol=1e-300, lapack_driver="stebz", **options)
        np.testing.assert_allclose(kind.get(w), expected[part], rtol=1e-14)


def test_a_few_pairs_of_a_huge_matrix_take_little_memory_and_time():
    program = """
import resource, numpy as np
from batchlas import linalg
d, e = np.arange(1e6), np.full(999_999, 0.01)
with open("/proc/self/statm") as file:
    used = int(file.read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + (1 << 30),) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
for select, bounds in ("v", (-np.inf, 2.5)), ("i", (0, 2)):
    w, v = linalg.eigh_tridiagonal(d, e, select=select, select_range=bounds)
    assert np.allclose(w, [0, 1, 2], atol=1e-3) and np.allclose(v[:3].diagonal(), 1, atol=1e-3)
"""
    subprocess.run([sys.executable, "-c", program], check=True, env=os.environ | {"OMP_NUM_THREADS": "2"})
