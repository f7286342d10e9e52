"""The compiled passes that judge each item on its device, so that a rule need not wait. Their results are constants.

Values are sorted rows, and no item is empty. A pass gives a mask as real ones and zeros.
"""

from .._core import Function
from .._core import functions as steps
from .._frameworks import Array, job_for
from .algebra import Algebra, Arrays

STEPS = (
    steps.find_ties,
    steps.find_kinks,
    steps.find_dependent_columns,
    steps.find_hard_cofactors,
    steps.find_equal_values,
)


def _run(la: Algebra, step: Function, flags: tuple[object, ...], *inputs: Array) -> Arrays:
    constants = [la.framework.convert(la.constant(x), la.dtype(x)) for x in inputs]
    return la.framework.run(job_for(step, flags, constants), constants)


def ties_and_zeros(la: Algebra, values: Array, *vectors: Array) -> Arrays:
    """Of the values that are equal to another, and those that are zero, as far as rounding lets one tell.

    ``vectors`` are the orthonormal left and right ones. Without them, the matrix counts as full and not as graded.
    """
    return _run(la, steps.find_ties, (), values, *vectors)


def equal_values(la: Algebra, a: Array, values: Array, right: Array, left: Array) -> Array:
    """Which eigenvalues of a general matrix are equal to which others, as ``Algebra.marked`` gives it."""
    size = la.largest(a)
    return la.marked(
        _run(la, steps.find_equal_values, (), la.framework.convert(a, la.dtype(values)), values, right, left, size)[0]
    )


def smooth_rates(la: Algebra, values: Array, g: Array, is_singular: bool) -> Array:
    """The values' cotangent, but NaN for an item whose loss has a kink."""
    return _run(la, steps.find_kinks, (is_singular,), values, g)[0]


def dependent_columns(la: Algebra, r: Array, spares_last: bool) -> Array:
    """A mask from the first column of a triangle that those before it span."""
    return _run(la, steps.find_dependent_columns, (spares_last,), r)[0]


def hard_cofactors(la: Algebra, a: Array, inverse: Array, det: Array) -> Array:
    """A mask of the items whose cofactors are not the determinant times the inverse."""
    return _run(la, steps.find_hard_cofactors, (), a, inverse, det)[0]


def zeros(la: Algebra, values: Array, left: Array, right: Array) -> Array:
    """The values that are zero, as ``Algebra.marked`` gives them."""
    return la.marked(ties_and_zeros(la, values, left, right)[1])
