"""Every rule against differences in a hundred digits, to the third order, at degenerate points too."""

import functools
import itertools
import os

import numpy as np
import pytest

from batchlas import _derivatives, linalg, sparse
from batchlas._derivatives.algebra import Algebra
from support import make_kind, random

mp = pytest.importorskip("mpmath", reason="mpmath is not installed").mp

import precise  # noqa: E402
from derivative_cases import CASES  # noqa: E402

ON_JAX = [
    ("det of rank n - 2", np.complex128),
    ("qr square before a dependent column", np.float64),
    ("last eigenpair beside a tie", np.complex128),
    ("sqrt at a tie", np.complex128),
    ("polar tall at a tie", np.float64),
    ("lstsq cut off", np.float64),
    ("eig beside a tie", np.float64),
]


def loss_of(results, dtype, put):
    """A real number that depends on every part of every result, and not linearly."""
    terms = []
    for at, x in enumerate(results if isinstance(results, tuple | list) else (results,)):
        weights = put(random(np.shape(x) or (1,), dtype, 20 + at))
        terms.append((weights * x + (weights * x) ** 2 / 4).sum())
    return sum(terms).real


def directions(arrays, order):
    return [[random(x.shape, x.dtype, 30 + 5 * j + at) for at, x in enumerate(arrays)] for j in range(order)]


@functools.cache
def expected_slopes(name, dtype):
    """Along the first direction, the first two and so on, from the corners of a small cube."""
    case = CASES[name]
    arrays = [make(dtype) for make in case.makers]
    with mp.workdps(100):
        step, slopes = mp.mpf(10) ** -20, [0] * case.orders
        for signs in itertools.product((1, -1), repeat=case.orders):
            moved = list(map(precise.number, arrays))
            for sign, ways in zip(signs, directions(arrays, case.orders), strict=True):
                moved = [x + precise.number(way) * (sign * step) for x, way in zip(moved, ways, strict=True)]
            value = loss_of(case.reference(*moved), dtype, precise.number)
            for j in range(case.orders):
                slopes[j] += value * int(np.prod(signs[: j + 1])) / step ** (j + 1) / 2**case.orders
        return [float(slope) for slope in slopes]


def torch_slopes(kind, name, dtype, orders):
    case = CASES[name]
    arrays = [make(dtype) for make in case.makers]
    tensors = [kind.put(x).requires_grad_() for x in arrays]
    value, slopes = loss_of(case.function(*tensors), dtype, kind.put), []
    for j, ways in enumerate(directions(arrays, orders)):
        gradients = kind.module.autograd.grad(value, tensors, create_graph=j + 1 < orders)
        value = sum((g.conj() * kind.put(way)).real.sum() for g, way in zip(gradients, ways, strict=True))
        slopes.append(value.item())
    return slopes


@pytest.mark.parametrize("device", ["torch_cpu", "torch_cuda"])
@pytest.mark.parametrize("name", CASES)
def test_on_pytorch(device, name):
    kind = make_kind(device)
    for dtype in (np.float64, np.complex128)[: 1 if CASES[name].is_real else 2]:
        for orders in (1, CASES[name].orders):  # The last derivative is the compiled one.
            expected = expected_slopes(name, dtype)[:orders]
            assert torch_slopes(kind, name, dtype, orders) == pytest.approx(expected, rel=1e-9, abs=1e-10)


@pytest.mark.parametrize("device", ["jax_cpu", "jax_cuda"])
@pytest.mark.parametrize(("name", "dtype"), ON_JAX)
def test_on_jax(device, name, dtype):
    kind, case = make_kind(device), CASES[name]
    arrays = [make(dtype) for make in case.makers]

    def along(function, ways):
        def slope(arrays):
            gradients = kind.module.grad(function)(arrays)
            return sum((g * way).real.sum() for g, way in zip(gradients, ways, strict=True))

        return slope

    slope = functools.reduce(along, directions(arrays, 2), lambda x: loss_of(case.function(*x), dtype, kind.put))
    found = kind.module.jit(slope)(list(map(kind.put, arrays)))
    assert float(found) == pytest.approx(expected_slopes(name, dtype)[1], rel=1e-9)


def slope_in_modes(kind, name, dtype, modes):
    """Each letter is a derivative in forward or in reverse mode, with the innermost first."""
    case, is_jax = CASES[name], kind.module.__name__ == "jax"
    arrays, transforms = [make(dtype) for make in case.makers], kind.module if is_jax else kind.module.func

    def along(function, step):
        mode, ways = step[0], list(map(kind.put, step[1]))

        def forward(arrays):
            return transforms.jvp(function, (arrays,), (ways,))[1]

        def reverse(arrays):
            pairs = zip(transforms.grad(function)(arrays), ways, strict=True)
            return sum(((g if is_jax else g.conj()) * way).real.sum() for g, way in pairs)

        return forward if mode == "f" else reverse

    def loss(arrays):
        return loss_of(case.function(*arrays), dtype, kind.put)

    slope = functools.reduce(along, zip(modes, directions(arrays, len(modes)), strict=True), loss)
    return float((kind.module.jit(slope) if is_jax else slope)(list(map(kind.put, arrays))))


def types_of(name):
    return (np.float64, np.complex128)[: 1 if CASES[name].is_real else 2]


@pytest.mark.parametrize("device", ["torch_cpu", "torch_cuda"])
@pytest.mark.parametrize("name", CASES)
def test_forward_mode_on_pytorch(device, name):
    """The cases take the mixed modes in turn."""
    kind, turn = make_kind(device), list(CASES).index(name)
    mixed = ["ff", "rf", "fr"] if os.environ.get("BATCHLAS_TEST_ALL") else [("ff", "rf", "fr")[turn % 3]]
    for dtype in types_of(name):
        for modes in ["f", *mixed * (dtype is types_of(name)[-1])]:
            if name == "null vector tall" and dtype is np.complex128:  # The vector's phase has no derivative.
                assert np.isnan(slope_in_modes(kind, name, dtype, "f"))
            elif len(modes) <= CASES[name].orders:
                expected = expected_slopes(name, dtype)[len(modes) - 1]
                assert slope_in_modes(kind, name, dtype, modes) == pytest.approx(expected, rel=1e-9, abs=1e-10), modes


@pytest.mark.parametrize(
    ("name", "modes"), [("sqrt at a tie", "fff"), ("last eigenpair beside a tie", "rrf"), ("det of rank n - 2", "frf")]
)
def test_third_derivatives_in_mixed_modes(name, modes):
    found = slope_in_modes(make_kind("torch_cpu"), name, np.complex128, modes)
    assert found == pytest.approx(expected_slopes(name, np.complex128)[2], rel=1e-9)


@pytest.mark.parametrize("device", ["jax_cpu", "jax_cuda"])
@pytest.mark.parametrize(
    ("name", "dtype", "modes"),
    [(*case, modes) for case, modes in zip(ON_JAX, ["ff", "f", "rf", "fr", "f", "f", "f"], strict=True)],
)
def test_forward_mode_on_jax(device, name, dtype, modes):
    found = slope_in_modes(make_kind(device), name, dtype, modes)
    assert found == pytest.approx(expected_slopes(name, dtype)[len(modes) - 1], rel=1e-9)


def test_every_rule_has_a_case(monkeypatch):
    kind, reached, by_rule = make_kind("torch_cpu"), set(), Algebra.by_rule

    def noting(la, step, call):
        reached.add(step)
        return by_rule(la, step, call)

    monkeypatch.setattr(Algebra, "by_rule", noting)
    a = kind.put(random((65, 65))).requires_grad_()  # Only a large item keeps its factors.
    kind.module.autograd.grad(linalg.solve(a, a).sum() + linalg.det(a), a, create_graph=True)
    (slope,) = kind.module.autograd.grad(linalg.lu_factor(a)[0].sum(), a, create_graph=True)
    kind.module.autograd.grad(slope.sum(), a)
    monkeypatch.setattr(_derivatives.backward, "keeping_more", lambda *_: None)
    for name, case in CASES.items():
        tensors = [kind.put(make(np.float64)).requires_grad_() for make in case.makers]
        loss = loss_of(case.function(*tensors), np.float64, kind.put)
        slopes = kind.module.autograd.grad(loss, tensors, create_graph=True)
        if name in ("schur", "solve_banded"):  # Their rules take steps of their own.
            (slope,) = kind.module.autograd.grad(slopes[0].square().sum(), tensors[0], create_graph=True)
            kind.module.autograd.grad(slope.square().sum(), tensors[0])
    b = kind.put(random((1, 2))).requires_grad_()
    identity = sparse.CsrBatch.from_arrays(kind.put(np.ones((1, 2))), np.arange(3), np.arange(2), (2, 2))
    kind.module.autograd.grad(sparse.cg(identity, b)[0].sum(), b)
    assert reached == set(_derivatives.RULES)
