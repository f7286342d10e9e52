// The pseudoinverse, from a truncated SVD.
#include "batchlas/ops/pinv.hh"

#include "ops/eigen/weigh/call.hh"
#include "ops/eigen/weigh/kernel_weights.hh"
#include "ops/svd/pinv/call.hh"
#include "ops/svd/pinv/families.hh"

namespace batchlas {
namespace {

using namespace ops;
using namespace passes;
using namespace select;

Truncation checked_inverse(runtime::Arguments& arguments, const AnyMatrix& a, const AnyMatrix& x,
                           const PinvOptions& options) {
  return checked_with_result(arguments, a, x, a.transposed(), options);
}

/// X is V (U / s)ᴴ.
void invert(Context& context, const Truncation& call, const Knobs& /*knobs*/) {
  const TruncatedSvd svd(context, call);
  int32_t* const shifts = integers(context, 1, call.a.batch);
  run_pass(context, OnReals<Truncate>{{.call = svd.call, .found = svd.found, .shifts = shifts}});
  run_pass(context, ApplyWeights{.call = {.a = svd.u,
                                          .w = {},
                                          .out = svd.u,
                                          .function = Weigh::Function::Pseudoinverse,
                                          .power = 0,
                                          .cutoff = 0,
                                          .counts = nullptr,
                                          .info = nullptr},
                                 .weights = svd.found.values});
  multiply_conjugated(context, svd.v, true, svd.u.transposed(), true, call.x);
  run_pass(context, UnscaleSolution{.call = svd.call, .shifts = shifts});
}

const auto& pinv_op = define_op<Truncation>(truncating_op("pinv", invert));

}  // namespace

Event erased::pinv(Queue& queue, const AnyMatrix& a, const AnyMatrix& x, const PinvOptions& options,
                   Workspace workspace) {
  return submit(pinv_op, queue, workspace, checked_inverse, a, x, options);
}

std::size_t erased::pinv_buffer_size(Queue& queue, const AnyMatrix& a, const AnyMatrix& x, const PinvOptions& options) {
  return buffer_size(pinv_op, queue, checked_inverse, a, x, options);
}

}  // namespace batchlas
