"""PyTorch's own OpInfo samples, with and without our kernels beneath it.

By default it takes a few samples of each op, in two types. With BATCHLAS_TEST_ALL set it takes all, in all four.
"""

import os
import warnings

import pytest

from support import make_kind

torch = pytest.importorskip("torch", reason="torch is not installed")
pytest.importorskip("expecttest", reason="expecttest is not installed")

from torch.testing._internal.common_methods_invocations import op_db  # noqa: E402
from torch.utils._pytree import tree_leaves, tree_map_only  # noqa: E402

import batchlas.torch  # noqa: E402

ALL = bool(os.environ.get("BATCHLAS_TEST_ALL"))
FEW = 6
DTYPES = [torch.float64, torch.complex64, *([torch.float32, torch.complex128] if ALL else [])]
LINALG = """cholesky cholesky_ex cond det eig eigh eigvals eigvalsh householder_product inv inv_ex lstsq lu lu_factor
lu_factor_ex lu_solve matrix_norm matrix_power matrix_rank pinv qr slogdet solve solve_ex solve_triangular
svd svdvals tensorinv tensorsolve ldl_factor ldl_factor_ex ldl_solve"""
OTHERS = "cholesky_inverse cholesky_solve geqrf logdet lu lu_solve matrix_exp ormqr pinverse qr svd triangular_solve"
NAMES = {f"linalg.{name}" for name in LINALG.split()} | set(OTHERS.split())
OPS = [op for op in op_db if op.name in NAMES]

each_op = pytest.mark.parametrize("op", OPS, ids=lambda op: op.full_name)
each_dtype = pytest.mark.parametrize("dtype", DTYPES, ids=str)
pytestmark = pytest.mark.filterwarnings("ignore")


def eigenspaces(w, v):
    return w, (v * w[..., None, :].exp()) @ v.mH, v.abs()


def singular_spaces(u, s, vh):
    k = s.shape[-1]
    if s.numel() == 0 or not u.any():
        return u.abs(), s, vh.abs()
    return (u[..., :k] * s[..., None, :] ** 2) @ vh[..., :k, :], s, u.mH @ u, vh @ vh.mH


# The vectors of these have arbitrary signs or phases, and a null space has an arbitrary basis.
WITHOUT_SIGNS = {
    "linalg.eig": lambda w, v: (w.exp().sum(-1), (v * w[..., None, :].exp()) @ v.mH),
    "linalg.eigvals": lambda *w: [x.exp().sum(-1) for x in w],
    "linalg.eigh": eigenspaces,
    "linalg.svd": singular_spaces,
    "svd": lambda u, s, v: singular_spaces(u, s, v.mH),
}


def from_factors(factors, pivots, *info):
    p, lower, upper = torch.lu_unpack(factors, pivots) if pivots.numel() else (factors, None, None)
    return (factors if lower is None else p @ lower @ upper), *info


# cuBLAS takes the complex pivot of the greatest modulus. LAPACK and we take that of the greatest |re| + |im|.
WITHOUT_PIVOTS = {
    "lu": from_factors,
    "linalg.lu_factor": from_factors,
    "linalg.lu_factor_ex": from_factors,
    "linalg.lu": lambda p, lower, upper: [p @ lower @ upper if p.numel() else lower @ upper],
}


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    make_kind(f"torch_{request.param}")
    return request.param


def samples(op, device, dtype, **options):
    if dtype not in op.supported_dtypes(device):
        return []
    found = list(op.sample_inputs(device, dtype, **options))
    if ALL:
        return found
    found = [sample for sample in found if sample.input.numel()]
    return found[:: max(len(found) // FEW | 1, 1)]


def call(op, sample, **options):
    return op(sample.input, *sample.args, **sample.kwargs, **options)


def is_arbitrary(op, results):
    return op.name in WITHOUT_SIGNS or (op.name in WITHOUT_PIVOTS and results[0].is_cuda and results[0].is_complex())


def comparable(op, results):
    results = (results,) if op.name == "linalg.eigvals" else results
    return (WITHOUT_SIGNS | WITHOUT_PIVOTS)[op.name](*results) if is_arbitrary(op, results) else results


def assert_close(ours, theirs):
    """Each is as far from the truth as its operand's condition allows, so the bound is relative to the whole result."""
    for x, y in zip(tree_leaves(ours), tree_leaves(theirs), strict=True):
        tolerance = 0
        if y is not None and y.numel() and (y.is_floating_point() or y.is_complex()):
            size = y.abs().nan_to_num(0, 0).max().item()
            tolerance = (1e-3 if y.dtype.to_real() is torch.float32 else 1e-10) * max(size, 1)
        torch.testing.assert_close(x, y, rtol=0, atol=tolerance, equal_nan=True)


def outcome(compute, sample):
    try:
        return compute(sample)
    except (RuntimeError, TypeError, ValueError, IndexError) as error:
        return error


def outcomes(compute, inputs):
    """Yields ours and PyTorch's for each sample on which PyTorch succeeds. On the others, the errors must agree."""
    theirs = [outcome(compute, sample) for sample in inputs]
    with batchlas.torch.enabled(only_faster=False):
        ours = [outcome(compute, sample) for sample in inputs]
    for x, y in zip(ours, theirs, strict=True):
        if isinstance(y, Exception):
            assert (type(x), str(x)) == (type(y), str(y))
        elif isinstance(x, Exception):
            raise x
        else:
            yield x, y


def layouts(results):
    """The stride of an axis counts only if the axis has a second place."""
    return [
        (x.shape, x.dtype, x.device, [x.stride(axis) for axis in range(x.ndim) if x.shape[axis] > 1 and x.numel()])
        for x in tree_leaves(results)
    ]


@each_dtype
@each_op
def test_values_and_strides(op, device, dtype):
    inputs = samples(op, device, dtype)
    for ours, theirs in outcomes(lambda sample: call(op, sample), inputs):
        assert layouts(ours) == layouts(theirs)
        assert_close(comparable(op, ours), comparable(op, theirs))
    if ALL and inputs:
        assert batchlas.torch.report().taken


@pytest.mark.parametrize("resized", [False, True])
@each_op
def test_out(op, device, resized):
    def compute(sample):
        out = call(op, sample)
        out = tree_map_only(torch.Tensor, lambda x: x.new_empty(0 if resized else x.shape), out)
        with warnings.catch_warnings():
            warnings.filterwarnings("error", ".*resized")
            results = call(op, sample, out=out)
        assert [x.data_ptr() for x in tree_leaves(results)] == [x.data_ptr() for x in tree_leaves(out)]
        return out

    for ours, theirs in outcomes(compute, samples(op, device, torch.float64) if op.supports_out else []):
        assert_close(comparable(op, ours), comparable(op, theirs))


def with_derivatives(op, sample):
    """The function of the operands that need gradients, and those operands."""
    arguments = [sample.input, *sample.args]
    places = [at for at, x in enumerate(arguments) if isinstance(x, torch.Tensor) and x.requires_grad]

    def function(*operands):
        given = dict(zip(places, operands, strict=True))
        results = op(*(given.get(at, x) for at, x in enumerate(arguments)), **sample.kwargs)
        results = comparable(op, results)[:2] if is_arbitrary(op, results) else sample.output_process_fn_grad(results)
        return [x for x in tree_leaves(results) if x.is_floating_point() or x.is_complex()]

    return function, [arguments[at] for at in places]


def direction(x):
    steps = torch.arange(x.numel(), device=x.device).reshape(x.shape).to(x.dtype.to_real())
    return torch.complex(steps.cos(), steps.sin()) if x.is_complex() else steps.cos()


@pytest.mark.parametrize("dtype", [torch.float64, torch.complex128], ids=str)
@each_op
def test_derivatives_of_both_modes(op, device, dtype):
    def backward(sample):
        function, operands = with_derivatives(op, sample)
        results = [x for x in function(*operands) if x.requires_grad]
        return torch.autograd.grad(results, operands, list(map(direction, results)), allow_unused=True)

    def forward(sample):
        function, operands = with_derivatives(op, sample)
        return torch.func.jvp(function, tuple(x.detach().clone() for x in operands), tuple(map(direction, operands)))[1]

    inputs = samples(op, device, dtype, requires_grad=True) if op.supports_autograd else []
    for compute in (backward, forward)[: 1 + op.supports_forward_ad]:
        for ours, theirs in outcomes(compute, inputs):
            assert_close(ours, theirs)


@pytest.mark.parametrize("op", [op for op in OPS if op.error_inputs_func], ids=lambda op: op.full_name)
def test_errors(op, device):
    with batchlas.torch.enabled(only_faster=False):
        for case in op.error_inputs(device):
            with pytest.raises(case.error_type, match=case.error_regex):
                call(op, case.sample_input)
