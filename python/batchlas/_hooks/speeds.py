"""The tables that say from which batch size on our function is faster than the framework's.

``python -m batchlas.benchmark.hooks`` measures and writes them. A row has an op, its variant, a type, and the least
batch for each of ``ORDERS``.
"""

import bisect
import math
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

ORDERS = (4, 16, 64, 128, 256, 512, 1024, 2048)
BUILT_IN = Path(__file__).parent

Row = tuple[str, bool, str]
"""An op, whether its calls are light, and a type."""

_VARIANTS = ("full", "light")


def file_name(framework: str, platform: str) -> str:
    return f"{framework}.{platform}.speeds"


def write(path: Path, comments: Sequence[str], rows: Mapping[Row, Sequence[float]]) -> None:
    lines = [f"# {comment}" for comment in (*comments, f"Orders: {' '.join(map(str, ORDERS))}")]
    lines += [
        " ".join([op, _VARIANTS[light], dtype, *map(str, least)]) for (op, light, dtype), least in sorted(rows.items())
    ]
    partial = path.with_suffix(".partial")
    partial.write_text("\n".join(lines) + "\n", encoding="utf-8")
    partial.replace(path)


def read(path: Path) -> dict[Row, Sequence[float]]:
    rows: dict[Row, Sequence[float]] = {}
    for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
        if not (words := line.partition("#")[0].split()):
            continue
        numbers = words[3:]
        if (
            len(numbers) != len(ORDERS)
            or words[1] not in _VARIANTS
            or not all(x.isdigit() or x == "inf" for x in numbers)
        ):
            raise ValueError(f"{path}:{number}: a row needs an op, full or light, a type and {len(ORDERS)} batch sizes")
        rows[words[0], words[1] == "light", words[2]] = [math.inf if x == "inf" else int(x) for x in numbers]
    return rows


def find(framework: str, platform: str) -> Path | None:
    folders = [Path(folder) for folder in (os.environ.get("BATCHLAS_TUNED_DIR"), BUILT_IN) if folder]
    return next((path for folder in folders if (path := folder / file_name(framework, platform)).exists()), None)


class Speeds:
    """A framework's tables. A call that has no row needs a batch of ``otherwise``."""

    def __init__(self, framework: str | None = None, otherwise: float = 1) -> None:
        paths = {platform: find(framework, platform) for platform in ("cpu", "cuda")} if framework else {}
        self._rows = {platform: read(path) for platform, path in paths.items() if path}
        self._otherwise = otherwise

    def least_batch(self, platform: str, op: str, light: bool, dtype: str, order: int) -> float:
        """Between two measured orders, we must be faster at both. A type that has no row takes that of float32."""
        rows = self._rows.get(platform, {})
        if (row := rows.get((op, light, dtype)) or rows.get((op, light, "float32"))) is None:
            return self._otherwise
        below, above = bisect.bisect_right(ORDERS, order) - 1, bisect.bisect_left(ORDERS, order)
        return max(row[max(below, 0)], row[min(above, len(ORDERS) - 1)])
