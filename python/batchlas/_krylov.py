"""The iterative solvers of ``batchlas.sparse``, with the arguments and the ``info`` of SciPy's."""

import functools
import numbers
import sys
import warnings
from collections.abc import Callable
from typing import Any, Literal, NamedTuple, ParamSpec, TypeVar

import numpy as np

from ._calls._arguments import letter, real_number, switch, whole_number
from ._calls._csr import IluFactors, is_sparse
from ._calls._sparse_steps import Iteration, solve_with_ilu
from ._calls._systems import Results, as_matrices, joined, order_of, product_with, solve_batch, solve_list
from ._calls._systems import solve_with_functions as solve_one
from ._frameworks import NUMPY, Array, Job, framework_of
from ._runtime._config import Device
from ._runtime._running import check_info, run

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")

_USUAL_RESTART = 20
_LAST_UNFINISHED = 2
"""A status above it is a breakdown."""
_FAILURE = "The iteration failed (1 is its limit, 2 stagnation, 3 breakdown and 4 a matrix that is not definite)"


class Solution(NamedTuple):
    x: Array
    info: Array
    """For each item, as in SciPy: 0 if it is solved, its iterations if it reached ``maxiter`` or stagnated, -10 after a
    breakdown, and -11 if ``cg`` found it or ``M`` not definite. For -1, input that is not finite, and -2, a solution
    that overflows, ``x`` is NaN."""


class SolutionReport(NamedTuple):
    """What ``full_output=True`` returns."""

    x: Array
    info: Array
    iterations: Array
    """Those of ``gmres`` are counted one by one, and not by restarts."""
    residual: Array
    """The 2-norm of ``b - A @ x``, for the very ``x`` that is returned."""
    status: Array
    """The op's own ``info``: 1 for the limit, 2 for stagnation, 3 for a breakdown and 4 for an indefinite matrix."""


def _outside_graphs(function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
    """No graph of torch.compile can hold a sparse batch."""

    @functools.wraps(function)
    def enter(*args: _Parameters.args, **kwargs: _Parameters.kwargs) -> Any:
        if "torch._dynamo" in sys.modules:
            return sys.modules["torch"].compiler.disable(function)(*args, **kwargs)
        return function(*args, **kwargs)

    enter.__module__ = "batchlas.sparse"
    return enter


def _tolerance(function: str, name: str, value: object) -> float:
    is_real = isinstance(value, numbers.Real) or getattr(value, "shape", None) == ()
    if not is_real or not real_number(function, name, value) >= 0:
        raise ValueError(f"{function}: {name} is {value!r}; it must be a real number, 0 or more")
    return real_number(function, name, value)


def _count(function: str, name: str, value: object) -> int:
    """0 stands for None."""
    if value is not None and whole_number(function, name, value) < 1:
        raise ValueError(f"{function}: {name} is {value}; it must be positive, or None")
    return 0 if value is None else min(whole_number(function, name, value), 1 << 31)


def _iteration(function: str, rtol: object, atol: object, maxiter: object) -> Iteration:
    tolerances = _tolerance(function, "rtol", rtol), _tolerance(function, "atol", atol)
    return Iteration(function, "N", (0, 0.0, 10.0), *tolerances, _count(function, "maxiter", maxiter), 0)


def _with_preconditioner(iteration: Iteration, m: Any) -> Iteration:
    if isinstance(m, IluFactors):
        return iteration._replace(preconditioner="I", fill=m.fill)
    if not isinstance(m, str):
        return iteration
    name = "iluk" if m.strip().lower() == "ilu" else m
    return iteration._replace(preconditioner=letter(iteration.method, "M", name, {"Jacobi": "J", "ILUK": "I"}))


def _is_operator(x: Any) -> bool:
    return hasattr(x, "matvec") and not is_sparse(x)


def _as_function(iteration: Iteration, a: Any, m: Any) -> Any:
    """What applies a preconditioner to a vector on the host, or None."""
    if iteration.preconditioner == "N":
        is_ready = m is None or (callable(m) and not hasattr(m, "shape"))
        return m if is_ready else product_with(iteration.method, "M", m, np.shape(a)[-1])
    if _is_operator(a):
        raise TypeError(f"{iteration.method}: M is {m!r}, which needs the entries of A, but that is an operator")
    if iteration.preconditioner == "J":
        diagonal = np.asarray(a.diagonal()).ravel()
        return functools.partial(np.multiply, 1 / np.where(diagonal == 0, abs(a).max() or 1, diagonal))
    factors = m if isinstance(m, IluFactors) else IluFactors(as_matrices(iteration.method, a), *iteration.fill, None)
    if factors.batch not in ((), (1,)):
        raise ValueError(
            f"{iteration.method}: M has the shape {factors.shape}, but here each A needs its own, in a list"
        )

    def solve(x: Array) -> Array:
        job = Job(solve_with_ilu, (factors.handle(x.dtype),), (), (((len(x), 1), x.dtype),))
        return run(NUMPY, job, (x[:, None],), factors.device)[0][:, 0]

    return solve


def _each_item(function: str, name: str, value: Any, count: int) -> Any:
    """A list, or a stack of vectors, has one for each item. Anything else serves them all."""
    if not isinstance(value, list | tuple) and (name == "M" or getattr(value, "ndim", 0) < 2):
        return [value] * count
    if len(value) != count:
        raise ValueError(f"{function}: {name} has {len(value)} items, but A has {count}")
    return value


def _on_host(iteration: Iteration, a: Any, b: Any, x0: Any, m: Any, callbacks: tuple[Any, Any], device: Any) -> Results:
    function = iteration.method
    if device is not None and str(device).strip().lower() != "cpu":
        raise ValueError(f"{function}: device is {device!r}, but a callback, an operator or 'Mb' runs on the host")
    if not (_is_operator(a) or hasattr(a, "tocsr") or isinstance(a, np.ndarray)) or len(a.shape) != 2:
        raise TypeError(f"{function}: with a callback, an operator or 'Mb', A must be SciPy's or NumPy's, or a list")
    order_of(function, a.shape)
    return solve_one(iteration, a, b, x0, _as_function(iteration, a, m), *callbacks)


def _results(iteration: Iteration, a: Any, b: Any, x0: Any, m: Any, callbacks: tuple[Any, Any], device: Any) -> Results:
    """Chooses among the ways of ``_calls._systems``."""
    function, iteration = iteration.method, _with_preconditioner(iteration, m)
    if isinstance(x0, str) and x0 != "Mb":
        raise ValueError(f"{function}: x0 is {x0!r}; it must be an array, None or 'Mb'")
    x0 = b if isinstance(x0, str) and m is None else x0
    is_list = isinstance(a, list | tuple) and len(a) > 0 and (is_sparse(a[0]) or _is_operator(a[0]))
    has_operator = not isinstance(m, str | IluFactors | list | tuple | None) or any(
        map(_is_operator, a if is_list else [a])
    )
    needs_host = has_operator or callbacks != (None, None) or isinstance(x0, str)
    if is_list and (needs_host or isinstance(m, list | tuple) or len({tuple(matrix.shape) for matrix in a}) > 1):
        sides, guesses, ms = (_each_item(function, *named, len(a)) for named in (("b", b), ("x0", x0), ("M", m)))
        if not needs_host and isinstance(m, str | None):
            return solve_list(iteration, a, sides, guesses, device)
        items = zip(a, sides, guesses, ms, strict=True)
        x, *reports = joined([_results(iteration, *item, callbacks, device) for item in items])
        return x if isinstance(b, list | tuple) else (framework_of(x[0]) or NUMPY).xp.stack(x), *reports
    if isinstance(m, list | tuple):
        raise TypeError(f"{function}: M is a list, but A is not")
    if needs_host:
        return _on_host(iteration, a, b, x0, m, callbacks, device)
    factors = m if isinstance(m, IluFactors) else None
    x, *reports = solve_batch(iteration, as_matrices(function, a), b, x0, factors, device)
    has_list = isinstance(b, list | tuple) and x.ndim == 2 and len(b) > 0 and hasattr(b[0], "shape")
    return list(x) if has_list else x, *reports


def _reported(function: str, results: Results, per_count: int, full_output: bool, check: bool) -> Any:
    x, residual, iterations, status = results
    framework = framework_of(status) or NUMPY
    if switch(function, "check", check):
        checked = check_info(framework, f"{function}: {_FAILURE}", status, () if isinstance(x, list) else (x,))
        x = checked[0] if checked else x
    where, counted = framework.xp.where, iterations if per_count == 1 else (iterations - 1) // per_count + 1
    info = where(status > _LAST_UNFINISHED, -7 - status, where(status > 0, counted, status))
    if framework is NUMPY and info.ndim == 0:
        info, iterations, status, residual = int(info), int(iterations), int(status), residual[()]
    if switch(function, "full_output", full_output):
        return SolutionReport(x, info, iterations, residual, status)
    return Solution(x, info)


@_outside_graphs
def cg(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    rtol: float = 0,
    atol: float = 0,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callable[[Array], object] | None = None,
    full_output: bool = False,
    check: bool = False,
    device: str | Device | None = None,
) -> Any:
    """``x`` of ``A @ x = b`` and ``info``, by conjugate gradients, for each Hermitian positive definite item.

    ``b`` and ``x0`` have the shape ``(..., n)``, or are lists with a vector for each matrix, and the work runs where
    they are. An item is solved once its true residual is at most ``rtol * norm(b)`` or ``atol``. If both are 0, it goes
    on until only the rounding of ``x`` is left; SciPy's default is ``rtol=1e-5``. ``maxiter`` is ``100 + 10 * n``
    unless given. ``M`` is "jacobi", "iluk" or the result of ``iluk``.

    As in SciPy, a failure only sets ``info`` (see ``Solution``), unless ``check=True``. ``full_output=True`` gives a
    ``SolutionReport``. ``x`` has derivatives in ``b`` and in the values of ``A``, which are NaN for a failed item.

    A ``callback``, an ``A`` that is a linear operator, and an ``M`` that is one or a matrix are as in SciPy. They take
    one system at a time, on the host.
    """
    results = _results(_iteration("cg", rtol, atol, maxiter), A, b, x0, M, (None, callback), device)
    return _reported("cg", results, 1, full_output, check)


@_outside_graphs
def bicgstab(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    rtol: float = 0,
    atol: float = 0,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callable[[Array], object] | None = None,
    full_output: bool = False,
    check: bool = False,
    device: str | Device | None = None,
) -> Any:
    """As ``cg``, for any square items, by BiCGSTAB."""
    results = _results(_iteration("bicgstab", rtol, atol, maxiter), A, b, x0, M, (None, callback), device)
    return _reported("bicgstab", results, 1, full_output, check)


@_outside_graphs
def gmres(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    rtol: float = 0,
    atol: float = 0,
    restart: int | None = None,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callable[[Any], object] | None = None,
    callback_type: Literal["x", "pr_norm", "legacy"] | None = None,
    full_output: bool = False,
    check: bool = False,
    device: str | Device | None = None,
) -> Any:
    """As ``cg``, for any square items, by GMRES, which starts afresh after ``restart`` iterations, or 20.

    ``maxiter`` and a positive ``info`` count in units of that many iterations. ``M`` acts on the right, so it is the
    residual of ``A @ x = b`` itself that is made least, and that "pr_norm" reports. SciPy's acts on the left.
    """
    if callback_type not in (None, "x", "pr_norm", "legacy"):
        raise ValueError(f"gmres: callback_type is {callback_type!r}; it must be 'x', 'pr_norm' or 'legacy'")
    if callback is not None and callback_type is None:
        message = "gmres: called without specifying `callback_type`, so maxiter counts single iterations"
        warnings.warn(message, DeprecationWarning, stacklevel=3)
    items = A if isinstance(A, list | tuple) and A and hasattr(A[0], "shape") else [A]
    order = max(order_of("gmres", np.shape(item)) for item in items)
    length = max(min(_count("gmres", "restart", restart) or _USUAL_RESTART, order), 1)
    per_count = 1 if callback is not None and callback_type in (None, "legacy") else length
    iteration = _iteration("gmres", rtol, atol, maxiter)
    iteration = iteration._replace(restart=length, max_iterations=iteration.max_iterations * per_count)
    callbacks = (None, callback) if callback_type == "x" else (callback, None)
    return _reported("gmres", _results(iteration, A, b, x0, M, callbacks, device), per_count, full_output, check)
