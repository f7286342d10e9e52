"""The functions of ``batchlas.linalg`` for band and block tridiagonal matrices."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._calls._arguments import as_arrays, as_inputs, pair, switch, whole_number
from .._core import Function, functions
from .._frameworks import Array, plan
from .._runtime._config import Device
from ._entry import is_lazy, public
from ._halves import half_type, narrowed
from ._lists import by_groups, goes_by_item, is_ragged
from ._ragged import evaluate
from ._sizes import orders_beside


def _evaluate(
    function: Function,
    flags: tuple[object, ...],
    values: Sequence[Any],
    reason: str,
    how: tuple[bool | None, object, Any, bool],
    embed: Callable[..., Sequence[Array]],
) -> Any:
    """The ops take no ragged batch. So a list goes in groups of one size, and a padded item gets an identity beside it.

    ``embed(xp, arange, sizes, *arrays)`` gives those operands, and then where the result is not padding.
    """
    (check, device, sizes, check_finite), name = how, reason.partition(":")[0]

    def on_stacks(*stacks: Array) -> Sequence[Array]:
        return evaluate(function, flags, stacks, reason, check, device, None, check_finite)

    if isinstance(values[0], list | tuple) and goes_by_item(name, function, (values[0], values[-1])):
        if sizes is not None:
            raise ValueError(f"{name}: sizes goes with a padded stack, but the items of a list have their own")
        return by_groups(name, function, values, on_stacks)[0]
    if sizes is None:
        return on_stacks(*values)[0]
    framework, arrays = as_inputs(name, function, values)
    job, _ = plan(function, flags, framework, arrays, as_matrices=False)
    is_vector = arrays[-1].ndim == 1
    if is_vector:
        arrays[-1] = arrays[-1][:, None]
    rows, cols = arrays[0].shape[-2:]
    longest = rows // max(cols, 1) if function is functions.solve_chain else cols
    orders = orders_beside(name, framework, arrays[0], sizes, job.batch, longest, check)
    *whole, inside = embed(framework.xp, lambda count: framework.arange(arrays[0], count), orders, *arrays)
    found = framework.xp.where(inside, on_stacks(*whole)[0], 0)
    return narrowed([found[..., 0] if is_vector else found], half_type(*values))[0]


def _band_embedding(above: int | None) -> Callable[..., Sequence[Array]]:
    """``above`` diagonals are above the main one, or for None all."""

    def embed(xp: Any, arange: Callable[[int], Array], sizes: Array, ab: Array, b: Array = None) -> Sequence[Array]:
        cols = arange(ab.shape[-1])
        rows = cols + arange(ab.shape[-2])[:, None] - (ab.shape[-2] - 1 if above is None else above)
        inside = (rows < sizes) & (cols < sizes)
        ab = xp.where(inside, ab, xp.where(rows == cols, 1, xp.zeros_like(ab[..., :1, :1])))
        return (ab, inside) if b is None else (ab, xp.where(cols[:, None] < sizes, b, 0), cols[:, None] < sizes)

    return embed


def _definite(function: Function, reason: str, lower: bool, values: Sequence[Any], *how: Any) -> Any:
    is_lower = switch(reason.partition(":")[0], "lower", lower)
    return _evaluate(
        function, ("L" if is_lower else "U",), values, reason, how, _band_embedding(0 if is_lower else None)
    )


def solve_banded(
    l_and_u: tuple[int, int],
    ab: Array,
    b: Array,
    overwrite_ab: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
    *,
    check: bool | None = None,
    device: str | Device | None = None,
    sizes: Any = None,
) -> Array:
    """``x`` of ``a @ x = b`` by partial pivoting, where ``a`` has ``l`` diagonals below its main one and ``u`` above.

    As in SciPy, ``ab`` has the shape ``(..., l + u + 1, n)`` and holds ``a[i, j]`` at ``[u + i - j, j]``, and ``b`` is
    ``(n,)`` or ``(..., n, k)``. A positive ``info`` is the first pivot, from 1, that is zero.
    """
    name = "solve_banded"
    below, above = (whole_number(name, "l_and_u", count) for count in pair(name, "l_and_u", _as_tuple(l_and_u)))
    how = check, device, sizes, check_finite
    reason = "solve_banded: Singular matrix"
    return _evaluate(functions.solve_general_band, (below, above), (ab, b), reason, how, _band_embedding(above))


def _as_tuple(value: Any) -> Any:
    return tuple(value) if isinstance(value, np.ndarray) and value.ndim == 1 else value


def solveh_banded(
    ab: Array,
    b: Array,
    overwrite_ab: bool = False,
    overwrite_b: bool = False,
    lower: bool = False,
    check_finite: bool = True,
    *,
    check: bool | None = None,
    device: str | Device | None = None,
    sizes: Any = None,
) -> Array:
    """``x`` of ``a @ x = b`` for a Hermitian positive definite ``a`` with ``u`` diagonals on each side of its main one.

    As in SciPy, ``ab`` has the shape ``(..., u + 1, n)``. It holds ``a[i, j]`` of the upper triangle at
    ``[u + i - j, j]``, or of the ``lower`` one at ``[i - j, j]``. A positive ``info`` is the order of the first minor
    that is not positive definite.
    """
    reason = "solveh_banded: Matrix is not positive definite"
    return _definite(functions.solve_positive_band, reason, lower, (ab, b), check, device, sizes, check_finite)


def cholesky_banded(
    ab: Array,
    overwrite_ab: bool = False,
    lower: bool = False,
    check_finite: bool = True,
    *,
    check: bool | None = None,
    device: str | Device | None = None,
    sizes: Any = None,
) -> Array:
    """The upper or ``lower`` Cholesky factor of a matrix that is stored as for ``solveh_banded``, in that storage."""
    reason = "cholesky_banded: Matrix is not positive definite"
    return _definite(functions.factor_cholesky_band, reason, lower, (ab,), check, device, sizes, check_finite)


def cho_solve_banded(
    cb_and_lower: tuple[Array, bool],
    b: Array,
    overwrite_b: bool = False,
    check_finite: bool = True,
    *,
    check: bool | None = None,
    device: str | Device | None = None,
    sizes: Any = None,
) -> Array:
    """``x`` of ``a @ x = b`` from ``(cholesky_banded(ab, lower=lower), lower)``.

    A positive ``info`` is the first zero, from 1, on the factor's diagonal.
    """
    factor, lower = pair("cho_solve_banded", "cb_and_lower", cb_and_lower)
    reason = "cho_solve_banded: Singular matrix"
    return _definite(functions.solve_with_cholesky_band, reason, lower, (factor, b), check, device, sizes, check_finite)


_CHAIN = "solve_block_tridiagonal"


def _embed_chain(
    xp: Any, arange: Callable[[int], Array], sizes: Array, d: Array, e: Array, b: Array
) -> Sequence[Array]:
    m = max(d.shape[-1], 1)
    rows = arange(d.shape[-2])[:, None]
    inside, identity = rows < sizes * m, xp.where(rows % m == arange(d.shape[-1]), 1, xp.zeros_like(d[..., :1, :1]))
    return xp.where(inside, d, identity), xp.where(inside[..., m:, :], e, 0), xp.where(inside, b, 0), inside


def _solve_stacked(
    blocks: Any, couplings: Any, b: Any, uplo: str, check_finite: bool, check: Any, device: Any, sizes: Any = None
) -> Any:
    """The blocks of an item stand one above the other, as one matrix."""
    reason, how = f"{_CHAIN}: Matrix is not positive definite", (check, device, sizes, check_finite)
    return _evaluate(functions.solve_chain, (uplo, True), (blocks, couplings, b), reason, how, _embed_chain)


_solve_lazily = public(_solve_stacked)


def _stacked(d: Any, e: Any, b: Any) -> tuple[Array, Array, Array]:
    if not any(map(is_lazy, (d, e, b))):
        d, e, b = as_arrays(_CHAIN, ("d", "e", "b"), d, e, b)[1]
    shapes = [tuple(np.shape(x)) for x in (d, e, b)]
    length, m = shapes[0][-3:-1] if len(shapes[0]) > 2 else (0, -1)
    sides = shapes[2] if len(shapes[2]) == 2 else shapes[2][-3:-1]
    if (shapes[0][-3:], shapes[1][-3:], sides) != ((length, m, m), (max(length - 1, 0), m, m), (length, m)):
        raise ValueError(
            f"{_CHAIN}: d, e and b have the shapes {shapes[0]}, {shapes[1]} and {shapes[2]}; they need (..., n, m, m), "
            "(..., n - 1, m, m), and (n, m) or (..., n, m, k)"
        )

    def merged(x: Array) -> Array:
        *batch, count, rows, cols = x.shape
        return x.reshape((*batch, count * rows, cols))

    return merged(d), merged(e), b.reshape((length * m,)) if b.ndim == 2 else merged(b)


def _apart(x: Array, d: Any, b: Any) -> Array:
    links = tuple(np.shape(d)[-3:-1])
    return x.reshape((*x.shape[:-1], *links) if np.ndim(b) == 2 else (*x.shape[:-2], *links, x.shape[-1]))


def solve_block_tridiagonal(
    d: Array,
    e: Array,
    b: Array,
    *,
    lower: bool = True,
    check_finite: bool = True,
    check: bool | None = None,
    device: str | Device | None = None,
    sizes: Any = None,
) -> Array:
    """``x`` of ``a @ x = b`` for a Hermitian positive definite ``a`` that is block tridiagonal.

    ``d``, of the shape ``(..., n, m, m)``, has the blocks of the diagonal, whose lower triangles are read. ``e``,
    ``(..., n - 1, m, m)``, has the blocks below them. Without ``lower`` these are the upper triangles and the blocks
    above. ``b`` and ``x`` are ``(n, m)`` or ``(..., n, m, k)``, and ``sizes`` counts blocks. A positive ``info`` is a
    row, from 1, whose pivot is not positive.
    """
    how = "L" if switch(_CHAIN, "lower", lower) else "U", check_finite, check, device, sizes
    if not is_ragged(d, 3):
        solve: Any = _solve_lazily if any(map(is_lazy, (d, e, b))) else _solve_stacked
        return _apart(solve(*_stacked(d, e, b), *how), d, b)
    if not all(isinstance(x, list | tuple) and len(x) == len(d) for x in (e, b)):
        raise ValueError(f"{_CHAIN}: in a ragged batch, e and b must be lists with an item for each of d")
    blocks, couplings, sides = map(list, zip(*map(_stacked, d, e, b), strict=True))
    return list(map(_apart, _solve_stacked(blocks, couplings, sides, *how), d, b))
