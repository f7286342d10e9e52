"""The functions on padded items with ``sizes``.

Each rule fills the padding of the operands and the results so that they are those of a call on whole matrices, in which
the item is a diagonal block. That call's own rule then gives the cotangent of the block.
"""

import functools
import itertools
from collections.abc import Callable, Sequence

from .. import _derivatives
from .._core import Function
from .._core import functions as steps
from .._frameworks import Array, Job, job_for
from . import tangents
from .algebra import Algebra, Arrays, Call, adjoint, summed_to, total


class _Padded:
    """A call on padded items.

    A *form* has a letter for each axis of an operand's items: ``m`` and ``n`` are the rows and the columns of the first
    input, ``k`` is the lesser of them, and ``p`` the columns of the second.
    """

    def __init__(self, la: Algebra, function: Function, call: Call, wanted: Sequence[bool], compiled: bool) -> None:
        self.wanted, self.compiled = wanted, compiled
        self.la, self.xp, self.function, self.flags = la, la.xp, function, call.flags
        sizes, *self.inputs = call.inputs
        self.outputs, self.cotangents = call.outputs, call.cotangents
        batch = call.outputs[0].shape[: max(x.ndim for x in call.inputs) - 2]
        self.sizes = sizes if sizes.shape[:-2] == batch else self.xp.broadcast_to(sizes, (*batch, *sizes.shape[-2:]))
        self.is_square = sizes.shape[-2] == 1

    @functools.cached_property
    def lengths(self) -> dict[str, Array]:
        limits = (*self.inputs[0].shape[-2:], self.inputs[-1].shape[-1])
        given = [self.sizes[..., at : at + 1, :] for at in range(self.sizes.shape[-2])] * (1 + self.is_square)
        m, n, *p = (each.clip(0, limit) for each, limit in zip(given, limits, strict=False))
        return {"m": m, "n": n, "k": self.xp.minimum(m, n), "p": p[0] if p else None}

    def inside(self, x: Array, form: str) -> Array:
        """Where the items are. An item's vector counts as a row."""
        places = self.la.columns(x.mT)[:, None] if len(form) == 2 else None, self.la.columns(x)
        axes = zip(places[-len(form) :], form, strict=True)
        masks = [place < self.lengths[letter] for place, letter in axes if self.lengths[letter] is not None]
        return masks[0] & masks[-1]

    def cut(self, x: Array, form: str, diagonal: Array = None, first: int = 0) -> Array:
        """``x`` with zeros in its padding, but for a ``diagonal`` that starts in the row ``first``."""
        if x is None or form in ("", "p"):
            return x
        if len(form) == 1:
            return self.xp.where(self.inside(x, form), x[..., None, :], 0)[..., 0, :]
        if "k" not in form and (diagonal is None or type(diagonal) is int):
            # One pass of the library does it, unless the arrays are tracked.
            flags = *map("mnp".index, form), diagonal or 0
            if found := self.la.framework.call(steps.fill_padding, flags, (self.sizes, x), False):
                return found[0]
        if diagonal is None:
            return self.xp.where(self.inside(x, form), x, 0)
        on_diagonal = self.la.columns(x.mT)[:, None] == self.la.columns(x) + first
        fill = self.xp.where(on_diagonal, diagonal, self.xp.zeros_like(x[..., :1, :1]))
        return self.xp.where(self.inside(x, form), x, fill)

    def completed(self, q: Array, form: str) -> Array:
        """Orthonormal columns, with further such columns for the zero ones."""
        if self.is_square or form[0] == form[1]:
            return self.cut(q, form, 1)
        others = self.la.run(steps.factor_qr, "T", q)[2]
        return self.xp.where(self.la.columns(q) < self.lengths["k"], q, others)

    def run(self, function: Function, flags: Sequence[object], *inputs: Array) -> Arrays:
        """Another function, on items of the same sizes."""
        arrays = [self.sizes, *inputs]
        return self.la.framework.run(job_for(function.sized, tuple(flags), arrays), arrays)

    def through(
        self,
        function: Function,
        flags: Sequence[object],
        inputs: Arrays,
        outputs: Arrays,
        cotangents: Arrays,
        wanted: Sequence[bool] = (True, True),
    ) -> Arrays:
        """The cotangents of the inputs of any call."""
        job, call = job_for(function, tuple(flags), inputs), Call(tuple(flags), inputs, outputs, cotangents)
        return _derivatives.pull_back(self.la.framework, job, call, wanted, self.compiled)

    def settled(self, found: Array) -> Arrays:
        """The cotangent of the only input, with zero for an item that is not used."""
        return self.la.settle([found], [found], self.cotangents)

    def pull_back(self, inputs: Arrays, outputs: Arrays, input_forms: str, output_forms: str) -> Arrays:
        """By the rule for whole matrices. Commas part the forms."""
        forms = output_forms.split(",")
        cotangents = [self.cut(g, form) for g, form in zip(self.cotangents, forms, strict=False)]
        outputs = [*outputs, *self.outputs[len(outputs) : len(forms)]]
        found = self.through(self.function, self.flags, inputs, outputs, cotangents, self.wanted)
        return [self.cut(g, form) for g, form in zip(found, input_forms.split(","), strict=False)]


_Rule = Callable[[_Padded], Arrays]
RULES: dict[object, tuple[Function, _Rule]] = {}
"""For each function with sizes: the one on whole matrices, and the rule."""


def _rule(*functions: Function) -> Callable[[_Rule], _Rule]:
    def register(own: _Rule) -> _Rule:
        RULES.update({function.sized: (function, own) for function in functions})
        tangents.RULES.update({function.sized: _push for function in functions})
        return own

    return register


def pull_back(la: Algebra, step: object, call: Call, wanted: Sequence[bool], compiled: bool) -> list[Array]:
    function, own = RULES[step]
    # Without unknowns, the residuals of least squares still depend on the right-hand sides.
    is_constant = 0 in call.inputs[1].shape[-2 : -1 if function is steps.least_squares else None]
    found = () if is_constant else own(_Padded(la, function, call, wanted[1:], compiled))
    return [None if g is None else summed_to(g, x.shape) for g, x in itertools.zip_longest([None, *found], call.inputs)]


class _Pushed(_Padded):
    """For a rule that only pads. It gives the tangents of the outputs, and has those of the inputs as cotangents."""

    def pull_back(self, inputs: Arrays, outputs: Arrays, input_forms: str, output_forms: str) -> Arrays:
        moves = [self.cut(t, form) for t, form in zip(self.cotangents, input_forms.split(","), strict=False)]
        outputs, job = [*outputs, *self.outputs[len(outputs) :]], job_for(self.function, tuple(self.flags), inputs)
        call = tangents.Push(job.flags, inputs, outputs, [*moves, *[None] * (len(inputs) - len(moves))])
        found = tangents.by_rule(self.la, job, call)
        return [self.cut(t, form) for t, form in zip(found, output_forms.split(","), strict=False)]


def _push(la: Algebra, job: Job, call: tangents.Push) -> Arrays:
    function, own = RULES[job.step]
    padded = _Pushed(la, function, Call(call.flags, call.inputs, call.outputs, call.tangents[1:]), (), True)
    if function in tangents.MEASURES:
        inside = padded.inside(call.inputs[1], "mn")
        return tangents.of_measure(la, job, call._replace(tangents=[None, la.xp.where(inside, call.tangents[1], 0)]))
    if function is steps.polar_factors and not padded.is_square:
        return tangents.by_transposing(la, job, call)
    return own(padded)


@_rule(steps.multiply)
def _product(call: _Padded) -> Arrays:
    return call.pull_back([call.cut(call.inputs[0], "mn"), call.cut(call.inputs[1], "np")], (), "mn,np", "mp")


@_rule(steps.factor_cholesky, steps.invert, steps.invert_with_cholesky, steps.whole_power)
def _factor(call: _Padded) -> Arrays:
    return call.pull_back([call.cut(call.inputs[0], "mm", 1)], [call.cut(call.outputs[0], "mm", 1)], "mm", "mm")


@_rule(steps.determinant, steps.log_determinant)
def _determinant(call: _Padded) -> Arrays:
    return call.pull_back([call.cut(call.inputs[0], "mm", 1)], (), "mm", ",")


def _pivots(call: _Padded, column: Array) -> Array:
    """Those of the padding exchange nothing."""
    rows = call.la.framework.convert(call.la.columns(column.mT)[:, None], call.la.dtype(column))
    return call.xp.where(rows < call.lengths["k"], column, rows)


@_rule(steps.solve_general, steps.solve_positive, steps.solve_with_cholesky, steps.solve_triangle)
@_rule(steps.solve_with_lu, steps.solve_symmetric, steps.solve_band)
def _system(call: _Padded) -> Arrays:
    a, b, *pivots = call.inputs
    inputs = [call.cut(a, "mm", 1), call.cut(b, "mp"), *(_pivots(call, each) for each in pivots)]
    return call.pull_back(inputs, (), "mm,mp", "mp")


@_rule(steps.factor_lu, steps.factor_any_lu)
def _lu(call: _Padded) -> Arrays:
    """The rules read only the factors."""
    outputs = call.cut(call.outputs[0], "mn", 1), _pivots(call, call.outputs[1][..., None])[..., 0]
    return call.pull_back([call.cut(call.inputs[0], "mn")], outputs, "mn", "mn,")


@_rule(steps.unpack_lu)
def _unpack(call: _Padded) -> Arrays:
    return call.pull_back([call.cut(call.inputs[0], "mn"), _pivots(call, call.inputs[1])], (), "mn", "mk,kn")


@_rule(steps.factor_qr)
def _qr(call: _Padded) -> Arrays:
    (r, tau, *q), inner = call.outputs, "m" if call.flags[0] in "AH" else "k"
    outputs = r, tau, *(call.completed(each, "m" + inner) for each in q)
    return call.pull_back([call.cut(call.inputs[0], "mn")], outputs, "mn", f"{inner}n,k,m{inner}")


def _with_padding_last(call: _Padded, permutation: Array, form: str) -> Array:
    places = call.la.framework.convert(call.la.columns(permutation), call.la.dtype(permutation))
    return call.xp.where(call.inside(permutation, form), permutation[..., None, :], places)[..., 0, :]


@_rule(steps.factor_pivoted_qr)
def _pivoted_qr(call: _Padded) -> Arrays:
    (r, tau, *q, permutation), inner = call.outputs, "m" if call.flags[0] in "AH" else "k"
    outputs = r, tau, *(call.completed(each, "m" + inner) for each in q), _with_padding_last(call, permutation, "n")
    forms = f"{inner}n,k," + (f"m{inner}," if q else "")
    return call.pull_back([call.cut(call.inputs[0], "mn")], outputs, "mn", forms)


@_rule(steps.factor_ldl)
def _ldl(call: _Padded) -> Arrays:
    outputs = [call.cut(x, "mm", 1) for x in call.outputs[:2]]
    return call.pull_back([call.cut(call.inputs[0], "mm", 1)], outputs, "mm", "mm,mm,")


@_rule(steps.factor_semidefinite)
def _semidefinite(call: _Padded) -> Arrays:
    """The padding lies beyond the rank."""
    return call.pull_back([call.cut(call.inputs[0], "mm")], (), "mm", "mm,,")


@_rule(steps.update_cholesky)
def _update(call: _Padded) -> Arrays:
    inputs = [call.cut(call.inputs[0], "mm", 1), call.cut(call.inputs[1], "mp")]
    return call.pull_back(inputs, [call.cut(call.outputs[0], "mm", 1)], "mm,mp", "mm")


def _positive(call: _Padded, sizes: Array) -> Array:
    return call.xp.where(sizes > 0, sizes, 1)


@_rule(steps.eigenvalues, steps.eigenpairs, steps.generalised_eigenvalues, steps.generalised_eigenpairs)
def _spectrum(call: _Padded) -> Arrays:
    """The eigenvalues of the padding are distinct, and above the item's."""
    la, (a, *b), (uplo, *subset) = call.la, call.inputs, call.flags
    first, w, order = subset[0] if subset else 0, call.outputs[0], a.shape[-1]
    values = steps.generalised_eigenvalues if b else steps.eigenvalues
    spectrum = call.run(values, uplo, *map(la.constant, call.inputs))[0] if subset else w
    spacing = la.framework.convert(la.columns(a), la.dtype(w)) / order
    above = _positive(call, la.largest(spectrum[..., None, :])) * (2 + spacing)
    # Of a subset, the columns count from its first.
    call.lengths["k"] = call.lengths["m"] - first
    outputs = [call.xp.where(call.inside(w, "k"), w[..., None, :], above[..., first : first + w.shape[-1]])[..., 0, :]]
    forms = "k"
    if call.function in (steps.eigenpairs, steps.generalised_eigenpairs):
        outputs, forms = [*outputs, call.cut(call.outputs[1], "mk", 1, first)], "k,mk"
    return call.pull_back([call.cut(a, "mm", above), *(call.cut(each, "mm", 1) for each in b)], outputs, "mm,mm", forms)


@_rule(steps.general_eigenvalues, steps.general_eigenpairs)
def _general_spectrum(call: _Padded) -> Arrays:
    """The eigenvalues of the padding are distinct, and beyond the item's."""
    la, (a,), (w, *vectors) = call.la, call.inputs, call.outputs[: 1 + call.flags[0]]
    size = la.largest(call.cut(a, "mm")) + la.largest(w[..., None, :])
    beyond = _positive(call, size) * (2 + la.framework.convert(la.columns(a), la.dtype(size)))
    values = call.xp.where(call.inside(w, "m"), w[..., None, :], beyond)[..., 0, :]
    outputs = values, *(call.cut(each, "mm", 1) for each in vectors)
    return call.pull_back([call.cut(a, "mm", beyond)], outputs, "mm", "m" + ",mm" * len(vectors))


def _repeating_last(call: _Padded, values: Array) -> Arrays:
    """The values of square items, with each one's last in its padding; and that one, or 1 if there is none."""
    xp, row, order = call.xp, values[..., None, :], call.lengths["m"]
    last = xp.where(call.la.columns(row) == order - 1, call.la.constant(row), 0).sum(-1)[..., None]
    last = xp.where(order > 0, last, 1)
    return xp.where(call.inside(row, "m"), row, last)[..., 0, :], last


@_rule(steps.function_of_spectrum)
def _function(call: _Padded) -> Arrays:
    """The padding repeats the item's largest eigenvalue, which is in the function's domain."""
    result, w, v = call.outputs[:3]
    w, last = _repeating_last(call, w)
    outputs = result, w, call.cut(v, "mm", 1)
    return call.pull_back([call.cut(call.inputs[0], "mm", last)], outputs, "mm", "mm,m,mm")


@_rule(steps.singular_values)
def _singular_values(call: _Padded) -> Arrays:
    return call.pull_back([call.cut(call.inputs[0], "mn")], (), "mn", "k")


@_rule(steps.singular_triplets)
def _svd(call: _Padded) -> Arrays:
    (s, u, vh), (left, right) = call.outputs[:3], ("m", "n") if call.flags[0] == "A" else ("k", "k")
    outputs = s, call.completed(u, "m" + left), adjoint(call.completed(adjoint(vh), "n" + right))
    return call.pull_back([call.cut(call.inputs[0], "mn")], outputs, "mn", f"k,m{left},{right}n")


@_rule(steps.pseudo_inverse, steps.least_squares)
def _truncated(call: _Padded) -> Arrays:
    a, *others = call.inputs
    if tuple(call.flags[:2]) == (False, 0):  # With no cut-off at all, the zeros of the padding would be at it.
        call.flags = False, call.la.epsilon(a) ** 4, *call.flags[2:]
    if call.function is steps.pseudo_inverse:
        return call.pull_back([call.cut(a, "mn"), *others], (), "mn", "nm,,k")
    return call.pull_back([call.cut(a, "mn"), call.cut(others[0], "mp"), *others[1:]], (), "mn,mp", "np,,k,p")


def _through_unitary(call: _Padded, a: Array, g: Array, cols: Array) -> Array:
    """For items that are not wide. Further rows give each column of the padding a unit vector, and so full rank."""
    la, xp = call.la, call.xp
    below = xp.where(la.diagonal_mask(a) & (la.columns(a) >= cols), _positive(call, la.largest(a)), 0)
    below = la.framework.convert(below, la.dtype(a))
    tall, g = xp.concatenate([a, below], -2), xp.concatenate([g, xp.zeros_like(below)], -2)
    outputs = la.run(steps.polar_factors, "R", tall)
    return call.through(steps.polar_factors, "R", [tall], outputs, [g, *[None] * 4])[0][..., : a.shape[-2], :]


@_rule(steps.polar_factors)
def _polar(call: _Padded) -> Arrays:
    if call.is_square:
        q, p, s, u, vh = call.outputs[:5]
        s, last = _repeating_last(call, s)
        outputs = call.cut(q, "mm", 1), p, s, call.cut(u, "mm", 1), call.cut(vh, "mm", 1)
        return call.pull_back([call.cut(call.inputs[0], "mm", last)], outputs, "mm", "mm,mm,m,mm,mm")
    la, left, m, n = call.la, call.flags[0] == "L", call.lengths["m"], call.lengths["n"]
    a, q = call.cut(call.inputs[0], "mn"), call.outputs[0]
    g, gp, direct = call.cut(call.cotangents[0], "mn"), call.cut(call.cotangents[1], "mm" if left else "nn"), None
    if gp is not None:
        g = total(g, la.product(gp, a, "CN") if left else la.product(a, gp, "NC"))
        direct = la.product(gp, q) if left else la.product(q, gp)
    found = _through_unitary(call, a, call.xp.where(m >= n, g, 0), n)
    found = found + adjoint(_through_unitary(call, adjoint(a), adjoint(call.xp.where(m < n, g, 0)), m))
    return call.settled(call.cut(total(direct, found), "mn"))


def _through_values(call: _Padded, a: Array, rates: Callable[[Array, Array], Array]) -> Array:
    """``rates(s, last)`` gives the cotangent of a row of singular values, whose last one is marked."""
    (s,) = call.run(steps.singular_values, (), a)
    g = call.cut(rates(s[..., None, :], call.la.columns(s) == call.lengths["k"] - 1)[..., 0, :], "k")
    return call.cut(call.through(steps.singular_values, (), [call.cut(a, "mn")], [s], [g])[0], "mn")


def _through_norm(call: _Padded, kind: str, a: Array, norm: Array, g: Array) -> Array:
    la, xp = call.la, call.xp
    if kind in "Ns":
        return _through_values(call, a, lambda _, last: xp.where(last | (kind == "N"), g[..., None], 0))
    a = call.cut(a, "mn")
    if kind in "OoIi":  # A zero in the extreme column would be a kink, and a column of the padding must not be it.
        a = xp.where(call.inside(a, "mn"), a, la.largest(a) * la.epsilon(a))
        if kind in "oi":
            a = xp.where(call.inside(a, "pn" if kind == "o" else "mp"), a, 2 * la.constant(norm)[..., None])
    return call.cut(call.through(steps.norm, kind, [a], [norm], [g])[0], "mn")


@_rule(steps.norm)
def _norm(call: _Padded) -> Arrays:
    return [_through_norm(call, call.flags[0], call.inputs[0], call.outputs[0], call.cotangents[0])]


@_rule(steps.power_norm)
def _power_norm(call: _Padded) -> Arrays:
    """The rule takes the norm as it is given. A zero in the padding would be a kink."""
    x, norm = call.inputs[0], call.la.constant(call.outputs[0])[..., None]
    filler = norm / 2 if call.flags[0] > 0 else 2 * norm
    return call.pull_back([call.xp.where(call.inside(x, "mn"), x, filler)], (), "mn", "")


@_rule(steps.condition)
def _condition(call: _Padded) -> Arrays:
    xp, kind, a, g = call.xp, call.flags[0], call.inputs[0], call.cotangents[0]
    if kind in "Ss":
        weight = (g * call.outputs[0] * (1 if kind == "S" else -1))[..., None]

        def rates(s: Array, last: Array) -> Array:
            first = call.la.columns(s) == 0
            return (xp.where(first, weight, 0) - xp.where(last, weight, 0)) / xp.where(first | last, s, 1)

        return call.settled(_through_values(call, a, rates))
    (x,) = call.run(steps.invert, (), a)
    (norm,), (inverse_norm,) = (call.run(steps.norm, kind, each) for each in (a, x))
    gx = _through_norm(call, kind, x, inverse_norm, g * norm)
    whole = xp.broadcast_to(a, x.shape)
    through_inverse = call.through(steps.invert.sized, (), [call.sizes, whole], [x], [gx])[1]
    return call.settled(_through_norm(call, kind, a, norm, g * inverse_norm) + through_inverse)
