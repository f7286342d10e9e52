"""``python -m batchlas.benchmark``, on operands too small for its times to mean anything."""

import csv

import numpy as np
import pytest

from batchlas import benchmark, linalg
from batchlas.benchmark import cells, checks, drawn, operands
from batchlas.benchmark.functions import FUNCTIONS, results_of

SMALL = ["--device", "cpu", "--mib", "1", "--repeats", "1"]


def test_the_ladder_times_each_of_its_functions(capsys):
    benchmark.main([*SMALL, "--n", "24", "--type", "C64"])
    rows = [line.split() for line in capsys.readouterr().out.splitlines() if " c64 " in line]
    assert " ".join(row[0] for row in rows) == "matmul cholesky solve inv lu_factor qr eigh eigvalsh svd"
    assert all(float(row[4]) > 0 for row in rows)


def test_a_seed_fixes_the_cells_and_they_cover_the_range():
    within = cells.Range(list(FUNCTIONS.values()), list(cells.TYPES), ["numpy", "torch"], 4096, 256 << 20, False)
    first, again, other = ([cells.draw(within, seed, number) for number in range(2000)] for seed in (1, 1, 2))
    assert first == again != other
    assert {cell.function.name for cell in first} == {name for name in linalg.__all__ if name.islower()}
    assert {cell.layout for cell in first} == {"rows", "columns", "sliced", "ragged", "padded"}
    assert {cell.shared for cell in first} == {"", "a", "b", "a in part"}
    assert {(cell.gradient, cell.busy) for cell in first} == {
        (gradient, busy) for gradient in (False, True) for busy in ("", "product", "process")
    }
    assert max(cell.items for cell in first) > 2e6 and max(cell.cols for cell in first) > 3000
    assert max(cell.rows for cell in first) > 50_000 and max(cell.sides for cell in first) > 900


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(drawn, "_SPINNING", 0)


@pytest.mark.parametrize(("libraries", "count"), [(["numpy", "torch"], 80), (["jax"], 8)])
def test_drawn_cells_are_right_and_come_worst_first(libraries, count, capsys, tmp_path):
    for library in libraries:
        pytest.importorskip(library)
    drawing = ["--seed", "3", "--cells", str(count), "--n", "12", "--libraries", *libraries]
    benchmark.main([*SMALL, *drawing, "--csv", str(tmp_path / "cells.csv")])
    ratios = [float(line.split()[0]) for line in capsys.readouterr().out.splitlines()[5:-2]]
    assert len(ratios) >= 0.8 * count and ratios == sorted(ratios)
    with (tmp_path / "cells.csv").open() as table:
        header, *rows = csv.reader(table)
    assert header[:8] == ["op", "type", "n", "batch", "route", "ns", "peer", "peer_ns"] and len(rows) == count


def test_a_wrong_result_has_no_time(monkeypatch, capsys):
    monkeypatch.setattr(linalg, "solve", lambda a, b, solve=linalg.solve, **how: 1.001 * solve(a, b, **how))
    with pytest.raises(SystemExit, match="wrong"):
        benchmark.main(
            [*SMALL, "--seed", "1", "--cells", "3", "--n", "9", "--functions", "solve", "--libraries", "numpy"]
        )
    assert capsys.readouterr().out.count("WRONG: solve") == 3


def test_a_call_that_raises_is_reported_and_the_others_run(monkeypatch, capsys):
    monkeypatch.setattr(linalg, "inv", lambda a, **_: 1 / 0)
    drawing = ["--seed", "1", "2", "--cells", "4", "--n", "9", "--functions", "inv", "det", "--libraries", "numpy"]
    with pytest.raises(SystemExit, match="raised"):
        benchmark.main([*SMALL, *drawing])
    out = capsys.readouterr().out
    raised = out.count("RAISED ZeroDivisionError (division by zero): inv")
    assert 0 < raised < 8 and out.count("numpy  det") == 8 - raised
    assert out.count("\nSeed ") == 2


@pytest.mark.parametrize("recomputed", [0, 256])
@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_check_sees_one_wrong_entry_in_any_result(name, recomputed, monkeypatch):
    monkeypatch.setattr(checks, "_LARGEST_RECOMPUTED", recomputed)
    function = FUNCTIONS[name]
    for rows, cols in [(7, 7), (9, 5), (5, 9)][: 3 if function.matrix in ("any", "full rank") else 1]:
        type_name = "f64" if function.matrix == "tridiagonal" else "c128"
        shape = (9, 6) if function.matrix == "chain" else (rows, cols)
        cell = cells.Cell(function, type_name, *shape, 3, (1,), "numpy", "rows", "", False, "")
        given = [stack[0] for stack in operands.distinct_items(cell)]
        results = [np.array(x) for x in results_of(function.spelling("batchlas")(linalg, *given))]
        assert checks.holds(function.check, given, results)
        for result in results:
            step = 1 if result.dtype.kind == "i" else 1e-6
            result.flat[0] += step
            assert not checks.holds(function.check, given, results)
            result.flat[0] -= step
