"""Puts the entries in PyTorch's dispatcher, in place of its kernels for the CPU and CUDA.

Those are the last stop of a call. Autograd, maps, tracers and compilers are done with it by then, and its tensors are
plain.
"""

import functools
import inspect
import warnings
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Any

import torch
from torch import Tensor

from .._frameworks import Array, Shape
from .._runtime import _settings
from .entries import INFO, SLOWER, Entry, Operand, Taken, judge
from .speeds import Speeds
from .switch import PLATFORMS, Calls, Switch, insists, require_version, unsupported

_LEAST_VERSION = 2, 9
_MOST_PLANS = 4096
_FAILED = "an item failed"
_TOLERANCE = "its values are not served"
_OTHER_OUT = "its out= needs converting or resizing"

Kernel = Callable[..., Any]


def _strides(shape: Shape, by_columns: bool) -> Shape:
    axes = list(range(len(shape)))
    if by_columns:
        axes[-2:] = axes[:-3:-1]
    strides, step = [0] * len(shape), 1
    for axis in reversed(axes):
        strides[axis] = step
        step *= max(shape[axis], 1)
    return tuple(strides)


class _Plan:
    """What is done with the calls of an op that agree in everything but their tensors' values."""

    def __init__(self, verdict: Taken | str, dtype: torch.dtype, calls: Callable[[str | None], Calls]) -> None:
        from .._frameworks.torch_arrays import FRAMEWORK

        self.calls = calls
        self.taken = calls(None)
        self.served = not isinstance(verdict, str)
        self.left = calls(verdict) if isinstance(verdict, str) else calls(SLOWER) if verdict.slower else None
        if isinstance(verdict, str):
            return
        self._call = call = verdict.call
        self._fill, self._empty, self._stream = FRAMEWORK.library.fill, FRAMEWORK.empty_strided, FRAMEWORK.stream
        self._places = [x.place for x in call.inputs]
        self._nothing = (0,), (1,), dtype
        self._layouts: list[tuple[Shape, Shape, torch.dtype] | None] = []
        for index, (item, name, drops, like) in enumerate(verdict.outputs):
            item = tuple(extent for extent, dropped in zip(item, drops, strict=False) if not dropped)
            shape = (verdict.batch if like < 0 else call.inputs[like].batch) + item
            strides = _strides(shape, len(item) == 2 and index not in call.by_rows)
            self._layouts.append((shape, strides, getattr(torch, name)) if index in call.results else None)
        if INFO in call.results:
            self._layouts.append((verdict.batch, _strides(verdict.batch, False), torch.int32))

    def run(self, original: Kernel, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        """The results or None, once it has been counted, if the call is left."""
        settings = _settings.current.get()
        if self.left is not None and not (self.served and insists(settings)):
            self.left.count += 1
            return None
        call, empty = self._call, self._empty
        inputs = [args[at] for at in self._places] if call.prepare is None else call.prepare(*args, **kwargs)  # type: ignore[index]
        if inputs is None:
            self.calls(_TOLERANCE).count += 1
            return None
        like = inputs[0]
        outputs = [layout and empty(like, *layout) for layout in self._layouts]
        failed = self._fill(call.function, call.flags, inputs, outputs, call.waits, self._stream(like), settings)
        results: Any = [empty(like, *self._nothing) if at is None else outputs[at] for at in call.results]
        if failed:
            results = call.mend and call.mend(original, results, *args, **kwargs)
        if results is not None and call.finish is not None:
            results = call.finish(results, *args, **kwargs)
        (self.calls(_FAILED) if results is None else self.taken).count += 1
        return results


def _operand(place: int | str, x: Any) -> Any:
    if not isinstance(x, Tensor):
        return x
    return Operand(place, tuple(x.shape), str(x.dtype).removeprefix("torch."), str(x.device), x.stride(), x.is_conj())


def _fits(out: Array, result: Array) -> bool:
    return out.dtype is result.dtype and out.device == result.device and (out.shape == result.shape or not out.numel())


def _write(out: Array, result: Array) -> Array:
    if out.shape != result.shape:
        out.resize_(result.untyped_storage().nbytes() // result.itemsize).as_strided_(result.shape, result.stride())
    return out.copy_(result)


class _Hook:
    """An op on one platform."""

    def __init__(self, name: str, entry: Entry, switch: Switch, speeds: Speeds, original: Kernel) -> None:
        self._name, self._entry, self._switch, self._speeds, self._original = name, entry, switch, speeds, original
        self._plans: dict[tuple[object, ...], _Plan] = {}

    def _plan(self, args: Sequence[Any], kwargs: dict[str, Any]) -> _Plan:
        key = [*kwargs]
        for x in (*args, *kwargs.values()):
            key.append((x.shape, x.stride(), x.dtype, x.device, x.is_conj()) if isinstance(x, Tensor) else x)  # type: ignore[arg-type]
        if (plan := self._plans.get(signature := tuple(key))) is not None:
            return plan
        operands = [_operand(*pair) for pair in enumerate(args)]
        call = self._entry.decide(*operands, **{name: _operand(name, x) for name, x in kwargs.items()})
        title = self._name.partition(".")[0]
        calls = functools.partial(self._switch.calls, title, operands[0].device, operands[0].dtype)
        if len(self._plans) >= _MOST_PLANS:
            self._plans.clear()
        plan = self._plans[signature] = _Plan(judge(self._name, call, self._speeds), args[0].dtype, calls)
        return plan

    def call(self, *args: Any, **kwargs: Any) -> Any:
        results = self._plan(args, kwargs).run(self._original, args, kwargs)
        if results is None:
            return self._original(*args, **kwargs)
        return tuple(results) if len(results) > 1 else results[0]

    def call_into(self, original: Kernel, names: Sequence[str], /, *args: Any, **kwargs: Any) -> Any:
        """The overload that writes to the arguments with these names."""
        options = {name: x for name, x in kwargs.items() if name not in names}
        plan, outs = self._plan(args, options), [kwargs[name] for name in names]
        results = plan.run(self._original, args, options)
        if results is not None and all(map(_fits, outs, results)):
            written = tuple(map(_write, outs, results))
            return written if len(written) > 1 else written[0]
        if results is not None:
            plan.taken.count -= 1
            plan.calls(_OTHER_OUT).count += 1
        return original(*args, **kwargs)


def _parameters(op: Any) -> list[tuple[str | None, object]]:
    """The keyword, if it needs one, and the default of each argument that is not written to."""
    return [
        (x.name if x.kwarg_only else None, x.default_value if x.has_default_value() else inspect.Parameter.empty)
        for x in op._schema.arguments
        if not x.is_out
    ]


def _overloads(name: str, entry: Entry) -> tuple[Any, list[Any]]:
    """The op, and its forms with out=."""
    packet_name, _, overload = name.partition(".")
    packet = getattr(torch.ops.aten, packet_name)
    op = getattr(packet, overload or "default")
    parameters = inspect.signature(entry.decide).parameters.values()
    if _parameters(op) != [(x.name if x.kind is x.KEYWORD_ONLY else None, x.default) for x in parameters]:
        raise unsupported("PyTorch", torch.__version__, f"it has an op {op._schema} that BatchLAS does not know")
    types = [x.type for x in op._schema.arguments]
    siblings = [getattr(packet, each) for each in packet.overloads()]
    return op, [
        other
        for other in siblings
        if other._schema.is_mutable
        and [x.type for x in other._schema.arguments if not x.is_out] == types
        and "generated" not in str(other.tags)
    ]


def _hide_from_dynamo() -> None:
    """Where a compiled function falls back to running an op, Dynamo would go on to trace these kernels."""
    frames = torch._C._dynamo.eval_frame
    skip = frames._FrameExecStrategy(frames._FrameAction.SKIP, frames._FrameAction.SKIP)
    for kernel in (_Hook.call, _Hook.call_into):
        frames.set_code_exec_strategy(kernel.__code__, skip)


def _kernels(switch: Switch, speeds: Speeds) -> list[tuple[Any, Kernel, str]]:
    from .torch_entries import ENTRIES, transposing_ops

    def own(op: Any, key: str) -> Kernel:
        keys = torch._C.DispatchKeySet(getattr(torch._C.DispatchKey, key))
        return functools.partial(torch.library.get_kernel(op, key).call_boxed, keys)

    transposing_ops()
    _hide_from_dynamo()
    kernels: list[tuple[Any, Kernel, str]] = []
    for name, entry in ENTRIES.items():
        op, writers = _overloads(name, entry)
        for key in [platform.upper() for platform in PLATFORMS if platform == "cpu" or torch.version.cuda]:
            hook = _Hook(name, entry, switch, speeds, own(op, key))
            kernels.append((op, hook.call, key))
            for writer in writers:
                names = [x.name for x in writer._schema.arguments if x.is_out]
                kernels.append((writer, functools.partial(hook.call_into, own(writer, key), names), key))
    return kernels


def _install(switch: Switch, speeds: Speeds, undo: ExitStack) -> None:
    require_version("PyTorch", torch.__version__, _LEAST_VERSION)
    try:
        kernels = _kernels(switch, speeds)
    except (AttributeError, ImportError) as error:
        raise unsupported("PyTorch", torch.__version__, str(error)) from error
    library = torch.library.Library("aten", "IMPL")
    undo.callback(library._destroy)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
        for op, kernel, key in kernels:
            library.impl(op, kernel, key, allow_override=True)


SWITCH = Switch("torch", _install)
