#include "batchlas/ops/pstrf.hh"

#include <cmath>

#include "descriptions/described.hh"
#include "ops/blas/gemm/families.hh"
#include "ops/blas/syrk_herk_syr2k_her2k/call.hh"
#include "ops/cholesky/pstrf/kernel_panel.hh"
#include "passes/run_groups.hh"

namespace batchlas {
namespace {

using namespace descriptions;
using namespace ops;
using namespace passes;
using namespace select;
using semidefinite::FactorPanel;

Pstrf checked(runtime::Arguments& arguments, const AnyMatrix& a, Span<int32_t> permutation, Span<int32_t> ranks,
              const PstrfOptions& options) {
  arguments.lead("A", a);
  if (std::isnan(options.tolerance)) runtime::reject("pstrf: the tolerance is NaN");
  const int64_t n = a.rows;
  const int64_t steps = options.max_rank < 0 ? n : std::min(options.max_rank, n);
  const bool upper = arguments.flag("uplo", options.uplo) == Uplo::Upper;
  AnyMatrix out;
  if (steps == n || !options.out.given() || options.out.rows == options.out.cols) {
    out = arguments.updated("A", a, options.out, {n, n});
  } else {
    arguments.input("A", a, {n, n});
    out = arguments.output("out", options.out, upper ? runtime::Shape{steps, n} : runtime::Shape{n, steps});
    if (out.ragged()) runtime::reject("pstrf: out has active sizes of its own, but takes those of A");
  }
  return {.a = upper ? square(a).transposed() : square(a),
          .out = (upper ? out.transposed() : out).block(0, 0, n, steps),
          .permutation = arguments.indices("permutation", permutation, n),
          .ranks = arguments.indices("ranks", ranks, 1),
          .tolerance = options.tolerance,
          .relative = options.relative,
          .permute = options.permute,
          .first_row = options.from_zero ? 0 : 1,
          .info = arguments.info(options.info)};
}

void factor_by_columns(Context& context, const Pstrf& call, const Knobs& /*knobs*/) {
  run_groups(context, FactorPanel{call, {}, 0, static_cast<int>(call.out.cols)});
}

void factor_by_panels(Context& context, const Pstrf& call, const Knobs& knobs) {
  const auto n = static_cast<int>(call.order());
  const auto steps = static_cast<int>(call.out.cols);
  const int nb = knobs["nb"];
  const AnyMatrix copy =
      context.scratch(call.dtype(), FactorPanel::rows_for(call), n + FactorPanel::further_columns, call.a.batch);
  for (int begin = 0; begin < steps; begin += nb) {
    const int end = std::min(begin + nb, steps);
    run_groups(context, FactorPanel{call, copy, begin, end});
    const AnyMatrix rest = copy.block(end, end, n - end, n - end);
    if (end < steps) context.run_uniform(lower_update(-1, copy.block(end, begin, n - end, nb), 1, rest, rest));
  }
}

/// It updates the whole triangle, which the op promises not to do for a low rank.
Refusal takes_most_columns(const Pstrf& call, const Knobs& knobs) {
  if (call.out.cols <= knobs["nb"]) return "there are no more steps than nb";
  return 4 * call.out.cols >= call.order() ? nullptr : "the steps are fewer than a quarter of the order";
}

const auto& pstrf_op = define_op<Pstrf>({
    .name = "pstrf",
    .fields = {exact_key("type"), log_key("n", 2), log_key("rank"), log_key("batch")},
    .key = [](const Pstrf& call) { return Key{call.dtype(), call.order(), call.out.cols, call.a.batch}; },
    .families = {ragged_too(gpu_family<Pstrf>("rows", pstrf_rows)),
                 cpu_family<Pstrf>("lanes", order_at_most<64>, BATCHLAS_PER_ISA(pstrf_lanes)),
                 ragged_too(driver<Pstrf>("panels", takes_most_columns, factor_by_panels, {{"nb", {64, 32}}})),
                 ragged_too(driver<Pstrf>("columns", always, factor_by_columns))},
});

const Described pstrf_description(erased::pstrf, pstrf<Complex>, pstrf_op, checked,
                                  {.summary = {.does = "Cholesky factorisation with pivoting, to a rank"},
                                   .operands = {"a", vectors("permutation"), "ranks"},
                                   .c = "uplo n a[n] permutation[n] ranks tolerance max_rank info"});

}  // namespace

constinit decltype(erased::pstrf) erased::pstrf{pstrf_description};

}  // namespace batchlas
