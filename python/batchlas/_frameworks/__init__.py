"""The array libraries. None but NumPy is imported until one of its arrays arrives."""

import importlib
import sys
from collections.abc import Sequence

from .._core import Function
from .base import INFO, Array, DType, Framework, Job, Shape
from .numpy_arrays import FRAMEWORK as NUMPY
from .plans import plan

__all__ = ["INFO", "NUMPY", "Array", "DType", "Framework", "Job", "Shape", "framework_of", "job_for", "plan"]

_ARRAY_CLASSES = {"torch": "Tensor", "cupy": "ndarray", "jax": "Array", "numpy": "ndarray"}
_by_type: dict[type, Framework | None] = {}


def _identify(value: object) -> Framework | None:
    for library, class_name in _ARRAY_CLASSES.items():
        if isinstance(value, getattr(sys.modules.get(library), class_name, ())):
            framework: Framework = importlib.import_module(f".{library}_arrays", __name__).FRAMEWORK
            return framework
    return None


def framework_of(value: object) -> Framework | None:
    """None for what is no library's array, such as a list."""
    try:
        return _by_type[type(value)]
    except KeyError:
        return _by_type.setdefault(type(value), _identify(value))


def job_for(function: Function, flags: tuple[object, ...], inputs: Sequence[Array]) -> Job:
    """For inputs that are all stacks of matrices."""
    return plan(function, flags, framework_of(inputs[0]) or NUMPY, inputs, as_matrices=True)[0]
