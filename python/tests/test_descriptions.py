"""What ``batchlas.ops`` takes from the ops' descriptions."""

import inspect
import runpy
from pathlib import Path

import numpy as np
import pytest

from batchlas import _core, ops

ROOT = Path(__file__).parents[2]


def test_every_header_has_its_function():
    assert ops.__all__ == sorted(header.stem for header in (ROOT / "include/batchlas/ops").glob("*.hh"))
    assert all(getattr(ops, name).__doc__.strip() for name in ops.__all__)


def test_a_function_has_the_types_defaults_and_comments_of_its_header():
    parameters = inspect.signature(ops.gemv).parameters
    assert list(parameters)[:7] == ["a", "x", "y", "alpha", "beta", "transA", "out"]
    assert [(parameters[name].annotation, parameters[name].default) for name in ("alpha", "beta", "transA")] == [
        (complex, 1),
        (complex, 0),
        (str, "N"),
    ]
    lines = inspect.getdoc(ops.gemv).splitlines()
    assert lines[0].startswith("y = alpha op(A) x + beta y for each item.")
    assert "transA: 'N' or 'NoTrans', 'T' or 'Trans', 'C' or 'ConjTrans'" in lines
    assert "out: A vector that takes the result, and y is left alone." in lines


def test_an_integer_beyond_64_bits_is_refused_by_name():
    with pytest.raises(TypeError, match=r"stebz: first .* out of range"):
        ops.stebz(np.ones(2), np.ones(1), np.empty(1), first=1 << 70)


def test_the_build_stops_if_a_header_names_an_operand_otherwise():
    writer = runpy.run_path(str(ROOT / "python/src/write_ops.py"))
    operands = [writer["Parameter"](*operand) for operand in _core.describe_ops()["det"][0]]
    header = (ROOT / "include/batchlas/ops/det.hh").read_text(encoding="utf-8")
    assert writer["comment_of_op"]("det", operands, header).startswith("The determinant of each item")
    with pytest.raises(SystemExit, match="det: its description has the operand 'dets'"):
        writer["comment_of_op"]("det", operands, header.replace(" dets,", " results,"))
