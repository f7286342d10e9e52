"""Settings, threads, forks, memory and the package itself."""

import importlib.resources
import pickle
import sys
import threading
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import batchlas
from batchlas import linalg
from batchlas._core import functions
from batchlas._frameworks import INFO, Job
from support import assert_close, assert_eigenpairs, invertible, positive, random, run_python


def test_the_package_is_typed_and_imports_no_other_framework():
    assert importlib.resources.files("batchlas").joinpath("py.typed").is_file()
    run_python("import sys, batchlas; assert not {'torch', 'cupy', 'jax', 'scipy', 'matplotlib'} & set(sys.modules)")


@pytest.mark.parametrize(
    ("stored", "expected"),
    [
        (b"cbatchlas._spectra\nEighResult\nK\x01K\x02\x86\x81.", linalg.EighResult(1, 2)),
        (b"cbatchlas._factors\nQRResult\nK\x01K\x02\x86\x81.", linalg.QRResult(1, 2)),
        (b"cbatchlas._singular\nSVDResult\nK\x01K\x02K\x03\x87\x81.", linalg.SVDResult(1, 2, 3)),
        (b"cbatchlas._errors\nLinAlgError\nVm\n\x85R.", linalg.LinAlgError("m")),
        (b"cbatchlas._config\nDevice\n.", batchlas.Device),
    ],
)
def test_pickles_of_the_first_version_load_and_new_ones_name_no_private_module(stored, expected):
    assert run_python(f"import pickle; print(repr(pickle.loads({stored!r})))").stdout.strip() == repr(expected)
    assert b"batchlas._" not in pickle.dumps(expected) and b"linalg._" not in pickle.dumps(expected)


def test_devices_and_show_config(capsys):
    cpu = batchlas.devices()[0]
    assert (str(cpu), cpu.backend) == ("cpu", "cpu") and cpu.compute_units > 0
    assert linalg.det(np.eye(2), device=cpu) == linalg.det(np.eye(2), device=" CPU ") == 1
    batchlas.show_config()
    text = capsys.readouterr().out
    assert all(part in text for part in (batchlas.__version__, "syev", cpu.model))


def test_pins_choose_the_route_and_nest():
    code = """
import numpy, batchlas
with batchlas.pin(syev="jacobi"):
    batchlas.linalg.eigh(numpy.eye(3))
    with batchlas.pin(syev=" QL "):
        batchlas.linalg.eigh(numpy.eye(3))
    batchlas.ops.syev(numpy.eye(3), numpy.empty(3))
batchlas.linalg.eigh(numpy.eye(3))
"""
    trace = [line for line in run_python(code, BATCHLAS_SELECT_TRACE="1").stderr.splitlines() if "->" in line]
    assert ["-> jacobi" in line for line in trace[:3]] == [True, False, True]
    assert ["pinned" in line for line in trace] == [True, True, True, False]


def test_a_bad_pin_raises_and_binds_only_its_block_and_thread(kind):
    a = kind.put(positive((2,), 3))
    with batchlas.pin(syev="nonsense"), ThreadPoolExecutor(1) as pool:
        with pytest.raises(ValueError, match="'nonsense' is not a route .* jacobi"):
            linalg.eigh(a)
        elsewhere = pool.submit(linalg.eigvalsh, a).result()
    np.testing.assert_array_equal(kind.get(linalg.eigvalsh(a)), kind.get(elsewhere))


def test_reload_settings(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("BATCHLAS_POTRF_ROUTE", "nonsense")
        batchlas.reload_settings()
    try:
        with pytest.raises(ValueError, match="'nonsense' is not a route"):
            linalg.cholesky(np.eye(2))
    finally:
        batchlas.reload_settings()
    assert linalg.cholesky([[4.0]]).tolist() == [[2]]


def test_reproducible_bits_do_not_depend_on_the_batch(mutable_kind):
    a = mutable_kind.put(positive((3000,), 7, np.float32))
    with batchlas.reproducible():
        together, alone = linalg.eigh(a).eigenvectors[1234], linalg.eigh(a[1234]).eigenvectors
    np.testing.assert_array_equal(mutable_kind.get(together), mutable_kind.get(alone))


def test_reproducible_takes_no_text():
    with pytest.raises(TypeError, match="enabled is 'false'"):
        batchlas.reproducible("false")


def test_calls_from_several_threads(mutable_kind):
    def work(seed):
        a = positive((40,), 2 + seed % 9, seed=seed)
        assert_eigenpairs(a, *map(mutable_kind.get, linalg.eigh(mutable_kind.put(a))))

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(work, range(60)))


def test_the_gil_is_released_during_a_call():
    a, w, started = np.tile(positive((1,), 48), (2000, 1, 1)), np.full((2000, 48), -1.0), threading.Event()

    def work():
        started.set()
        batchlas.ops.syev(a, w, jobz="N")

    thread = threading.Thread(target=work)
    thread.start()
    started.wait()
    seen = set()
    while thread.is_alive():
        # A list of Python's keeps the GIL throughout, as NumPy's reductions do not.
        seen.add(sum(value > 0 for value in w[:, 0].tolist()))
        time.sleep(1e-4)
    assert seen - {0, 2000}


@pytest.mark.parametrize("view", [lambda a: a, lambda a: a.mT, lambda a: a[::-1, ::-1, ::-1, ::-1]])
def test_a_strided_stack_is_not_copied(view):
    a = view(positive((50, 40), 8))
    with batchlas.pin(potrf="native"):
        tracemalloc.start()
        linalg.cholesky(a)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert a.nbytes < peak < 1.1 * a.nbytes


@pytest.mark.parametrize(("of_a", "of_b"), [((20, 1), (20, 50)), ((50,), (21, 50)), ((3, 1, 4), (3, 90, 1))])
def test_a_partly_shared_matrix_is_not_held_for_each_item(of_a, of_b):
    a, b = invertible(of_a, 100), random((*of_b, 100, 1))
    with batchlas.pin(gesv="native"):
        tracemalloc.start()
        x = linalg.solve(a, b)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 20e6  # For each item it would be over 80e6.
        assert_close(x, np.linalg.inv(a) @ b)
        a[-1] = 0
        with pytest.raises(batchlas.LinAlgError) as failed:
            linalg.solve(a, b)
    np.testing.assert_array_equal(failed.value.info != 0, np.broadcast_to(~a.any((-1, -2)), x.shape[:-2]))


def test_calls_keep_no_reference_to_their_arrays():
    a = positive((3,), 4)
    before = sys.getrefcount(a)
    result = linalg.cholesky(a)
    with pytest.raises(ValueError, match="pinned|route"), batchlas.pin(potrf="nonsense"):
        linalg.cholesky(a)
    assert (sys.getrefcount(a), result.base) == (before, None)


def test_host_arrays_go_through_the_librarys_own_memory():
    a, b = invertible((2, 1), 4)[..., ::-1], random((3, 4, 2))
    job = Job(functions.solve_general, (), (2, 3), (((4, 2), a.dtype), INFO))
    x, info = batchlas._runtime._streaming.run_through("cpu", job, (a, b))
    assert_close(x, np.linalg.solve(a, b))
    assert info.tolist() == [[0] * 3] * 2
