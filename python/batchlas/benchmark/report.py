"""The results of drawn calls, as text with the worst first and as a CSV table."""

import csv
import math
import statistics
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TextIO

from .cells import Cell

_COLUMNS = "op,type,n,batch,route,ns,peer,peer_ns,cell,memory,failure,seconds,peers_ns,seed"


@dataclass
class Result:
    cell: Cell
    seconds: float = math.nan
    peers: dict[str, float] = field(default_factory=dict)
    """The seconds of each; infinite for one that could not make the call."""
    memory: float = math.nan
    """The most that our call held, results included, as a multiple of its operands."""
    failure: str = ""
    spent: float = 0
    """The seconds that the whole race took."""

    @property
    def peer(self) -> str:
        """The fastest; empty if none made the call."""
        return min(self.peers, key=self.peers.__getitem__) if self.peer_seconds < math.inf else ""

    @property
    def peer_seconds(self) -> float:
        return min(self.peers.values(), default=math.inf)

    @property
    def ratio(self) -> float:
        return self.peer_seconds / self.seconds


def _row(result: Result) -> list[object]:
    cell = result.cell
    ours = "" if result.failure else 1e9 * result.seconds / cell.items
    theirs = 1e9 * result.peer_seconds / cell.items if result.peer else ""
    memory = "" if math.isnan(result.memory) else f"{result.memory:.2f}"
    peers = " ".join(f"{name}={1e9 * seconds / cell.items:.4g}" for name, seconds in result.peers.items())
    call = [cell.function.name, cell.type, cell.cols, cell.items]
    return [
        *call,
        "auto",
        ours,
        result.peer,
        theirs,
        cell,
        memory,
        result.failure,
        f"{result.spent:.2f}",
        peers,
        cell.seed,
    ]


def _print(results: Sequence[Result]) -> None:
    for result in results:
        if result.failure:
            print(f"{result.failure}: {result.cell}")
    raced = sorted((each for each in results if each.peer and not each.failure), key=lambda each: each.ratio)
    print(f"{'ratio':>7}{'ms':>11}{'peer, ms':>11}{'memory':>8}  {'peer':7}call")
    for each in raced:
        times = f"{each.ratio:7.2f} {1e3 * each.seconds:10.4f} {1e3 * each.peer_seconds:10.4f}"
        print(f"{times} {'-' if math.isnan(each.memory) else format(each.memory, '.1f'):>7}  {each.peer:7}{each.cell}")
    if raced:
        ratios = [result.ratio for result in raced]
        solvers = [result.ratio for result in raced if result.cell.function.name != "matmul"]
        print(
            f"\n{sum(ratio < 0.95 for ratio in ratios)} of {len(ratios)} cells are below 0.95 of the fastest peer, and "
            f"the median is {statistics.median(ratios):.2f}. Products aside, {sum(ratio >= 2 for ratio in solvers)} of "
            f"{len(solvers)} reach 2."
        )


def write(results: Iterator[Result], table: TextIO | None) -> bool:
    """Writes each result to the table as it comes, and prints those that came. Returns whether all were right."""
    writer = None if table is None else csv.writer(table)
    if writer is not None:
        writer.writerow(_COLUMNS.split(","))
    done = []
    try:
        for result in results:
            if writer is not None:
                writer.writerow(_row(result))
            done.append(result)
            if sys.stderr.isatty():
                print(f"{len(done)} cells", end="\r", file=sys.stderr)
    finally:
        for seed in dict.fromkeys(result.cell.seed for result in done):
            print(f"\nSeed {seed}")
            _print([result for result in done if result.cell.seed == seed])
    return not any(result.failure for result in done)
