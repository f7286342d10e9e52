"""The manual's Python. Each block runs with the names that its page's first block leaves."""

import re
from pathlib import Path

import numpy as np
import pytest

from support import need_gpu

ROOT = Path(__file__).parents[2]
PAGES = {
    page.stem: re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
}


@pytest.mark.parametrize(("page", "index"), [(page, index) for page in PAGES for index in range(len(PAGES[page]))])
def test_the_block_runs(page, index, monkeypatch, tmp_path):
    code = PAGES[page][index]
    for word, module in {"torch": "torch", "dask": "dask.array", "progress=True": "tqdm"}.items():
        if word in code:
            pytest.importorskip(module, reason=f"{module} is not installed")
    if 'device="gpu"' in code:
        need_gpu()
    monkeypatch.chdir(tmp_path)
    np.save("stack.npy", np.ones((5, 3, 3)))
    names = {}
    for block in dict.fromkeys([PAGES[page][0], code]):
        exec(block, names)
    assert "bl" in names
