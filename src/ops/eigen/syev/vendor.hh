// syev around a vendor's routine, which only ever sees finite matrices of a size near 1.
#pragma once

#include "ops/eigen/syev/call.hh"
#include "select/op.hh"
#include "vendor/staging.hh"

namespace batchlas::vendor {

using ops::Syev;

/// `solve(context, jobz, a, w, info)` takes up to `chunk` packed Hermitian items, and may overwrite them. `flush`
/// is as in `Transfer`, for a routine that goes wrong where squares are subnormal.
template <class Library>
void syev(Context& context, const Syev& call, int64_t chunk, bool flush, const auto& solve) {
  using Failed = Transfer::Failed;
  const bool upper = call.uplo == Uplo::Upper;
  for_each_chunk(context, call.a.batch, chunk, [&](int64_t first, int64_t count) {
    const AnyMatrix lower = (upper ? call.a.transposed() : call.a).items(first, count);
    const AnyMatrix w = call.w.items(first, count);
    const AnyMatrix work = scratch_like(context, lower);
    const AnyMatrix values = scratch_like(context, w);
    void* factors = context.scratch(count * size_of(w.dtype));
    void* inverses = context.scratch(count * size_of(w.dtype));
    int32_t* info = integers_or_scratch(context, call.info, first, count);
    auto* solver_info = static_cast<int32_t*>(context.scratch(count * sizeof(int32_t)));

    const AnyMatrix sizes = lower.lies_by_rows() ? column_sizes<Library>(context, lower.transposed(), Part::Upper)
                                                 : column_sizes<Library>(context, lower, Part::Lower);
    Library::run(context, FindScale{.sizes = sizes, .factors = factors, .inverses = inverses, .info = info});
    transfer<Library>(context, {.from = lower,
                                .to = work,
                                .part = Part::Lower,
                                .rest = Transfer::Rest::Mirror,
                                .conjugate = upper,
                                .scales = factors,
                                .info = info,
                                .failed = Failed::Zero,
                                .flush = flush});
    solve(context, call.vectors.given() ? Job::Vectors : Job::None, work, values, solver_info);
    Library::run(context, MergeInfo{.values = values, .later = solver_info, .info = info});
    transfer<Library>(context, {.from = values, .to = w, .scales = inverses, .info = info, .failed = Failed::Nan});
    if (!call.vectors.given()) return;
    Library::run(context, AlignPhases{work});
    transfer<Library>(context,
                      {.from = work, .to = call.vectors.items(first, count), .info = info, .failed = Failed::Nan});
  });
}

}  // namespace batchlas::vendor
