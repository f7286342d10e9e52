"""Runs clang-tidy once on each C++ file given, with the first host compile command that any build folder has for it.

A header is checked through the files that include it.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

GCC_ONLY = re.compile(r" (-fno-(split-loops|ipa-cp-clone|gcse-after-reload)|-fira-region=one|--param=\S+)")


def host_commands(builds: list[Path]) -> list[dict[str, str]]:
    """One command a file: CPU kernels have one for each instruction set, and clang cannot read nvcc's."""
    commands: dict[str, dict[str, str]] = {}
    for build in builds:
        for entry in json.loads((build / "compile_commands.json").read_text(encoding="utf-8")):
            if "nvcc" not in entry["command"]:
                commands.setdefault(entry["file"], entry | {"command": GCC_ONLY.sub("", entry["command"])})
    return list(commands.values())


def is_clean(database: str, file: Path, extra: list[str]) -> bool:
    start = time.monotonic()
    command = ["clang-tidy-22", "--quiet", "-p", database, *(f"--extra-arg={flag}" for flag in extra), str(file)]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    report = result.stdout + result.stderr if result.returncode else ""
    print(f"{time.monotonic() - start:5.1f} s  {file}\n{report}", end="", flush=True)
    return result.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, action="append", required=True, help="a configured build folder")
    parser.add_argument("--flag", action="append", default=[], help="a further compiler flag")
    parser.add_argument("files", type=Path, nargs="+")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as database, ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        Path(database, "compile_commands.json").write_text(json.dumps(host_commands(arguments.build)))
        results = list(pool.map(lambda file: is_clean(database, file, arguments.flag), arguments.files))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
