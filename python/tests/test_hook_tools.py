"""The tables of the hooks' speeds, the program that measures them, and the examples of unchanged programs."""

import importlib
import math
import os
from pathlib import Path

import pytest

from batchlas._hooks import speeds
from batchlas.benchmark import hooks
from support import make_kind, run_python

EXAMPLES = Path(__file__).parents[2] / "examples" / "unchanged"


@pytest.mark.parametrize("path", sorted(speeds.BUILT_IN.glob("*.speeds")), ids=lambda path: path.name)
def test_a_table_has_a_row_for_every_entry(path):
    framework = path.name.partition(".")[0]
    pytest.importorskip(framework, reason=f"{framework} is not installed")
    entries = importlib.import_module(f"batchlas._hooks.{framework}_entries").ENTRIES
    variants = {(op, light) for op, entry in entries.items() for light in (False, entry.has_light)}
    if path.name == "jax.cuda.speeds":  # JAX has no kernels to race there.
        variants -= {("schur", False), ("hessenberg", False)}
    assert {(op, light) for op, light, dtype in speeds.read(path) if dtype == "float32"} == variants


@pytest.mark.parametrize(("framework", "op"), [("torch", "geqrf"), ("jax", "cholesky")])
def test_the_table_follows_the_times(framework, op, tmp_path, monkeypatch):
    """Each call runs, but its time is made up. Ours wins from the second batch at order 4, and never at order 16."""
    make_kind(f"{framework}_cpu")
    report = importlib.import_module(f"batchlas.{framework}").report
    times, taken = iter([1, 1, 2, 2, 1, 0.5]), []

    def seconds(run, limit):
        run(1)
        taken.append(op in report().taken)
        return next(times)

    monkeypatch.setattr(hooks, "_seconds", seconds)
    monkeypatch.setattr(hooks, "_MOST_ENTRIES", 16 * 16)
    speeds.write(tmp_path / speeds.file_name(framework, "cpu"), [], {("kept", True, "float64"): [1] * 8})
    hooks.main([framework, "cpu", "--out", str(tmp_path), "--ops", op, "--type", "float32", "--limit", "9"])
    assert taken == [False, False, True, True, False, True]
    rows = speeds.read(tmp_path / speeds.file_name(framework, "cpu"))
    assert rows.pop((op, False, "float32")) == [4, *[math.inf] * 7]
    assert rows.pop(("kept", True, "float64")) == [1] * 8 and not rows


@pytest.mark.skipif(not os.environ.get("BATCHLAS_TEST_ALL"), reason="needs BATCHLAS_TEST_ALL")
@pytest.mark.parametrize("device", ["cpu", "cuda"])
@pytest.mark.parametrize(
    ("program", "framework", "library", "size"),
    [("gp_fit", "torch", "gpytorch", 64), ("ransac", "torch", "kornia", 4096), ("sampler", "jax", "numpyro", 64)],
)
def test_an_unchanged_program_gets_the_same_results(program, framework, library, size, device):
    pytest.importorskip(library, reason=f"{library} is not installed")
    make_kind(f"{framework}_{device}")
    code = f"import sys; sys.path.insert(0, {str(EXAMPLES)!r}); import compare; compare.main()"
    printed = run_python(code, program, "--size", size, "--device", device).stdout
    assert " taken\n" in printed and printed.endswith("x\n")
