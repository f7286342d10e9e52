"""``numpy.linalg`` on stacks of small matrices, for NumPy, PyTorch, CuPy, JAX and Dask arrays.

Work runs where the arrays are, on the current stream, and results are of the same kind. Inputs are never changed.
Halves are computed in ``float32``. A list of matrices that differ in size gives lists, as does one that comes with a
list of vectors. Beyond NumPy's and SciPy's arguments there are three keywords:

check
    True waits for the result, and raises ``LinAlgError`` if any item failed. False neither waits nor raises, and the
    results of a failed item are NaN. The default is True, but False under a JAX trace. An item that is not finite
    fails, as does a solution that overflows. With SciPy's ``check_finite=False`` the default does not raise for input
    that is not finite. SciPy's ``overwrite_a`` and ``overwrite_b`` are accepted, and never acted on.
device
    "gpu", or a name such as "cuda:1", sends host arrays through that device, in chunks; see ``batchlas.streaming``.
sizes
    One order for each item, or a tuple of their rows and their columns. Each item is then the top left corner of its
    slot in a padded stack. The padding is ignored, and the results are padded with zeros.
"""

from .._runtime._errors import LinAlgError
from . import (
    _banded,
    _factors,
    _general,
    _matrix_functions,
    _norms,
    _pivoted,
    _product,
    _schur,
    _singular,
    _solvers,
    _spectra,
    _tridiagonal,
)
from ._entry import public, taking_callables
from ._factors import QRResult, SlogdetResult
from ._general import EigResult
from ._pivoted import InertiaResult, PivotedCholeskyResult
from ._singular import SVDResult
from ._spectra import EighResult

__all__ = [
    "EigResult",
    "EighResult",
    "InertiaResult",
    "LinAlgError",
    "PivotedCholeskyResult",
    "QRResult",
    "SVDResult",
    "SlogdetResult",
    "cho_factor",
    "cho_solve",
    "cho_solve_banded",
    "cholesky",
    "cholesky_banded",
    "cholesky_inverse",
    "cholesky_update",
    "cond",
    "det",
    "eig",
    "eigh",
    "eigh_tridiagonal",
    "eigvals",
    "eigvalsh",
    "expm",
    "hermitian_function",
    "hessenberg",
    "inertia",
    "inv",
    "ldl",
    "logm",
    "lstsq",
    "lu",
    "lu_factor",
    "lu_solve",
    "matmul",
    "matrix_norm",
    "matrix_power",
    "matrix_rank",
    "norm",
    "pinv",
    "pivoted_cholesky",
    "polar",
    "qr",
    "schur",
    "slogdet",
    "solve",
    "solve_banded",
    "solve_block_tridiagonal",
    "solve_continuous_lyapunov",
    "solve_discrete_lyapunov",
    "solve_sylvester",
    "solve_triangular",
    "solveh_banded",
    "sqrtm",
    "svd",
    "svdvals",
    "vector_norm",
]

cho_solve_banded = public(_banded.cho_solve_banded)
cholesky_banded = public(_banded.cholesky_banded)
solve_banded = public(_banded.solve_banded)
solve_block_tridiagonal = public(_banded.solve_block_tridiagonal, by_chunks=False)
solveh_banded = public(_banded.solveh_banded)
cho_factor = _factors.cho_factor
cholesky = public(_factors.cholesky)
cholesky_inverse = public(_factors.cholesky_inverse)
det = public(_factors.det)
lu = public(_factors.lu)
lu_factor = public(_factors.lu_factor)
qr = public(_factors.qr)
slogdet = public(_factors.slogdet)
eig = public(_general.eig, by_chunks=False)
eigvals = public(_general.eigvals, by_chunks=False)
cond = public(_norms.cond)
matrix_norm = public(_norms.matrix_norm)
norm = public(_norms.norm, by_chunks=False)
vector_norm = public(_norms.vector_norm, by_chunks=False)
cholesky_update = public(_pivoted.cholesky_update)
inertia = public(_pivoted.inertia)
ldl = public(_pivoted.ldl)
pivoted_cholesky = public(_pivoted.pivoted_cholesky)
matmul = public(_product.matmul)
matrix_power = public(_product.matrix_power)
hessenberg = public(_schur.hessenberg)
schur = public(_schur.schur)
lstsq = public(_singular.lstsq)
matrix_rank = public(_singular.matrix_rank)
pinv = public(_singular.pinv)
polar = public(_singular.polar)
svd = public(_singular.svd)
svdvals = public(_singular.svdvals)
cho_solve = public(_solvers.cho_solve)
inv = public(_solvers.inv)
lu_solve = public(_solvers.lu_solve)
solve = public(_solvers.solve)
solve_triangular = public(_solvers.solve_triangular)
eigh = public(_spectra.eigh)
eigh_tridiagonal = public(_tridiagonal.eigh_tridiagonal)
eigvalsh = public(_spectra.eigvalsh)
hermitian_function = taking_callables(public(_spectra.hermitian_function))
expm = public(_matrix_functions.expm)
logm = public(_matrix_functions.logm, by_chunks=False)
solve_continuous_lyapunov = public(_matrix_functions.solve_continuous_lyapunov)
solve_discrete_lyapunov = public(_matrix_functions.solve_discrete_lyapunov)
solve_sylvester = public(_matrix_functions.solve_sylvester)
sqrtm = public(_matrix_functions.sqrtm, by_chunks=False)
