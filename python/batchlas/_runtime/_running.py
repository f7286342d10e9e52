"""Calls a function of the library on the device that was asked for, and raises for the items that failed."""

from collections.abc import Sequence
from contextvars import ContextVar
from typing import Any

import numpy as np

from .. import _core
from .._calls._arguments import as_inputs, switch
from .._core import Function, functions
from .._frameworks import INFO, Array, Framework, Job, framework_of, job_for, plan
from .._frameworks.plans import as_job_inputs
from . import _streaming
from ._errors import NOT_FINITE, failure

list_places: ContextVar[tuple[list[int], int] | None] = ContextVar("batchlas list places", default=None)
"""While a group of a list's items runs as one batch: their positions, and the length of the list."""


def evaluate(
    function: Function,
    flags: tuple[object, ...],
    values: Sequence[Any],
    reason: str,
    check: bool | None,
    device: object,
    check_finite: bool = True,
) -> Sequence[Array]:
    """The results of a public function, from its arguments. ``reason`` is as ``_errors`` describes it."""
    return evaluate_directly(function, flags, values, reason, check, device, check_finite) or evaluate_as_job(
        function, flags, values, reason, check, device, check_finite
    )


def evaluate_directly(
    function: Function,
    flags: tuple[object, ...],
    values: Sequence[Any],
    reason: str,
    check: bool | None,
    device: object,
    check_finite: bool = True,
) -> Sequence[Array] | None:
    """The same in one call of the library, or None if the arguments need converting, recording or moving."""
    if device is not None or (framework := framework_of(values[0])) is None:
        return None
    raising = function.fails if check is None else check if type(check) is bool else raises(framework, reason, check)
    results = framework.call(function, flags, values, raising)
    if raising and results is not None:
        info = results.pop()
        if check_finite is not True and _spares_non_finite(reason, check, check_finite) and info is not None:
            info[info == NOT_FINITE] = 0
        if info is not None and info.any():
            raise failure(with_order(reason, values[0]), info)
    return results


def evaluate_as_job(
    function: Function,
    flags: tuple[object, ...],
    values: Sequence[Any],
    reason: str,
    check: bool | None,
    device: object,
    check_finite: bool,
) -> Sequence[Array]:
    framework, arrays = as_inputs(reason.partition(":")[0], function, values)
    job, indices = plan(function, flags, framework, arrays, as_matrices=False)
    inputs = as_job_inputs(function, arrays)
    raising = (function.fails or check is not None) and raises(framework, reason, check)
    # A solver needs its `info` to make a failed item NaN.
    if function.is_solver or (raising and function.fails):
        *results, info = run(framework, job._replace(outputs=(*job.outputs, INFO)), inputs, device)
    else:
        results = list(run(framework, job, inputs, device))
        if raising:
            finder = functions.find_non_finite.sized if function.inputs[0][0] == "sizes" else functions.find_non_finite
            (info,) = framework.run(job_for(finder, (), inputs)._replace(outputs=(INFO,)), inputs)
    if raising:
        if check_finite is not True and _spares_non_finite(reason, check, check_finite):
            info = framework.xp.where(info == NOT_FINITE, 0, info)
        results = list(check_info(framework, with_order(reason, arrays[0]), info, results))
    return [result if index is None else result[index] for result, index in zip(results, indices, strict=True)]


def with_order(reason: str, a: Array) -> str:
    return reason.format(order=a.shape[-1]) if "{" in reason else reason


def _spares_non_finite(reason: str, check: bool | None, check_finite: bool) -> bool:
    """As in SciPy, ``check_finite=False`` lets input that is not finite pass, unless ``check`` asks for more."""
    return not switch(reason.partition(":")[0], "check_finite", check_finite) and not check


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
