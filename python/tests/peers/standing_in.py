"""A pytest plugin under which NumPy's or SciPy's own tests call our functions in place of theirs.

STAND_IN names our module and the peer's. A test counts if it calls one of ours. The peer repeats each call that
returns, and results that both define uniquely must agree. So a test may fail for a refusal, a message or a type, but a
wrong number is reported whatever its test says. The counts go to the file that STAND_IN_REPORT names.
"""

import copy
import functools
import importlib
import inspect
import json
import os
import sys
import warnings

import numpy as np
import pytest

OURS, PEER = map(importlib.import_module, os.environ["STAND_IN"].split())
EVERY = int(os.environ.get("STAND_IN_EVERY", "1"))

TOO_LARGE = {"slow", "xslow", "test_svd_gesdd_nofegfault"}
"""The last expects LAPACK to refuse an SVD of 23 GB, which we would try."""

called, outcomes, wrong = set(), {}, []
running = {"test": None}


def _product(*factors):
    return functools.reduce(np.matmul, factors)


def _power_sums(w):
    """They do not depend on the order of the eigenvalues."""
    return [np.stack([abs(w).sum(-1), *((w * np.exp(1j * k * np.angle(w))).sum(-1) for k in range(2))])]


def _quotients(found):
    w = found[0] if isinstance(found, tuple | list) else found
    return w[..., 0, :] / w[..., 1, :]


def _unique_parts(name, found):
    """What does not depend on signs, pivots or the basis of a repeated value."""
    if not isinstance(found, tuple | list):
        return _power_sums(found) if name in ("eig", "eigvals") else [abs(found) if name == "qr" else found]
    if name in ("eigh", "eigh_tridiagonal"):
        return [found[0], found[1] * found[0][..., None, :] @ found[1].mT.conj()]
    if name in ("eig", "eigvals"):
        return _power_sums(found[0])
    if name == "schur":
        return [found[1] @ found[0] @ found[1].mT.conj(), *found[2:]]
    if name == "svd":
        u, s, vh = found
        return [s, u[..., : s.shape[-1]] * s[..., None, :] @ vh[..., : s.shape[-1], :]]
    if name == "ldl":
        return list(np.linalg.slogdet(found[1]))
    if name == "qr" and np.asarray(found[-1]).dtype.kind == "i":  # Columns of one length may come in any order.
        return [abs(np.diagonal(found[-2], 0, -2, -1))]
    if name in ("qr", "lu"):
        if isinstance(found[0], tuple) or len(found) == 1:
            return [abs(found[-1])]
        return [_product(*found)] if np.size(found[-1]) and found[0].ndim == found[-1].ndim else []
    if name == "cho_factor":
        return [(np.tril if np.all(found[1]) else np.triu)(found[0])]
    return {"lstsq": found[:1], "polar": found[1:]}.get(name, found)


def _compare(name, ours, theirs, matrix):
    """To the square root of the precision, and only where the problem is well enough conditioned for that."""
    for found, expected in zip(_unique_parts(name, ours), _unique_parts(name, theirs), strict=False):
        found, expected = np.asarray(found), np.asarray(expected)
        if found.size != expected.size or found.size == 0 or not np.isfinite(expected.astype(complex)).all():
            continue
        types = [x.dtype for x in (found, expected, matrix) if x.dtype.kind in "fc"]
        tolerance = max(float(np.finfo(dtype).eps) for dtype in (*types, float)) ** 0.5
        error = abs(found.astype(complex).ravel() - expected.ravel()).max()
        size = max(abs(x.astype(complex)).max(initial=0) for x in [expected, matrix][: 1 + ("norm" in name)])
        if not error <= tolerance * size and not _is_ill_posed(name, matrix, tolerance):
            wrong.append(f"{running['test']}: {name} is off by {error:.3g}")


def _solves(name, x, arguments):
    """SciPy's own solution is wrong if a real matrix meets a complex one, so an equation is judged by its residual."""
    a, q = (np.atleast_2d(np.asarray(arguments[key])) for key in "aq")
    b = np.asarray(arguments["b"]) if "b" in arguments else a.mT.conj()
    x = np.asarray(x)
    terms = (x, -(a @ x @ b)) if "discrete" in name else (a @ x, x @ b)
    size = abs(x).max(initial=0) * (1 + abs(a).max(initial=0) + abs(b).max(initial=0)) ** (1 + ("discrete" in name))
    return abs(sum(terms) - q).max(initial=0) <= 1000 * np.finfo(x.dtype).eps * size


def _is_ill_posed(name, matrix, tolerance):
    if (
        matrix.ndim < 2
        or name.endswith("banded")
        or name in ("norm", "matrix_norm", "vector_norm", "matmul", "svd", "svdvals", "eigvalsh")
    ):
        return False
    s = SVD(matrix.astype(complex), compute_uv=False)
    return bool((s[..., -1] <= 10 * tolerance * s[..., 0]).any())


SVD = np.linalg.svd
ITERATIVE = "cg", "bicgstab", "gmres"


def _judge_iteration(found, a, b, *_, rtol=0, atol=0, **__):
    """Two iterations need not agree, but one that reports success must have met its tolerance."""
    size, is_counted = np.linalg.norm(b), hasattr(a, "matvec")  # Some tests count an operator's products.
    if found[1] != 0 or is_counted:
        return
    if not np.linalg.norm(a @ found[0] - b) <= max(rtol * size, atol) + 1e-13 * size:
        wrong.append(f"{running['test']}: a success has not met its tolerance")


def _standing_in(name, ours, theirs):
    @functools.wraps(ours)
    def call(*args, **kwargs):
        caller = sys._getframe(1).f_globals["__name__"]
        if ".tests." not in caller and not caller.endswith("_testutils"):
            return theirs(*args, **kwargs)
        called.add(running["test"])
        if name in ITERATIVE:
            _judge_iteration(found := ours(*args, **kwargs), *args, **kwargs)
            return found
        kept = copy.deepcopy((args, kwargs))
        found = ours(*args, **kwargs)
        if name.endswith(("sylvester", "lyapunov")):
            if not _solves(name, found, inspect.signature(ours).bind(*kept[0], **kept[1]).arguments):
                wrong.append(f"{running['test']}: {name} leaves a residual")
            return found
        first = (*kept[0], *kept[1].values())[name == "solve_banded"]
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore")
            matrix = np.array(first[0] if name in ("cho_solve", "cho_solve_banded", "lu_solve") else first)
            try:
                expected = theirs(*kept[0], **kept[1])
            except Exception:  # The peer refuses what we take.
                return found
            if kwargs.get("homogeneous_eigvals"):
                _compare(name, *map(_quotients, (found, expected)), matrix)
            elif matrix.dtype != object:
                _compare(name, found, expected, matrix)
        return found

    return call


def pytest_configure():
    for name in OURS.__all__:
        if name.islower() and hasattr(PEER, name):
            setattr(PEER, name, _standing_in(name, getattr(OURS, name), getattr(PEER, name)))


def pytest_collection_modifyitems(items):
    items[:] = [item for item in items if not TOO_LARGE & set(item.keywords)][::EVERY]


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    running["test"] = item.nodeid


def pytest_runtest_logreport(report):
    if report.when == "call" and not report.skipped and report.nodeid in called:
        outcomes[report.nodeid] = report.passed


def pytest_sessionfinish():
    failed = [test for test, passed in outcomes.items() if not passed]
    with open(os.environ["STAND_IN_REPORT"], "w") as file:  # noqa: PTH123
        json.dump({"count": len(outcomes), "failed": failed, "wrong": wrong}, file)
