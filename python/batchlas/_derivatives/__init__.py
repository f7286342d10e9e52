"""The derivative of each step, in reverse mode, for PyTorch and JAX alike.

The cotangent of ``z`` is ``dL/dRe z + i dL/dIm z``. Rules keep to two invariants, from which the rest follows:

- Whatever is not linear in them is a step that has a rule, or is made by ``Algebra.define``. So they can be
  differentiated again, and at every order an item whose cotangent is zero contributes zero, even if it holds NaN.
- They branch on values only through ``Algebra.may``, ``marked`` and ``repair``, so they can be traced.

Neither binds a rule whose result is final, as in an ordinary backward pass: see ``Algebra.is_final``.
"""

from collections.abc import Sequence

from .._core import functions as steps
from .._frameworks import Array, Framework, Job
from . import determinants, functions, norms, passes, pseudoinverse, qr, solves, spectra  # noqa: F401
from .algebra import RULES, Call, algebra_of

__all__ = ["RULES", "algebra_of", "pull_back", "require_rule"]

# Their results are constants, so no cotangent reaches them.
_CONSTANT = *passes.STEPS, steps.count_values, steps.find_non_finite


def require_rule(job: Job) -> None:
    if job.step not in RULES and job.step not in _CONSTANT:
        name = job.step.__name__.replace("_", " ")
        raise NotImplementedError(f"batchlas has no derivative for this call ({name}); stop the gradient before it")


def pull_back(
    framework: Framework, job: Job, inputs: Sequence[Array], outputs: Sequence[Array], cotangents: Sequence[Array]
) -> list[Array]:
    """The cotangent of each input, in its own shape. Of the outputs' cotangents, None stands for zero."""
    la = algebra_of(framework)
    found = la.settle(RULES[job.step](la, Call(job.flags, inputs, outputs, cotangents)), inputs, cotangents)
    return [la.xp.zeros_like(given) if g is None else g for g, given in zip(found, inputs, strict=True)]
