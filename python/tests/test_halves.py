"""float16 and bfloat16 are computed in float32, and the results have the input's type."""

import numpy as np
import pytest

from batchlas import linalg
from support import make_kind, positive

CALLS = {
    **dict.fromkeys(filter(str.islower, linalg.__all__), lambda f, a: f(a)),
    **dict.fromkeys(["matmul", "solve", "solve_triangular", "lstsq", "cholesky_update"], lambda f, a: f(a, a[0])),
    "cho_factor": lambda f, a: f(a)[0],
    "cho_solve": lambda f, a: f((a, True), a[0]),
    "lu_solve": lambda f, a: f((a, linalg.lu_factor(a)[1]), a[0]),
    "eigh_tridiagonal": lambda f, a: f(a[:, 0], a[:, 1, 1:]),
    "eigvalsh": lambda f, a: f(a, a[0], type=2),
    "inv": lambda f, a: f(a, assume_a="pos"),
    "hermitian_function": lambda f, a: (f(a, "log"), f(a, lambda w: w * w)),
    "solve_sylvester": lambda f, a: f(a, a[0], a),
    **dict.fromkeys(["solve_continuous_lyapunov", "solve_discrete_lyapunov"], lambda f, a: f(a, a[0])),
    "solve_banded": lambda f, a: f((4, 5), a, a[0]),
    "solveh_banded": lambda f, a: f(abs(a[:, :1]), a[0], sizes=[4, 10]),
    "cholesky_banded": lambda f, a: f(abs(a[:, :1])),
    "cho_solve_banded": lambda f, a: f((a[:, :1], True), a[0]),
    "solve_block_tridiagonal": lambda f, a: f(a, a[:1] / 64, a[:, 0]),
    "matrix_power": lambda f, a: f(a, -2),
}


def converted(x, name):
    return x.to(getattr(make_kind("torch_cpu").module, name)) if hasattr(x, "to") else x.astype(name)


@pytest.mark.parametrize("name", CALLS)
def test_results_are_those_of_float32_rounded_once(kind, name):
    half = "bfloat16" if kind.module.__name__ in ("torch", "jax") and len(name) % 2 else "float16"
    a = converted(kind.put(positive((2,), 10, np.float32)), half)
    found, expected = (CALLS[name](getattr(linalg, name), x) for x in (a, converted(a, "float32")))
    for own, other in zip(*(x if isinstance(x, tuple) else (x,) for x in (found, expected)), strict=True):
        other = converted(other, half) if "float" in str(other.dtype) else other
        assert own.dtype == other.dtype and own.shape == other.shape and (own == other).all()


def test_a_half_beside_another_type_is_promoted():
    a = positive((2,), 3, np.float16)
    assert linalg.solve(a, a.astype(np.float32)).dtype == linalg.matmul(a.astype(np.float32), a).dtype == np.float32
    assert linalg.solve(a, a.astype(np.complex64)).dtype == np.complex64
    assert [x.dtype for x in linalg.inv([a[0], a[1, :2, :2]])] == [np.float16] * 2
    assert linalg.cholesky(a, sizes=[2, 3]).dtype == np.float16


@pytest.mark.parametrize("device", ["torch_cpu", "torch_cuda"])
def test_autocast_lowers_no_precision(device):
    kind = make_kind(device)
    torch, a = kind.module, kind.put(positive((2,), 4, np.float32)).requires_grad_()

    def derivatives(a):
        (slope,) = torch.autograd.grad(linalg.hermitian_function(a, torch.log).square().sum(), a, create_graph=True)
        return linalg.matmul(a, a), slope, *torch.autograd.grad(slope.square().sum(), a)

    expected = derivatives(a)
    with torch.autocast(a.device.type, torch.bfloat16):
        assert all(map(torch.equal, derivatives(a), expected))
        logarithm = linalg.slogdet(a @ a).logabsdet
    assert logarithm.dtype == torch.bfloat16
    logarithm.sum().backward()
    torch.testing.assert_close(a.grad, 2 * a.detach().inverse(), atol=0.03, rtol=0)
