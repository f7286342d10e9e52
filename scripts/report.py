#!/usr/bin/env python3
"""Runs the benchmark on one device, and rewrites that device's table and plots in docs/performance.md.

It needs a built `batchlas` program and matplotlib. The output and the CSV of the run are kept in the folder --results,
and --saved makes the page from those again, as on a machine without the device.
"""

import argparse
import importlib
import re
import shutil
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).parents[1]
FACTORISATIONS = ["potrf", "posv", "getrf", "gesv", "inv", "geqrf", "syev", "gesvd"]
ARGUMENTS = {
    "gpu": ["gemm", "gemv", "syrk", "trsm", *FACTORISATIONS, "--targets"],
    "cpu": [
        "gemm",
        "trsm",
        *(op for op in FACTORISATIONS if op != "inv"),
        "--type",
        "f32",
        "f64",
        "--targets",
        "--mib",
        "32",
    ],
}
BAND = re.compile(r"(?m)^(\w+) +([fc]\d+) +(\d[\d ]*\d) +([\d.]+|-) +([\d.]+|-) +(\d+)%  (.+)$")


def measure(program: Path, device: str, results: Path) -> None:
    command = [str(program), "bench", *ARGUMENTS[device], "--device", device, "--csv", str(results / f"{device}.csv")]
    with (results / f"{device}.txt").open("w", encoding="utf-8") as output:
        # 1 is a missed target, which the table shows.
        if subprocess.run(command, stdout=output, check=False).returncode not in (0, 1):
            sys.exit("The benchmark did not finish.")


def section(device: str, output: str) -> str:
    """The Markdown for the output of `batchlas bench --targets`."""
    head, _, targets = output.partition("\nTargets, ")
    rows: dict[str, list[str]] = defaultdict(list)
    bands: dict[str, None] = {}
    for op, scalar, orders, ratio, target, roof, verdict in BAND.findall(targets):
        bands[", ".join(orders.split())] = None
        figure = f"**{ratio}** of {target}" if verdict.isupper() else ratio
        rows[f"`{op}` | {scalar}"].append(f"{figure} ({roof}%)")
    if not rows:
        raise ValueError("the benchmark's output has no targets; was it cut short?")
    lines = [f"`batchlas bench {' '.join(ARGUMENTS[device])}`", ""]
    lines += [f"- {line}" for line in head.split("\n\n")[0].splitlines()]
    lines += ["", f"| Op | Type | n = {' | '.join(bands)} |", "|---" * (2 + len(bands)) + "|"]
    lines += [f"| {name} | {' | '.join(cells)} |" for name, cells in rows.items()]
    lines += ["", f"![Speed-up over the fastest peer](plots/{device}-speedup.png)"]
    lines += [f"![Share of the roof](plots/{device}-roof.png)"]
    return "\n".join(lines)


def with_section(page: str, device: str, text: str) -> str:
    opening, closing = f"<!-- {device}: written by scripts/report.py -->", f"<!-- {device}: end -->"
    return f"{page[: page.index(opening)]}{opening}\n{text}\n{page[page.index(closing) :]}"


def draw(device: str, results: Path) -> None:
    sys.path.insert(0, str(ROOT / "python" / "batchlas"))
    plot = importlib.import_module("plot")
    plot.draw(plot.read_results(results / f"{device}.csv"), results / device)
    for name in ("speedup", "roof"):
        shutil.copy(results / f"{device}-{name}.png", ROOT / "docs" / "plots")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", choices=ARGUMENTS)
    parser.add_argument("--program", type=Path, default=ROOT / "build/default/bin/batchlas")
    parser.add_argument("--results", type=Path, default=ROOT / "build/report")
    parser.add_argument("--saved", action="store_true", help="use the results that are there")
    options = parser.parse_args()
    page = ROOT / "docs" / "performance.md"
    try:
        if not options.saved:
            options.results.mkdir(parents=True, exist_ok=True)
            measure(options.program, options.device, options.results)
        text = section(options.device, (options.results / f"{options.device}.txt").read_text(encoding="utf-8"))
        draw(options.device, options.results)
        page.write_text(with_section(page.read_text(encoding="utf-8"), options.device, text), encoding="utf-8")
    except (OSError, ValueError, ModuleNotFoundError) as error:
        sys.exit(f"report.py: {error}")


if __name__ == "__main__":
    main()
