"""Vendor libraries are loaded late, and the package works without them."""

import _ctypes
import shutil
import subprocess

import pytest

from batchlas import _core
from support import need_gpu, run_python

MAPPED = """
def mapped(word):
    with open("/proc/self/maps") as maps:
        return {line.split()[-1] for line in maps if word in line}
"""


@pytest.fixture
def lapack():
    if "OpenBLAS" not in _core.vendor_libraries():
        pytest.skip("needs a build with OpenBLAS")


@pytest.mark.usefixtures("lapack")
def test_a_library_is_loaded_by_the_first_call_that_wants_it():
    code = """
import numpy as np, batchlas as bl
bl.linalg.inv(np.eye(3))
assert not mapped("liblapacke") | mapped("libcublas") | mapped("libcusolver") | mapped("libcusparse")
with bl.pin(potrf="vendor"):
    assert (bl.linalg.cholesky(4 * np.eye(3)) == 2 * np.eye(3)).all()
assert mapped("liblapacke") and not mapped("libcublas")
"""
    run_python(MAPPED + code)


@pytest.mark.usefixtures("lapack")
@pytest.mark.parametrize(("is_library", "cause"), [(False, "could not be loaded"), (True, "lacks")])
def test_a_library_that_is_unfit_only_removes_its_family(tmp_path, is_library, cause):
    for name in ("libopenblas.so.0", "liblapacke.so.3"):
        shutil.copy(_ctypes.__file__ if is_library else __file__, tmp_path / name)
    code = """
import numpy as np, batchlas as bl
a = np.random.default_rng(0).random((700, 700))
with bl.pin(syev="vendor"):
    assert np.allclose(bl.linalg.eigvalsh(a + a.T), np.linalg.eigvalsh(a + a.T))
bl.show_config()
"""
    (line,) = (x for x in run_python(code, LD_LIBRARY_PATH=str(tmp_path)).stdout.splitlines() if "LAPACK" in x)
    assert "LAPACK is not used" in line
    assert cause in line


@pytest.mark.parametrize("first", ["torch", "batchlas"])
def test_pytorch_gets_its_own_cublas_whichever_comes_first(first):
    need_gpu()
    pytest.importorskip("torch")
    code = f"""
import {first}
import numpy as np, batchlas as bl
with bl.pin(gemm="vendor"):
    assert (bl.linalg.matmul(np.eye(3), np.eye(3), device="gpu") == np.eye(3)).all()
import torch
assert torch.eye(3, device="cuda").matmul(torch.eye(3, device="cuda")).trace() == 3
print(mapped("libcublas.so"))
"""
    alone = run_python(MAPPED + "import torch; print(mapped('libcublas.so'))").stdout
    assert run_python(MAPPED + code).stdout == alone


def test_an_old_driver_is_named_with_its_remedy(tmp_path):
    if not _core.gpu_backend().startswith("CUDA") or (compiler := shutil.which("cc")) is None:
        pytest.skip("needs a build with CUDA, and a C compiler")
    (tmp_path / "driver.c").write_text("int cuDriverGetVersion(int* version) { *version = 11040; return 0; }")
    subprocess.run([compiler, "-shared", "-fPIC", "driver.c", "-o", "libcuda.so.1"], cwd=tmp_path, check=True)
    code = """
import pytest, batchlas as bl
cause = "the NVIDIA driver is for CUDA 11.4.*update the driver"
with pytest.warns(RuntimeWarning, match=cause):
    assert [device.name for device in bl.devices()] == ["cpu"]
with pytest.raises(ValueError, match=cause):
    bl.linalg.inv([[2.0]], device="gpu")
assert bl.linalg.inv([[2.0]]) == 0.5
"""
    run_python(code, LD_LIBRARY_PATH=str(tmp_path))
