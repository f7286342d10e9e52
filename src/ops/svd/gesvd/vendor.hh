// gesvd around a vendor's routine, which only ever sees finite, tall matrices of a size near 1.
#pragma once

#include "ops/svd/gesvd/scaled.hh"
#include "vendor/staging.hh"

namespace batchlas::vendor {

using ops::Gesvd, ops::ScaledSvd;

/// The letter by which LAPACK's routines are asked for the left vectors.
inline char left_job(const ScaledSvd& svd) {
  if (!svd.left.given()) return 'N';
  return svd.left.cols > svd.work.cols ? 'A' : 'S';
}

inline Refusal spectrum_refusal(const Gesvd& call) {
  return call.a.empty() ? "it has no singular values" : size_refusal({call.a, call.u, call.v});
}

/// `solve(context, svd, vh)` fills in the values, the failures, and either both of `svd.left` and `vh` or neither.
template <class Library>
void gesvd(Context& context, const Gesvd& call, const auto& solve) {
  const int64_t bytes = (call.long_side() + 32) * call.short_side() * 4 * size_of(call.dtype());
  for_each_chunk(context, call.a.batch, Library::chunk_size(context, bytes), [&](int64_t first, int64_t count) {
    Gesvd part = call;
    for (AnyMatrix* operand : {&part.a, &part.s, &part.u, &part.v}) *operand = operand->items(first, count);
    part.info = call.info == nullptr ? nullptr : call.info + first;
    const AnyMatrix work = context.scratch(call.dtype(), call.long_side(), call.short_side(), count);
    const ScaledSvd svd(context, part, work, call.vectors());
    const AnyMatrix vh = call.vectors() ? scratch_like(context, svd.right) : AnyMatrix{};
    solve(context, svd, vh);
    transfer<Library>(context, {.from = vh.transposed(), .to = svd.right, .conjugate = true});
    svd.write_results(context, part);
  });
}

}  // namespace batchlas::vendor
