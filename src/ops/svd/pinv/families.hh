// What matrix_rank, pinv and gelss share: their checks, and an SVD whose small values count as 0.
#pragma once

#include <cmath>

#include "batchlas/ops/pinv.hh"
#include "ops/blas/gemm/call.hh"
#include "ops/svd/gesvd/call.hh"
#include "ops/svd/pinv/call.hh"
#include "ops/svd/pinv/kernel_truncate.hh"
#include "passes/run_groups.hh"

namespace batchlas::ops {

/// The rounding level, relative to the largest singular value. On every route, the computed values that should be zero
/// stay below it. Constant columns come nearest to it, as the terms of their sums all round the same way.
inline double noise_of(const AnyMatrix& a) {
  const double epsilon =
      real_type(a.dtype) == DType::F32 ? gpu::Constants<float>::epsilon : gpu::Constants<double>::epsilon;
  return 4 * std::sqrt(static_cast<double>(std::max(a.rows, a.cols))) * epsilon;
}

inline Truncation checked_truncation(runtime::Arguments& arguments, const AnyMatrix& a, const auto& options) {
  arguments.lead("A", a);
  if (std::isnan(options.cutoff)) runtime::reject("{}: cutoff is NaN", arguments.op());
  const runtime::Shape number{1, 1, real_type(a.dtype)};
  const runtime::Shape spectrum{std::min(a.rows, a.cols), 1, real_type(a.dtype)};
  return {.a = arguments.input("A", a, {a.rows, a.cols}),
          .values = options.values.given() ? arguments.output("values", options.values, spectrum) : AnyMatrix{},
          .cutoffs = options.cutoffs.given() ? arguments.input("cutoffs", options.cutoffs, number) : AnyMatrix{},
          .cutoff = options.cutoff,
          .noise = noise_of(a),
          .denoise = options.denoise,
          .info = arguments.info(options.info)};
}

/// X has the columns of `columns`.
inline Truncation checked_with_result(runtime::Arguments& arguments, const AnyMatrix& a, const AnyMatrix& x,
                                      const AnyMatrix& columns, const auto& options) {
  Truncation call = checked_truncation(arguments, a, options);
  call.x = arguments.with_active_rows("X", arguments.output("X", x, {a.cols, columns.cols}), a.active_cols);
  call.x = passes::sized(call.x, a.transposed(), columns);
  call.counts = arguments.optional_indices("counts", options.counts, 1);
  return call;
}

/// The thin SVD in scratch, and the call with room for each item's rank and status. In a ragged batch U has A's active
/// columns and V as many as A has active rows, so only the lesser of the two numbers are vectors.
struct TruncatedSvd {
  Truncation call;
  SingularValues found;
  AnyMatrix u;
  AnyMatrix v;  ///< The transpose of Vh.

  TruncatedSvd(select::Context& context, const Truncation& given);
};

/// Runs `svd` on the items of `call`, or on its pending ones if it `masks_svd`.
void decompose(select::Context& context, const Truncation& call, Gesvd svd);

/// Sets `out` to a b, or `subtracts` that from it. Either factor may be conjugated.
void multiply_conjugated(select::Context& context, const AnyMatrix& a, bool conjugate_a, const AnyMatrix& b,
                         bool conjugate_b, const AnyMatrix& out, bool subtracts = false);

/// `by_svd` runs a call, and leaves its settled items alone.
select::Op<Truncation>::Definition truncating_op(std::string name, void (*by_svd)(select::Context&, const Truncation&));

}  // namespace batchlas::ops
