"""The ops as ``batchlas.sparse`` calls them, each as the step of a ``Job``."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .. import _core
from .._frameworks import INFO, Array, DType, Job

if TYPE_CHECKING:
    from .._core import Site


def sparse_eigenpairs(
    site: "Site",
    a: object,
    options: Sequence[tuple[str, object]],
    guess: object,
    w: object,
    info: object,
    v: object = None,
) -> int:
    return _core.syevx(site, a, w, v, jobz="N" if v is None else "V", guess=guess, info=info, **dict(options))


def multiply_sparse(site: "Site", a: object, trans: str, b: object, c: object) -> int:
    return _core.spmm(site, a, b, c, transA=trans)


def solve_with_ilu(site: "Site", factors: object, b: object, x: object) -> int:
    return _core.iluk_apply(site, factors, b, out=x)


class Iteration(NamedTuple):
    """The flags of a Krylov solver."""

    method: str
    preconditioner: str
    fill: tuple[int, float, float]
    """The options of the incomplete factors."""
    rtol: float
    atol: float
    max_iterations: int
    restart: int


def solver_job(step: Any, flags: tuple[object, ...], inputs: Sequence[Array], dtype: DType) -> Job:
    """Its outputs are x, the residual, the iterations and ``info``. The inputs start with b, and have one rank."""
    batch = tuple(np.broadcast_shapes(*(x.shape[:-2] for x in inputs)))
    return Job(step, flags, batch, (((inputs[0].shape[-2], 1), dtype), ((1, 1), np.finfo(dtype).dtype), INFO, INFO))


def solve_sparse(site: "Site", a: object, factors: object, flags: Sequence[Any], b: object, *others: object) -> int:
    """The outputs come last, and may follow a guess."""
    options = Iteration(*flags)._asdict()
    *guess, x, options["residuals"], options["iterations"], options["info"] = others
    solver, _ = getattr(_core, options.pop("method")), options.pop("fill")
    return solver(site, a, b, x, factors=factors, guess=(*guess, None)[0], **options)  # type: ignore[no-any-return]


def solve_sparse_arrays(site: "Site", flags: Sequence[Any], b: object, *others: object) -> int:
    """The values, the row offsets and the column indices follow b, so that a trace can hold the whole call."""
    iteration = Iteration(*flags)
    factors = _core.Ilu(site, others[:3], *iteration.fill) if iteration.preconditioner == "I" else None
    return solve_sparse(site, others[:3], factors, iteration, b, *others[3:])


solve_sparse_arrays.inputs = [(name, "matrix", "") for name in ("b", "a", "offsets", "columns", "x0")]  # type: ignore[attr-defined]


def multiply_sparse_arrays(site: "Site", b: object, values: object, offsets: object, columns: object, c: object) -> int:
    return _core.spmm(site, (values, offsets, columns), b, c)
