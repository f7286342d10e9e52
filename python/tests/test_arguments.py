"""No argument, and no property of an input, is dropped or misread."""

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse

import batchlas
from batchlas import linalg, ops
from support import assert_close, make_kind, positive, random

A = positive((), 3)
PIVOTS = np.arange(3, dtype=np.int32)
WITH_SIDES = {
    "solve": linalg.solve,
    "matmul": linalg.matmul,
    "lstsq": lambda a, b: linalg.lstsq(a, b)[0],
    "solve_triangular": linalg.solve_triangular,
    "cho_solve": lambda a, b: linalg.cho_solve((linalg.cholesky(a), True), b),
    "lu_solve": lambda a, b: linalg.lu_solve(linalg.lu_factor(a), b),
}
# Each takes one array in the place of some argument.
PLACES = {
    "only": (linalg.det, A),
    "list": (lambda a: linalg.inv([A, a]), A),
    "nested": (lambda a: linalg.eigvalsh([(A, a)]), A),
    "rows": (lambda row: linalg.inv([A[0], row, A[2]]), A[1]),
    "ragged": (lambda a: linalg.cholesky([np.eye(40), a])[1], A),
    "b": (lambda b: linalg.solve(A, b), A),
    "vector": (lambda b: linalg.solve_triangular(A, b), A[0]),
    "pencil": (lambda b: linalg.eigvalsh(A, b=b), A),
    "pivots": (lambda piv: linalg.lu_solve((A, piv), A), PIVOTS),
    "integers": (lambda x: linalg.matmul(x, x), np.arange(9).reshape(3, 3)),
    "diagonal": (lambda e: linalg.eigh_tridiagonal(A[0], e, True), A[1, :2]),
    "op": (lambda a: ops.potrf(a.copy()), A),
}


def masked(array, count=1):
    return np.ma.array(array, mask=np.arange(array.size).reshape(array.shape) < count)


class Metres(np.ndarray):
    unit = "m"


@pytest.mark.parametrize("name", PLACES)
def test_a_mask_or_a_unit_is_refused_wherever_it_is(name):
    function, array = PLACES[name]
    with pytest.raises(ValueError, match="has masked entries"):
        function(masked(array))
    with pytest.raises(TypeError, match="has units"):
        function(array.view(Metres))
    for harmless in masked(array, 0), np.ma.array(array):
        np.testing.assert_array_equal(function(harmless), function(array))


@pytest.mark.filterwarnings("ignore:.*converting a masked element")
def test_a_mask_is_seen_in_a_scalar_a_reader_and_beside_other_libraries():
    class Variable:
        units = None

        def __array__(self, dtype=None, copy=None):
            return masked(A)

    for value in [[1, np.ma.masked], [0, 1]], Variable():
        with pytest.raises(ValueError, match="det: a has masked entries"):
            linalg.det(value)
    for name in "jax_cpu", "torch_cpu":
        with pytest.raises((TypeError, ValueError), match="has masked entries|is a NumPy array"):
            linalg.solve(make_kind(name).put(A), masked(A))


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
@pytest.mark.parametrize("name", [name for name, (_, array) in PLACES.items() if array.ndim == 2])
def test_a_numpy_matrix_is_an_array(name):
    function, array = PLACES[name]
    np.testing.assert_array_equal(function(np.matrix(array)), function(array), strict=True)


def test_a_sparse_matrix_is_named():
    for a in scipy.sparse.csr_array(A), [scipy.sparse.coo_matrix(A)] * 2, [np.eye(2), scipy.sparse.eye(3)]:
        with pytest.raises(TypeError, match="inv: a.* is sparse"):
            linalg.inv(a)


def test_an_xarray_is_lazy_only_if_its_data_are():
    xarray = pytest.importorskip("xarray", reason="xarray is not installed")
    da = pytest.importorskip("dask.array", reason="dask is not installed")
    a = positive((4,), 3)
    labelled = xarray.DataArray(a, dims=("item", "row", "column"), attrs={"units": "m"})
    for value in labelled, labelled.variable, tuple(labelled):
        found = linalg.inv(value)
        assert type(found) is np.ndarray
        assert_close(found, np.linalg.inv(a))
    lazy = linalg.solve(labelled.chunk(item=2), labelled)
    assert type(lazy) is da.Array
    assert_close(lazy.compute(), np.linalg.solve(a, a))


def test_dask_keeps_masks_ranks_and_the_memory_limit():
    da = pytest.importorskip("dask.array", reason="dask is not installed")
    a = da.from_array(positive((3,), 3), (1, 3, 3))
    with pytest.raises(ValueError, match="solve: b has masked entries"):
        linalg.solve(a, masked(A))
    with pytest.raises(ValueError, match="det: a has masked entries"):
        linalg.det(da.ma.masked_greater(a, 1)).compute()
    with pytest.raises(ValueError, match="solve: the list b is ambiguous"):
        linalg.solve(a, list(A))
    with pytest.raises(ValueError, match="solve: a list of vectors"):
        linalg.solve(a[:2], list(A[:2]))
    with pytest.raises(ValueError, match=r"qr: a has the shape \(3,\)"):
        linalg.qr(a[0, 0])
    with pytest.raises(ValueError, match="select='v' takes no Dask array"):
        linalg.eigh_tridiagonal(a[0, 0], a[0, 0, 1:], select="v", select_range=(0, 1))
    assert linalg.matrix_rank(a[0, 0]).compute() == 1
    assert linalg.lstsq(a, A, np.float64(0.999))[2].compute().tolist() == [1, 1, 1]
    with batchlas.streaming(memory_limit=10):
        lazy = linalg.inv(a, device="cpu")
    with pytest.raises(MemoryError, match="the limit is 10"):
        lazy.compute()


@pytest.mark.parametrize("name", WITH_SIDES)
@pytest.mark.parametrize("orders", [(2, 3), (3, 3), (2, 2), (1,), (3, 3, 3), (2, 2, 2)])
def test_a_list_of_vectors_pairs_up_with_a_list_of_matrices(name, orders):
    matrices = [positive((), order, seed=seed) for seed, order in enumerate(orders)]
    vectors = [random(order, seed=seed) for seed, order in enumerate(orders)]
    function = WITH_SIDES[name]
    if name in ("cho_solve", "lu_solve") and set(orders) == {len(orders)}:  # Their factors have become a stack.
        with pytest.raises(ValueError, match=f"{name}: the list b is ambiguous"):
            function(matrices, vectors)
        return
    for found, a, b in zip(function(matrices, vectors), matrices, vectors, strict=True):
        assert_close(found, function(a, b), order=9)


def test_lists_of_a_framework_pair_up_too(kind):
    a, b = positive((2,), 2), random((2, 2))
    matrices, vectors = [kind.put(item) for item in a], [kind.put(item) for item in b]
    assert_close([kind.get(x) for x in linalg.solve(matrices, vectors)], np.linalg.solve(a, b[..., None])[..., 0])
    assert_close([kind.get(x) for x in linalg.matmul(vectors, matrices)], (b[:, None] @ a)[:, 0])


def test_plain_numbers_keep_numpys_meaning_and_a_mixture_is_refused():
    a, b = positive((3,), 3), random((3, 3))
    for matrices in a, a.tolist():
        assert_close(linalg.solve(matrices, b.tolist()), np.linalg.solve(a, b))
        assert_close(linalg.matmul(b.tolist(), matrices), b @ a)
    assert_close(linalg.solve(list(a), b), np.linalg.solve(a, b))
    assert_close(linalg.solve(list(a[:2]), list(b)), np.linalg.solve(a[:2], b))
    assert_close(linalg.solve(a[0], list(b)), np.linalg.solve(a[0], b))
    for matrices, vectors in (list(a), b.tolist()), (a, list(b)), (a.tolist(), list(b)):
        with pytest.raises(ValueError, match=r"the list b is ambiguous.* stack\(b\)\[\.\.\., None\]"):
            linalg.solve(matrices, vectors)
        with pytest.raises(ValueError, match="the list x1 is ambiguous"):
            linalg.matmul(vectors, matrices)
    vector, matrix = linalg.lu_solve(linalg.lu_factor(list(a[:2])), [b[0], b])
    assert_close(vector, np.linalg.solve(a[0], b[0]))
    assert_close(matrix, np.linalg.solve(a[1], b))


SWITCHES = {
    "upper": lambda value: linalg.cholesky(A, upper=value),
    "lower": lambda value: linalg.solve_triangular(A, A, lower=value),
    "lower ": lambda value: linalg.solve(np.triu(A), A, assume_a="pos", lower=value),
    "lower  ": lambda value: linalg.cho_solve((A, value), A),
    "unit_diagonal": lambda value: linalg.solve_triangular([A, [[1]]], [A, [1]], unit_diagonal=value)[0],
    "eigvals_only": lambda value: linalg.eigh_tridiagonal(A[0], A[0, 1:], value)[0],
    "check": lambda value: linalg.inv(A, check=value),
    "check_finite": lambda value: linalg.lu_solve((A, PIVOTS), A, check_finite=value),
    "hermitian": lambda value: linalg.pinv(np.triu(A), hermitian=value),
    "full_matrices": lambda value: linalg.svd(A[:2], value).Vh,
    "compute_uv": lambda value: linalg.svd(A, compute_uv=value)[0],
    "fill": lambda value: (ops.potrf(a := A.copy(), fill=value), a)[1],
}


@pytest.mark.parametrize("name", SWITCHES)
def test_a_switch_is_true_or_false_and_never_text(name):
    function = SWITCHES[name]
    for truth in True, False:
        for value in int(truth), np.bool_(truth), np.array(truth):
            np.testing.assert_array_equal(function(value), function(truth))
    for value in "U", "false", 2, np.array([0.5, 0.5]):
        with pytest.raises(ValueError, match=f"{name.strip()} is .*; it must be True or False"):
            function(value)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: linalg.solve_triangular(A, A, np.array([0, 1])), "trans is array"),
        (lambda: linalg.solve_triangular(A, A, 3), "trans is 3"),
        (lambda: linalg.cho_solve([(A, True), (A, True)], A), "lower is"),
        (lambda: linalg.eigh(A, True), "UPLO is True"),
        (lambda: linalg.qr(A, np.array([1, 2])), "mode is array"),
        (lambda: linalg.hermitian_function(A, True), "function is True"),
        (lambda: linalg.hermitian_function(A, np.ones(2)), "function is array"),
        (lambda: linalg.matmul([[1]], [[1]], device="tpu"), "no 'tpu'"),
        (lambda: ops.gemm(A, A, A.copy(), alpha=1j), "gemm: alpha"),
        (lambda: ops.gemm(A, A, A.copy(), alpha="1"), "gemm: alpha is '1'; it must be a number"),
        (lambda: ops.gemm(A, A, A.copy(), beta=np.ones(2)), "gemm: beta is array"),
        (lambda: ops.weigh(A.copy(), A[0], power=np.complex128(1 + 1j)), "power is .*; it must be a real number"),
        (lambda: ops.stebz(A[0], A[0, 1:], np.empty(1), first=0.5), "first is 0.5; it must be an integer"),
    ],
)
def test_an_odd_value_is_named(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()


@pytest.mark.parametrize("sides", [np.complex64, np.complex128, np.int64])
def test_real_factors_promote_to_the_right_hand_side(kind, sides):
    a, b = np.triu(A).astype(np.float32), (9 * random((3, 2), np.result_type(sides, np.float32))).astype(sides)
    dtype, factor, there = np.result_type(a, b), kind.put(a), kind.put(b)
    for found, matrix in (
        (linalg.solve_triangular(factor, there, "C"), a.T),
        (linalg.lu_solve((factor, kind.put(PIVOTS)), there), a),
        (linalg.cho_solve((factor, False), there), a.T.astype(float) @ a),
    ):
        assert_close(kind.get(found), np.linalg.solve(matrix.astype(float), b), dtype)


def test_a_complex_factor_is_read_as_scipy_reads_it():
    c, b = random((4, 4), complex) + 3 * np.eye(4), random((4, 2), complex, 1)
    for lower in True, False:
        assert_close(linalg.cho_solve((c, lower), b), scipy.linalg.cho_solve((c, lower), b))


def test_empty_pivots_need_no_type():
    assert linalg.lu_solve((np.empty((0, 0)), []), np.empty((0, 2))).shape == (0, 2)


def test_an_option_drops_no_gradient():
    a = make_kind("torch_cpu").put(A)
    with pytest.raises(TypeError, match="gemm: alpha needs a gradient"):
        ops.gemm(a, a, a.clone(), alpha=a[0, 0].clone().requires_grad_())


def test_a_product_of_different_integers():
    put = make_kind("torch_cpu").put
    assert linalg.matmul(put(PIVOTS), put(PIVOTS.astype(np.int64))) == 5
