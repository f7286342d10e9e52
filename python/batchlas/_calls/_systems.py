"""The three ways to solve sparse systems: as one batch, as groups of like orders, and through a caller's functions.

Each gives x, the residuals, the iterations and the ops' ``info``.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .. import _core
from .._derivatives import algebra_of
from .._derivatives.algebra import with_rank
from .._frameworks import NUMPY, Array, DType, Framework, framework_of
from .._runtime._running import run, target_of
from ._arguments import as_arrays, common_batch, common_type
from ._csr import CsrBatch, IluFactors, as_batch, is_sparse
from ._sparse_steps import Iteration, solve_sparse, solve_sparse_arrays, solver_job

Results = tuple[Array, Array, Array, Array]


def order_of(function: str, shape: Sequence[int]) -> int:
    if len(shape) < 2 or shape[-1] != shape[-2]:
        raise ValueError(f"{function}: A has the shape {tuple(shape)}, but its items must be square")
    return shape[-1]


def as_matrices(function: str, a: Any) -> CsrBatch:
    """Every entry of a dense matrix counts as stored."""
    if is_sparse(a[0] if isinstance(a, list | tuple) and a else a):
        return as_batch(a)
    _, (dense,), _ = as_arrays(function, ("A",), a)
    n = order_of(function, dense.shape)
    if dense.ndim > 3:
        raise ValueError(f"{function}: A has the shape {tuple(dense.shape)}, but may have only one batch axis")
    values = dense.reshape(*dense.shape[:-2], n * n)
    return CsrBatch.from_arrays(values, n * np.arange(n + 1), np.tile(np.arange(n), n), (n, n))


def _as_vectors(
    function: str, n: int, named: dict[str, Any], like: Array
) -> tuple[Framework, list[Array], list[DType]]:
    """Those that are given, with ``n`` along their last axis. NumPy's join the library of ``like``, if there is one."""
    given = {name: value for name, value in named.items() if value is not None or name == next(iter(named))}
    for name, value in given.items():
        if isinstance(value, list | tuple) and value and (library := framework_of(value[0])) is not None:
            given[name] = library.xp.stack(list(value))
    if like is not None and (library := framework_of(like)) is not None:
        for name, value in given.items():
            if (framework_of(value) or NUMPY) is NUMPY:
                given[name] = library.from_host(like, np.asarray(value))
            elif framework_of(value) is not library:
                raise TypeError(f"{function}: {name} must be of {library.name}, as the values of A are")
    framework, arrays, dtypes = as_arrays(function, list(given), *given.values())
    arrays = list(map(np.asarray, arrays)) if framework is NUMPY else arrays
    vectors = [x[..., 0] if x.shape[-1:] != (n,) and x.shape[-2:] == (n, 1) else x for x in arrays]
    for name, x in zip(given, vectors, strict=True):
        if x.shape[-1:] != (n,):
            raise ValueError(
                f"{function}: {name} has the shape {tuple(x.shape)}, but needs (..., {n}) or (..., {n}, 1)"
            )
    return framework, vectors, dtypes


def solve_batch(iteration: Iteration, a: CsrBatch, b: Any, x0: Any, factors: IluFactors | None, device: Any) -> Results:
    function = iteration.method
    n = order_of(function, a.shape)
    framework, vectors, dtypes = _as_vectors(function, n, {"b": b, "x0": x0}, a.tracked_values)
    dtype, batch = framework.available(common_type(a.dtype, *dtypes)), a.batch
    for name, x in zip(("b", "x0"), vectors, strict=False):
        batch = common_batch(function, ("A", name), batch, tuple(x.shape[:-1]))
    if factors is not None and (factors.shape[-1] != n or factors.batch not in ((), (1,), a.batch)):
        raise ValueError(f"{function}: M has the shape {factors.shape}, but A has {a.shape}")
    if factors is not None and factors.dtype.kind == "c" and dtype.kind != "c":
        raise TypeError(f"{function}: M is of type {factors.dtype}, but the system is real")
    inputs = [with_rank(framework.convert(x, dtype)[..., None], len(batch) + 2) for x in vectors]
    is_tracked = a.tracked_values is not None or any(map(framework.is_tracked, inputs))
    if is_tracked or a.batch not in ((), (1,), batch):
        values, *pattern = (
            with_rank(x[0] if len(x) == 1 else x, len(batch) + 1) for x in a.arrays(framework, inputs[0])
        )
        inputs[1:1] = [x[..., None] for x in (framework.convert(values, dtype), *pattern)]
        job = solver_job(solve_sparse_arrays, (tuple(iteration),), inputs, dtype)
    else:
        if iteration.preconditioner == "I" and factors is None:
            place = framework.location(inputs[0]) if device is None else target_of(framework, inputs[0], device)[1]
            factors = IluFactors(a, *iteration.fill, place)
        held = None if factors is None else factors.handle(dtype)
        device = device if factors is None else device or factors.device
        job = solver_job(solve_sparse, (a.handle(dtype), held, iteration), inputs, dtype)
    x, residuals, iterations, info = run(framework, job._replace(batch=batch), inputs, device)
    residuals = algebra_of(framework).constant(residuals) if is_tracked else residuals
    return x[..., 0], residuals[..., 0, 0], iterations, info


def solve_list(iteration: Iteration, a: Sequence[Any], b: Sequence[Any], x0: Sequence[Any], device: Any) -> Results:
    """Items of differing orders. Those of like size are padded with empty rows, where every vector stays zero."""
    function, groups = iteration.method, defaultdict(list)
    orders = [order_of(function, matrix.shape) for matrix in a]
    for at, (matrix, n) in enumerate(zip(a, orders, strict=True)):
        groups[n.bit_length(), int(getattr(matrix, "nnz", 0)).bit_length() // 2].append(at)
    found: list[Any] = [None] * len(a)
    for places in groups.values():
        order = max(orders[at] for at in places)

        def padded(name: str, vectors: Sequence[Any], places: list[int] = places, order: int = order) -> Array:
            rows = []
            for at in places:
                framework, (x,), _ = _as_vectors(f"{function}: item {at}", orders[at], {name: vectors[at]}, None)
                if x.ndim != 1:
                    raise ValueError(f"{function}: item {at} of {name} has the shape {tuple(x.shape)}; it is no vector")
                rows.append(framework.xp.concatenate([x, framework.xp.zeros_like(x[: order - len(x)])]))
            return rows

        guesses = None if all(guess is None for guess in x0) else padded("x0", x0)
        results = solve_batch(iteration, CsrBatch.padded(a, places, order), padded("b", b), guesses, None, device)
        for at, x, *reports in zip(places, *results, strict=True):
            found[at] = x[: orders[at]], *reports
    return joined(found)


def joined(items: Sequence[Results]) -> Results:
    """The results of a list, from those of its items."""
    solutions, *reports = zip(*items, strict=True)
    stack = (framework_of(solutions[0]) or NUMPY).xp.stack
    return list(solutions), stack(reports[0]), stack(reports[1]), stack(reports[2])


def product_with(function: str, name: str, operator: Any, n: int) -> Callable[[Array], Array]:
    """For whatever SciPy takes as a linear operator."""
    if tuple(np.shape(operator)) != (n, n):
        raise ValueError(f"{function}: {name} has the shape {tuple(np.shape(operator))}, but needs ({n}, {n})")
    return getattr(operator, "matvec", None) or (lambda x: operator @ x)


def solve_with_functions(
    iteration: Iteration, a: Any, b: Any, x0: Any, m: Any, see_residual: Any, see_solution: Any
) -> Results:
    """One system, on the host. ``m`` is None, or what applies the preconditioner. ``x0`` may be "Mb"."""
    function, n = iteration.method, order_of(iteration.method, np.shape(a))
    framework, vectors, dtypes = _as_vectors(function, n, {"b": b, "x0": None if isinstance(x0, str) else x0}, None)
    if framework is not NUMPY or any(x.ndim != 1 for x in vectors):
        raise TypeError(f"{function}: with a callback or an operator, b and x0 must be NumPy vectors, one for each A")
    rows = np.zeros((4, n), common_type(np.dtype(getattr(a, "dtype", dtypes[0])), *dtypes))
    rows[: len(vectors)] = vectors
    if isinstance(x0, str):
        rows[1] = np.asarray(m(rows[0].copy())).reshape(n)

    def in_place(apply: Callable[[Array], Array]) -> Callable[[], None]:
        return lambda: np.copyto(rows[2], np.asarray(apply(rows[2].copy())).reshape(n))

    functions = (
        in_place(product_with(function, "A", a, n)),
        m if m is None else in_place(m),
        None if see_residual is None else lambda residual: see_residual(np.float64(residual)),
        None if see_solution is None else lambda: see_solution(rows[2].copy()),
    )
    counts = _core.solve_matrix_free(function, NUMPY.export(rows), functions, *iteration[3:])
    residual = rows[3, :1].real.sum()
    return rows[1].copy(), np.asarray(residual), np.asarray(counts[0], np.int32), np.asarray(counts[1], np.int32)
