"""The examples at a small size. Each checks its own results, and fails if they are off."""

import runpy
import sys
from pathlib import Path

import pytest

from batchlas import linalg
from support import make_kind

FOLDER = Path(__file__).parents[2] / "examples" / "python"
SIZES = {"bands": 31, "mimo": 500, "normals": 400, "roots": 300, "shampoo": 1, "vecchia": 70}


@pytest.fixture(params=["cpu", "cuda"])
def run_example(request, monkeypatch, tmp_path):
    make_kind("torch_" + request.param)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(FOLDER)

    def run(name):
        monkeypatch.setattr(sys, "argv", [name, "--size", str(SIZES[name]), "--device", request.param])
        runpy.run_path(str(FOLDER / f"{name}.py"))

    return run


def test_every_example_is_run():
    assert {path.stem for path in FOLDER.glob("*.py")} == {*SIZES, "race"}


@pytest.mark.parametrize("name", SIZES)
def test_it_passes_its_check_and_reports_a_speed_up(run_example, name, capsys):
    run_example(name)
    assert capsys.readouterr().out.endswith("x\n")
    assert Path(f"{name}.png").exists() == (name in ("bands", "roots"))


@pytest.mark.parametrize("name", SIZES)
def test_its_check_sees_a_wrong_result(run_example, name, monkeypatch):
    def spoil(function):
        return lambda a, *args, **options: function(
            a + 0.01 * a.abs().amax() * a.new_empty(a.shape).uniform_(), *args, **options
        )

    for function in ("cholesky", "eigh", "eigvals", "hermitian_function", "solve"):
        monkeypatch.setattr(linalg, function, spoil(getattr(linalg, function)))
    with pytest.raises(SystemExit, match="That is above"):
        run_example(name)
