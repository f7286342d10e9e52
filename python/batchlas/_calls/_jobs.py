"""The job for each function's shapes and flags, or the error that they deserve.

Jobs are remembered, for checking shapes takes as long as launching a kernel.
"""

import functools
from collections.abc import Callable

from .._frameworks import DType, Job, Shape
from . import _steps
from ._arguments import INT32, REAL_OF, common_batch, matrix_shape, square_shape


def _remembered(make: Callable[..., Job]) -> Callable[..., Job]:
    cached = functools.lru_cache(maxsize=256)(make)

    def remembered(*arguments: object) -> Job:
        try:
            return cached(*arguments)
        except TypeError:  # The sizes that torch.compile leaves open cannot be hashed.
            return make(*arguments)

    return remembered


@_remembered
def product(left: Shape, right: Shape, dtype: DType) -> Job:
    """A vector counts as a row on the left, and as a column on the right."""
    left, right = tuple(left), tuple(right)
    if not left or not right or left[-1] != right[-2:][0]:
        raise ValueError(f"matmul: x1 has the shape {left} and x2 {right}; they need a shared inner dimension")
    batch = common_batch("matmul", ("x1", "x2"), left[:-2], right[:-2])
    shape = (left[-2] if len(left) > 1 else 1, right[-1] if len(right) > 1 else 1)
    return Job(_steps.multiply, ("N", "N"), batch, ((shape, dtype),))


@_remembered
def transposed_product(left: Shape, right: Shape, dtype: DType, transposes: str) -> Job:
    shape = left[-2 if transposes[0] == "N" else -1], right[-1 if transposes[1] == "N" else -2]
    batch = common_batch("matmul", ("x1", "x2"), tuple(left[:-2]), tuple(right[:-2]))
    return Job(_steps.multiply, tuple(transposes), batch, ((shape, dtype),))


@_remembered
def cholesky(a: Shape, dtype: DType, uplo: str) -> Job:
    a = square_shape("cholesky", "a", a)
    return Job(_steps.factor_cholesky, (uplo,), a[:-2], ((a[-2:], dtype),))


@_remembered
def solution(function: str, step: Callable[..., int], flags: tuple[str, ...], a: Shape, b: Shape, dtype: DType) -> Job:
    """A vector counts as a column."""
    a, b = square_shape(function, "a", a), tuple(b)
    if b[-2:][:1] != a[-1:]:
        raise ValueError(f"{function}: b has the shape {b}, but a of {a} needs ({a[-1]},) or (..., {a[-1]}, k)")
    batch = common_batch(function, ("a", "b"), a[:-2], b[:-2])
    return Job(step, flags, batch, ((b[-2:] if len(b) > 1 else (b[0], 1), dtype),))


@_remembered
def inverse(a: Shape, dtype: DType) -> Job:
    a = square_shape("inv", "a", a)
    return Job(_steps.invert, (), a[:-2], ((a[-2:], dtype),))


@_remembered
def lu(a: Shape, dtype: DType) -> Job:
    a = matrix_shape("lu_factor", "a", a)
    return Job(_steps.factor_lu, (), a[:-2], ((a[-2:], dtype), ((min(a[-2:]),), INT32)))


@_remembered
def qr(a: Shape, dtype: DType, mode: str) -> Job:
    """The factors, tau and, if the mode has it, Q."""
    a = matrix_shape("qr", "a", a)
    rows, steps = a[-2], min(a[-2:])
    q = {"reduced": [(rows, steps)], "complete": [(rows, rows)]}.get(mode, [])
    return Job(_steps.factor_qr, (), a[:-2], tuple((shape, dtype) for shape in (a[-2:], (steps,), *q)))


@_remembered
def determinant(function: str, a: Shape, dtype: DType) -> Job:
    a = square_shape(function, "a", a)
    types = (dtype, REAL_OF[dtype]) if function == "slogdet" else (dtype,)
    return Job(_steps.determinant, (), a[:-2], tuple(((1,), each) for each in types))


@_remembered
def spectrum(function: str, a: Shape, dtype: DType, uplo: str) -> Job:
    a = square_shape(function, "a", a)
    values = (a[-1:], REAL_OF[dtype])
    if function == "eigvalsh":
        return Job(_steps.eigenvalues, (uplo,), a[:-2], (values,))
    return Job(_steps.eigenpairs, (uplo,), a[:-2], (values, (a[-2:], dtype)))


@_remembered
def generalised_spectrum(function: str, a: Shape, b: Shape, dtype: DType, uplo: str) -> Job:
    job, b = spectrum(function, a, dtype, uplo), square_shape(function, "b", b)
    if b[-1] != a[-1]:
        raise ValueError(f"{function}: a has the shape {tuple(a)} and b {b}; they need one order")
    step = _steps.generalised_eigenvalues if function == "eigvalsh" else _steps.generalised_eigenpairs
    return job._replace(step=step, batch=common_batch(function, ("a", "b"), job.batch, b[:-2]))


@_remembered
def singular(function: str, a: Shape, dtype: DType, job: str) -> Job:
    """The values and, unless the job is "N", U and Vh."""
    a = matrix_shape(function, "a", a)
    (m, n), k = a[-2:], min(a[-2:])
    values = ((k,), REAL_OF[dtype])
    if job == "N":
        return Job(_steps.singular_values, (), a[:-2], (values,))
    u, vh = ((m, m), (n, n)) if job == "A" else ((m, k), (k, n))
    return Job(_steps.singular_triplets, (job,), a[:-2], (values, (u, dtype), (vh, dtype)))


@_remembered
def hermitian_function(a: Shape, dtype: DType, uplo: str, function: str, power: float) -> Job:
    """The result, the values, the vectors, the weighted vectors, and the ``info`` of the weights and of the values."""
    job = spectrum("hermitian_function", a, dtype, uplo)
    values, square = job.outputs
    outputs = square, values, square, square, _steps.INFO, _steps.INFO
    return Job(_steps.function_of_spectrum, (uplo, function, power), job.batch, outputs)


@_remembered
def polar(a: Shape, dtype: DType, side: str) -> Job:
    """The two factors, and the thin SVD."""
    job = singular("polar", a, dtype, "T")
    order = a[-2] if side == "L" else a[-1]
    outputs = (tuple(a[-2:]), dtype), ((order, order), dtype), *job.outputs
    return Job(_steps.polar_factors, (side,), job.batch, outputs)


@_remembered
def measure(function: str, step: Callable[..., int], a: Shape, dtype: DType, kind: str) -> Job:
    return Job(step, (kind,), matrix_shape(function, "x", a)[:-2], (((1,), REAL_OF[dtype]),))


def part_of_spectrum(whole: Job, first: int, count: int) -> Job:
    step = _steps.some_eigenvalues if whole.step is _steps.eigenvalues else _steps.some_eigenpairs
    outputs = tuple(((*shape[:-1], count), dtype) for shape, dtype in whole.outputs)
    return Job(step, (*whole.flags, first), whole.batch, outputs)
