"""Products, Cholesky's factor, linear systems and the inverse."""

from .._core import functions as steps
from .._frameworks import Array, Job
from . import backward
from .algebra import Algebra, Arrays, Call, adjoint, rule


@rule(steps.multiply)
def _product(la: Algebra, call: Call) -> Arrays:
    (left, right), (a, b), g = [flag or "N" for flag in (*call.flags, None, None)[:2]], call.inputs, call.cotangents[0]
    other = {"N": "C", "C": "N"}
    return (
        la.product(g, b, "N" + other[right]) if left == "N" else la.product(b, g, right + "C"),
        la.product(a, g, other[left] + "N") if right == "N" else la.product(g, a, "C" + left),
    )


@rule(steps.factor_cholesky)
def _cholesky(la: Algebra, call: Call) -> Arrays:
    uplo = call.flags[0]
    factor, g = (x if uplo == "L" else adjoint(x) for x in (call.outputs[0], call.cotangents[0]))
    half = la.solve_triangle(factor, la.halve_diagonal(la.xp.tril(la.product(factor, la.xp.tril(g), "CN"))), "LCN")
    return (la.onto_triangle(la.solve_triangle(factor, adjoint(half), "LCN"), uplo),)


@rule(steps.solve_general, steps.solve_keeping_factors)
def _solve(la: Algebra, call: Call) -> Arrays:
    y = la.solve(steps.solve_general, "", adjoint(call.inputs[0]), call.cotangents[0])
    return la.product(-y, call.outputs[0], "NC"), y


@rule(steps.solve_positive)
def _solve_positive(la: Algebra, call: Call) -> Arrays:
    y = la.solve(steps.solve_positive, call.flags[0], call.inputs[0], call.cotangents[0])
    return la.onto_triangle(la.product(-y, call.outputs[0], "NC"), call.flags[0]), y


def in_band(la: Algebra, x: Array, width: int) -> Array:
    return la.xp.triu(la.xp.tril(x, width), -width)


@rule(steps.solve_band)
def _solve_band(la: Algebra, call: Call) -> Arrays:
    y = la.run(steps.solve_band, call.flags, adjoint(call.inputs[0]), call.cotangents[0])[0]
    return in_band(la, la.product(-y, call.outputs[0], "NC"), call.flags[0]), y


def _failing_with(la: Algebra, factor: Array, y: Array) -> Array:
    """The solution ``y``, with NaN for the zeros that an infinite pivot gives, so that its item is seen to fail."""
    return y + 0 * la.constant(factor).diagonal(0, -2, -1)[..., None]


@rule(steps.solve_with_cholesky)
def _cho_solve(la: Algebra, call: Call) -> Arrays:
    uplo, (factor, b), g = call.flags[0], call.inputs, call.cotangents[0]
    y = la.solve(steps.solve_with_cholesky, uplo, factor, g)
    half_g, half_b = (la.solve_triangle(factor, side, "LNN" if uplo == "L" else "UCN") for side in (g, b))
    lower = -la.xp.tril(la.product(y, half_b, "NC") + la.product(call.outputs[0], half_g, "NC"))
    return lower if uplo == "L" else adjoint(lower), _failing_with(la, factor, y)


@rule(steps.solve_triangle)
def _solve_triangle(la: Algebra, call: Call) -> Arrays:
    uplo, trans, diag = call.flags
    a = call.inputs[0].conj() if trans == "T" else call.inputs[0]
    y = la.solve_triangle(a, call.cotangents[0], uplo + ("C" if trans == "N" else "N") + diag)
    outer = la.product(-y, call.outputs[0], "NC")
    whole = outer if trans == "N" else outer.mT if trans == "T" else adjoint(outer)
    return la.triangle(whole, uplo, strict=diag == "U"), y


@rule(steps.solve_with_lu)
def _lu_solve(la: Algebra, call: Call) -> Arrays:
    trans, (factors, b, pivots), x, g = call.flags[0], call.inputs, call.outputs[0], call.cotangents[0]
    if trans == "T":
        factors = factors.conj()
    y = la.run(steps.solve_with_lu, "C" if trans == "N" else "N", factors, g, pivots)[0]
    # Of the two solves, one is with the matrix and one with its adjoint. The pivots act after both factors of that one.
    plain, side = (x, g) if trans == "N" else (y, b)
    half = la.solve_triangle(factors, -side, "UCN")
    lower = la.product(la.solve_triangle(factors, half, "LCU"), la.product(la.xp.triu(factors), plain), "NC")
    both = la.xp.tril(lower, -1) + la.xp.triu(la.product(half, plain, "NC"))
    return both.conj() if trans == "T" else both, _failing_with(la, factors, y), None


def inverse_cotangent(la: Algebra, x: Array, g: Array) -> Array:
    """``-x.H @ g @ x.H``, even if the first product is out of range."""

    def value(x: Array, g: Array) -> Array:
        # The input gives only its shape.
        call = Call((), [la.constant(x if x.shape == g.shape else x + g)], [x], [la.framework.convert(g, la.dtype(x))])
        (found,) = backward.gradients(la.framework, Job(steps.invert, (), (), ()), call, [True])
        return found + 0 * x[..., :1, :1]  # An item that failed must show it, even if it is not used.

    def slopes(h: Array, _: Array, x: Array, g: Array) -> Arrays:
        gx = la.product(la.product(g, x, "NC"), h, "NC") + la.product(h, la.product(x, g, "CN"), "CN")
        return -gx, inverse_cotangent(la, adjoint(x), h)

    return la.define(value, slopes, (x, g))


@rule(steps.invert)
def _inverse(la: Algebra, call: Call) -> Arrays:
    return (inverse_cotangent(la, call.outputs[0], call.cotangents[0]),)
