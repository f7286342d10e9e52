"""Lists of matrices and padded stacks with ``sizes``, against a call for each item."""

import tracemalloc

import numpy as np
import pytest

import batchlas
from batchlas import linalg
from batchlas.linalg import _lists
from ragged_cases import CASES, RECTANGLES, SQUARES, items_of, padded, results_of, sizes_of
from support import DTYPES, LAYOUTS, assert_close, invertible, make_kind, positive, random

LARGER = [(40, 40), (17, 17), (70, 70), (33, 33), (2, 2)]


def one_by_one(case, lists, found_values=()):
    """A list for each result. Those that have no order of their own take that of `found_values`."""
    items = [results_of(case.function(*item)) for item in zip(*lists, strict=True)]
    for at, values in enumerate(() if case.ordered else found_values):
        expected = items[at][0]
        order = abs(values[: len(expected), None] - expected).argmin(1)
        assert len(set(order)) == len(order)
        items[at] = [result[..., order] for result in items[at]]
    return list(zip(*items, strict=True))


def shapes_for(case):
    return [SQUARES, RECTANGLES, [(n, m) for m, n in RECTANGLES], [*RECTANGLES, (6, 6)]][: 4 if case.rectangles else 1]


def assert_alike(found, expected, order=60):
    if np.asarray(expected).dtype.kind == "i":
        np.testing.assert_array_equal(found, expected, strict=True)
    else:
        assert_close(found, expected, order=order)


def check_padded(kind, case, shapes, dtype, order=60):
    lists = items_of(case, shapes, dtype)
    stacks = [kind.put(padded(items)) for items in lists]
    found = results_of(case.function(*stacks, sizes=sizes_of(shapes)))
    for result, expected in zip(found, one_by_one(case, lists, kind.same(found[0], stacks[0])), strict=True):
        result = kind.same(result, stacks[0])
        assert_alike(result, padded(expected, 0, result.shape[1:]), order)
        assert not result[padded([np.ones_like(x) for x in expected], 0, result.shape[1:]) == 0].any()


def check_lists(kind, case, shapes, dtype, order=60):
    lists = items_of(case, shapes, dtype)
    given = [list(map(kind.put, items)) for items in lists]
    found = results_of(case.function(*given))
    values = [kind.same(result, given[0][0]) for result in found[0]]
    for results, expected in zip(found, one_by_one(case, lists, values), strict=True):
        assert type(results) is list
        for result, item in zip(results, expected, strict=True):
            assert_alike(kind.same(result, given[0][0]), item, order)


@pytest.fixture
def in_one_call(monkeypatch):
    monkeypatch.setattr(_lists, "by_groups", lambda *_: pytest.fail("the list was grouped in Python"))


@pytest.mark.parametrize("name", CASES)
def test_each_function_takes_sizes(mutable_kind, name):
    for dtype in (np.float32, np.complex128):
        for shapes in shapes_for(CASES[name]):
            check_padded(mutable_kind, CASES[name], shapes, dtype)
    check_padded(mutable_kind, CASES[name], [*SQUARES, (33, 33)], np.complex64, 5000)
    check_padded(mutable_kind, CASES[name], LARGER, np.float64, 1e5)


@pytest.mark.parametrize("name", CASES)
@pytest.mark.usefixtures("in_one_call")
def test_each_function_takes_lists_in_one_call(mutable_kind, name):
    for dtype in (np.float32, np.complex128):
        for shapes in shapes_for(CASES[name]):
            check_lists(mutable_kind, CASES[name], shapes, dtype)
    check_lists(mutable_kind, CASES[name], LARGER, np.float64, 1e5)


@pytest.mark.parametrize("name", ["cholesky", "solve", "det", "eigh", "svd", "qr complete", "lstsq", "polar left"])
def test_items_may_be_empty(mutable_kind, name):
    shapes = [(0, 0), (3, 3), (0, 2), (2, 0), (2, 2)] if CASES[name].rectangles else [(0, 0), (3, 3), (2, 2)]
    check_padded(mutable_kind, CASES[name], shapes, np.float64)
    check_lists(mutable_kind, CASES[name], shapes, np.float64)


@pytest.mark.parametrize("order", [5, 40])
@pytest.mark.parametrize("layout", ["row-major", "column-major items", "sliced", "reversed"])
def test_padded_items_may_have_any_layout_and_scale(order, layout):
    scales = np.array([1e-30, 1, 1e30], np.float32)
    items = [scale * invertible((), n, np.float32) for scale, n in zip(scales, (3, order, 2), strict=True)]
    sides = [random((len(a), 3), np.float32) for a in items]
    a, b = (LAYOUTS[layout](padded(each)) for each in (items, sides))
    found = (
        linalg.inv(a, sizes=[3, order, 2]),
        linalg.solve(a, b, sizes=[3, order, 2]),
        linalg.qr(a, "r", sizes=[3, order, 2]),
    )
    for at, (item, side) in enumerate(zip(items, sides, strict=True)):
        for stack, own in zip(found, (linalg.inv(item), linalg.solve(item, side), linalg.qr(item, "r")), strict=True):
            assert_close(stack[at], padded([own], 0, stack.shape[1:])[0])


def test_a_long_padded_stack_is_right_in_every_item(mutable_kind):
    for order, count in ((4, 70_000), (40, 1_000)):
        sizes = np.random.default_rng(0).integers(0, order + 1, count)
        stack = mutable_kind.put(np.full((count, order, order), 2.0) * np.eye(order))
        inverses = mutable_kind.get(linalg.inv(stack, sizes=sizes))
        np.testing.assert_array_equal(inverses, np.eye(order) / 2 * (np.arange(order) < sizes[:, None, None]))


@pytest.mark.parametrize("name", ["solve", "eigh", "matrix_rank"])
def test_every_library_takes_both(kind, name):
    check_padded(kind, CASES[name], SQUARES[:3], np.float64)
    check_lists(kind, CASES[name], SQUARES[:2], np.float64)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.usefixtures("in_one_call")
def test_a_long_list_keeps_its_order(mutable_kind, dtype):
    orders = np.random.default_rng(0).choice([*[3] * 30, *range(1, 20), 31, 40, 66], 300).tolist()
    orders[100] = 260
    matrices = [invertible((), n, dtype, seed) for seed, n in enumerate(orders)]
    vectors = [random((n,), dtype, seed) for seed, n in enumerate(orders)]
    found = linalg.solve(*([*map(mutable_kind.put, items)] for items in (matrices, vectors)))
    for x, a, b in zip(found, matrices, vectors, strict=True):
        assert_close(mutable_kind.get(x), np.linalg.solve(a, b), order=10 * len(a))


def test_the_items_of_a_list_may_have_any_layout():
    matrices = [invertible((), 2 + at % 4, seed=at) for at in range(len(LAYOUTS))]
    for last in range(2, len(LAYOUTS) + 1):
        given = [lay_out(a) for lay_out, a in zip(LAYOUTS.values(), matrices[:last], strict=False)]
        for inverse, a in zip(linalg.inv(given), matrices, strict=False):
            assert inverse.flags.c_contiguous
            assert_close(inverse, np.linalg.inv(a), order=30)


def test_the_sides_of_a_list_may_differ_in_their_columns(mutable_kind):
    matrices = [invertible((), 3, seed=seed) for seed in range(3)]
    sides = [random((3, columns)) for columns in (2, 5, 1)]
    for function in (linalg.solve, linalg.matmul, lambda a, b: linalg.lstsq(a, b)[0]):
        found = function(*([*map(mutable_kind.put, items)] for items in (matrices, sides)))
        for x, a, b in zip(found, matrices, sides, strict=True):
            assert_close(mutable_kind.get(x), function(a, b), order=30)


def test_lazy_tensors_in_a_list_keep_their_values():
    torch = make_kind("torch_cpu").module
    plain = [torch.tensor(invertible((), n, np.complex128)) for n in (2, 3)]
    for lazy in (plain[1].conj(), torch._neg_view(plain[1])):
        assert_close(linalg.inv([plain[0], lazy])[1].numpy(), np.linalg.inv(lazy.numpy(force=True)))


def test_small_items_are_not_padded_to_a_large_one():
    matrices = [np.eye(3)] * 5_000 + [np.eye(500)] + [np.eye(4)] * 20
    tracemalloc.start()
    factors = linalg.cholesky(matrices)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert all(np.array_equal(factor, a) for factor, a in zip(factors, matrices, strict=True))
    assert peak < 5 * sum(a.nbytes for a in matrices)


def test_in_reproducible_mode_an_item_has_the_same_bits_in_any_list():
    matrices = [positive((), n, seed=n) for n in (5, 9, 20, 7)]
    with batchlas.reproducible():
        for w, a in zip(linalg.eigvalsh(matrices), matrices, strict=True):
            np.testing.assert_array_equal(w, linalg.eigvalsh(a))


def test_an_item_has_the_same_bits_beside_any_other_sizes():
    a = random((40, 12, 12), np.complex64)
    rng = np.random.default_rng(0)
    for function, count in ((linalg.svd, 2), (linalg.eigh, 1)):
        found = []
        for _ in range(3):
            sizes = rng.integers(0, 13, (40, count))
            sizes[:2] = np.array([[3, 7], [6, 4]])[:, :count]
            found.append([x[:2].tobytes() for x in function(a, sizes=sizes if count == 2 else sizes[:, 0])])
        assert found[0] == found[1] == found[2]


def test_the_null_vectors_of_an_item_stay_inside_it(mutable_kind):
    stack = mutable_kind.put(padded([np.ones((3, 3)), np.zeros((2, 2)), np.eye(5)]))
    for vectors in (*linalg.svd(stack, sizes=[3, 2, 5])[::2], linalg.eigh(stack, sizes=[3, 2, 5])[1]):
        vectors = mutable_kind.get(vectors)
        assert_close(vectors.mT @ vectors, padded([np.eye(n) for n in (3, 2, 5)], 0))


def test_all_singular_vectors_fill_their_item(mutable_kind):
    shapes, get = [*RECTANGLES, (0, 2), (2, 0)], mutable_kind.get
    (items,) = items_of(CASES["svd"], shapes, np.complex128)
    in_slots = linalg.svd(mutable_kind.put(padded(items)), sizes=sizes_of(shapes))
    for results in (in_slots, linalg.svd(list(map(mutable_kind.put, items)))):
        for a, u, s, vh in zip(items, *(map(get, each) for each in results), strict=True):
            k = min(a.shape)
            assert_close(u[: len(a), :k] * s[:k] @ vh[:k, : a.shape[1]], a, order=6)
            for vectors, n in zip((u, vh.T), a.shape, strict=True):
                assert_close(vectors @ vectors.T.conj(), padded([np.eye(n, dtype=complex)], 0, vectors.shape)[0])


def test_the_default_cut_off_is_that_of_each_item(mutable_kind):
    small = np.diag([1, 2e-6]).astype(np.float32)
    stack = mutable_kind.put(padded([small, np.eye(100, dtype=np.float32)]))
    assert linalg.matrix_rank(stack, sizes=[2, 100]).tolist() == [2, 100]
    for options in ({}, {"rtol": None}):
        assert_close(mutable_kind.get(linalg.pinv(stack, sizes=[2, 100], **options))[0, :2, :2], np.linalg.inv(small))


def test_sizes_may_be_given_in_many_ways(kind):
    a = random((3, 4, 5))
    rows, cols = [2, 4, 1], [3, 3, 3]
    expected = [np.linalg.norm(item[:m, :n]) for item, m, n in zip(a, rows, cols, strict=True)]
    pairs = np.transpose([rows, cols])
    on_device = kind.put(np.array(rows))
    for sizes in ((rows, cols), (on_device, 3), pairs.tolist(), pairs.astype(np.uint8), kind.put(pairs)):
        assert_close(kind.get(linalg.matrix_norm(kind.put(a), sizes=sizes)), expected, order=5)
    square = kind.put(a[..., :4])
    expected = [np.linalg.det(item[:n, :n]) for item, n in zip(a, rows, strict=True)]
    for sizes in (rows, tuple(rows), (rows, rows), on_device, list(on_device)):
        assert_close(kind.get(linalg.det(square, sizes=sizes)), expected, order=20)


def test_sizes_broadcast_as_the_operands_do(kind):
    a, b, sizes = invertible((), 4), random((2, 3, 4, 1)), np.array([4, 1, 2])
    a += 3 * np.eye(4)
    x = kind.get(linalg.solve(kind.put(a), kind.put(b), sizes=sizes))
    for at, n in enumerate(sizes):
        assert_close(x[:, at], padded(list(np.linalg.solve(a[:n, :n], b[:, at, :n])), 0, (4, 1)), order=30)


def test_one_order_serves_both_square_factors_of_a_product(mutable_kind):
    items = [random((n, n), np.complex128) for n in (2, 4)]
    stack = mutable_kind.put(padded(items))
    found = linalg.matmul(stack.conj(), stack, sizes=[2, 4], check=True)
    assert_close(mutable_kind.get(found), padded([a.conj() @ a for a in items], 0))
    found = linalg.matmul(stack, stack, sizes=([1, 4], [2, 3], [2, 1]))
    assert_close(
        mutable_kind.get(found), padded([items[0][:1] @ items[0], items[1][:, :3] @ items[1][:3, :1]], 0, (4, 4))
    )


def test_residuals_are_those_of_the_items(mutable_kind):
    a, b, rows = random((3, 9, 2)), random((3, 9, 2), seed=1), [5, 9, 3]
    stacks = [mutable_kind.put(padded([item[:m] for item, m in zip(x, rows, strict=True)])) for x in (a, b)]
    expected = [np.linalg.lstsq(a[at, :m], b[at, :m])[1] for at, m in enumerate(rows)]
    assert_close(mutable_kind.get(linalg.lstsq(*stacks, sizes=(rows, 2))[1]), expected, order=30)


@pytest.mark.parametrize("slot", [3, 40])
def test_a_failed_item_is_nan_inside_and_zero_outside(kind, slot):
    items = [np.eye(3), -np.eye(2), np.full((1, 1), np.nan)]
    stack = kind.put(padded(items, shape=(slot, slot)))
    with pytest.raises(batchlas.LinAlgError, match=r"not positive definite: 1 of 3 .* at 1 .*not finite") as caught:
        linalg.cholesky(stack, sizes=[3, 2, 1])
    assert caught.value.info.tolist() == [0, 1, -1]
    expected = padded([items[0], np.nan * items[1], items[2]], 0, (slot, slot))
    np.testing.assert_array_equal(kind.get(linalg.cholesky(stack, sizes=[3, 2, 1], check=False)), expected)
    solved = linalg.solve(stack, kind.put(np.eye(slot)), assume_a="pos", sizes=[3, 2, 1], check=False)
    assert np.isnan(kind.get(solved)).any(-1).sum(-1).tolist() == [0, 2, 1]
    with pytest.raises(batchlas.LinAlgError, match=r"det: Input is not finite.* 1 of 3 items failed, at 2 "):
        linalg.det(stack, sizes=[3, 2, 1], check=True)
    unchecked = linalg.cholesky([kind.put(item) for item in items], check=False)
    assert [np.isnan(kind.get(factor)).all() for factor in unchecked] == [False, True, True]


STACK = np.tile(np.eye(4), (3, 1, 1))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: linalg.inv(STACK, sizes=[1, 5, 2]), ValueError, "inv: in sizes, the order of item 1 is 5; .* 0 to 4"),
        (lambda: linalg.qr(STACK, sizes=(2, [1, 2, -1])), ValueError, "number of columns of item 2 is -1"),
        (lambda: linalg.inv(STACK, sizes=[1, 2, 2**32 + 1]), ValueError, "order of item 2 is 4294967297"),
        (lambda: linalg.inv(STACK, sizes=[1, 2]), ValueError, r"sizes has the shape \(2,\), but the batch \(3,\)"),
        (lambda: linalg.inv(STACK, sizes=[1.0, 2, 3]), TypeError, "sizes is of type float64; it needs integers"),
        (lambda: linalg.inv(STACK, sizes=[True] * 3), TypeError, "sizes is of type bool"),
        (lambda: linalg.inv(STACK, sizes=[1, [2], 3]), ValueError, "sizes cannot be made an array"),
        (lambda: linalg.inv(STACK, sizes=([1, 2, 3], 3)), ValueError, "square, so sizes needs one order for each"),
        (lambda: linalg.qr(STACK, sizes=([1, 2, 3], 3, 3)), ValueError, "sizes has three parts"),
        (lambda: linalg.inv([np.eye(2), np.eye(3)], sizes=[1, 2]), ValueError, "sizes goes with a padded stack"),
        (lambda: linalg.eigh(STACK, subset_by_index=(0, 2), sizes=[3, 2, 4]), ValueError, "item 1 is 2; .* 3 to 4"),
        (lambda: linalg.cond(STACK, sizes=[3, 0, 4]), ValueError, "item 1 is 0; it must be from 1 to 4"),
        (lambda: linalg.matmul(*[STACK.astype(int)] * 2, sizes=2), TypeError, "matmul: sizes needs"),
    ],
)
def test_bad_sizes_are_refused(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_sizes_on_a_device_are_checked_too(kind):
    with pytest.raises(ValueError, match="the order of item 2 is 9"):
        linalg.inv(kind.put(STACK), sizes=kind.put(np.array([1, 2, 9])))


def test_sizes_are_chunked_with_a_dask_array():
    da = pytest.importorskip("dask.array")
    a, rows = random((4, 3, 3)), np.array([1, 3, 2, 3])
    for sizes in (rows, da.from_array(rows, 1), (rows, 2), np.transpose([rows, rows[::-1]])):
        expected = linalg.svdvals(a, sizes=sizes if isinstance(sizes, tuple) else np.asarray(sizes))
        assert_close(linalg.svdvals(da.from_array(a, (2, 3, 3)), sizes=sizes).compute(), expected)


def test_a_padded_host_stack_goes_through_a_device(device):
    a = padded([invertible((), n) for n in (2, 70)])
    for function in (linalg.inv, linalg.svdvals, linalg.cond):
        with batchlas.streaming(memory_limit=1 << 24):
            found = function(a, sizes=[2, 70], device=device)
        assert_close(found, function(a, sizes=[2, 70]), order=70)
