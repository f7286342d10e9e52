#include "batchlas/ops/potri.hh"

#include "descriptions/described.hh"
#include "ops/blas/gemm/families.hh"
#include "ops/blas/syrk_herk_syr2k_her2k/call.hh"
#include "ops/blas/trsm/call.hh"
#include "ops/cholesky/potri/call.hh"
#include "ops/cholesky/potri/kernel_finish.hh"
#include "passes/drivers.hh"

namespace batchlas {
namespace {

using namespace descriptions;
using namespace ops;
using namespace passes;
using namespace select;

Potri checked(runtime::Arguments& arguments, const AnyMatrix& a, const PotriOptions& options) {
  arguments.lead("A", a);
  const AnyMatrix out = square(arguments.updated("A", a, options.out, {a.rows, a.rows}));
  const bool upper = arguments.flag("uplo", options.uplo) == Uplo::Upper;
  return {.factor = upper ? square(a).transposed() : square(a),
          .out = upper ? out.transposed() : out,
          .fill = options.fill,
          .info = arguments.info(options.info)};
}

/// The solves and the products go by blocks, and leave out the zeros above each. They hold the conjugate of W.
void invert_in_steps(Context& context, const Potri& call, const Knobs& /*knobs*/) {
  const int64_t n = call.order();
  const int64_t width = std::max<int64_t>(n / 256 * 32, context.device().is_gpu() ? 128 : 32);
  const bool complex = is_complex(call.dtype());
  int32_t* const info = integers(context, 1, call.factor.batch, call.info);
  const AnyMatrix w = scratch_like(context, call.factor);
  run_pass(context, CheckDiagonal{.factor = call.factor, .info = info});
  run_pass(context, Move{.to = w});
  for (int64_t first = 0; first < n; first += width) {
    const AnyMatrix panel = w.block(first, first, n - first, std::min(width, n - first));
    context.run(Trsm{.a = call.factor.block(first, first, panel.rows, panel.rows),
                     .b = panel,
                     .x = panel,
                     .alpha = {1},
                     .conjugate = complex});
  }
  for (int64_t first = 0; first < n; first += width) {
    const AnyMatrix left = w.block(first, first, n - first, std::min(width, n - first)).transposed();
    const AnyMatrix corner = call.out.block(first, first, left.rows, left.rows);
    const AnyMatrix beside = call.out.block(first, 0, left.rows, first);
    context.run(lower_update(1, left, 0, corner, corner));
    if (first == 0) continue;
    context.run(Gemm{{.a = left,
                      .b = w.block(first, 0, n - first, first),
                      .c = beside,
                      .out = beside,
                      .alpha = {1},
                      .conjugate_b = complex}});
  }
  run_pass(context, CheckInverse{.inverse = call.out, .info = info});
  run_pass(context, CompleteInverse{.inverse = call.out, .info = info, .fill = call.fill});
}

const auto& potri_op = define_op<Potri>({
    .name = "potri",
    .fields = {exact_key("type"), log_key("n", 3), log_key("batch")},
    .key = [](const Potri& call) { return Key{call.dtype(), call.order(), call.factor.batch}; },
    .families = {gpu_family<Potri>("columns", potri_columns),
                 cpu_family<Potri>("lanes", order_at_most<64>, BATCHLAS_PER_ISA(potri_lanes)),
                 ragged_too(driver<Potri>("steps", always, invert_in_steps))},
});

const Described potri_description(erased::potri, potri<Complex>, potri_op, checked,
                                  {.summary = {.does = "Inverse from a Cholesky factor"},
                                   .operands = {"a"},
                                   .c = "uplo n a[n] info"});

}  // namespace

constinit decltype(erased::potri) erased::potri{potri_description};

}  // namespace batchlas
