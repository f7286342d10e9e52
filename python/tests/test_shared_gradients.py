"""The gradient of an operand that several items share: its value, and the memory that it takes."""

import numpy as np
import pytest

from batchlas import linalg
from batchlas._frameworks import Job
from support import make_kind, positive, random


def _lu_solve(a, b):
    pivots = np.arange(a.shape[-1]).clip(1)
    return linalg.lu_solve((a, pivots.tolist()), b, 2, check=False)


FUNCTIONS = {
    "matmul": linalg.matmul,
    "matmul from the right": lambda a, b: linalg.matmul(b.mT.conj(), a),
    "solve": lambda a, b: linalg.solve(a, b, check=False),
    "solve positive": lambda a, b: linalg.solve(a, b, assume_a="pos", check=False),
    "cho_solve": lambda a, b: linalg.cho_solve((a, False), b, check=False),
    "solve_triangular": lambda a, b: linalg.solve_triangular(a, b, "T", check=False),
    "lu_solve": _lu_solve,
    "lstsq": lambda a, b: linalg.lstsq(a[..., :-1], b, check=False)[0],
    "residuals": lambda a, b: linalg.lstsq(a[..., :-1], b, check=False)[1][..., None, :],
}
BATCHES = [((), (5,)), ((5,), ()), ((2, 1), (2, 3)), ((3,), (2, 3)), ((2, 1), (3,)), ((2, 1, 2), (2, 3, 1))]


@pytest.fixture(params=["torch_cpu", "torch_cuda"])
def kind(request):
    return make_kind(request.param)


def gradients(kind, function, a, b, g, whole=False):
    """``whole`` gives each item copies of its own, whose gradients PyTorch sums."""
    given = [kind.put(x).requires_grad_() for x in (a, b)]
    batch = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    result = function(*(x.expand(*batch, *x.shape[-2:]).clone() if whole else x for x in given))
    return [kind.get(x) for x in kind.module.autograd.grad(result, given, kind.put(g(result)), create_graph=whole)]


def cotangent(result):
    return random(tuple(result.shape), np.complex128 if result.is_complex() else np.float64, 3)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_it_is_the_sum_over_the_items(kind, name):
    for of_a, of_b in [*BATCHES, ((), (4500,)), ((2, 1), (2, 9000))]:
        for dtype, k in ((np.float64, 1), (np.complex128, 2)):
            a, b = positive(of_a, 3, dtype), random((*of_b, 3, k), dtype)
            found, expected = (gradients(kind, FUNCTIONS[name], a, b, cotangent, whole) for whole in (False, True))
            for x, y in zip(found, expected, strict=True):
                np.testing.assert_allclose(x, y, rtol=0, atol=1e-12 * abs(y).max())


@pytest.mark.parametrize("name", FUNCTIONS)
def test_an_item_that_failed_and_is_not_used_adds_nothing(kind, name):
    def without_first(result):
        g = cotangent(result)
        g[:, 0] = 0
        return g

    a, b = positive((2, 1), 3), random((2, 4, 3, 2))
    expected = gradients(kind, FUNCTIONS[name], a, b, without_first, whole=True)
    b[:, 0] = np.nan
    for x, y in zip(gradients(kind, FUNCTIONS[name], a, b, without_first), expected, strict=True):
        np.testing.assert_allclose(x, y, rtol=0, atol=1e-12)


def test_sums_that_take_several_slabs(kind):
    a, b = positive((30, 1), 20), positive((25,), 20, seed=1)
    functions = (lambda a, b: linalg.eigvalsh(a, b=b)), lambda a, b: linalg.solve(a, b[..., :1])
    for function in functions:
        found, expected = (gradients(kind, function, a, b, cotangent, whole) for whole in (False, True))
        for x, y in zip(found, expected, strict=True):
            np.testing.assert_allclose(x, y, rtol=0, atol=1e-11 * abs(y).max())


def test_an_empty_batch_gives_zero(kind):
    ga, gb = gradients(kind, linalg.solve, positive((), 3), random((0, 3, 2)), cotangent)
    assert ga.shape == (3, 3) and not ga.any() and gb.shape == (0, 3, 2)


ORDER, ITEMS = 70, 2000
ALLOWED = 6 * 8 * (ORDER * ORDER + 2 * ITEMS * ORDER) + (1 << 20)
"""Six times the operands. A matrix for each item takes five times as much."""


@pytest.mark.parametrize("mapped", [False, True])
@pytest.mark.parametrize("name", FUNCTIONS)
def test_memory_in_pytorch(name, mapped):
    torch = make_kind("torch_cpu").module
    a, b = (torch.from_numpy(x).requires_grad_() for x in (positive((), ORDER), random((ITEMS, ORDER, 1))))
    function = torch.vmap(FUNCTIONS[name], (None, 0)) if mapped else FUNCTIONS[name]
    with torch.profiler.profile(profile_memory=True) as profile:
        (function(a, b) ** 2).sum().backward()
        torch.func.grad(lambda a: (function(a, b) ** 2).sum())(a.detach())
    assert 0 < max(event.self_cpu_memory_usage for event in profile.events()) < ALLOWED


@pytest.fixture
def scratch(monkeypatch):
    """The bytes that each call asks for when JAX compiles it."""
    sizes, execute = [], Job.execute
    monkeypatch.setattr(Job, "execute", lambda *arguments: sizes.append(execute(*arguments)))
    return sizes


@pytest.mark.parametrize("device", ["jax_cpu", "jax_cuda"])
@pytest.mark.parametrize("name", ["matmul from the right", "solve", "lu_solve", "lstsq"])
def test_memory_and_values_in_jax(device, name, scratch):
    kind, function = make_kind(device), FUNCTIONS[name]
    jax, a, b = kind.module, positive((), ORDER), random((ITEMS, ORDER, 1))
    expected = gradients(make_kind("torch_cpu"), function, a, b, lambda result: 2 * result.detach().numpy())
    for form in (function, jax.vmap(function, (None, 0))):
        arrays = kind.put(a), kind.put(b)
        program = jax.jit(jax.grad(lambda a, b, f=form: (f(a, b) ** 2).sum(), (0, 1))).lower(*arrays).compile()
        assert program.memory_analysis().temp_size_in_bytes + max(scratch) < ALLOWED
        assert program.as_text().count('custom_call_target="batchlas') == 2
        for x, y in zip(program(*arrays), expected, strict=True):
            np.testing.assert_allclose(kind.get(x), y, rtol=0, atol=1e-11 * abs(y).max())


@pytest.mark.parametrize("name", ["matmul", "solve"])
def test_operands_may_alternate_over_any_number_of_axes(kind, name):
    torch = kind.module
    a, b = (kind.put(x).requires_grad_() for x in (positive((2, 1) * 5, 2), random((*(1, 2) * 5, 2, 3))))
    found, expected = (torch.autograd.grad(getattr(each, name)(a, b).sum(), (a, b)) for each in (linalg, torch.linalg))
    for own, other in zip(found, expected, strict=True):
        torch.testing.assert_close(own, other)
