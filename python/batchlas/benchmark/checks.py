"""Whether the results for one item are right.

Each check yields pairs that must agree, in double precision. Matrices are applied to a few random vectors and never
multiplied together, so that a large item is checked in much less time than it is factorised.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np

import batchlas

Array: TypeAlias = Any
Pairs: TypeAlias = Iterator[tuple[Array, Array]]
Check: TypeAlias = Callable[..., Pairs]
"""Takes the operands, and then the results."""

_LARGEST_RECOMPUTED = 256
"""Beyond this order, values that take an iteration to find are judged by their moments."""


def holds(check: Check, operands: Sequence[Array], results: Sequence[Array]) -> bool:
    """To 30 n eps."""
    tolerance = 30 * max(operands[0].shape) * np.finfo(operands[0].dtype).eps
    wide = (np.asarray(x, np.promote_types(x.dtype, float)) for x in (*operands, *results))
    return all(np.abs(found - exact).max() <= tolerance * np.abs(exact).max() for found, exact in check(*wide))


def _probed(*factors: Array) -> Array:
    """Their product with vectors that depend only on its number of columns. A vector stands for a diagonal matrix."""
    x = np.random.default_rng(0).standard_normal((factors[-1].shape[-1], 4))
    for factor in reversed(factors):
        x = factor[:, None] * x if factor.ndim == 1 else factor @ x
    return x


def _same(left: Sequence[Array], right: Sequence[Array]) -> tuple[Array, Array]:
    return _probed(*left), _probed(*right)


def _adjoint(a: Array) -> Array:
    return a.T.conj()


def _orthonormal(q: Array) -> tuple[Array, Array]:
    return _same([_adjoint(q), q], [np.ones(q.shape[1])])


def _is_small(a: Array) -> bool:
    return bool(min(a.shape) <= _LARGEST_RECOMPUTED)


def product(a: Array, b: Array, c: Array) -> Pairs:
    # A product may cancel, so its error counts against its factors.
    size = np.abs(a).max() * np.abs(b).max()
    yield np.append(_probed(c), size), np.append(_probed(a, b), size)


def cholesky(a: Array, lower: Array) -> Pairs:
    yield _same([np.tril(lower), _adjoint(np.tril(lower))], [a])


def any_square_root(a: Array, factor: Array) -> Pairs:
    yield _same([factor, _adjoint(factor)], [a])


def cholesky_update(lower: Array, v: Array, new: Array) -> Pairs:
    yield _probed(np.tril(new), _adjoint(np.tril(new))), _probed(lower, _adjoint(lower)) + _probed(v, _adjoint(v))


def ldl(a: Array, lu: Array, d: Array, rows: Array) -> Pairs:
    yield _same([lu, d, _adjoint(lu)], [a])
    yield np.diagonal(np.take(lu, rows.astype(int), 0, mode="wrap")), np.ones(len(a))


def inertia(a: Array, positive: Array, negative: Array, zero: Array) -> Pairs:
    yield positive + negative + zero, len(a)
    if _is_small(a):
        # An eigenvalue that is lost in rounding may have either sign.
        w = np.linalg.eigvalsh(a)
        clear = w[np.abs(w) > 1e-4 * np.abs(w).max()]
        yield (positive >= (clear > 0).sum() and negative >= (clear < 0).sum()) + 0, 1


def solution(a: Array, b: Array, x: Array) -> Pairs:
    yield _same([a, x], [b])


def cholesky_solution(lower: Array, b: Array, x: Array) -> Pairs:
    yield _same([lower, _adjoint(lower), x], [b])


def inverse(a: Array, x: Array) -> Pairs:
    yield _same([a, x], [np.ones(len(a))])


def cholesky_inverse(lower: Array, x: Array) -> Pairs:
    yield _same([lower, _adjoint(lower), x], [np.ones(len(x))])


def similarity(a: Array, form: Array, basis: Array) -> Pairs:
    yield _same([basis, np.triu(form, -1), _adjoint(basis)], [a])
    yield _orthonormal(basis)


def fifth_power(a: Array, x: Array) -> Pairs:
    yield _same([x], [a] * 5)


def determinant(a: Array, value: Array, logarithm: Array = 0.0) -> Pairs:
    yield value * np.exp(logarithm), np.linalg.det(a)


def lu(a: Array, factors: Array, pivots: Array) -> Pairs:
    x = _probed(np.triu(factors))
    x += np.tril(factors, -1) @ x
    for row, other in reversed(list(enumerate(pivots.astype(int)))):
        x[[row, other]] = x[[other, row]]
    yield x, _probed(a)


def unpacked_lu(a: Array, p: Array, lower: Array, upper: Array) -> Pairs:
    yield _same([p, np.tril(lower), np.triu(upper)], [a])


def qr(a: Array, q: Array, r: Array) -> Pairs:
    yield _same([q, np.triu(r)], [a])
    yield _orthonormal(q)


def eigenpairs(a: Array, w: Array, v: Array) -> Pairs:
    yield _same([v, np.sort(w), _adjoint(v)], [a])
    yield _orthonormal(v)


def eigenvalues(a: Array, w: Array) -> Pairs:
    if _is_small(a):
        yield w, np.linalg.eigvalsh(a)
    yield w, np.sort(w)
    yield np.array([w.sum(), np.linalg.norm(w)]), np.array([a.trace(), np.linalg.norm(a)])


def general_eigenvalues(a: Array, w: Array) -> Pairs:
    size = np.linalg.norm(a)
    yield np.array([size, w.sum(), (w * w).sum() / size]), np.array([size, a.trace(), (a * a.T).sum() / size])


def general_eigenpairs(a: Array, w: Array, v: Array) -> Pairs:
    yield from general_eigenvalues(a, w)
    yield _same([v, w], [a, v])
    yield np.linalg.norm(v, axis=0), np.ones(len(w))


def svd(a: Array, u: Array, s: Array, vh: Array) -> Pairs:
    yield _same([u, np.sort(np.abs(s))[::-1], vh], [a])
    yield _orthonormal(u)
    yield _orthonormal(vh.T)


def singular_values(a: Array, s: Array) -> Pairs:
    yield s, np.linalg.svdvals(a) if _is_small(a) else np.sort(np.abs(s))[::-1]
    yield np.linalg.norm(s), np.linalg.norm(a)


def condition(a: Array, value: Array) -> Pairs:
    if _is_small(a):
        yield value, np.linalg.cond(a)
        return
    s = batchlas.linalg.svdvals(a, device=batchlas.devices()[:2][-1])
    yield from singular_values(a, s)
    yield value, s[0] / s[-1]


def full_rank(a: Array, rank: Array) -> Pairs:
    yield rank == min(a.shape), np.float64(1)


def norm(a: Array, value: Array) -> Pairs:
    yield value, np.linalg.norm(a)


def largest_column_sum(a: Array, value: Array) -> Pairs:
    yield value, np.linalg.norm(a, 1)


def norms_of_rows(a: Array, values: Array) -> Pairs:
    yield values, np.linalg.norm(a, axis=-1)


def pseudoinverse(a: Array, x: Array) -> Pairs:
    """Of a matrix of full rank."""
    if a.shape[0] < a.shape[1]:
        a, x = a.T, x.T
    yield _same([x, a], [np.ones(a.shape[1])])
    yield _same([_adjoint(a), a, x], [_adjoint(a)])


def least_squares(a: Array, b: Array, x: Array) -> Pairs:
    sides = _probed(b)
    found, size = _probed(x), np.abs(sides).max()
    pair = (found, np.linalg.lstsq(a, sides)[0]) if _is_small(a) else (_adjoint(a) @ (a @ found), _adjoint(a) @ sides)
    yield np.append(pair[0], size), np.append(pair[1], size)


def polar(a: Array, u: Array, p: Array) -> Pairs:
    yield _same([u, p], [a])
    yield _same([_adjoint(p)], [p])
    yield _orthonormal(u if u.shape[0] >= u.shape[1] else u.T)


def square_root(a: Array, root: Array) -> Pairs:
    yield _same([root, _adjoint(root)], [a])
    yield _same([_adjoint(root)], [root])


def exponential(a: Array, x: Array) -> Pairs:
    """By Taylor's series, in steps so short that it does not cancel."""
    steps = 1 + int(np.sqrt(np.linalg.norm(a, 1) * np.linalg.norm(a, np.inf)) / 2)
    y = _probed(np.ones(len(a)))
    for _ in range(steps):
        term = y
        for k in range(1, 25):
            term = a @ term / (steps * k)
            y = y + term
    yield _probed(x), y


def general_root(a: Array, root: Array) -> Pairs:
    yield _same([root, root], [a])


def logarithm(a: Array, x: Array) -> Pairs:
    yield from exponential(x, a)


def sylvester(a: Array, x: Array) -> Pairs:
    """Here and below, ``a`` is the right-hand side too."""
    yield _probed(a, x) + _probed(x, a), _probed(a)


def continuous_lyapunov(a: Array, x: Array) -> Pairs:
    yield _probed(a, x) + _probed(x, _adjoint(a)), _probed(a)


def discrete_lyapunov(a: Array, x: Array) -> Pairs:
    yield _probed(x) - _probed(a, x, _adjoint(a)), _probed(a)
