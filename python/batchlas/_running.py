"""Runs a job on the device that was asked for, and raises for the items that failed."""

from collections.abc import Sequence

from . import _core, _streaming
from ._errors import failure
from ._frameworks import Array, Framework, Job
from ._steps import INFO


def run(framework: Framework, job: Job, inputs: Sequence[Array], device: object) -> Sequence[Array]:
    """The job's outputs, beside its inputs. ``device`` is a public function's argument."""
    if device is None:
        return framework.run(job, inputs)
    like, spelling = inputs[0], str(device).strip().lower()
    location = framework.location(like)
    any_gpu = spelling in ("gpu", "cuda") and location != "cpu"
    target = location if any_gpu else _core.device_name(spelling)
    if target == location and not (location == "cpu" and _streaming.is_requested()):
        return framework.run(job, inputs)
    if location != "cpu":
        raise ValueError(f"device is {spelling!r}, but the arrays are on {location}; only host arrays are moved")
    if any(map(framework.is_tracked, inputs)):
        raise ValueError(
            f"device is {spelling!r}, but an array that is traced or needs a gradient is not moved; move it first"
        )
    outputs = _streaming.run_through(target, job, [framework.to_host(array) for array in inputs])
    return [framework.from_host(like, output) for output in outputs]


def check_info(framework: Framework, reason: str, info: Array, results: Sequence[Array] = ()) -> Sequence[Array]:
    """Waits, and raises LinAlgError if any item failed. A traced computation raises when it computes ``results``."""
    if results and (failed := framework.check_later(reason, info)) is not None:
        # A compiler would drop the check if the results did not depend on it.
        masks = [failed[(..., *[None] * (x.ndim - failed.ndim))] for x in results]
        return [framework.xp.where(mask, 0, x) for mask, x in zip(masks, results, strict=True)]
    failed = framework.failures(info)
    if failed is not None:
        raise failure(reason, failed)
    return results


def compute(
    framework: Framework, job: Job, inputs: Sequence[Array], reason: str, check: bool | None, device: object
) -> Sequence[Array]:
    """The outputs of a job whose items can fail. Its ``info`` exists only if it is checked."""
    if not framework.raises(check):
        return run(framework, job, inputs, device)
    step, flags, batch, outputs = job
    *results, info = run(framework, Job(step, flags, batch, (*outputs, INFO)), inputs, device)
    return check_info(framework, reason, info, results)
