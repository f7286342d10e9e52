"""The derivatives of the sparse solvers, against those that each library gives a dense solve."""

import numpy as np
import pytest

from batchlas import sparse
from support import make_kind, random

pytest.importorskip("scipy.sparse")

N = 5
# Two patterns, with unsorted and repeated columns. The second has padding, whose indices are out of range.
OFFSETS = np.array([[0, 3, 5, 7, 9, 11], [0, 1, 3, 6, 7, 9]])
COLUMNS = np.array([[4, 0, 0, 1, 2, 2, 1, 3, 4, 4, 0], [0, 2, 1, 1, 2, 4, 3, 4, 2, 99, -7]])
# Entry k of an item adds to element (i, j) where this is 1.
SPREAD = np.zeros((2, 11, N, N))
for item, row in np.ndindex(2, N):
    for k in range(*OFFSETS[item, row : row + 2]):
        SPREAD[item, k, row, COLUMNS[item, k]] = 1


def operands(solver, dtype):
    dense = random((2, N, N), dtype, 1) / 3 + 4 * np.eye(N)
    if solver is sparse.cg:
        present = SPREAD.any(1)
        dense = (dense + dense.mT.conj()) * present * present.mT
    values = np.einsum("bkij,bij->bk", SPREAD, dense / np.maximum(SPREAD.sum(1), 1))
    return values, random((2, N), dtype, 2)


def functions(kind, solver, m):
    """Ours, and the same by a dense solve."""
    xp, spread = getattr(kind.module, "numpy", kind.module), kind.put(SPREAD)

    def ours(values, b):
        return solver(sparse.CsrBatch.from_arrays(values, OFFSETS, COLUMNS, (N, N)), b, M=m).x

    def theirs(values, b):
        return xp.linalg.solve((values[..., None, None] * spread).sum(1), b[..., None])[..., 0]

    return ours, theirs


def assert_alike(kind, found, expected):
    if isinstance(expected, tuple):
        for pair in zip(found, expected, strict=True):
            assert_alike(kind, *pair)
    else:
        np.testing.assert_allclose(kind.get(found), kind.get(expected), atol=1e-12, equal_nan=False)


@pytest.fixture(params=["torch_cpu", "torch_cuda", "jax_cpu", "jax_cuda"])
def kind(request):
    return make_kind(request.param)


def transforms(kind):
    """The module that has them, and what compiles a function."""
    return (kind.module.func, lambda f: f) if kind.module.__name__ == "torch" else (kind.module, kind.module.jit)


@pytest.mark.parametrize(
    ("solver", "dtype", "m"),
    [(sparse.cg, np.complex128, "jacobi"), (sparse.bicgstab, np.float64, "iluk"), (sparse.gmres, np.complex128, None)],
)
def test_both_modes_give_the_derivatives_of_a_dense_solve(kind, solver, dtype, m):
    (module, compiled), point = transforms(kind), tuple(map(kind.put, operands(solver, dtype)))
    moves = tuple(kind.put(random(x.shape, dtype, 3)) for x in point)

    def derivatives(f):
        return module.vjp(f, *point)[1](moves[1]), module.jvp(f, point, moves)

    assert_alike(kind, *(compiled(lambda f=f: derivatives(f))() for f in functions(kind, solver, m)))


def test_second_derivatives_are_those_of_a_dense_solve(kind):
    (module, compiled), point = transforms(kind), tuple(map(kind.put, operands(sparse.cg, np.float64)))
    hessians = (module.hessian(lambda *x, f=f: (f(*x) ** 3).sum(), (0, 1)) for f in functions(kind, sparse.cg, None))
    assert_alike(kind, *(compiled(hessian)(*point) for hessian in hessians))


def test_a_failed_item_has_no_derivative_unless_it_is_not_used(kind):
    (module, compiled), (values, b) = transforms(kind), operands(sparse.cg, np.float64)
    values[1] *= -1
    ours, theirs = functions(kind, sparse.cg, None)
    point = kind.put(values), kind.put(b)
    gradients = (compiled(module.grad(lambda *x, f=f: f(*x)[0].sum(), (0, 1)))(*point) for f in (ours, theirs))
    assert_alike(kind, *gradients)
    slopes = compiled(module.grad(lambda *x: ours(*x).sum(), (0, 1)))(*point)
    for found in (*slopes, compiled(lambda *x: module.jvp(ours, x, x))(*point)[1]):
        assert np.isfinite(kind.get(found)[0]).all() and np.isnan(kind.get(found)[1, :N]).all()


def test_a_fixed_matrix_serves_a_mapped_gradient_in_b(kind):
    (module, compiled), (values, b) = transforms(kind), operands(sparse.gmres, np.float64)
    a = sparse.CsrBatch.from_arrays(values[0], OFFSETS[0], COLUMNS[0], (N, N))
    factors = sparse.iluk(a, 1)
    found = compiled(module.vmap(module.grad(lambda b: sparse.gmres(a, b, b, M=factors).x.sum())))(kind.put(b))
    expected = np.linalg.solve(np.tensordot(values[0], SPREAD[0], 1).T, np.ones(N))
    np.testing.assert_allclose(kind.get(found), [expected] * 2, atol=1e-14)


@pytest.mark.parametrize("name", ["torch_cpu", "torch_cuda"])
def test_autograd_reaches_the_values_of_a_sparse_tensor_and_of_a_shared_matrix(name):
    kind = make_kind(name)
    torch, (values, b) = kind.module, map(kind.put, operands(sparse.bicgstab, np.float64))
    pattern = kind.put(OFFSETS[0]), kind.put(COLUMNS[0])

    def solve(values, b):
        return sparse.bicgstab(sparse.CsrBatch.from_arrays(values, *pattern, (N, N)), b).x

    point = values[0].requires_grad_(), b.requires_grad_()
    assert torch.autograd.gradcheck(solve, point, fast_mode=True)
    assert torch.autograd.gradgradcheck(solve, point, fast_mode=True)
    dense = kind.put(np.tensordot(kind.get(values[0]), SPREAD[0], 1)).requires_grad_()
    found, expected = (
        torch.autograd.grad(x.sum(), dense)[0]
        for x in (sparse.gmres(dense.to_sparse_csr(), b).x, torch.linalg.solve(dense, b.mT))
    )
    assert_alike(kind, found, expected * (dense != 0))
