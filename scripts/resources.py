"""Reads the kernels' resources from compiled code, for scripts/resources.

A spill is any byte of a thread's stack: a value that found no register, or an array that is indexed at run time.
"""

import argparse
import re
import struct
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

RECORDS = Path(__file__).parent / "spills"
BUNDLE = b"__CLANG_OFFLOAD_BUNDLE__"


class Kernel(NamedTuple):
    name: str
    registers: int
    spilled: int
    shared: int


def output_of(*command: str | Path, given: str = "") -> str:
    return subprocess.run(command, input=given, stdout=subprocess.PIPE, text=True, check=True).stdout


def nvidia_kernels(cuobjdump: str, architecture: str, file: Path) -> Iterator[Kernel]:
    for section in output_of(cuobjdump, "--dump-resource-usage", file).split("Fatbin elf code:"):
        if re.search(rf"^arch = {architecture}a?$", section, re.MULTILINE):
            for name, *counts in re.findall(r"Function (\S+):\s+REG:(\d+) STACK:(\d+) SHARED:(\d+)", section):
                yield Kernel(name, *map(int, counts))


def code_objects(data: bytes, architecture: str) -> Iterator[bytes]:
    """Each source file has a bundle, whose entries are an offset, a size and the name of a target."""
    for bundle in re.finditer(BUNDLE, data):
        (entries,) = struct.unpack_from("<Q", data, bundle.end())
        at = bundle.end() + 8
        for _ in range(entries):
            offset, size, length = struct.unpack_from("<3Q", data, at)
            at += 24 + length
            if data[at - length : at].decode().split(":")[0].endswith(architecture):
                yield data[bundle.start() + offset :][:size]


def amd_kernels(readelf: str, architecture: str, file: Path) -> Iterator[Kernel]:
    for code in code_objects(file.read_bytes(), architecture):
        with tempfile.NamedTemporaryFile() as saved:
            Path(saved.name).write_bytes(code)
            notes = output_of(readelf, "--notes", saved.name)
        for entry in re.split(r"^  - ", notes, flags=re.MULTILINE):
            fields = dict(re.findall(r"^    \.(\w+): +(\S+)", entry, re.MULTILINE))
            if "vgpr_count" in fields:
                counts = ("vgpr_count", "private_segment_fixed_size", "group_segment_fixed_size")
                yield Kernel(fields["name"], *(int(fields[count]) for count in counts))


def short_name(demangled: str) -> str:
    """The kernel's own type, without the port's function around it and without namespaces."""
    name = re.sub(r"(\(anonymous namespace\)|\b[a-z_]\w*)::", "", demangled).replace(" >", ">")
    wrapped = re.search(r"\b[eE]ntry<Block, (.*?)(, \d+ul>)?>\(", name)
    return wrapped[1] if wrapped else name


def named(kernels: list[Kernel]) -> list[Kernel]:
    names = output_of("c++filt", given="\n".join(kernel.name for kernel in kernels)).splitlines()
    return sorted({kernel._replace(name=short_name(name)) for kernel, name in zip(kernels, names, strict=True)})


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quiet", action="store_true")
    parser.add_argument("--accept", action="store_true")
    parser.add_argument("reader")
    parser.add_argument("architecture")
    parser.add_argument("file", type=Path)
    given = parser.parse_args()
    read = nvidia_kernels if given.architecture.startswith("sm_") else amd_kernels
    kernels = named(list(read(given.reader, given.architecture, given.file)))
    if not kernels:
        sys.exit(f"{given.file} has no kernel for {given.architecture}")
    if not given.quiet:
        print("registers  spilled  shared  kernel")
        for kernel in kernels:
            print(f"{kernel.registers:9} {kernel.spilled:8} {kernel.shared:7}  {kernel.name}")

    # Kernels of two files may have one name, which then has the larger spill.
    spills = {kernel.name: kernel.spilled for kernel in sorted(kernels, key=lambda k: k.spilled) if kernel.spilled}
    record = RECORDS / f"{given.architecture}.txt"
    if given.accept:
        record.write_text("".join(f"{spills[name]} {name}\n" for name in sorted(spills)), encoding="utf-8")
    print(f"{len(kernels)} kernels for {given.architecture}, of which {len(spills)} spill")
    if not record.exists():
        print(f"There is no {record} to compare with; --accept makes it.")
        return 0
    lines = (line.partition(" ") for line in record.read_text(encoding="utf-8").splitlines())
    allowed = {name: int(size) for size, _, name in lines}
    grown = {name: size for name, size in spills.items() if size > allowed.get(name, 0)}
    for name, size in sorted(grown.items()):
        print(f"A new spill, of {size} bytes where {allowed.get(name, 0)} are recorded: {name}")
    return 1 if grown else 0


if __name__ == "__main__":
    sys.exit(main())
