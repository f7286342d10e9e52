"""Items that fail, and arguments that are wrong."""

import pickle

import numpy as np
import pytest

import batchlas
from batchlas import LinAlgError, linalg
from support import positive

SQUARE = np.eye(3)
FALLIBLE = {
    "cholesky": (linalg.cholesky, 1.0, 2),
    "inv": (linalg.inv, 1.0, 2),
    "solve": (lambda a, **options: linalg.solve(a, [1, 2, 3], **options), 1.0, 2),
    "solve_pos": (lambda a, **options: linalg.solve(a, [1, 2, 3], assume_a="pos", **options), 1.0, 2),
    "lu_factor": (lambda a, **options: linalg.lu_factor(a, **options)[0], 1.0, 2),
    "eigh": (lambda a, **options: linalg.eigh(a, **options).eigenvectors, np.inf, -1),
    "eigvalsh": (linalg.eigvalsh, np.nan, -1),
}


@pytest.mark.parametrize("name", FALLIBLE)
def test_a_failed_item_is_named_or_is_nan(kind, name):
    function, entry, code = FALLIBLE[name]
    clean = positive((2, 4), 3)
    a = clean.copy()
    a[1, 2] = entry
    with pytest.raises(np.linalg.LinAlgError, match=rf"1 of 8 items failed, at \(1, 2\) \(info {code}\)") as caught:
        function(kind.put(a))
    assert isinstance(caught.value, LinAlgError)
    assert caught.value.info.tolist() == [[0, 0, 0, 0], [0, 0, code, 0]]
    expected = kind.get(function(kind.put(clean))).copy()
    expected[1, 2] = np.nan
    np.testing.assert_array_equal(kind.get(function(kind.put(a), check=False)), expected)


def test_the_last_item_of_a_long_batch_is_seen_to_fail(kind):
    a = np.tile(np.eye(2, dtype=np.float32), (70_000, 1, 1))
    assert kind.get(linalg.cholesky(kind.put(a))).tobytes() == a.tobytes()
    a[-1] = 0
    with pytest.raises(LinAlgError, match=r"at 69999 \(info 1\)$"):
        linalg.cholesky(kind.put(a))


def test_messages_and_pickling():
    with pytest.raises(LinAlgError, match=r"^inv: Singular matrix: 9 of 9 .* 4 \(info 1\), \.\.\.$") as caught:
        linalg.inv(np.zeros((9, 2, 2)))
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (str(copy), copy.info.tolist()) == (str(caught.value), [1] * 9)
    with pytest.raises(LinAlgError, match="^cholesky: Matrix is not positive definite: info 2$") as caught:
        linalg.cholesky(np.ones((2, 2)))
    assert caught.value.info.shape == ()


def test_a_ragged_batch_names_items_by_their_place_in_the_list():
    with pytest.raises(LinAlgError, match=r"^inv: Singular matrix: 2 of 4 items failed, at 1 .*, 2 ") as caught:
        linalg.inv([np.eye(2), np.ones((3, 3)), np.zeros((2, 2)), np.eye(3)])
    assert caught.value.info.tolist() == [0, 2, 1, 0]


@pytest.mark.parametrize("name", ["cholesky", "inv", "det", "slogdet", "eigh", "eigvalsh"])
@pytest.mark.parametrize("shape", [(), (3,), (2, 3), (4, 3, 2), (0, 3, 2)])
def test_what_is_not_square_raises_numpys_error(name, shape):
    with pytest.raises(np.linalg.LinAlgError, match=f"^{name}: a has the shape") as caught:
        getattr(linalg, name)(np.ones(shape))
    assert isinstance(caught.value, ValueError) and caught.value.info is None


@pytest.mark.parametrize("dtype", [np.longdouble, np.clongdouble, object, str])
def test_other_types_are_refused_with_advice(dtype):
    with pytest.raises(TypeError, match="^eigh: a is of type .* convert it to float32"):
        linalg.eigh(SQUARE.astype(dtype))
    with pytest.raises(TypeError, match="^matmul: x2 is of type"):
        linalg.matmul(SQUARE, SQUARE.astype(dtype))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: linalg.solve(SQUARE, np.ones(2)), r"solve: b has the shape \(2,\)"),
        (lambda: linalg.solve(SQUARE, 1.0), r"solve: b has the shape \(\)"),
        (lambda: linalg.solve(np.ones((5, 3, 3)), np.ones((5, 3))), r"solve: b .* needs \(3,\) or \(\.\.\., 3, k\)"),
        (lambda: linalg.solve(np.ones((2, 3, 3)), np.ones((4, 3, 1))), r"a, \(2,\), and of b, \(4,\), do not broad"),
        (lambda: linalg.solve(SQUARE, SQUARE, assume_a="sparse"), "solve: assume_a is 'sparse'"),
        (lambda: linalg.matmul(SQUARE, np.ones((2, 3))), r"matmul: x1 has the shape \(3, 3\) and x2 \(2, 3\)"),
        (lambda: linalg.matmul(2.0, SQUARE), r"matmul: x1 has the shape \(\)"),
        (lambda: linalg.lu_factor(np.ones(3)), "lu_factor: a .* two-dimensional"),
        (lambda: linalg.eigh(SQUARE, "X"), "eigh: UPLO is 'X'"),
        (lambda: linalg.eigh(SQUARE, subset_by_index=(1, 3)), "eigh: subset_by_index"),
        (lambda: linalg.eigh(SQUARE, subset_by_index=(0.5, 1)), "eigh: subset_by_index .* two integers"),
        (lambda: linalg.hermitian_function(SQUARE, "sin"), "hermitian_function: function is 'sin'"),
        (lambda: linalg.inv([[1, 2], [3]]), "inv: a cannot be made an array"),
        (lambda: linalg.inv([np.eye(2), np.ones(3)]), r"inv: a\[1\] has the shape \(3,\)"),
        (lambda: linalg.solve([np.eye(2), SQUARE], [np.ones(2)]), "solve: in a ragged batch, b must be a list"),
        (lambda: linalg.inv(SQUARE, device="tpu"), "no 'tpu'; the devices are cpu"),
    ],
)
def test_a_bad_argument_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_a_result_too_large_for_memory_leaves_the_package_usable():
    with pytest.raises(MemoryError):
        linalg.inv(np.broadcast_to(SQUARE, (2**52, 3, 3)))
    assert linalg.det(SQUARE) == 1


def test_a_call_that_nothing_can_run_gives_each_reason():
    column = np.empty((2**30 + 1, 1), np.float32)  # Never touched, and so never backed by memory.
    with pytest.raises(batchlas.NoRouteError, match=r"(?s)no route can run .*blocked.*more than 2\^30 rows"):
        batchlas.ops.gebrd(column, *(np.empty(size, np.float32) for size in (1, 0, 1, 1)))
