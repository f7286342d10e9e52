"""The door of ``batchlas.linalg``, where Dask arrays turn off and torch.compile stops looking."""

import functools
import importlib
import sys
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from .._runtime._settings import compiler_key

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")

_unknown_to_dynamo: list[Callable[..., Any]] = []


def _meet_engines(settings: str) -> bool:
    """Whether Dask may be in use. PyTorch may be imported after us, so this is also when its compiler is told of us.

    The compiler guards on the arguments, and so compiles again under other ``settings``.
    """
    if _unknown_to_dynamo and hasattr(dynamo := sys.modules.get("torch._dynamo"), "allow_in_graph"):
        dynamo.allow_in_graph(_unknown_to_dynamo[:])  # type: ignore[union-attr]
        _unknown_to_dynamo.clear()
    return "dask.array" in sys.modules


# What torch.compiler.assume_constant_result does: the compiler calls the function instead of tracing it.
_meet_engines._dynamo_marked_constant = True  # type: ignore[attr-defined]


def is_lazy(value: object) -> bool:
    first = value[0] if isinstance(value, tuple) and value else value
    # An xarray has this method whatever it holds, and gives a graph only for a Dask array.
    return hasattr(first, "__dask_graph__") and first.__dask_graph__() is not None


def public(function: Callable[_Parameters, _Result], by_chunks: bool = True) -> Callable[_Parameters, _Result]:
    """A function that does not go ``by_chunks`` takes Dask arrays itself."""
    _unknown_to_dynamo.append(function)

    @functools.wraps(function)
    def enter(*args: _Parameters.args, **kwargs: _Parameters.kwargs) -> Any:
        if (
            _meet_engines(compiler_key.text)
            and by_chunks
            and any(is_lazy(value) for value in (*args, *kwargs.values()))
        ):
            return importlib.import_module("._dask", __package__).map_chunks(function, args, kwargs)
        return function(*args, **kwargs)

    enter.__module__ = "batchlas.linalg"
    return enter


def taking_callables(entered: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
    """For a public function whose second parameter may be a callable, which no graph of torch.compile can hold."""

    @functools.wraps(entered)
    def enter(*args: _Parameters.args, **kwargs: _Parameters.kwargs) -> Any:
        if callable(args[1] if len(args) > 1 else kwargs.get("function")) and "torch._dynamo" in sys.modules:
            return sys.modules["torch"].compiler.disable(entered)(*args, **kwargs)
        return entered(*args, **kwargs)

    return enter
