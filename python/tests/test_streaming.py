"""Host arrays through a device in chunks."""

import os
import signal
import threading

import numpy as np
import pytest

import batchlas
from batchlas import _core, linalg
from support import assert_close, assert_eigenpairs, invertible, positive, random


@pytest.fixture(params=[device.name for device in batchlas.devices()])
def device(request):
    return request.param


def test_a_memory_mapped_stack_stays_within_the_limit(device, tmp_path, monkeypatch):
    np.save(tmp_path / "stack.npy", positive((7, 23), 5))
    a, reports, live, peaks, make = np.load(tmp_path / "stack.npy", mmap_mode="r"), [], {}, [], _core.DeviceArray

    class Counted(make):
        def __init__(self, device, shape, dtype, placeholder=False, stream=0):
            super().__init__(device, shape, dtype, placeholder, stream)
            live[id(self)] = 0 if placeholder else np.prod(shape) * np.dtype(dtype).itemsize
            peaks.append(sum(list(live.values())))

        def __del__(self):
            del live[id(self)]

    monkeypatch.setattr(_core, "DeviceArray", Counted)
    with batchlas.streaming(memory_limit=2e4, progress=lambda *report: reports.append(report)):
        assert_eigenpairs(np.array(a), *linalg.eigh(a, device=device))
    assert 0 < max(peaks) <= 20_000 and not live
    assert len(reports) > 5 and reports == sorted(reports) and reports[-1] == (161, 161)


def test_broadcast_strided_and_empty_operands(device):
    a, b = invertible((6, 1), 4, np.complex64), random((5, 4, 6), np.complex64)[..., ::2]
    with batchlas.streaming(memory_limit=6000):
        assert_close(linalg.solve(a, b, device=device), np.linalg.solve(a, b))
        assert_close(linalg.matmul(a[0, 0], b, device=device), a[0, 0] @ b)
        assert_close(linalg.lu_solve(linalg.lu_factor(a, device=device), b, device=device), np.linalg.solve(a, b))
        assert_close(linalg.inv(a[0, 0], device=device), np.linalg.inv(a[0, 0]))
        assert linalg.inv(a[:0], device=device).shape == (0, 1, 4, 4)


@pytest.mark.parametrize(("own", "other"), [((2, 1), (2, 50)), ((1, 2), (50, 2))])
def test_a_shared_matrix_takes_room_only_once(device, own, other):
    a, b, reports = invertible(own, 40), random((*other, 40, 1)), []
    with batchlas.streaming(memory_limit=10**6, progress=lambda *report: reports.append(report)):
        assert_close(linalg.solve(a, b, device=device), np.linalg.solve(a, b))
    assert reports == [(100, 100)]


def test_a_failed_item_has_its_index_in_the_whole_stack(device):
    a = positive((90,), 3)
    a[77] = 1
    with batchlas.streaming(memory_limit=3000), pytest.raises(batchlas.LinAlgError, match=r"at 77 \(info 2") as caught:
        linalg.cholesky(a, device=device)
    assert caught.value.indices.tolist() == [[77]]


def test_an_interrupt_ends_it_and_leaves_the_device_usable(device, request):
    # A background job starts with the signal ignored.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, previous))
    a, threads, reports = positive((20_000,), 2), threading.active_count(), []

    def interrupt(done, total):
        reports.append(done)
        os.kill(os.getpid(), signal.SIGINT)

    with batchlas.streaming(memory_limit=1000, progress=interrupt), pytest.raises(KeyboardInterrupt):
        linalg.inv(a, device=device)
    assert reports[-1] < 1000 and threading.active_count() == threads
    assert_close(linalg.inv(a[:9], device=device), np.linalg.inv(a[:9]))


def test_an_error_in_a_lane_reaches_the_caller(device, monkeypatch):
    monkeypatch.setattr(batchlas._runtime._streaming._Pipeline, "_run", lambda *_, fresh: 1 / 0)
    with batchlas.streaming(memory_limit=1000), pytest.raises(ZeroDivisionError):
        linalg.inv(positive((50,), 2), device=device)


def test_the_bar(device, capsys):
    pytest.importorskip("tqdm")
    with batchlas.streaming(memory_limit=1000, progress=True):
        linalg.det(positive((50,), 2), device=device)
    assert "100%" in capsys.readouterr().err


def test_bad_limits(device):
    with pytest.raises(TypeError, match="memory_limit is '1 GB'"), batchlas.streaming(memory_limit="1 GB"):
        pass
    with pytest.raises(MemoryError, match="one item needs .* the limit is 100"), batchlas.streaming(memory_limit=100):
        linalg.inv(np.eye(9), device=device)
