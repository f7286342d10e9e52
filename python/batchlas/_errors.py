"""The error for items that failed."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

_MOST_LISTED = 5


class LinAlgError(np.linalg.LinAlgError):
    """Some items of a batch failed or, as in NumPy, an argument is not a stack of square matrices.

    ``info`` is a NumPy array shaped like the batch, with 0 for each item that succeeded and the op's code for each
    that failed. ``indices`` has a row for each failed item. Of a Dask array, ``info`` covers the chunk that failed,
    and ``indices`` count in the whole stack. Both are None if the arguments were at fault.
    """

    def __init__(self, message: str, info: NDArray[np.int32] | None = None, origin: Sequence[int] = ()) -> None:
        super().__init__(message)
        self.info = info
        self.indices = None if info is None else np.argwhere(info) + np.array(origin or 0, np.intp)


def failure(reason: str, info: NDArray[np.int32], origin: Sequence[int] = ()) -> LinAlgError:
    """The error that names the first items whose ``info`` is not 0. A chunk of a larger batch has an ``origin``."""
    if info.ndim == 0:
        return LinAlgError(f"{reason}: info {info}", info)
    failed = np.argwhere(info)
    names = []
    for place in failed[:_MOST_LISTED]:
        index = tuple((place + (origin or 0)).tolist())
        names.append(f"{index[0] if len(index) == 1 else index} (info {info[tuple(place)]})")
    listed = ", ".join(names) + (", ..." if len(failed) > _MOST_LISTED else "")
    items = "items of a chunk" if origin else "items"
    return LinAlgError(f"{reason}: {len(failed)} of {info.size} {items} failed, at {listed}", info, origin)


def reason_of(error: LinAlgError) -> str:
    """The reason that ``failure`` was given."""
    return str(error).rpartition(": ")[0]
