"""A CsrBatch from a pattern and its values, and from the frameworks' own sparse matrices."""

import numpy as np
import pytest
import scipy.sparse

from batchlas import sparse
from support import assert_close, make_kind, random

PATTERN = scipy.sparse.diags_array([-1.0, 3.0, -1.0], offsets=[-1, 0, 1], shape=(12, 12)).tocsr()
VALUES = np.arange(1.0, 4)[:, None] * PATTERN.data
DENSE = np.arange(1.0, 4)[:, None, None] * PATTERN.toarray()
B = random((3, 12, 2))


def test_a_pattern_takes_a_stack_of_values(kind):
    values = kind.put(VALUES)
    for pattern in (PATTERN, sparse.CsrBatch(PATTERN)):
        a = sparse.CsrBatch.from_pattern(pattern, values)
        assert a.shape == (3, 12, 12)
        assert_close(kind.get(sparse.spmm(a, kind.put(B))), DENSE @ B)
    assert_close(sparse.spmm(a, 1j * B), 1j * DENSE @ B)
    assert_close(
        kind.same(sparse.eigsh(a, 2, return_eigenvectors=False), values), np.linalg.eigvalsh(DENSE)[:, :2], order=12
    )
    assert_close(kind.get(sparse.iluk(a).solve(kind.put(B))), np.linalg.solve(DENSE, B))


def test_the_batch_is_a_copy(mutable_kind):
    values = mutable_kind.put(np.repeat(VALUES, 2, 1))
    a = sparse.CsrBatch.from_pattern(PATTERN, values[:, ::2])
    values *= 0
    assert_close(sparse.spmm(a, B), DENSE @ B)


def own_matrices(name, kind):
    """A batch, and a list whose items have different patterns."""
    items = [DENSE[0], np.triu(DENSE[1])]
    if name.startswith("torch"):
        return kind.put(DENSE).to_sparse_csr(), [kind.put(x).to_sparse_csr() for x in items]
    if name == "cupy":
        made = pytest.importorskip("cupyx.scipy.sparse").csr_matrix
        return [made(kind.put(x)) for x in DENSE], [made(kind.put(x)) for x in items]
    made = pytest.importorskip("jax.experimental.sparse").BCSR

    def compressed(csr, values):
        arrays = (np.broadcast_to(x, (*values.shape[:-1], len(x))) for x in (csr.indices, csr.indptr))
        return made((kind.put(values), *map(kind.put, arrays)), shape=(*values.shape[:-1], 12, 12))

    return compressed(PATTERN, VALUES), [compressed(x, x.data) for x in map(scipy.sparse.csr_array, items)]


@pytest.mark.filterwarnings("ignore:Sparse")
@pytest.mark.parametrize("name", ["torch_cpu", "torch_cuda", "cupy", "jax_cpu", "jax_cuda"])
def test_a_framework_s_own_matrices(name):
    kind = make_kind(name)
    batch, items = own_matrices(name, kind)
    assert_close(kind.get(sparse.spmm(batch, kind.put(B))), DENSE @ B)
    assert_close(kind.get(sparse.spmm(items, kind.put(B[0]))), np.array([DENSE[0], np.triu(DENSE[1])]) @ B[0])
    assert sparse.CsrBatch(items[0]).device == ("cpu" if name.endswith("cpu") else "cuda:0")


def test_what_does_not_fit_is_refused():
    with pytest.raises(ValueError, match=r"values has the shape \(3, 33\), but the pattern needs \(\.\.\., 34\)"):
        sparse.CsrBatch.from_pattern(PATTERN, VALUES[:, 1:])
    with pytest.raises(TypeError, match="it must be in CSR"):
        sparse.CsrBatch.from_pattern(PATTERN.tocsc(), VALUES)
    tracked = sparse.CsrBatch.from_pattern(PATTERN, make_kind("torch_cpu").put(VALUES).requires_grad_())
    with pytest.raises(ValueError, match="only the solvers have derivatives"):
        sparse.iluk(tracked)
