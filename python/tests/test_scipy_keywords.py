"""SciPy's keywords on the functions of batchlas.linalg."""

import numpy as np
import pytest
import scipy.linalg

import batchlas
from batchlas import linalg
from support import assert_close, positive, random

PARTS = {
    "general": lambda a, lower: a,
    "banded": lambda a, lower: a,
    "sym": lambda a, lower: np.tril(a) + np.tril(a, -1).mT if lower else np.triu(a) + np.triu(a, 1).mT,
    "lower triangular": lambda a, lower: np.tril(a),
    "upper triangular": lambda a, lower: np.triu(a),
    "tridiagonal": lambda a, lower: np.triu(np.tril(a, 1), -1),
    "diagonal": lambda a, lower: np.triu(np.tril(a)),
}


@pytest.mark.parametrize("structure", PARTS)
def test_assume_a_says_what_is_read(mutable_kind, structure):
    a, b = random((3, 6, 6)) + 6 * np.eye(6), random((6, 2))
    for lower, transposed in ((True, False), (False, True)):
        matrix = PARTS[structure](a, lower)
        found = linalg.solve(
            mutable_kind.put(a),
            mutable_kind.put(b),
            lower=lower,
            overwrite_b=True,
            assume_a=structure,
            transposed=transposed,
        )
        assert_close(mutable_kind.get(found), np.linalg.solve(matrix.mT if transposed else matrix, b))
    assert_close(mutable_kind.get(linalg.inv(mutable_kind.put(a), assume_a=structure)), np.linalg.inv(matrix))


def test_hermitian_and_symmetric_differ_for_complex_matrices():
    a, b = random((2, 5, 5), np.complex128) + 5 * np.eye(5), random((5,))
    for structure in ("her", "sym"):
        for lower in (False, True):
            expected = scipy.linalg.solve(a, b, lower, assume_a=structure)
            assert_close(linalg.solve(a, b, lower=lower, assume_a=structure), expected)
    with pytest.raises(NotImplementedError, match="either transpose"):
        linalg.solve(a, b, transposed=True)
    with pytest.raises(batchlas.LinAlgError, match="Singular matrix: info 2"):
        linalg.solve(np.array([[1.0, 5], [5, 0]]), b[:2], assume_a="diagonal")


@pytest.mark.parametrize("kind_of_problem", [1, 2, 3])
def test_eigh(mutable_kind, kind_of_problem):
    a, b = random((6, 6), np.complex128), positive((), 6, np.complex128)
    options = {"lower": False, "type": kind_of_problem, "subset_by_value": (-1, 2), "driver": "gvx"}
    (w, v), expected = (
        linalg.eigh(mutable_kind.put(a), mutable_kind.put(b), **options),
        scipy.linalg.eigh(a, b, **options),
    )
    assert_close(mutable_kind.get(w), expected[0], order=20)
    assert_close(abs(mutable_kind.get(v)), abs(expected[1]), order=20)
    assert_close(linalg.eigh(a, b, eigvals_only=True, **options), expected[0], order=20)


def test_pinv_with_an_absolute_cutoff(kind):
    a = np.diag([4, 0.5, 0.01]) * np.array([1.0, 10, 1000, 0])[:, None, None]
    for options in ({"atol": 0.2}, {"atol": 0.2, "rtol": 0.1}):
        inverse, rank = linalg.pinv(kind.put(a), return_rank=True, **options)
        expected = scipy.linalg.pinv(a, return_rank=True, **options)
        assert_close(kind.get(inverse), expected[0])
        assert kind.get(rank).tolist() == expected[1].tolist()


def test_check_finite():
    a = np.full((2, 2), np.nan)
    for function in (
        linalg.cholesky,
        linalg.inv,
        linalg.eigvalsh,
        linalg.svdvals,
        linalg.pinv,
        linalg.det,
        linalg.norm,
    ):
        assert np.isnan(function(a, check_finite=False)).all()
        with pytest.raises(batchlas.LinAlgError, match="not finite"):
            function(a, check_finite=True)


def test_other_names():
    a = positive((), 4)
    assert np.array_equal(linalg.cholesky(a, lower=False), linalg.cholesky(a, upper=True))
    assert [linalg.qr(a[:, :2], mode).Q.shape for mode in ("economic", "full")] == [(4, 2), (4, 4)]
    assert linalg.lstsq(np.diag([1, 0.1]), a[0, :2], cond=0.5, lapack_driver="gelsy")[2] == 1
    for call in (
        lambda: linalg.cholesky(a, lower=True, upper=True),
        lambda: linalg.svd(a, lapack_driver="gels"),
        lambda: linalg.solve(a, a, assume_a="sparse"),
        lambda: linalg.eigh(a[None], subset_by_value=(0, 1)),
        lambda: linalg.lstsq(a, a, 0.1, cond=0.1),
    ):
        with pytest.raises(ValueError):  # noqa: PT011
            call()
