"""Which values are equal or zero, and which columns dependent, as far as rounding lets one tell. All are constants."""

from .._frameworks import Array
from .algebra import Algebra

# How many rounding errors of the matrix may lie between values that are equal.
TIE = 16
# Small values that differ by more than this part of themselves are distinct, however large the others are.
_DISTINCT = 2.0**-16


def noise(la: Algebra, values: Array, left: Array, right: Array) -> Array:
    """How far each of a row of values moves if the matrix is rounded. ``left`` and ``right`` are its vectors.

    It is the same for all values of a full matrix, but follows the values in a graded one.
    """
    sizes = abs(la.constant(values))

    def reach(vectors: Array) -> Array:
        parts = abs(la.constant(vectors))
        return (parts * la.xp.sqrt((parts * parts * sizes).sum(-1))[..., None]).sum(-2)[..., None, :]

    first = reach(left)
    return la.epsilon(values) * la.xp.minimum(first * (first if right is left else reach(right)), la.largest(values))


def zeros(la: Algebra, values: Array, left: Array, right: Array) -> Array:
    """The mask of the values that are zero, or None if there is seen to be none."""
    sizes, errors = abs(la.constant(values)), 4 + values.shape[-1] ** 0.5  # The level at which pinv cuts off.
    if not la.may(sizes <= errors * la.epsilon(values) * la.largest(values)):
        return None
    return sizes <= errors * noise(la, values, left, right)


def may_tie(la: Algebra, values: Array) -> bool:
    """For sorted values."""
    values = la.constant(values)
    return la.may(abs(values[..., 1:] - values[..., :-1]) <= TIE * la.epsilon(values) * la.largest(values))


def ties(la: Algebra, values: Array, errors: Array) -> Array:
    """The mask of the values that are equal to another. ``errors`` is their ``noise``."""
    values = la.constant(values)
    gaps, lost = abs(values - values.mT), abs(values) <= TIE / 2 * errors
    close = (gaps <= TIE * la.epsilon(values) * la.largest(values)) & (gaps <= _DISTINCT * abs(values))
    pairs = (close | close.mT | (lost & lost.mT)) & ~la.diagonal_mask(values)
    return pairs.any(-2)[..., None, :]


def dependent_columns(la: Algebra, r: Array) -> Array:
    """The mask of the columns of a triangle that those before them span, or None if there is seen to be none.

    A pivot holds the errors of all the columns that cancel in it, and the inverse says how large those are.
    """
    xp, r, epsilon = la.xp, la.constant(r), la.epsilon(r)
    sizes = abs(r)
    peaks, pivots = xp.amax(sizes, -2)[..., None, :], sizes.diagonal(0, -2, -1)[..., None, :]
    small = pivots <= epsilon**0.5 * peaks
    if not la.may(small):
        return None
    plain, identity = pivots <= TIE * epsilon * peaks, xp.where(la.diagonal_mask(r), 1, xp.zeros_like(r))
    inverse = la.solve_triangle(xp.where(plain, identity, r / peaks), identity, "UNN")
    return plain | (small & (abs(inverse).sum(-2)[..., None, :] >= 0.5 / epsilon))
