"""The Schur and Hessenberg forms, their orderings and their derivatives."""

import numpy as np
import pytest

from batchlas import LinAlgError, linalg
from batchlas.scipy import linalg as scipy_linalg
from support import DTYPES, LAYOUTS, adjoint, assert_close, call, make_kind, random, wide

REGIONS = {"lhp": lambda w: w.real < 0, "rhp": lambda w: w.real >= 0, "iuc": lambda w: abs(w) <= 1}
REGIONS["ouc"] = lambda w: abs(w) > 1


def assert_similar(a, form, basis):
    assert_close((wide(basis) @ form @ adjoint(basis)).astype(form.dtype), a.astype(form.dtype))
    assert_close(adjoint(basis) @ basis, np.broadcast_to(np.eye(a.shape[-1], dtype=form.dtype), a.shape))


def eigenvalues(t):
    """Of a form that is seen to be triangular, or real with standard blocks."""
    below, above, diagonal = (np.diagonal(t, k, -2, -1) for k in (-1, 1, 0))
    pairs = below != 0
    assert not np.tril(t, -1 if t.dtype.kind == "c" else -2).any()
    assert not (pairs[..., 1:] & pairs[..., :-1]).any()
    assert (diagonal[..., 1:] == diagonal[..., :-1])[pairs].all()
    assert (np.sign(below) == -np.sign(above))[pairs].all()
    part, zero = np.sqrt(abs(below)) * np.sqrt(abs(above)), np.zeros_like(diagonal[..., :1])
    return diagonal + 1j * (np.concatenate([part, zero], -1) - np.concatenate([zero, part], -1))


@pytest.mark.parametrize("dtype", DTYPES)
def test_both_forms(kind, dtype):
    for shape in [(2, 3, 5, 5), (1, 1), (2, 2), (3, 0, 0), (0, 4, 4), (2, 41, 41)]:
        a = random(shape, dtype)
        given = kind.put(a)
        for output in ("real", "complex"):
            t, z = (kind.same(x, given) for x in linalg.schur(given, output))
            assert t.dtype == z.dtype == (dtype if output == "real" else np.promote_types(dtype, np.complex64))
            assert_similar(a, t, z)
            eigenvalues(t)
            if a.size:
                peaks = np.where(z.imag == 0, z.real, 0).max(-2)
                assert (peaks >= abs(z).max(-2) * (1 - 4 * np.finfo(dtype).eps)).all()
        h, q = (kind.same(x, given) for x in linalg.hessenberg(given, calc_q=True))
        assert_similar(a, h, q)
        assert not np.tril(h, -2).any()
        np.testing.assert_array_equal(kind.get(linalg.hessenberg(given)), h)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout(layout):
    a = random((3, 6, 6), np.complex64)
    assert_similar(a, *call(linalg.schur, [a], layout))
    assert_similar(a, *call(linalg.hessenberg, [a], layout, True))


@pytest.mark.parametrize(("dtype", "order"), list(zip(DTYPES, [150, 9, 7, 70], strict=True)))
@pytest.mark.parametrize("sort", REGIONS)
def test_regions_come_first(device, dtype, order, sort):
    a = random((3, order, order), dtype) * dtype(1.2 / order**0.5)
    for output in ("real", "complex"):
        t, z, count = linalg.schur(a, output, sort=sort, device=device)
        assert_similar(a, t, z)
        np.testing.assert_array_equal(count, REGIONS[sort](np.linalg.eigvals(wide(a))).sum(-1))
        np.testing.assert_array_equal(REGIONS[sort](eigenvalues(t)), np.arange(order) < count[:, None])


def test_a_function_chooses(kind):
    a = random((4, 8, 8))
    w = np.linalg.eigvals(a)
    choices = [
        ("real", lambda x: x > 0.3, lambda w: w.real > 0.3),
        ("real", lambda x, y: y > 0, lambda w: w.imag != 0),
        ("complex", lambda w: w.imag < 0, lambda w: w.imag < -1e-9),
    ]
    for output, sort, chosen in choices:
        t, z, count = map(kind.get, linalg.schur(kind.put(a), output, sort=sort))
        assert_similar(a, t, z)
        np.testing.assert_array_equal(count, chosen(w).sum(-1))
        np.testing.assert_array_equal(chosen(eigenvalues(t)), np.arange(8) < count[:, None])
    assert scipy_linalg.schur(a[0], sort=lambda x, y: x > 0 and y == 0)[2] == ((w[0] > 0) & (w[0].imag == 0)).sum()


def test_lists_and_sizes(device):
    orders = [3, 0, 40, 7]
    items = [random((n, n), seed=n) for n in orders]
    padded = np.full((4, 40, 40), np.nan)
    for slot, item in zip(padded, items, strict=True):
        slot[: len(item), : len(item)] = item
    functions = [
        lambda a, **how: linalg.schur(a, sort="lhp", **how)[:2],
        lambda a, **how: linalg.schur(a, "complex", sort=lambda w: w.imag > 0, **how)[:2],
        lambda a, **how: linalg.hessenberg(a, True, **how),
    ]
    for function in functions:
        listed, stacked = function(items, device=device), function(padded, sizes=orders, device=device)
        for at, (n, item) in enumerate(zip(orders, items, strict=True)):
            assert_similar(item, listed[0][at], listed[1][at])
            assert_similar(item, *(x[at, :n, :n] for x in stacked))
            assert not any(x[at, n:].any() or x[at, :, n:].any() for x in stacked)


def test_failures_and_bad_arguments():
    a = random((3, 4, 4))
    a[1, 3, 0] = np.inf
    with pytest.raises(LinAlgError) as error:
        linalg.schur(a, sort="rhp")
    assert error.value.info.tolist() == [0, -1, 0]
    for form, basis in (linalg.schur(a, "complex", check=False), linalg.hessenberg(a, True)):
        assert np.isnan(form[1]).all()
        assert np.isnan(basis[1]).all()
        assert_similar(a[::2], form[::2], basis[::2])
    with pytest.raises(ValueError, match="finite"):
        scipy_linalg.hessenberg(a)
    for options in ({"output": "upper"}, {"sort": "left"}, {"sort": lambda x: x[..., :2] > 0}):
        with pytest.raises(ValueError, match="schur: "):
            linalg.schur(a[::2], **options)
    with pytest.raises(LinAlgError, match="square"):
        linalg.hessenberg(a[:, :3])


def test_halves():
    a = random((4, 5, 5), np.float16)
    assert [x.dtype for x in linalg.schur(a, sort="lhp")] == [np.float16, np.float16, np.int32]


SMOOTH = {
    "schur": linalg.schur,
    "complex schur": lambda a: linalg.schur(a, "complex", sort="lhp")[:2],
    "chosen schur": lambda a: linalg.schur(a, sort=lambda x: x.real > 0)[:2],
    "padded schur": lambda a: linalg.schur(a, sizes=[4, 5]),
    "hessenberg": lambda a: linalg.hessenberg(a, True),
    "form alone": linalg.hessenberg,
    "padded form": lambda a: linalg.hessenberg(a, sizes=[3, 5]),
}


@pytest.mark.parametrize("name", SMOOTH)
@pytest.mark.parametrize("dtype", [np.float64, np.complex128])
def test_derivatives_match_differences(device, name, dtype):
    kind = make_kind("torch_cpu" if device == "cpu" else "torch_cuda")
    a, checks = kind.put(random((2, 5, 5), dtype, 4)).requires_grad_(), kind.module.autograd
    assert checks.gradcheck(SMOOTH[name], (a,), check_forward_ad=True, fast_mode=True)
    assert checks.gradgradcheck(SMOOTH[name], (a,), check_fwd_over_rev=True, fast_mode=True)


@pytest.mark.parametrize("name", ["schur", "complex schur", "hessenberg"])
def test_jax_transforms(name):
    kind = make_kind("jax_cpu")
    jax, a, way = kind.module, random((2, 6, 6), seed=5), random((2, 6, 6), seed=6)
    function = jax.jit(jax.vmap(SMOOTH[name]))
    found = jax.jvp(function, (kind.put(a),), (kind.put(way),))[1]
    for tangent, ahead, behind in zip(found, SMOOTH[name](a + 1e-6 * way), SMOOTH[name](a - 1e-6 * way), strict=True):
        np.testing.assert_allclose(tangent, (ahead - behind) / 2e-6, atol=1e-5)
    gradient = jax.grad(lambda a: sum(x.real.sum() for x in function(a)))(kind.put(a))
    np.testing.assert_allclose((gradient * way).sum(), sum(x.real.sum() for x in found), rtol=1e-9)


def test_no_derivative_is_not_finite():
    torch = make_kind("torch_cpu").module
    tie, normal = np.diag([1.0, 1, 2]), np.array([[1.0, -2, 0], [2, 1, 0], [0, 0, 3]])
    for function, hard in ((linalg.schur, tie), (linalg.schur, normal), (SMOOTH["hessenberg"], tie)):
        a = torch.tensor(np.stack([hard, random((3, 3))]), requires_grad=True)
        basis = function(a)[1]
        (both,), (last,) = (torch.autograd.grad(x.sum(), a, retain_graph=True) for x in (basis, basis[1]))
        assert both[0].isnan().all()
        assert torch.equal(both[1], last[1])
        assert not last[0].any()


@pytest.mark.parametrize("platform", ["cpu", "cuda"])
@pytest.mark.parametrize("dtype", [np.float32, np.complex128])
def test_jax_s_own_functions(platform, dtype):
    kind = make_kind(f"jax_{platform}")
    import batchlas.jax

    theirs, a = pytest.importorskip("jax.scipy.linalg"), random((6, 6), dtype)
    with batchlas.jax.enabled(only_faster=False), kind.module.default_matmul_precision("highest"):
        assert_similar(a, *map(kind.get, theirs.schur(kind.put(a))))
        assert_similar(a, *map(kind.get, theirs.hessenberg(kind.put(a), calc_q=True)))
        eigenvalues(kind.get(kind.module.lax.linalg.schur(kind.put(a), compute_schur_vectors=False)[0]))
    assert {"schur", "hessenberg"} <= set(batchlas.jax.report().taken)
