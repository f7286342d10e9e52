"""Streams, allocators, graph capture, and host arrays that go through a GPU."""

import gc

import numpy as np
import pytest

import batchlas
from batchlas import linalg
from support import assert_close, assert_eigenpairs, invertible, make_kind, need_gpu, positive, random

# About a quarter of a second, during which a stream does nothing else.
CYCLES = 400_000_000


@pytest.fixture
def torch():
    return make_kind("torch_cuda").module


def everything(a):
    """One result of each function, none of which may wait."""
    return [
        linalg.cholesky(a, check=False),
        linalg.matmul(a, a),
        linalg.solve(a, a[..., :2], check=False),
        linalg.solve(a, a[0, 0], assume_a="pos", check=False),
        linalg.inv(a, check=False),
        linalg.eigvalsh(a, check=False),
        linalg.lu_factor(a, check=False)[0],
        linalg.det(a),
        linalg.hermitian_function(a, "sqrt", check=False),
    ]


def assert_as_on_the_host(results, a):
    for found, expected in zip(results, everything(a), strict=True):
        assert_close(found, expected, order=a.shape[-1])


@pytest.mark.parametrize("name", ["numpy", "torch_cpu", "jax_cpu"])
def test_host_arrays_through_the_gpu(name):
    need_gpu()
    kind, a, b = make_kind(name), positive((3, 2), 6, np.complex64), random((2, 6, 3), np.complex64)
    x = kind.put(a)
    assert_eigenpairs(a, *(kind.same(part, x) for part in linalg.eigh(x, device="gpu")))
    assert_close(kind.same(linalg.solve(x, kind.put(b), device="cuda:0"), x), np.linalg.solve(a, b))
    assert_close(kind.same(linalg.inv(x[0, 0], device="GPU"), x), np.linalg.inv(a[0, 0]))
    assert linalg.inv(x[:0], device="gpu").shape == (0, 2, 6, 6)
    with pytest.raises(batchlas.LinAlgError, match="6 of 6 items"):
        linalg.cholesky(-x, device="gpu")
    with batchlas.pin(potrf="nonsense"), pytest.raises(ValueError, match="not a route on a GPU"):
        linalg.cholesky(x, device="gpu")


def test_torch_work_is_on_the_current_stream_and_never_waits(torch):
    a = positive((64,), 8)
    source, stream = torch.tensor(a, device="cuda"), torch.cuda.Stream()
    x = torch.zeros_like(source)
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        everything(source)
        stream.synchronize()
        torch.cuda._sleep(CYCLES)
        x.copy_(source)
        results = everything(x)
        assert not stream.query()
        assert_as_on_the_host([result.cpu() for result in results], a)
        x.zero_()
        torch.cuda._sleep(CYCLES // 4)
        x.copy_(source)
        linalg.cholesky(x)
        assert stream.query()


def test_torch_temporaries_may_be_dropped_while_work_is_queued(torch):
    a = positive((500,), 16)
    source = torch.tensor(a, device="cuda")
    for route in ("native", "vendor"):
        with batchlas.pin(gesv=route):
            linalg.inv(source)
            torch.cuda._sleep(CYCLES // 4)
            result = linalg.inv(source * 2, check=False)
        for _ in range(4):
            torch.full_like(source, np.nan)
        assert_close(result.cpu(), np.linalg.inv(2 * a))


def test_torch_allocates_everything_and_gets_it_back(torch):
    x = torch.tensor(positive((4096,), 16), device="cuda")
    gc.collect()
    before = torch.cuda.memory_allocated()
    torch.cuda.reset_peak_memory_stats()
    with batchlas.pin(potrf="native"):
        result = linalg.cholesky(x, check=False)
    assert result.nbytes <= torch.cuda.max_memory_allocated() - before < 1.2 * result.nbytes
    del result
    with batchlas.pin(syev="vendor"):
        linalg.eigh(x)
    assert torch.cuda.memory_allocated() == before


def test_torch_graph_capture(torch):
    x, graph = torch.tensor(positive((100,), 8), device="cuda"), torch.cuda.CUDAGraph()
    everything(x)
    with torch.cuda.graph(graph):
        results = everything(x)
    for seed in (1, 2):
        a = positive((100,), 8, seed=seed)
        x.copy_(torch.tensor(a))
        graph.replay()
        assert_as_on_the_host([result.cpu() for result in results], a)


def test_torch_graph_capture_of_the_vendors_routines(torch):
    a, b, graph = positive((9,), 70), random((9, 70, 70)), torch.cuda.CUDAGraph()
    x, y = torch.tensor(a, device="cuda"), torch.tensor(b, device="cuda")
    with batchlas.pin(trsm="vendor", gemm="vendor"):
        linalg.matmul(x, y)
        with torch.cuda.graph(graph):
            result = linalg.matmul(x.triu(), linalg.solve_triangular(x, y, check=False))
    graph.replay()
    assert_close(result.cpu(), b)


def test_torch_inverse_of_a_new_order_after_a_capture_that_was_never_replayed(torch):
    a, stream = invertible((5,), 27), torch.cuda.Stream()
    x = torch.tensor(a, device="cuda")
    linalg.solve(x, x)
    with torch.cuda.graph(torch.cuda.CUDAGraph(), stream=stream):
        linalg.inv(x, check=False)
    with torch.cuda.stream(stream):
        for _ in range(2):
            assert_close(linalg.inv(x).cpu(), np.linalg.inv(a), order=27)


def test_torch_capture_refuses_a_check_and_goes_on(torch):
    x, graph = torch.eye(3, device="cuda"), torch.cuda.CUDAGraph()
    linalg.cholesky(x * 4)
    with torch.cuda.graph(graph):
        with pytest.raises(RuntimeError, match="pass check=False"):
            linalg.cholesky(x)
        result = linalg.cholesky(x * 4, check=False)
    graph.replay()
    assert torch.equal(result, 2 * x)


def test_torch_devices_must_agree(torch):
    x = torch.eye(3, device="cuda")
    with pytest.raises(ValueError, match="is on cpu, but the call is on cuda:0"):
        linalg.solve(x, x.cpu())
    with pytest.raises(ValueError, match="the arrays are on cuda:0"):
        linalg.inv(x, device="cpu")
    assert torch.equal(linalg.inv(x, device="gpu"), x)
    assert torch.equal(linalg.inv(x.cpu().pin_memory()), x.cpu())


def test_cupy_work_is_on_the_current_stream_and_never_waits():
    cupy, a = make_kind("cupy").module, positive((64,), 8)
    sleep = cupy.RawKernel(
        'extern "C" __global__ void spin(long long cycles) { for (auto t = clock64(); clock64() - t < cycles;); }',
        "spin",
    )
    with cupy.cuda.Stream(non_blocking=True) as stream:
        source = cupy.array(a)
        x = cupy.zeros_like(source)
        everything(source)
        stream.synchronize()
        sleep((1,), (1,), (np.int64(CYCLES),))
        x[...] = source
        results = everything(x)
        assert not stream.done
        assert_as_on_the_host([result.get() for result in results], a)


def test_jax_cuda_inputs_and_results_are_ordered_with_other_work():
    kind, a = make_kind("jax_cuda"), invertible((50_000,), 8)
    x = kind.put(a)
    for _ in range(10):
        x = 2 * linalg.inv(2 * x, check=False)
    assert_close(kind.get(x), a, order=80)
