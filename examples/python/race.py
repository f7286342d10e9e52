"""What the examples share: their options, and the race with plain PyTorch."""

import argparse
import statistics
import sys
import time
from collections.abc import Callable

import torch


def parser(description: str | None, size: int, unit: str) -> argparse.ArgumentParser:
    def count(text: str) -> int:
        if int(text) < 1:
            raise ValueError
        return int(text)

    options = argparse.ArgumentParser(description=description, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    options.add_argument("--size", type=count, default=size, help=unit)
    options.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu", help="as PyTorch names it")
    torch.manual_seed(0)
    return options


def require(what: str, error: float, bound: float) -> None:
    print(f"{what}: {error:.1e}")
    if not error <= bound:
        sys.exit(f"That is above {bound:.1e}.")


def _seconds(work: Callable[[], torch.Tensor]) -> float:
    start = time.perf_counter()
    if (result := work()).is_cuda:
        torch.cuda.synchronize(result.device)
    return time.perf_counter() - start


def race(title: str, ours: Callable[[], torch.Tensor], plain: Callable[[], torch.Tensor]) -> None:
    """Prints the medians of three alternating runs, after one to warm up. One that takes seconds needs no repeats."""
    runs = [(_seconds(ours), _seconds(plain)) for _ in range(2)]
    if sum(runs[1]) < 2:
        runs += [(_seconds(ours), _seconds(plain)) for _ in range(2)]
    our_time, plain_time = map(statistics.median, zip(*runs[1:], strict=True))
    print(f"{title}: BatchLAS {our_time * 1e3:.1f} ms, PyTorch {plain_time * 1e3:.1f} ms, {plain_time / our_time:.2f}x")
