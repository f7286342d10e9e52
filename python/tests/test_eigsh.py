"""eigsh is right whenever it reports success: on hard spectra, from wrong guesses, and at every tolerance."""

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse as sp

from batchlas import LinAlgError, ops, sparse
from support import DTYPES, adjoint, random, wide

ITERATIONS = ["filtered", "lobpcg"]
METHODS = ["auto", "direct", "directsubset", *ITERATIONS]
REALS = [np.float32, np.float64]


def line(n):
    return sp.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (n, n), format="csr")


def levels_of_line(n):
    return 4 * np.sin(np.arange(1, n + 1) * np.pi / (2 * n + 2)) ** 2


def grid(side, disorder=0.0):
    return (sp.kronsum(line(side), line(side)) + sp.diags(disorder * abs(random(side**2)))).tocsr()


def with_entry(a, row, col, value):
    return (a + sp.csr_array(([value], ([row], [col])), a.shape)).tocsr()


def levels_of_tridiagonal(a, k):
    """By LAPACK's bisection, which is accurate for each value's own size."""
    return scipy.linalg.eigvalsh_tridiagonal(a.diagonal(), a.diagonal(1), "i", (0, k - 1), tol=1e-300)


def assert_pairs(a, w, v, expected, size):
    """Values, residuals and orthogonality are at the level of rounding in a matrix of this size."""
    eps = np.finfo(w.dtype).eps
    np.testing.assert_allclose(w, expected, rtol=0, atol=32 * eps * size)
    assert np.linalg.norm(a @ wide(v) - wide(v) * w, axis=0).max() <= 128 * eps * size
    np.testing.assert_allclose(adjoint(wide(v)) @ v, np.eye(len(w)), atol=64 * eps)


def iterations(a, k, **options):
    w, v, history = np.empty(k), np.empty((a.shape[0], k)), np.empty(2000)
    info = ops.syevx(sparse.CsrBatch(a), w, v, history=history, **options)
    return info, np.isfinite(history).sum()


@pytest.mark.parametrize("method", ["auto", "lobpcg"])
@pytest.mark.parametrize(("which", "part"), [("SA", slice(3)), ("LA", slice(-3, None))])
def test_float32_resolves_what_it_can(device, method, which, part):
    w, v = sparse.eigsh(line(4200).astype(np.float32), 3, which, method=method, device=device)
    np.testing.assert_allclose(w, levels_of_line(4200)[part], rtol=1.2e-7, atol=5e-8)
    assert_pairs(line(4200), w, v, levels_of_line(4200)[part], 4)


@pytest.mark.parametrize("dtype", REALS)
@pytest.mark.parametrize("method", ["auto", *ITERATIONS])
@pytest.mark.parametrize(("row", "penalty"), [(0, 1e6), (2, 1e12), (77, 1e30)])
def test_a_penalty_costs_the_low_values_no_accuracy(device, dtype, method, row, penalty):
    a = with_entry(line(200), row, row, penalty).astype(dtype)
    w = sparse.eigsh(a, 3, method=method, return_eigenvectors=False, device=device)
    np.testing.assert_allclose(w, levels_of_tridiagonal(a.astype(float), 3), rtol=0, atol=16 * np.finfo(dtype).eps)


@pytest.mark.parametrize("which", ["SA", "LA", "LM"])
def test_a_penalty_takes_few_iterations_beyond_the_direct_methods(device, which):
    e = levels_of_line(66)
    levels = np.sort(np.add.outer(e, e).ravel())
    a = sp.block_diag([grid(66), [[1e6]]], format="csr")
    w, v = sparse.eigsh(a, 3, which, maxiter=50, device=device)
    np.testing.assert_allclose(w, levels[:3] if which == "SA" else [*levels[-2:], 1e6], rtol=1e-12)
    assert np.linalg.norm(a @ v - v * w, axis=0).max() < 1e-8


@pytest.mark.parametrize("method", ITERATIONS)
def test_graded_matrices(device, method):
    scale = sp.diags(np.logspace(0, 6, 600))
    for a in (scale**2, scale @ (line(600) + sp.eye(600)) @ scale):
        w = sparse.eigsh(a.tocsr(), 4, method=method, maxiter=150, return_eigenvectors=False, device=device)
        np.testing.assert_allclose(w, levels_of_tridiagonal(a, 4), rtol=1e-13)


@pytest.mark.parametrize("dtype", REALS)
@pytest.mark.parametrize("options", [{"method": "filtered"}, {"preconditioner": "jacobi"}])
def test_a_cluster_that_outruns_the_block(device, dtype, options):
    isolated = sp.block_diag([line(100), sp.csr_array((50, 50))])
    plateau = sp.diags(np.r_[0.5, np.ones(150), np.full(50, 3)])
    star = sp.csr_array((np.ones(100), (np.zeros(100), np.arange(1, 101))), (101, 101))
    for a, expected in [(isolated, [0, 0, 0]), (plateau, [0.5, 1, 1]), ((star + star.T) / 5, [-2, 0, 0])]:
        assert_pairs(a, *sparse.eigsh(a.astype(dtype), 3, device=device, **options), expected, 4)


@pytest.mark.parametrize("method", ITERATIONS)
@pytest.mark.parametrize("width", [1e-7, 1e-11, 1e-13])
def test_a_narrow_band_that_outruns_the_block(device, method, width):
    a = sp.kronsum(line(10), width * sp.diags(abs(random(12))))
    w, v = sparse.eigsh(a, 2, method=method, device=device)
    assert_pairs(a, w, v, np.linalg.eigvalsh(a.toarray())[:2], 4)


@pytest.mark.parametrize("method", ITERATIONS)
def test_wanted_values_of_three_sizes(device, method):
    a = with_entry(with_entry(grid(15), 40, 40, -1e7), 100, 100, -5e3)
    w, v = sparse.eigsh(a, 4, method=method, device=device)
    assert_pairs(a, w, v, np.linalg.eigvalsh(a.toarray())[:4], 1e7)


@pytest.mark.parametrize("method", ["auto", *ITERATIONS])
def test_an_item_keeps_its_bits_beside_harder_ones(device, method):
    items = [grid(12, 1), line(144), with_entry(line(144), 0, 0, 1e9), sp.eye(144)]
    together = sparse.eigsh(items, 2, method=method, device=device).eigenvectors
    for index, item in enumerate(items):
        among_copies = sparse.eigsh([item] * 4, 2, method=method, device=device).eigenvectors
        np.testing.assert_array_equal(together[index], among_copies[0])


@pytest.mark.parametrize("method", ITERATIONS)
def test_stagnation_is_a_prompt_failure(method):
    info, count = iterations(grid(9, 1), 2, method=method, tolerance=1e-30)
    assert info == 2
    assert count < 120


@pytest.mark.parametrize("dtype", REALS)
@pytest.mark.parametrize("method", ITERATIONS)
@pytest.mark.parametrize("guessed", [[1], [299], [0, 2], [2, 3], [0, 1, 2, 4], [8, 9, 10, 11, 12, 13, 14, 15]])
def test_a_guess_of_other_eigenvectors(device, dtype, method, guessed):
    levels = np.r_[-50, np.arange(1.0, 300)]
    a, k = sp.diags(levels, format="csr", dtype=dtype), len(guessed)
    w, v = sparse.eigsh(a, k, v0=np.eye(300, dtype=dtype)[:, guessed], method=method, device=device)
    assert_pairs(a, w, v, levels[:k], 300)


@pytest.mark.parametrize(
    "options", [{}, {"method": "lobpcg"}, {"preconditioner": "jacobi"}, {"preconditioner": "iluk"}]
)
def test_a_guess_whose_residual_is_an_eigenvector_too(device, options):
    pair = np.array([[0.8, 0.05], [0.05, 0.8]])
    a = sp.block_diag([pair, grid(24) + 0.5 * sp.eye(576)])
    w = sparse.eigsh(a, 1, v0=np.r_[1, -0.7, np.zeros(576)], return_eigenvectors=False, device=device, **options)
    np.testing.assert_allclose(w, 0.5 + 2 * levels_of_line(24)[0], rtol=1e-13)


@pytest.mark.parametrize("method", ITERATIONS)
@pytest.mark.parametrize("tol", [0, 1e-6])
def test_warm_starts_follow_a_crossing_between_sectors(device, method, tol):
    v, lowest = None, np.linalg.eigvalsh(grid(10, 1).toarray())[0]
    for offset in (0.1, 1e-4, -1e-4, -0.1, 0.1):
        a = sp.block_diag([grid(10, 1), grid(10, 1) + offset * sp.eye(100)])
        w, v = sparse.eigsh(a, 1, v0=v, tol=tol, method=method, device=device)
        np.testing.assert_allclose(w, lowest + min(offset, 0), rtol=tol, atol=1e-13)


@pytest.mark.parametrize("method", ITERATIONS)
def test_a_good_guess_saves_iterations(method):
    a = grid(20, 1)
    v = sparse.eigsh(a + sp.diags(1e-8 * random(400, seed=1)), 4).eigenvectors
    (cold_info, cold), (warm_info, warm) = (iterations(a, 4, method=method, guess=guess) for guess in (None, v))
    assert cold_info == warm_info == 0
    assert warm < 0.7 * cold


@pytest.mark.parametrize("method", ITERATIONS)
@pytest.mark.parametrize("tol", [1e-1, 1e-3, 1e-8])
def test_tol_is_relative_to_each_value(device, method, tol):
    a = line(600)
    w, v = sparse.eigsh(a, 3, tol=tol, method=method, device=device)
    np.testing.assert_allclose(w, levels_of_line(600)[:3], rtol=tol)
    assert np.linalg.norm(a @ v - v * w, axis=0).max() <= 4 * tol
    hidden = sp.diags(np.r_[np.ones(2999), 0.5])
    np.testing.assert_allclose(sparse.eigsh(hidden, 1, tol=tol, method=method, device=device)[0], 0.5, rtol=tol)


def test_a_relative_accuracy_costs_no_more_than_the_residual_where_there_is_a_gap():
    a = grid(32, 0.5)
    counts = [iterations(a, 8, method="filtered", **{name: 1e-5})[1] for name in ("accuracy", "tolerance")]
    assert counts[0] == counts[1] < iterations(a, 8, method="filtered")[1]


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("method", METHODS)
def test_largest_magnitude(device, dtype, method):
    shifts = [0, -4.4, -9]
    a = [(grid(9, 0.5) + shift * sp.eye(81)).astype(dtype) for shift in shifts]
    a += [sp.diags(np.r_[-3.0, 2, np.zeros(79)], dtype=dtype), sp.diags(np.r_[2.0, -np.ones(80)], dtype=dtype)]
    for item, w, v in zip(a, *sparse.eigsh(a, 5, "LM", method=method, device=device), strict=True):
        levels = np.linalg.eigvalsh(wide(item.toarray()))
        assert_pairs(item, w, v, np.sort(levels[np.argsort(-abs(levels))[:5]]), 9)


@pytest.mark.parametrize("method", METHODS)
def test_largest_magnitude_of_a_symmetric_spectrum(device, method):
    a, levels = line(90) - 2 * sp.eye(90), levels_of_line(90) - 2
    assert_pairs(a, *sparse.eigsh(a, 4, "LM", method=method, device=device), levels[[0, 1, -2, -1]], 2)
    w = sparse.eigsh(a, 3, "LM", method=method, return_eigenvectors=False, device=device)
    np.testing.assert_allclose(np.sort(abs(w)), levels[[-2, -1, -1]], rtol=1e-13)


@pytest.mark.parametrize("method", ITERATIONS)
def test_largest_magnitude_from_a_guess_that_lacks_a_vector_of_the_nearer_end(device, method):
    a = sp.diags(np.r_[-1000, np.arange(1.0, 200)])
    w, v = sparse.eigsh(a, 3, "LM", v0=np.eye(200)[:, [0, 197, 199]], method=method, device=device)
    assert_pairs(a, w, v, [-1000, 198, 199], 1000)


UNSYMMETRIC = [
    (sp.triu(line(50)), r"\(0, 1\) is -1, but \(1, 0\) is 0"),
    (sp.tril(line(50)), r"\(0, 1\) is 0, but \(1, 0\) is -1"),
    (with_entry(line(50), 30, 31, 1e-6), r"\(30, 31\) is -0.999999,"),
    (with_entry(with_entry(line(50), 0, 0, 1e30), 30, 7, 0.5), r"\(7, 30\)"),
    (with_entry(with_entry(line(50), 3, 4, 1j), 4, 3, 1j), r"\(3, 4\) is -1\+1j"),
    (with_entry(line(50), 5, 5, 0.1j), r"diagonal entry \(5, 5\)"),
]


@pytest.mark.parametrize(("bad", "entry"), UNSYMMETRIC)
def test_an_item_that_is_not_hermitian_is_refused(bad, entry):
    with pytest.raises(ValueError, match=f"eigsh: item 1 is not Hermitian.*{entry}"):
        sparse.eigsh([line(50), bad], 1, check=False)
    batch = sparse.CsrBatch([line(50), bad])
    w, v = np.empty((2, 1)), np.empty((2, 50, 1), batch.dtype)
    for call in [*(lambda m=m: ops.syevx(batch, w, v, method=m) for m in METHODS), lambda: ops.lanczos(batch, w, v)]:
        assert call().tolist() == [0, -4]
        assert np.isnan(w).tolist() == [[False], [True]]


@pytest.mark.parametrize("method", ["direct", "filtered"])
def test_rounding_repeats_and_explicit_zeros_are_no_asymmetry(method):
    a = grid(8, 1).astype(np.float32)
    a.data *= 1 + np.float32(1e-6) * random(a.nnz, np.float32)
    mean = (a.astype(float) + a.T) / 2
    w, v = sparse.eigsh(a, 2, v0=np.ones(64), method=method)
    np.testing.assert_allclose(w, np.linalg.eigvalsh(mean.toarray())[:2], atol=1e-6)
    assert (w.dtype, v.dtype) == (np.float64, np.float64)
    split = sparse.CsrBatch.from_arrays([0.25, 2, 0.75, 0, 1, 2, 5], [0, 4, 6, 7], [1, 0, 1, 2, 0, 1, 2], (3, 3))
    np.testing.assert_allclose(sparse.eigsh(split, 3, method=method)[0], [1, 3, 5])


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"which": "SM"}, ValueError, "nearest zero"),
        ({"which": "BE"}, ValueError, "once with"),
        ({"sigma": 0}, TypeError, "sigma"),
        ({"M": sp.eye(40)}, TypeError, "'M'"),
        ({"maxiter": 0}, ValueError, "maxiter is 0"),
        ({"maxiter": 2.5}, TypeError, "maxiter"),
        ({"tol": -1}, ValueError, "tol is -1"),
        ({"tol": np.nan}, ValueError, "tol is nan"),
        ({"return_eigenvectors": "no"}, ValueError, "return_eigenvectors"),
        ({"v0": np.ones((40, 3))}, ValueError, "at most k"),
        ({"v0": np.ma.masked_equal(np.arange(40.0), 3)}, ValueError, "mask"),
        ({"v0": np.full(40, np.nan), "method": "lobpcg"}, LinAlgError, "not finite"),
        ({"preconditioner": sparse.iluk(1j * sp.eye(40))}, TypeError, "problem is real"),
    ],
)
def test_arguments_that_cannot_be_honoured(options, error, message):
    with pytest.raises(error, match=message):
        sparse.eigsh(line(40), 2, **options)


def test_factors_of_another_type_and_lists_of_guesses_and_factors():
    a = [line(30), 2 * line(30)]
    expected = np.outer([1, 2], levels_of_line(30)[:2])
    factors = [sparse.iluk(item.astype(np.float32)) for item in a]
    for options in ({"preconditioner": factors}, {"v0": [np.ones(30)] * 2}, {"v0": [None, np.eye(30, 2)]}):
        np.testing.assert_allclose(sparse.eigsh(a, 2, method="lobpcg", **options)[0], expected)
