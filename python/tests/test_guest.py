"""A call leaves its host program as it found it: floating-point modes, threads, signals and devices."""

import signal

import numpy as np
import pytest

import batchlas
from batchlas import linalg
from support import assert_close, assert_eigenpairs, make_kind, need_gpu, positive, run_python


def test_a_jax_call_keeps_subnormals_and_leaves_no_thread_flushing_them():
    make_kind("jax_cpu"), make_kind("torch_cpu")
    code = """
import jax, numpy as np, torch
from batchlas import linalg
tiny = np.tile(np.float32(1e-20) * np.eye(8, dtype="f"), (20000, 1, 1))
for _ in range(3):
    assert (np.asarray(linalg.matmul(jax.numpy.asarray(tiny), tiny))[:, 0, 0] > 0).all()
    assert (linalg.matmul(tiny, tiny)[:, 0, 0] > 0).all()
    assert (torch.from_numpy(tiny) * 1e-20)[:, 0, 0].gt(0).all()
"""
    run_python(code, OMP_NUM_THREADS="3", JAX_PLATFORMS="cpu", JAX_CPU_ENABLE_ASYNC_DISPATCH="0")


def test_a_host_that_flushes_subnormals_goes_on_doing_so_and_changes_no_result():
    make_kind("torch_cpu")
    code = """
import numpy as np, torch
from batchlas import linalg, pin
tiny = torch.eye(8).repeat(20000, 1, 1) * 1e-20
torch.set_flush_denormal(True)
for route in ("native", "vendor"):
    with pin(gemm=route):
        assert linalg.matmul(tiny, tiny)[:, 0, 0].view(torch.int32).gt(0).all()
    assert tiny[0, 0, 0].mul(1e-20).view(torch.int32) == 0
"""
    run_python(code, OMP_NUM_THREADS="3")


FORKED = """
import ctypes, os, signal, numpy
a = numpy.tile(numpy.diag(numpy.arange(1.0, 17)), (20000, 1, 1))
{parent}
if os.fork() == 0:
    signal.alarm(60)
    import batchlas
    right = (batchlas.linalg.eigvalsh(a) == numpy.arange(1, 17)).all()
    os._exit(batchlas.devices()[0].compute_units if right else 0)
assert os.waitstatus_to_exitcode(os.wait()[1]) == {threads}
"""
OPENMP_PARENT = """
body = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda _: None)
ctypes.CDLL("libgomp.so.1").GOMP_parallel(body, None, 0, 0)
"""


@pytest.mark.parametrize(
    ("parent", "threads"), [("import batchlas; batchlas.linalg.eigvalsh(a)", 1), (OPENMP_PARENT, 4), ("", 4)]
)
def test_a_forked_child_does_not_wait_for_its_parents_threads(parent, threads):
    run_python(FORKED.format(parent=parent, threads=threads), OMP_NUM_THREADS="4")


def test_a_small_batch_ends_no_threads():
    code = """
import os, numpy, batchlas
batchlas.show_config()  # It loads the vendor's library, which starts threads of its own.
batchlas.linalg.eigvalsh(numpy.ones((20000, 8, 8)))
before = set(os.listdir("/proc/self/task"))
with batchlas.pin(gemm="vendor"):
    batchlas.linalg.matmul(numpy.ones((2, 64, 64)), numpy.ones((2, 64, 64)))
batchlas.linalg.eigvalsh(numpy.ones((20000, 8, 8)))
assert set(os.listdir("/proc/self/task")) == before
"""
    run_python(code, OMP_NUM_THREADS="4")


@pytest.fixture
def on_a_signal():
    """Has a function called, as a signal's handler, after 20 ms of the process's time."""
    old = signal.getsignal(signal.SIGVTALRM)

    def arm(function):
        signal.signal(signal.SIGVTALRM, lambda *_: function())
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.02)

    yield arm
    signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    signal.signal(signal.SIGVTALRM, old)


def interrupt():
    raise KeyboardInterrupt


@pytest.mark.parametrize(("route", "order", "batch"), [("ql", 48, 10**6), ("vendor", 48, 10**6), ("blocked", 3000, 2)])
def test_ctrl_c_ends_a_call(on_a_signal, route, order, batch):
    item = np.random.default_rng(0).random((order, order), np.float32)
    a, w = np.broadcast_to(item, (batch, order, order)), np.zeros((batch, order), np.float32)
    with batchlas.pin(syev=route), pytest.raises(KeyboardInterrupt):
        on_a_signal(interrupt)
        batchlas.ops.syev(a, w, jobz="N")
    assert not w[-1].any()
    assert_eigenpairs(small := positive((500,), 8), *linalg.eigh(small))


def test_a_signal_handler_may_call_during_a_call(on_a_signal):
    a, other, w, seen = positive((), 40), positive((300,), 64), np.zeros((40_000, 40)), []
    on_a_signal(lambda: seen.append(linalg.eigh(other)))
    batchlas.ops.syev(np.broadcast_to(a, (len(w), 40, 40)), w, jobz="N")
    (pairs,) = seen
    assert_eigenpairs(other, *pairs)
    assert_close(w, np.broadcast_to(np.linalg.eigvalsh(a), w.shape), order=40)


def test_only_work_on_a_gpu_starts_a_context_and_none_stays_current():
    need_gpu()
    code = """
import ctypes, numpy
driver = ctypes.CDLL("libcuda.so.1")

def started():
    flags, active = ctypes.c_uint(), ctypes.c_int()
    assert driver.cuInit(0) == 0
    assert driver.cuDevicePrimaryCtxGetState(0, ctypes.byref(flags), ctypes.byref(active)) == 0
    return active.value

import batchlas
assert not started()
batchlas.show_config()
batchlas.linalg.inv(numpy.eye(2))
assert not started()
batchlas.linalg.inv(numpy.eye(2), device="gpu")
batchlas.linalg.inv(numpy.eye(2))
current = ctypes.c_void_p()
assert started() and driver.cuCtxGetCurrent(ctypes.byref(current)) == 0 and current.value is None
"""
    run_python(code)


def test_streams_may_come_and_go():
    cupy, a = make_kind("cupy").module, positive((6,), 20)
    x = cupy.array(a)
    with batchlas.pin(syev="vendor", gemm="vendor"):
        for _ in range(100):
            with cupy.cuda.Stream(non_blocking=True):
                w, v = linalg.eigh(x)
                assert_close(linalg.matmul(v * w[..., None, :], v.mT).get(), a)
