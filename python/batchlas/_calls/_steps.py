"""The ops as ``batchlas.linalg`` calls them.

A step takes the site, its flags, its inputs and its outputs. ``info`` comes last, and may be left out. Given one, a
solver follows its op with ``diagnose``, which finds each item that failed, and why. A factorisation does that for
``causes``, a second ``info``.
"""

import math
from typing import TYPE_CHECKING

from .. import _core
from ._arguments import INT32

if TYPE_CHECKING:
    from .._core import Site

INFO = ((), INT32)
"""``info`` as one of a job's outputs."""


def multiply(site: "Site", trans_a: str, trans_b: str, a: object, b: object, c: object) -> int:
    return _core.gemm(site, a, b, c, transA=trans_a, transB=trans_b)


def factor_cholesky(
    site: "Site", uplo: str, a: object, factor: object, info: object = None, causes: object = None
) -> int:
    scratch = _core.potrf(site, a, uplo=uplo, info=info, out=factor, fill=True)
    if causes is not None:
        _core.diagnose(site, "potrf", uplo, info, causes, a)
    return scratch


def factor_lu(
    site: "Site", a: object, factors: object, pivots: object, info: object = None, causes: object = None
) -> int:
    scratch = _core.getrf(site, a, pivots, info=info, out=factors, fill=causes is None, from_zero=True)
    if causes is not None:
        _core.diagnose(site, "getrf", "", info, causes, a, None, factors)
    return scratch


def factor_qr(site: "Site", a: object, factors: object, tau: object, q: object = None) -> int:
    scratch = _core.geqrf(site, a, tau, out=factors)
    return scratch if q is None else max(scratch, _core.orgqr(site, factors, tau, out=q))


def determinant(site: "Site", a: object, dets: object, logs: object = None) -> int:
    return _core.det(site, a, dets, logs=logs)


def invert(site: "Site", a: object, inverse: object, info: object = None, causes: object = None) -> int:
    scratch = _core.inv(site, a, inverse, info=info)
    if causes is not None:
        _core.diagnose(site, "inv", "", info, causes, a)
    return scratch


def solve_with_lu(
    site: "Site", trans: str, factors: object, b: object, pivots: object, x: object, info: object = None
) -> int:
    scratch = _core.getrs(site, factors, b, pivots, trans=trans, out=x, from_zero=True)
    if info is not None:
        _core.diagnose(site, "getrs", trans, None, info, factors, b, x, pivots)
    return scratch


def solve_with_cholesky(site: "Site", uplo: str, factor: object, b: object, x: object, info: object = None) -> int:
    scratch = _core.potrs(site, factor, b, uplo=uplo, out=x)
    if info is not None:
        _core.diagnose(site, "potrs", uplo, None, info, factor, b, x)
    return scratch


def solve_triangle(
    site: "Site", uplo: str, trans: str, diag: str, a: object, b: object, x: object, info: object = None
) -> int:
    scratch = _core.trsm(site, a, b, uplo=uplo, trans=trans, diag=diag, out=x)
    if info is not None:
        _core.diagnose(site, "trsm", uplo + trans + diag, None, info, a, b, x)
    return scratch


def solve_general(site: "Site", a: object, b: object, x: object, info: object = None) -> int:
    scratch = _core.gesv(site, a, b, info=info, out=x)
    if info is not None:
        _core.diagnose(site, "gesv", "", info, info, a, b, x)
    return scratch


def solve_positive(site: "Site", uplo: str, a: object, b: object, x: object, info: object = None) -> int:
    scratch = _core.posv(site, a, b, uplo=uplo, info=info, out=x)
    if info is not None:
        _core.diagnose(site, "posv", uplo, info, info, a, b, x)
    return scratch


def eigenvalues(site: "Site", uplo: str, a: object, w: object, info: object = None) -> int:
    return _core.syev(site, a, w, jobz="N", uplo=uplo, info=info)


def eigenpairs(site: "Site", uplo: str, a: object, w: object, vectors: object, info: object = None) -> int:
    return _core.syev(site, a, w, jobz="V", uplo=uplo, info=info, out=vectors)


def generalised_eigenvalues(site: "Site", uplo: str, a: object, b: object, w: object, info: object = None) -> int:
    return generalised_eigenpairs(site, uplo, a, b, w, None, info)


def generalised_eigenpairs(
    site: "Site", uplo: str, a: object, b: object, w: object, vectors: object, info: object = None
) -> int:
    scratch = _core.sygv(site, a, b, w, jobz="N" if vectors is None else "V", uplo=uplo, info=info, out=vectors)
    if info is not None:
        _core.diagnose(site, "sygv", uplo, info, info, a, b)
    return scratch


def count_tridiagonal_eigenvalues(site: "Site", low: float, high: float, d: object, e: object, *outputs: object) -> int:
    """How many are at most ``low``, and how many at most ``high``."""
    no_values, to_low, to_high, info = outputs
    return max(
        _core.stebz(site, d, e, no_values, range="V", low=-math.inf, high=bound, counts=counts, info=info)
        for bound, counts in ((low, to_low), (high, to_high))
    )


def tridiagonal_eigenvalues(
    site: "Site", first: int | None, d: object, e: object, w: object, info: object = None
) -> int:
    if first is None:
        return _core.stedc(site, d, e, jobz="N", info=info, out=w)
    return _core.stebz(site, d, e, w, first=first, info=info)


def tridiagonal_eigenpairs(
    site: "Site", first: int | None, d: object, e: object, w: object, z: object, info: object = None
) -> int:
    if first is None:
        return _core.stedc(site, d, e, z, info=info, out=w)
    return max(_core.stebz(site, d, e, w, first=first), _core.stein(site, d, e, w, z, info=info))


def sharp_tridiagonal_eigenvalues(site: "Site", first: int, tolerance: float, d: object, e: object, w: object) -> int:
    return _core.stebz(site, d, e, w, first=first, tolerance=tolerance)


def some_eigenvalues(site: "Site", uplo: str, first: int, a: object, w: object, info: object = None) -> int:
    return _core.syevx(site, a, w, jobz="N", uplo=uplo, range="I", first=first, info=info)


def some_eigenpairs(site: "Site", uplo: str, first: int, a: object, w: object, v: object, info: object = None) -> int:
    return _core.syevx(site, a, w, v, uplo=uplo, range="I", first=first, info=info)


def singular_values(site: "Site", a: object, s: object, info: object = None) -> int:
    return _core.gesvd(site, a, s, jobu="N", jobvh="N", info=info)


def singular_triplets(site: "Site", job: str, a: object, s: object, u: object, vh: object, info: object = None) -> int:
    return _core.gesvd(site, a, s, u, vh, jobu=job, jobvh=job, info=info)


def function_of_spectrum(site: "Site", uplo: str, function: str, power: float, a: object, *outputs: object) -> int:
    result, w, v, weighted, outside, info = outputs
    return max(
        eigenpairs(site, uplo, a, w, v, info),
        _core.weigh(site, v, w, function=function, power=power, info=outside, out=weighted, matrix=a, uplo=uplo),
        multiply(site, "N", "C", weighted, v, result),
    )


def polar_factors(site: "Site", side: str, a: object, q: object, p: object, *svd: object) -> int:
    _, u, vh, *_ = svd
    return max(
        singular_triplets(site, "T", a, *svd),
        multiply(site, "N", "N", u, vh, q),
        multiply(site, "N", "C", a, q, p) if side == "L" else multiply(site, "C", "N", q, a, p),
    )


def norm(site: "Site", kind: str, a: object, norms: object) -> int:
    return _core.norm(site, a, norms, kind=kind)


def condition(site: "Site", kind: str, a: object, conditions: object) -> int:
    return _core.cond(site, a, conditions, kind=kind)
