"""Host arrays through a device, a chunk of the batch at a time.

Each of a few threads has a stream and device memory of its own, and takes chunks in turn: it uploads one, runs the job
and downloads the results. So one chunk's copies overlap another's kernels.
"""

import itertools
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
from .._frameworks import NUMPY, Job, Shape
from . import _settings
from ._config import devices

_LANES = 3
"""One to upload, one to compute and one to download."""
_USUAL_CHUNK_BYTES = 256 << 20

Progress = Callable[[int, int], object]
_Chunk = tuple[slice, ...]
"""Its part of each axis of the batch."""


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


def _items(array: NDArray[Any], chunk: _Chunk) -> NDArray[Any]:
    """The items of an input that a chunk uses. They stay shared along the axes on which it has the length 1."""
    return array[tuple(slice(None) if length == 1 else part for length, part in zip(array.shape, chunk, strict=False))]


class _Pipeline:
    def __init__(self, device: str, job: Job, inputs: Sequence[NDArray[Any]]) -> None:
        self.device, self.job, self.settings = device, job, _settings.current.get()
        self.inputs = [x[(None,) * (len(job.batch) + 2 - x.ndim)] for x in inputs]
        if not isinstance(job.step, _core.Function):  # A step in Python needs one stride from item to item.
            self.inputs = [
                np.broadcast_to(x, job.batch + x.shape[-2:]) if math.prod(x.shape[:-2]) > 1 else x for x in self.inputs
            ]
        self.total = math.prod(job.batch)
        self.outputs = [np.empty(job.batch + shape, dtype) for shape, dtype in job.outputs]
        self.stopped = threading.Event()

    def chunk_shape(self, count: int) -> Shape:
        """The largest of at most ``count`` items that are consecutive."""
        shape: Shape = ()
        for length in reversed(self.job.batch):
            shape, count = (max(min(length, count), 1), *shape), count // length
        return shape

    def _operands(self, batch: Shape) -> list[tuple[Shape, np.dtype[Any]]]:
        inputs = [(_items(x, tuple(map(slice, batch))).shape, x.dtype) for x in self.inputs]
        return inputs + [(batch + shape, dtype) for shape, dtype in self.job.outputs]

    def _execute(self, batch: Shape, stream: int, scratch: object, operands: Sequence[object]) -> int:
        site, split = (batch, stream, self.settings, lambda _: scratch), len(self.inputs)
        return self.job.execute(site, operands[:split], operands[split:])

    def _scratch_bytes(self, batch: Shape) -> int:
        shapes = self._operands(batch)
        return self._execute(batch, 0, None, [_core.DeviceArray(self.device, x, t.name, True) for x, t in shapes])

    def _bytes(self, count: int) -> int:
        """The last chunk along an axis is smaller, but may take another route, with more scratch."""
        usual = self.chunk_shape(count)
        last = tuple(length % step or step for length, step in zip(self.job.batch, usual, strict=True))
        return max(
            sum(math.prod(shape) * dtype.itemsize for shape, dtype in self._operands(batch))
            + self._scratch_bytes(batch)
            for batch in {usual, last}
        )

    def plan(self, limit: int) -> tuple[int, Shape]:
        """The lanes, and the shape of a chunk."""
        # A sparse matrix or its factors are on the device already, and cannot be split.
        splits = not any(isinstance(flag, _core.Sparse | _core.Ilu) for flag in self.job.flags)
        least = 1 if splits else self.total
        if (needed := self._bytes(least)) > limit:
            what = "one item" if splits else "a sparse batch, which is not split,"
            raise MemoryError(f"streaming: {what} needs {needed} bytes on {self.device}, but the limit is {limit}")
        lanes = min(_LANES, limit // max(needed, 1))
        room, count = min(limit // lanes, _USUAL_CHUNK_BYTES), self.total
        while count > least and (size := self._bytes(count)) > room:
            count = max(least, min(math.prod(self.chunk_shape(count)) - 1, count * room // size))
        return lanes, self.chunk_shape(count)

    def work(self, chunks: "SimpleQueue[_Chunk | None]", done: "SimpleQueue[int | None]", stream: int) -> None:
        try:
            held: Shape | None = None
            arrays: list[_core.DeviceArray] = []
            while not self.stopped.is_set() and (chunk := chunks.get()) is not None:
                batch = tuple(part.stop - part.start for part in chunk)
                if batch != held:
                    arrays.clear()
                    arrays += self._allocate(batch, stream)
                self._run(chunk, batch, stream, arrays, fresh=batch != held)
                held = batch
                done.put(math.prod(batch))
        finally:
            done.put(None)

    def _allocate(self, batch: Shape, stream: int) -> list[_core.DeviceArray]:
        """The operands, and then the scratch."""
        shapes = [*self._operands(batch), (((self._scratch_bytes(batch) + 3) // 4,), np.dtype(np.int32))]
        return [_core.DeviceArray(self.device, shape, dtype.name, stream=stream) for shape, dtype in shapes]

    def _run(self, chunk: _Chunk, batch: Shape, stream: int, arrays: Sequence[_core.DeviceArray], fresh: bool) -> None:
        *operands, scratch = arrays
        for source, target in zip(self.inputs, operands, strict=False):
            if (items := _items(source, chunk)).shape != source.shape or fresh:
                target.upload(NUMPY.export(np.ascontiguousarray(items)))
        self._execute(batch, stream, scratch, operands)
        for result, output in zip(operands[len(self.inputs) :], self.outputs, strict=True):
            result.download(NUMPY.export(output[chunk] if chunk else output))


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
    if pipeline.total == 0:
        return pipeline.outputs
    lanes, steps = pipeline.plan(limit)
    cuts = [
        [slice(first, min(first + step, length)) for first in range(0, length, step)]
        for length, step in zip(job.batch, steps, strict=True)
    ]
    lanes = min(lanes, math.prod(map(len, cuts)))
    chunks: SimpleQueue[_Chunk | None] = SimpleQueue()
    for chunk in [*itertools.product(*cuts), *[None] * lanes]:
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
    return pipeline.outputs
