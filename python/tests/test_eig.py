"""eig and eigvals of general matrices."""

import math

import numpy as np
import pytest

from batchlas import linalg, ops
from support import DTYPES, adjoint, make_kind, random, wide


def ratio(a, w, v):
    """LAPACK's, for the worst item."""
    norm = lambda x: abs(x).sum(-2).max(-1)  # noqa: E731
    residual = wide(a) @ v - wide(v) * w[..., None, :]
    return (norm(residual) / (norm(wide(a)) * norm(v) * a.shape[-1] * np.finfo(a.dtype).eps / 2)).max()


def distance(w, expected):
    """The largest relative one from an expected value to the nearest that was found."""
    return (abs(w[..., None] - expected[..., None, :]).min(-2) / abs(expected)).max()


@pytest.mark.parametrize(("dtype", "order"), list(zip(DTYPES, [3, 20, 7, 40], strict=True)))
def test_both_sides(kind, dtype, order):
    a = random((2, 3, order, order), dtype)
    given = kind.put(a)
    w, left, right = (kind.same(x, given) for x in linalg.eig(given, left=True))
    assert w.dtype == left.dtype == right.dtype == np.promote_types(dtype, np.complex64)
    assert max(ratio(a, w, right), ratio(adjoint(a), w.conj(), left)) < 30
    expected = np.linalg.eigvals(wide(a))
    assert max(distance(x, expected) for x in (w, kind.get(linalg.eigvals(given)))) < np.finfo(dtype).eps ** 0.6


def test_numpy_s_rule_for_types():
    real, turn = np.array([[2, 1], [0, 3]], np.float32), np.array([[0, -1], [1, 0]], np.float32)
    assert [x.dtype for x in linalg.eig(real)] == [np.float32] * 2
    assert linalg.eigvals(real).tolist() == [2, 3]
    assert linalg.eigvals(np.stack([real, turn])).tolist() == [[2, 3], [1j, -1j]]
    assert (
        linalg.eigvals(real.astype(np.complex64)).dtype == linalg.eigvals(real, keep_complex=True).dtype == np.complex64
    )
    assert [x.dtype for x in linalg.eigvals([real[:1, :1], turn])] == [np.float32, np.complex64]
    assert linalg.eigvals([[1, 2], [2, 1]]).dtype == np.float64


def test_a_traced_stack_is_always_complex():
    jax = make_kind("jax_cpu").module
    w, v = jax.jit(jax.vmap(linalg.eig))(np.eye(3)[None] * 2)
    assert w.tolist() == [[2 + 0j] * 3] and w.dtype == v.dtype == np.complex128


def test_a_failed_item_is_named_and_alone(kind):
    a = random((5, 4, 4))
    clean = kind.get(linalg.eig(kind.put(a)).eigenvectors)
    a[3, 1, 2] = math.inf
    with pytest.raises(linalg.LinAlgError, match=r"eig: Input is not finite.*at 3"):
        linalg.eig(kind.put(a))
    v = kind.get(linalg.eig(kind.put(a), check=False).eigenvectors)
    assert np.isnan(v[3]).all() and (np.delete(v, 3, 0) == np.delete(clean, 3, 0)).all()


@pytest.mark.parametrize("order", [3, 12, 50])
def test_balancing_recovers_a_badly_scaled_similarity(device, order):
    b, d = random((4, order, order)), np.geomspace(1, 1e120, order)[np.random.default_rng(0).permutation(order)]
    a = b * d / d[:, None]
    w, v = linalg.eig(a, device=device)
    assert max(distance(x, np.linalg.eigvals(b)) for x in (w, linalg.eigvals(a, device=device))) < 1e-11
    assert ratio(a, w, v) < 30


@pytest.mark.parametrize("order", [4, 8, 40])
def test_scaling_harms_no_vector_of_a_graded_matrix(device, order):
    """LAPACK's own ratio is above 30 in a quarter of these."""
    a = random((60, order, order)) * 10 ** np.random.default_rng(0).uniform(-5, 5, (60, order, 1))
    w, left, right = linalg.eig(a, left=True, device=device)
    assert max(ratio(a, w, right), ratio(a.mT, w.conj(), left)) < 30


def test_isolated_values_are_exact_at_any_scale(device):
    values = np.array([1e200, -3.0, 1e-200, 0.0, 7e-20])
    triangle, order = np.diag(values) + np.triu(np.ones((5, 5)), 1), [3, 0, 4, 1, 2]
    assert linalg.eigvals(triangle, device=device).tolist() == values.tolist()
    assert sorted(linalg.eigvals(triangle[order][:, order], device=device)) == sorted(values)


@pytest.mark.parametrize(("dtype", "order"), list(zip(DTYPES, [9, 2, 35, 6], strict=True)))
def test_pencils(device, dtype, order):
    a, b = random((2, 7, order, order), dtype)
    a[0] *= 1e20
    b[0] /= 1e20
    b[1, :, order // 2 :] = 0
    a[2], b[2] = np.roll(np.eye(order), 1, 0), np.eye(order)
    a[3], b[4] = b[3], np.eye(order, k=1)
    a[5, 0] = b[5, 0] = 0
    a[6, 0, 0] = math.nan
    w, left, right = linalg.eig(a, b, left=True, homogeneous_eigvals=True, check=False, device=device)
    assert all(np.isnan(x[6]).all() for x in (w, left, right))
    a, b, w, left, right = (wide(x[:6]) for x in (a, b, w, left, right))
    alpha, beta, sizes = w[:, :1], w[:, 1:], [np.linalg.norm(x, 1, (1, 2), keepdims=True) for x in (a, b)]
    bound = 15 * order * np.finfo(dtype).eps * (abs(beta) * sizes[0] + abs(alpha) * sizes[1])
    assert (abs(a @ right * beta - b @ right * alpha) <= bound).all()
    assert (abs(a.mT @ left.conj() * beta - b.mT @ left.conj() * alpha) <= bound).all()
    np.testing.assert_allclose(np.linalg.norm(right, axis=1), 1, rtol=1e-5)
    assert (beta[1] == 0).sum() == order - order // 2 and np.linalg.cond(right[3]) < 1e4
    assert distance(alpha[2] / beta[2], np.exp(2j * np.pi * np.arange(order) / order)) < 1e-4


def test_pencils_in_lists_and_their_refusals(kind):
    a, b = [np.array([[1.0, 2], [3, 4]]), np.array([[6.0]])], [np.array([[1.0, 0], [0, 0]]), np.array([[2.0]])]
    first, second = map(kind.get, linalg.eigvals(list(map(kind.put, a)), list(map(kind.put, b))))
    assert sorted(first.real) == pytest.approx([-0.5, math.inf]) and second == 3
    with pytest.raises(ValueError, match="sizes does not go with b"):
        linalg.eig(a[0][None], b[0], sizes=[1])
    with pytest.raises(linalg.LinAlgError, match="not finite"):
        linalg.eig(a[0], b[0] + math.inf)


def test_gebal_finds_the_scales():
    b, d = np.ones((4, 4)), 2.0 ** np.array([0, 40, -30, 10])
    a, scale, rows = b * d[:, None] / d, np.empty(4), np.empty(4, np.int32)
    ops.gebal(a, scale, rows)
    assert rows.tolist() == [1, 2, 3, 4] and a.min() >= 1 / 8 and a.max() <= 8
    assert (a == d[:, None] / d * scale / scale[:, None]).all()


@pytest.mark.parametrize("loss", [lambda w, v: w.real[0], lambda w, v: v[0, 1].real])
@pytest.mark.parametrize("rows", [[[1, 0], [0, 1]], [[1, 1], [0, 1]], [[3, 4], [-1, -1]]])
def test_an_equal_value_has_no_finite_derivative(loss, rows):
    torch = make_kind("torch_cpu").module
    a = torch.tensor(rows, dtype=torch.float64, requires_grad=True)
    assert not torch.autograd.grad(loss(*linalg.eig(a)), a)[0].isfinite().any()
    assert not torch.func.jvp(lambda a: loss(*linalg.eig(a)), (a.detach(),), (torch.ones_like(a),))[1].isfinite()


@pytest.mark.parametrize("values", [linalg.eigvals, lambda a: linalg.eig(a)[0]])
def test_a_loss_that_treats_equal_values_alike_has_its_gradient(values):
    torch, s = make_kind("torch_cpu").module, random((4, 4))
    for a in (np.eye(4), s * [1, 1, -2, 1] @ np.linalg.inv(s)):
        given = torch.tensor(a, requires_grad=True)
        (slope,) = torch.autograd.grad((values(given) ** 3).sum().real, given)
        np.testing.assert_allclose(slope, 3 * (a @ a).T, rtol=0, atol=1e-11)


@pytest.mark.parametrize("hidden", [False, True])
def test_a_vector_beside_a_jordan_block_has_no_wrong_derivative(hidden):
    torch, s, way = make_kind("torch_cpu").module, random((3, 3)) if hidden else np.eye(3), random((3, 3), seed=1)
    a = torch.tensor(s @ [[1, 1, 1], [0, 1, 2], [0, 0, 3]] @ np.linalg.inv(s), requires_grad=True)

    def loss(a):
        w, v = linalg.eig(a)
        return v[0, w.real.argmax()].real

    slope = (torch.autograd.grad(loss(a), a)[0].numpy() * way).sum()
    expected = (loss(a + 1e-6 * torch.tensor(way)) - loss(a - 1e-6 * torch.tensor(way))).item() / 2e-6
    assert slope == pytest.approx(expected, rel=1e-5) or (np.isnan(slope) and not hidden)


def test_an_item_that_the_loss_leaves_out_spoils_nothing():
    torch = make_kind("torch_cpu").module
    a = torch.tensor(np.stack([random((3, 3)), np.full((3, 3), math.nan), np.eye(3, k=1)]), requires_grad=True)
    (slope,) = torch.autograd.grad((linalg.eigvals(a, check=False)[0] ** 2).sum().real, a)
    torch.testing.assert_close(slope, torch.cat([2 * a[:1].mT, torch.zeros_like(a[1:])]))


def test_under_the_hook_of_pytorch(device):
    kind = make_kind("torch_cpu" if device == "cpu" else "torch_cuda")
    import batchlas.torch

    torch, a = kind.module, kind.put(random((3, 5, 5))).requires_grad_()
    with batchlas.torch.enabled(only_faster=False):
        (slope,) = torch.autograd.grad((torch.linalg.eigvals(a) ** 2).sum().real, a)
        radius = torch.linalg.eigvals(a.detach()).abs().amax(-1)
    assert {"linalg_eig", "_linalg_eigvals"} <= set(batchlas.torch.report().taken)
    torch.testing.assert_close((slope, radius), (2 * a.mT, torch.linalg.eigvals(a).abs().amax(-1)))
