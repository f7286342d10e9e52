// The tall, scaled copy that gesvd's drivers decompose, and the way from its vectors to the results.
#pragma once

#include "ops/svd/gesvd/call.hh"
#include "passes/run_normalise.hh"

namespace batchlas::ops {

struct ScaledSvd {
  AnyMatrix work;
  passes::Scales scales;
  AnyMatrix values;
  AnyMatrix left;  ///< Given if it is wanted, as is `right`.
  AnyMatrix right;
  int32_t* failures;

  /// With `both_sides`, it has the left vectors and the right ones, whichever are wanted. `in_place`, they are found in
  /// the call's own results, so every item must lie as its slot does.
  ScaledSvd(select::Context& context, const Gesvd& call, const AnyMatrix& work, bool both_sides = false,
            bool in_place = false)
      : work(work),
        scales(passes::scales_for(context, work)),
        values(passes::reals_for(context, work, work.cols)),
        left(vectors(context, both_sides || call.wants_left(), work.rows, call.left_cols(),
                     in_place ? (call.wide() ? call.v : call.u) : AnyMatrix{})),
        right(vectors(context, both_sides || call.wants_right(), work.cols, work.cols,
                      in_place ? (call.wide() ? call.u : call.v) : AnyMatrix{})),
        failures(passes::integers(context, 1, work.batch)) {
    left = passes::sized(left, work, call.all_u || call.all_v ? work.transposed() : work);
    right = passes::sized(right, work.transposed(), work);
    passes::normalise(context, {.from = call.a, .to = work, .scales = scales, .shape = passes::Normalise::Shape::Tall});
  }

  /// `right` holds V, or with `conjugated` the transpose of Vh.
  void write_results(select::Context& context, const Gesvd& call, bool conjugated = false) const {
    if (conjugated && is_complex(right.dtype))
      passes::run_groups(context, passes::CopyBand{.from = right, .to = right, .conjugate = true});
    passes::run_groups(context, passes::WriteResults{.shape = call.a,
                                                     .scales = scales,
                                                     .values = {values, call.s},
                                                     .left = {left, call.u, call.all_u},
                                                     .right = {right, call.v, call.all_v},
                                                     .failures = failures,
                                                     .info = call.info});
  }

 private:
  AnyMatrix vectors(select::Context& context, bool wanted, int64_t rows, int64_t cols, const AnyMatrix& result) const {
    if (result.given()) return result;
    return wanted ? context.scratch(work.dtype, rows, cols, work.batch) : AnyMatrix{};
  }
};

}  // namespace batchlas::ops
