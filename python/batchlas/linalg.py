"""``numpy.linalg`` on stacks of small matrices, for NumPy, PyTorch, CuPy and JAX arrays.

Work runs where the arrays are, on the current stream, and results are of the same kind. Inputs are never changed. A
list of matrices that differ in size gives lists. Beyond NumPy's and SciPy's arguments there are two keywords:

check
    True waits for the result, and raises ``LinAlgError`` if any item failed. False neither waits nor raises, and the
    results of a failed item are NaN. An item that is not finite fails.
device
    "gpu", or a name such as "cuda:1", sends host arrays through that device.
"""

import numpy as np

from . import _jobs
from ._arguments import REAL_OF, as_arrays
from ._config import Device
from ._errors import LinAlgError
from ._factors import QRResult, SlogdetResult, cholesky, det, lu_factor, qr, slogdet
from ._frameworks import Array
from ._norms import cond, matrix_norm
from ._ragged import is_ragged, map_ragged
from ._singular import SVDResult, lstsq, matrix_rank, pinv, polar, svd, svdvals
from ._solvers import cho_solve, inv, lu_solve, solve, solve_triangular
from ._spectra import EighResult, eigh, eigh_tridiagonal, eigvalsh, hermitian_function
from ._steps import run

__all__ = [
    "EighResult",
    "LinAlgError",
    "QRResult",
    "SVDResult",
    "SlogdetResult",
    "cho_solve",
    "cholesky",
    "cond",
    "det",
    "eigh",
    "eigh_tridiagonal",
    "eigvalsh",
    "hermitian_function",
    "inv",
    "lstsq",
    "lu_factor",
    "lu_solve",
    "matmul",
    "matrix_norm",
    "matrix_rank",
    "pinv",
    "polar",
    "qr",
    "slogdet",
    "solve",
    "solve_triangular",
    "svd",
    "svdvals",
]


def matmul(x1: Array, x2: Array, /, *, device: str | Device | None = None) -> Array:
    """The matrix product of ``(..., m, k)`` and ``(..., k, n)``. A one-dimensional operand is a vector.

    A product of integers or booleans is left to the arrays' own library, which keeps it exact.
    """
    if is_ragged(x1) or is_ragged(x2):
        return map_ragged(matmul, {"x1": x1, "x2": x2}, device=device)
    framework, (x1, x2), (type1, type2) = as_arrays("matmul", ("x1", "x2"), x1, x2)
    dtype = framework.available(np.promote_types(type1, type2))
    job = _jobs.product(x1.shape, x2.shape, dtype)
    if dtype not in REAL_OF:
        return framework.xp.matmul(x1, x2)
    is_row, is_column = x1.ndim == 1, x2.ndim == 1
    left = framework.convert(x1[None, :] if is_row else x1, dtype)
    right = framework.convert(x2[:, None] if is_column else x2, dtype)
    (product,) = run(framework, job, (left, right), device)
    if is_row:
        return product[0, 0] if is_column else product[..., 0, :]
    return product[..., 0] if is_column else product
