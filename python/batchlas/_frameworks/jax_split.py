"""Lets XLA give each device its own items of a custom call.

XLA splits only leading axes that all operands have in full. So an axis along which an operand is shared is cut into as
many parts as there may be devices. The parts lead, and a shared operand is repeated once for each part.
"""

import math
from collections.abc import Sequence
from typing import Any

import jax
from jax.extend.mlir import ir
from jax.extend.mlir.dialects import sdy, stablehlo
from jax.interpreters import mlir


def device_count(axes: Any) -> int:
    """Over which XLA may spread a computation with this axis context."""
    if hasattr(axes, "manual_axes"):
        return math.prod(size for name, size in axes.mesh.shape.items() if name not in axes.manual_axes)
    return getattr(axes, "num_devices", 1)


class Split:
    def __init__(self, batch: Sequence[int], parts: Sequence[int]) -> None:
        self._parts = parts
        self._cut = [part < length for part, length in zip(parts, batch, strict=True)]
        inside = [is_inside for cut in self._cut for is_inside in (False, True)[: 1 + cut]]
        self._order = sorted(range(len(inside)), key=inside.__getitem__)

    def _shapes(self, x: Any) -> tuple[list[int], list[int]]:
        """With its axes cut, and then the order of those in the call."""
        triples = zip(self._parts, x.shape, self._cut, strict=False)
        shape = [extent for part, length, cut in triples for extent in ((part, length // part) if cut else (length,))]
        shape.extend(x.shape[len(self._parts) :])
        return shape, [*self._order, *range(len(self._order), len(shape))]

    def _call_type(self, x: Any) -> Any:
        shape, order = self._shapes(x)
        return jax.core.ShapedArray([shape[axis] for axis in order], x.dtype)

    def _fold(self, value: Any, x: Any) -> Any:
        shape, order = self._shapes(x)
        cut = stablehlo.reshape(ir.RankedTensorType.get(shape, mlir.dtype_to_ir_type(x.dtype)), value)
        return stablehlo.transpose(cut, ir.DenseI64ArrayAttr.get(order))

    def _unfold(self, value: Any, x: Any) -> Any:
        order = self._shapes(x)[1]
        cut = stablehlo.transpose(value, ir.DenseI64ArrayAttr.get(sorted(range(len(order)), key=order.__getitem__)))
        return stablehlo.reshape(ir.RankedTensorType.get(x.shape, mlir.dtype_to_ir_type(x.dtype)), cut)

    def _attributes(self, inputs: Sequence[Any], outputs: Sequence[Any]) -> dict[str, Any]:
        """For XLA's older partitioner, and for Shardy."""
        leading, lengths = len(self._parts), list(self._parts)
        attributes = {"mhlo.frontend_attributes": ir.DictAttr.get({"num_batch_dims": ir.StringAttr.get(str(leading))})}

        def mapping(x: Any) -> Any:
            own = range(len(lengths), len(lengths) + x.ndim - leading)
            lengths.extend(x.shape[leading:])
            return sdy.TensorMappingAttr.get([sdy.DimMappingAttr.get([factor]) for factor in (*range(leading), *own)])

        if jax.config.jax_use_shardy_partitioner:
            operands, results = list(map(mapping, inputs)), list(map(mapping, outputs))
            attributes["sdy.sharding_rule"] = sdy.OpShardingRuleAttr.get(
                factor_sizes=lengths, operand_mappings=operands, result_mappings=results, is_custom=True
            )
        return attributes

    def call(self, target: str, context: Any, operands: Sequence[Any], **parameters: Any) -> Sequence[Any]:
        """Along each axis, an operand or result has the whole batch or else one item for each part."""
        if not any(self._cut):
            attributes = self._attributes(context.avals_in, context.avals_out)
            return list(jax.ffi.ffi_lowering(target, extra_attributes=attributes)(context, *operands, **parameters))
        inputs, outputs = (list(map(self._call_type, side)) for side in (context.avals_in, context.avals_out))
        rule = jax.ffi.ffi_lowering(target, extra_attributes=self._attributes(inputs, outputs))
        folded = map(self._fold, operands, context.avals_in)
        results = rule(context.replace(avals_in=inputs, avals_out=outputs), *folded, **parameters)
        return list(map(self._unfold, results, context.avals_out))
