"""The derivative of each step, in reverse mode, for PyTorch and JAX alike.

A first derivative is one job of the library (``backward``). The rules here give it in a form that has derivatives.

The cotangent of ``z`` is ``dL/dRe z + i dL/dIm z``. Rules keep to two invariants, from which the rest follows:

- Whatever is not linear in them is a step that has a rule, or is made by ``Algebra.define``. So they can be
  differentiated again, and at every order an item whose cotangent is zero contributes zero, even if it holds NaN.
- They branch on values only through ``Algebra.may``, ``marked`` and ``repair``, so they can be traced.
"""

from collections.abc import Sequence

from .._core import functions as steps
from .._frameworks import Array, Framework, Job
from . import backward, determinants, functions, norms, passes, pseudoinverse, qr, sized, solves, spectra  # noqa: F401
from .algebra import RULES, Call, algebra_of

__all__ = ["RULES", "Call", "algebra_of", "backward", "pull_back", "require_rule"]

# Their results are constants, so no cotangent reaches them.
_CONSTANT = (
    *passes.STEPS,
    *(each for step in (steps.count_values, steps.find_non_finite) for each in (step, step.sized)),
)


def require_rule(job: Job) -> None:
    if not any(job.step in known for known in (RULES, sized.RULES, backward.SECOND_ORDER, _CONSTANT)):
        name = job.step.__name__.removeprefix("sized_").replace("_", " ")
        raise NotImplementedError(f"batchlas has no derivative for this call ({name}); stop the gradient before it")


def pull_back(framework: Framework, job: Job, call: Call, wanted: Sequence[bool], compiled: bool) -> list[Array]:
    """The cotangent of each input, in its own shape; it may be None if it is zero or not ``wanted``."""
    la = algebra_of(framework)
    if job.step in backward.SECOND_ORDER:
        return list(backward.SECOND_ORDER[job.step](la, call))
    if job.step in sized.RULES:
        return sized.pull_back(la, job.step, call, wanted, compiled)
    if compiled and backward.takes(job, call.cotangents):
        return backward.gradients(framework, job, call, wanted)
    return la.by_rule(job.step, call)
