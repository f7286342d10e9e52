// What is made of an SVD whose small values count as 0: the rank, the pseudoinverse and least squares.
#include "batchlas/ops/pinv.hh"

#include <cmath>

#include "batchlas/ops/gelss.hh"
#include "batchlas/ops/matrix_rank.hh"
#include "ops/blas/gemm/call.hh"
#include "ops/eigen/weigh/call.hh"
#include "ops/svd/gesvd/call.hh"
#include "ops/svd/pinv/call.hh"
#include "passes/run_groups.hh"

namespace batchlas {
namespace {

using namespace ops;
using namespace passes;
using namespace select;

/// What every route's values for a matrix of lower rank stay under, relative to the largest. Constant columns come
/// nearest to it, as the terms of their sums all round the same way.
double noise_of(const AnyMatrix& a) {
  const double epsilon =
      real_type(a.dtype) == DType::F32 ? gpu::Constants<float>::epsilon : gpu::Constants<double>::epsilon;
  return 4 * std::sqrt(static_cast<double>(std::max(a.rows, a.cols))) * epsilon;
}

Truncation checked(runtime::Arguments& arguments, const AnyMatrix& a, const auto& options) {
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

Truncation checked_with_result(runtime::Arguments& arguments, const AnyMatrix& a, const AnyMatrix& x, int64_t cols,
                               const auto& options) {
  Truncation call = checked(arguments, a, options);
  call.x = arguments.output("X", x, {a.cols, cols});
  call.counts = arguments.optional_indices("counts", options.counts, 1);
  return call;
}

Truncation checked_rank(runtime::Arguments& arguments, const AnyMatrix& a, Span<int32_t> counts,
                        const MatrixRankOptions& options) {
  Truncation call = checked(arguments, a, options);
  call.absolute = options.absolute;
  call.counts = arguments.indices("counts", counts, 1);
  return call;
}

Truncation checked_inverse(runtime::Arguments& arguments, const AnyMatrix& a, const AnyMatrix& x,
                           const PinvOptions& options) {
  return checked_with_result(arguments, a, x, a.rows, options);
}

Truncation checked_system(runtime::Arguments& arguments, const AnyMatrix& a, const AnyMatrix& b, const AnyMatrix& x,
                          const GelssOptions& options) {
  Truncation call = checked_with_result(arguments, a, x, b.cols, options);
  call.b = arguments.input("B", b, {a.rows, b.cols});
  if (options.residuals.rows != 0)
    call.residuals = arguments.output("residuals", options.residuals, {b.cols, 1, real_type(a.dtype)});
  return call;
}

/// The thin SVD in scratch, and the call with room for each item's rank and status.
struct Decomposition {
  Truncation call;
  SingularValues found;
  AnyMatrix u;
  AnyMatrix v;  ///< The transpose of Vh.

  Decomposition(Context& context, const Truncation& given) : call(given) {
    const int64_t batch = call.a.batch;
    call.counts = integers(context, 1, batch, call.counts);
    call.info = integers(context, 1, batch, call.info);
    const AnyMatrix a = call.b.given() && call.a.stride == 0 ? call.a.items(0, 1) : call.a;
    const int64_t k = std::min(a.rows, a.cols);
    const auto numbers = [&] { return context.scratch(DType::I32, 1, 1, a.batch); };
    found = {reals_for(context, a, k), numbers(), numbers()};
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
    if (a.batch == batch) return;
    for (AnyMatrix* part : {&found.values, &found.shifts, &found.codes, &u, &v})
      *part = detail::broadcast(*part, batch);
  }
};

/// out = a b, of which either factor may be conjugated.
void multiply(Context& context, const AnyMatrix& a, bool conjugate_a, const AnyMatrix& b, bool conjugate_b,
              const AnyMatrix& out) {
  const bool complex = is_complex(out.dtype);
  if (!out.empty()) context.run(Gemm{{a, b, out, out, {1}, {}, complex && conjugate_a, complex && conjugate_b}});
}

void count_values(Context& context, const Truncation& call, const Knobs& /*knobs*/) {
  const Decomposition svd(context, call);
  run_pass(context, OnReals<Truncate>{{svd.call, svd.found}});
}

/// X is V (U / s)ᴴ.
void invert(Context& context, const Truncation& call, const Knobs& /*knobs*/) {
  const Decomposition svd(context, call);
  int32_t* const shifts = integers(context, 1, call.a.batch);
  run_pass(context, OnReals<Truncate>{{svd.call, svd.found, shifts}});
  run_pass(context,
           ApplyWeights{{svd.u, {}, svd.u, Weigh::Function::Pseudoinverse, 0, 0, nullptr, nullptr}, svd.found.values});
  multiply(context, svd.v, true, svd.u.transposed(), true, call.x);
  run_pass(context, UnscaleSolution{svd.call, shifts});
}

/// X is V (Uᴴ B / s). The residuals are B − U Uᴴ B, which stay right where X underflows.
void solve(Context& context, const Truncation& call, const Knobs& /*knobs*/) {
  const Decomposition svd(context, call);
  run_pass(context, OnReals<Truncate>{{svd.call, svd.found}});
  const int64_t batch = call.a.batch;
  const int64_t nrhs = call.b.cols;
  const EachSide copy{scratch_like(context, call.b), integers(context, nrhs, batch)};
  const AnyMatrix along = context.scratch(call.dtype(), svd.u.cols, nrhs, batch);
  const DivideSides division{
      svd.found, svd.call.counts, along, copy.shifts, scratch_like(context, along), integers(context, nrhs, batch)};
  if (nrhs > 0) run_groups(context, CopySides{copy, call.b});
  multiply(context, svd.u.transposed(), true, copy.sides, false, along);
  run_pass(context, division);
  multiply(context, svd.v, true, division.quotients, false, call.x);
  if (nrhs > 0 && call.residuals.given()) {
    if (!along.empty()) context.run(Gemm{{svd.u, along, copy.sides, copy.sides, {-1}, {1}}});
    run_groups(context, SumResiduals{copy, call.residuals});
  }
  run_pass(context, UnscaleSolution{svd.call, division.shifts});
}

Op<Truncation>::Definition truncating_op(std::string name, void (*run)(Context&, const Truncation&, const Knobs&)) {
  return {.name = std::move(name),
          .fields = {exact_key("type"), log_key("m"), log_key("n"), log_key("batch")},
          .key = [](const Truncation& call) { return Key{call.dtype(), call.a.rows, call.a.cols, call.a.batch}; },
          .families = {driver<Truncation>("svd", always, run)}};
}

const auto& matrix_rank_op = define_op<Truncation>(truncating_op("matrix_rank", count_values));
const auto& pinv_op = define_op<Truncation>(truncating_op("pinv", invert));
const auto& gelss_op = define_op<Truncation>(truncating_op("gelss", solve));

}  // namespace

Event erased::matrix_rank(Queue& queue, const AnyMatrix& a, Span<int32_t> counts, const MatrixRankOptions& options,
                          Workspace workspace) {
  return submit(matrix_rank_op, queue, workspace, checked_rank, a, counts, options);
}

std::size_t erased::matrix_rank_buffer_size(Queue& queue, const AnyMatrix& a, Span<int32_t> counts,
                                            const MatrixRankOptions& options) {
  return buffer_size(matrix_rank_op, queue, checked_rank, a, counts, options);
}

Event erased::pinv(Queue& queue, const AnyMatrix& a, const AnyMatrix& x, const PinvOptions& options,
                   Workspace workspace) {
  return submit(pinv_op, queue, workspace, checked_inverse, a, x, options);
}

std::size_t erased::pinv_buffer_size(Queue& queue, const AnyMatrix& a, const AnyMatrix& x, const PinvOptions& options) {
  return buffer_size(pinv_op, queue, checked_inverse, a, x, options);
}

Event erased::gelss(Queue& queue, const AnyMatrix& a, const AnyMatrix& b, const AnyMatrix& x,
                    const GelssOptions& options, Workspace workspace) {
  return submit(gelss_op, queue, workspace, checked_system, a, b, x, options);
}

std::size_t erased::gelss_buffer_size(Queue& queue, const AnyMatrix& a, const AnyMatrix& b, const AnyMatrix& x,
                                      const GelssOptions& options) {
  return buffer_size(gelss_op, queue, checked_system, a, b, x, options);
}

}  // namespace batchlas
