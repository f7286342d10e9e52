"""A cell's operands. The host makes a few distinct items, and the device repeats them through the batch."""

import math
from collections.abc import Sequence

import numpy as np

from . import banded
from .cells import TYPES, Cell
from .checks import Array
from .libraries import Library

_MOST_DISTINCT_ELEMENTS = 1 << 18


def shapes(cell: Cell) -> list[tuple[int, ...]]:
    """Those of a ragged cell have its largest order."""
    found = [(*{"a": (), "a in part": (cell.batch[0], 1)}.get(cell.shared, cell.batch), cell.rows, cell.cols)]
    if cell.function.sides:
        rows = cell.cols if cell.function.matrix in banded.BANDS or cell.function.name == "matmul" else cell.rows
        found.append((*(() if cell.shared == "b" else cell.batch), rows, cell.sides))
    return found


def orders(cell: Cell) -> list[int]:
    """Of a ragged cell: from a sixteenth of the cell's order up to it, with the largest first and the smallest last."""
    least = -(-cell.rows // 16)
    return [cell.rows, *np.random.default_rng(0).integers(least, cell.rows + 1, cell.items - 2).tolist(), least]


def _items(rng: np.random.Generator, kind: str, shape: Sequence[int], dtype: np.dtype[np.generic]) -> Array:
    """But for "any", "square", "hermitian" and "tridiagonal", items and their leading blocks are well conditioned."""
    *batch, rows, cols = shape
    count = min(math.prod(batch), _MOST_DISTINCT_ELEMENTS // (rows * cols) + 1)
    parts = 2 if dtype.kind == "c" else 1
    a = rng.standard_normal((count, rows, parts * cols), np.dtype(f"f{dtype.itemsize // parts}")).view(dtype)
    if kind in banded.KINDS:
        return banded.make_dominant(kind, a)
    if kind in ("hermitian", "positive", "tridiagonal"):
        a += a.mT.conj()
    if kind in ("any", "square", "hermitian"):
        return a
    if kind == "tridiagonal":
        return np.triu(np.tril(a, 1), -1)
    a /= 8 * math.sqrt(2 * max(rows, cols))
    if kind == "small":
        return a
    if kind == "triangular":
        a = np.tril(a, -1)
    diagonal = range(min(rows, cols))
    a[:, diagonal, diagonal] += 1
    return a


def distinct_items(cell: Cell) -> list[Array]:
    """A stack on the host for each operand."""
    rng, kinds = np.random.default_rng(0), (cell.function.matrix, "any")
    found = [_items(rng, kinds[place], shape, np.dtype(TYPES[cell.type])) for place, shape in enumerate(shapes(cell))]
    if kinds[0] in ("invertible", "full rank") and not cell.ragged:
        found[0] = np.take(found[0], rng.permutation(cell.rows), axis=1)  # It then needs pivoting.
    return found


class Operands:
    """They are made in the `home` library, and the others share that memory."""

    def __init__(self, cell: Cell, items: Sequence[Array], home: Library) -> None:
        self.cell, self.items, self.home = cell, items, home
        self.stacks = [home.repeated(x, shape) for x, shape in zip(items, shapes(cell), strict=True)]
        self.stored = self.stacks[0]
        if cell.layout == "columns":
            self.stored = home.copied(self.stored.mT)
        elif cell.layout == "sliced":
            self.stored = home.repeated(np.pad(items[0], [(0, 0), (1, 0), (1, 2)]), shapes(cell)[0])

    @property
    def bytes(self) -> int:
        return sum(x.nbytes for x in self.stacks)

    def stacked(self, library: Library, length: int) -> list[Array]:
        """With this length of the batch's first axis, and in the cell's layout if the library has such."""
        first = self.stored if library.has_strides else self.stacks[0]
        parts = [x[:length] if x.ndim > 2 else x for x in (first, *self.stacks[1:])]
        self.home.wait(parts)
        a, *others = map(library.put, parts)
        if library.has_strides and self.cell.layout in ("columns", "sliced"):
            a = a.mT if self.cell.layout == "columns" else a[..., 1:, 1:-2]
        return [a, *others]

    def ours(self, library: Library) -> list[Array]:
        """As a peer's, but with a list for the layout "ragged"; a peer has the padded stack."""
        stacks = self.stacked(library, self.cell.batch[0])
        if self.cell.layout != "ragged":
            return stacks
        return [[library.copied(stacks[0][item, :order, :order]) for item, order in enumerate(orders(self.cell))]]

    def at_end(self, end: int) -> list[Array]:
        """The first item of each operand for 0, and the last for -1, on the host."""
        places = (end * (1 - math.prod(shape[:-2])) for shape in shapes(self.cell))
        found = [x[place % len(x)] for x, place in zip(self.items, places, strict=True)]
        order = orders(self.cell)[end] if self.cell.ragged else None
        return [found[0][:order, :order], *(sides[:order] for sides in found[1:])]

    def unpadded(self, result: Array, end: int) -> Array:
        """Of the first or the last item."""
        if self.cell.layout != "padded":
            return result
        axes = 1 if self.cell.function.sides else result.ndim
        return result[(slice(orders(self.cell)[end]),) * axes]
