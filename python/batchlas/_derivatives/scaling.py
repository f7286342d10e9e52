"""Scaling by powers of two, on constants. Exponents are added, as the factors' product may be out of range."""

import math

import numpy as np

from .._frameworks import Array
from .algebra import Algebra


def exponents(la: Algebra, x: Array) -> Array:
    """Of each entry, as floating-point numbers; minus infinity for zero."""
    size = la.xp.maximum(abs(x.real), abs(x.imag)) if la.is_complex(x) else abs(x)
    return la.xp.floor(la.xp.log2(size))


def shifted(la: Algebra, x: Array, exponent: Array) -> Array:
    """``x * 2 ** exponent``, in three factors that are each in range."""
    limit = 3 * (np.finfo(la.dtype(x)).maxexp - 4)
    exponent = la.xp.clip(exponent, -limit, limit)
    third = la.xp.trunc(exponent / 3)
    factor = 2.0**third
    return x * factor * factor * 2.0 ** (exponent - 2 * third)


def _of_rows(la: Algebra, sizes: Array, spared: int) -> Array:
    xp = la.xp
    rows = xp.amax(sizes, -1)[..., None]
    eligible = ((rows >= rows.mT).sum(-1)[..., None] > spared) & (rows > -math.inf)
    floor = xp.amin(xp.where(eligible, rows, math.inf), -2)[..., None]
    return xp.maximum(rows, xp.where(floor < math.inf, floor, 0))


def equilibrated(la: Algebra, a: Array, spared: int = 0) -> tuple[Array, Array, Array]:
    """``b``, a column ``r`` and a row ``c`` with ``a = b * 2 ** (r + c)``, where rows and columns of ``b`` peak near 1.

    Those that are zero, and the ``spared`` smallest, are scaled as the next smallest is.
    """
    sizes = exponents(la, a)
    rows = _of_rows(la, sizes, spared)
    cols = _of_rows(la, (sizes - rows).mT, spared).mT
    return shifted(la, a, -rows - cols), rows, cols


def moderating_factor(la: Algebra, a: Array) -> Array:
    """For each item, a power of two that brings its largest entry near 1. It and its reciprocal are in range."""
    exponent, limit = exponents(la, la.largest(a)), np.finfo(la.dtype(a)).maxexp - 4
    return 2.0 ** -la.xp.clip(la.xp.where(abs(exponent) < math.inf, exponent, 0), -limit, limit)
