"""Chains of matrices, weighted by divided differences of a power, the logarithm or the exponential. All are constants.

A chain is the corner block of the function of a block bidiagonal matrix, which has the values on its diagonal and the
directions beside it. Scaling and squaring finds that with no division by a gap, and in the memory of a few matrices
(Higham, Functions of Matrices, chapters 3, 10 and 11).
"""

import math
from typing import NamedTuple

from .._frameworks import Array
from .algebra import Algebra, Arrays, total


class _Precision(NamedTuple):
    terms: int
    """Of a series at an argument up to 1/16, beyond the order of the derivative."""
    roots: int
    """That bring any positive number so near to 1."""
    squarings: int
    """That reach an exponent whose weights are negligible."""


_SINGLE, _DOUBLE = _Precision(6, 11, 26), _Precision(13, 14, 44)


class _Triangle(NamedTuple):
    """A block upper triangular matrix, each of whose diagonal blocks is the diagonal matrix of one row."""

    diagonal: Array
    blocks: dict[tuple[int, int], Array]
    """By their row and column. Those that are missing are zero."""


class _Triangles:
    """The arithmetic of those with ``count + 1`` rows of blocks."""

    def __init__(self, la: Algebra, count: int) -> None:
        self.la = la
        self.places = [(row, row + width) for width in range(1, count + 1) for row in range(count + 1 - width)]

    def _between(self, x: _Triangle, y: _Triangle, row: int, col: int) -> Array:
        pairs = [(x.blocks.get((row, at)), y.blocks.get((at, col))) for at in range(row + 1, col)]
        return total(*(self.la.product(a, b) for a, b in pairs if a is not None and b is not None))

    def product(self, x: _Triangle, y: _Triangle) -> _Triangle:
        blocks = {}
        for place in self.places:
            left = x.diagonal.mT * y.blocks[place] if place in y.blocks else None
            right = x.blocks[place] * y.diagonal if place in x.blocks else None
            if (block := total(left, right, self._between(x, y, *place))) is not None:
                blocks[place] = block
        return _Triangle(x.diagonal * y.diagonal, blocks)

    def root(self, x: _Triangle) -> _Triangle:
        found = _Triangle(self.la.xp.sqrt(x.diagonal), {})
        weights = 1 / (found.diagonal + found.diagonal.mT)
        for place in self.places:
            between = self._between(found, found, *place)
            found.blocks[place] = total(x.blocks.get(place), None if between is None else -between) * weights
        return found

    def inverse(self, x: _Triangle) -> _Triangle:
        found = _Triangle(1 / x.diagonal, {})
        for place in self.places:
            right = x.blocks[place] * found.diagonal if place in x.blocks else None
            found.blocks[place] = -found.diagonal.mT * total(right, self._between(x, found, *place))
        return found

    def by_recurrence(self, found: _Triangle, x: _Triangle, places: Array) -> _Triangle:
        """The function ``found`` of ``x``, with the entries ``places`` taken from the fact that the two commute."""
        found, gaps = _Triangle(found.diagonal, dict(found.blocks)), x.diagonal.mT - x.diagonal
        for place in self.places:
            if place in x.blocks:
                rise = (found.diagonal.mT - found.diagonal) * x.blocks[place]
            else:
                rise = self._between(found, x, *place) - self._between(x, found, *place)
            found.blocks[place] = self.la.xp.where(places, rise / gaps, found.blocks[place])
        return found

    def power(self, x: _Triangle, exponent: int) -> _Triangle:
        found = x
        for bit in f"{exponent:b}"[1:]:
            found = self.product(found, found)
            found = self.product(found, x) if bit == "1" else found
        return found

    def series(self, x: _Triangle, coefficients: list[float]) -> _Triangle:
        found = _Triangle(self.la.xp.full_like(x.diagonal, coefficients[-1]), {})
        for coefficient in reversed(coefficients[:-1]):
            diagonal, blocks = self.product(found, x)
            found = _Triangle(diagonal + coefficient, blocks)
        return found


def _exponential(triangles: _Triangles, x: _Triangle, precision: _Precision) -> tuple[_Triangle, Array]:
    """The blocks are not scaled down with the values, lest they underflow, but halved after each squaring."""
    xp, count = triangles.la.xp, precision.squarings
    top = xp.amax(x.diagonal, -1)[..., None]
    values = xp.clip((x.diagonal - top) / 2.0**count, -1 / 16, 0)
    terms = [1 / math.factorial(j) for j in range(len(x.blocks) + precision.terms)]
    found = triangles.series(_Triangle(values, x.blocks), terms)
    for done in range(1, count + 1):
        blocks = {(row, col): b / 2 ** (col - row) for (row, col), b in triangles.product(found, found).blocks.items()}
        found = _Triangle(xp.exp(values * 2.0**done), blocks)
    return found, xp.exp(top)


def _far_apart(la: Algebra, w: Array, exponent: float) -> Array:
    """The entries of a power above 1 that lose less in a division by their gap than in the squarings.

    The roots are steep at the least value, and the squarings cancel that in the entries of the large ones.
    """
    reach = (la.xp.maximum(w, w.mT) / la.largest(w)) ** (exponent - 1)
    return abs(w - w.mT) * reach > la.xp.amin(w, -1)[..., None]


def _through_roots(
    triangles: _Triangles, x: _Triangle, power: float | None, precision: _Precision
) -> tuple[_Triangle, Array]:
    """A power of positive values or, for None, their logarithm."""
    xp, order = triangles.la.xp, len(x.blocks)
    centre = (xp.sqrt(xp.amax(x.diagonal, -1)) * xp.sqrt(xp.amin(x.diagonal, -1)))[..., None]
    found = x = _Triangle(x.diagonal / centre, x.blocks)
    logarithms, count = xp.log(found.diagonal), precision.roots + math.ceil(math.log2(max(abs(power or 0), 1)))
    for _ in range(count):
        found = triangles.root(found)
    found, length = _Triangle(xp.expm1(logarithms / 2.0**count), found.blocks), order + precision.terms
    if power is None:
        terms = [0.0] + [(-1) ** (j + 1) * 2.0**count / j for j in range(1, length)]
        return triangles.series(found, terms), centre**-order
    found = triangles.series(found, [math.prod((power - i) / (i + 1) for i in range(j)) for j in range(length)])
    for left in reversed(range(count)):
        exponent = power / 2.0**left
        found = _Triangle(xp.exp(logarithms * exponent), triangles.product(found, found).blocks)
        if exponent > 1:
            found = triangles.by_recurrence(found, x, _far_apart(triangles.la, x.diagonal, exponent))
    return found, centre ** (power - order)


def _first_differences(la: Algebra, function: str, power: float, w: Array) -> Array:
    """``(f(w[i]) - f(w[j])) / (w[i] - w[j])``, without cancellation where the two are close or equal."""
    xp = la.xp

    def spared(unused: Array, x: Array) -> Array:
        """A recorded graph may be differentiated, and then even a branch that is not taken must be finite."""
        return xp.where(unused, 1, x)

    def over_step(rise: Array, step: Array, limit: float, slope: float) -> Array:
        flat = step == 0
        return xp.where(flat, limit + slope * step, rise / spared(flat, step))

    first = w.mT >= w if function == "E" else abs(w.mT) >= abs(w)
    large, small = xp.where(first, w.mT, w), xp.where(first, w, w.mT)
    gap = small - large
    if function == "E":
        return xp.exp(large) * over_step(xp.expm1(gap), gap, 1, 1 / 2)
    step = gap / xp.where(large == 0, 1, large)
    close = abs(step) <= 0.5
    step = xp.where(close, step, 0)
    if function == "L":
        near, rise = over_step(xp.log1p(step), step, 1, -1 / 2) / large, xp.log(small) - xp.log(large)
    else:
        slope = over_step(xp.expm1(power * xp.log1p(step)), step, power, power * (power - 1) / 2)
        near, rise = slope * large ** (power - 1), small**power - large**power
    return xp.where(close, near, rise / spared(close, gap))


def weigh_chain(la: Algebra, function: str, power: float, w: Array, directions: Arrays) -> Array:
    """The sum of ``f[w[i], w[j], ..., w[l]] * first[i, j] * ... * last[k, l]`` over all indices but ``i`` and ``l``.

    ``function`` and ``power`` are those of ``weigh``.
    """
    count, is_whole = len(directions), function == "P" and power.is_integer()
    if is_whole and 0 <= power < count:
        return directions[0] * (0 * w)
    if count == 1:
        return directions[0] * _first_differences(la, function, power, w)
    triangles, precision = _Triangles(la, count), _SINGLE if la.dtype(w).itemsize == 4 else _DOUBLE
    x = _Triangle(w, {(at, at + 1): way for at, way in enumerate(directions)})
    if is_whole:
        return triangles.power(x if power > 0 else triangles.inverse(x), abs(int(power))).blocks[0, count]
    if function == "P" and power == 0.5:
        return triangles.root(x).blocks[0, count]
    if function == "E":
        found, factor = _exponential(triangles, x, precision)
    else:
        found, factor = _through_roots(triangles, x, power if function == "P" else None, precision)
    return found.blocks[0, count] * factor
