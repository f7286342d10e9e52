// gesvd around a vendor's routine, which only ever sees finite, tall matrices of a size near 1.
#pragma once

#include "ops/gesvd/scaled.hh"
#include "vendor/staging.hh"

namespace batchlas::vendor {

using ops::Gesvd, ops::ScaledSvd;

/// `solve(context, svd)` takes packed items, and fills `failures` too. It gives both sides' vectors or none; with
/// `square_left`, always all of them.
template <class Library>
void gesvd(Context& context, const Gesvd& call, bool square_left, const auto& solve) {
  const int64_t bytes = (call.long_side() + 32) * (square_left ? call.long_side() : call.short_side()) * 4;
  const int64_t chunk = Library::chunk_size(context, bytes * size_of(call.dtype()));
  for_each_chunk(context, call.a.batch, chunk, [&](int64_t first, int64_t count) {
    Gesvd part = call;
    for (AnyMatrix* operand : {&part.a, &part.s, &part.u, &part.v}) *operand = operand->items(first, count);
    part.info = call.info == nullptr ? nullptr : call.info + first;
    const AnyMatrix work = context.scratch(call.dtype(), call.long_side(), call.short_side(), count);
    const ScaledSvd svd(context, part, work, square_left ? work.rows : (call.vectors() ? call.left_cols() : 0));
    solve(context, svd);
    svd.deliver(context, part);
  });
}

inline Refusal svd_refusal(const Gesvd& call) {
  if (call.a.empty()) return "it has no singular values";
  return size_refusal({call.a, call.u, call.v});
}

}  // namespace batchlas::vendor
