// Least squares of any rank, from a truncated SVD.
#include "batchlas/ops/gelss.hh"

#include "descriptions/described.hh"
#include "ops/blas/gemm/call.hh"
#include "ops/svd/gelss/kernel_sides.hh"
#include "ops/svd/pinv/call.hh"
#include "ops/svd/pinv/families.hh"
#include "passes/run_groups.hh"

namespace batchlas {
namespace {

using namespace descriptions;
using namespace ops;
using namespace passes;
using namespace select;

Truncation checked_system(runtime::Arguments& arguments, const AnyMatrix& a, const AnyMatrix& b, const AnyMatrix& x,
                          const GelssOptions& options) {
  Truncation call = checked_with_result(arguments, a, x, b, options);
  call.b = arguments.with_active_rows("B", arguments.input("B", b, {a.rows, b.cols}), a.active_rows);
  call.separate_columns = options.separate_columns;
  if (options.residuals.rows != 0)
    call.residuals =
        sized(arguments.output("residuals", options.residuals, {b.cols, 1, real_type(a.dtype)}), b.transposed());
  return call;
}

/// X is V (Uᴴ B / s). The residuals are B − U Uᴴ B, which stay right where X underflows.
void solve(Context& context, const Truncation& call) {
  const TruncatedSvd svd(context, call);
  run_pass(context, OnReals<Truncate>{{.call = svd.call, .found = svd.found}});
  const int64_t batch = call.a.batch;
  const int64_t nrhs = call.b.cols;
  const EachSide copy{scratch_like(context, call.b), integers(context, nrhs, batch), call.pending};
  const AnyMatrix along = sized(context.scratch(call.dtype(), svd.u.cols, nrhs, batch), call.x, call.b);
  const DivideSides division{.found = svd.found,
                             .ranks = svd.call.counts,
                             .along = along,
                             .side_shifts = copy.shifts,
                             .quotients = scratch_like(context, along),
                             .shifts = integers(context, nrhs, batch),
                             .pending = call.pending};
  const CopySides load{copy, call.b};
  const SumResiduals sum{copy, call.residuals};
  if (call.finishes_in_threads()) {
    run_pass(context,
             SolvePending{.load = load, .division = division, .sum = sum, .u = svd.u, .v = svd.v, .x = call.x});
  } else if (nrhs > 0) {
    run_groups(context, load);
    multiply_conjugated(context, svd.u.transposed(), true, copy.sides, false, call.only_pending(along));
    run_pass(context, division);
    multiply_conjugated(context, svd.v, true, division.quotients, false, call.only_pending(call.x));
    if (call.residuals.given()) {
      if (!along.empty())
        multiply_conjugated(context, svd.u, false, sized(along, call.b, call.b), false, call.only_pending(copy.sides),
                            true);
      run_groups(context, sum);
    }
  }
  run_pass(context, UnscaleSolution{.call = svd.call, .shifts = division.shifts});
}

const auto& gelss_op = define_op<Truncation>(truncating_op("gelss", solve));

const Described gelss_description(erased::gelss, gelss<Complex>, gelss_op, checked_system,
                                  {.summary = {.does = "Least squares of any rank, from the SVD"},
                                   .operands = {input("a"), input("b"), "x"},
                                   .options = {input(reals("cutoffs")), reals(vectors("values")),
                                               reals(vectors("residuals"))},
                                   .c = "m n nrhs a[m,n] b[m,nrhs] x[n,nrhs] cutoff values[min(m,n)] counts info"});

}  // namespace

constinit decltype(erased::gelss) erased::gelss{gelss_description};

}  // namespace batchlas
