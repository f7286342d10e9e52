"""Host arrays through a device, a chunk of the batch at a time.

Each of a few threads has a stream and device memory of its own, and takes chunks in turn: it uploads one, runs the job
and downloads the results. So one chunk's copies overlap another's kernels.
"""

import math
import operator
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from queue import SimpleQueue
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._frameworks import NUMPY, Job
from . import _settings
from ._config import devices

_LANES = 3
"""One to upload, one to compute and one to download."""
_USUAL_CHUNK_BYTES = 256 << 20

Progress = Callable[[int, int], object]


class _Request(NamedTuple):
    memory_limit: int | None = None
    progress: bool | Progress = False


_request: ContextVar[_Request | None] = ContextVar("batchlas streaming", default=None)
_idle_streams: defaultdict[str, list[int]] = defaultdict(list)


@contextmanager
def streaming(*, memory_limit: float | None = None, progress: bool | Progress = False) -> Iterator[None]:
    """Inside a ``with`` block, sets how host arrays go through the ``device`` that a call names, be it the CPU.

    ``memory_limit`` is the most bytes of operands and scratch on the device at once; by default it is half of the
    device's memory. ``progress`` is True for a bar, which needs tqdm, or is called with the items done and their total.
    """
    if memory_limit is not None:
        if isinstance(memory_limit, float) and memory_limit.is_integer():
            memory_limit = int(memory_limit)
        try:
            memory_limit = operator.index(memory_limit)  # type: ignore[arg-type]
        except TypeError:
            raise TypeError(
                f"streaming: memory_limit is {memory_limit!r}; it must be a whole number of bytes"
            ) from None
    token = _request.set(_Request(memory_limit, progress))
    try:
        yield
    finally:
        _request.reset(token)


def is_requested() -> bool:
    return _request.get() is not None


def requested_limit() -> int | None:
    return (_request.get() or _Request()).memory_limit


def _is_shared(array: NDArray[Any]) -> bool:
    return math.prod(array.shape[:-2]) == 1


def _items(array: NDArray[Any], batch: tuple[int, ...], first: int, count: int) -> NDArray[Any]:
    """Some items of the broadcast array, packed. It reads no others."""
    whole = np.broadcast_to(array, batch + array.shape[-2:])
    try:
        part = whole.reshape((math.prod(batch), *array.shape[-2:]), copy=False)[first : first + count]
    except ValueError:
        part = whole[np.unravel_index(np.arange(first, first + count), batch)]
    return np.ascontiguousarray(part)


class _Pipeline:
    def __init__(self, device: str, job: Job, inputs: Sequence[NDArray[Any]]) -> None:
        self.device, self.job, self.inputs, self.settings = device, job, inputs, _settings.current.get()
        self.total = math.prod(job.batch)
        self.outputs = [np.empty((self.total, *shape), dtype) for shape, dtype in job.outputs]
        self.stopped = threading.Event()

    def _operands(self, count: int) -> list[tuple[tuple[int, ...], np.dtype[Any]]]:
        inputs = [((1 if _is_shared(x) else count, *x.shape[-2:]), x.dtype) for x in self.inputs]
        return inputs + [((count, *shape), dtype) for shape, dtype in self.job.outputs]

    def _scratch_bytes(self, count: int) -> int:
        arrays = [
            _core.DeviceArray(self.device, shape, dtype.name, placeholder=True)
            for shape, dtype in self._operands(count)
        ]
        return self._execute(count, 0, None, arrays)

    def _execute(self, count: int, stream: int, scratch: object, operands: Sequence[object]) -> int:
        site, split = ((count,), stream, self.settings, lambda _: scratch), len(self.inputs)
        return self.job.execute(site, operands[:split], operands[split:])

    def _bytes(self, count: int) -> int:
        return sum(math.prod(shape) * dtype.itemsize for shape, dtype in self._operands(count)) + self._scratch_bytes(
            count
        )

    def plan(self, limit: int) -> tuple[int, int]:
        """The lanes, and the items of a chunk."""
        # A sparse matrix or its factors are on the device already, and cannot be split.
        splits = not any(isinstance(flag, _core.Sparse | _core.Ilu) for flag in self.job.flags)
        least = min(self.total, 1) if splits else self.total
        if (needed := self._bytes(least)) > limit:
            what = "one item" if splits else "a sparse batch, which is not split,"
            raise MemoryError(f"streaming: {what} needs {needed} bytes on {self.device}, but the limit is {limit}")
        lanes = min(_LANES, limit // max(needed, 1))
        room, count = min(limit // lanes, _USUAL_CHUNK_BYTES), self.total
        # The last chunk is smaller, but may take another route, with more scratch.
        while count > least and (size := max(self._bytes(count), self._bytes(self.total % count))) > room:
            count = max(least, min(count - 1, count * room // size))
        return lanes, max(count, 1)

    def work(self, chunks: "SimpleQueue[tuple[int, int] | None]", done: "SimpleQueue[int | None]", stream: int) -> None:
        try:
            held = 0
            arrays: list[_core.DeviceArray] = []
            while not self.stopped.is_set() and (chunk := chunks.get()) is not None:
                first, count = chunk
                if count != held:
                    arrays.clear()
                    arrays += self._allocate(count, stream)
                self._run(first, count, stream, arrays, fresh=count != held)
                held = count
                done.put(count)
        finally:
            done.put(None)

    def _allocate(self, count: int, stream: int) -> list[_core.DeviceArray]:
        """The operands, and then the scratch."""
        shapes = [*self._operands(count), (((self._scratch_bytes(count) + 3) // 4,), np.dtype(np.int32))]
        return [_core.DeviceArray(self.device, shape, dtype.name, stream=stream) for shape, dtype in shapes]

    def _run(self, first: int, count: int, stream: int, arrays: Sequence[_core.DeviceArray], fresh: bool) -> None:
        *operands, scratch = arrays
        for source, target in zip(self.inputs, operands, strict=False):
            if not _is_shared(source):
                target.upload(NUMPY.export(_items(source, self.job.batch, first, count)))
            elif fresh:
                target.upload(NUMPY.export(np.ascontiguousarray(source)))
        self._execute(count, stream, scratch, operands)
        for result, output in zip(operands[len(self.inputs) :], self.outputs, strict=True):
            result.download(NUMPY.export(output[first : first + count]))


@contextmanager
def _borrowed_stream(device: str) -> Iterator[int]:
    try:
        stream = _idle_streams[device].pop()
    except IndexError:
        stream = _core.new_stream(device)
    try:
        yield stream
    finally:
        _idle_streams[device].append(stream)


def _reporter(progress: bool | Progress, total: int, stack: ExitStack) -> Progress:
    if callable(progress):
        return progress
    if not progress:
        return lambda done, total: None
    from tqdm.auto import tqdm

    bar = stack.enter_context(tqdm(total=total, unit=" items", unit_scale=True))
    return lambda done, total: bar.update(done - bar.n)


def run_through(device: str, job: Job, inputs: Sequence[NDArray[Any]]) -> list[NDArray[Any]]:
    """The job's outputs on the host. An error or an interrupt ends it once the chunks in flight are done."""
    limit, progress = _request.get() or _Request()
    if limit is None:
        limit = min((known.memory_bytes for known in devices() if known.name == device), default=1 << 32) // 2
    pipeline = _Pipeline(device, job, inputs)
    lanes, size = pipeline.plan(limit)
    starts = range(0, pipeline.total, size)
    lanes = min(lanes, len(starts))
    chunks: SimpleQueue[tuple[int, int] | None] = SimpleQueue()
    for chunk in [*((first, min(size, pipeline.total - first)) for first in starts), *[None] * lanes]:
        chunks.put(chunk)
    done: SimpleQueue[int | None] = SimpleQueue()
    with ExitStack() as stack:
        report = _reporter(progress, pipeline.total, stack)
        streams = [stack.enter_context(_borrowed_stream(device)) for _ in range(lanes)]
        pool = stack.enter_context(ThreadPoolExecutor(max(lanes, 1)))
        stack.callback(pipeline.stopped.set)
        workers, finished = [pool.submit(pipeline.work, chunks, done, stream) for stream in streams], 0
        for _ in workers:
            for count in iter(done.get, None):
                report(finished := finished + count, pipeline.total)
            pipeline.stopped.set()  # A lane ends when no chunk is left to take, or with an error.
    for worker in workers:
        worker.result()
    return [output.reshape(job.batch + output.shape[1:]) for output in pipeline.outputs]
