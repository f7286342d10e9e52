"""Arrays of each library go in, and the same kind comes out."""

import numpy as np
import pytest
import scipy.linalg

import batchlas
from batchlas import linalg
from support import DTYPES, adjoint, assert_close, assert_eigenpairs, invertible, make_kind, positive, random


@pytest.mark.parametrize("dtype", DTYPES)
def test_factorisations(kind, dtype):
    a, b = positive((2, 3), 5, dtype), random((2, 3, 5, 2), dtype)
    x, y = kind.put(a), kind.put(b)
    assert_close(kind.same(linalg.matmul(x, y), x), a @ b)
    assert_close(kind.same(linalg.cholesky(x), x), np.linalg.cholesky(a))
    assert_close(kind.same(linalg.solve(x, y), x), np.linalg.solve(a, b))
    assert_eigenpairs(a, *(kind.same(part, x) for part in linalg.eigh(x)))
    np.testing.assert_array_equal(kind.get(x), a)


@pytest.mark.parametrize("dtype", [np.float32, np.complex128])
def test_functions_built_on_them(kind, dtype):
    a, spd = invertible((3,), 4, dtype), positive((3,), 4, dtype)
    x = kind.put(a)
    assert_close(kind.same(linalg.inv(x), x), np.linalg.inv(a))
    assert_close(kind.same(linalg.det(x), x), np.linalg.det(a), order=4)
    for found, expected in zip(linalg.slogdet(x), np.linalg.slogdet(a), strict=True):
        assert_close(kind.same(found, x), expected, order=4)
    lu, piv = linalg.lu_factor(x)
    assert_close(kind.same(lu, x)[2], scipy.linalg.lu_factor(a[2])[0])
    np.testing.assert_array_equal(kind.same(piv, x)[2], scipy.linalg.lu_factor(a[2])[1], strict=True)
    root = kind.same(linalg.hermitian_function(kind.put(spd), "sqrt"), x)
    assert_close(root @ root, spd)


def test_broadcasting_vectors_and_lists(kind):
    a, b = invertible((2, 1), 3), random((4, 3, 2))
    x = kind.put(a)
    assert_close(kind.same(linalg.solve(x, kind.put(b)), x), np.linalg.solve(a, b))
    assert_close(kind.same(linalg.solve(x, [1, 2, 3]), x), np.linalg.solve(a, [1, 2, 3]))
    assert_close(kind.same(linalg.matmul([1.0, 2, 3], x), x), [1.0, 2, 3] @ a)
    assert_close(kind.same(linalg.inv([x[0, 0], x[1, 0]]), x), np.linalg.inv(a[:, 0]))
    assert_close(kind.same(linalg.det(x[0, 0]), x), np.linalg.det(a[0, 0]), order=3)
    assert_close(kind.same(linalg.inv(kind.put(np.array([[2, 0], [0, 4]]))), x), np.diag([0.5, 0.25]))
    small, large = linalg.inv([x[0, 0, :1, :1], x[1, 0]])
    assert_close(kind.same(small, x), 1 / a[0, 0, :1, :1])
    assert_close(kind.same(large, x), np.linalg.inv(a[1, 0]))


def test_views(kind):
    a = random((4, 6, 6, 6), np.complex128)
    for view in (lambda x: x.swapaxes(-1, -2).conj(), lambda x: x[1:, :4, 1::2, ::2], lambda x: x.conj().imag):
        assert_close(kind.get(linalg.matmul(view(kind.put(a)), view(kind.put(a)))), view(a) @ view(a))


@pytest.mark.parametrize("shape", [(0, 3, 3), (2, 0, 0), (0, 0)])
def test_empty_arrays(kind, shape):
    x = kind.put(np.zeros(shape, np.float32))
    w, v = linalg.eigh(x)
    assert (kind.same(w, x).shape, kind.same(v, x).shape) == (shape[:-1], shape)
    assert kind.same(linalg.solve(x, x), x).shape == shape


def test_a_vendor_route_takes_its_scratch_from_the_library(kind):
    a = positive((6,), 20)
    with batchlas.pin(syev="vendor", gesv="vendor"):
        assert_eigenpairs(a, *map(kind.get, linalg.eigh(kind.put(a))))
        assert_close(kind.get(linalg.inv(kind.put(a))), np.linalg.inv(a))


def test_cupy_negative_strides():
    kind, a = make_kind("cupy"), positive((5,), 4, np.float32)
    assert_close(kind.get(linalg.cholesky(kind.put(a)[::-1, ::-1, ::-1])), np.linalg.cholesky(a[::-1, ::-1, ::-1]))


def test_a_lazy_conjugate_is_multiplied_as_it_is_stored(monkeypatch):
    kind, a, b = make_kind("torch_cpu"), random((3, 5, 2), np.complex128), random((3, 5, 4), np.complex128)
    x, y = kind.put(a), kind.put(b)
    monkeypatch.setattr(kind.module.Tensor, "resolve_conj", None)
    assert_close(kind.get(linalg.matmul(x.mH, y)), adjoint(a) @ b)
    assert_close(kind.get(linalg.matmul(x.mT, y.conj())), a.mT @ b.conj())
    assert_close(kind.get(linalg.matmul(x[0, :, 0].conj(), y.conj())), (a[0, :, 0] @ b).conj())


def test_torch_notices_what_an_op_has_overwritten():
    torch = make_kind("torch_cpu").module
    a, w = 2 * torch.eye(2), torch.ones(2, requires_grad=True)
    loss = (a @ w).sum()
    batchlas.ops.potrf(a, out=torch.empty(2, 2))
    loss.backward(retain_graph=True)
    assert w.grad.tolist() == [2, 2]
    batchlas.ops.potrf(a)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_torch_tensors_that_cannot_be_taken():
    torch = make_kind("torch_cpu").module
    a = torch.eye(2, requires_grad=True)
    with pytest.raises(ValueError, match="potrf: a is traced or needs a gradient"):
        batchlas.ops.potrf(a)
    with torch.no_grad():
        assert linalg.inv(torch.nn.Parameter(2 * a)).tolist() == [[0.5, 0], [0, 0.5]]
    for other in (torch.eye(2).to_sparse(), torch.eye(2, device="meta"), torch.eye(2).to(torch.float8_e5m2)):
        with pytest.raises(TypeError, match="inv: a is"):
            linalg.inv(other)
    with pytest.raises(TypeError, match="solve: b is a NumPy array, but another argument is of PyTorch"):
        linalg.solve(torch.eye(2), np.ones(2))
    with pytest.raises(ValueError, match="potrf: a is a lazy conjugate"):
        batchlas.ops.potrf(torch.eye(2, dtype=torch.complex64).conj())


@pytest.mark.parametrize("name", ["jax_cpu", "jax_cuda"])
def test_under_jit_and_vmap(name):
    kind = make_kind(name)
    jax, a, b = kind.module, positive((2, 3), 4), random((4, 2))

    def solve(a):
        factor = linalg.cholesky(2 * a, check=False)
        return linalg.solve(factor @ adjoint(factor), b, check=False)

    for transformed in (jax.jit(solve), jax.vmap(solve), jax.jit(jax.vmap(jax.vmap(solve)))):
        assert_close(kind.get(transformed(kind.put(a))), np.linalg.solve(2 * a, b))
    with pytest.raises(TypeError, match="potrf: a must be an array of NumPy, PyTorch or CuPy"):
        batchlas.ops.potrf(kind.put(a))


def test_jax_without_double_precision():
    jax = make_kind("jax_cpu").module
    jax.config.update("jax_enable_x64", False)
    a = jax.numpy.array([[2, 0], [0, 4]])
    assert_close(linalg.solve(a, np.ones(2)), np.float32([0.5, 0.25]))
    assert_close(linalg.det(a), np.float32(8))
