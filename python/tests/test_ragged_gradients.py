"""The gradients of ragged batches, against those of a call for each item."""

import numpy as np
import pytest

from batchlas import _derivatives, linalg
from ragged_cases import CASES, RECTANGLES, SQUARES, corner, items_of, padded, results_of, sizes_of
from support import assert_close, make_kind, positive, random

DIFFERENTIABLE = [name for name, case in CASES.items() if case.gradient]


@pytest.fixture(params=["torch_cpu", "torch_cuda"])
def torch_kind(request):
    return make_kind(request.param)


def loss_of(kind, results, item=None):
    """An item has the same weights alone as in its slot."""
    weights = random((len(RECTANGLES) + 1, 6, 6), seed=9)
    total = 0
    for x in results_of(results):
        own = weights if item is None else weights[item]
        own = own[(*corner(x), *[0] * (own.ndim - x.ndim))]
        total = total + (x * kind.put(own)).real.sum()
    return total


def derivatives(kind, loss, arrays, order):
    """Each order differentiates the sum of the entries of the gradients before it."""
    torch, tensors = kind.module, [kind.put(x).requires_grad_(x.dtype.kind != "i") for x in arrays]
    wanted, value = [x for x in tensors if x.requires_grad], loss(*tensors)
    for left in reversed(range(order)):
        found = torch.autograd.grad(value, wanted, create_graph=left > 0, materialize_grads=True)
        value = sum(g.real.sum() for g in found) + 0 * value
    return list(map(kind.get, found))


def check(kind, case, shapes, dtype, order, scale=1):
    lists = [[x if x.dtype.kind == "i" else scale * x for x in items] for items in items_of(case, shapes, dtype)]
    found = derivatives(
        kind, lambda *x: loss_of(kind, case.function(*x, sizes=sizes_of(shapes))), list(map(padded, lists)), order
    )
    for at, item in enumerate(zip(*lists, strict=True)):
        expected = derivatives(kind, lambda *x, at=at: loss_of(kind, case.function(*x), at), item, order)
        for stack, own in zip(found, expected, strict=True):
            bound = 1e-9 * (abs(own).max() + (scale == 1))
            np.testing.assert_allclose(stack[at], padded([own], 0, stack.shape[1:])[0], 0, bound, equal_nan=False)


@pytest.mark.parametrize("name", DIFFERENTIABLE)
def test_first_and_second_derivatives(torch_kind, name):
    case = CASES[name]
    check(torch_kind, case, SQUARES[:4], np.complex128, 1)
    check(torch_kind, case, SQUARES[:2], np.float64, 2)
    if case.rectangles:
        check(torch_kind, case, RECTANGLES[:6], np.complex128, 1)
        check(torch_kind, case, [*RECTANGLES[:3], (6, 6)], np.float64, 1)
        for dtype in (np.float64, np.complex128):
            check(torch_kind, case, [(3, 2), (2, 3), (3, 4), (4, 3), (4, 2)], dtype, 2)


@pytest.mark.parametrize("name", ["cholesky", "inv", "det", "eigh", "eigh pencil", "hermitian_function", "polar left"])
@pytest.mark.parametrize("scale", [1e-40, 1e40])
def test_the_padding_suits_every_scale(torch_kind, name, scale):
    check(torch_kind, CASES[name], SQUARES[:2], np.float64, 1, scale)


@pytest.mark.parametrize("name", ["svd", "qr reduced", "polar right", "pinv"])
def test_square_items_may_lie_in_oblong_slots(torch_kind, name):
    case, item = CASES[name], random((2, 2))
    (expected,) = derivatives(torch_kind, lambda a: loss_of(torch_kind, case.function(a), 0), [item], 2)
    for shape in ((5, 3), (3, 5)):
        stack = padded([item], shape=shape)
        (found,) = derivatives(torch_kind, lambda a: loss_of(torch_kind, case.function(a, sizes=2)), [stack], 2)
        assert_close(found, padded([expected], 0, shape), order=1000)


def test_every_rule_has_one_for_sizes():
    lacking = [step for step in _derivatives.backward.BACKWARD if step.sized not in _derivatives.sized.RULES]
    # The one is called on whole slots, and the others only in place of a function without sizes.
    assert [step.__name__ for step in lacking if "keeping" not in step.__name__] == ["mirror_lower"]


def test_a_shared_matrix_gets_the_sum_of_its_corners(torch_kind):
    a, b, sizes = positive((), 4), random((2, 3, 4, 1)), [4, 1, 2]
    found = derivatives(torch_kind, lambda a, b: linalg.solve(a, b, sizes=sizes).sum(), [a, b], 1)

    def by_items(a, b):
        return sum(linalg.solve(a[:n, :n], b[:, at, :n]).sum() for at, n in enumerate(sizes))

    for gradient, expected in zip(found, derivatives(torch_kind, by_items, [a, b], 1), strict=True):
        assert_close(gradient, expected, order=30)


def test_a_failed_item_that_is_not_used_has_a_zero_gradient(torch_kind):
    stack = padded([np.eye(3), -np.eye(2)])
    (found,) = derivatives(torch_kind, lambda a: linalg.cholesky(a, sizes=[3, 2], check=False)[0].sum(), [stack], 1)
    assert found[0].any()
    assert not found[1].any()


def test_lists_of_tensors_keep_their_gradients(torch_kind):
    items = [positive((), n) for n in (2, 3, 2)]
    found = derivatives(torch_kind, lambda *x: sum(linalg.slogdet(list(x)).logabsdet), items, 1)
    for gradient, a in zip(found, items, strict=True):
        assert_close(gradient, np.linalg.inv(a))


def test_torch_compiles_a_call_with_sizes(torch_kind):
    stack = padded([positive((), n) for n in (2, 3)])
    for sizes in (torch_kind.put(np.array([2, 3])), [2, 3]):

        def loss(a, sizes=sizes):
            return linalg.cholesky(a, sizes=sizes).sum()

        compiled = torch_kind.module.compile(loss, backend="aot_eager", fullgraph=True)
        assert_close(*(derivatives(torch_kind, each, [stack], 1)[0] for each in (compiled, loss)))


@pytest.mark.parametrize("name", ["solve", "eigh", "svd"])
@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_jax_traces_the_sizes(name, device):
    kind, torch_kind, case = make_kind(f"jax_{device}"), make_kind("torch_cpu"), CASES[name]
    shapes = RECTANGLES[:3] if case.rectangles else SQUARES[:3]
    stacks, sizes = [padded(items) for items in items_of(case, shapes, np.float64)], sizes_of(shapes)
    gradient = kind.module.jit(kind.module.grad(lambda x, sizes: loss_of(kind, case.function(*x, sizes=sizes))))
    found = gradient(list(map(kind.put, stacks)), sizes)
    expected = derivatives(torch_kind, lambda *x: loss_of(torch_kind, case.function(*x, sizes=sizes)), stacks, 1)
    for each, own in zip(found, expected, strict=True):
        assert_close(kind.get(each), own, order=1000)


def test_jax_maps_over_items_and_their_sizes():
    jax, stack = make_kind("jax_cpu").module, padded([positive((), n) for n in (2, 3)])
    found = jax.vmap(lambda a, n: linalg.inv(a, sizes=n))(stack, np.array([2, 3]))
    assert_close(found, linalg.inv(stack, sizes=[2, 3]))
    assert_close(jax.jit(lambda sizes: linalg.inv(stack, sizes=sizes))(np.array([2, 3])), found)


def test_slots_without_columns_leave_all_of_b_as_the_residual(torch_kind):
    def loss(a, b):
        return linalg.lstsq(a, b, sizes=([3, 1], 0))[1].sum()

    b = random((2, 3, 2))
    found = derivatives(torch_kind, loss, [np.zeros((2, 3, 0)), b], 1)[1]
    assert_close(found, padded([2 * b[0], 2 * b[1, :1]], 0, (3, 2)))
