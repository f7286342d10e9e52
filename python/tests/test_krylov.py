"""``cg``, ``bicgstab`` and ``gmres`` of ``batchlas.sparse``. test_krylov_gradients.py has their derivatives."""

import os
from pathlib import Path

import numpy as np
import pytest

import batchlas
from batchlas import sparse
from support import DTYPES, random, wide

scipy_sparse = pytest.importorskip("scipy.sparse")
scipy_solvers = pytest.importorskip("scipy.sparse.linalg")

SOLVERS = [sparse.cg, sparse.bicgstab, sparse.gmres]
each_solver = pytest.mark.parametrize("solver", SOLVERS)


def definite(n, dtype=np.float64, seed=0):
    """With a pattern of its own."""
    rng = np.random.default_rng(seed)
    a = scipy_sparse.coo_array((random(3 * n, dtype, seed), rng.integers(0, n, (2, 3 * n))), shape=(n, n))
    a = a + a.conj().T
    return (a + scipy_sparse.diags_array(abs(a).sum(1) + rng.uniform(0.1, 1, n))).astype(dtype).tocsr()


def chain(n):
    return scipy_sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(n, n)).tocsr()


def residual(a, b, x):
    return np.linalg.norm(b - a @ wide(np.asarray(x)))


def assert_solved(a, b, x):
    """Only rounding is left."""
    assert residual(a, b, x) <= 6 * np.finfo(x.dtype).eps * np.linalg.norm(abs(a) @ abs(wide(x)))


@each_solver
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("m", [None, "jacobi", "iluk"])
def test_each_item_is_solved_as_far_as_its_type_resolves(solver, dtype, m, device):
    items, b = [definite(60, dtype, seed) for seed in range(3)], random((3, 60), dtype)
    found = solver(items, b, M=m, full_output=True, device=device)
    assert found.x.dtype == dtype and not found.info.any() and (found.iterations > 2).all()
    for a, side, x, reported in zip(items, b, found.x, found.residual, strict=True):
        assert_solved(a, side, x)
        if np.finfo(dtype).bits == 32:
            assert reported == pytest.approx(residual(a, side, x), rel=1e-4)


@each_solver
def test_results_are_of_the_kind_of_b(solver, kind):
    items, b = [definite(20, seed=seed) for seed in range(3)], random((3, 20))
    given = kind.put(b)
    found = solver(sparse.CsrBatch(items), given, kind.put(b[0]), M="iluk", full_output=True)
    x, info, iterations, _, status = (kind.same(part, given) for part in found)
    assert not info.any() and not status.any() and iterations.dtype == np.int32
    for item in zip(items, b, x, strict=True):
        assert_solved(*item)
    np.testing.assert_array_equal(kind.get(given), b)


@each_solver
def test_the_iterations_are_scipy_s(solver):
    a, b, calls = definite(300), random(300), []
    extra = {"callback_type": "pr_norm"} if solver is sparse.gmres else {}
    getattr(scipy_solvers, solver.__name__)(a, b, rtol=1e-8, callback=calls.append, **extra)
    found = solver(a, b, rtol=1e-8, full_output=True)
    assert found.info == 0 and abs(found.iterations - len(calls)) <= 1
    assert 1e-10 < residual(a, b, found.x) / np.linalg.norm(b) <= 1e-8
    assert 1e-5 < solver(a, b, atol=1e-3, full_output=True).residual <= 1e-3


@each_solver
def test_batches_broadcast(solver, device):
    items, b = [definite(9, seed=seed) for seed in range(3)], random((2, 3, 9))
    dense = np.stack([a.toarray() for a in items])
    for a, matrices, sides in ((items, dense, b), (items[0], dense[0], b), (items, dense, b[0, 0]), (dense, dense, b)):
        x, info = solver(a, sides, M="iluk", device=device)
        np.testing.assert_allclose(x, np.linalg.solve(matrices, sides[..., None])[..., 0], atol=1e-13)
        assert info.shape == x.shape[:-1]
    assert solver(items[0], b[0, 0, :, None].view(np.matrix)).x.shape == (9,)
    assert solver(items[0], np.zeros((0, 9))).x.shape == (0, 9)
    assert solver(scipy_sparse.csr_array((0, 0)), np.zeros(0)).info == 0


@each_solver
@pytest.mark.parametrize("m", [None, "iluk", "list"])
def test_a_list_may_have_any_orders(solver, m, kind):
    items = [definite(n, seed=n) for n in (5, 40, 7, 1, 33)]
    sides = [random(a.shape[0]) for a in items]
    m = (
        sparse.iluk(items, device=sparse.CsrBatch.from_pattern(chain(1), kind.put(np.ones(1))).device)
        if m == "list"
        else m
    )
    x, info = solver(items, [kind.put(b) for b in sides], M=m)
    assert kind.get(info).tolist() == [0] * 5
    for a, b, solution in zip(items, sides, x, strict=True):
        assert_solved(a, b, kind.get(solution))


def test_failures_have_scipy_s_codes_and_leave_the_others_alone(device):
    good, b = chain(50), random((5, 50))
    items = [good, good - scipy_sparse.eye_array(50), good * np.nan, good * 1e-300, 3 * scipy_sparse.eye_array(50)]
    b[3] *= 1e300
    found = sparse.cg(items, b, full_output=True, device=device)
    assert (found.info.tolist(), found.status.tolist()) == ([0, -11, -1, -2, 0], [0, 4, -1, -2, 0])
    assert np.isnan(found.x[2:4]).all() and np.isfinite(found.x[1]).all()
    np.testing.assert_array_equal(found.x[0], sparse.cg([good] * 5, b, device=device).x[0])
    assert sparse.cg(items, b, maxiter=7, device=device).info[[0, 4]].tolist() == [7, 0]
    assert sparse.gmres(good, b[0], maxiter=3, restart=4, full_output=True, device=device)[1:3] == (3, 12)
    with pytest.raises(batchlas.LinAlgError, match=r"cg: .* not definite.*at 1 \(info 4\); Input is not finite"):
        sparse.cg(items, b, check=True, device=device)


@each_solver
def test_a_callback_sees_the_iterates(solver):
    a, b, seen = chain(60), random(60), []
    options = {"restart": 3, "callback_type": "x"} if solver is sparse.gmres else {}
    assert solver(a, b, M="jacobi", maxiter=4, callback=seen.append, **options).info == len(seen) == 4
    options.pop("callback_type", None)
    for count, x in enumerate(seen, 1):
        np.testing.assert_allclose(x, solver(a, b, M="jacobi", maxiter=count, **options).x, atol=1e-11)


@each_solver
@pytest.mark.parametrize("dtype", DTYPES)
def test_operators_are_applied_on_the_host(solver, dtype):
    a, b = definite(80, dtype), random(80, dtype)
    for m in (None, scipy_sparse.diags_array(1 / a.diagonal()), lambda x: x / 2, sparse.iluk(a)):
        x, info = solver(scipy_solvers.aslinearoperator(a), b, M=m if not isinstance(m, sparse.Ilu) else None)
        assert info == 0 and x.dtype == dtype
        assert residual(a, b, x) <= 100 * np.finfo(dtype).eps * np.linalg.norm(b)
        assert solver(a, b, "Mb", M=m).info == 0
    assert solver(scipy_solvers.aslinearoperator(a * np.nan), b, b).info == -1
    with pytest.raises(ZeroDivisionError):
        solver(scipy_solvers.LinearOperator(a.shape, lambda x: 1 / 0, dtype=dtype), b)


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((chain(4)[:3], np.ones(3)), {}, "must be square"),
        ((chain(4), np.ones(5)), {}, r"b has the shape \(5,\), but needs"),
        ((chain(4), np.ones(4), np.ones(3)), {}, r"x0 has the shape \(3,\)"),
        (([chain(4)] * 2, np.ones((3, 4))), {}, "broadcast"),
        (([chain(4), chain(3)], [np.ones(4)]), {}, "b has 1 items, but A has 2"),
        (([chain(4), chain(3)], [np.ones(4)] * 2), {}, r"item 1: b has the shape \(4,\)"),
        ((chain(4), np.ones(4)), {"rtol": np.nan}, "rtol is nan"),
        ((chain(4), np.ones(4)), {"maxiter": 0}, "maxiter is 0"),
        ((chain(4), np.ones(4)), {"M": "amg"}, "M is 'amg'"),
        ((chain(4), np.ones(4)), {"M": np.eye(3)}, r"M has the shape \(3, 3\)"),
    ],
)
def test_bad_arguments_are_named(arguments, options, message):
    with pytest.raises(ValueError, match=message):
        sparse.bicgstab(*arguments, **options)


def public_matrix(name):
    if "BATCHLAS_TEST_DATA" not in os.environ:
        pytest.skip("BATCHLAS_TEST_DATA names no folder of outside data")
    return (
        pytest.importorskip("scipy.io").mmread(Path(os.environ["BATCHLAS_TEST_DATA"]) / "mtx" / f"{name}.mtx").tocsr()
    )


@pytest.mark.parametrize(
    ("name", "solver", "options"),
    [
        *((name, sparse.cg, {"M": m}) for name in ("494_bus", "LFAT5") for m in (None, "jacobi")),
        ("494_bus", sparse.cg, {"M": "iluk"}),
        *((name, solver, {}) for name in ("cage5", "young1c") for solver in SOLVERS[1:]),
        *((name, solver, {"M": "iluk"}) for name in ("cage5", "young1c") for solver in SOLVERS[1:]),
        ("494_bus", sparse.bicgstab, {"M": "iluk"}),
        ("west0067", sparse.gmres, {"restart": 67}),
        ("west0479", sparse.gmres, {"restart": 479}),
    ],
)
def test_public_matrices_are_solved(name, solver, options, device):
    a = public_matrix(name)
    b = a @ random(a.shape[0], a.dtype)
    x, info = solver(a, b, **options, device=device)
    assert info == 0
    assert_solved(a, b, x)


def test_indefinite_factors_of_a_definite_matrix_fail_in_cg(device):
    a = public_matrix("LFAT5")
    assert np.linalg.eigvalsh(sparse.iluk(a).solve(np.eye(14)))[0] < 0
    assert sparse.cg(a, a @ random(14), M="iluk", device=device).info == -11


@each_solver
@pytest.mark.parametrize("name", ["494_bus", "GD06_theory", "Ragusa16", "karate", "west0067", "west0479", "young1c"])
@pytest.mark.parametrize("m", [None, "jacobi", "iluk"])
def test_hard_public_matrices_never_succeed_falsely(solver, name, m, device):
    """They are indefinite, singular or badly conditioned, and have zeros on their diagonals."""
    a = public_matrix(name)
    a = a.astype(np.complex64 if a.dtype.kind == "c" else np.float32)
    b = random(a.shape[0], a.dtype)
    found = solver(a, b, rtol=1e-4, maxiter=300, M=m, full_output=True, device=device)
    assert found.residual == pytest.approx(residual(a, b, found.x), rel=1e-3)
    assert (found.info == 0) == (found.residual <= 1e-4 * np.linalg.norm(b))
