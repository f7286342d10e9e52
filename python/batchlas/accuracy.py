"""Accuracy of ``eigh`` and ``svd`` against the condition number: ``python -m batchlas.accuracy``.

Each matrix has random orthogonal vectors, and values that fall geometrically from 1. The peers are ``torch.linalg`` on
the host, which is LAPACK, and on a GPU, which is cuSOLVER. A cell has the worst, over all matrices, of the residual
and the loss of orthogonality, both in units of n times epsilon, and of the relative error of the least value.
"""

import argparse
import importlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

import batchlas

_CONDITIONS = {"float32": (1e1, 1e2, 1e4, 1e6), "float64": (1e2, 1e6, 1e10, 1e14)}
_ITEMS = 8
Stack = NDArray[np.floating[Any]]


def _matrices(function: str, order: int, condition: float) -> Stack:
    left, right = np.linalg.qr(np.random.default_rng(order).standard_normal((2, _ITEMS, order, order))).Q
    a: Stack = left * np.geomspace(1, 1 / condition, order) @ (left if function == "eigh" else right).mT
    return (a + a.mT) / 2 if function == "eigh" else a


def _errors(a: Stack, factors: Sequence[Stack], condition: float) -> list[float]:
    wide = [factor.astype(np.longdouble) for factor in factors]
    u, values, vh = wide if len(wide) == 3 else (wide[1], wide[0], wide[1].mT)
    order = a.shape[-1]
    unit = order * np.finfo(a.dtype).eps

    def norm(x: Stack) -> Any:
        return np.linalg.matrix_norm(x, ord=1)

    residual = np.max(norm(u * values[:, None] @ vh - a) / norm(a))
    skew = np.max([norm(q @ q.mT - np.eye(order)) for q in (u.mT, vh)])
    return [float(residual / unit), float(skew / unit), float(np.max(np.abs(values.min(-1) * condition - 1)))]


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--n", type=int, nargs="+", default=[8, 32, 128], help="the orders")
    orders = parser.parse_args(arguments).n
    if min(orders) < 2:
        parser.error("an order must be at least 2 to have a condition number")
    torch = importlib.import_module("torch")
    libraries = {"BatchLAS, CPU": (batchlas.linalg, "cpu"), "LAPACK": (torch.linalg, "cpu")}
    if torch.cuda.is_available():
        libraries |= {"BatchLAS, GPU": (batchlas.linalg, "cuda"), "cuSOLVER": (torch.linalg, "cuda")}

    print("| Function | Type | Condition |", " | ".join(libraries), "|")
    print("|---" * (3 + len(libraries)) + "|")
    for function in ("eigh", "svd"):
        for dtype, conditions in _CONDITIONS.items():
            for condition in conditions:
                stacks = [_matrices(function, order, condition).astype(dtype) for order in orders]
                cells = []
                for linalg, device in libraries.values():
                    results = [getattr(linalg, function)(torch.tensor(a, device=device)) for a in stacks]
                    errors = [
                        _errors(a, [factor.numpy(force=True) for factor in result], condition)
                        for a, result in zip(stacks, results, strict=True)
                    ]
                    cells.append("{:.1f}, {:.1f}, {:.0e}".format(*np.max(errors, axis=0)))
                print(f"| `{function}` | {dtype} | {condition:.0e} |", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
