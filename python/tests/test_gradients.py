"""Derivatives against finite differences, and the compilers and maps of PyTorch and JAX."""

import subprocess
import sys

import numpy as np
import pytest

import batchlas
from batchlas import linalg
from support import KINDS, adjoint, invertible, make_kind, positive, random


def square(dtype):
    return invertible((2,), 3, dtype)


def definite(dtype):
    """Its triangles differ, so a derivative for the wrong one shows."""
    return positive((2,), 3, dtype) + 0.05 * random((2, 3, 3), dtype, 1)


def shaped(*shape):
    return lambda dtype: random(shape, dtype, 2)


def repeated(dtype):
    q = np.linalg.qr(random((3, 3), dtype))[0]
    return np.stack([2 * np.eye(3, dtype=dtype), q * [1, 1, 3] @ adjoint(q), np.diag([1, 1 + 1e-13, 40]).astype(dtype)])


tall, flat, sides = shaped(2, 4, 3), shaped(2, 2, 3), shaped(3, 2)
CASES = {
    "matmul": (linalg.matmul, shaped(2, 1, 2, 3), shaped(3, 3, 4)),
    "matmul_vector": (linalg.matmul, tall, shaped(3)),
    "cholesky": (linalg.cholesky, definite),
    "cholesky_upper": (lambda a: linalg.cholesky(a, upper=True), definite),
    "solve": (linalg.solve, square, sides),
    "solve_positive": (lambda a, b: linalg.solve(a, b, assume_a="pos"), definite, shaped(3)),
    "cho_solve": (lambda a, b: linalg.cho_solve((linalg.cholesky(a), True), b), definite, sides),
    "cho_solve_upper": (lambda a, b: linalg.cho_solve((linalg.cholesky(a, upper=True), False), b), definite, sides),
    "triangular": (linalg.solve_triangular, definite, sides),
    "triangular_t": (lambda a, b: linalg.solve_triangular(a, b, "T", lower=True), definite, sides),
    "triangular_c": (lambda a, b: linalg.solve_triangular(a, b, "C", unit_diagonal=True), definite, sides),
    "inv": (linalg.inv, square),
    "det": (linalg.det, square),
    "slogdet": (linalg.slogdet, square),
    "qr": (linalg.qr, tall),
    "qr_flat": (lambda a: linalg.qr(a, "complete"), flat),
    "qr_r": (lambda a: linalg.qr(a, "r"), tall),
    "eigh": (linalg.eigh, definite),
    "eigh_upper": (lambda a: linalg.eigh(a, "U").eigenvectors, definite),
    "eigh_simple_vector": (lambda a: linalg.eigh(a[1:2]).eigenvectors[..., 2], repeated),
    "eigvalsh": (linalg.eigvalsh, definite),
    "svd": (linalg.svd, square),
    "svd_tall": (lambda a: linalg.svd(a, False), tall),
    "svd_flat": (lambda a: linalg.svd(a).Vh[..., :2, :], flat),
    "svdvals": (linalg.svdvals, tall),
    "pinv": (linalg.pinv, tall),
    "polar": (linalg.polar, tall),
    "polar_left": (lambda a: linalg.polar(a, "left"), flat),
    "polar_repeated": (linalg.polar, repeated),
    "inverse_root": (lambda a: linalg.hermitian_function(a, -0.25, "U"), definite),
    "cube": (lambda a: linalg.hermitian_function(a, 3), square),
    "sqrt_repeated": (lambda a: linalg.hermitian_function(a, "sqrt"), repeated),
    "log_repeated": (lambda a: linalg.hermitian_function(a, "log"), repeated),
    "exp_repeated": (lambda a: linalg.hermitian_function(a / 10, "exp"), repeated),
}
ONE_OF_EACH = "matmul cholesky solve triangular inv slogdet qr eigh eigvalsh svd svdvals polar inverse_root".split()  # noqa: SIM905


@pytest.fixture(params=[name for name in KINDS if name.startswith(("torch", "jax"))])
def engine(request):
    return make_kind(request.param)


def loss_of(function, put=lambda x: x):
    """A real number that depends on every part of every result."""

    def loss(*arrays):
        results = function(*arrays)
        total = 0
        for result in results if isinstance(results, tuple) else (results,):
            weights = random(tuple(result.shape), np.complex128 if "complex" in str(result.dtype) else np.float64, 3)
            total = total + (result * put(weights) + result * result / 4).real.sum()
        return total

    return loss


def gradient_of(engine, loss, count):
    """As dL/dRe + i dL/dIm."""
    grad = engine.module.func.grad if engine.module.__name__ == "torch" else engine.module.grad
    found = grad(loss, tuple(range(count)))
    return found if engine.module.__name__ == "torch" else lambda *x: tuple(g.conj() for g in found(*x))


def jitted(engine, function):
    return engine.module.jit(function) if engine.module.__name__ == "jax" else function


def assert_slopes(loss, arrays, gradients):
    step = 1e-5
    for at, (array, gradient) in enumerate(zip(arrays, gradients, strict=True)):
        assert gradient.shape == array.shape and gradient.dtype == array.dtype
        for seed in (4, 5):
            way = random(array.shape, array.dtype, seed)
            ahead, behind = (loss(*arrays[:at], array + sign * step * way, *arrays[at + 1 :]) for sign in (1, -1))
            assert np.vdot(gradient, way).real == pytest.approx(float(ahead - behind) / (2 * step), rel=1e-6, abs=1e-7)


@pytest.mark.parametrize("dtype", [np.float64, np.complex128])
@pytest.mark.parametrize("name", CASES)
def test_against_finite_differences(engine, name, dtype):
    function, *makers = CASES[name]
    arrays = [make(dtype) for make in makers]
    gradient = gradient_of(engine, loss_of(function, engine.put), len(arrays))
    gradients = jitted(engine, gradient)(*map(engine.put, arrays))
    assert_slopes(loss_of(function), arrays, list(map(engine.get, gradients)))


@pytest.mark.parametrize("name", ["cholesky", "solve", "qr", "eigh", "svd_tall", "polar", "inverse_root"])
def test_second_derivatives(engine, name):
    function, *makers = CASES[name]
    arrays = [make(np.complex128) for make in makers]
    outer = loss_of(gradient_of(engine, loss_of(function, engine.put), len(arrays)), engine.put)
    gradients, value = (
        jitted(engine, gradient_of(engine, outer, len(arrays)))(*map(engine.put, arrays)),
        jitted(engine, outer),
    )
    assert_slopes(lambda *x: engine.get(value(*map(engine.put, x))), arrays, list(map(engine.get, gradients)))


@pytest.mark.parametrize("name", ONE_OF_EACH)
def test_gradients_for_each_of_a_mapped_axis(engine, name):
    function, *makers = CASES[name]
    first, *others = (make(np.float64) for make in makers)
    stack = np.stack([first, 1.5 * first + 0.01], 1)
    gradient = gradient_of(engine, loss_of(function, engine.put), 1)
    mapped = engine.module.vmap(gradient, (1, *[None] * len(others)))
    (found,) = jitted(engine, mapped)(*map(engine.put, (stack, *others)))
    assert_slopes(lambda a: loss_of(function)(a, *others), [stack[:, 1]], [engine.get(found)[1]])


def test_a_traced_call_reports_a_failed_item(engine):
    a = positive((4,), 3)
    a[2] = 1
    for function in (lambda a: linalg.cholesky(a, check=True), lambda a: linalg.solve_triangular(a - 1, a, check=True)):
        with pytest.raises(Exception, match=r"1 of 4 items failed, at 2 \(info"):
            engine.get(engine.module.vmap(function)(engine.put(a)))


def test_what_has_no_derivative_says_so(engine):
    def gradient(function, a):
        return engine.get(gradient_of(engine, loss_of(function, engine.put), 1)(engine.put(a))[0])

    with pytest.raises(NotImplementedError, match="no derivative"):
        gradient(lambda a: linalg.qr(a, "raw"), square(np.float64))
    for function in (linalg.svd, lambda a: linalg.qr(a, "complete")):
        assert np.isnan(gradient(function, tall(np.float64))).all()
    assert not np.isfinite(gradient(linalg.eigh, np.eye(3))).all()
    with pytest.raises(ValueError, match=r"move it first|only host arrays are moved"), batchlas.streaming():
        gradient(lambda a: linalg.inv(a.cpu() if hasattr(a, "cpu") else a, device="cpu"), square(np.float64))


@pytest.mark.parametrize("device", ["torch_cpu", "torch_cuda"])
@pytest.mark.parametrize("dtype", [np.float64, np.complex128])
def test_torch_compile(device, dtype):
    kind, is_complex = make_kind(device), dtype == np.complex128

    def everything(a, b):
        results = [linalg.cholesky(a), linalg.det(a), linalg.solve(a, b), linalg.eigvalsh(a)]
        if is_complex:  # Inductor takes seconds for each kernel, so the real case leaves these out.
            results += [*linalg.qr(b), *linalg.svd(b, False), *linalg.polar(b), linalg.svdvals(b), *linalg.eigh(a)]
            results += [linalg.inv(a), *linalg.slogdet(a), linalg.matmul(a, b), linalg.solve_triangular(a, b)]
            results += [linalg.hermitian_function(a, "log"), linalg.pinv(b), *linalg.lstsq(b, a)[:2]]
            results += [linalg.matrix_norm(b, ord="nuc"), linalg.cond(a, 1)]
        return sum((x + x * x / 4).real.sum() for x in results)

    compiled = kind.module.compile(
        everything, fullgraph=True, backend="inductor" if dtype == np.float64 else "aot_eager"
    )
    for batch in (2, 5):  # The second leaves the batch's size open.
        arrays = positive((batch,), 3, dtype), random((batch, 3, 2), dtype)
        tensors = [kind.put(array).requires_grad_() for array in arrays]
        compiled(*tensors).backward()
        assert_slopes(everything, arrays, [kind.get(tensor.grad) for tensor in tensors])
    with pytest.raises(batchlas.LinAlgError, match="5 of 5 items failed"):
        compiled((-tensors[0]).detach().requires_grad_(), tensors[1])


def test_torch_compile_as_the_first_use_of_pytorch():
    make_kind("torch_cpu")
    program = """
import sys, batchlas
assert not {"torch", "jax", "dask"} & set(sys.modules)
import torch
print(torch.compile(lambda a: batchlas.linalg.inv(a) + 1, fullgraph=True, backend="aot_eager")(torch.eye(1) / 2).item())
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "3.0\n"
