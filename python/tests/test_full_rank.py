"""Least squares that needs no SVD, and singular values that are computed only when they are read."""

import copy
import pickle

import numpy as np
import pytest

from batchlas import linalg
from batchlas.linalg import _singular
from support import DTYPES, assert_close, random, wide


@pytest.fixture
def decompositions(monkeypatch):
    calls, svdvals = [], _singular.svdvals
    monkeypatch.setattr(_singular, "svdvals", lambda a, **options: calls.append(a) or svdvals(a, **options))
    return calls


def test_the_values_wait_until_they_are_read(mutable_kind, decompositions):
    a, b = random((3, 30, 12)), random((3, 30, 2), seed=1)
    given = mutable_kind.put(a.copy())
    result = linalg.lstsq(given, mutable_kind.put(b))
    assert_close(mutable_kind.get(result[0]), np.linalg.pinv(a) @ b)
    assert (len(result), len(result[:3]), result[-2].shape, decompositions) == (4, 3, (3,), [])
    given *= 0
    *_, s = result
    assert_close(mutable_kind.get(s), np.linalg.svdvals(a))
    assert result[3] is s
    assert len(decompositions) == 1


def test_a_deferred_result_is_a_tuple():
    a, b = random((10, 10), np.float32), random((2, 10, 1))
    expected = np.broadcast_to(np.linalg.svdvals(wide(a)), (2, 10))
    for read in (tuple, list, copy.copy, lambda r: pickle.loads(pickle.dumps(r)), lambda r: (1,) + r, lambda r: r + r):  # noqa: RUF005, S301
        assert_close(read(linalg.lstsq(a, b))[-1], expected, np.float64)
    result = linalg.lstsq(a, b)
    assert isinstance(result, tuple)
    assert repr(result) == repr(tuple(result))
    with pytest.raises(IndexError):
        result[4]


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(("m", "n"), [(20, 9), (9, 20), (12, 12)])
def test_sides_of_a_shared_matrix_do_not_affect_each_other(kind, dtype, m, n):
    a = random((m, n), dtype) + 8 * np.eye(m, n, dtype=dtype)
    b, limits = random((5, m, 1), dtype, 1), np.finfo(dtype)
    scales = np.array([1, limits.max / 64, limits.tiny * 2**20, np.nan, 0], limits.dtype)[:, None, None]
    x, residuals, rank, _ = map(kind.get, linalg.lstsq(kind.put(a), kind.put(b * scales), check=False))
    clean = kind.get(linalg.lstsq(kind.put(a), kind.put(b), check=False)[0])
    assert_close(clean, np.linalg.pinv(wide(a)) @ b, dtype)
    assert (x[0] == clean[0]).all()
    assert_close(x[1:3] / scales[1:3], clean[1:3], dtype)
    assert np.isnan(x[3]).all()
    assert (x[4] == 0).all()
    assert rank.tolist() == [min(m, n)] * 3 + [0, min(m, n)]
    if m > n:
        assert_close(residuals[0], (abs(wide(a) @ clean[0] - b[0]) ** 2).sum(0), limits.dtype)


def test_deferred_values_have_a_gradient_wherever_they_are_read():
    torch = pytest.importorskip("torch")
    a = torch.tensor(random((12, 10)), requires_grad=True)
    result = linalg.lstsq(a, torch.tensor(random(12)))
    with torch.no_grad():
        s = result[3]
    u, _, vh = np.linalg.svd(a.numpy(force=True), full_matrices=False)
    assert_close(torch.autograd.grad(s.sum(), a)[0], u @ vh)


def test_a_deferred_result_can_be_rebuilt_by_its_type():
    result = linalg.lstsq(random((12, 10)), random(12))
    assert type(result)(iter(result))[3] is type(result)(*result)[3] is result[3]


def test_an_empty_batch_has_no_values_to_fail():
    assert linalg.lstsq(np.full((12, 10), np.nan), np.ones((0, 12, 1)))[3].shape == (0, 10)


@pytest.mark.parametrize("way", ["hook", "checkpoint", "inference"])
def test_the_values_pass_through_pytorch(way):
    torch, checkpoints = pytest.importorskip("torch"), pytest.importorskip("torch.utils.checkpoint")
    a, b = torch.tensor(random((12, 10)), requires_grad=True), torch.tensor(random(12))
    module = torch.nn.Module()
    module.forward = linalg.lstsq
    if way == "hook":
        module.register_full_backward_hook(lambda *_: None)
    result = checkpoints.checkpoint(module, a, b, use_reentrant=True) if way == "checkpoint" else module(a, b)
    with torch.inference_mode(way == "inference"):
        s = result[3]
    s.sum().backward()
    u, _, vh = np.linalg.svd(a.numpy(force=True), full_matrices=False)
    assert_close(a.grad, u @ vh)


def test_a_trace_drops_the_values_that_it_does_not_use():
    jax = pytest.importorskip("jax")
    a, b = random((2, 6, 3), np.float32), random((2, 6, 1), np.float32)
    b[1] = np.nan

    def calls(index):
        return (
            jax.jit(lambda a, b: linalg.lstsq(a, b)[index]).lower(a, b).compile().as_text().count("custom_call_target")
        )

    assert (calls(0), calls(3)) == (1, 2)
    s = jax.jit(linalg.lstsq)(a, b)[3]
    assert_close(s[0], np.linalg.svdvals(a[0]))
    assert np.isnan(s[1]).all()
