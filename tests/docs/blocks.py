"""Turns the manual's C++ and shell blocks into tests. python/tests/test_manual.py runs its Python.

blocks.py cpp OUTPUT     writes a GoogleTest file with a test for each page
blocks.py shell PROGRAM  runs the blocks that use only the program `batchlas`, and checks the others
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

# The manual's own commands, cut down to one small cell. `./program` is any that calls the library.
SMALL_RUNS = """
set -euo pipefail
batchlas() {
  if [[ $* =~ ^tune(.*--extend.*--seconds).[0-9]+(.*) ]]; then
    set -- tune potrf --type f32 ${BASH_REMATCH[1]} 0.2 ${BASH_REMATCH[2]}
  elif [[ $1 == bench || $1 == tune ]]; then
    set -- "$@" --type f32 --n 3
  fi
  [[ $1 != bench ]] || set -- "$@" --mib 1
  "$PROGRAM" "$@" || [[ $? == 1 && $* == *--targets* ]]
}
python() { :; }
mkdir mine
printf '#!/bin/sh\\nexec "$PROGRAM" bench potrf --type f32 --n 3 --mib 1 --no-peers\\n' > program
chmod +x program
"""


def blocks(page, *languages):
    """Each block with its first line's number, and the file that it is marked as quoting."""
    text = page.read_text(encoding="utf-8")
    pattern = rf"^(?:<!-- from (\S+) -->\n)?```(?:{'|'.join(languages)})\n(.*?)^```"
    for match in re.finditer(pattern, text, re.MULTILINE | re.DOTALL):
        yield text.count("\n", 0, match.start(2)) + 1, match[2], match[1]


def write_cpp(output):
    """A page's blocks run in order, after a `queue` has been made, and each sees the names of those before it.

    A block with a `main` is a whole program, which runs as a test of its own.
    """
    tests = ["#include <gtest/gtest.h>\n#include <batchlas/batchlas.hh>\nusing namespace batchlas;\n"]
    for page in PAGES:
        scopes = []
        for line, code, quoted in blocks(page, "cpp"):
            if quoted is not None:
                if " ".join(code.split()) not in " ".join((ROOT / quoted).read_text(encoding="utf-8").split()):
                    sys.exit(f"{page}:{line}: this block is not in {quoted}")
                continue
            tests += re.findall(r"(?m)^#include.*\n", code)
            body = f'#line {line} "{page}"\n' + re.sub(r"(?m)^#include.*", "", code)
            if "int main()" in code:
                name = f"{page.stem}_{line}"
                tests.append(f"namespace {name} {{\n{body}TEST(Manual, {name}) {{ EXPECT_EQ(main(), 0); }}\n}}\n")
            else:
                scopes.append("{\n" + body)
        if scopes:
            tests.append(f"TEST(Manual, {page.stem}) {{\nQueue queue;\n{''.join(scopes)}{'}' * len(scopes)}}}\n")
    Path(output).write_text("".join(tests), encoding="utf-8")


def run_shell(program):
    for page in PAGES:
        for line, code, _ in blocks(page, "sh", "console"):
            print(f"{page.name}:{line}", flush=True)
            script = "\n".join(re.findall(r"(?m)^\$ (.*)", code)) or code
            subprocess.run(["bash", "-n"], input=script, text=True, check=True)
            for path in re.findall(r"\b(?:scripts|examples)/[\w./-]+", script):
                assert (ROOT / path).exists(), path
            for preset in re.findall(r"--preset (\w+)", script):
                assert f'"name": "{preset}"' in (ROOT / "CMakePresets.json").read_text(encoding="utf-8"), preset
            if re.search(r"(?m)^batchlas ", script):
                with tempfile.TemporaryDirectory() as home:
                    settings = {**os.environ, "HOME": home, "PROGRAM": program}
                    subprocess.run(["bash", "-c", SMALL_RUNS + script], cwd=home, env=settings, check=True)


if __name__ == "__main__":
    {"cpp": write_cpp, "shell": run_shell}[sys.argv[1]](sys.argv[2])
