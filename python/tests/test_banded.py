"""Band and block tridiagonal systems, against their dense matrices."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import batchlas
from band_matrices import chain_matrix, from_band, hermitian_from_band
from batchlas import LinAlgError, linalg, ops
from support import adjoint, assert_close, batch_pairs, call, dtypes, layouts, make_kind, random, seeds, wide

widths = st.sampled_from([0, 1, 1, 2, 3, 5, 9, 40])
lengths = st.one_of(st.integers(0, 12), st.sampled_from([33, 70]))
columns = st.sampled_from([None, 0, 1, 2, 19])


def general(batch, below, above, n, dtype=np.float64, seed=0):
    """It is well conditioned, and needs pivoting if it has diagonals on both sides."""
    ab = random((*batch, below + above + 1, n), dtype, seed)
    large, paired = 4 * (below + above + 1), n // 2 * 2 if below and above else 0
    ab[..., above, paired:] += large
    if paired:
        ab[..., above + 1, :paired:2] += large
        ab[..., above - 1, 1:paired:2] += large
    return ab


def definite(batch, width, n, lower, dtype=np.float64, seed=0):
    ab = random((*batch, width + 1, n), dtype, seed)
    ab[..., 0 if lower else width, :] += 6 * (width + 1)
    return ab


def chain(batch, length, m, dtype=np.float64, seed=0):
    d = random((*batch, length, m, m), dtype, seed) + 8 * m * np.eye(m, dtype=dtype)
    return d, random((*batch, max(length - 1, 0), m, m), dtype, seed + 1)


def sides(batch, rows, count, dtype):
    return random(rows if count is None else (*batch, *rows, count), dtype, 5)


def assert_solves(a, b, x):
    assert_close(x, np.linalg.solve(wide(a), wide(b)), b.dtype, 10)


@given(batch_pairs, widths, widths, lengths, columns, dtypes, layouts, seeds)
def test_a_general_band(batches, below, above, n, count, dtype, layout, seed):
    ab, b = general(batches[0], below, above, n, dtype, seed), sides(batches[1], (n,), count, dtype)
    x = call(lambda ab, b: linalg.solve_banded((below, above), ab, b), [ab, b], layout)
    assert_solves(from_band(ab, above), b, x)


@given(batch_pairs, widths, st.booleans(), lengths, columns, dtypes, layouts, seeds)
def test_a_definite_band(batches, width, lower, n, count, dtype, layout, seed):
    ab, b = definite(batches[0], width, n, lower, dtype, seed), sides(batches[1], (n,), count, dtype)
    a = hermitian_from_band(ab, lower)
    assert_solves(a, b, call(linalg.solveh_banded, [ab, b], layout, lower=lower))
    factor = call(linalg.cholesky_banded, [ab], layout, lower=lower)
    assert_close(from_band(factor, 0 if lower else width), np.linalg.cholesky(wide(a), upper=not lower), dtype, 10)
    assert_solves(a, b, call(lambda c, b: linalg.cho_solve_banded((c, lower), b), [factor, b], layout))


@given(batch_pairs, st.sampled_from([0, 1, 2, 3, 8]), st.integers(0, 9), st.booleans(), columns, dtypes, layouts)
def test_a_chain(batches, m, length, lower, count, dtype, layout):
    (d, e), b = chain(batches[0], length, m, dtype), sides(batches[1], (length, m), count, dtype)
    x = call(linalg.solve_block_tridiagonal, [d, e, b], layout, lower=lower)
    flat = [y.reshape(*y.shape[:-2], length * m) if count is None else merged(y) for y in (b, x)]
    assert_solves(chain_matrix(d, e, lower), *flat)


def merged(x):
    return x.reshape(*x.shape[:-3], x.shape[-3] * x.shape[-2], x.shape[-1])


@pytest.mark.parametrize("batches", [((5,), (5,)), ((), (40,)), ((3, 1), (3, 4))])
@pytest.mark.parametrize("dtype", [np.float32, np.complex128])
def test_on_each_kind_of_array(kind, batches, dtype):
    ab, pd, (d, e) = (
        general(batches[0], 3, 9, 40, dtype),
        definite(batches[0], 5, 40, False, dtype),
        chain(batches[0], 8, 5, dtype),
    )
    b = sides(batches[1], (40,), 1, dtype)
    own = kind.put(b)
    assert_solves(from_band(ab, 9), b, kind.same(linalg.solve_banded((3, 9), kind.put(ab), own), own))
    a, factor = hermitian_from_band(pd, False), linalg.cholesky_banded(kind.put(pd))
    assert_solves(a, b, kind.same(linalg.solveh_banded(kind.put(pd), own), own))
    assert_solves(a, b, kind.same(linalg.cho_solve_banded((factor, False), own), own))
    x = linalg.solve_block_tridiagonal(kind.put(d), kind.put(e), own.reshape((*batches[1], 8, 5, 1)))
    assert_solves(chain_matrix(d, e), b, merged(kind.same(x, own)))


@pytest.mark.parametrize(
    ("name", "route"), [("numpy", "lanes"), ("numpy", "panels"), ("torch_cuda", "team"), ("torch_cuda", "panels")]
)
def test_pivots_are_lapack_s_even_at_ties(name, route):
    lapack = pytest.importorskip("scipy.linalg.lapack", reason="scipy is not installed")
    kind = make_kind(name)
    for below, above in [(2, 1), (4, 4), (7, 3), (20, 11)]:
        # The first columns have entries of one size, or sizes that differ in the last place.
        ab = random((6, 2 * below + above + 1, 30))
        ab[..., 0] = np.sign(ab[..., 0])
        ab[3:, below + above + 1 + np.arange(3) % below, 0] *= np.nextafter(1, 2)
        factors, pivots = kind.put(ab), kind.put(np.zeros((6, 30), np.int32))
        with batchlas.pin(gbtrf=route):
            ops.gbtrf(factors, pivots, kl=below, ku=above)
        for item, own, rows in zip(ab, kind.get(factors), kind.get(pivots), strict=True):
            theirs, their_rows, _ = lapack.dgbtrf(item, below, above)
            assert (rows - 1).tolist() == their_rows.tolist()
            assert_close(*(from_band(x, below + above) for x in (own, theirs)), order=1000)


@pytest.mark.parametrize("route", ["auto", "band", "cyclic"])
@pytest.mark.parametrize(("dtype", "power"), [(np.float32, 30), (np.complex128, 290)])
def test_a_chain_is_backward_stable_at_any_scale(device, route, dtype, power):
    """Its blocks on the diagonal are ill conditioned, which is hard for a method that inverts them."""
    m, length, eps = 6, 37, np.finfo(dtype).eps
    left, right = wide(random((2, length, m, m), dtype))
    left = np.linalg.qr(left).Q * np.geomspace(1, eps**0.5, m)[:, None] @ right
    right = 0.9 * left[1:] @ np.linalg.qr(right[1:]).Q
    d, e = left @ adjoint(left), right @ adjoint(left[:-1])
    d[1:] += right @ adjoint(right)
    d += 30 * eps * abs(d).max() * np.eye(m)
    b = random((length, m), dtype)
    for scale in (1, 10.0**power, 10.0**-power):
        operands = [(x * scale).astype(dtype) for x in (d, e, wide(b) * eps)]
        with batchlas.pin(solve_block_tridiagonal=route):
            x = wide(linalg.solve_block_tridiagonal(*operands, device=device)).ravel()
        a, side = chain_matrix(*(wide(y) / scale for y in operands[:2])), wide(operands[2]).ravel() / scale
        assert abs(a @ x - side).sum() <= 30 * m * eps * np.linalg.norm(a, 1) * abs(x).sum()


def test_a_long_item_needs_only_linear_memory(device):
    n = 200_000
    ab, x = general((), 2, 2, n), random((n,))
    b = sum(
        np.roll(np.where((np.arange(n) + k >= 0) & (np.arange(n) + k < n), ab[k + 2] * x, 0), k) for k in range(-2, 3)
    )
    assert_close(linalg.solve_banded((2, 2), ab, b, device=device), x, order=10)
    (d, e), x = chain((), n // 4, 4), x.reshape(-1, 4, 1)
    b = (np.tril(d) + np.tril(d, -1).mT) @ x
    b[1:] += e @ x[:-1]
    b[:-1] += e.mT @ x[1:]
    assert_close(linalg.solve_block_tridiagonal(d, e, b, device=device), x, order=10)


def info_of(function, *arguments, **options):
    with pytest.raises(LinAlgError) as caught:
        function(*arguments, **options)
    found = function(*arguments, check=False, **options)
    failed = np.isnan(found).reshape(*caught.value.info.shape, -1)
    assert (failed.all(-1) == (caught.value.info != 0)).all() and (failed.all(-1) == failed.any(-1)).all()
    return caught.value.info.tolist()


@pytest.mark.parametrize("shares", [1, 3])
def test_each_failure_has_its_cause(device, shares):
    def each(codes):
        return [[code] * shares for code in codes]

    b = np.ones((5, shares, 12, 1))
    b[4, :, 7] = np.inf
    ab, pd = general((5, 1), 2, 1, 12), definite((5, 1), 2, 12, True)
    ab[1, 0, :, 6], ab[2, 0, 0, 9], ab[3, 0, 1, 11] = 0, np.nan, np.inf
    assert info_of(linalg.solve_banded, (2, 1), ab, b, device=device) == each([0, 7, -1, -1, -1])
    pd[1, 0, 0, 6], pd[2, 0, 2, 3], pd[3, 0, 0, 11] = 0, np.nan, np.inf
    assert info_of(linalg.solveh_banded, pd, b, lower=True, device=device) == each([0, 7, -1, -1, -1])
    assert info_of(linalg.cho_solve_banded, (pd, True), b, device=device) == each([0, 7, -1, -1, -1])
    assert info_of(linalg.cholesky_banded, pd[:, 0], lower=True, device=device) == [0, 7, -1, -1, 0]
    d, e = chain((5, 1), 4, 3)
    d[1, 0, 2, 0, 0], d[2, 0, 1, 2, 0], e[3, 0, 2, 0, 1] = -1, np.nan, np.inf
    links = b.reshape(5, shares, 4, 3, 1)
    for route in ("auto", "cyclic"):
        with batchlas.pin(solve_block_tridiagonal=route):
            assert info_of(linalg.solve_block_tridiagonal, d, e, links, device=device) == each([0, 7, -1, -1, -1])
    assert info_of(linalg.solve_banded, (0, 0), [[[1e-300]]], [1e300], device=device) == [-2]


def test_places_that_stand_for_no_entry_are_not_used():
    ab, b = definite((), 2, 5, False), random((5,))
    expected = linalg.solveh_banded(ab, b), linalg.solve_banded((0, 2), ab, b)
    ab[0, :2] = ab[1, 0] = np.nan
    np.testing.assert_array_equal((linalg.solveh_banded(ab, b), linalg.solve_banded((0, 2), ab, b)), expected)
    np.testing.assert_array_equal(np.isnan(linalg.cholesky_banded(ab)), np.isnan(ab))


def test_a_shared_band_is_factorised_once_by_the_ops(mutable_kind):
    kind, ab, b = mutable_kind, general((1,), 2, 3, 20), sides((7,), (20,), 2, np.float64)
    shared = kind.module.broadcast_to(kind.put(ab), (7, 6, 20))
    for trans, count in itertools.product("NT", (1, 2)):
        own = kind.put(b[..., :count].copy())
        x = kind.module.empty_like(own)
        ops.gbsv(shared, own, None, kl=2, ku=3, trans=trans, out=x)
        assert_solves(from_band(ab, 3) if trans == "N" else from_band(ab, 3).mT, b[..., :count], kind.get(x))


def test_a_pivot_out_of_range_gives_nan(mutable_kind):
    kind = mutable_kind
    for trans, count in itertools.product("NT", (1, 9)):
        pivots = np.tile(np.arange(1, 11, dtype=np.int32), (4, 1))
        pivots[1:, 4] = 4, 8, 2**31 - 1
        x = kind.put(np.ones((4, 10, count)))
        ops.gbtrs(kind.put(general((4,), 2, 3, 10)), x, kind.put(pivots), kl=2, ku=1, trans=trans)
        assert np.isnan(kind.get(x)).any(1).all(1).tolist() == [False, True, True, True]


def test_lists_and_sizes(kind):
    orders, b = [4, 0, 9, 6], random((4, 9, 2))
    ab, pd, (d, e) = general((4,), 1, 2, 9), definite((4,), 2, 9, False), chain((4,), 9, 2)
    for function, stacks, cut in [
        (lambda *x, **how: linalg.solve_banded((1, 2), *x, **how), (ab, b), lambda n, a, b: (a[:, :n], b[:n])),
        (linalg.solveh_banded, (pd, b), lambda n, a, b: (a[:, :n], b[:n])),
        (lambda a, b, **how: linalg.cho_solve_banded((a, False), b, **how), (pd, b), lambda n, a, b: (a[:, :n], b[:n])),
        (lambda a, **how: turned(linalg.cholesky_banded(a, **how)), (pd,), lambda n, a: (a[:, :n],)),
        (linalg.solve_block_tridiagonal, (d, e, b[..., None]), lambda n, d, e, b: (d[:n], e[: max(n - 1, 0)], b[:n])),
    ]:
        items = list(map(cut, orders, *stacks))
        listed = function(*([kind.put(x) for x in operand] for operand in zip(*items, strict=True)))
        padded = kind.get(function(*map(kind.put, stacks), sizes=orders))
        for n, item, own, slot in zip(orders, items, listed, padded, strict=True):
            assert_close(kind.get(own), function(*item))
            assert_close(slot[:n], function(*item))
            assert not slot[n:].any()


def turned(x):
    return [each.mT for each in x] if isinstance(x, list) else x.mT


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (linalg.solve_banded, ((1, 1), np.ones((4, 5)), np.ones(5)), "1 below and the 1 above"),
        (linalg.solve_banded, ((-1, 1), np.ones((1, 5)), np.ones(5)), "-1 below"),
        (linalg.solve_banded, ((1, 1), np.ones((3, 5)), np.ones(4)), r"needs \(5,\)"),
        (linalg.solveh_banded, (np.ones((0, 5)), np.ones(5)), "a row for the diagonal"),
        (linalg.solve_block_tridiagonal, (np.ones((3, 2, 2)), np.ones((3, 2, 2)), np.ones((3, 2))), "n - 1, m, m"),
        (linalg.solve_block_tridiagonal, (np.ones((2, 2)), np.ones((2, 2)), np.ones(2)), "n - 1, m, m"),
    ],
)
def test_bad_shapes_are_named(function, arguments, message):
    with pytest.raises(ValueError, match=message):
        function(*arguments)


@pytest.mark.parametrize("device", ["torch_cpu", "torch_cuda"])
def test_gradients_of_shared_failed_and_padded_items(device):
    kind = make_kind(device)
    check = kind.module.autograd.gradcheck
    ab, b, d, e = (kind.put(x).requires_grad_() for x in (general((), 1, 2, 5), random((3, 5, 1)), *chain((), 5, 1)))
    assert check(lambda ab, b: linalg.solve_banded((1, 2), ab, b, sizes=[5, 2, 4]), (ab, b), check_forward_ad=True)
    assert check(lambda d, e, b: linalg.solve_block_tridiagonal(d, e, b[..., None]), (d, e, b), check_forward_ad=True)
    assert check(
        lambda d, b: linalg.solve_block_tridiagonal(d[:1], e[:0], b[:, :1, None]), (d, b), check_forward_ad=True
    )
    both = kind.module.stack([ab, 0 * ab.detach()])
    (slope,) = kind.module.autograd.grad(linalg.solve_banded((1, 2), both, b[0], check=False)[0].sum(), both)
    assert slope[0].any() and not slope[1].any()


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_jax_compiles_and_maps_them_and_hands_over_its_tridiagonal_solve(device):
    kind = make_kind(f"jax_{device}")
    jax, ab, b = kind.module, general((3,), 1, 1, 8), random((3, 8, 2))
    import batchlas.jax

    def ours(ab, b):
        return (jax.vmap(lambda ab, b: linalg.solve_banded((1, 1), ab, b))(ab, b) ** 2).sum()

    def theirs(ab, b):
        dl, du = jax.numpy.roll(ab[:, 2], 1, -1).at[:, 0].set(0), jax.numpy.roll(ab[:, 0], -1, -1).at[:, -1].set(0)
        return (jax.lax.linalg.tridiagonal_solve(dl, ab[:, 1], du, b) ** 2).sum()

    with batchlas.jax.enabled(only_faster=False):
        found = [jax.jit(jax.value_and_grad(f, (0, 1)))(kind.put(ab), kind.put(b)) for f in (ours, theirs)]
    assert "tridiagonal_solve" in batchlas.jax.report().taken
    assert_close(found[1][0], (np.linalg.solve(from_band(ab, 1), b) ** 2).sum(), order=10)
    for x, y in zip(*map(jax.tree.leaves, found), strict=True):
        assert_close(x, y, order=10)
