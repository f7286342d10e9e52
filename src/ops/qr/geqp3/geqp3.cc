#include "batchlas/ops/geqp3.hh"

#include "descriptions/described.hh"
#include "ops/blas/gemv/call.hh"
#include "ops/qr/geqp3/kernel_panel.hh"
#include "ops/qr/geqrf/leaves.hh"
#include "passes/run_groups.hh"

namespace batchlas {
namespace {

using namespace descriptions;
using namespace ops;
using namespace passes;
using namespace select;

Geqp3 checked(runtime::Arguments& arguments, const AnyMatrix& a, const AnyMatrix& tau, Span<int32_t> permutation,
              const Geqp3Options& options) {
  arguments.lead("A", a);
  if (std::max(a.rows, a.cols) > 1 << 30)
    runtime::reject("geqp3: A is {}x{}, but may have at most 2^30 rows and columns", a.rows, a.cols);
  Geqp3 call{.a = a,
             .out = arguments.updated("A", a, options.out, {a.rows, a.cols}),
             .tau = arguments.output("tau", tau, {std::min(a.rows, a.cols), 1}),
             .permutation = arguments.indices("permutation", permutation, a.cols),
             .first_col = options.from_zero ? 0 : 1};
  call.tau.active_rows = call.tau.active_cols = nullptr;
  return call;
}

/// With `spread`, each step's product with the matrix is a call of gemv, in which a few items can use the whole device.
void factor_by_panels(Context& context, const Geqp3& call, const Knobs& knobs) {
  constexpr int nb = 32;
  const int64_t m = call.a.rows;
  const int64_t n = call.a.cols;
  const int64_t batch = call.a.batch;
  const auto steps = static_cast<int>(call.tau.rows);
  pivoted_qr::PanelSteps pass{.call = call,
                              .copy = aligned_scratch(context, call.dtype(), m, n, batch),
                              .g = aligned_scratch(context, call.dtype(), n, std::min(nb, steps), batch),
                              .dots = context.scratch(call.dtype(), steps > 0 ? n : 0, 1, batch),
                              .norms = context.scratch(real_type(call.dtype()), 3, n, batch),
                              .finds_dots = knobs["spread"] == 0};
  const auto take_until = [&](int half) {
    pass.begin = std::exchange(pass.end, half);
    run_groups(context, pass);
  };
  for (; pass.first < std::max(steps, 1); pass.first += nb) {
    const int first = pass.first;
    const int end = std::min(first + nb, steps);
    for (int k = first; !pass.finds_dots && k < end; ++k) {
      take_until(2 * k + 1);
      const AnyMatrix dots = pass.dots.block(first, 0, n - first, 1);
      context.run_uniform(Gemv{{.a = pass.copy.block(k, first, m - k, n - first).transposed(),
                                .b = pass.copy.block(k, k, m - k, 1),
                                .c = dots,
                                .out = dots,
                                .alpha = {1},
                                .conjugate_a = is_complex(call.dtype())}});
    }
    take_until(2 * end);
    if (end == steps) break;
    const AnyMatrix rest = pass.copy.block(end, end, m - end, n - end);
    context.run_uniform(Gemm{{.a = pass.copy.block(end, first, m - end, nb),
                              .b = pass.g.block(end, 0, n - end, nb).transposed(),
                              .c = rest,
                              .out = rest,
                              .alpha = {-1},
                              .beta = {1}}});
  }
}

/// The columns of the stack have the norms of those of A at every step, and so give the same pivots.
void factor_by_tree(Context& context, const Geqp3& call, const Knobs& knobs) {
  const QrLeaves tree(context, call.a, call.a.cols, knobs);
  Geqp3 stacked = call;
  stacked.a = stacked.out = tree.stack();
  context.run(stacked);
  tree.multiply(stacked.out, call.out);
}

Refusal worth_spreading(const Geqp3& call, const Knobs& knobs) {
  return knobs["spread"] == 0 || call.a.rows * call.a.cols > 4096 ? nullptr : "the item has at most 4096 entries";
}

Refusal tall(const Geqp3& call, const Knobs& /*knobs*/) { return QrLeaves::refusal(call.a.rows, call.a.cols); }

Refusal narrow(const Geqp3& call) {
  return call.a.cols <= most_pivoted_columns ? nullptr : "it has more than 256 columns";
}

const auto& geqp3_op = define_op<Geqp3>({
    .name = "geqp3",
    .fields = {exact_key("type"), log_key("m", 2), log_key("n", 2), log_key("batch")},
    .key = [](const Geqp3& call) { return Key{call.dtype(), call.a.rows, call.a.cols, call.a.batch}; },
    .families = {ragged_too(gpu_family<Geqp3>("registers", geqp3_registers)),
                 cpu_family<Geqp3>("lanes", order_at_most<64>, BATCHLAS_PER_ISA(geqp3_lanes)),
                 ragged_too(cpu_family<Geqp3>("columns", narrow, BATCHLAS_PER_ISA(geqp3_columns))),
                 ragged_too(driver<Geqp3>("panels", worth_spreading, factor_by_panels, {{"spread", {0, 1}}})),
                 driver<Geqp3>("tree", tall, factor_by_tree, {QrLeaves::knob()})},
});

const Described geqp3_description(erased::geqp3, geqp3<Complex>, geqp3_op, checked,
                                  {.summary = {.does = "QR factorisation with column pivoting"},
                                   .operands = {"a", "tau", vectors("permutation")},
                                   .c = "m n a[m,n] tau[min(m,n)] permutation[n]"});

}  // namespace

constinit decltype(erased::geqp3) erased::geqp3{geqp3_description};

}  // namespace batchlas
