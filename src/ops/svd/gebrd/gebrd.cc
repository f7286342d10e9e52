#include "batchlas/ops/gebrd.hh"

#include "descriptions/described.hh"
#include "ops/blas/gemm/call.hh"
#include "ops/svd/gebrd/call.hh"
#include "ops/svd/gebrd/kernel_panel.hh"
#include "ops/tridiagonal/sytrd/kernel_cached.hh"
#include "passes/run_normalise.hh"
#include "select/vendor_loop.hh"

namespace batchlas {
namespace {

using namespace descriptions;
using namespace ops;
using namespace passes;
using namespace select;

Gebrd checked(runtime::Arguments& arguments, const AnyMatrix& a, const AnyMatrix& d, const AnyMatrix& e,
              const AnyMatrix& tauq, const AnyMatrix& taup, const GebrdOptions& options) {
  arguments.lead("A", a);
  const int64_t steps = std::min(a.rows, a.cols);
  const Gebrd call{.a = a,
                   .out = arguments.updated("A", a, options.out, {a.rows, a.cols}),
                   .d = arguments.output("d", d, {steps, 1, real_type(a.dtype)}),
                   .e = arguments.output("e", e, {std::max<int64_t>(steps - 1, 0), 1, real_type(a.dtype)}),
                   .tauq = arguments.output("tauq", tauq, {steps, 1}),
                   .taup = arguments.output("taup", taup, {steps, 1})};
  refuse_ragged(arguments);
  return call;
}

Gebrd corner_of(const Gebrd& call, int64_t k) {
  return {.a = call.a.block(k, k, call.a.rows - k, call.a.cols - k),
          .out = {},
          .d = entries_from(call.d, k),
          .e = entries_from(call.e, k),
          .tauq = entries_from(call.tauq, k),
          .taup = entries_from(call.taup, k)};
}

bool finished_in_cache(Context& context, const Gebrd& corner) {
  if (context.device().is_gpu() || !is_cached(corner.dtype(), corner.a.rows * corner.a.cols)) return false;
  constexpr std::array<void (*)(const Gebrd&), std::size(simd::all_isas)> kernels = BATCHLAS_PER_ISA(gebrd_in_cache);
  context.step("reduce in cache", [&] { kernels.at(static_cast<std::size_t>(context.settings().cpu_isa))(corner); });
  return true;
}

void reduce_scaled(Context& context, const Gebrd& call, const Knobs& knobs) {
  const int64_t nb = knobs["nb"];
  const int64_t m = call.a.rows;
  const int64_t n = call.a.cols;
  const AnyMatrix left = sized(aligned_scratch(context, call.dtype(), m, 2 * std::min(nb, n), call.a.batch), call.a);
  const AnyMatrix right =
      sized(aligned_scratch(context, call.dtype(), n, left.cols, call.a.batch), call.a.transposed());
  for (int64_t k = 0; k < n; k += nb) {
    const Gebrd corner = corner_of(call, k);
    if (finished_in_registers(context, gebrd_in_registers, corner) || finished_in_cache(context, corner)) break;
    const int64_t end = std::min(k + nb, n);
    run_groups(context, ReduceGeneralPanel{.call = call,
                                           .left = left,
                                           .right = right,
                                           .first = static_cast<int>(k),
                                           .count = static_cast<int>(end - k)});
    if (end == n) break;
    const AnyMatrix rest = call.a.block(end, end, m - end, n - end);
    context.run(Gemm{{.a = left.block(end, 0, rest.rows, left.cols),
                      .b = right.block(end, 0, rest.cols, left.cols).transposed(),
                      .c = rest,
                      .out = rest,
                      .alpha = {-1},
                      .beta = {1},
                      .conjugate_b = is_complex(rest.dtype)}});
  }
}

Refusal plan_stage(const Context& context, const Gebrd& corner, CrewStage& stage) {
  gpu::Stream probe = context.stream();
  probe.probe = true;
  stage = {.spreads = !context.reproducible()};
  return gebrd_resident(probe, corner, stage);
}

Refusal stays_resident(const Context& context, const Gebrd& call, const Knobs& /*knobs*/) {
  if (const Refusal refusal = precision_refusal(context, call.dtype())) return refusal;
  const int64_t rows = std::max(call.a.rows, call.a.cols);
  const AnyMatrix tall = AnyMatrix::packed(nullptr, call.dtype(), rows, call.d.rows, call.a.batch);
  CrewStage stage{};
  return tall.empty() ? nullptr : plan_stage(context, {tall, {}, call.d, call.e, call.tauq, call.taup}, stage);
}

/// Each stage leaves a smaller corner to fewer blocks.
void reduce_resident(Context& context, const Gebrd& call, const Knobs& /*knobs*/) {
  CrewStage stage{};
  for (int64_t k = 0; k < call.a.cols; k += stage.steps) {
    const Gebrd corner = corner_of(call, k);
    if (finished_in_registers(context, gebrd_in_registers, corner)) break;
    const Context::Scope scope(context);
    if (const Refusal refusal = plan_stage(context, corner, stage)) throw std::logic_error(refusal);
    stage.scratch.data = context.scratch(static_cast<std::size_t>(stage.scratch.bytes));
    context.step("reduce on chip", [&] { gebrd_resident(context.stream(), corner, stage); });
  }
}

/// For a family that reduces tall, scaled scratch. A wide item is reduced as its adjoint, whose Q is its P.
FamilyOf<Gebrd> on_scaled_copy(FamilyOf<Gebrd> family) {
  family.run = [reduce = family.run](Context& context, const void* erased, const Knobs& knobs) {
    const Gebrd& call = *static_cast<const Gebrd*>(erased);
    if (!call.out.given()) return reduce(context, erased, knobs);
    const bool wide = call.a.rows < call.a.cols;
    const AnyMatrix out = wide ? call.out.transposed() : call.out;
    const AnyMatrix work = aligned_scratch(context, call.dtype(), out.rows, out.cols, out.batch);
    const Scales scales = scales_for(context, work);
    normalise(context, {.from = call.a, .to = work, .scales = scales, .shape = Normalise::Shape::Tall});
    const Gebrd scaled{.a = work,
                       .out = {},
                       .d = call.d,
                       .e = call.e,
                       .tauq = wide ? call.taup : call.tauq,
                       .taup = wide ? call.tauq : call.taup};
    reduce(context, &scaled, knobs);
    run_groups(context, CopyBand{.from = work, .to = out, .conjugate = wide});
    run_pass(context, WriteDiagonals{.units = scales.units, .d = call.d, .e = call.e, .a = out.transposed()});
  };
  return family;
}

Refusal rows_fit(const Gebrd& call, const Knobs& /*knobs*/) {
  return std::max(call.a.rows, call.a.cols) <= 1 << 30 ? nullptr : "it has more than 2^30 rows or columns";
}

const auto& gebrd_op = define_op<Gebrd>({
    .name = "gebrd",
    .fields = {exact_key("type"), log_key("n", 3), log_key("batch")},
    .key = [](const Gebrd& call) { return Key{call.dtype(), call.d.rows, call.a.batch}; },
    .families = {on_scaled_copy(ragged_too(driver<Gebrd>("blocked", rows_fit, reduce_scaled, {{"nb", {16, 8, 32}}}))),
                 on_scaled_copy(
                     ragged_too(family<Gebrd>("resident", FamilyKind::GpuDriver, {}, stays_resident, reduce_resident))),
                 on_scaled_copy(vendor_loop_family<Gebrd>())},
});

const Described gebrd_description(erased::gebrd, gebrd<Complex>, gebrd_op, checked,
                                  {.summary = {.does = "Reduces general to bidiagonal", .cuda = "A loop of `gebrd`"},
                                   .operands = {"a", "d", "e", "tauq", "taup"},
                                   .c = "m n a[m,n] d[min(m,n)] e[min(m,n)-1] tauq[min(m,n)] taup[min(m,n)]"});

}  // namespace

constinit decltype(erased::gebrd) erased::gebrd{gebrd_description};

}  // namespace batchlas
