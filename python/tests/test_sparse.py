"""batchlas.sparse, and the ops on sparse matrices, against SciPy and dense answers."""

import os
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp

from batchlas import LinAlgError, linalg, ops, sparse
from support import DTYPES, adjoint, assert_close, positive, random, wide

METHODS = ["auto", "direct", "directsubset", "filtered", "lobpcg"]
FORMATS = ["csr", "csc", "coo", "bsr", "dia", "dok", "lil"]


@pytest.fixture
def data():
    if "BATCHLAS_TEST_DATA" not in os.environ:
        pytest.skip("BATCHLAS_TEST_DATA names no folder of outside data")
    return Path(os.environ["BATCHLAS_TEST_DATA"])


def thinned(shape, dtype=np.float64, seed=0):
    return random(shape, dtype, seed) * (random(shape, seed=seed + 1) > 1)


def laplacians(side, count, dtype=np.float64):
    line = sp.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (side, side))
    return [(sp.kronsum(line, line) + sp.diags(abs(random(side**2, seed=i)))).astype(dtype) for i in range(count)]


def assert_pairs(a, w, v, part):
    """Of a dense stack."""
    norm, n = abs(wide(a)).sum(-1).max(), a.shape[-1]
    bound = 30 * n * np.finfo(a.dtype).eps
    np.testing.assert_allclose(w, np.linalg.eigvalsh(wide(a))[..., part], rtol=0, atol=bound * norm)
    np.testing.assert_allclose(wide(a) @ v, v * w[..., None, :], rtol=0, atol=bound * norm)
    np.testing.assert_allclose(adjoint(wide(v)) @ v - np.eye(w.shape[-1]), 0, atol=bound)


@pytest.mark.parametrize("dtype", [np.float32, np.complex128])
def test_spmm(kind, dtype):
    a, b = thinned((3, 9, 7), dtype), random((3, 7, 5), dtype)
    batch, x = sparse.CsrBatch([sp.csr_array(item) for item in a]), kind.put(b)
    assert_close(kind.same(sparse.spmm(batch, x), x), a @ b)
    assert_close(kind.same(sparse.spmm(batch, x[0, :, 0]), x), a @ b[0, :, 0])
    assert_close(kind.same(sparse.spmm(sp.csr_array(adjoint(a[1])), x, "C"), x), a[1] @ b)


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("index", [np.int32, np.int64])
def test_every_format_and_index_type(form, index):
    a, b = thinned((6, 4)), random((4, 2), np.complex64)
    for make in (sp.csr_array, sp.csr_matrix):
        csr = make(a)
        csr.indices, csr.indptr = csr.indices.astype(index), csr.indptr.astype(index)
        assert_close(sparse.spmm([csr.asformat(form), csr], b), np.array([a @ b] * 2))


def test_arrays_with_a_shared_pattern_repeats_and_padding():
    batch = sparse.CsrBatch.from_arrays([[1, 2, 3, 9], [4, 5, 6, 9]], [0, 3, 3], [1, 0, 1, 99], (2, 2))
    assert (batch.shape, batch.dtype) == ((2, 2, 2), np.float64)
    assert sparse.spmm(batch, [1, 10]).tolist() == [[42, 0], [105, 0]]


@pytest.mark.parametrize(
    ("field", "place", "value", "message"),
    [
        ("indices", 2, 3, "row 2 of item 1 has the column 3"),
        ("indices", 1, -1, "row 1 of item 1 has the column -1"),
        ("indices", 0, 2**32, "row 0 of item 1 has the column"),
        ("indptr", 2, 0, "row 1 of item 1 runs from offset 1 to 0"),
        ("indptr", 3, 4, "row 2 of item 1 runs past its 3 entries"),
        ("indptr", 0, 1, "item 1 has the first row offset 1"),
    ],
)
def test_malformed_input_names_its_item_and_row(field, place, value, message):
    bad = sp.csr_array(np.eye(3))
    setattr(bad, field, getattr(bad, field).astype(np.int64))
    getattr(bad, field)[place] = value
    with pytest.raises(ValueError, match=message):
        sparse.spmm([sp.csr_array(np.ones((3, 3))), bad], np.ones(3))


def test_every_outside_matrix_multiplies(data, device):
    for path in sorted(data.glob("mtx/*.mtx")):
        a = sp.csr_array(scipy.io.mmread(path))
        for trans, matrix in [("N", a), ("C", a.conj().T)]:
            b = random((matrix.shape[1], 7))
            assert_close(sparse.spmm(a, b, trans, device=device), matrix @ b)


def fullerenes(path):
    numbers = iter(map(int, path.read_text().split()))
    for n in numbers:
        rows = np.array([[next(numbers) for _ in range(4)] for _ in range(n)])[:, 1:]
        yield sp.csr_array((np.ones(3 * n), rows.ravel(), 3 * np.arange(n + 1)), (n, n))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("which", ["SA", "LA"])
def test_partial_spectra_of_outside_matrices(data, device, method, which):
    names = ["494_bus", "LFAT5", "GD06_theory", "karate"]
    batches = [[sp.csr_array(scipy.io.mmread(data / "mtx" / f"{name}.mtx"), dtype=float)] for name in names]
    batches += [list(fullerenes(data / "fullerene" / name)) for name in ("040_adj", "048_adj")]
    for batch in batches + [[graph] for graph in fullerenes(data / "fullerene" / "c20_c60_adj")]:
        w, v = sparse.eigsh(batch, 6, which, method=method, device=device)
        assert_pairs(np.array([item.toarray() for item in batch]), w, v, slice(6) if which == "SA" else slice(-6, None))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("preconditioner", [None, "jacobi", "iluk"])
def test_lobpcg(device, dtype, preconditioner):
    a = laplacians(9, 3, dtype)
    w, v = sparse.eigsh(a, 4, method="lobpcg", preconditioner=preconditioner, device=device)
    assert_pairs(np.array([item.toarray() for item in a]), w, v, slice(4))


@pytest.mark.parametrize("method", METHODS)
def test_the_identity_zero_and_a_failed_item(device, method):
    a = [sp.eye(40), sp.csr_array((40, 40)), sp.eye(40) * np.nan]
    with pytest.raises(LinAlgError) as caught:
        sparse.eigsh(a, 3, method=method, device=device)
    assert caught.value.info.tolist() == [0, 0, -1]
    w, v = sparse.eigsh(a, 3, method=method, check=False, device=device)
    assert_pairs(np.array([np.eye(40), np.zeros((40, 40))]), w[:2], v[:2], slice(3))
    assert np.isnan(v[2]).all()


def iterations(a, **options):
    w, v, history = np.empty((*a.batch, 4)), np.empty((*a.shape[:-1], 4)), np.empty((*a.batch, 400))
    assert not ops.syevx(a, w, v, history=history, tolerance=1e-9, **options).any()
    counts = np.isfinite(history).sum(-1)
    assert (np.nanmin(history, -1) <= 1e-9).all()
    return counts, v


def test_a_preconditioner_or_a_guess_saves_iterations():
    a = sparse.CsrBatch(laplacians(14, 2))
    plain, v = iterations(a, method="lobpcg")
    assert (iterations(a, preconditioner="iluk", factors=ops.iluk_factorize(a, levels=1))[0] < plain).all()
    assert (iterations(a, method="filtered", guess=v)[0] < iterations(a, method="filtered")[0]).all()


@pytest.mark.parametrize("method", ["filtered", "lobpcg"])
def test_a_slow_item_is_reported_and_leaves_a_converged_one_alone(method):
    quick, slow = sp.diags(np.r_[-5.0, -4, np.zeros(398)]), sp.diags(np.linspace(0, 1, 400) ** 4)
    with pytest.raises(LinAlgError, match="did not converge") as caught:
        sparse.eigsh([quick, slow], 2, method=method, maxiter=12)
    assert caught.value.info.tolist() == [0, 2]
    beside = [sparse.eigsh([quick, other], 2, method=method, maxiter=12, check=False) for other in (quick, slow)]
    np.testing.assert_array_equal(beside[0].eigenvectors[0], beside[1].eigenvectors[0])


@pytest.mark.parametrize("method", ["direct", "directsubset"])
def test_a_range_of_values_has_a_count_for_each_item(method):
    q = np.linalg.qr(random((5, 5)))[0]
    a = np.array([q * values @ q.T for values in ([1.0, 2, 3, 4, 5], [-9.0, -8, 0, 1, 3], [7.0, 8, 9, 9, 9])])
    w, v, counts = np.empty((3, 2)), np.empty((3, 5, 2)), np.empty(3, np.int32)
    assert not ops.syevx(a, w, v, range="value", low=1.5, high=4.5, counts=counts, method=method).any()
    assert counts.tolist() == [3, 1, 0]
    np.testing.assert_allclose(w, [[2, 3], [3, np.nan], [np.nan, np.nan]])
    np.testing.assert_allclose(a @ v, v * w[:, None], atol=1e-13)


@pytest.mark.parametrize("bounds", [(0, 0), (69, 69), (3, 9)])
def test_eigh_computes_only_a_subset(kind, bounds):
    a = positive((2,), 70, np.complex64)
    x = kind.put(a)
    w, v = (kind.same(part, x) for part in linalg.eigh(x, subset_by_index=bounds))
    assert_pairs(a, w, v, slice(bounds[0], bounds[1] + 1))


@pytest.mark.parametrize("dtype", DTYPES)
def test_ilu_with_all_its_fill_is_exact(device, dtype):
    a, b = thinned((3, 30, 30), dtype) + 9 * np.eye(30, dtype=dtype), random((3, 30, 2), dtype)
    factors = sparse.iluk([sp.coo_array(item) for item in a], 30, fill_factor=30, device=device)
    assert_close(factors.solve(b), np.linalg.solve(a, b))
    assert factors.repairs.tolist() == [0, 0, 0]


def product_of(factors):
    return np.linalg.inv(factors.solve(np.eye(factors.shape[-1])))


def test_ilu_matches_its_matrix_on_its_pattern(device):
    (a,) = laplacians(6, 1)
    errors = [product_of(sparse.iluk(a, levels, device=device)) - a.toarray() for levels in range(3)]
    assert abs(errors[0][a.toarray() != 0]).max() < 1e-13
    assert abs(errors[0]).max() > 2 * abs(errors[1]).max() > 4 * abs(errors[2]).max() > 0
    assert_close(product_of(sparse.iluk(a, 2, fill_factor=1, device=device))[0, :3], a.toarray()[0, :3])
    assert_close(product_of(sparse.iluk(a, 2, drop_tolerance=0.3, device=device)), np.diag(a.diagonal()))


def test_ilu_repairs_pivots_and_names_a_failed_item(device):
    a = [sp.csr_array(item) for item in ([[0.0, 1], [1, 0]], np.eye(2), [[1, np.inf], [1, 1]])]
    factors = sparse.iluk(a, check=False, device=device)
    assert (factors.repairs[:2].tolist(), factors.info.tolist()) == ([1, 0], [0, 0, -1])
    np.testing.assert_allclose(factors.solve([1, 2])[:2], [[2, 1], [1, 2]], atol=1e-7)
    with pytest.raises(LinAlgError, match="iluk"):
        sparse.iluk(a, device=device)


def test_lists_of_differing_shapes():
    a = [laplacians(3, 1)[0], laplacians(4, 1)[0]]
    for item, product, w in zip(a, sparse.spmm(a, [np.ones(9), np.ones(16)]), sparse.eigsh(a, 2)[0], strict=True):
        assert_close(product, item @ np.ones(len(product)))
        assert_close(w, np.linalg.eigvalsh(item.toarray())[:2], order=16)
