"""Puts the entries in place of JAX's rules for lowering its primitives to XLA.

Derivatives, maps and the other transforms have been applied by then.
"""

import dataclasses
import functools
import inspect
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Any

import jax

from .._frameworks import Array
from .._frameworks.plans import as_job_inputs, plan
from .._runtime import _settings
from .entries import SLOWER, Call, Entry, Operand, Taken, judge
from .jax_functions import replace_steps
from .speeds import Speeds
from .switch import PLATFORMS, Switch, insists, require_version, unsupported

_LEAST_VERSION = 0, 6, 2

Rule = Callable[..., Sequence[Any]]


def _verdict(name: str, entry: Entry, platform: str, speeds: Speeds, context: Any, parameters: Any) -> Taken | str:
    if context.module_context.lowering_parameters.for_export:
        return "it is exported"
    if not all(isinstance(length, int) for x in context.avals_in for length in x.shape):
        return "its shapes are symbolic"
    batch_axes = context.avals_in[0].ndim - 2
    if any(axes is not None for x in context.avals_in for axes in tuple(x.sharding.spec)[batch_axes:]):
        return "its rows or columns are sharded"
    operands = [Operand(at, x.shape, x.dtype.name, platform) for at, x in enumerate(context.avals_in)]
    try:
        inspect.signature(entry.decide).bind(*operands, **parameters)
    except TypeError:
        return "its parameters are unknown"
    verdict = judge(name, entry.decide(*operands, **parameters), speeds)
    slower = isinstance(verdict, Taken) and verdict.slower and not insists(_settings.current.get())
    return SLOWER if slower else verdict


def _compute(call: Call, *arrays: Array) -> Any:
    from .._frameworks.jax_arrays import FRAMEWORK
    from .._frameworks.jax_call import primitive

    inputs = [arrays[x.place] for x in call.inputs] if call.prepare is None else call.prepare(*arrays)  # type: ignore[index]
    assert inputs is not None
    job, indices = plan(call.function, call.flags, FRAMEWORK, inputs, as_matrices=False)
    stacks = as_job_inputs(call.function, inputs)
    outputs = primitive.bind(*stacks, job=job._replace(batch=()), settings=_settings.current.get(), slot=None)
    results = [outputs[at] if indices[at] is None else outputs[at][indices[at]] for at in call.results]  # type: ignore[index]
    return results if call.finish is None else call.finish(results, *arrays)


def _rule(name: str, entry: Entry, platform: str, switch: Switch, speeds: Speeds, original: Rule | None) -> Rule:
    """JAX has no ``original`` for some primitives on a GPU."""

    def lower(context: Any, *operands: Any, **parameters: Any) -> Sequence[Any]:
        verdict = _verdict(name, entry, platform, speeds if original else Speeds(), context, parameters)
        left = verdict if isinstance(verdict, str) else None
        switch.calls(name, platform, context.avals_in[0].dtype.name, left).count += 1
        if isinstance(verdict, str):
            if original is None:
                raise NotImplementedError(f"{name}: JAX has no kernel on {platform}, and BatchLAS leaves it: {verdict}")
            return original(context, *operands, **parameters)
        rule: Rule = jax.interpreters.mlir.lower_fun(functools.partial(_compute, verdict.call))
        return rule(context, *operands)

    return lower


def _replacements(switch: Switch, speeds: Speeds) -> list[tuple[dict[Any, Any], Any, Any]]:
    """Each is one of JAX's tables of rules, a primitive and its new rule."""
    from jax._src.interpreters import mlir
    from jax._src.lax import linalg

    from .._frameworks import jax_arrays  # noqa: F401
    from .jax_entries import available

    replacements = []
    for name, entry in available().items():
        primitive = getattr(linalg, f"{name}_p")
        for platform in PLATFORMS:
            rules = mlir._platform_specific_lowerings[platform]
            own = rules.get(primitive) or mlir._lowerings.get(primitive)
            # Newer releases keep a rule in a record.
            rule = _rule(name, entry, platform, switch, speeds, getattr(own, "rule", own))
            like = own or mlir._platform_specific_lowerings["cpu"][primitive]
            replacements.append((rules, primitive, rule if callable(like) else dataclasses.replace(like, rule=rule)))
    return replacements


def _install(switch: Switch, speeds: Speeds, undo: ExitStack) -> None:
    require_version("JAX", jax.__version__, _LEAST_VERSION)
    try:
        replacements = _replacements(switch, speeds)
    except (AttributeError, ImportError, KeyError, TypeError) as error:
        raise unsupported("JAX", jax.__version__, repr(error)) from error
    # What has been compiled keeps the rules that it was compiled with.
    undo.callback(jax.clear_caches)
    for rules, primitive, rule in replacements:
        if primitive in rules:
            undo.callback(rules.__setitem__, primitive, rules[primitive])
        else:
            undo.callback(rules.pop, primitive)
        rules[primitive] = rule
    replace_steps(switch, undo)
    jax.clear_caches()


SWITCH = Switch("jax", _install)
