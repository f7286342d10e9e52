"""batchlas.jax: JAX's own functions give the same results on our kernels, under each of its transforms."""

import itertools
import math

import numpy as np
import pytest

from support import DTYPES, make_kind, positive, random

jax = pytest.importorskip("jax", reason="jax is not installed")

import jax.numpy as jnp  # noqa: E402
import jax.scipy.linalg as scipy_linalg  # noqa: E402
from jax import export  # noqa: E402
from jax._src.interpreters import mlir  # noqa: E402
from jax.sharding import AxisType, NamedSharding, PartitionSpec  # noqa: E402

import batchlas.jax  # noqa: E402
from batchlas._hooks import jax_entries, speeds  # noqa: E402

linalg, primitives = jnp.linalg, jax.lax.linalg


@pytest.fixture(params=["cpu", "cuda"])
def put(request):
    return make_kind(f"jax_{request.param}").put


def everything():
    return batchlas.jax.enabled(only_faster=False)


def assert_unchanged(function, *arrays, taken):
    with jax.default_matmul_precision("highest"):
        theirs = jax.jit(function)(*arrays)
        with everything():
            ours = jax.jit(function)(*arrays)
    for x, y in zip(jax.tree.leaves(ours), jax.tree.leaves(theirs), strict=True):
        assert x.dtype == y.dtype
        tolerance = 1e3 * np.finfo(arrays[0].dtype).eps * np.abs(np.nan_to_num(y)).max(initial=1)
        np.testing.assert_allclose(x, y, rtol=0, atol=tolerance)
    assert set(taken) <= set(batchlas.jax.report().taken)
    return ours


def rules():
    return {platform: dict(table) for platform, table in mlir._platform_specific_lowerings.items() if table}


def factorisations(a, tall):
    w, v = primitives.eigh(jnp.triu(a), lower=False, symmetrize_input=False)[::-1]
    results = [linalg.cholesky(a), w, v * w[..., None, :] @ v.mT.conj(), linalg.slogdet(a), linalg.inv(a)]
    values, *sides = primitives.eig(a @ jnp.triu(a))
    results += [(v * x[..., None, :] @ v.mT.conj()) for v in sides for x in (values, values**2)]
    results.append((linalg.eigvals(a @ jnp.triu(a)) ** 2).sum(-1))
    for x in (tall, tall.mT):
        u, s, vh = linalg.svd(x, full_matrices=False)
        results += [primitives.lu(x), linalg.qr(x), linalg.qr(x, "complete"), linalg.qr(x, "raw"), linalg.pinv(x)]
        results += [u * s[..., None, :] @ vh, linalg.svdvals(x), [jnp.abs(linalg.det(y)) for y in linalg.svd(x)[::2]]]
        results.append(primitives.qr(x, pivoting=True))
    results.append(primitives.cholesky_update(jnp.triu(a.real.reshape(-1, 5, 5)[0]), tall.real.ravel()[:5]))
    reflectors, tau = linalg.qr(tall, "raw")
    results.append(primitives.householder_product(reflectors.mT, tau[..., :2]))
    if hasattr(primitives, "ormqr"):
        for left, transpose in itertools.product([False, True], repeat=2):
            results.append(primitives.ormqr(reflectors.mT, tau, a, left=left, transpose=transpose))
    return results


@pytest.mark.parametrize(("dtype", "batch"), list(zip(DTYPES, [(3,), (), (2, 3), (1,)], strict=True)))
def test_factorisations(put, dtype, batch):
    a, tall = put(positive(batch, 5, dtype)), put(random((*batch, 5, 3), dtype))
    assert_unchanged(
        factorisations,
        a,
        tall,
        taken=set(jax_entries.available()) - {"hessenberg", "schur", "triangular_solve", "tridiagonal_solve"},
    )
    assert not batchlas.jax.report().left


def test_every_form_of_a_triangular_solve(put):
    names = "left_side", "lower", "transpose_a", "conjugate_a", "unit_diagonal"
    forms = [dict(zip(names, flags, strict=True)) for flags in itertools.product([False, True], repeat=5)]

    def solve(a, b):
        return [primitives.triangular_solve(a, b if form["left_side"] else b.mT, **form) for form in forms]

    a, b = random((3, 4, 4), np.complex128) + 4 * np.eye(4), random((3, 4, 2), np.complex128)
    assert_unchanged(solve, put(a), put(b), taken=["triangular_solve"])


def test_a_failed_item_is_nan_and_a_singular_one_keeps_its_factors(put):
    a = positive((4,), 4)
    a[1, 2], a[1, :, 2] = 0, 0
    results = assert_unchanged(lambda a: (linalg.cholesky(a), primitives.lu(a), linalg.det(a)), put(a), taken=["lu"])
    assert np.isnan(results[0][:, 3, 0]).tolist() == [False, True, False, False]


def loss(x):
    a = x @ x.mT + jnp.eye(x.shape[-1])
    factor = linalg.cholesky(a)
    terms = [scipy_linalg.solve_triangular(factor, x, lower=True), linalg.solve(a, x), linalg.slogdet(a)[1]]
    terms += [linalg.eigvalsh(a), linalg.svdvals(x), linalg.qr(x).R]
    return sum(jnp.sin(term).sum() for term in terms)


OF_LOSS = "cholesky", "triangular_solve", "lu", "eigh", "svd", "qr"


def test_derivatives_maps_and_loops(put):
    def compute(x):
        in_loop = jax.lax.map(lambda item: linalg.lstsq(item[:, :3], item[:, 3])[0], x)
        return jax.vmap(jax.grad(loss))(x), jax.hessian(loss)(x[0]), in_loop

    assert_unchanged(compute, put(random((3, 4, 4))), taken=OF_LOSS)


@pytest.mark.parametrize("mode", ["auto", "explicit", "manual"])
def test_a_sharded_batch_is_not_gathered(mode):
    make_kind("jax_cpu")
    devices, spec = jax.devices("cpu"), PartitionSpec("items")
    if len(devices) == 1:
        pytest.skip("JAX has one CPU device")
    kind = AxisType.Explicit if mode == "explicit" else AxisType.Auto
    mesh = jax.make_mesh((len(devices),), ("items",), axis_types=(kind,), devices=devices)
    a = jax.device_put(positive((2 * len(devices),), 4), NamedSharding(mesh, spec))

    def compute(a):
        factor = primitives.cholesky(a)
        return primitives.triangular_solve(factor, a, lower=True), primitives.eigh(a)[1], primitives.lu(a)[0]

    function = jax.shard_map(compute, mesh=mesh, in_specs=spec, out_specs=spec) if mode == "manual" else compute
    with everything():
        compiled = jax.jit(function).lower(a).compile()
    assert "batchlas_run" in compiled.as_text() and "all-gather" not in compiled.as_text()
    for ours, theirs in zip(compiled(a), compute(np.asarray(a)), strict=True):
        assert ours.sharding.is_equivalent_to(NamedSharding(mesh, spec), ours.ndim)
        np.testing.assert_allclose(ours, theirs, atol=1e-12)


def test_switching_reaches_what_was_compiled_before(put):
    before, a, invert = rules(), put(positive((9,), 3)), jax.jit(linalg.cholesky)
    invert(a)
    with everything():
        invert(a)
        invert(a)
        assert batchlas.jax.report().taken == {"cholesky": 1}
    assert "batchlas_run" not in invert.lower(a).as_text()
    assert rules() == before


def test_what_is_not_served_is_left(put):
    a = put(positive((2,), 3))
    with everything():
        assert linalg.cholesky(a[:0]).shape == (0, 3, 3)
        primitives.svd(a, algorithm=primitives.SvdAlgorithm.QR)
        with pytest.raises(NotImplementedError, match="subset_by_index"):
            primitives.eigh(a, subset_by_index=(0, 1))
        assert "batchlas" not in export.export(jax.jit(linalg.inv))(a).mlir_module().replace(__file__, "")
    reasons = {row.op: row.left for row in batchlas.jax.report()}
    assert (
        reasons.items() >= {"svd": "it names an algorithm", "eigh": "it wants a subset", "lu": "it is exported"}.items()
    )
    assert not batchlas.jax.report().taken


def test_a_table_decides_unless_a_setting_insists(tmp_path, monkeypatch):
    put = make_kind("jax_cpu").put
    monkeypatch.setenv("BATCHLAS_TUNED_DIR", str(tmp_path))
    speeds.write(tmp_path / "jax.cpu.speeds", [], {("cholesky", False, "float64"): [4, *[math.inf] * 7]})
    with batchlas.jax.enabled():
        for batch in (3, 4):
            linalg.cholesky(put(positive((batch,), 3)))
        with batchlas.reproducible():
            linalg.cholesky(put(positive((3,), 3)))
    assert (batchlas.jax.report().taken, batchlas.jax.report().left) == ({"cholesky": 2}, {"cholesky": 1})


@pytest.mark.parametrize("fault", ["old", "missing"])
def test_an_unsupported_release_is_left_whole(fault, monkeypatch):
    before = rules()
    if fault == "old":
        monkeypatch.setattr(jax, "__version__", "0.6.1")
    else:
        monkeypatch.setitem(jax_entries.ENTRIES, "absent", jax_entries.ENTRIES["lu"])
    with pytest.raises(RuntimeError, match="cannot replace the kernels of JAX"):
        batchlas.jax.enable()
    assert rules() == before
