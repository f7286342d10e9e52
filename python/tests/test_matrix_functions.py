"""expm, sqrtm, logm and the matrix equations, against higher precision and by their residuals."""

import itertools

import numpy as np
import pytest

import batchlas
from batchlas import linalg, ops
from support import DTYPES, LAYOUTS, adjoint, assert_close, call, make_kind, positive, random, wide

mp = pytest.importorskip("mpmath", reason="mpmath is not installed").mp

import precise  # noqa: E402

ROUTES = {"cpu": {"lanes": 16, "items": 256}, "gpu": {"thread": 2, "team": 8, "block": 64, "products": 256}}


def exact(function, a, digits=60):
    with mp.workdps(digits):
        return function(precise.number(wide(np.asarray(a)))).astype(complex)


def by_each_route(a, device):
    for route, most in ROUTES[device].items():
        if a.shape[-1] <= most:
            with batchlas.pin(expm=route):
                yield route, linalg.expm(a, device=device)


def general(batch, order, dtype, seed=0):
    """Its eigenvalues lie in a disc that is well within the right half plane, and most are not real."""
    return (random((*batch, order, order), dtype, seed) / np.sqrt(4 * max(order, 1)) + 2 * np.eye(order)).astype(dtype)


# Each has small entries whose exponentials a squaring for the large ones would spoil.
STRUCTURED = {
    "a huge corner": [[1, 1e17], [0, -1]],
    "a huge corner whose square does not vanish": [[1, 1e17], [0, -0.5]],
    "a stiff diagonal": [[-1e12, 0], [0, 1.5]],
    "a decay chain": [[-1e9, 0, 0, 0], [1e9, -30, 0, 0], [0, 30, -0.1, 0], [0, 0, 0.1, 0]],
    "growth beside decay": [[20, 1, 2], [0, -20, 3], [0, 0, 1e-9]],
    "nilpotent": [[0, 1e9, 0], [0, 0, 1e9], [0, 0, 0]],
    "blocks": [[0.3, 0.7, 1e10, 2e10], [0.2, 0.1, 3e10, 1e10], [0, 0, 0.4, 0.2], [0, 0, 0.1, 0.3]],
    "graded": [[0.5, 1e12], [1e-12, 0.25]],
}


@pytest.mark.parametrize("name", STRUCTURED)
@pytest.mark.parametrize("dtype", DTYPES)
def test_each_entry_of_a_structured_exponential_is_accurate(name, dtype, device):
    a = np.array(STRUCTURED[name], dtype)
    expected = exact(precise.expm, a)
    for route, found in by_each_route(a, device):
        # An entry is as sensitive as the exponential of a diagonal entry, up to that of the fastest decay that is left.
        roundings = 10 + 4 * max(abs(x) for x in a.diagonal() if abs(x) < 100) + 64 * (route == "products")
        np.testing.assert_allclose(found, expected, roundings * np.finfo(dtype).eps, 1e-60, err_msg=route)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("scale", [1e-20, 0.01, 0.1, 0.4, 1, 4, 15])
def test_an_exponential_is_as_accurate_as_its_condition_allows(dtype, scale, device):
    a = (scale * random((5, 5), dtype, 3) / 2).astype(dtype)
    expected = exact(precise.expm, a)
    for route, found in by_each_route(a, device):
        assert abs(found - expected).max() <= (4 + 6 * scale) * np.finfo(dtype).eps * abs(expected).max(), route


@pytest.mark.parametrize("dtype", DTYPES)
def test_a_large_norm_costs_only_its_own_roundings(dtype, device):
    size = 1e3 if np.finfo(dtype).bits == 32 else 1e9
    skew = size * (random((4, 4), dtype) - adjoint(random((4, 4), dtype)))
    dense = np.array([[-49, 24], [-64, 31]], dtype)  # Its series cancels, and its eigenvectors nearly coincide.
    for a, condition in ((skew, 8 * size), (dense, 500)):
        expected = exact(precise.expm, a)
        for route, found in by_each_route(a, device):
            assert abs(found - expected).max() <= condition * np.finfo(dtype).eps * abs(expected).max(), route


@pytest.mark.parametrize("order", [40, 150])
def test_items_of_one_batch_take_their_own_squarings(order, device):
    scales = np.array([0, 1e-3, 1, 30, 1e4, 1e7])
    q = np.linalg.qr(random((order, order))).Q
    w = -scales[:, None] * np.linspace(0, 1, order)
    a = q * w[:, None, :] @ q.T
    for route, found in by_each_route(a, device):
        error = abs(found - q * np.exp(w)[:, None, :] @ q.T).max((1, 2))
        assert (error <= (order + scales) * 2 * np.finfo(float).eps).all(), route
    a = np.triu(random((order, order)), 1) / order
    a[range(order), range(order)] = -np.logspace(12, -3, order)
    for route, found in by_each_route(a, device):
        np.testing.assert_allclose(found.diagonal(), np.exp(a.diagonal()), 3e-12, 1e-300, err_msg=route)
        assert not np.tril(found, -1).any()


@pytest.mark.parametrize("dtype", DTYPES)
def test_an_item_of_order_one_is_right_to_a_rounding_or_two(dtype, device):
    a = random((1001, 1, 1), dtype) * (np.log(np.finfo(dtype).max) / 5)
    np.testing.assert_allclose(linalg.expm(a, device=device), np.exp(wide(a)), 3 * np.finfo(dtype).eps)


@pytest.mark.parametrize("dtype", DTYPES)
def test_the_root_of_a_number_is_its_own(dtype, device):
    limits = np.finfo(dtype)
    a = np.append(random(9, dtype), np.array([0, -4, limits.max, -limits.max, limits.smallest_subnormal], dtype))
    np.testing.assert_allclose(
        linalg.sqrtm(a[:, None, None], device=device).ravel(), np.sqrt(wide(a) + 0j), 3 * limits.eps
    )
    assert np.isnan(linalg.sqrtm(np.full((1, 1), np.inf, dtype), check=False, device=device)).all()


def test_an_exponential_fails_alone(device):
    a = random((4, 3, 3))
    a[1, 2, 0], a[2, 0, 0] = np.nan, 1000
    with pytest.raises(linalg.LinAlgError, match="overflows") as caught:
        linalg.expm(a, device=device)
    assert caught.value.info.tolist() == [0, -1, -2, 0]
    found = linalg.expm(a, check=False, device=device)
    assert np.isnan(found[1:3]).all() and np.isfinite(found[::3]).all()


@pytest.mark.parametrize(("dtype", "order"), [*itertools.product(DTYPES, [0, 1, 2, 3, 8, 17, 50]), (np.float64, 301)])
def test_residuals(dtype, order, device):
    a, b, q = general((3,), order, dtype), general((2, 1), 5, dtype, 1), random((order, order), dtype, 2)
    root, sides = wide(linalg.sqrtm(a, device=device)), random((3, order, 5), dtype, 3)
    assert_close((root @ root).astype(dtype), a)
    assert_close(linalg.expm(wide(linalg.logm(a, device=device))).astype(dtype), a)
    x = linalg.solve_sylvester(a, b, sides, device=device)
    assert_close((a @ wide(x) + wide(x) @ b).astype(x.dtype), np.broadcast_to(sides, x.shape))
    x = linalg.solve_continuous_lyapunov(a, q, device=device)
    assert_close((a @ wide(x) + wide(x) @ adjoint(a)).astype(x.dtype), np.broadcast_to(q, x.shape))
    x = linalg.solve_discrete_lyapunov(a / 4, q, device=device)
    assert_close((x - a @ wide(x) @ adjoint(a) / 16).astype(x.dtype), np.broadcast_to(q, x.shape))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout(layout):
    a, q = general((2,), 4, np.float64), random((2, 4, 4))
    calls = {linalg.solve_sylvester: [a, a[0], q], linalg.solve_discrete_lyapunov: [a, q]}
    for function, arrays in (dict.fromkeys([linalg.expm, linalg.sqrtm, linalg.logm], (a,)) | calls).items():
        assert_close(call(function, arrays, layout), function(*arrays))


HARD_SPECTRA = {
    "a Jordan block": [[2, 1, 0], [0, 2, 1], [0, 0, 2]],
    "near the identity": [[1 + 2**-20, 2**-22], [0, 1 - 2**-21]],
    "far from normal": [[0.32346, 3e4, 3e4], [0, 0.30089, 3e4], [0, 0, 0.3221]],
    "a rotation": [[-0.6, -0.8], [0.8, -0.6]],
    "spread": [[1e-6, 1], [0, 1e6]],
}


@pytest.mark.parametrize("name", HARD_SPECTRA)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_roots_and_logarithms_against_higher_precision(name, dtype, device):
    a = np.array(HARD_SPECTRA[name], dtype)
    for function, reference in ((linalg.sqrtm, "sqrt"), (linalg.logm, "log")):
        defective = name == "a Jordan block"
        expected = exact(getattr(precise, f"{reference}m") if defective else precise.by_values(reference), a)
        found = function(a, device=device)
        assert found.dtype == dtype
        np.testing.assert_allclose(
            found, expected, 30 * np.finfo(dtype).eps, 4 * np.finfo(dtype).eps * (name == "a rotation") + 1e-40
        )


@pytest.mark.parametrize(("dtype", "scale"), [(np.float32, 1e30), (np.complex128, 1e290)])
def test_any_scale(dtype, scale, device):
    a, q = general((), 6, dtype), random((6, 6), dtype)
    for factor in (scale, 1 / scale):
        scaled = (wide(a) * factor).astype(dtype)
        assert_close(linalg.sqrtm(scaled, device=device) / factor**0.5, linalg.sqrtm(a))
        assert_close(linalg.logm(scaled, device=device), (linalg.logm(a) + np.log(factor) * np.eye(6)).astype(dtype))
        assert_close(
            linalg.solve_continuous_lyapunov(scaled, q, device=device) * factor, linalg.solve_continuous_lyapunov(a, q)
        )


@pytest.mark.parametrize(("function", "value"), [(linalg.sqrtm, 2j), (linalg.logm, np.log(4) + np.pi * 1j)])
def test_a_negative_eigenvalue_makes_a_real_stack_complex(kind, function, value):
    a = np.stack([general((), 3, np.float64), np.diag([-4.0, 1, 1])])
    given = kind.put(a)
    found = kind.same(function(given), given)
    assert found.dtype == np.complex128 and not found[0].imag.any()
    assert found[1, 0, 0] == pytest.approx(value, 1e-14)
    assert_close(kind.get(function(given[:1])), found[:1].real)
    assert_close(kind.get(function(given[:1], keep_complex=True)), found[:1])
    unchecked = kind.get(function(given[:1], check=False))
    assert unchecked.dtype == (np.float64 if kind.module is np else np.complex128)
    assert [x.dtype for x in function([a[0], a[1, :2, :2]])] == [np.complex128] * 2


@pytest.mark.parametrize("function", [linalg.sqrtm, linalg.logm])
@pytest.mark.parametrize("tracer", ["jit", "vmap", "compile", "dask"])
def test_a_traced_result_is_complex(function, tracer):
    a = general((2,), 3, np.float64)
    if tracer == "dask":
        lazy = function(pytest.importorskip("dask.array", reason="dask is not installed").from_array(a, 1))
        found = lazy.compute()
        assert lazy.dtype == found.dtype
    else:
        kind = make_kind("jax_cpu" if tracer == "jit" else "torch_cpu")
        options = {"backend": "aot_eager", "fullgraph": True} if tracer == "compile" else {}
        found = kind.get(getattr(kind.module, tracer)(function, **options)(kind.put(a)))
    assert_close(found, function(a) + 0j)


@pytest.mark.parametrize("dtype", DTYPES)
def test_semidefinite_matrices_have_roots_of_their_own_type(dtype, device):
    factors = [random((20, 6, 2), dtype), np.ones((1, 6, 1), dtype), np.zeros((1, 6, 1), dtype)]
    a = np.concatenate([x @ adjoint(x) for x in factors])
    root = linalg.sqrtm(a, device=device)
    assert root.dtype == dtype
    assert_close(root @ root, a)
    np.testing.assert_allclose(root, adjoint(root), 0, 30 * np.finfo(dtype).eps ** 0.5)


def test_singular_items_fail_alone(device):
    regular, nilpotent, rotation = positive((), 2), [[0, 1], [0, 0]], [[0, 1], [-1, 0]]
    broken, q = np.full((2, 2), np.nan), np.eye(2)
    calls = [
        (linalg.sqrtm, nilpotent, []),
        (linalg.logm, np.diag([1, 0]), []),
        (linalg.solve_sylvester, np.diag([5, -1]), [q, q]),
        (linalg.solve_continuous_lyapunov, rotation, [q]),
        (linalg.solve_discrete_lyapunov, rotation, [q]),
    ]
    for function, singular, others in calls:
        a = np.array([regular, singular, broken, regular])
        with pytest.raises(linalg.LinAlgError, match=r"[Ss]ingular.*not finite") as caught:
            function(a, *others, device=device)
        assert caught.value.info.tolist() == [0, 1, -1, 0]
        found = function(a, *others, check=False, device=device)
        assert np.isnan(found[1:3]).all()
        np.testing.assert_array_equal(found[::3], function(np.array([regular] * 4), *others, device=device)[::3])


def test_lists_of_equations_have_two_orders():
    shapes = [(3, 2), (1, 4), (5, 5)]
    a, b = ([general((), shape[at], np.float64, at) for shape in shapes] for at in (0, 1))
    q = list(map(random, shapes))
    for x, *item in zip(linalg.solve_sylvester(a, b, q), a, b, q, strict=True):
        assert_close(x, linalg.solve_sylvester(*item))
    with pytest.raises(ValueError, match=r"q has the shape \(2, 3\), but the equation needs \(..., 3, 2\)"):
        linalg.solve_sylvester(a[0], b[0], q[0].T)


def test_trsyl_reads_nothing_below_the_subdiagonal():
    a, b, c = np.triu(general((), 20, np.float64)), np.triu(general((), 3, np.float64)), random((20, 3))
    a[16, 15], b[1, 0] = -a[15, 16], -b[0, 1]  # The first block lies across two tiles.
    x = c.copy()
    assert not ops.trsyl(*(m + np.tril(np.full_like(m, np.nan), -2) for m in (a, b)), x, transA="T", sign=1)
    assert_close(a.T @ x + x @ b, c)
    with pytest.raises(ValueError, match="sign is 0"):
        ops.trsyl(a, b, x, sign=0)


@pytest.mark.parametrize("name", ["torch_cpu", "torch_cuda"])
def test_a_singular_root_has_no_gradient_and_spoils_no_other(name):
    kind = make_kind(name)
    a = kind.put(np.stack([positive((), 2), np.diag([1.0, 0]), np.full((2, 2), np.nan)])).requires_grad_()
    for function in (linalg.sqrtm, linalg.logm, linalg.expm):
        (gradient,) = kind.module.autograd.grad(function(a, check=False)[0].real.sum(), a)
        assert gradient[0].isfinite().all() and gradient[0].all() and not gradient[1:].any()
    (gradient,) = kind.module.autograd.grad(linalg.sqrtm(a[:2]).sum(), a)
    assert gradient[0].isfinite().all() and gradient[1].isnan().all()


@pytest.mark.parametrize("name", ["jax_cpu", "jax_cuda"])
def test_enable_takes_jax_s_functions(name):
    kind = make_kind(name)
    from jax.scipy.linalg import expm, solve_sylvester, sqrtm

    import batchlas.jax

    a = kind.put(general((), 4, np.float64))
    calls = {"expm": lambda: (expm(a * np.ones((2, 1, 1))), kind.module.grad(lambda x: expm(x)[0, 1])(a))}
    calls["sqrtm"] = lambda: [sqrtm(a)]
    calls["solve_sylvester"] = lambda: [solve_sylvester(a, a.T, a)]
    with batchlas.jax.enabled():
        found = {op: list(map(kind.get, each())) for op, each in calls.items()}
        assert np.isnan(kind.get(expm(100 * a, max_squarings=2))).all()
        assert set(calls) <= set(batchlas.jax.report().taken)
    a = kind.module.device_put(a, kind.module.devices("cpu")[0])  # JAX has no Schur form on a GPU.
    for op, each in calls.items():
        for ours, theirs in zip(found[op], each(), strict=True):
            assert_close(ours, kind.get(theirs))
