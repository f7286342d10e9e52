"""Every failed item is reported with its own cause, or is NaN throughout."""

import pickle

import numpy as np
import pytest

from batchlas import LinAlgError, linalg, pin, streaming
from support import DTYPES, assert_close, make_kind, positive, random


def by_lu(trans):
    def solve(a, b, **options):
        return linalg.lu_solve((a, list(range(np.shape(b)[-2]))), b, trans, **options)

    return solve


def given(function, **fixed):
    return lambda *arrays, **options: function(*arrays, **fixed, **options)


def whole(ones):
    return ones


# Each with the part of its matrix that it reads.
SOLVERS = {
    "solve": (linalg.solve, whole),
    "pos": (given(linalg.solve, assume_a="pos"), np.triu),
    "pos_lower": (given(linalg.solve, assume_a="pos", lower=True), np.tril),
    "lu": (by_lu(0), whole),
    "lu_adjoint": (by_lu(2), whole),
    "cho": (lambda a, b, **options: linalg.cho_solve((a, True), b, **options), np.tril),
    "cho_upper": (lambda a, b, **options: linalg.cho_solve((a, False), b, **options), np.triu),
    "triangle": (linalg.solve_triangular, np.triu),
    "triangle_transposed": (given(linalg.solve_triangular, lower=True, trans="T"), np.tril),
    "unit": (given(linalg.solve_triangular, unit_diagonal=True), lambda ones: np.triu(ones, 1)),
}
FACTORISATIONS = {
    "inv": (linalg.inv, whole),
    "cholesky": (linalg.cholesky, np.tril),
    "cholesky_upper": (given(linalg.cholesky, upper=True), np.triu),
    "lu_factor": (lambda a, **options: linalg.lu_factor(a, **options)[0], whole),
    "pencil_a": (lambda a, **options: linalg.eigvalsh(a, "U", b=np.eye(a.shape[-1]).tolist(), **options), np.triu),
    "pencil_b": (lambda b, **options: linalg.eigh(np.eye(b.shape[-1]).tolist(), "U", b=b, **options)[1], np.triu),
}
MAIN_SOLVERS = ["solve", "pos", "lu", "cho", "triangle"]


def failure_of(function, *arrays, **options):
    with pytest.raises(LinAlgError) as caught:
        function(*arrays, **options)
    return caught.value


def spoilt(matrix):
    """Copies with NaN or infinity in one entry each, and the places of those entries."""
    rows, cols = (np.unique(np.linspace(0, extent - 1, 5).astype(int)) for extent in matrix.shape)
    places = [(i, j, value) for i in rows for j in cols for value in (np.nan, np.inf, -np.inf)]
    copies = np.tile(matrix, (len(places), 1, 1))
    for copy, (i, j, value) in zip(copies, places, strict=True):
        copy[i, j] = value
    return copies, tuple(np.array([place[:2] for place in places]).T)


def assert_fails_where(failed, function, *arrays, kind=None):
    kind = kind or make_kind("numpy")
    arrays = [kind.put(array) for array in arrays]
    if failed.any():
        error = failure_of(function, *arrays)
        np.testing.assert_array_equal(error.info, -failed.astype(int))
        assert "not finite" in str(error) and "ingular" not in str(error) and "definite" not in str(error)
    result = kind.get(function(*arrays, check=False)).reshape(len(failed), -1)
    assert np.isnan(result[failed]).all() and np.isfinite(result[~failed]).all()


@pytest.mark.parametrize("route", ["native", "vendor"])
@pytest.mark.parametrize("name", SOLVERS)
def test_a_solver_sees_every_entry_that_it_reads(name, route):
    function, part = SOLVERS[name]
    with pin(**dict.fromkeys(["trsm", "getrs", "potrs", "getrf", "potrf"], route)):
        for order, dtype in zip((1, 3, 8, 40, 70), [np.float64, *DTYPES], strict=True):
            # A diagonal matrix and a zero right-hand side give a fault the fewest ways to spread.
            for a in positive((), order, dtype), np.eye(order, dtype=dtype):
                copies, places = spoilt(a)
                for b in random((order, 2), dtype), np.zeros((order, 1), dtype):
                    assert_fails_where(part(np.ones(a.shape, bool))[places], function, copies, b)
                    sides, _ = spoilt(b)
                    assert_fails_where(np.ones(len(sides), bool), function, a, sides)


@pytest.mark.parametrize("name", FACTORISATIONS)
def test_a_factorisation_sees_every_entry_that_it_reads(name):
    function, part = FACTORISATIONS[name]
    for order, dtype in zip((1, 3, 8, 40, 130), [np.float64, *DTYPES[::-1]], strict=True):
        copies, places = spoilt(np.eye(order, dtype=dtype))
        assert_fails_where(part(np.ones((order, order), bool))[places], function, copies)


@pytest.mark.parametrize("shape", [(2, 5), (5, 2), (1, 4), (40, 90), (90, 40)])
def test_lu_factor_sees_every_entry_of_a_rectangle(shape):
    copies, _ = spoilt(np.eye(*shape))
    assert_fails_where(np.ones(len(copies), bool), FACTORISATIONS["lu_factor"][0], copies)


def test_what_is_not_read_is_not_blamed():
    a = np.array([[1, np.nan], [2, complex(1, np.nan)]])
    assert failure_of(linalg.cholesky, a).info == 2
    assert failure_of(linalg.solve, a, [1, 1], assume_a="pos", lower=True).info == 2
    assert failure_of(linalg.solve_triangular, [[0, np.nan], [1, 1]], [1, 1], lower=True).info == 1
    assert failure_of(linalg.solve_triangular, [[np.nan, 1e200], [np.nan, 0]], [1, 1e200], 0, False, True).info == -2


def mixed_items(columns=1):
    """Sound, singular, NaN in A, infinity in B, a solution that overflows, and sound again."""
    a, b = np.tile(np.diag(np.float32([1, 1, 1])), (6, 1, 1)), np.ones((6, 3, columns), np.float32)
    a[1, 1, 1], a[2, 2, 2], b[3, 0, -1], a[4, 0, 0], b[4, 0, -1] = 0, np.nan, np.inf, 1e-10, 1e35
    return a, b, [0, 2, -1, -1, -2, 0]


@pytest.mark.parametrize("columns", [1, 100, 12_000])
@pytest.mark.parametrize("name", MAIN_SOLVERS)
def test_each_item_has_its_own_cause(kind, name, columns):
    (a, b, codes), function = mixed_items(columns), SOLVERS[name][0]
    error = pickle.loads(pickle.dumps(failure_of(function, kind.put(a), kind.put(b))))
    assert error.info.tolist() == codes
    words = ["positive definite" if name == "pos" else "Singular", "not finite", "not finite", "out of range"]
    assert all(word in cause for word, cause in zip(words, error.causes, strict=True))
    assert [word in clause for word, clause in zip(dict.fromkeys(words), str(error).split("; "), strict=True)] == [
        True
    ] * 3
    assert "2 of 6 items failed, at 2 (info -1), 3 (info -1)" in str(error)
    x = kind.get(function(kind.put(a), kind.put(b), check=False))
    assert np.isnan(x[1:5]).all() and (x[::5] == 1).all()


@pytest.mark.parametrize("name", ["inv", "cholesky", "lu_factor"])
def test_a_factorisation_tells_nan_from_a_breakdown(kind, name):
    assert failure_of(FACTORISATIONS[name][0], kind.put(mixed_items()[0])).info.tolist() == [0, 2, -1, 0, 0, 0]


def test_an_overflow_is_not_called_singular(kind):
    for name, a in (
        ("inv", [[1e-40]]),
        ("lu_factor", [[1, 3e38], [1, -3e38]]),
        ("lu_factor", [[1, 0, 3e38], [1, 1, -3e38]]),
    ):
        error = failure_of(FACTORISATIONS[name][0], kind.put(np.float32(a)))
        assert error.info == -2 and "out of range" in str(error)


def test_causes_survive_lists_chunks_and_streams():
    a, b, codes = mixed_items()
    error = failure_of(linalg.cho_solve, ([*a, np.zeros((2, 2))], True), [*b, np.ones((2, 1))])
    assert error.info.tolist() == [*codes, 1]
    assert "Singular matrix: 2 of 7 items failed, at 1 (info 2), 6 (info 1); Input is not finite" in str(error)
    with streaming(memory_limit=600):
        assert failure_of(SOLVERS["lu"][0], a, b, device="cpu").info.tolist() == codes
        assert failure_of(linalg.inv, a, device="cpu").info.tolist() == [0, 2, -1, 0, 0, 0]
    da = pytest.importorskip("dask.array", reason="dask is not installed")
    error = failure_of(linalg.solve_triangular(da.from_array(a[[0, 0, 3, 4]], 2), b[[0, 0, 3, 4]]).compute)
    assert error.indices.tolist() == [[2], [3]]
    assert "not finite" in error.causes[0] and "out of range" in error.causes[1]


def test_a_pencil_names_the_matrix_at_fault():
    error = failure_of(linalg.eigvalsh, [np.eye(2), np.eye(5), np.eye(1)], b=[-np.eye(2), -np.eye(5), [[np.nan]]])
    assert error.info.tolist() == [3, 6, -1]
    assert list(error.causes[:2]) == ["b is not positive definite"] * 2 and "converge" not in str(error)


def test_a_matrix_function_tells_its_domain_from_its_range():
    a = np.array([np.eye(2), -np.eye(2), 1e4 * np.eye(2), np.diag([np.inf, 1])])
    for function, codes, word in ("log", [0, 2, 0, -1], "domain"), ("exp", [0, 0, 2, -1], "out of range"):
        error = failure_of(linalg.hermitian_function, a, function)
        assert error.info.tolist() == codes
        assert word in error.causes[0] and "not finite" in error.causes[1] and "converge" not in str(error)


@pytest.mark.parametrize("name", ["lu", "cho", "triangle"])
def test_check_finite_lets_only_input_that_is_not_finite_pass(kind, name):
    (a, b, codes), function = mixed_items(), SOLVERS[name][0]
    x = kind.get(function(kind.put(a[2:4]), kind.put(b[2:4]), check_finite=False))
    assert np.isnan(x).all()
    assert failure_of(function, kind.put(a), kind.put(b), check_finite=False).info.tolist() == [0, 2, 0, 0, -2, 0]
    assert failure_of(function, kind.put(a), kind.put(b), check_finite=False, check=True).info.tolist() == codes


def test_check_finite_reaches_lists_and_the_other_functions():
    assert np.isnan(linalg.lu_factor([[[np.nan]], np.eye(2)], check_finite=False)[0][0]).all()
    assert np.isnan(linalg.solve_triangular([[[1]], np.eye(2)], [[np.nan], [1, 1]], check_finite=False)[0]).all()
    assert np.isnan(linalg.eigh_tridiagonal([[np.nan], [1, 2]], [[], [1]], True, check_finite=False)[0]).all()


@pytest.mark.parametrize("trans", [0, 1])
def test_pivots_of_another_convention_fail(kind, trans):
    a, b = random((3, 4, 4)), random((4, 2))
    lu, piv = linalg.lu_factor(a)
    piv = piv + np.array([[0], [1], [1 << 32]])
    arrays = (kind.put(lu), kind.put(piv)), kind.put(b), trans
    error = failure_of(linalg.lu_solve, *arrays)
    assert error.info.tolist() == [0, -3, -3] and "count from 1" in str(error)
    x = kind.get(linalg.lu_solve(*arrays, check=False))
    assert np.isnan(x[1:]).all()
    assert_close(x[0], np.linalg.solve(a[0].T if trans else a[0], b), order=40)


TRACED = {name: SOLVERS[name][0] for name in MAIN_SOLVERS} | {
    "inv": lambda a, b, **options: linalg.inv(a, **options),
    "lu_factor": lambda a, b, **options: linalg.lu_factor(a, **options)[1],
    "pencil": lambda a, b, **options: linalg.eigvalsh(a, b=a, **options),
    "function": lambda a, b, **options: linalg.hermitian_function(a, "log", **options),
}


@pytest.mark.parametrize("name", TRACED)
def test_jax_raises_under_a_trace_only_when_asked(name):
    kind = make_kind("jax_cpu")
    jax, function = kind.module, TRACED[name]
    a, b = (kind.put(x[[0, 2]]) for x in mixed_items()[:2])
    checked = jax.jit(jax.vmap(given(function, check=True)))
    np.testing.assert_array_equal(checked(a[::-1][1:].repeat(2, 0), b)[0], jax.jit(function)(a, b)[0])
    with pytest.raises(Exception, match=r"not finite.* 1 of 2 items failed, at 1 \(info -1\)"):
        jax.block_until_ready(checked(a, b))


@pytest.mark.parametrize("name", TRACED)
def test_pytorch_raises_when_compiled_or_mapped(name):
    kind = make_kind("torch_cpu")
    torch, function = kind.module, TRACED[name]
    a, b = (kind.put(x[[0, 2]]) for x in mixed_items()[:2])
    for traced in torch.vmap(function), torch.compile(lambda a, b: function(a, b), backend="aot_eager"):
        assert torch.equal(traced(a[[0, 0]], b), function(a[[0, 0]], b))
        with pytest.raises(LinAlgError, match=r"not finite.* 1 of 2 items failed, at 1 \(info -1\)"):
            traced(a, b)
    torch.compiler.reset()


@pytest.mark.parametrize("name", ["jax_cpu", "torch_cpu"])
def test_a_compiled_call_names_an_item_by_its_place_in_the_list(name):
    kind, function = make_kind(name), given(linalg.inv, check=True)
    compiled = kind.module.jit(function) if name == "jax_cpu" else kind.module.compile(function, backend="aot_eager")
    assert [kind.get(x)[0, 0] for x in compiled([kind.put(n * np.eye(n)) for n in (2, 4, 4)])] == [0.5, 0.25, 0.25]
    with pytest.raises(Exception, match=r"Singular matrix: 1 of 3 items failed, at 2 "):
        [kind.get(x) for x in compiled([kind.put(x) for x in (np.eye(2), np.eye(4), np.zeros((4, 4)))])]


@pytest.mark.parametrize("dtype", [np.float32, np.complex128])
def test_the_determinant_of_an_item_that_is_not_finite_is_nan(dtype):
    for order in 1, 3, 40, 70:
        copies, _ = spoilt(np.eye(order, dtype=dtype))
        assert np.isnan(linalg.det(copies)).all() and np.isnan(linalg.slogdet(copies)).all()


@pytest.mark.parametrize("name", ["matmul", "qr", "det", "slogdet", "cond", "matrix_norm"])
def test_a_function_without_failures_heeds_an_explicit_check(kind, name):
    a = np.stack([np.eye(2), [[1, 0], [np.inf, 1]], np.zeros((2, 2))])
    function, others = getattr(linalg, name), [kind.put(np.ones(2))] if name == "matmul" else []
    function(kind.put(a), *others)
    function(kind.put(a[::2].copy()), *others, check=True)
    with pytest.raises(linalg.LinAlgError, match=f"{name}: Input is not finite") as failed:
        function(kind.put(a), *others, check=True)
    assert failed.value.info.tolist() == [0, -1, 0]
