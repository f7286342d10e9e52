"""Dask arrays give lazy Dask arrays."""

import os
import signal

import numpy as np
import pytest

import batchlas
from batchlas import linalg
from support import assert_close, make_kind, positive, random

da = pytest.importorskip("dask.array", reason="dask is not installed")

A, B = positive((5, 3), 4), random((3, 4, 2))


def band(a):
    return a[..., :2, :] + np.array([[100], [0]])


CALLS = {
    **dict.fromkeys("cholesky cond det eigh eigvalsh inv lu_factor matrix_norm".split(), lambda f, a: f(a)),  # noqa: SIM905
    **dict.fromkeys("matrix_rank pinv polar qr slogdet svd svdvals".split(), lambda f, a: f(a[..., :4])),  # noqa: SIM905
    **dict.fromkeys(["solve_triangular", "matmul"], lambda f, a: f(a, B)),
    "solve": lambda f, a: f(b=[1, 2, 3, 4], a=a, assume_a="pos"),
    **dict.fromkeys(["cholesky_inverse", "lu"], lambda f, a: f(a)),
    **dict.fromkeys(["eig", "eigvals"], lambda f, a: f(a, keep_complex=True)),
    **dict.fromkeys(["ldl", "inertia", "pivoted_cholesky"], lambda f, a: f(a)),
    "cholesky_update": lambda f, a: f(a, B),
    "schur": lambda f, a: f(a, "complex", sort="iuc"),
    "hessenberg": lambda f, a: f(a, calc_q=True),
    "cho_factor": lambda f, a: f(a, lower=True)[0],
    "matrix_power": lambda f, a: f(a, -3),
    "norm": lambda f, a: f(a, 1, (3, 0), keepdims=True),
    "vector_norm": lambda f, a: f(a, axis=(1, 2), ord=3),
    "lstsq": lambda f, a: f(a[..., :2], B),
    "lu_solve": lambda f, a: f(linalg.lu_factor(a), B, 1),
    "cho_solve": lambda f, a: f((linalg.cholesky(a), True), B[0, :, 0]),
    "eigh_tridiagonal": lambda f, a: f(a[..., 0], a[0, :, 1:, 1]),
    "expm": lambda f, a: f(a),
    **dict.fromkeys(["sqrtm", "logm"], lambda f, a: f(a + 0j)),
    "solve_sylvester": lambda f, a: f(a, A[0, 0, :2, :2], B),
    **dict.fromkeys(["solve_continuous_lyapunov", "solve_discrete_lyapunov"], lambda f, a: f(2 * a, A[0])),
    "solve_banded": lambda f, a: f((1, 2), a, B),
    "solveh_banded": lambda f, a: f(band(a), B[0, :, 0], lower=True),
    "cholesky_banded": lambda f, a: f(band(a), lower=True),
    "cho_solve_banded": lambda f, a: f((band(a), True), B),
    "solve_block_tridiagonal": lambda f, a: f(np.stack([a] * 3, -3), np.stack([a / 100] * 2, -3), B),
    "hermitian_function": lambda f, a: f(a, "log"),
}


def test_every_function_is_covered():
    assert set(CALLS) == {name for name in linalg.__all__ if name.islower()}


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("part", [np.s_[:], np.s_[:1, :1]])
def test_results_are_those_of_the_whole_stack(name, part):
    with batchlas.reproducible():
        eager, lazy = (CALLS[name](getattr(linalg, name), a[part]) for a in (A, da.from_array(A, (2, 2, 3, 4))))
    assert type(lazy) is (type(eager) if isinstance(eager, tuple) else da.Array)
    for wanted, found in zip(*(x if isinstance(x, tuple) else (x,) for x in (eager, lazy)), strict=True):
        assert (found.shape, found.dtype) == (wanted.shape, wanted.dtype)
        np.testing.assert_allclose(found.compute(), wanted, rtol=0, atol=1e-13 * abs(wanted).max())


def test_one_matrix_and_vectors():
    a = da.from_array(A[0, 0], 2)
    assert_close(linalg.inv(a).compute(), np.linalg.inv(A[0, 0]))
    assert_close(linalg.matmul(a[0], a[1]).compute(), A[0, 0, 0] @ A[0, 0, 1], order=4)
    assert linalg.lstsq(a[:, :2] * 0, a[0])[1].compute().shape == (1,)


def test_nothing_is_computed_early_but_bad_arguments_raise_at_once():
    a = da.from_array(A, (2, 3, 4, 4)).map_blocks(lambda _: 1 / 0, meta=A[:0])
    assert linalg.eigh(a).eigenvalues.chunks == ((2, 2, 1), (3,), (4,))
    with pytest.raises(batchlas.LinAlgError, match="must be square"):
        linalg.inv(a[..., :3])
    with pytest.raises(ValueError, match="solve: the batches"):
        linalg.solve(a, B[:2])


def test_a_failed_item_has_its_index_in_the_whole_stack():
    a = A.copy()
    a[3, 2] = 1
    lazy = da.from_array(a, (2, 2, 4, 4))
    with pytest.raises(batchlas.LinAlgError, match=r"at \(3, 2\) \(info 2\)"):
        linalg.cholesky(lazy).compute()
    assert np.argwhere(np.isnan(linalg.inv(lazy, check=False).compute()).any((-1, -2))).tolist() == [[3, 2]]


def test_cupy_chunks():
    kind = make_kind("cupy")
    found = linalg.inv(da.from_array(A, (2, 3, 4, 4)).map_blocks(kind.module.asarray)).compute()
    assert_close(kind.same(found, kind.put(A)), np.linalg.inv(A))


def test_a_cluster_survives_a_killed_worker(tmp_path):
    distributed = pytest.importorskip("distributed", reason="distributed is not installed")
    a, mark = positive((64,), 6), tmp_path / "killed"

    def die_once(chunk, block_id=None):
        if block_id[0] == 5 and not mark.exists():
            mark.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return chunk

    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options, local_directory=str(tmp_path)) as cluster, distributed.Client(cluster):
        lazy = da.from_array(a, (8, 6, 6)).map_blocks(die_once, meta=a[:0])
        assert_close(linalg.eigvalsh(lazy).compute(), np.linalg.eigvalsh(a))
        assert mark.exists()
        a[43] = 0
        with pytest.raises(batchlas.LinAlgError, match=r"at 43 \(info 1\)") as caught:
            linalg.inv(da.from_array(a, (8, 6, 6))).compute()
        assert caught.value.indices.tolist() == [[43]]
