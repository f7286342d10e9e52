"""A job as text, which a compiler can keep in a graph, and an exported program in a file."""

import functools
import importlib
import json
from typing import Any

import numpy as np

from .._runtime._settings import Settings
from .base import Job


def _is_plain(flag: object) -> bool:
    return all(map(_is_plain, flag)) if isinstance(flag, tuple) else isinstance(flag, str | int | float | None)


def has_plain_flags(job: Job) -> bool:
    """False if one is an object, such as a sparse matrix. Such a job cannot be described."""
    return _is_plain(job.flags)


def describe(job: Job, settings: Settings) -> str:
    """Leaves out the batch, which follows from the inputs."""
    outputs = [([*map(int, shape)], dtype.name) for shape, dtype in job.outputs]
    module = job.step.__module__.removeprefix("batchlas.")
    return json.dumps([module, job.step.__name__, job.flags, outputs, job.like, settings])


def _tuples(value: Any) -> Any:
    return tuple(map(_tuples, value)) if isinstance(value, list) else value


@functools.lru_cache(maxsize=1024)
def parse(description: str) -> tuple[Job, Settings]:
    module, name, flags, outputs, like, settings = _tuples(json.loads(description))
    step = getattr(importlib.import_module(f"batchlas.{module}"), name)
    return Job(step, flags, (), tuple((shape, np.dtype(dtype)) for shape, dtype in outputs), like), Settings(*settings)
