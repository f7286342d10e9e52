"""The compiled passes that judge each item on its device, so that a rule need not wait. Their results are constants.

Values are sorted rows, and no item is empty. A pass gives a mask as real ones and zeros.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING

from .. import _core
from .._calls._arguments import REAL_OF, common_batch
from .._frameworks import Array, DType, Job, Shape
from .algebra import Algebra, Arrays

if TYPE_CHECKING:
    from .._core import Site


def find_ties(site: "Site", values: object, *others: object) -> int:
    *vectors, tied, zero = others
    return _core.find_ties(site, values, *(vectors or (None, None)), tied, zero)


def find_kinks(site: "Site", is_singular: bool, values: object, rates: object, checked: object) -> int:
    return _core.find_kinks(site, values, rates, checked, is_singular)


def find_dependent_columns(site: "Site", spares_last: bool, r: object, lost: object, divisor: object) -> int:
    return _core.find_dependent_columns(site, r, lost, divisor, spares_last)


def find_hard_cofactors(site: "Site", a: object, inverse: object, det: object, *others: object) -> int:
    g, hard, gradient = others if len(others) > 1 else (None, *others, None)
    return _core.find_hard_cofactors(site, a, inverse, det, g, hard, gradient)


def couple_vectors(site: "Site", given: tuple[bool, ...], *views: object) -> int:
    remaining = iter(views)
    return _core.couple_vectors(site, *(next(remaining) if is_given else None for is_given in given), views[-1])


STEPS = find_ties, find_kinks, find_dependent_columns, find_hard_cofactors, couple_vectors


def _run(
    la: Algebra, step: Callable[..., int], flags: tuple[object, ...], inputs: Arrays, *outputs: tuple[Shape, DType]
) -> Arrays:
    batch = common_batch(step.__name__, ("values", "cotangent"), *(tuple(inputs[at].shape[:-2]) for at in (0, -1)))
    constants = [la.framework.convert(la.constant(x), la.dtype(x)) for x in inputs]
    return la.framework.run(Job(step, flags, batch, outputs), constants)


def _like(la: Algebra, x: Array) -> tuple[Shape, DType]:
    return tuple(x.shape[-2:]), la.dtype(x)


def ties_and_zeros(la: Algebra, values: Array, *vectors: Array) -> Arrays:
    """Of the values that are equal to another, and those that are zero, as far as rounding lets one tell.

    ``vectors`` are the orthonormal left and right ones. Without them, the matrix counts as full and not as graded.
    """
    return _run(la, find_ties, (), (values, *vectors), *[_like(la, values)] * 2)


def smooth_rates(la: Algebra, values: Array, g: Array, is_singular: bool) -> Array:
    """The values' cotangent, but NaN for an item whose loss has a kink."""
    return _run(la, find_kinks, (is_singular,), (values, g), _like(la, values))[0]


def dependent_columns(la: Algebra, r: Array, spares_last: bool) -> Arrays:
    """A mask from the first column that those before it span, and the triangle with 1 for those columns' pivots."""
    row = (1, r.shape[-1]), REAL_OF[la.dtype(r)]
    return _run(la, find_dependent_columns, (spares_last,), (r,), row, _like(la, r))


def hard_cofactors(la: Algebra, a: Array, inverse: Array, det: Array) -> Array:
    """A mask of the items whose cofactors are not the determinant times the inverse."""
    return _run(la, find_hard_cofactors, (), (a, inverse, det), ((1, 1), REAL_OF[la.dtype(a)]))[0]


def determinant_gradient(la: Algebra, a: Array, inverse: Array, det: Array, g: Array) -> Arrays:
    """``hard_cofactors``, and ``g`` times the cofactors of the other items."""
    return _run(la, find_hard_cofactors, (), (a, inverse, det, g), ((1, 1), REAL_OF[la.dtype(a)]), _like(la, a))


def coupled(la: Algebra, values: Array, tied: Array, zero: Array, left: Array, right: Array) -> Array:
    """A matrix's cotangent in the bases of its vectors, from theirs in the same. For eigenvectors ``zero`` is None."""
    inputs = values, tied, zero, left, right
    given = [x for x in inputs if x is not None]
    return _run(la, couple_vectors, (tuple(x is not None for x in inputs),), given, _like(la, given[-1]))[0]


def zeros(la: Algebra, values: Array, left: Array, right: Array) -> Array:
    """The values that are zero, as ``Algebra.marked`` gives them."""
    return la.marked(ties_and_zeros(la, values, left, right)[1])
