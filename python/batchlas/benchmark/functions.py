"""Each function of ``batchlas.linalg`` as the benchmark sees it: its operands, its peers' spellings and its check."""

import importlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import numpy as np

Array: TypeAlias = Any
Spelling: TypeAlias = Callable[..., Any]
"""Takes a module like ``numpy.linalg``, and the operands."""


def results_of(returned: Any) -> list[Any]:
    return list(returned) if isinstance(returned, tuple) else [returned]


@dataclass(frozen=True)
class Function:
    name: str
    matrix: Literal["any", "full rank", "invertible", "hermitian", "positive", "triangular"]
    """The first two may be wide or tall."""
    sides: bool = False
    """Whether it has a second operand, of any number of columns."""
    ours: Spelling | None = None
    """None if it is the function of this name, with the operands alone."""
    peers: dict[str, Spelling | None] = field(default_factory=dict)
    """Those that are spelled differently from ours, or None for one that lacks the function."""
    unique: Callable[..., Array] = lambda first, *_: first
    """Of the results for one item, something that has no free sign or order."""
    expected: Callable[..., Array] | None = None
    """That, from the operands. None if it is what NumPy gives."""
    gradient: bool = True

    def spelling(self, library: str) -> Spelling | None:
        def plain(linalg: Any, *operands: Array) -> Any:
            return getattr(linalg, self.name)(*operands)

        return self.peers.get(library, self.ours or plain)

    def is_right(self, operands: Sequence[Array], results: Sequence[Array]) -> bool:
        """Checks the results for one item, to 30 n eps, against NumPy in double."""
        wide, by_numpy = [x.astype(np.promote_types(x.dtype, float)) for x in operands], self.spelling("numpy")
        if self.expected is not None:
            expected = self.expected(*wide)
        else:
            assert by_numpy is not None
            expected = self.unique(*results_of(by_numpy(np.linalg, *wide)))
        error = abs(self.unique(*(x.astype(complex) for x in results)) - expected).max()
        # A product may cancel, so its error counts against its factors.
        scale = (abs(wide[0]) @ abs(wide[1]) if self.name == "matmul" else np.abs(expected)).max()
        return bool(error <= 30 * max(wide[0].shape) * np.finfo(operands[0].dtype).eps * scale)


def _scipy(package: str) -> Any:
    return importlib.import_module(f"{package}.linalg")


def _in_scipy(call: Spelling, torch: Spelling | None) -> dict[str, Spelling | None]:
    """For a function that NumPy leaves to SciPy, and the others to their copies of it."""
    packages = {"numpy": "scipy", "jax": "jax.scipy", "cupy": "cupyx.scipy"}

    def through(package: str) -> Spelling:
        return lambda _, *operands: call(_scipy(package), *operands)

    return {library: through(package) for library, package in packages.items()} | {"torch": torch}


def _torch() -> Any:
    return importlib.import_module("torch")


def _for_each_item(call: Callable[..., Array], signature: str, package: str = "jax.numpy") -> Spelling:
    return lambda linalg, *operands: importlib.import_module(package).vectorize(
        lambda *item: call(linalg, *item), signature=signature
    )(*operands)


def _solve_lower(linalg: Any, a: Array, b: Array) -> Array:
    return linalg.solve_triangular(a, b, lower=True)


def _cho_solve(linalg: Any, a: Array, b: Array) -> Array:
    return linalg.cho_solve((a, True), b)


def _lu_solve(linalg: Any, a: Array, b: Array) -> Array:
    return linalg.lu_solve(linalg.lu_factor(a), b)


def _least_squares(linalg: Any, a: Array, b: Array) -> Array:
    return linalg.lstsq(a, b)[0]


def _polar_by_svd(linalg: Any, a: Array) -> tuple[Array, Array]:
    u, s, vh = linalg.svd(a, full_matrices=False)
    return u @ vh, vh.mT.conj() * s[..., None, :] @ vh


def _root_by_eigh(linalg: Any, a: Array) -> Array:
    w, v = linalg.eigh(a)
    return v * w[..., None, :] ** 0.5 @ v.mT.conj()


def _itself(a: Array) -> Array:
    return a


def _rebuilt_from_lu(lu: Array, pivots: Array) -> Array:
    rows: Array = (np.tril(lu, -1) + np.eye(len(lu))) @ np.triu(lu)
    for row, other in reversed(list(enumerate(pivots.real.astype(int)))):
        rows[[row, other]] = rows[[other, row]]
    return rows


_PEERS = ("numpy", "torch", "jax", "cupy")
_LEAST_SQUARES = "(m,n),(m,k)->(n,k)"

FUNCTIONS = {
    function.name: function
    for function in (
        Function("matmul", "any", sides=True, peers=dict.fromkeys(_PEERS, lambda _, a, b: a @ b)),
        Function("cholesky", "positive"),
        Function("solve", "invertible", sides=True),
        Function("inv", "invertible"),
        Function("det", "invertible"),
        Function("slogdet", "invertible", unique=lambda sign, logarithm: sign * np.exp(logarithm)),
        Function("qr", "any", unique=np.matmul, expected=_itself),
        Function("eigh", "hermitian", unique=lambda w, v: v * w @ v.T.conj(), expected=_itself),
        Function("eigvalsh", "hermitian"),
        Function(
            "svd",
            "any",
            ours=lambda linalg, a: linalg.svd(a, full_matrices=False),
            unique=lambda u, s, vh: u * s @ vh,
            expected=_itself,
        ),
        Function("svdvals", "any", peers={"cupy": lambda linalg, a: linalg.svd(a, compute_uv=False)}),
        Function("pinv", "full rank"),
        Function("matrix_rank", "full rank", gradient=False),
        Function("matrix_norm", "any", peers={"cupy": lambda linalg, a: linalg.norm(a, axis=(-2, -1))}),
        Function("cond", "full rank"),
        Function(
            "lstsq",
            "full rank",
            sides=True,
            ours=_least_squares,
            peers={
                "numpy": _for_each_item(_least_squares, _LEAST_SQUARES, "numpy"),
                "jax": _for_each_item(_least_squares, _LEAST_SQUARES),
                "cupy": None,
            },
        ),
        Function(
            "lu_factor",
            "invertible",
            peers=_in_scipy(lambda linalg, a: linalg.lu_factor(a), lambda linalg, a: linalg.lu_factor(a)),
            unique=_rebuilt_from_lu,
            expected=_itself,
            gradient=False,
        ),
        Function(
            "lu_solve",
            "invertible",
            sides=True,
            ours=_lu_solve,
            peers=_in_scipy(_lu_solve, lambda linalg, a, b: linalg.lu_solve(*linalg.lu_factor(a), b)),
            expected=np.linalg.solve,
            gradient=False,
        ),
        Function(
            "cho_solve",
            "triangular",
            sides=True,
            ours=_cho_solve,
            peers=_in_scipy(_cho_solve, lambda _, a, b: _torch().cholesky_solve(b, a)),
            expected=lambda a, b: np.linalg.solve(a @ a.T.conj(), b),
        ),
        Function(
            "solve_triangular",
            "triangular",
            sides=True,
            ours=_solve_lower,
            peers=_in_scipy(_solve_lower, lambda linalg, a, b: linalg.solve_triangular(a, b, upper=False)),
            expected=np.linalg.solve,
        ),
        Function("polar", "full rank", peers=dict.fromkeys(_PEERS, _polar_by_svd)),
        Function(
            "hermitian_function",
            "positive",
            ours=lambda linalg, a: linalg.hermitian_function(a, "sqrt"),
            peers=dict.fromkeys(_PEERS, _root_by_eigh),
        ),
    )
}
