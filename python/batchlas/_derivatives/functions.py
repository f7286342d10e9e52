"""Functions of a Hermitian matrix, by the theorem of Daleckii and Krein.

Every derivative is a sum of chains: k directions, multiplied in the basis of eigenvectors with the weights
``f[w0, ..., wk]``. As divided differences are symmetric, the cotangents of a chain are chains again.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from .._core import functions as steps
from .._frameworks import Array
from .algebra import Algebra, Arrays, Call, adjoint, anywhere, rule, total
from .divided_differences import weigh_chain
from .passes import zeros
from .spectra import hermitian_cotangents


def _rotations(la: Algebra, ring: Arrays, starts: range, length: int) -> Arrays:
    """The chains of this length that begin at each of ``starts``, on a new first axis."""
    return [la.xp.stack([ring[(start + at) % len(ring)] for start in starts]) for at in range(length)]


class Chains(NamedTuple):
    uplo: str
    weigh: Callable[[Array, Arrays], Array]
    """Takes the aid ``w`` of a chain, and its directions in the basis of eigenvectors."""
    least: int = 0
    """One with fewer directions counts as zero, but still has the derivatives of a chain."""


def chain(la: Algebra, kind: Chains, a: Array, directions: Arrays, w: Array, v: Array) -> Array:
    def value(a: Array, *others: Array) -> Array:
        *directions, w, v = others
        if len(directions) < kind.least:
            return la.xp.zeros_like(total(a, *directions))
        return la.from_basis(v, kind.weigh(w, [la.to_basis(v, way) for way in directions]))

    def slopes(g: Array, _: Array, a: Array, *others: Array) -> Arrays:
        *directions, w, v = others
        ring, count = [*directions, adjoint(g)], len(directions)
        ga = chain(la, kind, a, _rotations(la, ring, range(count + 1), count + 1), w, v).sum(0)
        each = chain(la, kind, a, _rotations(la, ring, range(1, count + 1), count), w, v) if count else ()
        return la.onto_triangle(ga, kind.uplo), *(adjoint(each[at]) for at in range(count))

    def push(tangents: Arrays, _: Array, a: Array, *others: Array) -> Array:
        *ways, w, v = others
        moved = [[*ways[:at], way, *ways[at + 1 :]] for at, way in enumerate(tangents[1:]) if way is not None]
        if tangents[0] is not None:
            way = la.from_triangle(tangents[0], kind.uplo)
            moved += [[*ways[:at], way, *ways[at:]] for at in range(len(ways) + 1)]
        return total(*(chain(la, kind, a, each, w, v) for each in moved))

    return la.define(value, slopes, (a, *directions), w, v, push=push)


def _function_cotangent(la: Algebra, call: Call) -> Array:
    (uplo, function, power), (a,), (result, w, v), g = call.flags, call.inputs, call.outputs[:3], call.cotangents[0]
    if a.shape[-1] == 0:
        return la.xp.zeros_like(a)
    xp, w, zero = la.xp, w[..., None, :], None
    if function == "P" and power > 0 and not power.is_integer():
        zero = zeros(la, w, v, v)
    if zero is not None:  # The slope at zero is 0 for a power above 1, and else infinite.
        w = xp.where(zero, 0 if power > 1 else 1, w)
    # An item that failed in the function alone has a spectrum, and must still have no derivative.
    w = xp.where(xp.isnan(result[..., :1, :1]), math.nan, w)
    found = la.onto_triangle(chain(la, Chains(uplo, partial(weigh_chain, la, function, power)), a, [g], w, v), uplo)
    if zero is not None and power < 1:
        found = la.unless_used(found, g, anywhere(zero))
    return found


@rule(steps.function_of_spectrum)
def _function(la: Algebra, call: Call) -> Arrays:
    """The step's eigenpairs have a cotangent only in a recorded graph of a backward pass."""
    (w, v), (g, gw, gv) = call.outputs[1:3], call.cotangents[:3]
    found = None if g is None else _function_cotangent(la, call)
    if gw is None and gv is None:
        return (found,)
    return (total(found, *hermitian_cotangents(la, call.flags[0], call.inputs, w, v, gw, gv, v)),)
