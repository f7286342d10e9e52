"""LU factors, the inverse from a Cholesky factor, and whole powers."""

from .._core import functions as steps
from .._frameworks import Array
from .algebra import Algebra, Arrays, Call, adjoint, rule, total


def exchanged(la: Algebra, x: Array, pivots: Array, undo: bool = False) -> Array:
    """With the exchanges of rows that a column of pivots names."""
    return la.run(steps.exchange_rows, (undo,), x, pivots)[0]


@rule(steps.exchange_rows)
def _exchange(la: Algebra, call: Call) -> Arrays:
    return exchanged(la, call.cotangents[0], call.inputs[1], not call.flags[0]), None


def lu_divisor(la: Algebra, factors: Array) -> Array:
    """The square of U. Unless the item is tall, its last pivot divides only zeros, and so it may be zero itself."""
    k = min(factors.shape[-2:])
    square = factors[..., :k, :k]
    last = la.columns(square) == k - 1
    return square if factors.shape[-2] > k else la.xp.where(last[:, None] & last, 1, square)


@rule(steps.factor_lu, steps.factor_any_lu)
def _lu(la: Algebra, call: Call) -> Arrays:
    xp, (factors, pivots), g = la.xp, call.outputs[:2], call.cotangents[0]
    (m, n), k = factors.shape[-2:], pivots.shape[-1]
    if k == 0:
        return (xp.zeros_like(g),)
    square, gl, gu = factors[..., :k, :k], xp.tril(g[..., :k, :k], -1), xp.triu(g[..., :k, :])
    inner = gl + la.product(xp.tril(square, -1), gl, "CN") - la.product(gu, xp.triu(factors[..., :k, :]), "NC")
    inner = xp.tril(inner, -1)
    if m > k:
        beyond = xp.triu(la.product(factors[..., k:, :], g[..., k:, :], "CN"))
        inner = xp.concatenate([inner - beyond, g[..., k:, :]], -2)
    divided = adjoint(la.solve_triangle(lu_divisor(la, factors), adjoint(inner), "UNN"))
    top = xp.concatenate([gu[..., :k] + divided[..., :k, :], gu[..., k:]], -1)
    found = la.solve_triangle(square, top, "LCU")
    found = xp.concatenate([found, divided[..., k:, :]], -2) if m > n else found
    # An item that has failed must show it.
    return (exchanged(la, found + 0 * la.constant(factors[..., :1, :1]), pivots[..., None], undo=True),)


@rule(steps.unpack_lu)
def _unpack(la: Algebra, call: Call) -> Arrays:
    xp, (factors, pivots), (gl, gu), k = la.xp, call.inputs, call.cotangents[:2], min(call.inputs[0].shape[-2:])
    zeros = xp.zeros_like(factors)
    if gl is not None:
        gl = exchanged(la, gl, pivots) if call.flags[0] == "L" else gl
        gl = xp.tril(xp.concatenate([gl, zeros[..., k:]], -1), -1)
    return total(zeros, gl, None if gu is None else xp.triu(xp.concatenate([gu, zeros[..., k:, :]], -2))), None


@rule(steps.invert_with_cholesky)
def _cholesky_inverse(la: Algebra, call: Call) -> Arrays:
    uplo, g = call.flags[0], call.cotangents[0]
    half = la.solve_triangle(call.inputs[0], g + adjoint(g), "LNN" if uplo == "L" else "UCN")
    lower = -la.xp.tril(la.product(call.outputs[0], half, "NC"))
    return (lower if uplo == "L" else adjoint(lower),)


def power_slope(la: Algebra, a: Array, power: int, way: Array) -> Array:
    """The derivative of a whole power along a direction."""
    x, slope = a, way if power else la.xp.zeros_like(way)
    for bit in f"{power:b}"[1:]:
        x, slope = la.product(x, x), la.product(slope, x) + la.product(x, slope)
        if bit == "1":
            x, slope = la.product(x, a), la.product(slope, a) + la.product(x, way)
    return slope


@rule(steps.whole_power)
def _power(la: Algebra, call: Call) -> Arrays:
    return (power_slope(la, adjoint(call.inputs[0]), call.flags[0], call.cotangents[0]),)
