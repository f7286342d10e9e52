"""Each function of ``batchlas.linalg`` as the benchmark sees it: its operands, its peers' spellings and its check."""

import importlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

from . import banded, checks
from .checks import Array

Spelling: TypeAlias = Callable[..., Any]
"""Takes a module like ``numpy.linalg``, and the operands."""


def results_of(returned: Any) -> list[Any]:
    return list(returned) if isinstance(returned, tuple) else [returned]


@dataclass(frozen=True)
class Function:
    name: str
    matrix: Literal[
        "any",
        "full rank",
        "near identity",
        "small",
        "square",
        "invertible",
        "hermitian",
        "positive",
        "triangular",
        "tridiagonal",
        "band",
        "definite band",
        "chain",
    ]
    """The first two may be wide or tall, a tridiagonal one is real, and ``banded`` describes the last three."""
    check: checks.Check
    sides: bool = False
    """Whether it has a second operand, of any number of columns."""
    ours: Spelling | None = None
    """None if it is the function of this name, with the operands alone."""
    peers: Mapping[str, Spelling | None] = field(default_factory=dict)
    """Those that are spelled differently from ours, or None for one that lacks the function."""
    gradient: bool = True
    may_loop: bool = False
    """Whether JAX may call a routine for each item, which takes minutes on a large batch."""

    def spelling(self, library: str) -> Spelling | None:
        """SciPy is a peer of its own only for a function that names it; elsewhere it stands in for NumPy."""

        def plain(linalg: Any, *operands: Array) -> Any:
            return getattr(linalg, self.name)(*operands)

        return self.peers.get(library, None if library == "scipy" else self.ours or plain)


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


def _inverse_by_cho_solve(linalg: Any, a: Array) -> Array:
    xp = importlib.import_module({"jax": "jax.numpy", "cupyx": "cupy"}.get(linalg.__name__.split(".")[0], "numpy"))
    return linalg.cho_solve((a, True), xp.broadcast_to(xp.eye(a.shape[-1], dtype=a.dtype), a.shape))


def _cho_factor(linalg: Any, a: Array) -> Array:
    return linalg.cho_factor(a, lower=True)[0]


def _lu(linalg: Any, a: Array) -> tuple[Array, ...]:
    return tuple(linalg.lu(a))


def _hessenberg(linalg: Any, a: Array) -> Any:
    return linalg.hessenberg(a, calc_q=True)


def _norms_of_rows(linalg: Any, a: Array) -> Array:
    return linalg.vector_norm(a, axis=-1)


def _least_squares(linalg: Any, a: Array, b: Array) -> Array:
    return linalg.lstsq(a, b)[0]


def _polar_by_svd(linalg: Any, a: Array) -> tuple[Array, Array]:
    u, s, vh = linalg.svd(a, full_matrices=False)
    return u @ vh, vh.mT.conj() * s[..., None, :] @ vh


def _root_by_eigh(linalg: Any, a: Array) -> Array:
    w, v = linalg.eigh(a)
    return v * w[..., None, :] ** 0.5 @ v.mT.conj()


def _ldl(linalg: Any, a: Array) -> Any:
    return linalg.ldl(a)


def _signs_by_eigvalsh(linalg: Any, a: Array) -> tuple[Array, ...]:
    w = linalg.eigvalsh(a)
    return (w > 0).sum(-1), (w < 0).sum(-1), (w == 0).sum(-1)


def _factor_by_eigh(linalg: Any, a: Array) -> Array:
    """The peers' way to a factor of a matrix that may be singular."""
    w, v = linalg.eigh(a)
    return v * w[..., None, :] ** 0.5


def _from_diagonals(linalg: Any, a: Array) -> Any:
    return linalg.eigh_tridiagonal(a.diagonal(0, -2, -1), a.diagonal(1, -2, -1))


def _of_scipy(name: str, matrix: Any, check: checks.Check, operands: int = 1, **peers: Spelling | None) -> Function:
    """A function that takes one array for all of its operands. Few libraries but SciPy have it."""

    def call(linalg: Any, a: Array) -> Array:
        return getattr(linalg, name)(*[a] * operands)

    in_scipy = _in_scipy(call, None)
    served = ("numpy", "jax") if name == "expm" else ("numpy",)
    return Function(
        name, matrix, check, ours=call, peers={x: in_scipy[x] if x in served else None for x in _PEERS} | peers
    )


def _banded(name: str, matrix: Any, check: checks.Check, call: Spelling, sides: bool = True) -> Function:
    """Only SciPy has these."""
    peers = _in_scipy(call, None) | {"jax": None, "cupy": None}
    return Function(name, matrix, check, sides, call, peers, gradient=sides)


_PEERS = ("numpy", "torch", "jax", "cupy")
_LEAST_SQUARES = "(m,n),(m,k)->(n,k)"

FUNCTIONS = {
    function.name: function
    for function in (
        Function("matmul", "any", checks.product, sides=True, peers=dict.fromkeys(_PEERS, lambda _, a, b: a @ b)),
        Function("cholesky", "positive", checks.cholesky),
        Function("solve", "invertible", checks.solution, sides=True),
        Function("inv", "invertible", checks.inverse),
        Function("det", "invertible", checks.determinant),
        Function("slogdet", "invertible", checks.determinant),
        Function("qr", "any", checks.qr, may_loop=True),
        Function("eig", "square", checks.general_eigenpairs, gradient=False, may_loop=True),
        Function("eigvals", "square", checks.general_eigenvalues, gradient=False, may_loop=True),
        Function("eigh", "hermitian", checks.eigenpairs, may_loop=True),
        Function("eigvalsh", "hermitian", checks.eigenvalues, may_loop=True),
        Function("svd", "any", checks.svd, ours=lambda linalg, a: linalg.svd(a, full_matrices=False), may_loop=True),
        Function(
            "svdvals",
            "any",
            checks.singular_values,
            peers={"cupy": lambda linalg, a: linalg.svd(a, compute_uv=False)},
            may_loop=True,
        ),
        Function("pinv", "full rank", checks.pseudoinverse, may_loop=True),
        Function("matrix_rank", "full rank", checks.full_rank, gradient=False, may_loop=True),
        Function("matrix_norm", "any", checks.norm, peers={"cupy": lambda linalg, a: linalg.norm(a, axis=(-2, -1))}),
        Function(
            "norm",
            "any",
            checks.largest_column_sum,
            ours=lambda linalg, a: linalg.norm(a, 1, (-2, -1)),
        ),
        Function(
            "vector_norm",
            "any",
            checks.norms_of_rows,
            ours=_norms_of_rows,
            peers={
                "torch": lambda linalg, a: linalg.vector_norm(a, dim=-1),
                "cupy": lambda linalg, a: linalg.norm(a, axis=-1),
            },
        ),
        Function("matrix_power", "invertible", checks.fifth_power, ours=lambda linalg, a: linalg.matrix_power(a, 5)),
        Function("cond", "full rank", checks.condition, may_loop=True),
        Function(
            "lstsq",
            "full rank",
            checks.least_squares,
            sides=True,
            ours=_least_squares,
            peers={
                "numpy": _for_each_item(_least_squares, _LEAST_SQUARES, "numpy"),
                "jax": _for_each_item(_least_squares, _LEAST_SQUARES),
                "cupy": None,
            },
            may_loop=True,
        ),
        Function(
            "lu_factor",
            "invertible",
            checks.lu,
            peers=_in_scipy(lambda linalg, a: linalg.lu_factor(a), lambda linalg, a: linalg.lu_factor(a)),
        ),
        Function("lu", "invertible", checks.unpacked_lu, peers=_in_scipy(_lu, _lu)),
        Function(
            "cho_factor",
            "positive",
            checks.cholesky,
            ours=_cho_factor,
            peers=_in_scipy(_cho_factor, lambda linalg, a: linalg.cholesky(a)) | {"cupy": None},
        ),
        Function(
            "cholesky_inverse",
            "triangular",
            checks.cholesky_inverse,
            peers=_in_scipy(_inverse_by_cho_solve, lambda _, a: _torch().cholesky_inverse(a)),
        ),
        Function(
            "lu_solve",
            "invertible",
            checks.solution,
            sides=True,
            ours=_lu_solve,
            peers=_in_scipy(_lu_solve, lambda linalg, a, b: linalg.lu_solve(*linalg.lu_factor(a), b)),
        ),
        Function(
            "cho_solve",
            "triangular",
            checks.cholesky_solution,
            sides=True,
            ours=_cho_solve,
            peers=_in_scipy(_cho_solve, lambda _, a, b: _torch().cholesky_solve(b, a)),
        ),
        Function(
            "solve_triangular",
            "triangular",
            checks.solution,
            sides=True,
            ours=_solve_lower,
            peers=_in_scipy(_solve_lower, lambda linalg, a, b: linalg.solve_triangular(a, b, upper=False)),
        ),
        _of_scipy("expm", "near identity", checks.exponential, torch=lambda linalg, a: linalg.matrix_exp(a)),
        _of_scipy("sqrtm", "near identity", checks.general_root),
        _of_scipy("logm", "near identity", checks.logarithm),
        _of_scipy("solve_sylvester", "near identity", checks.sylvester, 3),
        _of_scipy("solve_continuous_lyapunov", "near identity", checks.continuous_lyapunov, 2),
        _of_scipy("solve_discrete_lyapunov", "small", checks.discrete_lyapunov, 2),
        _banded("solve_banded", "band", banded.solution, banded.solve),
        _banded("solveh_banded", "definite band", banded.definite_solution, banded.solve_definite),
        _banded("cholesky_banded", "definite band", banded.factor, banded.factorise, sides=False),
        _banded("cho_solve_banded", "definite band", banded.factor_solution, banded.solve_with_factor),
        Function(
            "solve_block_tridiagonal",
            "chain",
            banded.chain_solution,
            sides=True,
            ours=banded.solve_chain,
            peers={**dict.fromkeys(_PEERS, banded.loop_along_chain), "jax": None},
        ),
        Function(
            "ldl",
            "hermitian",
            checks.ldl,
            peers=dict.fromkeys(_PEERS) | {"scipy": _in_scipy(_ldl, None)["numpy"]},
            gradient=False,
        ),
        Function(
            "inertia",
            "hermitian",
            checks.inertia,
            peers=dict.fromkeys(_PEERS, _signs_by_eigvalsh),
            gradient=False,
            may_loop=True,
        ),
        Function(
            "pivoted_cholesky",
            "positive",
            checks.any_square_root,
            ours=lambda linalg, a: linalg.pivoted_cholesky(a).factor,
            peers=dict.fromkeys(_PEERS, _factor_by_eigh),
            gradient=False,
            may_loop=True,
        ),
        Function(
            "cholesky_update",
            "triangular",
            checks.cholesky_update,
            sides=True,
            peers=dict.fromkeys(_PEERS, lambda linalg, a, b: linalg.cholesky(a @ a.mT.conj() + b @ b.mT.conj())),
        ),
        Function(
            "schur",
            "invertible",
            checks.similarity,
            peers=_in_scipy(lambda linalg, a: linalg.schur(a), None) | {"cupy": None},
            gradient=False,
        ),
        Function(
            "hessenberg",
            "invertible",
            checks.similarity,
            ours=_hessenberg,
            peers=_in_scipy(_hessenberg, None) | {"cupy": None},
            gradient=False,
        ),
        Function("polar", "full rank", checks.polar, peers=dict.fromkeys(_PEERS, _polar_by_svd), may_loop=True),
        Function(
            "hermitian_function",
            "positive",
            checks.square_root,
            ours=lambda linalg, a: linalg.hermitian_function(a, "sqrt"),
            peers=dict.fromkeys(_PEERS, _root_by_eigh),
            may_loop=True,
        ),
        Function(
            "eigh_tridiagonal",
            "tridiagonal",
            checks.eigenpairs,
            ours=_from_diagonals,
            peers=dict.fromkeys(_PEERS, lambda linalg, a: linalg.eigh(a))
            | {"scipy": lambda _, a: _from_diagonals(_scipy("scipy"), a)},
            may_loop=True,
        ),
    )
}
