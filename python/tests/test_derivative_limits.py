"""Derivatives beside failed items, at the ends of the range, and where there are none."""

import numpy as np
import pytest

from batchlas import linalg
from support import adjoint, make_kind, positive, random


@pytest.fixture(params=["torch_cpu", "torch_cuda"])
def torch_kind(request):
    return make_kind(request.param)


@pytest.fixture(params=["torch_cpu", "torch_cuda", "jax_cpu", "jax_cuda"])
def engine(request):
    return make_kind(request.param)


def grad(kind, function):
    """Of a real function of one real array. PyTorch's is eager, and the outermost is the compiled one."""
    if kind.module.__name__ == "jax":
        return kind.module.grad(function)

    def gradient(x):
        is_inner, x = x.requires_grad, x if x.requires_grad else x.clone().requires_grad_()
        return kind.module.autograd.grad(function(x), x, create_graph=is_inner)[0]

    return gradient


def evaluate(kind, function, x):
    return kind.get((kind.module.jit(function) if kind.module.__name__ == "jax" else function)(kind.put(np.array(x))))


def unchecked(function, *arguments, **options):
    return lambda *arrays: function(*arrays, *arguments, check=False, **options)


def first(function):
    return lambda a, b: function(a)


def parts(results):
    return results if isinstance(results, tuple) else (results,)


def rotated(*values):
    q = np.linalg.qr(random((len(values), len(values)), seed=4)).Q
    return q * values @ q.T


WITH_A_SHARED_OPERAND = {
    "matmul": unchecked(linalg.matmul),
    "solve": unchecked(linalg.solve),
    "solve positive": unchecked(linalg.solve, assume_a="pos"),
    "cho_solve": lambda a, b: linalg.cho_solve((a, True), b, check=False),
    "solve_triangular": unchecked(linalg.solve_triangular),
    "lstsq": lambda a, b: linalg.lstsq(a[..., :2], b, check=False)[:2],
    "eigh with b": lambda a, b: linalg.eigh(a, b=b, check=False),
}
MASKED = WITH_A_SHARED_OPERAND | {
    **{
        name: first(unchecked(getattr(linalg, name)))
        for name in "cholesky inv det slogdet qr eigh eigvalsh svd svdvals pinv polar matrix_norm cond".split()  # noqa: SIM905
    },
    **{str(f): first(unchecked(linalg.hermitian_function, f)) for f in ("sqrt", "log", -1)},
    "eigh subset": first(unchecked(linalg.eigh, subset_by_index=(1, 1))),
    **{f"cond {p}": first(unchecked(linalg.cond, p)) for p in (1, -2, "nuc")},
    **{f"norm {p}": first(unchecked(linalg.matrix_norm, ord=p)) for p in (-1, 2, "nuc")},
}
BAD_ITEMS = [np.zeros((3, 3)), np.ones((3, 3)), -np.eye(3), np.full((3, 3), np.nan), np.diag([1, np.inf, 2])]


def masked_slopes(kind, function, others, orders, dtype=np.float64, transform=grad):
    """Of a loss of the first item, in two parameters that all items share."""
    stack = kind.put(np.stack([positive((), 3, dtype), *others]).astype(dtype))
    shared, shift = kind.put(positive((), 3, dtype, 1)), kind.put(np.zeros((1 + len(others), 3, 3), dtype) + np.eye(3))

    def loss(t):
        results = function(stack + (t[0] - 1) * shift, shared * t[1])
        return sum((x[0] ** 3).real.sum() for x in parts(results))

    for _ in range(orders - 1):
        loss = (lambda inner: lambda t: (inner(t) ** 2).sum())(transform(kind, loss))
    return evaluate(kind, transform(kind, loss), [1.0, 1.0])


@pytest.mark.parametrize("name", MASKED)
def test_an_unused_item_contributes_nothing(torch_kind, name):
    for orders, dtype in ((1, np.float64), (2, np.float64), (2 if name[:4] in ("cond", "norm") else 3, np.complex128)):
        expected = masked_slopes(torch_kind, MASKED[name], [], orders, dtype)
        assert np.isfinite(expected).all()
        np.testing.assert_allclose(masked_slopes(torch_kind, MASKED[name], BAD_ITEMS, orders, dtype), expected, 1e-9)
    traced = masked_slopes(torch_kind, MASKED[name], BAD_ITEMS, 2, transform=lambda kind, f: kind.module.func.grad(f))
    np.testing.assert_allclose(traced, masked_slopes(torch_kind, MASKED[name], [], 2), 1e-9)


@pytest.mark.parametrize("device", ["jax_cpu", "jax_cuda"])
@pytest.mark.parametrize("name", ["solve", "slogdet", "eigvalsh"])
def test_an_unused_item_contributes_nothing_in_jax(device, name):
    expected = masked_slopes(make_kind("torch_cpu"), MASKED[name], [], 2)
    np.testing.assert_allclose(masked_slopes(make_kind(device), MASKED[name], BAD_ITEMS, 2), expected, 1e-9)


@pytest.mark.parametrize("name", WITH_A_SHARED_OPERAND)
def test_an_unused_right_hand_side_does_not_poison_a_shared_matrix(torch_kind, name):
    def swapped(stack, shared):
        return MASKED[name](shared, stack)

    for orders in (1, 2):
        expected = masked_slopes(torch_kind, swapped, [], orders)
        np.testing.assert_allclose(masked_slopes(torch_kind, swapped, BAD_ITEMS, orders), expected, 1e-9)


@pytest.mark.parametrize("name", MASKED)
def test_a_failed_item_that_is_used_has_no_finite_gradient(torch_kind, name):
    def loss(a):
        results = MASKED[name](a, torch_kind.put(np.eye(3)))
        return parts(results)[-1].sum()

    if name != "matmul":  # Its gradient does not depend on the item.
        assert not np.isfinite(evaluate(torch_kind, grad(torch_kind, loss), np.full((3, 3), np.nan))).all()


@pytest.mark.parametrize("name", MASKED)
def test_a_zero_cotangent_keeps_its_own_derivative(torch_kind, name):
    a, b, way = (torch_kind.put(positive((2,), 3, seed=seed)) for seed in range(3))

    def function(a):
        results = MASKED[name](a, b)
        return parts(results)[-1]

    slope = torch_kind.module.autograd.functional.jvp(function, a, way)[1]
    expected = (function(a + 1e-6 * way) - function(a - 1e-6 * way)) / 2e-6
    np.testing.assert_allclose(torch_kind.get(slope), torch_kind.get(expected), rtol=1e-6, atol=1e-8)


@pytest.mark.parametrize("name", ["det", "lstsq", "eigh", "log"])
def test_mapped_hessians(torch_kind, name):
    torch, (a, b) = torch_kind.module, (torch_kind.put(positive((), 3, seed=seed)) for seed in range(2))

    def loss(a):
        return sum((x**3).sum() for x in parts(MASKED[name](a, b)))

    expected = torch.autograd.functional.hessian(loss, a)
    torch.testing.assert_close(torch.autograd.functional.hessian(loss, a, vectorize=True), expected)
    torch.testing.assert_close(torch.func.jacrev(torch.func.jacrev(loss))(a), expected)


NO_DERIVATIVE = {
    "vectors of a tie": (lambda a: linalg.eigh(a)[1][:, 0], rotated(1, 1, 2)),
    "vectors of a tie at zero": (lambda a: linalg.eigh(a)[1][:, 0], rotated(0, 0, 2)),
    "a subset that splits a tie": (lambda a: linalg.eigh(a, subset_by_index=(1, 2))[1], rotated(1, 1, 2)),
    "one of equal eigenvalues": (lambda a: linalg.eigvalsh(a)[0], np.diag([1.0, 1, 2])),
    "singular vectors of a tie": (lambda a: linalg.svd(a).U[:, 1], rotated(1, -1, 2)),
    "a long vector of zero": (lambda a: linalg.svd(a, False).U, np.outer([1.0, 2, 3], [1, 2])),
    "a singular value of zero": (linalg.svdvals, np.diag([1.0, 0])),
    "sqrt of a singular matrix": (lambda a: linalg.hermitian_function(a, "sqrt"), rotated(1e-17, 1, 2)),
    "log of an indefinite matrix": (unchecked(linalg.hermitian_function, "log"), -np.eye(2)),
    "polar of a singular matrix": (lambda a: linalg.polar(a)[0], rotated(0, 1, 2)),
    "the positive factor of one": (lambda a: linalg.polar(a)[1], rotated(0, 1, 2)),
    "Q at a dependent column": (lambda a: linalg.qr(a).Q[:, 1], np.outer([1.0, 2, 3], [1, 0.3])),
    "R after a dependent column": (lambda a: linalg.qr(a, "r")[2], np.array([[1, 0.1, 1], [2, 0.2, 0], [3, 0.3, 5]])),
    "slogdet of a singular matrix": (lambda a: linalg.slogdet(a)[1], np.ones((2, 2))),
    "the norm of zero": (linalg.matrix_norm, np.zeros((2, 2))),
    "the norm of equal columns": (lambda a: linalg.matrix_norm(a, ord=1), np.ones((2, 2))),
    "the spectral norm at a tie": (lambda a: linalg.matrix_norm(a, ord=2), np.eye(2)),
    "the nuclear norm of a singular matrix": (lambda a: linalg.matrix_norm(a, ord="nuc"), rotated(0, 1, 2)),
    "the least sum of equal columns": (lambda a: linalg.matrix_norm(a, ord=-1), np.ones((2, 2))),
    "cond of a singular matrix": (lambda a: linalg.cond(a, 1), np.ones((2, 2))),
    "pinv of zero": (linalg.pinv, np.zeros((2, 3))),
    "pinv with no cut-off": (lambda a: linalg.pinv(a, 0), np.diag([1.0, 0])),
}


@pytest.mark.parametrize("name", NO_DERIVATIVE)
def test_no_derivative_is_not_finite(torch_kind, name):
    function, a = NO_DERIVATIVE[name]
    gradient = grad(torch_kind, lambda a: function(a).sum())
    for dtype in (np.float32, np.float64):
        assert not np.isfinite(evaluate(torch_kind, gradient, a.astype(dtype))).all()
    assert not np.isfinite(evaluate(torch_kind, grad(torch_kind, lambda a: gradient(a).sum()), a)).all()


@pytest.mark.parametrize("values", [linalg.eigvalsh, linalg.svdvals])
@pytest.mark.parametrize("a", [np.eye(3), rotated(1, 1, 2), rotated(1, 1, 1)])
def test_symmetric_functions_of_tied_values_are_never_finite_and_wrong(torch_kind, values, a):
    way = random((3, 3))
    way = way + way.T
    curvatures = {
        lambda w: (w**2).sum(): 2 * (way**2).sum(),
        lambda w: ((w - 1) ** 2).sum(): 2 * (way**2).sum(),
        lambda w: w.log().sum(): -np.trace(np.linalg.matrix_power(np.linalg.solve(a, way), 2)),
    }
    for function, expected in curvatures.items():
        slope = grad(torch_kind, lambda t, f=function: f(values(torch_kind.put(a) + t * torch_kind.put(way))))
        assert np.isfinite(evaluate(torch_kind, slope, 0.0))
        found = evaluate(torch_kind, grad(torch_kind, slope), 0.0)
        assert not np.isfinite(found) or found == pytest.approx(expected)


def test_sums_of_tied_values_have_their_second_derivatives(torch_kind):
    a, way = map(torch_kind.put, (rotated(1, 1, 3), random((3, 3))))
    for function in (lambda a: linalg.eigvalsh(a)[:2].sum(), lambda a: linalg.svdvals(a).sum()):
        slope = grad(torch_kind, lambda t, function=function: function(a + t * way))
        ahead, behind = (evaluate(torch_kind, slope, np.float64(t)) for t in (1e-5, -1e-5))
        assert evaluate(torch_kind, grad(torch_kind, slope), 0.0) == pytest.approx((ahead - behind) / 2e-5)


def test_close_and_graded_values_are_not_taken_for_ties(torch_kind):
    for w in ([1e-20, 2e-20, 1], [1, 1 + 2**-16, 2]):
        w = np.float32(w)
        found = evaluate(torch_kind, grad(torch_kind, lambda a: linalg.eigh(a)[1][1, 0]), np.diag(w))
        assert found[1, 0] == pytest.approx(1 / (w[0] - w[1]))


SCALES = {
    "det underflows": ([1e-16] * 3, [1, 1, 1]),
    "det overflows": ([1e16] * 3, [1, 1, 1]),
    "a row and a column": ([1e-20, 1e5, 1e5], [1e-17, 1, 1]),
    "rows": ([1e25, 1, 1e-25], [1, 1, 1]),
    "columns": ([1, 1, 1], [1e25, 1, 1e-25]),
}


def test_gradient_of_det_at_any_scale(engine):
    """The hard items are among many ordinary ones."""
    rows, cols = (np.ones((40, 3)) for _ in range(2))
    rows[3:8], cols[3:8] = zip(*SCALES.values(), strict=True)
    base = positive((2, 20), 3).reshape(40, 3, 3)
    scales = rows[:, :, None] * cols[:, None, :]
    expected = np.linalg.inv(base).mT * (np.linalg.det(base) * rows.prod(1) * cols.prod(1))[:, None, None] / scales
    gradient = grad(engine, lambda a: linalg.det(a).sum())
    found = evaluate(engine, gradient, np.float32(base * scales).reshape(2, 20, 3, 3))
    np.testing.assert_allclose(found.reshape(40, 3, 3), expected, rtol=1e-3)


def test_gradient_of_det_where_the_inverse_overflows(torch_kind):
    found = evaluate(torch_kind, grad(torch_kind, linalg.det), np.diag(np.float32([2**-135, 2**20, 4])))
    np.testing.assert_allclose(found, np.diag([2.0**22, 2.0**-133, 2.0**-115]), rtol=1e-4)


@pytest.mark.parametrize("scales", [np.array([[1e25], [1e-25]]), np.array([[1e25, 1e-25]]), np.array([[1e-30]])])
def test_gradient_of_inv_at_any_scale(torch_kind, scales):
    base, weights = positive((), 2), random((2, 2))
    expected = -np.linalg.inv(base).T @ weights @ np.linalg.inv(base).T / scales
    gradient = grad(torch_kind, lambda a: (linalg.inv(a) * torch_kind.put(np.float32(weights * scales.T))).sum())
    np.testing.assert_allclose(evaluate(torch_kind, gradient, np.float32(base * scales)), expected, rtol=1e-4)


@pytest.mark.parametrize("scale", [1e-30, 1e30])
@pytest.mark.parametrize("shape", [(4, 3), (3, 4)])
def test_gradients_of_least_squares_at_any_scale(torch_kind, shape, scale):
    a, b = random(shape), random(shape[:1], seed=1)
    for function in (lambda a, b: linalg.lstsq(a, b)[0], lambda a, b: linalg.pinv(a) @ b):

        def gradient(a, b, function=function):
            return evaluate(torch_kind, grad(torch_kind, lambda a: function(a, torch_kind.put(b)).sum()), a)

        expected = gradient(a, b) / scale
        found = gradient(np.float32(a * scale), np.float32(b * scale))
        np.testing.assert_allclose(found, expected, atol=1e-4 * abs(expected).max())


@pytest.mark.parametrize("function", ["sqrt", "log", "exp", -0.25, 1.5])
def test_second_derivatives_in_single_precision(torch_kind, function):
    a, way = rotated(0.02, 0.02, 0.021, 1, 3), random((5, 5))
    way = way + adjoint(way)

    def curvature(a, way):
        a, way = torch_kind.put(a), torch_kind.put(way)
        slope = grad(torch_kind, lambda a: (linalg.hermitian_function(a, function) * way).sum())
        return torch_kind.get(grad(torch_kind, lambda a: (slope(a) * way).sum())(a))

    expected = curvature(a, way)
    np.testing.assert_allclose(curvature(np.float32(a), np.float32(way)), expected, atol=1e-4 * abs(expected).max())


@pytest.mark.parametrize("name", [name for name in MASKED if not name.startswith(("eigh s", "cond", "norm"))])
@pytest.mark.parametrize("shape", [(0, 3, 3), (2, 0, 0)])
def test_empty_input(torch_kind, name, shape):
    def loss(a):
        results = MASKED[name](a, a)
        return sum(x.sum() for x in parts(results))

    assert evaluate(torch_kind, grad(torch_kind, loss), np.zeros(shape)).shape == shape


@pytest.mark.parametrize("name", ["inv", "det", "pinv", "lstsq", "qr", "eigh", "svd", "sqrt", "log"])
def test_a_recorded_backward_pass_can_be_differentiated(torch_kind, name):
    from torch.fx.experimental.proxy_tensor import make_fx

    a, b, way = (torch_kind.put(positive((2,), 3, seed=seed)) for seed in range(3))
    if not make_fx(grad(torch_kind, lambda a: a.exp().sum()))(a.requires_grad_())(a).requires_grad:
        pytest.skip("this PyTorch's make_fx detaches what its own rules have saved")
    gradient = grad(torch_kind, lambda a: sum((x**3).sum() for x in parts(MASKED[name](a, b))))
    graph = make_fx(gradient)(a.requires_grad_())
    found, expected = (grad(torch_kind, lambda a, f=f: (f(a) * way).sum())(a) for f in (graph, gradient))
    torch_kind.module.testing.assert_close(found, expected)


def test_a_recorded_gradient_of_det_has_no_derivative_at_a_singular_item(torch_kind):
    from torch.fx.experimental.proxy_tensor import make_fx

    a = torch_kind.put(np.stack([positive((), 3), rotated(1e-9, 1, 2)])).requires_grad_()
    graph = make_fx(grad(torch_kind, lambda a: linalg.det(a).sum()))(a)
    found = evaluate(torch_kind, grad(torch_kind, lambda a: graph(a).sum()), torch_kind.get(a))
    assert np.isfinite(found[0]).all() and np.isnan(found[1]).all()
