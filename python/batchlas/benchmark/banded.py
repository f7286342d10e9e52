"""The band and block tridiagonal functions as the benchmark sees them.

The first operand of the kind "band" is SciPy's storage, with the main diagonal in its middle row. A "definite band" has
it in the first. A "chain" has a row of blocks in each run of m rows: the diagonal block, and then the one on its left.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from .checks import Array, Pairs

BANDS = "band", "definite band"
KINDS = (*BANDS, "chain")


def drawn_shape(kind: str, size: Callable[[float], int], largest_order: int, elements: int) -> tuple[int, int]:
    if kind == "chain":
        m = size(min(32, largest_order, (elements / 2) ** 0.5))
        return m * size(min(256, largest_order, elements / (2 * m * m))), 2 * m
    order = size(min(16 * largest_order, elements))
    return size(min(129, order, elements / order)), order


def make_dominant(kind: str, a: Array) -> Array:
    rows, cols = a.shape[-2:]
    if kind == "chain":
        a[:, range(rows), np.arange(rows) % (cols // 2)] = 6 * cols
    else:
        a[:, rows // 2 if kind == "band" else 0] = 6 * rows
    return a


def solve(linalg: Any, ab: Array, b: Array) -> Array:
    return linalg.solve_banded(((ab.shape[-2] - 1) // 2, ab.shape[-2] // 2), ab, b)


def solve_definite(linalg: Any, ab: Array, b: Array) -> Array:
    return linalg.solveh_banded(ab, b, lower=True)


def factorise(linalg: Any, ab: Array) -> Array:
    return linalg.cholesky_banded(ab, lower=True)


def solve_with_factor(linalg: Any, factor: Array, b: Array) -> Array:
    return linalg.cho_solve_banded((factor, True), b)


def _links(a: Array, b: Array) -> tuple[Array, Array, Array]:
    m = a.shape[-1] // 2
    a, b = (x.reshape((*x.shape[:-2], -1, m, x.shape[-1])) for x in (a, b))
    return a[..., :m], a[..., 1:, :, m:], b


def solve_chain(linalg: Any, a: Array, b: Array) -> Array:
    x = linalg.solve_block_tridiagonal(*_links(a, b))
    return x.reshape((*x.shape[:-3], *b.shape[-2:]))


def loop_along_chain(linalg: Any, a: Array, b: Array) -> tuple[Array, ...]:
    """Block elimination with the library's own batched calls. It leaves the solution in its pieces."""
    d, e, sides = ([x[..., k, :, :] for k in range(x.shape[-3])] for x in _links(a, b))
    ratios, x = [], [linalg.solve(d[0], sides[0])]
    for k, below in enumerate(e):
        ratios.append(linalg.solve(d[k], below.mT.conj()))
        d[k + 1] = d[k + 1] - below @ ratios[k]
        x.append(linalg.solve(d[k + 1], sides[k + 1] - below @ x[k]))
    for k in reversed(range(len(e))):
        x[k] = x[k] - ratios[k] @ x[k + 1]
    return tuple(x)


def _times(ab: Array, x: Array, above: int = 0, adjoint: bool = False) -> Array:
    n, found = ab.shape[-1], np.zeros_like(x)
    for row, entries in enumerate(ab):
        cols = np.arange(max(above - row, 0), min(n, n + above - row))
        to, of = (cols, cols + row - above) if adjoint else (cols + row - above, cols)
        found[to] += (entries.conj() if adjoint else entries)[cols, None] * x[of]
    return found


def _hermitian_times(ab: Array, x: Array) -> Array:
    return _times(ab, x) + _times(ab, x, adjoint=True) - ab[0, :, None] * x


def solution(ab: Array, b: Array, x: Array) -> Pairs:
    yield _times(ab, x, len(ab) // 2), b


def definite_solution(ab: Array, b: Array, x: Array) -> Pairs:
    yield _hermitian_times(ab, x), b


def factor_solution(factor: Array, b: Array, x: Array) -> Pairs:
    yield _times(factor, _times(factor, x, adjoint=True)), b


def factor(ab: Array, lower: Array) -> Pairs:
    x = np.random.default_rng(0).standard_normal((ab.shape[-1], 4)).astype(ab.dtype)
    yield from factor_solution(lower, _hermitian_times(ab, x), x)


def chain_solution(a: Array, b: Array, x: Array) -> Pairs:
    (d, e, sides), x = _links(a, b), _links(a, x)[2]
    found = (np.tril(d) + np.tril(d, -1).mT.conj()) @ x
    found[1:] += e @ x[:-1]
    found[:-1] += e.mT.conj() @ x[1:]
    yield found, sides
