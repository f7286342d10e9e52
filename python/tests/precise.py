"""The functions of ``batchlas.linalg`` on one matrix of mpmath's numbers, with none of the package's code."""

import numpy as np
from mpmath import mp

number = np.frompyfunc(lambda x: mp.mpmathify(x), 1, 1)
conj = np.frompyfunc(lambda x: x.conjugate(), 1, 1)
real = np.frompyfunc(lambda x: x.real, 1, 1)


def _matrix(a):
    return mp.matrix(a.tolist())


def _array(a):
    return np.array(a.tolist(), object)


def adjoint(a):
    return conj(a).T


def hermitian(a, uplo="L"):
    strict = np.tril(a, -1) if uplo == "L" else np.triu(a, 1)
    return strict + adjoint(strict) + np.diag(real(np.diag(a)))


def inv(a):
    return _array(mp.inverse(_matrix(a)))


def det(a):
    """By Laplace's expansion, which has no threshold."""
    if len(a) == 1:
        return a[0, 0]
    return sum((-1) ** j * a[0, j] * det(np.delete(a[1:], j, 1)) for j in range(len(a)))


def slogdet(a):
    value = det(a)
    return value / abs(value), mp.log(abs(value))


def cholesky(a):
    return _array(mp.cholesky(_matrix(a)))


def qr(a):
    """By Gram and Schmidt, with the signs that LAPACK gives."""
    signs = np.linalg.qr(a.astype(complex if isinstance(a[0, 0], mp.mpc) else float)).Q
    q = a[:, :0]
    for column, like in zip(a.T, signs.T, strict=False):
        rest = column - q @ (adjoint(q) @ column)
        rest = rest / mp.sqrt((conj(rest) @ rest).real)
        q = np.column_stack([q, rest * mp.sign((conj(rest) @ like).real)])
    return q, np.triu(adjoint(q) @ a)


def _phases(vectors):
    peaks = vectors[abs(vectors).argmax(0), range(vectors.shape[1])]
    return abs(peaks) / peaks


def eigh(a, b=None):
    back = np.eye(len(a)) if b is None else adjoint(inv(cholesky(b)))
    w, v = mp.eigh(_matrix(hermitian(back.T.conj() @ a @ back)))
    v = back @ _array(v)
    return _array(w)[:, 0], v * _phases(v)


def eig(a):
    """The values, and the left and the right vectors."""
    w, left, right = mp.eig(_matrix(a), left=True, right=True)
    vectors = [v / [mp.sqrt(x) for x in (abs(v) ** 2).sum(0)] for v in (adjoint(_array(left)), _array(right))]
    return np.array(w, object), *(v * _phases(v) for v in vectors)


def hessenberg(a):
    """From the Krylov vectors of the first axis. The signs of the basis may differ from LAPACK's."""
    q = qr(np.column_stack([np.linalg.matrix_power(a, k)[:, 0] + 0 * a[0, 0] for k in range(len(a))]))[0]
    return adjoint(q) @ a @ q, q


def schur(a):
    """The complex form whose eigenvalues have rising real parts."""
    w, _, v = eig(a)
    z = qr(v[:, np.argsort(real(w))] * mp.mpc(1))[0]
    z = z * _phases(z)
    return adjoint(z) @ a @ z, z


def svd(a):
    u, s, vh = map(_array, mp.svd(_matrix(a)))
    k = len(s)
    phases = _phases(u[:, :k])
    return u[:, :k] * phases, s[:, 0], vh[:k] * conj(phases)[:, None]


def hermitian_function(a, function):
    w, v = eigh(a)
    return v * [getattr(mp, function)(x) if isinstance(function, str) else x**function for x in w] @ adjoint(v)


def polar(a, side="right"):
    u, s, vh = svd(a)
    return u @ vh, adjoint(vh) * s @ vh if side == "right" else u * s @ adjoint(u)


def pinv(a, rank=None):
    u, s, vh = svd(a)
    return adjoint(vh[:rank]) / s[:rank] @ adjoint(u[:, :rank])


def lstsq(a, b, rank=None):
    """The solution, the residuals if there are any, and the singular values."""
    x = pinv(a, rank) @ b
    residuals = (abs(b - a @ x) ** 2).sum(0)
    return x, residuals if a.shape[0] > a.shape[1] else residuals[:0], svd(a)[1]


def norm(a, order):
    if order == "fro":
        return mp.sqrt((abs(a) ** 2).sum())
    if order in (2, -2, "nuc"):
        return {2: max, -2: min, "nuc": sum}[order](svd(a)[1])
    return (max if order > 0 else min)(abs(a).sum(0 if abs(order) == 1 else 1))


def cond(a, order):
    return norm(a, order) / norm(a, -order) if order in (2, -2) else norm(a, order) * norm(inv(a), order)


def expm(a):
    return _array(mp.expm(_matrix(a)))


def sqrtm(a):
    """By the iteration of Denman and Beavers, for a spectrum well off the negative axis."""
    inverse = np.eye(len(a), dtype=object)
    for _ in range(12):
        a, inverse = (a + inv(inverse)) / 2, (inverse + inv(a)) / 2
    return a


def logm(a):
    """Twice the inverse hyperbolic tangent of a Cayley transform, for a spectrum in the right half plane."""
    one, root = np.eye(len(a), dtype=object), sqrtm(sqrtm(a))
    term = (root - one) @ inv(root + one)
    square, total = term @ term, 0
    for k in range(1, mp.dps * 2, 2):
        total, term = total + term / k, term @ square
    return 8 * total


def by_values(name):
    """For distinct eigenvalues, of which one that is real to rounding counts as real."""

    def function(a):
        w, v = mp.eig(_matrix(a))
        weights = [getattr(mp, name)(mp.chop(x, mp.eps**0.5)) for x in w]
        return _array(v) * weights @ inv(_array(v))

    return function


def sylvester(a, b, q):
    system = np.kron(a, np.eye(len(b), dtype=object)) + np.kron(np.eye(len(a), dtype=object), b.T)
    return _array(mp.lu_solve(_matrix(system), _matrix(q.ravel()))).reshape(q.shape)


def discrete_lyapunov(a, q):
    system = np.eye(a.size, dtype=object) - np.kron(a, conj(a))
    return _array(mp.lu_solve(_matrix(system), _matrix(q.ravel()))).reshape(q.shape)
