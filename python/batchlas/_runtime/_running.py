"""Runs a job on the device that was asked for, and raises for the items that failed."""

import functools
import math
import operator
from collections.abc import Sequence
from contextvars import ContextVar

import numpy as np

from .. import _core
from .._calls._arguments import INT32, switch
from .._calls._steps import INFO
from .._frameworks import Array, DType, Framework, Job, Shape
from . import _streaming
from ._errors import NOT_FINITE, failure

# Up to this many elements, a further launch would show in the time of a call, and the call is cheap to repeat.
_MOST_REPEATED = 1 << 20

list_places: ContextVar[tuple[list[int], int] | None] = ContextVar("batchlas list places", default=None)
"""While a group of a list's items runs as one batch: their positions, and the length of the list."""


def target_of(framework: Framework, like: Array, device: object) -> tuple[str, str]:
    """Where an array is, and the device that a public function's argument names for it."""
    location, spelling = framework.location(like), str(device).strip().lower()
    any_gpu = spelling in ("gpu", "cuda") and location != "cpu"
    target = location if any_gpu else _core.device_name(spelling)
    if location not in (target, "cpu"):
        raise ValueError(f"device is {spelling!r}, but the arrays are on {location}; only host arrays are moved")
    return location, target


def run(framework: Framework, job: Job, inputs: Sequence[Array], device: object) -> Sequence[Array]:
    """The job's outputs, beside its inputs. ``device`` is a public function's argument."""
    if device is None:
        return framework.run(job, inputs)
    location, target = target_of(framework, inputs[0], device)
    if target == location and not (location == "cpu" and _streaming.is_requested()):
        return framework.run(job, inputs)
    if any(map(framework.is_tracked, inputs)):
        raise ValueError(
            f"device is {target!r}, but an array that is traced or needs a gradient is not moved; move it first"
        )
    outputs = _streaming.run_through(target, job, [framework.to_host(array) for array in inputs])
    return [framework.from_host(inputs[0], output) for output in outputs]


def raises(framework: Framework, reason: str, check: bool | None) -> bool:
    if check is not None and type(check) is not bool:
        return switch(reason.partition(":")[0], "check", check)
    return framework.raises(check)


def has_passed(framework: Framework, info: Array) -> bool:
    """Whether no item failed. It waits, unless the computation is traced: then it cannot tell, and says no."""
    return not framework.is_tracked(info) and framework.failures(info) is None


def _check_later(framework: Framework, reason: str, info: Array) -> Array | None:
    """As the framework's own, but the items of a group are named by their places in their list."""
    if (group := list_places.get()) is None or not framework.is_tracked(info):
        return framework.check_later(reason, info)
    positions, count = group
    origins = np.zeros(count, np.int64)
    origins[positions] = range(1, len(positions) + 1)
    padded = framework.xp.concatenate([0 * info[:1], info])
    failed = framework.check_later(reason, padded[framework.from_host(info, origins)])
    return None if failed is None else failed[framework.from_host(info, np.array(positions))]


def check_info(framework: Framework, reason: str, info: Array, results: Sequence[Array] = ()) -> Sequence[Array]:
    """Waits, and raises LinAlgError if any item failed. A traced computation raises when it computes ``results``."""
    if results and (failed := _check_later(framework, reason, info)) is not None:
        # A compiler would drop the check if the results did not depend on it.
        masks = [failed[(..., *[None] * (x.ndim - failed.ndim))] for x in results]
        return [framework.xp.where(mask, 0, x) for mask, x in zip(masks, results, strict=True)]
    failed = framework.failures(info)
    if failed is not None:
        raise failure(reason, failed)
    return results


def if_finite(
    function: str, framework: Framework, check: bool | None, inputs: Sequence[Array], results: Sequence[Array]
) -> Sequence[Array]:
    """For a function in which no item fails by default. An explicit ``check`` raises for those that are not finite."""
    if check is None or not switch(function, "check", check):
        return results
    failed = functools.reduce(operator.or_, (~framework.xp.isfinite(x).all(-1).all(-1) for x in inputs))
    info = NOT_FINITE * framework.convert(failed, INT32)
    return check_info(framework, function + ": Input is not finite", info[...], results)


def _reporting(job: Job, *infos: tuple[Shape, DType]) -> Job:
    step, flags, batch, outputs = job
    return Job(step, flags, batch, outputs + infos)


def _checked(
    framework: Framework, reason: str, info: Array, results: Sequence[Array], check: bool | None, check_finite: bool
) -> Sequence[Array]:
    """As in SciPy, ``check_finite=False`` lets input that is not finite pass, unless ``check`` asks for more."""
    if check_finite is not True and not switch(reason.partition(":")[0], "check_finite", check_finite) and not check:
        if has_passed(framework, info):
            return results
        info = framework.xp.where(info == NOT_FINITE, 0, info)
    return check_info(framework, reason, info, results)


def compute(
    framework: Framework,
    job: Job,
    inputs: Sequence[Array],
    reason: str,
    check: bool | None,
    device: object,
    check_finite: bool = True,
) -> Sequence[Array]:
    """The outputs of a job whose items can fail. Its ``info`` exists only if it is checked."""
    if not raises(framework, reason, check):
        return run(framework, job, inputs, device)
    *results, info = run(framework, _reporting(job, INFO), inputs, device)
    return _checked(framework, reason, info, results, check, check_finite)


def compute_solution(
    framework: Framework,
    job: Job,
    inputs: Sequence[Array],
    reason: str,
    check: bool | None,
    device: object,
    check_finite: bool = True,
) -> Array:
    """As ``compute`` for a solver, which needs its ``info`` to make a failed item NaN."""
    x, info = run(framework, _reporting(job, INFO), inputs, device)
    return _checked(framework, reason, info, (x,), check, check_finite)[0] if raises(framework, reason, check) else x


def compute_factors(
    framework: Framework, job: Job, a: Array, reason: str, check: bool | None, device: object, check_finite: bool = True
) -> Sequence[Array]:
    """As ``compute`` for a step that gives the cause of a failure in a second ``info``.

    A small call does without it, and is repeated if it fails.
    """
    if not raises(framework, reason, check):
        return run(framework, job, (a,), device)
    if device is None and not framework.is_tracked(a) and math.prod(a.shape) <= _MOST_REPEATED:
        *results, codes = framework.run(_reporting(job, INFO), (a,))
        if has_passed(framework, codes):
            return results
    *results, _, info = run(framework, _reporting(job, INFO, INFO), (a,), device)
    return _checked(framework, reason, info, results, check, check_finite)
