"""The ops as ``batchlas.sparse`` calls them, each as the step of a ``Job``."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from .. import _core

if TYPE_CHECKING:
    from .._core import Site


def sparse_eigenpairs(
    site: "Site",
    a: object,
    options: Sequence[tuple[str, object]],
    guess: object,
    w: object,
    info: object,
    v: object = None,
) -> int:
    return _core.syevx(site, a, w, v, jobz="N" if v is None else "V", guess=guess, info=info, **dict(options))


def multiply_sparse(site: "Site", a: object, trans: str, b: object, c: object) -> int:
    return _core.spmm(site, a, b, c, transA=trans)


def solve_with_ilu(site: "Site", factors: object, b: object, x: object) -> int:
    return _core.iluk_apply(site, factors, b, out=x)
