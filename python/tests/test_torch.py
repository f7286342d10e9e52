"""Calls under PyTorch's tracers and transforms."""

import io
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import batchlas
from batchlas import linalg
from support import assert_close, invertible, make_kind, positive, random, run_python

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")


@pytest.fixture(params=["torch_cpu", "torch_cuda"])
def kind(request):
    return make_kind(request.param)


def work(a, b):
    return linalg.solve(a, b) + linalg.det(a)[..., None, None]


def make_fx(**options):
    def record(torch, arguments):
        from torch.fx.experimental import proxy_tensor

        return proxy_tensor.make_fx(work, **options)(*arguments)

    return record


def module_of(torch, function):
    return type("Module", (torch.nn.Module,), {"forward": lambda self, a, b: function(a, b)})()


def through_a_file(library, program):
    library.save(program, file := io.BytesIO())
    return library.load(io.BytesIO(file.getvalue()))


def export(**options):
    return lambda torch, arguments: through_a_file(
        torch.export, torch.export.export(module_of(torch, work), arguments, **options)
    ).module()


RECORDERS = {
    "make_fx": make_fx(),
    "make_fx before dispatch": make_fx(pre_dispatch=True),
    "make_fx on fake tensors": make_fx(tracing_mode="fake"),
    "export": export(),
    "strict export": export(strict=True),
    "jit.trace": lambda torch, arguments: through_a_file(torch.jit, torch.jit.trace(work, arguments)),
}


@pytest.mark.filterwarnings("ignore:Converting a tensor")
@pytest.mark.parametrize("name", RECORDERS)
def test_a_recorded_graph_computes_differentiates_and_checks(kind, name):
    torch = kind.module
    if name == "jit.trace" and not hasattr(torch.jit, "trace"):
        pytest.skip("this PyTorch no longer has torch.jit.trace")
    graph = RECORDERS[name](torch, (kind.put(invertible((2,), 3)), kind.put(random((2, 3, 1)))))
    a, b = invertible((2,), 3, seed=1), random((2, 3, 1), seed=1)
    x, y = kind.put(a).requires_grad_(), kind.put(b)
    assert_close(kind.get(graph(x, y)), np.linalg.solve(a, b) + np.linalg.det(a)[:, None, None])
    found, expected = (kind.get(torch.autograd.grad(f(x, y).sum(), x)[0]) for f in (graph, work))
    assert_close(found, expected)
    with pytest.raises((batchlas.LinAlgError, RuntimeError), match="[sS]ingular"):
        graph(0 * x.detach(), y)


@pytest.mark.parametrize("imports", ["torch, batchlas", "batchlas, torch"])
def test_an_exported_program_runs_in_another_process(imports, tmp_path):
    torch = make_kind("torch_cpu").module
    program = torch.export.export(module_of(torch, linalg.solve), (torch.eye(2), torch.ones(2)))
    torch.export.save(program, tmp_path / "program.pt2")
    code = f"""
import sys, {imports}
assert torch.export.load(sys.argv[1]).module()(4 * torch.eye(2), torch.ones(2)).tolist() == [0.25, 0.25]
"""
    run_python(code, tmp_path / "program.pt2")


def test_what_cannot_be_recorded_is_refused():
    torch = make_kind("torch_cpu").module
    from torch.fx.experimental import proxy_tensor

    with pytest.raises(ValueError, match="potrf: a is traced"):
        proxy_tensor.make_fx(lambda a: batchlas.ops.potrf(a))(torch.eye(2))


@pytest.mark.filterwarnings("ignore:.*nested tensors")
@pytest.mark.parametrize("layout", ["strided", "jagged"])
def test_a_nested_tensor_is_refused(layout):
    torch = make_kind("torch_cpu").module
    with pytest.raises(TypeError, match="svdvals: . is a nested tensor"):
        linalg.svdvals(torch.nested.nested_tensor([torch.ones(2, 2), torch.ones(3, 2)], layout=getattr(torch, layout)))


def test_zero_tensors(kind):
    torch, a = kind.module, kind.put(invertible((2,), 3))
    zeros = torch._efficientzerotensor(a.shape, dtype=a.dtype, device=a.device)
    assert not linalg.solve(a, zeros).any() and not linalg.matmul(zeros, a).any() and not linalg.eigvalsh(zeros).any()
    with pytest.raises(ValueError, match="potrf: a is a lazy"):
        batchlas.ops.potrf(zeros)
    # The gradient of a sign is one.
    assert not torch.autograd.grad(linalg.inv(a.requires_grad_()).sgn().sum(), a)[0].any()


FUNCTIONS = {
    "inv": lambda library, a: library.inv(a),
    "slogdet": lambda library, a: library.slogdet(a)[1],
    "cholesky": lambda library, a: library.cholesky(a @ a.mT),
    "eigh": lambda library, a: library.eigh(a + a.mT)[1] ** 2,
    "qr": lambda library, a: library.qr(a)[1] ** 2,
    "svdvals": lambda library, a: library.svdvals(a) ** 3,
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_vectorised_jacobians_and_hessians(kind, name):
    torch, a = kind.module, kind.put(invertible((2,), 3))
    functional = torch.autograd.functional

    def derivatives(library):
        def function(a):
            return FUNCTIONS[name](library, a)

        def jacobian(a):
            return functional.jacobian(function, a, vectorize=True, create_graph=True)

        hessian = functional.hessian(lambda a: function(a).sin().sum(), a, vectorize=True)
        return jacobian(a), hessian, torch.autograd.grad((jacobian(a.requires_grad_()) ** 2).sum(), a)[0]

    for found, expected in zip(derivatives(linalg), derivatives(torch.linalg), strict=True):
        assert_close(kind.get(found), kind.get(expected), order=1000)


def test_functionalisation_and_checkpoints(kind):
    torch, a = kind.module, invertible((2,), 3)
    from torch.utils import checkpoint, flop_counter

    x = kind.put(a).requires_grad_()
    with flop_counter.FlopCounterMode(display=False):
        assert_close(kind.get(linalg.inv(x.detach())), np.linalg.inv(a))
    checkpoint.checkpoint(lambda a: linalg.slogdet(a)[1].sum(), x, use_reentrant=False).backward()
    assert_close(kind.get(x.grad), np.linalg.inv(a).mT)
    assert_close(kind.get(torch.func.functionalize(linalg.inv)(x.detach())), np.linalg.inv(a))


def bad_route():
    return pytest.raises(Exception, match="'nonsense' is not a route")


@pytest.mark.parametrize("compiled", [False, True])
def test_a_backward_pass_keeps_the_settings_of_its_call_and_takes_its_callers(kind, compiled):
    torch, a = kind.module, kind.put(positive((2,), 20)).requires_grad_()  # Smaller items have a fused backward pass.

    def loss(a):
        return linalg.cholesky(a).sum()

    if compiled:
        loss = torch.compile(loss, backend="aot_eager", fullgraph=True)
    loss(a).backward()
    with batchlas.pin(trsm="nonsense"):  # Only the backward pass has this op.
        pinned = loss(a)
    with bad_route(), ThreadPoolExecutor(1) as pool:
        pool.submit(pinned.backward).result()
    free = loss(a)
    with bad_route(), batchlas.pin(trsm="nonsense"):
        free.backward()
    with bad_route(), batchlas.pin(potrf="nonsense"):
        loss(a)
    loss(a).backward()


def test_settings_inside_a_compiled_function(kind):
    def factor(a, route):
        with batchlas.pin(potrf=route):
            return linalg.cholesky(a)

    compiled, a = kind.module.compile(factor, backend="aot_eager"), positive((2,), 3)
    assert_close(kind.get(compiled(kind.put(a), "native")), np.linalg.cholesky(a))
    with bad_route():
        compiled(kind.put(a), "nonsense")
    assert_close(kind.get(compiled(kind.put(a), "auto")), np.linalg.cholesky(a))
