"""An ordinary backward pass. It does not wait, and it agrees with one that can be differentiated again."""

import itertools

import numpy as np
import pytest

from batchlas import linalg
from support import adjoint, make_kind, positive, random

pytestmark = pytest.mark.filterwarnings("ignore:Synchronization debug mode")


@pytest.fixture(params=["torch_cpu", "torch_cuda"])
def kind(request):
    return make_kind(request.param)


def unchecked(function, *arguments, **options):
    return lambda a: function(a, *arguments, check=False, **options)


ON_ANY_SHAPE = {
    "qr": unchecked(linalg.qr),
    "qr r": unchecked(linalg.qr, "r"),
    "qr complete": unchecked(linalg.qr, "complete"),
    "svd": unchecked(linalg.svd, False),
    "full svd": unchecked(linalg.svd),
    "svdvals": unchecked(linalg.svdvals),
    "polar": unchecked(linalg.polar),
}
NEVER_WAIT = ON_ANY_SHAPE | {
    **{name: unchecked(getattr(linalg, name)) for name in ("cholesky", "inv", "slogdet", "eigh", "eigvalsh")},
    "expm": unchecked(linalg.expm),
    **{name: unchecked(linalg.hermitian_function, name) for name in ("sqrt", "exp")},
    "eigh subset": unchecked(linalg.eigh, subset_by_index=(1, 2)),
    "eigh with b": lambda a: linalg.eigh(a, b=a @ a, check=False),
    "matmul": lambda a: linalg.matmul(a, a, check=False),
    "solve": lambda a: linalg.solve(a, a[0], check=False),
    "solve positive": lambda a: linalg.solve(a, a[0], assume_a="pos", check=False),
    "cho_solve": lambda a: linalg.cho_solve((a, True), a[0], check=False),
    "solve_triangular": lambda a: linalg.solve_triangular(a, a[0], check=False),
}
# These may wait if the backward pass is recorded.
MEASURES = {
    "pinv": unchecked(linalg.pinv),
    "pinv cut off": unchecked(linalg.pinv, 0.42),
    "lstsq": lambda a: linalg.lstsq(a, a[0, :, :2].cos(), 1e-9, check=False)[: 1 + (a.shape[1] > a.shape[2])],
    "cond": unchecked(linalg.cond),
    **{f"norm {p}": unchecked(linalg.matrix_norm, ord=p) for p in ("fro", "nuc", 1, -np.inf, 2, -2)},
}
MAY_WAIT = MEASURES | {
    "det": unchecked(linalg.det),
    **{f"cond {p}": unchecked(linalg.cond, p) for p in ("fro", "nuc", 1, -2)},
}


def parts(results):
    return tuple(results) if isinstance(results, tuple) else (results,)


@pytest.fixture
def forbid_waiting(kind, monkeypatch):
    """The CPU is made to pass for a GPU, on which reading a value would wait."""
    from batchlas._derivatives import pytorch_primitives

    torch, on_gpu = kind.module, kind.put(np.zeros(1)).is_cuda

    def run(function):
        function()  # The first call may load kernels.
        with monkeypatch.context() as patch:
            if on_gpu:
                torch.cuda.set_sync_debug_mode("error")
            else:
                patch.setattr(pytorch_primitives, "is_at_hand", lambda x: False)
                for name in ("item", "__bool__", "numpy"):
                    patch.setattr(torch.Tensor, name, lambda *_, **__: pytest.fail("a value was read"))
            try:
                return function()
            finally:
                if on_gpu:
                    torch.cuda.set_sync_debug_mode("default")

    return run


@pytest.mark.parametrize("name", NEVER_WAIT | MAY_WAIT)
def test_it_does_not_wait(kind, forbid_waiting, name):
    for dtype, create_graph in itertools.product((np.float32, np.complex128), {False, name in NEVER_WAIT}):
        a = kind.put(np.stack([positive((), 3, dtype), np.eye(3, dtype=dtype)])).requires_grad_()

        def gradient(a=a, create_graph=create_graph):
            loss = sum((x * x).real.sum() for x in parts((NEVER_WAIT | MAY_WAIT)[name](a)))
            return kind.module.autograd.grad(loss, a, create_graph=create_graph)[0]

        np.testing.assert_allclose(kind.get(forbid_waiting(gradient)), kind.get(gradient()), rtol=1e-3, atol=1e-4)


def degenerate_items(m, n, dtype):
    """With an ordinary item, ties, zeros, dependent columns and NaN."""
    k = min(m, n)
    u, v = (np.linalg.qr(random((rows, k), dtype, 3))[0] for rows in (m, n))
    spectra = np.tile(np.arange(1.0, k + 1), (4, 1))
    spectra[1, 0], spectra[2, 0], spectra[3, :2] = 2, 0, 0
    items = [u * values @ adjoint(v) for values in spectra] + [np.eye(m, n) * np.resize(x, n) for x in spectra[1:]]
    twice = random((m, n), dtype)
    twice[:, 1] = twice[:, 0]
    return np.stack([*items, twice, np.zeros((m, n)), np.full((m, n), np.nan)]).astype(dtype)


def assert_same_gradients(found, expected, least=1):
    defined = np.isfinite(expected).all((1, 2))
    np.testing.assert_array_equal(np.isfinite(found).all((1, 2)), defined)
    for x, y in zip(found[defined], expected[defined], strict=True):
        np.testing.assert_allclose(x, y, rtol=0, atol=1e-11 * max(abs(y).max(), least))


def cotangents_for(shape, dtype):
    """Whole, zero, or only at the first or last place of one of the item's axes."""
    whole = random(shape, dtype, 5)
    yield from (whole, np.zeros_like(whole))
    for axis, at in itertools.product(range(1, whole.ndim), (0, -1)):
        part = np.zeros_like(whole)
        part.swapaxes(1, axis)[:, at] = whole.swapaxes(1, axis)[:, at]
        yield part


@pytest.mark.parametrize("dtype", [np.float64, np.complex128])
@pytest.mark.parametrize("name", NEVER_WAIT | MAY_WAIT)
def test_it_agrees_with_a_recorded_one(kind, name, dtype):
    for m, n in [(3, 3), (25, 25), *([(4, 3), (3, 5)] if name in ON_ANY_SHAPE | MEASURES else [])]:
        a = degenerate_items(m, n, dtype)
        if kind.put(a).is_cuda and name.startswith(("cond", "norm -2")):
            # There the two forms round differently, and rounding alone decides the least value of these items.
            a = np.delete(a, [1, 2, 3, 7], 0)
        a = kind.put(a).requires_grad_()
        for result in parts((NEVER_WAIT | MAY_WAIT)[name](a)):
            for g in map(kind.put, cotangents_for(result.shape, dtype if result.is_complex() else np.float64)):
                found, expected = (
                    kind.get(kind.module.autograd.grad(result, a, g, retain_graph=True, create_graph=recorded)[0])
                    for recorded in (False, True)
                )
                # The cofactors of an item of lower rank are rounding errors of those of the ordinary one.
                assert_same_gradients(found, expected, abs(expected[0]).max() if name == "det" else 1)


@pytest.mark.parametrize("device", ["jax_cpu", "jax_cuda"])
@pytest.mark.parametrize("name", ["qr", "svd", "eigh", "polar", "det"])
def test_it_agrees_with_a_recorded_one_in_jax(device, name):
    kind, function = make_kind(device), (NEVER_WAIT | MAY_WAIT)[name]
    jax, a = kind.module, kind.put(degenerate_items(4 if name in ON_ANY_SHAPE else 3, 3, np.float64))

    # The vectors of equal values are not unique, so the reference is made on the same device.
    other = make_kind(device.replace("jax", "torch"))
    torch, tensor = other.module, other.put(kind.get(a).copy()).requires_grad_()
    gradient = jax.jit(lambda a, cotangents: jax.vjp(lambda a: parts(function(a)), a)[1](cotangents)[0])
    zeros = [np.zeros(x.shape) for x in parts(function(a))]
    for at, result in enumerate(parts(function(tensor))):
        for g in cotangents_for(result.shape, np.float64):
            (expected,) = torch.autograd.grad(result, tensor, other.put(g), create_graph=True)
            found = gradient(a, (*zeros[:at], g, *zeros[at + 1 :]))
            assert_same_gradients(kind.get(found), other.get(expected.detach()))


@pytest.mark.parametrize("name", ["matmul", "inv", "eigh", "svd", "qr"])
def test_cotangents_of_any_layout(kind, name):
    torch, a = kind.module, positive((2, 3), 3, np.complex128)
    a[1, 2] = np.nan
    x = kind.put(a).requires_grad_()
    result = parts(NEVER_WAIT[name](x))[-1]
    g = kind.put(random((2, 3, 3, 3), np.complex128))
    g[1] = 0
    permuted = g.transpose(0, 1).contiguous().transpose(0, 1)
    for each in (g.conj(), g.mT, permuted, g[:, :1].expand_as(g), torch._neg_view(g)):
        found, expected = (torch.autograd.grad(result, x, h, retain_graph=True)[0] for h in (each, each.clone() + 0))
        assert not found[1].any()
        torch.testing.assert_close(found, expected)


@pytest.mark.parametrize("device", ["torch_cpu", "torch_cuda", "jax_cpu", "jax_cuda"])
def test_a_large_solve_with_the_factors_that_it_kept(device):
    """The second item leaves the range of its type, and the third is singular and not used."""
    kind, n = make_kind(device), 70
    a, b, g = random((3, n, n), np.complex128), random((3, n, 2), np.complex128, 1), random((3, n, 2), np.complex128, 2)
    x, y = np.linalg.solve(a, b), np.linalg.solve(adjoint(a), g)
    scales = np.ones((3, n, 1))
    scales[1, ::2], scales[1, 1::2], scales[2], g[2], y[2] = 1e170, 1e-170, 0, 0, 0
    arrays = kind.put(a * scales), kind.put(b * scales)
    if device.startswith("jax"):
        pull_back = kind.module.vjp(lambda a, b: linalg.solve(a, b, check=False), *arrays)[1]
        found = [each.conj() for each in pull_back(kind.put(g.conj()))]
    else:
        arrays = [each.requires_grad_() for each in arrays]
        found = kind.module.autograd.grad(linalg.solve(*arrays, check=False), arrays, kind.put(g))
        with pytest.raises(linalg.LinAlgError, match="1 of 3 items failed, at 2"):
            linalg.solve(*arrays)
    for gradient, expected in zip(map(kind.get, found), (-y @ adjoint(x), y), strict=True):
        assert not gradient[2].any()
        np.testing.assert_allclose(gradient * scales, expected, rtol=0, atol=1e-10 * abs(expected).max())


@pytest.mark.parametrize("device", ["jax_cpu", "jax_cuda"])
def test_a_compiled_one_runs_no_python(device):
    kind, a = make_kind(device), positive((2,), 3)
    from batchlas import _core
    from batchlas._frameworks import jax_call

    gradient = kind.module.jit(kind.module.grad(lambda a: linalg.slogdet(a)[1].sum()))
    gradient(kind.put(a)).block_until_ready()
    try:
        _core.set_xla_runner(pytest.fail, pytest.fail)
        np.testing.assert_allclose(kind.get(gradient(kind.put(2 * a))), np.linalg.inv(2 * a).mT)
    finally:
        _core.set_xla_runner(jax_call._execute, jax_call._compiled_job)


@pytest.mark.parametrize("device", ["torch_cpu", "torch_cuda", "jax_cpu", "jax_cuda"])
def test_large_determinants_with_the_factors_that_they_kept(device):
    """The second item has a row of zeros, and only its determinant is used."""
    kind, n = make_kind(device), 70
    a = random((2, n, n)) / n**0.5
    inverses = np.linalg.inv(a).mT
    expected = np.linalg.det(a)[:, None, None] * inverses * 1e12
    expected[0] += 3 * inverses[0]
    a[1, 0], expected[1, 1:] = 0, 0

    def loss(a):
        return 1e12 * linalg.det(a).sum() + 3 * linalg.slogdet(a)[1][0]

    if device.startswith("jax"):
        found = kind.module.grad(loss)(kind.put(a))
    else:
        (found,) = kind.module.autograd.grad(loss(tensor := kind.put(a).requires_grad_()), tensor)
    for x, y in zip(kind.get(found), expected, strict=True):
        np.testing.assert_allclose(x, y, rtol=0, atol=1e-10 * abs(y).max())


@pytest.mark.parametrize("name", ["cholesky", "qr", "svd", "det", "pinv cut off", "cond 1"])
def test_copies_of_an_item_get_the_same_bits_in_a_long_batch(kind, name):
    a = kind.put(np.tile(positive((), 12), (5003, 1, 1))).requires_grad_()
    loss = sum((x * x).sum() for x in parts((NEVER_WAIT | MAY_WAIT)[name](a)))
    found = kind.get(kind.module.autograd.grad(loss, a)[0])
    assert found[0].any() and (found == found[0]).all()
