"""Calls drawn from a seed, so that no table or kernel can be fitted to them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from . import banded
from .functions import Function

TYPES = {"f32": "float32", "f64": "float64", "c64": "complex64", "c128": "complex128"}

_LARGEST_BATCH = 4_000_000
_ONLY_WHOLE = "matmul", "eigh_tridiagonal", "norm", "vector_norm"
_LONGEST_RAGGED = {"ragged": 2000, "padded": 50_000}


@dataclass(frozen=True)
class Cell:
    function: Function
    type: str
    rows: int
    cols: int
    sides: int
    batch: tuple[int, ...]
    library: str
    """Whose arrays we are called with."""
    layout: str
    """Of the first operand: "rows", "columns", "sliced", a "ragged" list, or "padded" with ``sizes=``."""
    shared: str
    """The operand that serves all items, "a" or "b"; or "a in part", if that serves along the batch's last axis."""
    gradient: bool
    busy: str
    """What else keeps a CPU busy: a "product" of NumPy's before each call, or another "process"."""
    seed: int = 0

    @property
    def items(self) -> int:
        return math.prod(self.batch)

    @property
    def ragged(self) -> bool:
        return self.layout in ("ragged", "padded")

    def __str__(self) -> str:
        remarks = [
            f"{self.sides} sides" if self.function.sides else "",
            self.layout if self.layout != "rows" else "",
            f"shared {self.shared}" if self.shared else "",
            "gradient" if self.gradient else "",
            f"busy {self.busy}" if self.busy else "",
        ]
        shape = "x".join(map(str, self.batch)) + f" of {self.rows}x{self.cols}"
        return ", ".join(filter(None, [f"{self.function.name} {self.type} {shape}", *remarks, self.library]))


@dataclass(frozen=True)
class Range:
    """What cells are drawn from."""

    functions: Sequence[Function]
    types: Sequence[str]
    libraries: Sequence[str]
    largest_order: int
    operand_bytes: int
    on_gpu: bool


def draw(within: Range, seed: int, number: int) -> Cell:
    """Orders, batches and numbers of right-hand sides are log-uniform, as far as an operand's bytes allow."""
    rng = np.random.default_rng([seed, number])

    def size(most: float, least: int = 1) -> int:
        return int(math.exp(rng.uniform(math.log(least), math.log(max(int(most), least) + 1))))

    def one_of(**weights: float) -> str:
        return str(rng.choice(list(weights), p=np.divide(list(weights.values()), sum(weights.values()))))

    function, type_name = within.functions[int(rng.integers(len(within.functions)))], str(rng.choice(within.types))
    if function.matrix == "tridiagonal":
        type_name = {"c64": "f32", "c128": "f64"}.get(type_name, type_name)
    elements = within.operand_bytes // np.dtype(TYPES[type_name]).itemsize
    rows = cols = size(min(within.largest_order, math.isqrt(elements)))
    shape = one_of(square=5, tall=2, wide=2, very_tall=1) if function.matrix in ("any", "full rank") else "square"
    if shape == "very_tall":
        cols = size(16)
        rows = size(min(100_000, elements // cols), cols)
    elif shape != "square":
        rows, cols = (rows, size(rows)) if shape == "tall" else (size(rows), rows)
    if function.matrix in banded.KINDS:
        shape, (rows, cols) = "band", banded.drawn_shape(function.matrix, size, within.largest_order, elements)
    sides = size(min(1000, elements // max(rows, cols))) if function.sides else 0
    batch: tuple[int, ...] = (size(min(_LARGEST_BATCH, elements // max(rows * cols, max(rows, cols) * sides))),)

    library = str(rng.choice(within.libraries))
    gradient = function.gradient and library in ("torch", "jax") and rng.random() < 0.5
    shared = one_of(none=5, a=3, b=1, part=1).replace("none", "") if function.sides else ""
    if shared == "part":
        inner = size(batch[0])
        shared, batch = "a in part", (batch[0] // inner, inner)
    may_be_padded = shape == "square" and rows > 1 and not shared and function.name not in _ONLY_WHOLE
    may_be_listed = may_be_padded and not (gradient or function.sides)
    strided = library != "jax"
    layout = one_of(
        rows=12,
        columns=3 * strided,
        sliced=3 * strided,
        ragged=2 * (strided and may_be_listed),
        padded=2 * may_be_padded,
    )
    if layout in _LONGEST_RAGGED:
        batch = (max(min(batch[0], _LONGEST_RAGGED[layout]), 2),)
    busy = "" if within.on_gpu else one_of(none=8, product=1, process=1).replace("none", "")
    return Cell(function, type_name, rows, cols, sides, batch, library, layout, shared, gradient, busy, seed)
