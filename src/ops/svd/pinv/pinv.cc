// The pseudoinverse, from a truncated SVD.
#include "batchlas/ops/pinv.hh"

#include "descriptions/described.hh"
#include "ops/eigen/weigh/call.hh"
#include "ops/eigen/weigh/kernel_weights.hh"
#include "ops/svd/pinv/call.hh"
#include "ops/svd/pinv/families.hh"

namespace batchlas {
namespace {

using namespace descriptions;
using namespace ops;
using namespace passes;
using namespace select;

Truncation checked_inverse(runtime::Arguments& arguments, const AnyMatrix& a, const AnyMatrix& x,
                           const PinvOptions& options) {
  return checked_with_result(arguments, a, x, a.transposed(), options);
}

/// Returns whether the kernel of the SVD has done it all.
bool inverted_on_chip(Context& context, const Truncation& call) {
  Gesvd svd{.a = call.a, .s = {}, .inverse = call};
  if (!forms_products(context, svd)) return false;
  svd.s = reals_for(context, call.a, call.short_side());
  svd.inverse.counts = integers(context, 1, call.a.batch, call.counts);
  svd.inverse.info = integers(context, 1, call.a.batch, call.info);
  decompose(context, call, svd);
  return true;
}

/// X is V (U / s)ᴴ.
void invert(Context& context, const Truncation& call) {
  if (inverted_on_chip(context, call)) return;
  const TruncatedSvd svd(context, call);
  int32_t* const shifts = integers(context, 1, call.a.batch);
  run_pass(context, OnReals<Truncate>{{.call = svd.call, .found = svd.found, .shifts = shifts}});
  if (call.finishes_in_threads()) {
    run_pass(context, InvertPending{.call = call, .divisors = svd.found.values, .u = svd.u, .v = svd.v});
  } else {
    run_pass(context, ApplyWeights{.call = {.a = svd.u,
                                            .w = {},
                                            .out = svd.u,
                                            .function = Weigh::Function::Pseudoinverse,
                                            .power = 0,
                                            .cutoff = 0,
                                            .counts = nullptr,
                                            .info = nullptr},
                                   .weights = svd.found.values});
    multiply_conjugated(context, svd.v, true, svd.u.transposed(), true, call.only_pending(call.x));
  }
  run_pass(context, UnscaleSolution{.call = svd.call, .shifts = shifts});
}

const auto& pinv_op = define_op<Truncation>(truncating_op("pinv", invert));

const Described pinv_description(erased::pinv, pinv<Complex>, pinv_op, checked_inverse,
                                 {.summary = {.does = "Pseudoinverse, from the SVD"},
                                  .operands = {input("a"), "x"},
                                  .options = {input(reals("cutoffs")), reals(vectors("values"))},
                                  .c = "m n a[m,n] x[n,m] cutoff counts info"});

}  // namespace

constinit decltype(erased::pinv) erased::pinv{pinv_description};

}  // namespace batchlas
