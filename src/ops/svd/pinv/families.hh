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

  TruncatedSvd(select::Context& context, const Truncation& given) : call(given) {
    const int64_t batch = call.a.batch;
    call.counts = passes::integers(context, 1, batch, call.counts);
    call.info = passes::integers(context, 1, batch, call.info);
    const AnyMatrix a = call.b.given() && call.a.stride == 0 && !call.a.ragged() ? call.a.items(0, 1) : call.a;
    const int64_t k = std::min(a.rows, a.cols);
    const auto numbers = [&] { return context.scratch(DType::I32, 1, 1, a.batch); };
    found = {passes::reals_for(context, a, k), numbers(), numbers()};
    if (call.x.given()) {
      u = context.scratch(a.dtype, a.rows, k, a.batch);
      v = context.scratch(a.dtype, a.cols, k, a.batch);
    }
    if (k > 0) {
      context.run(Gesvd{.a = a,
                        .s = found.values,
                        .u = u,
                        .v = v,
                        .info = found.codes.item<int32_t>(0),
                        .shifts = found.shifts.item<int32_t>(0),
                        .relative = call.x.given() || call.values.given() || !call.denoise});
    }
    u = passes::sized(u, a, a);
    v = passes::sized(v, a.transposed(), a.transposed());
    if (a.batch == batch) return;
    for (AnyMatrix* part : {&found.values, &found.shifts, &found.codes, &u, &v})
      *part = detail::broadcast(*part, batch);
  }
};

/// out = a b, of which either factor may be conjugated.
inline void multiply_conjugated(select::Context& context, const AnyMatrix& a, bool conjugate_a, const AnyMatrix& b,
                                bool conjugate_b, const AnyMatrix& out) {
  const bool complex = is_complex(out.dtype);
  if (!out.empty()) {
    context.run(Gemm{{.a = a,
                      .b = b,
                      .c = out,
                      .out = out,
                      .alpha = {1},
                      .conjugate_a = complex && conjugate_a,
                      .conjugate_b = complex && conjugate_b}});
  }
}

inline select::Op<Truncation>::Definition truncating_op(std::string name,
                                                        void (*run)(select::Context&, const Truncation&,
                                                                    const select::Knobs&)) {
  return {
      .name = std::move(name),
      .fields = {select::exact_key("type"), select::log_key("m"), select::log_key("n"), select::log_key("batch")},
      .key = [](const Truncation& call) { return select::Key{call.dtype(), call.a.rows, call.a.cols, call.a.batch}; },
      .families = {select::ragged_too(select::driver<Truncation>("svd", passes::always, run))}};
}

}  // namespace batchlas::ops
