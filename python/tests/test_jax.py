"""Calls under JAX's transforms: sharding, export, failures and settings."""

import gc
import re
import weakref

import numpy as np
import pytest
import scipy.sparse

import batchlas
from batchlas import linalg
from support import assert_close, invertible, make_kind, positive, random, run_python


@pytest.fixture(params=["jax_cpu", "jax_cuda"])
def jax(request):
    jax = make_kind(request.param).module
    with jax.default_device(jax.devices(request.param.removeprefix("jax_"))[0]):
        yield jax


class Mesh:
    """Two by two CPU devices."""

    def __init__(self, axis_type):
        self.jax = jax = make_kind("jax_cpu").module
        types = (getattr(jax.sharding.AxisType, axis_type),) * 2
        self.mesh = jax.sharding.Mesh(np.reshape(jax.devices("cpu")[:4], (2, 2)), ("x", "y"), axis_types=types)
        self.spec = jax.sharding.PartitionSpec

    def put(self, array, *axes):
        return self.jax.device_put(array, self.jax.sharding.NamedSharding(self.mesh, self.spec(*axes)))


@pytest.fixture(params=["Auto", "Explicit"])
def mesh(request):
    mesh = Mesh(request.param)
    with (getattr(mesh.jax, "set_mesh", None) or mesh.jax.sharding.use_mesh)(mesh.mesh):
        yield mesh


def solve_loss(library):
    return lambda a, b: (library.solve(a, b) ** 2).sum()


@pytest.mark.parametrize("checked", [True, False])
@pytest.mark.parametrize(("of_a", "of_b"), [((), ("x",)), (("x",), ()), (("x",), (None, None, "y")), ((), ())])
def test_gradients_under_shard_map(mesh, of_a, of_b, checked):
    jax, spec = mesh.jax, mesh.spec
    a, b = invertible((4,) if of_a else (1,), 3), random((4 if "x" in of_b else 1, 3, 2))
    axes = tuple(axis for axis in (*of_a, *of_b) if axis)

    def gradients(library):
        def part(a, b):
            return jax.lax.psum(solve_loss(library)(a, b), axes)

        total = jax.shard_map(part, in_specs=(spec(*of_a), spec(*of_b)), out_specs=spec(), check_vma=checked)
        return jax.jit(jax.grad(total, (0, 1)))(mesh.put(a, *of_a), mesh.put(b, *of_b))

    y = np.linalg.solve(a.mT, 2 * (x := np.linalg.solve(a, b)))
    for found, whole, given in zip(gradients(linalg), (-y @ x.mT, y), (a, b), strict=True):
        assert_close(found, whole if whole.shape == given.shape else whole.sum(0, keepdims=True), order=30)


def test_a_gradient_inside_shard_map_is_that_of_its_own_items(mesh):
    jax, a = mesh.jax, positive((4,), 3)
    inner = jax.grad(lambda a: linalg.slogdet(a)[1].sum() + linalg.eigvalsh(a).sum())
    found = jax.shard_map(inner, in_specs=mesh.spec("x"), out_specs=mesh.spec("x"))(mesh.put(a, "x"))
    assert_close(found, np.linalg.inv(a) + np.eye(3))


def test_each_device_computes_its_own_items(mesh):
    jax, a, b = mesh.jax, positive((4, 6), 3), random((3, 2))

    def work(a, b):
        w, _ = linalg.eigh(a)
        return linalg.solve(a, b), w, jax.vmap(linalg.det)(a), jax.grad(solve_loss(linalg))(a, b)

    arguments = mesh.put(a, "x", "y"), mesh.put(b)
    compiled = jax.jit(work).lower(*arguments).compile()
    assert not re.search("all-gather|all-to-all|collective-permute", compiled.as_text())
    x = np.linalg.solve(a, b)
    expected = x, np.linalg.eigvalsh(a), np.linalg.det(a), -np.linalg.solve(a, 2 * x) @ x.mT
    for found, right in zip(compiled(*arguments), expected, strict=True):
        assert found.addressable_shards[0].data.shape[:2] == (2, 3)
        assert_close(found, right, order=30)


def test_a_shared_operand_of_a_sharded_batch_gets_the_whole_gradient(mesh):
    a, b = invertible((), 3), random((4, 3, 2))
    found = mesh.jax.jit(mesh.jax.grad(solve_loss(linalg)))(mesh.put(a), mesh.put(b, "x"))
    x = np.linalg.solve(a, b)
    assert_close(found, -(np.linalg.solve(a.T, 2 * x) @ x.mT).sum(0), order=30)


@pytest.mark.parametrize("own", [(1, 1), (4, 1), (1, 128)])
@pytest.mark.parametrize("by_hand", [False, True])
def test_a_shared_operand_is_not_repeated_for_each_item_of_a_sharded_batch(mesh, own, by_hand):
    jax, a, b = mesh.jax, positive(own, 40), random((4, 128, 40, 1))
    of_a = [name if length > 1 else None for name, length in zip("xy", own, strict=True)]
    specs = mesh.spec(*of_a), mesh.spec("x", "y")
    solve = jax.shard_map(linalg.solve, in_specs=specs, out_specs=specs[1]) if by_hand else linalg.solve
    gradient = jax.jit(jax.value_and_grad(lambda a, b: (solve(a, b) ** 2).sum(), (0, 1)))
    arguments = mesh.put(a, *of_a), mesh.put(b, "x", "y")
    program = gradient.lower(*arguments).compile()
    assert "all-gather" not in program.as_text()
    held = sum(operand.addressable_shards[0].data.nbytes for operand in arguments)
    assert program.memory_analysis().temp_size_in_bytes <= 6 * held
    x = np.linalg.solve(a, b)
    for_b = np.linalg.solve(a.mT, 2 * x)
    for_a = -(for_b @ x.mT).sum(tuple(axis for axis in (0, 1) if own[axis] == 1), keepdims=True)
    for found, wanted in zip(jax.tree.leaves(program(*arguments)), ((x**2).sum(), for_a, for_b), strict=True):
        assert_close(found, wanted)


def test_sharded_arrays_outside_jit(mesh):
    a = positive((4,), 4)
    assert_close(linalg.cholesky(mesh.put(a, "x")), np.linalg.cholesky(a))
    assert_close(linalg.inv(mesh.put(a, None, "x", "y")), np.linalg.inv(a))
    a[3] = 0
    with pytest.raises(batchlas.LinAlgError, match="at 3"):
        linalg.inv(mesh.put(a, "x"))


def test_export_with_any_batch_and_a_gradient(jax):
    from jax import export

    (length,) = export.symbolic_shape("length")
    platform = jax.numpy.zeros(()).device.platform.replace("gpu", "cuda")
    exported = export.export(jax.jit(lambda a: linalg.inv(linalg.cholesky(a))), platforms=[platform])(
        jax.ShapeDtypeStruct((length, 3, 3), np.float64)
    )
    for a in (positive((2,), 3), positive((5,), 3)):
        assert_close(exported.call(a), np.linalg.inv(np.linalg.cholesky(a)))
    expected = jax.grad(lambda a: linalg.inv(linalg.cholesky(a)).sum())(a)
    assert_close(jax.grad(lambda a: exported.call(a).sum())(a), expected)


@pytest.mark.parametrize("imports", ["jax, batchlas", "batchlas, jax"])
def test_an_exported_program_runs_in_another_process(imports, tmp_path):
    jax = make_kind("jax_cpu").module
    pytest.importorskip("flatbuffers", reason="flatbuffers is not installed")
    from jax import export

    exported = export.export(jax.jit(linalg.inv), platforms=["cpu"])(jax.ShapeDtypeStruct((2, 2), np.float32))
    (tmp_path / "program").write_bytes(exported.serialize())
    code = f"""
import pathlib, sys, numpy, {imports}
from jax import export
program = export.deserialize(bytearray(pathlib.Path(sys.argv[1]).read_bytes()))
assert program.call(numpy.float32([[2, 0], [0, 4]])).tolist() == [[0.5, 0], [0, 0.25]]
"""
    run_python(code, tmp_path / "program", JAX_PLATFORMS="cpu")


def test_a_failed_item_is_nan_under_a_trace_unless_it_is_checked(jax):
    a = jax.numpy.asarray([[[4.0]], [[-1.0]]])
    for traced in (
        jax.jit(linalg.cholesky),
        jax.vmap(linalg.cholesky),
        lambda _: jax.jit(lambda: linalg.cholesky(a))(),
    ):
        np.testing.assert_array_equal(traced(a).ravel(), [2, np.nan])
    with pytest.raises(batchlas.LinAlgError):
        linalg.cholesky(a)
    for transform in (jax.jit, jax.vmap):
        with pytest.raises(Exception, match="not positive definite"):
            jax.block_until_ready(transform(lambda a: linalg.cholesky(a, check=True))(a))


def test_a_branch_that_vmap_discards_may_fail(jax):
    def root(x):
        return jax.lax.cond(x > 0, lambda: linalg.cholesky(x[None, None])[0, 0], lambda: -x)

    x = jax.numpy.asarray([4.0, -3.0])
    assert jax.vmap(root)(x).tolist() == [2, 3]
    assert jax.grad(lambda x: jax.vmap(root)(x).sum())(x).tolist() == [0.25, -1]


def test_settings_bind_what_was_compiled_without_them_and_end_with_their_block(jax):
    a, compiled = jax.numpy.asarray(positive((2,), 20)), jax.jit(linalg.cholesky)
    expected = compiled(a)
    with batchlas.pin(potrf="nonsense"), pytest.raises(ValueError, match="'nonsense' is not a route"):
        compiled(a)
    np.testing.assert_array_equal(compiled(a), expected)
    with batchlas.pin(trsm="nonsense"):
        _, backward = jax.vjp(linalg.cholesky, a)
    with pytest.raises(ValueError, match="'nonsense' is not a route"):
        backward(a)


def test_sparse_calls_keep_no_matrix_and_compile_once(jax, caplog):
    b = jax.numpy.ones((2, 5, 1))
    batchlas.sparse.spmm(scipy.sparse.eye_array(5), b)
    for scale, transform in enumerate((lambda f: f, jax.vmap, jax.jit), 2):
        a = batchlas.sparse.CsrBatch(scale * scipy.sparse.eye_array(5))
        handle = weakref.ref(a.handle(a.dtype))
        with jax.log_compiles(scale == 2):
            assert (transform(lambda b, a=a: batchlas.sparse.spmm(a, b))(b) == scale).all()
        del a
        gc.collect()
        assert handle() is None
    assert "Compiling jit(batchlas)" not in caplog.text and "Compiling batchlas" not in caplog.text


def test_compiled_sparse_calls_each_keep_their_own_matrix(jax):
    def scaling(scale):
        return jax.jit(lambda b: batchlas.sparse.spmm(scale * scipy.sparse.eye_array(3), b))

    b, functions = jax.numpy.ones(3), [scaling(2.0), scaling(3.0)]
    for _ in range(2):
        assert [function(b)[0] for function in functions] == [2, 3]
        assert batchlas.sparse.spmm(5.0 * scipy.sparse.eye_array(3), b)[0] == 5
        gc.collect()


def test_python_may_exit_with_calls_in_flight():
    make_kind("jax_cpu")
    code = """
import jax, batchlas
step = jax.jit(lambda a: batchlas.linalg.eigh(a)[1])
a = jax.numpy.ones((2000, 24, 24))
for _ in range(20):
    a = step(a)
"""
    run_python(code, JAX_PLATFORMS="cpu")


SIDES = random((3, 1))
FUNCTIONS = {
    "cholesky": lambda a: linalg.cho_solve((linalg.cholesky(a), True), SIDES),
    "inv": lambda a: linalg.matmul(SIDES.T, linalg.inv(a)),
    "det": linalg.det,
    "qr": lambda a: linalg.qr(a)[0],
    "eigh": lambda a: linalg.eigh(a)[1],
    "svd": lambda a: linalg.svd(a)[0],
    "lstsq": lambda a: linalg.lstsq(a, SIDES)[0],
    "pinv": linalg.pinv,
    "polar": lambda a: linalg.polar(a)[0],
    "log": lambda a: linalg.hermitian_function(a, "log"),
    "norm": linalg.matrix_norm,
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_rule_keeps_items_on_their_devices(mesh, name):
    jax, a = mesh.jax, positive((4,), 3)
    gradient = jax.grad(lambda a: jax.numpy.sin(FUNCTIONS[name](a)).sum())
    by_hand = jax.shard_map(gradient, in_specs=mesh.spec(("x", "y")), out_specs=mesh.spec(("x", "y")))
    spread = mesh.put(a, ("x", "y"))
    compiled = jax.jit(gradient).lower(spread).compile()
    assert "all-gather" not in compiled.as_text()
    assert_close(compiled(spread), jax.jit(by_hand)(spread), order=30)
