"""The programs that write the manual's tables."""

import runpy
from pathlib import Path

import pytest

from batchlas import accuracy

report = runpy.run_path(str(Path(__file__).parents[2] / "scripts" / "report.py"))

OUTPUT = """A card (sm_90); CUDA 13.0
Roof: 3000 GB/s

op    type    n    batch  route                ns   ratio  roof residual  peers, ns
potrf f32     3  7456540  thread           0.0270   66.7x   89%     0.41  potrfBatched 1.80

Targets, for the automatic choice without vendors
op    type orders             ratio target  roof
potrf f32  3 4 8               36.8     20   89%  met
potrf f32  256 512             1.75    1.8   24%  MISSED
syrk  f64  3 4 8               18.4      -   55%  no target
syrk  f64  256 512             1.29      -   56%  no target
1 of 2 bands are met.
"""


def test_the_report_has_a_row_for_each_op_and_type_and_shows_misses():
    lines = report["section"]("gpu", OUTPUT).splitlines()
    assert lines[2:9] == [
        "- A card (sm_90); CUDA 13.0",
        "- Roof: 3000 GB/s",
        "",
        "| Op | Type | n = 3, 4, 8 | 256, 512 |",
        "|---|---|---|---|",
        "| `potrf` | f32 | 36.8 (89%) | **1.75** of 1.8 (24%) |",
        "| `syrk` | f64 | 18.4 (55%) | 1.29 (56%) |",
    ]


def test_the_report_refuses_a_run_that_was_cut_short():
    with pytest.raises(ValueError, match="cut short"):
        report["section"]("gpu", OUTPUT.partition("Targets")[0])


@pytest.mark.parametrize("device", ["gpu", "cpu"])
def test_the_report_replaces_one_section_of_the_manual(device):
    page = (report["ROOT"] / "docs" / "performance.md").read_text(encoding="utf-8")
    changed = report["with_section"](page, device, "NEW")
    before, after = changed.split("\nNEW\n")
    assert page.startswith(before)
    assert page.endswith(after)
    assert f"plots/{device}-speedup.png" in page[len(before) : -len(after)]


def test_the_accuracy_table_has_small_errors_that_grow_in_the_least_value(capsys):
    pytest.importorskip("torch", reason="torch is not installed")
    accuracy.main(["--n", "6"])
    rows = [line.split(" | ") for line in capsys.readouterr().out.splitlines()[2:]]
    errors = [[float(figure) for figure in row[3].split(", ")] for row in rows]
    assert len(errors) == 16
    assert all(0 < residual < 30 and 0 < skew < 30 for residual, skew, _ in errors)
    assert errors[0][2] < 1e-4 < errors[3][2]


def test_the_accuracy_table_needs_a_condition_number(capsys):
    with pytest.raises(SystemExit):
        accuracy.main(["--n", "1"])
    assert "at least 2" in capsys.readouterr().err
