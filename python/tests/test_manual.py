"""The manual's Python. A page's blocks run in order, and a comment after a `print` is what it must print."""

import re
from pathlib import Path

import pytest

import batchlas

ROOT = Path(__file__).parents[2]
BLOCKS = {
    page.stem: blocks
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
    if (blocks := re.findall(r"(?ms)^```python\n(.*?)^```", page.read_text(encoding="utf-8")))
}


@pytest.mark.parametrize("page", BLOCKS)
def test_the_blocks_run_and_print_what_they_say(page, monkeypatch, tmp_path, capsys, request):
    for module in re.findall(r"(?m)^import (\w+)", "".join(BLOCKS[page])):
        pytest.importorskip(module, reason=f"{module} is not installed")
    if "import batchlas.torch" in "".join(BLOCKS[page]):
        request.addfinalizer(pytest.importorskip("batchlas.torch").disable)
    monkeypatch.chdir(tmp_path)
    names = {}
    for code in BLOCKS[page]:
        if len(batchlas.devices()) == 1:
            code = code.replace('device="gpu"', 'device="cpu"').replace("torch.cuda.is_available()", "False")
        exec(code, names)
        printed = capsys.readouterr().out.splitlines()
        if expected := re.findall(r"(?m)^ *print\(.*\)  # (.*)$", code):
            assert printed == expected, code
    assert (names.get("bl") or names["batchlas"]) is batchlas
