#!/usr/bin/env python3
"""Times cuSolverDx's factorisations on the batches that `batchlas bench` uses, and prints nanoseconds for each item.

cuSolverDx has only device functions, so each problem is linked into a kernel that copies its items into shared memory
and back. `build` does that without a GPU, and needs `libmathdx.so.0` from the package nvidia-libmathdx-cu13 on the
library path. `time` needs CuPy, and reports the fastest kernel of each problem that gives right results.
"""

import argparse
import ctypes
import itertools
import statistics
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

# cuSolverDx's number for each function, and its arguments.
OPS = {
    "potrf": (2, "a, info"),
    "posv": (11, "a, b, info"),
    "getrf": (5, "a, pivots, info"),
    "gesv": (13, "a, pivots, b, info"),
    "geqrf": (7, "a, b"),
}
TYPES = {"f32": ("float", 5, 4), "f64": ("double", 6, 8)}
KERNEL = """
extern "C" __device__ void solver(PARAMETERS);
extern "C" __global__ void __launch_bounds__(THREADS) race(T* matrices, T* sides, int* integers) {
  extern __shared__ __align__(16) T a[];
  T* b = a + LD * N;
  int* pivots = (int*)(b + N);
  int* info = pivots + N;
  T* matrix = matrices + (size_t)blockIdx.x * N * N;
  for (int at = threadIdx.x; at < N * N; at += THREADS) {
    if (TRIANGLE && at % N < at / N) continue;
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(
        (unsigned)__cvta_generic_to_shared(a + at % N + at / N * LD)), "l"(matrix + at), "n"(sizeof(T)));
  }
  for (int at = threadIdx.x; SOLVES && at < N; at += THREADS) b[at] = sides[blockIdx.x * N + at];
  asm volatile("cp.async.wait_all;" ::: "memory");
  __syncthreads();
  solver(ARGUMENTS);
  __syncthreads();
#pragma unroll 4
  for (int at = threadIdx.x; at < N * N; at += THREADS) {
    if (!TRIANGLE || at % N >= at / N) matrix[at] = a[at % N + at / N * LD];
  }
  for (int at = threadIdx.x; at < N; at += THREADS) {
    if (VECTOR) sides[blockIdx.x * N + at] = b[at];
    if (PIVOTS) integers[blockIdx.x * N + at] = pivots[at];
  }
}
"""


def call(function: Any, *arguments: Any) -> None:
    if (status := function(*arguments)) != 0:
        raise RuntimeError(f"{function.__name__} failed with the status {status}")


def fetch(get_size: Any, get: Any, handle: Any, *, sized: bool = False) -> bytes:
    size = ctypes.c_size_t()
    call(get_size, handle, ctypes.byref(size))
    data = ctypes.create_string_buffer(size.value)
    call(get, handle, *([size] if sized else []), data)
    return data.raw


def strings(words: Sequence[str]) -> tuple[int, Any]:
    return len(words), (ctypes.c_char_p * len(words))(*[word.encode() for word in words])


def solver_code(op: str, dtype: str, n: int, threads: int, sm: int) -> tuple[list[bytes], int]:
    """The device function, and its threads. With 0 threads, it takes the number that the library suggests."""
    mathdx = ctypes.CDLL("libmathdx.so.0")
    solver, code = ctypes.c_longlong(), ctypes.c_longlong()

    def define(operator: int, *values: int) -> None:
        if len(values) == 1:
            call(mathdx.cusolverdxSetOperatorInt64, solver, operator, ctypes.c_longlong(values[0]))
        else:
            array = (ctypes.c_longlong * len(values))(*values)
            call(mathdx.cusolverdxSetOperatorInt64s, solver, operator, ctypes.c_size_t(len(values)), array)

    call(mathdx.cusolverdxCreateDescriptor, ctypes.byref(solver))
    size, real, precision, target, execution, block, api, function, triangle, ld = 0, 1, 2, 3, 4, 5, 6, 7, 9, 13
    define(size, n, n, *([1] if op.endswith("sv") else []))
    define(ld, n | 1, n)
    for operator, value in {real: 0, precision: TYPES[dtype][1], target: 10 * sm, execution: 1, api: 0}.items():
        define(operator, value)
    define(function, OPS[op][0])
    if op.startswith("po"):
        define(triangle, 1)
    if threads == 0:
        suggested = (ctypes.c_longlong * 3)()
        call(mathdx.cusolverdxGetTraitInt64s, solver, 5, ctypes.c_size_t(3), suggested)
        return solver_code(op, dtype, n, suggested[0], sm)
    define(block, threads, 1, 1)
    call(mathdx.cusolverdxSetOptionStr, solver, 0, b"solver")
    call(mathdx.commondxCreateCode, ctypes.byref(code))
    call(mathdx.commondxSetCodeOptionInt64, code, 1, ctypes.c_longlong(10 * sm))
    call(mathdx.cusolverdxFinalizeCode, code, solver)
    return [
        fetch(mathdx.commondxGetCodeLTOIRSize, mathdx.commondxGetCodeLTOIR, code, sized=True),
        fetch(mathdx.cusolverdxGetUniversalFATBINSize, mathdx.cusolverdxGetUniversalFATBIN, solver, sized=True),
    ], threads


def build(folder: Path, sm: int, op: str, dtype: str, n: int, threads: int) -> None:
    inputs, threads = solver_code(op, dtype, n, threads, sm)
    names = OPS[op][1].split(", ")
    macros = {
        "T": TYPES[dtype][0],
        "N": n,
        "LD": n | 1,
        "THREADS": threads,
        "TRIANGLE": int(op.startswith("po")),
        "SOLVES": int(op.endswith("sv")),
        "VECTOR": int("b" in names),
        "PIVOTS": int("pivots" in names),
        "ARGUMENTS": OPS[op][1],
        "PARAMETERS": ", ".join("T*" if name in "ab" else "int*" for name in names),
    }
    source = "".join(f"#define {name} {value}\n" for name, value in macros.items()) + KERNEL
    nvrtc, linker = ctypes.CDLL("libnvrtc.so.13"), ctypes.CDLL("libnvJitLink.so.13")
    program, link = ctypes.c_void_p(), ctypes.c_void_p()
    call(nvrtc.nvrtcCreateProgram, ctypes.byref(program), source.encode(), b"race.cu", 0, None, None)
    call(nvrtc.nvrtcCompileProgram, program, *strings([f"-arch=sm_{sm}", "-dlto", "-rdc=true"]))
    inputs.append(fetch(nvrtc.nvrtcGetLTOIRSize, nvrtc.nvrtcGetLTOIR, program))
    call(linker.nvJitLinkCreate, ctypes.byref(link), *strings([f"-arch=sm_{sm}", "-lto"]))
    any_kind = 10
    for data in filter(None, inputs):
        call(linker.nvJitLinkAddData, link, any_kind, data, ctypes.c_size_t(len(data)), b"input")
    call(linker.nvJitLinkComplete, link)
    cubin = fetch(linker.nvJitLinkGetLinkedCubinSize, linker.nvJitLinkGetLinkedCubin, link)
    (folder / f"{op}-{dtype}-{n}-{threads}.cubin").write_bytes(cubin)


def is_right(op: str, a: Any, b: Any, factors: Any, x: Any) -> bool:
    """Checks one item, whose matrices are NumPy's views of column-major memory."""
    import numpy as np

    if op.endswith("sv"):
        return bool(np.abs(a.T @ x - b).max() < 1e-3 * np.abs(x).max() * np.abs(a).max())
    power = 2 if op == "potrf" else 1
    return bool(abs(power * np.log(np.abs(factors.diagonal())).sum() - np.linalg.slogdet(a)[1]) < 1e-2)


def time_all(folder: Path, mib: int) -> None:
    import cupy as cp
    import numpy as np

    random = np.random.default_rng(0)
    print("op,type,n,threads,ns")
    for problem, paths in itertools.groupby(sorted(folder.glob("*.cubin")), lambda path: path.stem.split("-")[:3]):
        op, dtype, n = problem[0], problem[1], int(problem[2])
        size = TYPES[dtype][2]
        distinct = 16
        batch = (mib << 20) // (n * n * size * distinct) * distinct
        a = random.uniform(-1, 1, (distinct, n, n))
        a = (a @ a.transpose(0, 2, 1) + np.eye(n) if op.startswith("po") else a).astype(f"f{size}")
        b = random.uniform(-1, 1, (batch, n)).astype(a.dtype)
        given = cp.asarray(a[np.arange(distinct * 16) % distinct])
        matrices, integers = cp.empty((batch, n, n), a.dtype), cp.empty((batch, n), "i4")
        timings = []
        for path in paths:
            threads = int(path.stem.split("-")[3])
            kernel = cp.RawModule(path=str(path)).get_function("race")
            kernel.max_dynamic_shared_size_bytes = shared = ((n | 1) + 1) * n * size + 4 * (n + 1)
            times = []
            for _ in range(3):
                for first in range(0, batch, len(given)):
                    part = matrices[first : first + len(given)]
                    part.data.copy_from_device_async(given.data, part.nbytes)
                sides, start, end = cp.asarray(b), cp.cuda.Event(), cp.cuda.Event()
                start.record()
                kernel((batch,), (threads,), (matrices, sides, integers), shared_mem=shared)
                end.record()
                end.synchronize()
                times.append(cp.cuda.get_elapsed_time(start, end) * 1e6 / batch)
            if is_right(op, a[-1], b[-1], matrices[-1].get(), sides[-1].get()):
                timings.append((statistics.median(times), threads))
        ns, threads = min(timings, default=(float("nan"), 0))
        print(f"{op},{dtype},{n},{threads},{ns:.1f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("step", choices=["build", "time"])
    parser.add_argument("folder", type=Path, help="where the kernels are kept")
    parser.add_argument("--n", type=int, nargs="+", default=[33, 48, 64, 96, 128])
    parser.add_argument(
        "--threads", type=int, nargs="+", default=[0, 32, 64, 128, 256], help="0 is the library's choice"
    )
    parser.add_argument("--sm", type=int, default=90)
    parser.add_argument("--jobs", type=int, help="kernels to build at once")
    parser.add_argument("--mib", type=int, default=256)
    options = parser.parse_args()
    if options.step == "time":
        return time_all(options.folder, options.mib)
    options.folder.mkdir(parents=True, exist_ok=True)
    with ProcessPoolExecutor(options.jobs) as pool:
        problems = itertools.product(options.threads, OPS, TYPES, options.n)
        jobs = [pool.submit(build, options.folder, options.sm, op, t, n, threads) for threads, op, t, n in problems]
        for job in jobs:
            job.result()
    return None


if __name__ == "__main__":
    main()
