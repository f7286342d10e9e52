"""The error for items that failed.

A *reason* is "function: cause", where the cause is that of a positive ``info``. A negative one has the same cause in
every function, so the name is enough for one in which only input that is not finite fails.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

NOT_FINITE, OUT_OF_RANGE, STRAY_PIVOT = -1, -2, -3
_CAUSES = {
    NOT_FINITE: "Input is not finite (it holds NaN or infinity)",
    OUT_OF_RANGE: "Result is out of range (it overflows its type)",
    STRAY_PIVOT: "piv is out of range (pivot i is a row from i on, counted from 0; PyTorch and LAPACK count from 1)",
}
_MOST_LISTED = 5


class LinAlgError(np.linalg.LinAlgError):
    """Some items of a batch failed or, as in NumPy, an argument is not a stack of square matrices.

    ``info`` is a NumPy array shaped like the batch. It has 0 for each item that succeeded, -1 for one whose input is
    not finite, -2 for one whose result overflows, -3 for pivots that are out of range, and else the op's positive code.
    ``indices`` has a row for each failed item, and ``causes`` says in words why each of those failed. Of a Dask array,
    ``info`` covers the chunk that failed, and ``indices`` count in the whole stack. All three are None if the arguments
    were at fault.
    """

    def __init__(self, message: str, info: NDArray[np.int32] | None = None, origin: Sequence[int] = ()) -> None:
        super().__init__(message)
        self.info = info
        self.indices = None if info is None else np.argwhere(info) + np.array(origin or 0, np.intp)
        self.causes: NDArray[np.object_] | None = None
        self._reason = message


def with_cause_above_order(reason: str, cause: str) -> str:
    """The reason of a function whose codes above the order of its matrices have another cause.

    ``evaluate`` fills in that order.
    """
    return f"{reason}\n{{order}} {cause}"


def _causes(reason: str, codes: NDArray[np.int32]) -> NDArray[np.object_]:
    usual, _, above = reason.partition(": ")[2].partition("\n")
    causes = np.array([usual], object).repeat(len(codes))
    if above:
        limit, _, cause = above.partition(" ")
        causes[codes > int(limit)] = cause
    for code, cause in _CAUSES.items():
        if code != NOT_FINITE or "not finite" not in usual:  # Such a reason says more exactly what is not finite.
            causes[codes == code] = cause
    return causes


def _clause(cause: str, failed: NDArray[np.intp], info: NDArray[np.int32], origin: Sequence[int]) -> str:
    if info.ndim == 0:
        return f"{cause}: info {info}"
    names = []
    for place in failed[:_MOST_LISTED]:
        index = tuple((place + (origin or 0)).tolist())
        names.append(f"{index[0] if len(index) == 1 else index} (info {info[tuple(place)]})")
    listed = ", ".join(names) + (", ..." if len(failed) > _MOST_LISTED else "")
    items = "items of a chunk" if origin else "items"
    return f"{cause}: {len(failed)} of {info.size} {items} failed, at {listed}"


def failure(
    reason: str, info: NDArray[np.int32], origin: Sequence[int] = (), causes: NDArray[np.object_] | None = None
) -> LinAlgError:
    """The error that names, for each cause, its first items. A chunk of a larger batch has an ``origin``."""
    if causes is None:
        causes = _causes(reason, info[info != 0])
    failed = np.argwhere(info)
    clauses = [_clause(cause, failed[causes == cause], info, origin) for cause in dict.fromkeys(causes)]
    error = LinAlgError(f"{reason.partition(': ')[0]}: {'; '.join(clauses)}", info, origin)
    error.causes, error._reason = causes, reason
    return error


def failure_of_parts(count: int, parts: Sequence[tuple[Any, LinAlgError]]) -> LinAlgError:
    """The error for a list of items, from those of its parts. Each comes after the positions of its items."""
    info, causes = np.zeros(count, np.int32), np.empty(count, object)
    for positions, error in parts:
        info[positions] = np.asarray(error.info)
        causes[np.atleast_1d(positions)[np.flatnonzero(info[positions])]] = error.causes
    return failure(reason_of(parts[0][1]), info, causes=causes[info != 0])


def reason_of(error: LinAlgError) -> str:
    """The reason that ``failure`` was given."""
    return error._reason
