#!/usr/bin/env python3
"""Checks that dependencies point one way, as docs/architecture.md draws them. Prints each breach, and fails if any."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# Each layer's paths, and the layers below it that it may include. The first match wins.
LAYERS: dict[str, tuple[str, str]] = {
    "stream": (r"include/batchlas/(gpu/(stream|launch_cuda|parameter)|any_matrix|any_csr|flags)\.hh", ""),
    "sycl port": (r"include/batchlas/gpu/(port|launch)_sycl", "stream gpu types"),
    "gpu": (r"include/batchlas/gpu/", "stream sycl_port"),
    "device": (r"include/batchlas/device(/|\.hh)|src/device/", "stream gpu"),
    "op headers": (r"include/batchlas/ops(/|\.hh)", "stream types"),
    "containers": (
        r"include/batchlas/(batchlas|csr|generators|linalg\w*|matrix|storage)\.hh|src/matrix/",
        "stream types op_headers runtime processor",
    ),
    "types": (r"include/batchlas/", "stream"),
    "processor": (r"src/simd/(cores|cpu|pool|team)\.", "types"),
    "simd": (r"src/simd/", "stream gpu device processor"),
    "port drivers": (r"src/runtime/driver_(emulator|sycl)", "stream types gpu runtime"),
    "runtime": (r"src/runtime/", "stream types processor"),
    "kernel interface": (r"src/select/(scratch_)?kernel\.hh", "stream processor"),
    "select": (r"src/select/", "stream types processor runtime kernel_interface"),
    "descriptions": (r"src/descriptions/", "stream types runtime select"),
    "drivers": (r"src/passes/(run\w*|drivers)\.", "processor runtime select passes"),
    "cpu passes": (r"src/passes/cpu", "simd passes"),
    "passes": (r"src/passes/", "stream gpu device processor"),
    "vendor": (r"src/vendor/", "stream gpu device types processor runtime kernel_interface select passes"),
    "verify": (r"src/verify/", "stream types processor runtime"),
    "cases": (
        r"src/cases/|src/ops/\w+/\w+/case\.",
        "stream types processor runtime select op_headers containers verify",
    ),
    "calls": (
        r"src/((ops/\w+/\w+|linalg(/\w+)?)/(call|scratch|kernel_\w+)|c/kernel_\w+)\.hh",
        "stream gpu device kernel_interface passes",
    ),
    "staging": (r"src/ops/\w+/\w+/scaled\.hh", "calls drivers"),
    "gpu kernels": (r"src/(ops/\w+/\w+|linalg(/\w+)?|c)/gpu", "stream gpu device kernel_interface calls passes"),
    "cpu kernels": (
        r"src/(ops/\w+/\w+|linalg(/\w+)?)/cpu",
        "stream gpu device processor simd kernel_interface calls passes cpu_passes",
    ),
    "vendor routines": (
        r"src/ops/\w+/\w+/vendor",
        "stream types processor runtime select vendor calls drivers staging",
    ),
    "linalg": (r"src/linalg/", "stream types processor runtime select op_headers containers passes calls drivers"),
    "c": (r"src/c/", "stream types runtime select descriptions op_headers containers calls drivers linalg"),
    "ops": (
        r"src/ops/",
        "stream types processor runtime kernel_interface select descriptions op_headers calls drivers staging",
    ),
}
KERNEL_LAYERS = {"stream", "gpu", "device", "simd", "passes", "calls", "gpu kernels", "cpu kernels", "kernel interface"}
LIGHT_HEADERS = r"c(std(int|def|lib)|float|limits|string)|type_traits|utility|limits|([ei]mm|arm_)\w+\.h|omp\.h"
VENDOR_HEADERS = r"cublas|cusolver|cusparse|cblas|lapack|mkl|roc(blas|solver|sparse)"
TOOLCHAIN_HEADERS = r"cuda|nvtx|hip/|sycl/"
TOOLCHAIN_WORDS = re.compile(
    r"\b(__CUDA\w*|__device__|__global__|__shared__|threadIdx|blockIdx|(cuda|hip)[A-Z]\w+|sycl(?=::))\b"
)
MAY_NAME_TOOLCHAIN = (
    r"include/batchlas/(gpu/|any_matrix)|src/runtime/driver_(cuda|hip|streams|sycl)|src/vendor/|src/ops/\w+/\w+/vendor"
)
BELOW_OPS = {"stream", "gpu", "types", "processor", "port drivers", "runtime", "kernel interface", "select"}
# Names of ops that the lower layers also use in another sense.
ORDINARY_WORDS = {"cg", "copy", "norm", "transpose", "weigh"}


def layer_of(path: str) -> str | None:
    return next((name for name, (pattern, _) in LAYERS.items() if re.match(pattern, path)), None)


def project_include_fault(path: str, layer: str, header: str) -> str | None:
    if path.startswith("include/") and not header.startswith("batchlas/"):
        return f"a public header may not need {header}, which is not installed"
    target = layer_of(f"include/{header}" if header.startswith("batchlas/") else f"src/{header}")
    if target == layer or (target and target.replace(" ", "_") in LAYERS[layer][1].split()):
        return None
    return f"the layer '{layer}' may not include {header}, which is in '{target}'"


def system_include_fault(path: str, layer: str, header: str) -> str | None:
    if re.match(VENDOR_HEADERS, header):
        return None if layer.startswith("vendor") else f"only vendor files may include <{header}>"
    if re.match(TOOLCHAIN_HEADERS, header):
        return None if re.match(MAY_NAME_TOOLCHAIN, path) else f"only the port and the drivers may include <{header}>"
    if layer in KERNEL_LAYERS and (path.endswith(".hh") or layer.endswith("kernels")):
        return None if re.fullmatch(LIGHT_HEADERS, header) else f"<{header}> is too heavy for kernel files"
    if path.startswith("include/") and "." in header:
        return f"a public header may not need <{header}>"
    return None


def line_faults(path: str, layer: str, code: str, op_names: re.Pattern[str]) -> Iterator[str | None]:
    if include := re.match(r'\s*#\s*include\s*([<"])(.+)[>"]', code):
        bracket, header = include.groups()
        yield (project_include_fault if bracket == '"' else system_include_fault)(path, layer, header)
        return
    if (word := TOOLCHAIN_WORDS.search(code)) and not re.match(MAY_NAME_TOOLCHAIN, path):
        yield f"only the port and the drivers may name {word[0]}"
    if layer in BELOW_OPS and (name := op_names.search(code)):
        yield f"the layer '{layer}' is below the ops, and may not name {name[0]}"


def main() -> int:
    ops = {header.stem for header in (ROOT / "include/batchlas/ops").glob("*.hh")}
    op_names = re.compile(rf"\b({'|'.join(sorted(ops - ORDINARY_WORDS))})\b", re.IGNORECASE)
    files = sorted(file for folder in ("include", "src") for file in (ROOT / folder).rglob("*.[ch][ch]"))
    folders = [f"_{folder.name}_" for folder in ROOT.glob("src/ops/*/*")]
    faults = [f"no folder of src/ops is named for {op}" for op in ops if not any(f"_{op}_" in name for name in folders)]
    for file in files:
        path = file.relative_to(ROOT).as_posix()
        if (layer := layer_of(path)) is None:
            faults.append(f"{path}: is in no layer")
            continue
        for number, line in enumerate(file.read_text(encoding="utf-8").splitlines(), 1):
            found = line_faults(path, layer, line.partition("//")[0], op_names)
            faults += [f"{path}:{number}: {fault}" for fault in found if fault]
    print("\n".join(faults) or f"The layers of {len(files)} files are in order.")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
