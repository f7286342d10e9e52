"""Inputs, comparisons and the array libraries, for all tests."""

import os
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import strategies as st
from hypothesis.extra.numpy import mutually_broadcastable_shapes

import batchlas

DTYPES = [np.float32, np.float64, np.complex64, np.complex128]
KINDS = ["numpy", "torch_cpu", "torch_cuda", "cupy", "jax_cpu", "jax_cuda"]


def need_gpu():
    if not any(device.backend == "cuda" for device in batchlas.devices()):
        pytest.skip("needs a CUDA device, and a build with CUDA")


def run_python(code, *arguments, **environment):
    command = [sys.executable, "-c", code, *map(str, arguments)]
    result = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, timeout=180)
    assert result.returncode == 0, result.stderr
    return result


@dataclass
class Kind:
    module: object
    put: Callable
    get: Callable

    def same(self, result, like):
        """The result on the host, once it is seen to be of the input's type and on its device."""
        assert type(result) is type(like) or (isinstance(result, np.generic) and isinstance(like, np.ndarray))
        assert result.device == like.device
        return self.get(result)


def make_kind(name):
    library, _, device = name.partition("_")
    module = pytest.importorskip(library, reason=f"{library} is not installed")
    if device == "cuda" or library == "cupy":
        need_gpu()
    if library == "torch":
        if device == "cuda" and not module.cuda.is_available():
            pytest.skip("PyTorch has no CUDA")
        return Kind(module, lambda x: module.tensor(x, device=device), lambda x: x.numpy(force=True))
    if library == "jax":
        if device == "cuda" and module.default_backend() == "cpu":
            pytest.skip("JAX has no CUDA")
        module.config.update("jax_enable_x64", True)
        return Kind(module, lambda x: module.device_put(x, module.devices(device)[0]), np.asarray)
    return Kind(module, module.array, module.asnumpy if library == "cupy" else np.asarray)


def random(shape, dtype=np.float64, seed=0):
    rng = np.random.default_rng(seed)
    values = rng.standard_normal(shape)
    return (values + 1j * rng.standard_normal(shape) if np.dtype(dtype).kind == "c" else values).astype(dtype)


def adjoint(a):
    return a.mT.conj()


def positive(batch, order, dtype=np.float64, seed=0):
    """Exactly Hermitian, with eigenvalues from 1 to about 9."""
    a = random((*batch, order, order), dtype, seed)
    product = a @ adjoint(a) / max(order, 1) + np.eye(order)
    return ((product + adjoint(product)) / 2).astype(dtype)


def invertible(batch, order, dtype=np.float64, seed=0):
    """Well conditioned, not symmetric, and in need of pivoting."""
    return positive(batch, order, dtype, seed)[..., np.random.default_rng(seed).permutation(order), :].copy()


def wide(a):
    return a.astype(np.promote_types(a.dtype, np.float64))


def assert_close(found, expected, dtype=None, order=None):
    """The same shape and type, and LAPACK's bound of 30 n eps on the error relative to the largest entry."""
    found, expected = np.asarray(found), np.asarray(expected)
    assert found.shape == expected.shape
    assert found.dtype == (dtype or expected.dtype)
    order = order or max(expected.shape[-2:], default=1)
    bound = 30 * order * np.finfo(found.dtype).eps * np.abs(expected).max(initial=0)
    np.testing.assert_allclose(found, expected, rtol=0, atol=bound, equal_nan=False)


def assert_eigenpairs(a, w, v):
    order = a.shape[-1]
    assert_close(w, np.linalg.eigvalsh(wide(a)), np.finfo(a.dtype).dtype, order)
    assert v.dtype == a.dtype
    assert_close((wide(v) * w[..., None, :] @ adjoint(wide(v))).astype(a.dtype), a)
    assert_close((adjoint(wide(v)) @ v).astype(a.dtype), np.broadcast_to(np.eye(order, dtype=a.dtype), a.shape))


def _placed(a, room):
    room[...] = a
    return room


def _unaligned(a):
    return _placed(a, np.zeros(a.nbytes + 1, np.uint8)[1:].view(a.dtype).reshape(a.shape))


def _field(a):
    return _placed(a, np.zeros(a.shape, [("value", a.dtype), ("other", np.finfo(a.dtype).dtype)])["value"])


def _sliced(a):
    room = np.full([2 * extent + 1 for extent in a.shape], 1e30, a.dtype)
    return _placed(a, room[(slice(1, None, 2),) * a.ndim])


LAYOUTS = {
    "row-major": np.ascontiguousarray,
    "fortran": np.asfortranarray,
    "column-major items": lambda a: np.ascontiguousarray(a.mT).mT if a.ndim > 1 else a,
    "sliced": _sliced,
    "reversed": lambda a: np.flip(np.flip(a).copy()),
    "unaligned": _unaligned,
    "record field": _field,
    "other byte order": lambda a: a.astype(a.dtype.newbyteorder()),
    "read-only": lambda a: np.broadcast_to(a, a.shape),
}
"""Each gives the same values, laid out in its way."""

layouts = st.sampled_from(list(LAYOUTS))
dtypes = st.sampled_from(DTYPES)
orders = st.one_of(st.integers(0, 9), st.sampled_from([16, 17, 31, 32, 33, 64]))
any_orders = st.one_of(orders, st.sampled_from([65, 100, 131]))
batches = st.one_of(st.lists(st.integers(1, 3), max_size=3).map(tuple), st.sampled_from([(0,), (2, 0), (37,)]))
seeds = st.integers(0, 2**31)
batch_pairs = mutually_broadcastable_shapes(num_shapes=2, min_side=0, max_side=3, max_dims=3).map(
    lambda shapes: shapes.input_shapes
)


def call(function, arrays, layout, *arguments, **options):
    """Calls it on the arrays in that layout, and checks that it leaves them alone."""
    inputs = [LAYOUTS[layout](array.copy()) for array in arrays]
    result = function(*inputs, *arguments, **options)
    for after, before in zip(inputs, arrays, strict=True):
        np.testing.assert_array_equal(after, before)
    return result


def one_triangle(a, upper):
    """NaN in the other triangle, and an imaginary part on the diagonal."""
    order = a.shape[-1]
    other = np.tri(order, k=-1, dtype=bool)
    poisoned = np.where(other if upper else other.T, np.nan, a)
    return (poisoned + 7j * np.eye(order) if a.dtype.kind == "c" else poisoned).astype(a.dtype)
