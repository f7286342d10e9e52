// What the blocked drivers share.
#pragma once

#include "passes/run.hh"
#include "select/op.hh"

namespace batchlas::passes {

/// Packed scratch of the same shape and active sizes.
inline AnyMatrix scratch_like(select::Context& context, const AnyMatrix& a) {
  const AnyMatrix packed = context.scratch(a.dtype, a.rows, a.cols, a.batch);
  AnyMatrix like = a;
  like.data = packed.data;
  like.inc = packed.inc;
  like.ld = packed.ld;
  like.stride = packed.stride;
  like.read_only = false;
  return like;
}

/// The same, but on a CPU row-major if `layout` is. There a product takes any layout, and a transposing copy is slow.
inline AnyMatrix scratch_like(select::Context& context, const AnyMatrix& a, const AnyMatrix& layout) {
  const bool by_rows = layout.lies_by_rows() && !context.device().is_gpu();
  return by_rows ? scratch_like(context, a.transposed()).transposed() : scratch_like(context, a);
}

/// The sizes of a b, with no memory.
inline AnyMatrix product_shape(const AnyMatrix& a, const AnyMatrix& b) {
  AnyMatrix shape = a;
  shape.cols = b.cols;
  shape.active_cols = b.active_cols;
  shape.skipped_cols = b.skipped_cols;
  return shape;
}

/// `given`, or scratch if that is null. It takes the scratch either way, as a call may be sized with null pointers.
inline int32_t* integers(select::Context& context, int64_t per_item, int64_t batch, int32_t* given = nullptr) {
  auto* const scratch = context.scratch(DType::I32, per_item, 1, batch).item<int32_t>(0);
  return given == nullptr ? scratch : given;
}

/// Where a recursive driver splits an order above 8: near the middle, and at the edge of a tile.
inline int64_t first_half(int64_t order) {
  const int64_t step = order > 64 ? 32 : (order > 16 ? 16 : 8);
  return (order + step) / (2 * step) * step;
}

/// A limit for `select::driver`.
template <class Call>
Refusal always(const Call& /*call*/, const select::Knobs& /*knobs*/) {
  return nullptr;
}

}  // namespace batchlas::passes
