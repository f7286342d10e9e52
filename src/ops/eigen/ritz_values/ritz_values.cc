// The Rayleigh quotient of each given vector.
#include "batchlas/ops/ritz_values.hh"

#include "descriptions/described.hh"
#include "ops/auxiliary/norm/call.hh"
#include "ops/eigen/lanczos/families.hh"
#include "ops/eigen/ritz_values/kernel_quotients.hh"
#include "ops/eigen/syevx/operator.hh"

namespace batchlas {
namespace {

using namespace descriptions;
using namespace ops;
using namespace passes;
using namespace select;

Ritz checked_quotients(runtime::Arguments& arguments, const AnyOperator& a, const AnyMatrix& x, const AnyMatrix& w,
                       const RitzValuesOptions& options) {
  checked_operator(arguments, a);
  return {.a = a,
          .w = arguments.output("w", w, {x.cols, 1, real_type(arguments.dtype())}),
          .vectors = arguments.input("X", x, {a.order(), x.cols}),
          .uplo = arguments.flag("uplo", options.uplo)};
}

void find_quotients(Context& context, const Ritz& call, const Knobs& /*knobs*/) {
  const ScaledOperator matrix(context, call.a, call.uplo);
  const AnyMatrix x = scratch_like(context, call.vectors);
  const AnyMatrix product = scratch_like(context, x);
  const AnyMatrix sizes = reals_for(context, x, x.cols);
  if (!x.empty()) {
    const auto one_by_one = [&](const AnyMatrix& a, int64_t rows) {
      return AnyMatrix::packed(a.data, a.dtype, rows, 1, x.cols * x.batch);
    };
    run_pass(context, Move{.from = call.vectors, .to = x});
    context.run(NormOf{.a = one_by_one(x, x.rows), .norms = one_by_one(sizes, 1), .kind = Norm::Max});
    run_pass(context, Rescale{.from = x, .to = x, .divisors = sizes, .roughly = true});
    matrix.multiply(context, x, product);
  }
  run_groups(context, RayleighQuotients{.x = x, .product = product, .scales = matrix.scales, .w = call.w});
}

const auto& quotients_op = define_op<Ritz>(ritz_op("ritz_values", "product", find_quotients));

const Described ritz_values_description(erased::ritz_values, ritz_values<MatrixView<Complex>>, quotients_op,
                                        checked_quotients,
                                        {.summary = {.does = "Rayleigh quotients, dense or sparse"},
                                         .operands = {input("a"), input("x"), "w"},
                                         .c = "uplo n k a[n] x[n,k] w[k]"});

}  // namespace

constinit decltype(erased::ritz_values) erased::ritz_values{ritz_values_description};

}  // namespace batchlas
