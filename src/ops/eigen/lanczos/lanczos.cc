// Approximate eigenpairs, by Lanczos's method with full reorthogonalisation.
#include "batchlas/ops/lanczos.hh"

#include "descriptions/described.hh"
#include "ops/eigen/lanczos/families.hh"
#include "ops/eigen/lanczos/kernel_basis.hh"
#include "ops/eigen/syevx/operator.hh"
#include "ops/tridiagonal/steqr_bdsqr/call.hh"

namespace batchlas {
namespace {

using namespace descriptions;
using namespace ops;
using namespace passes;
using namespace select;

Ritz checked_lanczos(runtime::Arguments& arguments, const AnyOperator& a, const AnyMatrix& w, const AnyMatrix& v,
                     const LanczosOptions& options) {
  checked_operator(arguments, a);
  const int64_t n = a.order();
  const bool vectors = arguments.flag("jobz", options.jobz, {Job::None, Job::Vectors}) == Job::Vectors;
  return {.a = a,
          .w = arguments.output("w", w, {std::min(w.rows, n), 1, real_type(arguments.dtype())}),
          .vectors = vectors ? arguments.output("V", v, {n, w.rows}) : AnyMatrix{},
          .uplo = arguments.flag("uplo", options.uplo),
          .start = options.start.given() ? arguments.input("start", options.start, {n, 1}) : AnyMatrix{},
          .info = arguments.info(options.info)};
}

void run_lanczos(Context& context, const Ritz& call, const Knobs& /*knobs*/) {
  const int64_t n = call.a.order();
  const int64_t m = call.w.rows;
  ScaledOperator matrix(context, call.a, call.uplo);
  matrix.find_discs(context);
  const AnyMatrix basis = context.scratch(call.dtype(), n, m + 1, call.w.batch);
  const AnyMatrix d = reals_for(context, basis, m);
  const AnyMatrix e = reals_for(context, basis, m - 1);
  const Scales start = scales_for(context, basis);
  const auto column = [&](int64_t j) { return basis.block(0, j, n, 1); };
  call.start.given()
      ? run_groups(context,
                   Normalise{.from = call.start, .to = column(0), .scales = start, .shape = Normalise::Shape::Tall})
      : run_pass(context, FillRandomly{column(0)});
  for (int step = 0; step <= m; ++step) {
    if (step > 0) matrix.multiply(context, column(step - 1), column(step));
    run_groups(context, ExtendBasis{.basis = basis, .gershgorin = matrix.gershgorin, .d = d, .e = e, .step = step});
  }
  const AnyMatrix z = call.vectors.given() ? context.scratch(call.dtype(), m, m, basis.batch) : AnyMatrix{};
  int32_t* const failures = integers(context, 1, basis.batch);
  context.run(Stedc{{.d = d, .e = e, .values = d, .left = z, .info = failures}});
  if (z.given())
    context.run(Gemm{{.a = basis.block(0, 0, n, m), .b = z, .c = call.vectors, .out = call.vectors, .alpha = {1}}});
  if (call.start.given()) {
    run_pass(context, MergeInfo{.factors = d,
                                .first = matrix.scales.status,
                                .second = start.status,
                                .split = 0,
                                .info = matrix.scales.status});
  }
  run_groups(context, WriteResults{.shape = basis.block(0, 0, n, m),
                                   .scales = matrix.scales,
                                   .values = {d, call.w},
                                   .left = {call.vectors, call.vectors},
                                   .failures = failures,
                                   .info = call.info});
}

const auto& lanczos_op = define_op<Ritz>(ritz_op("lanczos", "reorthogonalised", run_lanczos));

const Described lanczos_description(erased::lanczos, lanczos<MatrixView<Complex>>, lanczos_op, checked_lanczos,
                                    {.summary = {.does = "Ritz pairs by Lanczos's method, dense or sparse"},
                                     .operands = {input("a"), "w", optional("v")},
                                     .options = {input(vectors("start"))},
                                     .c = "jobz uplo n k a[n] start[n] w[k] v[n,k] info"});

}  // namespace

constinit decltype(erased::lanczos) erased::lanczos{lanczos_description};

}  // namespace batchlas
