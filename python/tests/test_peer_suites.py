"""NumPy's and SciPy's own tests, from their installed packages, with our functions in place of theirs.

By default it runs a sample of them, and with BATCHLAS_TEST_ALL all of them. peers/standing_in.py says how they count.
"""

import json
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

SCIPY_FILES = "basic", "batch", "decomp", "decomp_cholesky", "decomp_ldl", "decomp_lu", "decomp_polar"
SCIPY_FILES += "matfuncs", "solvers"
SUITES = {
    "numpy": ("batchlas.linalg", ("linalg", "regression", "deprecations"), 0.98),
    "scipy": ("batchlas.scipy.linalg", SCIPY_FILES, 0.95),
    "scipy.sparse": ("batchlas.sparse", ("iterative",), 0.95),
}
SAMPLE = 7


def run_suite(ours, peer, files, every, folder):
    module = "scipy.sparse.linalg._isolve" if peer == "scipy.sparse" else f"{peer}.linalg"
    tests = Path(pytest.importorskip(module, reason=f"{peer} is not installed").__file__).parent / "tests"
    path = [str(Path(__file__).parent / "peers"), *filter(None, [os.environ.get("PYTHONPATH")])]
    settings = {"STAND_IN": f"{ours} {module}", "STAND_IN_EVERY": str(every), "PYTHONPATH": os.pathsep.join(path)}
    command = [sys.executable, "-B", "-m", "pytest", "-q", "--tb=line", "-p", "standing_in", "-p", "no:cacheprovider"]
    command += [str(file) for name in files if (file := tests / f"test_{name}.py").exists()]
    report = folder / "report.json"
    # Some tests want an item to have the same bits alone and in a stack.
    environment = os.environ | settings | {"STAND_IN_REPORT": str(report), "BATCHLAS_REPRODUCIBLE": "1"}
    ended = subprocess.run(command, env=environment, cwd=folder, capture_output=True, text=True, timeout=1800)
    assert ended.returncode in (0, 1), ended.stdout[-3000:] + ended.stderr[-3000:]
    return json.loads(report.read_text())


@pytest.mark.parametrize("peer", SUITES)
def test_a_peer_s_own_tests_pass(peer, tmp_path):
    (ours, files, share), is_whole = SUITES[peer], bool(os.environ.get("BATCHLAS_TEST_ALL"))
    report = run_suite(ours, peer, files, 1 if is_whole else SAMPLE, tmp_path)
    failures = Counter(test.split("::", 1)[1].partition("[")[0] for test in report["failed"])
    print(f"{report['count'] - len(report['failed'])} of {report['count']} pass; these do not: {dict(failures)}")
    assert report["wrong"] == []
    assert report["count"] > 200 / (1 if is_whole else SAMPLE)
    # A sample may hold a few more than its share of the failures.
    assert len(report["failed"]) <= (1 - share) * report["count"] + (0 if is_whole else 2), failures
