"""The tridiagonal eigenproblem has the derivatives of the dense one."""

from .._core import Function
from .._core import functions as steps
from .._frameworks import Array, Job
from .algebra import Algebra, Arrays, summed_to

_PAIRS = (steps.tridiagonal_eigenvalues, steps.eigenvalues), (steps.tridiagonal_eigenpairs, steps.eigenpairs)
DENSE: dict[object, Function] = dict([*_PAIRS, *((own.sized, dense.sized) for own, dense in _PAIRS)])


def lower_triangle(la: Algebra, d: Array, e: Array) -> Array:
    """From the two diagonals, as columns."""
    xp, places = la.xp, la.columns(d.mT)
    below = xp.concatenate([xp.zeros_like(e.sum(-2)[..., None]), e], -2)[..., : d.shape[-2], :]
    return xp.where(places[:, None] == places, d, xp.where(places[:, None] == places + 1, below, 0))


def restated(la: Algebra, job: Job, inputs: Arrays) -> tuple[Job, Arrays]:
    """The dense job with the same results, and its inputs."""
    *sizes, d, e = inputs
    return job._replace(step=DENSE[job.step], flags=("L", *job.flags[1:])), [*sizes, lower_triangle(la, d, e)]


def diagonals(la: Algebra, g: Array, inputs: Arrays) -> list[Array]:
    """The cotangents of the inputs, from that of the lower triangle."""
    if g is None:
        return [None] * len(inputs)
    found = [summed_to(g.diagonal(-at, -2, -1)[..., None], x.shape) for at, x in enumerate(inputs[-2:])]
    return [*[None] * (len(inputs) - 2), *found]
