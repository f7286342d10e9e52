"""Operands that items share, over all or some axes of the batch."""

import json
import tracemalloc

import numpy as np
import pytest

import batchlas
from batchlas import LinAlgError, linalg
from support import adjoint, assert_close, invertible, positive, random, run_python, wide

SOLVERS = {
    "solve": (invertible, linalg.solve, lambda a: a),
    "solve_pos": (positive, lambda a, b, **more: linalg.solve(a, b, assume_a="pos", **more), lambda a: a),
    "solve_triangular": (
        positive,
        lambda a, b, **more: linalg.solve_triangular(a, b, 2, **more),
        lambda a: adjoint(np.triu(a)),
    ),
    "cho_solve": (positive, lambda a, b, **more: linalg.cho_solve((linalg.cholesky(a), True), b, **more), lambda a: a),
    "lu_solve": (invertible, lambda a, b, **more: linalg.lu_solve(linalg.lu_factor(a), b, 1, **more), lambda a: a.mT),
    "lstsq": (invertible, lambda a, b, **more: linalg.lstsq(a, b, **more)[0], lambda a: a),
}
"""Each one's matrices, its call, and the matrix that it solves with."""
BATCHES = [((), (7,)), ((3, 1), (3, 4)), ((1, 4), (3, 4)), ((3, 1), (4,)), ((2, 1, 3, 1), (1, 4, 3, 2)), ((5,), ())]


@pytest.mark.parametrize("name", SOLVERS)
def test_solutions_are_those_of_separate_items(mutable_kind, name):
    make, solve, matrix = SOLVERS[name]
    for (own, other), (order, columns) in zip(BATCHES * 3, [(3, 1)] * 6 + [(4, 3)] * 6 + [(19, 2)] * 6, strict=True):
        a, b = make(own, order, np.complex64), random((*other, order, columns), np.complex64, 1)
        x = mutable_kind.get(solve(mutable_kind.put(a), mutable_kind.put(b)))
        assert_close(x, np.linalg.solve(wide(matrix(a)), wide(b)), np.complex64)


@pytest.mark.parametrize("name", SOLVERS)
@pytest.mark.parametrize(("own", "columns"), [((), 1), ((), 2), ((2, 1), 1), ((1, 150), 2)])
def test_a_bad_right_hand_side_fails_only_its_own_item(kind, name, own, columns):
    make, solve, _ = SOLVERS[name]
    a, clean = kind.put(make(own, 10, np.float32) / 64), random((2, 150, 10, columns), np.float32)
    b = clean.copy()
    b[0, 3, 4, 0], b[1, 149, :, -1] = np.inf, 3e38
    with pytest.raises(LinAlgError) as caught:
        solve(a, kind.put(b))
    assert caught.value.indices.tolist() == [[0, 3], [1, 149]]
    assert caught.value.info[caught.value.info != 0].tolist() == [-1, -2]
    expected = kind.get(solve(a, kind.put(clean))).copy()
    expected[caught.value.info != 0] = np.nan
    np.testing.assert_array_equal(kind.get(solve(a, kind.put(b), check=False)), expected)


@pytest.mark.parametrize("options", [{}, {"assume_a": "pos"}])
def test_a_bad_matrix_fails_the_items_that_share_it(kind, options):
    a, b = positive((3, 1), 3), random((4, 3, 1))
    a[1], a[2, 0, 0, 2] = 1, np.nan
    with pytest.raises(LinAlgError) as caught:
        linalg.solve(kind.put(a), kind.put(b), **options)
    assert caught.value.info.tolist() == [[0] * 4, [2] * 4, [-1] * 4]


@pytest.mark.parametrize("own", [(), (2, 1)])
def test_a_shared_matrix_may_be_scaled_beyond_a_plain_elimination(mutable_kind, own):
    core, rows = invertible(own, 5), 2.0 ** np.array([100, -100, 0, 60, -110])[:, None]
    x = random((2, 700, 5, 1))
    a, b = (rows * core).astype(np.float32), (rows * (core @ x)).astype(np.float32)
    assert_close(mutable_kind.get(linalg.solve(mutable_kind.put(a), mutable_kind.put(b))), x, np.float32, order=50)


@pytest.mark.parametrize("sizes", [(3, 4, 1), (1, 4, 3), (3, 4, 2), (20, 24, 2), (2, 24, 20)])
def test_products(kind, sizes):
    m, k, n = sizes
    for left, right in [*BATCHES, *(pair[::-1] for pair in BATCHES[1:3])]:
        a, b = random((*left, m, k), np.complex128), random((*right, k, n), np.complex128, 1)
        assert_close(kind.get(linalg.matmul(kind.put(a), kind.put(b))), a @ b, order=k)


def test_more_axes_than_a_kernel_walks():
    a, b = invertible((2, 1) * 6, 2), random(((1, 2) * 6) + (2, 1))
    assert_close(linalg.solve(a, b), np.linalg.solve(a, b))
    a[(1, 0) * 6] = 0
    with pytest.raises(LinAlgError, match="64 of 4096 items failed") as caught:
        linalg.solve(a, b)
    assert caught.value.info[(1, slice(None)) * 6].all()


@pytest.mark.parametrize(("own", "other"), BATCHES[:4])
def test_least_squares_have_all_their_results(kind, own, other):
    a, b = random((*own, 9, 4)), random((*other, 9, 2), seed=1)
    a[..., 3] = a[..., 0]
    b[..., -1, 0, 0] = np.nan
    batch = np.broadcast_shapes(own, other)
    found = linalg.lstsq(kind.put(a), kind.put(b), check=False)
    apart = linalg.lstsq(*(np.broadcast_to(x, batch + x.shape[-2:]).copy() for x in (a, b)), check=False)
    for one, expected in zip(found, apart, strict=True):
        np.testing.assert_allclose(kind.get(one), expected, atol=1e-13)


@pytest.mark.parametrize(("own", "other"), BATCHES[:4])
def test_eigenpairs_with_a_shared_b(kind, own, other):
    a, b = positive(other, 5, np.complex128), positive(own, 5, np.complex128, 1)
    w, v = map(kind.get, linalg.eigh(kind.put(a), b=kind.put(b)))
    assert_close(b @ v * w[..., None, :], a @ v)
    b[..., 2, 2] = -1
    with pytest.raises(LinAlgError, match="b is not positive definite") as caught:
        linalg.eigh(kind.put(a), b=kind.put(b))
    assert caught.value.info.shape == w.shape[:-1] and (caught.value.info == 8).all()


@pytest.mark.parametrize("reproducible", [False, True])
@pytest.mark.parametrize("own", [(), (2, 1), (1, 2)])
def test_a_shared_matrix_is_not_held_for_each_item(own, reproducible):
    a, b = positive(own, 100), random((*{(1, 2): (200, 2)}.get(own, (2, 200)), 100, 1))
    for call in (
        linalg.matmul,
        *(solve for name, (_, solve, _) in SOLVERS.items() if name != "lstsq" or not reproducible),
    ):
        tracemalloc.start()
        with batchlas.reproducible(reproducible):
            call(a, b)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak <= 6 * (a.nbytes + 2 * b.nbytes) + (1 << 20)


@pytest.mark.parametrize("columns", [1, 3])
@pytest.mark.parametrize("op", ["gesv", "posv"])
def test_the_ops_solve_with_a_shared_matrix_as_with_copies(mutable_kind, op, columns):
    put, get = mutable_kind.put, mutable_kind.get
    b = random((200, 14, columns), np.complex64)
    b[5, 2, 0], b[9, :, -1] = np.nan, 3e38
    for a in (positive((), 14, np.complex64) / 64, np.ones((14, 14), np.complex64)):
        results = []
        for matrices in (a, np.tile(a, (200, 1, 1))):
            x, pivots = put(b), put(np.zeros((200, 14), np.int32))
            given = (pivots,) if op == "gesv" else ()
            info = getattr(batchlas.ops, op)(put(matrices), put(b), *given, out=x)
            results.append((get(info), get(pivots), np.delete(get(x), [5, 9], 0)))
        np.testing.assert_equal(results[0][:2], results[1][:2])
        np.testing.assert_allclose(results[0][2], results[1][2], atol=1e-3)
        assert results[0][0][9] != 0


def test_the_ops_fold_a_shared_matrix(mutable_kind):
    put, get = mutable_kind.put, mutable_kind.get
    a, b = positive((), 5, np.complex128), random((300, 5, 1), np.complex128)
    x, y, z, rows = put(b), put(b), put(b), put(b.mT.copy())
    batchlas.ops.trsm(put(a), x, alpha=2, trans="C")
    assert_close(get(x), 2 * np.linalg.solve(adjoint(np.tril(a)), b))
    batchlas.ops.potrs(put(np.linalg.cholesky(a)), y)
    assert_close(get(y), np.linalg.solve(a, b))
    batchlas.ops.gemm(put(a), put(b), z, beta=3)
    assert_close(get(z), a @ b + 3 * b)
    batchlas.ops.gemm(put(b), put(a), rows, transA="C", beta=1)
    assert_close(get(rows), adjoint(b) @ a + b.mT)


def test_reproducible_bits_do_not_depend_on_sharing():
    a, b = invertible((), 12), random((300, 12, 1))
    with batchlas.reproducible():
        np.testing.assert_array_equal(linalg.solve(a, b)[7], linalg.solve(a, b[7]))


def test_a_shared_matrix_is_factorised_once(tmp_path):
    program = """
import numpy as np
from batchlas import linalg, ops
a, b = np.eye(40) * np.ones((3, 1, 1, 1)), np.ones((50, 40, 40))
linalg.solve(a, b), linalg.solve(a, b, assume_a="pos"), linalg.lstsq(a, b), linalg.eigh(b, b=a)
ops.gesv(a[0, 0], b, None, out=b.copy()), ops.posv(a[0, 0], b, out=b.copy())
"""
    path = tmp_path / "trace.json"
    run_python(program, BATCHLAS_KERNEL_TRACE="1", BATCHLAS_KERNEL_TRACE_PATH=str(path))
    calls = [json.dumps(event) for event in json.loads(path.read_text())["traceEvents"]]
    for op in ("getrf", "potrf", "gelss"):
        assert (found := [call for call in calls if f'"{op} ' in call])
        assert all(call.endswith(('batch=3"}}', 'batch=1"}}')) for call in found)
