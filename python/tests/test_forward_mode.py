"""Forward mode under the frameworks' transforms, and hermitian_function with a callable."""

import os

import numpy as np
import pytest

import batchlas
from batchlas import linalg
from support import make_kind, positive, random


@pytest.fixture(params=["torch_cpu", "torch_cuda", "jax_cpu", "jax_cuda"])
def kind(request):
    kind = make_kind(request.param)
    is_jax = request.param.startswith("jax")
    kind.transforms = kind.module if is_jax else kind.module.func
    kind.xp, kind.jit = (kind.module.numpy, kind.module.jit) if is_jax else (kind.module, lambda f: f)
    return kind


@pytest.fixture(params=["torch_cpu", "torch_cuda"])
def tensors(request):
    return make_kind(request.param)


def assert_alike(kind, found, expected, tolerance=1e-9):
    np.testing.assert_allclose(kind.get(found), kind.get(expected), rtol=tolerance, atol=tolerance, equal_nan=False)


B = random((3, 4, 2))
CALLS = {
    "cholesky": linalg.cholesky,
    "cholesky_inverse": linalg.cholesky_inverse,
    "cholesky_update": lambda a, **how: linalg.cholesky_update(a, a[..., :2], **how),
    "pivoted_cholesky": lambda a, **how: linalg.pivoted_cholesky(a, 2, **how).factor,
    "ldl": lambda a, **how: linalg.ldl(a, **how)[0],
    "qr pivoting": lambda a, **how: linalg.qr(a, pivoting=True, **how)[0],
    "solve symmetric": lambda a, **how: linalg.solve(a, a[..., :2], assume_a="sym", **how),
    "solve": lambda a, **how: linalg.solve(a, a[..., :2], **how),
    "lu_solve": lambda a, **how: linalg.lu_solve(linalg.lu_factor(a, **how), a[..., :2] ** 2, 1, **how),
    "lu": lambda a, **how: linalg.lu(a, True, **how)[0],
    "matmul": lambda a, **how: linalg.matmul(a, a, **how),
    "matrix_power": lambda a, **how: linalg.matrix_power(a, -3, **how),
    "det": linalg.det,
    "cond": linalg.cond,
    "vector_norm": lambda a, **how: linalg.vector_norm(a[:, 0], axis=1, ord=0.5, **how),
    "qr": lambda a, **how: linalg.qr(a, **how).Q,
    "eigh": lambda a, **how: linalg.eigh(a, subset_by_index=(0, 1), **how)[1],
    "eigh_tridiagonal": lambda a, **how: linalg.eigh_tridiagonal(a[:, 0], a[:, 1, 1:], **how)[1],
    "hermitian_function": lambda a, **how: linalg.hermitian_function(a, "log", **how),
    "callable": lambda a, **how: linalg.hermitian_function(a, lambda w: 1 / w, **how),
    "svd": lambda a, **how: linalg.svd(a, **how).Vh,
    "polar": lambda a, **how: linalg.polar(a, **how)[1],
    "pinv": linalg.pinv,
    "lstsq": lambda a, **how: linalg.lstsq(a, a[..., :2] ** 2, **how)[0],
}
RECTANGLES = "lu", "qr", "polar", "pinv"


@pytest.mark.parametrize("name", CALLS)
def test_both_modes_give_one_jacobian(tensors, name):
    func, a = tensors.module.func, tensors.put(positive((3,), 4) + 0.1 * random((3, 4, 4)))
    for how in ({}, {"sizes": [4, 2, 3]}, {"sizes": ([4, 2, 3], [3, 4, 3])})[: 2 + (name in RECTANGLES)]:
        forward, reverse = (mode(lambda a, how=how: CALLS[name](a, **how))(a) for mode in (func.jacfwd, func.jacrev))
        assert_alike(tensors, forward, reverse)


def test_a_jacobian_in_a_shared_operand(kind):
    a, b = kind.put(positive((), 4)), kind.put(B)
    found = kind.jit(kind.transforms.jacfwd(linalg.solve, (0, 1)))(a, b)
    expected = kind.jit(kind.transforms.jacrev(lambda a, b: kind.xp.linalg.inv(a) @ b, (0, 1)))(a, b)
    for pair in zip(found, expected, strict=True):
        assert_alike(kind, *pair)


def test_directions_of_a_long_batch(tensors):
    """Each is then a call of its own."""
    a, func = tensors.put(positive((5000,), 8)), tensors.module.func
    found, expected = (
        func.jacfwd(lambda p, f=f: f(a + p.diag()))(a[0, 0] ** 2)
        for f in (linalg.cholesky, tensors.module.linalg.cholesky)
    )
    assert_alike(tensors, found, expected)


def test_hessians_under_vmap(kind):
    def likelihood(library):
        def value(x):
            covariance = x @ x.mT
            return (library.solve(covariance, x[:, 0]) ** 2).sum() + library.slogdet(covariance)[1]

        return value

    x, t = kind.put(random((2, 3, 4))), kind.transforms
    expected = kind.jit(t.vmap(t.jacrev(t.jacrev(likelihood(kind.xp.linalg)))))(x)
    assert_alike(kind, kind.jit(t.vmap(t.hessian(likelihood(linalg))))(x), expected)
    assert_alike(kind, kind.jit(t.vmap(t.jacfwd(t.jacfwd(likelihood(linalg)))))(x), expected)


@pytest.mark.parametrize("name", ["solve", "eigh", "lu", "det", "callable"])
def test_pytorch_s_own_checks(tensors, name):
    """They use forward_ad, also over a backward pass, and the older form of vmap."""
    a = tensors.put(positive((2,), 3) + 0.1 * random((2, 3, 3))).requires_grad_()
    checks = tensors.module.autograd
    assert checks.gradcheck(CALLS[name], a, check_forward_ad=True, check_batched_forward_grad=True, fast_mode=True)
    assert checks.gradgradcheck(CALLS[name], a, check_fwd_over_rev=True, fast_mode=True)


def test_what_has_no_derivative_is_nan(kind):
    def tangents(function, a):
        a = kind.put(np.array(a, float))
        found = kind.jit(lambda a, way: kind.transforms.jvp(function, (a,), (way,))[1])(a, kind.put(random(a.shape)))
        return [np.isnan(kind.get(x)) for x in (found if isinstance(found, tuple) else (found,))]

    values, vectors = tangents(linalg.eigh, np.diag([1, 1, 2]))
    assert values.tolist() == [True, True, False] and (vectors == values).all()
    (factors,) = tangents(lambda a: linalg.cholesky(a, check=False), [[[1]], [[-1]]])
    assert factors.ravel().tolist() == [False, True]
    q, r = tangents(lambda a: linalg.qr(a, "complete"), [[1, 2], [2, 4], [2, 4]])
    assert (q == [False, True, True]).all() and r.tolist() == [[False, False], [False, True], [False, False]]
    assert tangents(lambda a: linalg.vector_norm(a, axis=1, ord=0.5), [[1, 0], [1, 2]])[0].tolist() == [True, False]
    assert tangents(lambda a: linalg.hermitian_function(a, "sqrt"), np.diag([0, 1]))[0].all()
    assert tangents(lambda a: linalg.hermitian_function(a, kind.xp.sqrt), np.diag([0, 1]))[0].all()


def test_a_recorded_graph_refuses_tangents():
    torch = make_kind("torch_cpu").module
    a = torch.eye(3)
    graph = torch.fx.experimental.proxy_tensor.make_fx(lambda a: linalg.inv(a, check=False))(a)
    with pytest.raises((NotImplementedError, RuntimeError)):
        torch.func.jvp(graph, (a,), (a,))


def test_under_torch_compile():
    torch, a = make_kind("torch_cpu").module, make_kind("torch_cpu").put(positive((2,), 3))
    jacobian = torch.func.jacfwd(lambda a: linalg.solve(a, a[0] ** 2))
    torch.testing.assert_close(torch.compile(jacobian, backend="aot_eager", fullgraph=True)(a), jacobian(a))
    logarithm = torch.compile(lambda a: linalg.hermitian_function(2 * a, torch.log), backend="aot_eager")
    torch.testing.assert_close(logarithm(a), linalg.hermitian_function(2 * a, "log"))


def test_a_failed_item_of_a_mapped_list_is_named():
    kind = make_kind("torch_cpu")
    a = kind.put(np.array([np.eye(3), np.diag([1.0, 1, -1])]))
    with pytest.raises(batchlas.LinAlgError) as caught:
        kind.module.vmap(lambda a: linalg.cholesky([a[:2, :2], a]))(a)
    assert caught.value.info.tolist() == [[0, 0], [0, 3]]


def test_a_callable(kind):
    a = kind.put(positive((3,), 5, np.complex128))
    assert_alike(kind, linalg.hermitian_function(a, kind.xp.log, "U"), linalg.hermitian_function(a, "log"), 1e-13)
    turn = linalg.hermitian_function(a, lambda w: kind.xp.exp(1j * w))
    assert_alike(kind, turn @ turn.mT.conj(), kind.put(np.eye(5) + 0j * kind.get(a)), 1e-13)
    with pytest.raises(batchlas.LinAlgError, match="not finite at some eigenvalues") as caught:
        linalg.hermitian_function(kind.put(np.array([np.eye(2), -np.eye(2)])), kind.xp.log)
    assert caught.value.info.tolist() == [0, 2]
    with pytest.raises(ValueError, match="a number for each"):
        linalg.hermitian_function(a, lambda w: w.sum(-1))


@pytest.mark.parametrize("values", [(1, 1, 3), (1, 1 + 1e-9, 1 + 1e-4), (1e-17, 2e-17, 3e-17)])
def test_the_derivatives_of_a_callable_at_close_values(tensors, values):
    torch, q = tensors.module, np.linalg.qr(random((3, 3))).Q
    a, weights = tensors.put(q * values @ q.T), tensors.put(random((3, 3), seed=1))

    def derivatives(function):
        x = a.clone().requires_grad_()
        value = (linalg.hermitian_function(x, function) * weights).sum()
        for order in range(3):
            (slope,) = torch.autograd.grad(value, x, create_graph=order < 2)
            value = (slope * weights).sum()
            yield slope

    pairs = zip(derivatives(lambda w: w.exp() - 1), derivatives("exp"), (1e-9, 1e-6, 1e-3), strict=True)
    for found, expected, tolerance in pairs:
        assert_alike(tensors, found, expected, tolerance)


def test_the_parameters_of_a_callable(kind):
    t, weights = kind.transforms, kind.put(random((3, 3)))

    def loss(inside):
        def value(x):
            a, rate = x[:9].reshape(3, 3), x[9]
            found = linalg.hermitian_function(*((a, lambda w: kind.xp.exp(rate * w)) if inside else (rate * a, "exp")))
            return (found * weights).sum()

        return value

    x = kind.put(np.append(np.diag([1.0, 1, 2]), 0.7))
    # JAX takes ten seconds to compile the second derivatives.
    first_only = kind.module.__name__ == "jax" and not os.environ.get("BATCHLAS_TEST_ALL")
    slopes = [t.grad(loss(inside)) for inside in (True, False)]
    assert_alike(kind, *(kind.jit(slope if first_only else t.jacrev(slope))(x) for slope in slopes))


def test_a_callable_gives_no_wrong_derivative(tensors):
    torch = tensors.module
    a, rate = tensors.put(positive((), 3)).requires_grad_(), tensors.put(np.array(0.7)).requires_grad_()
    linalg.hermitian_function(a, lambda w: w.softmax(-1))[0, 0].backward()
    assert a.grad.isnan().any()
    for order in ((a, a, rate), (rate, a, a)):
        value = linalg.hermitian_function(a, lambda w: (rate * w).exp())
        for x in order:
            (value,) = torch.autograd.grad(value.sum(), x, create_graph=True)
        assert value.isnan().any()


def test_an_item_that_a_callable_fails_spoils_no_parameter(tensors):
    rate = tensors.put(np.array(2.0)).requires_grad_()
    a = tensors.put(np.array([[[3.0]], [[-1]], [[np.nan]]])).requires_grad_()
    linalg.hermitian_function(a, lambda w: rate * w.log(), check=False)[0].sum().backward()
    assert rate.grad.item() == pytest.approx(np.log(3)) and a.grad.ravel().tolist() == pytest.approx([2 / 3, 0, 0])
