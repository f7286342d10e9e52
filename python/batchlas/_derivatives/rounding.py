"""Which values are equal or zero, and which columns dependent, as far as rounding lets one tell.

Values are sorted rows, and ``left`` and ``right`` their vectors. A mask is None if it is seen to be set nowhere.
"""

from collections.abc import Callable

from .._frameworks import Array
from .algebra import Algebra, anywhere

# How many rounding errors of the matrix may lie between values that are equal.
TIE = 16
# Small values that differ by more than this part of themselves are distinct, however large the others are.
_DISTINCT = 2.0**-16


def _examined(la: Algebra, examine: Callable[..., Array], suspects: Array, *arrays: Array) -> Array:
    """A mask for the columns of the arrays, which only the items with ``suspects`` pay for."""
    if not la.may(suspects):
        return None
    nowhere = la.xp.zeros_like(arrays[0][..., :1, :], dtype=bool)
    return la.repair(examine, anywhere(suspects), nowhere, *map(la.constant, arrays))


def _full_noise(la: Algebra, values: Array) -> Array:
    return la.epsilon(values) * la.xp.maximum(abs(values[..., :1]), abs(values[..., -1:]))


def _noise(la: Algebra, values: Array, left: Array, right: Array) -> Array:
    """How far each value moves if the matrix is rounded: all alike in a full one, but not in a graded one."""

    def reach(vectors: Array) -> Array:
        parts = abs(vectors)
        return (parts * la.xp.sqrt((parts * parts * abs(values)).sum(-1))[..., None]).sum(-2)[..., None, :]

    return la.xp.minimum(la.epsilon(values) * reach(left) * reach(right), _full_noise(la, values))


def _is_noise(values: Array, noise: Array) -> Array:
    """By the level at which ``pinv`` cuts off."""
    return abs(values) <= (4 + values.shape[-1] ** 0.5) * noise


def _zeros(la: Algebra, values: Array, left: Array, right: Array) -> Array:
    return _is_noise(values, _noise(la, values, left, right))


def zeros(la: Algebra, values: Array, left: Array, right: Array) -> Array:
    values = la.constant(values)
    return _examined(la, _zeros, _is_noise(values, _full_noise(la, values)), values, left, right)


def _ties(la: Algebra, values: Array, *vectors: Array) -> Array:
    gaps, full = abs(values - values.mT), _full_noise(la, values)
    lost = abs(values) <= TIE / 2 * (_noise(la, values, *vectors) if vectors else full)
    close = (gaps <= TIE * full) & (gaps <= _DISTINCT * abs(values))
    return ((close | close.mT | (lost & lost.mT)) & ~la.diagonal_mask(values)).any(-2)[..., None, :]


def ties(la: Algebra, values: Array, *vectors: Array) -> Array:
    """The values that are equal to another. Without orthonormal vectors, the matrix counts as full."""
    values = la.constant(values)
    suspects = abs(values[..., 1:] - values[..., :-1]) <= TIE * _full_noise(la, values)
    return _examined(la, _ties, suspects, values, *vectors)


def _pivots_and_peaks(la: Algebra, r: Array) -> tuple[Array, Array]:
    sizes = abs(r)
    return sizes.diagonal(0, -2, -1)[..., None, :], la.xp.amax(sizes, -2)[..., None, :]


def _dependent_columns(la: Algebra, r: Array) -> Array:
    """A pivot holds the errors of all the columns that cancel in it, and the inverse says how large those are."""
    xp, epsilon, (pivots, peaks) = la.xp, la.epsilon(r), _pivots_and_peaks(la, r)
    plain, identity = pivots <= TIE * epsilon * peaks, xp.where(la.diagonal_mask(r), 1, xp.zeros_like(r))
    inverse = la.solve_triangle(xp.where(plain, identity, r / peaks), identity, "UNN")
    return plain | ((pivots <= epsilon**0.5 * peaks) & (abs(inverse).sum(-2)[..., None, :] >= 0.5 / epsilon))


def dependent_columns(la: Algebra, r: Array) -> Array:
    """The columns of an upper triangle that those before them span."""
    pivots, peaks = _pivots_and_peaks(la, la.constant(r))
    return _examined(la, _dependent_columns, pivots <= la.epsilon(r) ** 0.5 * peaks, r)
