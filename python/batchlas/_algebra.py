"""Products, solves and masks on arrays that have been checked already, for the derivatives."""

from collections.abc import Callable, Sequence

from . import _jobs, _steps
from ._frameworks import Array, Framework, Job


def adjoint(x: Array) -> Array:
    return x.mT.conj()


class Algebra:
    def __init__(self, framework: Framework) -> None:
        self.framework, self.xp, self.dtype = framework, framework.xp, framework.dtype

    def run(self, job: Job, *inputs: Array) -> Sequence[Array]:
        return self.framework.run(job, [self.framework.convert(x, self.dtype(inputs[0])) for x in inputs])

    def product(self, left: Array, right: Array, transposes: str = "NN") -> Array:
        return self.run(_jobs.transposed_product(left.shape, right.shape, self.dtype(left), transposes), left, right)[0]

    def solve(self, step: Callable[..., int], flags: str, a: Array, b: Array) -> Array:
        return self.run(_jobs.solution("solve", step, tuple(flags), a.shape, b.shape, self.dtype(a)), a, b)[0]

    def solve_triangle(self, a: Array, b: Array, flags: str) -> Array:
        """``flags`` are the letters of ``uplo``, ``trans`` and ``diag``."""
        return self.solve(_steps.solve_triangle, flags, a, b)

    def diagonal_mask(self, x: Array) -> Array:
        """For square matrices with as many columns as ``x``."""
        places = self.framework.arange(x, x.shape[-1])
        return places[:, None] == places

    def diagonal(self, values: Array) -> Array:
        return self.xp.where(self.diagonal_mask(values), values[..., None], 0)

    def triangle(self, x: Array, uplo: str, strict: bool = False) -> Array:
        return self.xp.tril(x, -int(strict)) if uplo == "L" else self.xp.triu(x, int(strict))

    def onto_triangle(self, g: Array, uplo: str) -> Array:
        """The cotangent of the triangle that stands for a Hermitian matrix, from that of the matrix."""
        both = self.triangle(g + adjoint(g), uplo)
        return self.xp.where(self.diagonal_mask(both), both / 2, both)
