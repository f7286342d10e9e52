"""batchlas.torch: what PyTorch's own samples, in test_torch_samples.py, do not reach."""

import math
import threading

import pytest

from support import make_kind, run_python

torch = pytest.importorskip("torch", reason="torch is not installed")

import batchlas.torch  # noqa: E402
from batchlas._hooks import speeds, torch_entries  # noqa: E402
from batchlas._hooks.entries import Entry  # noqa: E402

linalg = torch.linalg
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore:.*is deprecated")


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    make_kind(f"torch_{request.param}")
    return request.param


def everything():
    return batchlas.torch.enabled(only_faster=False)


def random(*shape, device="cpu", dtype=torch.float64):
    return torch.randn(*shape, dtype=dtype, generator=torch.Generator().manual_seed(sum(shape))).to(device)


def positive(*shape, **options):
    a = random(*shape, shape[-1], **options)
    return a @ a.mH + torch.eye(shape[-1], device=a.device)


def outcome(compute):
    try:
        return compute()
    except (RuntimeError, TypeError, ValueError, IndexError) as error:
        return type(error), str(error)


def assert_unchanged(compute, taken=()):
    theirs = compute()
    with everything():
        ours = compute()
    torch.testing.assert_close(ours, theirs, equal_nan=True)
    assert set(taken) <= set(batchlas.torch.report().taken)


def registrations():
    return [torch._C._dispatch_dump(f"aten::{name}") for name in torch_entries.ENTRIES]


def test_importing_changes_nothing_and_enabling_is_silent():
    code = """
import torch, batchlas.torch as hooks
a = torch.eye(3).expand(100, 3, 3)
torch.linalg.inv(a)
assert not hooks.report()
hooks.enable()
torch.linalg.inv(a)
assert hooks.report().taken == {"linalg_inv_ex": 1} and not torch.cuda.is_initialized()
"""
    assert run_python(code).stderr == ""


def test_disable_restores_every_kernel():
    before, a = registrations(), positive(50, 4)
    batchlas.torch.enable()
    batchlas.torch.enable()
    assert all(x != y for x, y in zip(before, registrations(), strict=True))
    batchlas.torch.disable()
    batchlas.torch.disable()
    linalg.cholesky(a)
    assert registrations() == before
    assert repr(batchlas.torch.report()) == "No calls."


def test_blocks_nest_and_end_on_an_error():
    before, a = registrations(), positive(50, 4)
    with everything():
        with pytest.raises(KeyError), everything():
            raise KeyError
        linalg.det(a)
    assert batchlas.torch.report().taken == {"_linalg_det": 1}
    assert registrations() == before


@pytest.mark.parametrize("fault", ["old", "missing", "changed", "refused"])
def test_an_unsupported_release_is_left_whole(fault, monkeypatch):
    before, impl, message = registrations(), torch.library.Library.impl, "cannot replace the kernels of PyTorch"

    def refuse(library, op, *args, **options):
        if "svd" in str(op):
            raise RuntimeError(message)
        impl(library, op, *args, **options)

    with monkeypatch.context() as patch:
        if fault == "old":
            patch.setattr(torch, "__version__", "2.8.0+cpu")
        elif fault == "refused":
            patch.setattr(torch.library.Library, "impl", refuse)
        else:
            entry = Entry(lambda a, *, upper=False: "", print, False)
            patch.setitem(torch_entries.ENTRIES, "absent" if fault == "missing" else "_linalg_eigh", entry)
        with pytest.raises(RuntimeError, match=message):
            batchlas.torch.enable()
    assert registrations() == before


def test_the_report_gives_each_reason():
    a = positive(5, 3)
    with everything():
        linalg.cholesky(a)
        linalg.cholesky(a)
        linalg.cholesky(a[:0])
        linalg.pinv(a, atol=0.1)
        outcome(lambda: linalg.inv(a.long()))
    rows = {(row.op, row.dtype, row.left): row.count for row in batchlas.torch.report()}
    assert rows == {
        ("linalg_cholesky_ex", "float64", None): 2,
        ("linalg_cholesky_ex", "float64", "it is empty"): 1,
        ("linalg_pinv", "float64", "its values are not served"): 1,
        ("_linalg_svd", "float64", None): 1,
        ("linalg_inv_ex", "int64", "its types or devices are not served"): 1,
    }
    assert "float64 2 taken" in " ".join(str(batchlas.torch.report()).split())


def test_a_table_decides_unless_a_setting_insists(tmp_path, monkeypatch):
    monkeypatch.setenv("BATCHLAS_TUNED_DIR", str(tmp_path))
    path = tmp_path / "torch.cpu.speeds"
    speeds.write(path, [], {("_linalg_det", False, "float64"): [1, 4, *[math.inf] * 6]})

    def is_taken(*shape):
        with batchlas.torch.enabled():
            linalg.det(positive(*shape))
        return "_linalg_det" in batchlas.torch.report().taken

    assert [is_taken(2), is_taken(4), is_taken(3, 5), is_taken(2, 2, 5), is_taken(4, 16), is_taken(9, 17)] == [
        *(True, True, False),
        *(True, True, False),
    ]
    with batchlas.reproducible():
        assert is_taken(17)
    path.write_text("_linalg_det full float64 1 2\n")
    with pytest.raises(ValueError, match="speeds:1: a row needs"):
        batchlas.torch.enable()


def test_pins_reach_the_kernels():
    with everything(), batchlas.pin(potrf="absent"), pytest.raises(ValueError, match="absent"):
        linalg.cholesky(positive(5, 3))


def with_bad_item(value, order, device):
    a = positive(40, order, device=device)
    if value == 0:
        a[37, 1], a[37, :, 1] = 0, 0
    else:
        a[37, 2, 1] = a[37, 1, 2] = value
    return a


FAILING = {
    "cholesky": linalg.cholesky,
    "cholesky_ex": lambda a: linalg.cholesky_ex(a, check_errors=True),
    "cholesky_inverse": torch.cholesky_inverse,
    "inv": linalg.inv,
    "inv_ex": lambda a: linalg.inv_ex(a[37], check_errors=True),
    "lu_factor": linalg.lu_factor,
    "lu_factor_ex": lambda a: linalg.lu_factor_ex(a, check_errors=True),
    "ldl_factor": linalg.ldl_factor,
    "solve": lambda a: linalg.solve(a, a),
    "solve_ex": lambda a: linalg.solve_ex(a, a[..., 0], check_errors=True),
    "lstsq": lambda a: linalg.lstsq(a, a, driver="gels"),
    "eigh": linalg.eigvalsh,
    "svd": linalg.svdvals,
    "pinv": linalg.pinv,
    "slogdet": linalg.slogdet,
}


@pytest.mark.parametrize("value", [0, math.nan])
@pytest.mark.parametrize("name", FAILING)
def test_a_bad_item_raises_the_same_error_or_none(name, value, device):
    if device == "cuda" and math.isnan(value) and name.startswith(("cholesky", "ldl", "lstsq")):
        pytest.skip("cuSOLVER's own answer to NaN depends on the routine that PyTorch picks")
    a = with_bad_item(value, 5, device)
    theirs = outcome(lambda: FAILING[name](a))
    with everything():
        ours = outcome(lambda: FAILING[name](a))
    if isinstance(theirs, tuple) and isinstance(theirs[0], type):
        assert ours == theirs
    elif name not in ("inv_ex", "cholesky_ex"):
        good = torch.arange(40) != 37
        for x, y in zip(*(each if isinstance(each, tuple) else [each] for each in (ours, theirs)), strict=True):
            torch.testing.assert_close(*((z[good] if z.numel() else z) for z in (x, y)))


@pytest.mark.parametrize("order", [3, 20, 70])
@pytest.mark.parametrize("value", [0, math.nan, math.inf])
def test_info_is_that_of_lapack(value, order, device):
    a = with_bad_item(value, order, device)
    expected = [2 if value == 0 and item == 37 else 0 for item in range(40)]
    with everything():
        for info in (linalg.inv_ex(a).info, linalg.lu_factor_ex(a).info, linalg.solve_ex(a, a).info):
            assert info.tolist() == expected
        assert linalg.cholesky_ex(a).info.tolist() == [0] * 37 + [2 if value == 0 else 3, 0, 0]
    assert not batchlas.torch.report().left


def test_singular_items_keep_their_factors(device):
    a = with_bad_item(0, 5, device)
    with everything():
        ours = linalg.lu_factor_ex(a), linalg.det(a)
    torch.testing.assert_close(ours, (linalg.lu_factor_ex(a.cpu()), linalg.det(a.cpu())), check_device=False)
    if device == "cpu":
        assert_unchanged(lambda: (linalg.cholesky_ex(a), linalg.cholesky_ex(a[37], upper=True)), ["linalg_cholesky_ex"])


BAD_CALLS = """linalg.cholesky(a[..., :2]); linalg.cholesky(a[0, 0]); linalg.inv(a.half()); linalg.solve(a, a.float())
linalg.solve(a, a[:, :2]); linalg.solve(a, a[:2]); linalg.solve(a, a[0, 0], left=False); linalg.solve(a, a[0, 0, 0])
linalg.solve(a[0, 0], a); linalg.qr(a, "raw"); linalg.qr(a[0, 0]); linalg.eigh(a, "X"); linalg.eigh(a[..., :2])
linalg.solve_triangular(a, a[0, 0], upper=True); linalg.solve_triangular(a, a[..., :2], upper=True, left=False)
linalg.lu_solve(a, p.long(), a); linalg.lu_solve(a, p[0], a); linalg.lu_solve(a, p, a[0, 0]); linalg.det(a[..., :2])
linalg.lstsq(a, a[:, :2]); linalg.lstsq(a, a[0]); linalg.lstsq(a, a, driver="none"); linalg.svd(a, driver="none")
linalg.householder_product(a, a[0, 0]); linalg.householder_product(a[:, :2], a[:, 0, :2]); linalg.pinv(a[0, 0])
torch.ormqr(a, a[:, 0], a[:, :2]); torch.cholesky_solve(a.float(), a); torch.triangular_solve(a[0, 0], a)
linalg.inv(a, out=a.int()); linalg.cholesky_ex(a, out=(a.clone(), p.long()))"""


@pytest.mark.parametrize("code", BAD_CALLS.replace("\n", "; ").split("; "))
def test_a_bad_call_raises_pytorchs_error(code, device):
    names = {"linalg": linalg, "torch": torch, "a": positive(5, 3, device=device)}
    names["p"] = linalg.lu_factor(names["a"]).pivots
    theirs = outcome(lambda: eval(code, names))
    assert isinstance(theirs[0], type)
    with everything():
        assert outcome(lambda: eval(code, names)) == theirs


def test_bad_pivots_raise_on_the_cpu():
    a = positive(5, 3)
    with everything(), pytest.raises(RuntimeError, match="Pivots given to lu_solve"):
        linalg.lu_solve(a, torch.zeros(5, 3, dtype=torch.int32), a)


@pytest.mark.parametrize("left", [True, False])
def test_lazy_shared_and_strided_operands(left, device):
    a, b = positive(3, 1, 4, device=device, dtype=torch.complex128), random(2, 8, 4, device=device).cdouble()[:, ::2]

    def compute():
        views = a.conj(), a.mH, a._neg_view(), a.expand(3, 2, 4, 4), a.conj().imag.cdouble() + 9
        results = [linalg.solve_triangular(x, b.conj(), upper=True, left=left) for x in views]
        results += [linalg.solve_triangular(x, b[0], upper=False, left=left) for x in views[:2]]
        results += [linalg.solve(x, b, left=left) for x in views[:4]]
        return results, [x.stride()[-2:] for x in results], linalg.det(a.conj()), linalg.eigvalsh(a.mH)

    assert_unchanged(compute, ["linalg_solve_triangular", "_linalg_solve_ex", "_linalg_det", "_linalg_eigh"])


def test_out_may_be_the_input(device):
    def compute():
        a = positive(6, 3, device=device)
        return linalg.inv(a, out=a), linalg.cholesky(a.clone(), out=a.new_empty(6, 3, 6)[..., ::2])

    assert_unchanged(compute, ["linalg_inv_ex", "linalg_cholesky_ex"])


def test_least_squares_of_low_rank():
    a, b = random(7, 6, 2) @ random(7, 2, 4), random(7, 6, 3)
    assert_unchanged(lambda: (linalg.lstsq(a, b, driver="gelsd"), linalg.pinv(a, rtol=1e-9)), ["linalg_lstsq"])


def loss(x):
    a = x @ x.mT + torch.eye(x.shape[-1], device=x.device)
    normal = torch.distributions.MultivariateNormal(x[..., 0], a, validate_args=False)
    u, s, vh = linalg.svd(x, full_matrices=False)
    terms = [
        *(
            normal.log_prob(x[..., 1]),
            torch.cholesky_solve(x, normal.scale_tril),
            torch.cholesky_inverse(normal.scale_tril),
        ),
        *(linalg.solve(a, x), linalg.solve(a, x[..., 0]), linalg.inv(a), linalg.det(x), linalg.slogdet(x)[1]),
        *(linalg.eigh(a)[1].abs(), linalg.qr(x).R, u @ vh, s, linalg.pinv(a), linalg.lu_factor(a)[0]),
    ]
    return sum(term.sin().sum() for term in terms)


def test_maps_and_second_derivatives(device):
    x, func = random(5, 3, 3, device=device), torch.func
    assert_unchanged(
        lambda: (func.vmap(func.grad(loss))(x), func.hessian(loss)(x[0]), func.jacrev(func.grad(loss))(x[1])),
        ["linalg_cholesky_ex", "linalg_solve_triangular", "_linalg_solve_ex", "_linalg_svd", "linalg_qr"],
    )


def test_inference_mode_autocast_and_a_default_device(device):
    x = random(5, 3, 3, device=device)
    with torch.inference_mode(), torch.autocast(device), torch.device(device):
        assert_unchanged(lambda: loss(x), ["linalg_cholesky_ex"])


def test_compiled_code_runs_on_our_kernels(device):
    x = random(5, 3, 3, device=device).requires_grad_()
    expected = torch.autograd.grad(loss(x), x)
    compiled = torch.compile(loss, backend="inductor" if device == "cuda" else "aot_eager")
    with everything():
        torch.testing.assert_close(torch.autograd.grad(compiled(x), x), expected)
    assert not batchlas.torch.report().left
    assert "linalg_solve_triangular" in batchlas.torch.report().taken


def test_dynamo_does_not_trace_the_kernels():
    graphs, a = [], positive(5, 3)
    outside = torch.compiler.disable(lambda a: linalg.solve(a, a[..., 0]), recursive=False)
    with everything():
        torch.compile(lambda a: outside(a), backend=lambda graph, _: graphs.append(graph) or graph)(a)
    assert not graphs
    assert batchlas.torch.report().taken == {"_linalg_solve_ex": 1}


def test_threads_share_the_kernels():
    a, results = positive(50, 6), []
    with everything():
        threads = [threading.Thread(target=lambda: results.extend(linalg.inv(a) for _ in range(50))) for _ in range(3)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    torch.testing.assert_close(results, [linalg.inv(a)] * 150)
    assert batchlas.torch.report().taken == {"linalg_inv_ex": 150}


@pytest.mark.parametrize("order", [6, 150])
def test_a_cuda_graph_replays(order):
    make_kind("torch_cuda")

    def compute(a):
        factor = linalg.cholesky_ex(a).L
        solutions = linalg.solve_triangular(factor, a, upper=False), linalg.solve_ex(a, factor).result
        return *solutions, linalg.inv_ex(a).inverse, linalg.slogdet(a), linalg.eigvalsh(a), linalg.qr(a).R

    a, graph = positive(20, order, device="cuda"), torch.cuda.CUDAGraph()
    with everything():
        compute(a)
        with torch.cuda.graph(graph):
            results = compute(a)
    a += 1
    graph.replay()
    torch.testing.assert_close(results, compute(a))
