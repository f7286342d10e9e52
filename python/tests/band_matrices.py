"""The dense matrices that bands and chains of blocks stand for. Their entries may be of any type."""

import numpy as np


def from_band(ab, above):
    rows, n = ab.shape[-2:]
    a = np.zeros((*ab.shape[:-2], n, n), ab.dtype)
    for row in range(rows):
        cols = np.arange(max(above - row, 0), min(n, n + above - row))
        a[..., cols + row - above, cols] = ab[..., row, cols]
    return a


def _mirrored(half):
    whole = half + np.conjugate(half.mT)
    return np.where(np.eye(half.shape[-1], dtype=bool), whole / 2, whole)


def hermitian_from_band(ab, lower):
    return _mirrored(from_band(ab, 0 if lower else ab.shape[-2] - 1))


def chain_matrix(d, e, lower=True):
    length, m = d.shape[-3:-1]
    a = np.zeros((*d.shape[:-3], length * m, length * m), d.dtype)
    for k in range(length):
        own, before = slice(k * m, k * m + m), slice(k * m - m, k * m)
        a[..., own, own] = (np.tril if lower else np.triu)(d[..., k, :, :])
        if k > 0:
            a[(..., own, before) if lower else (..., before, own)] = e[..., k - 1, :, :]
    return _mirrored(a)
