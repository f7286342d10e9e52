#include "batchlas/ops/sytrd.hh"

#include "descriptions/described.hh"
#include "ops/tridiagonal/planned_batch.hh"
#include "ops/tridiagonal/sytrd/call.hh"
#include "ops/tridiagonal/sytrd/kernel_cached.hh"
#include "ops/tridiagonal/sytrd/kernel_panel.hh"
#include "ops/tridiagonal/sytrd/products.hh"
#include "passes/run_normalise.hh"
#include "select/vendor_loop.hh"

namespace batchlas {
namespace {

using namespace descriptions;
using namespace ops;
using namespace passes;
using namespace select;

/// LAPACK's reduction of an upper triangle is that of the lower one, with every index reversed.
Sytrd checked(runtime::Arguments& arguments, const AnyMatrix& a, const AnyMatrix& d, const AnyMatrix& e,
              const AnyMatrix& tau, const SytrdOptions& options) {
  arguments.lead("A", a);
  const int64_t beside = std::max<int64_t>(a.rows - 1, 0);
  const bool upper = arguments.flag("uplo", options.uplo) == Uplo::Upper;
  const auto lower = [&](const AnyMatrix& x) { return upper ? reversed(x) : x; };
  const Sytrd call{.a = lower(a),
                   .out = lower(arguments.updated("A", a, options.out, {a.rows, a.rows})),
                   .d = lower(arguments.output("d", d, {a.rows, 1, real_type(a.dtype)})),
                   .e = lower(arguments.output("e", e, {beside, 1, real_type(a.dtype)})),
                   .tau = lower(arguments.output("tau", tau, {beside, 1}))};
  refuse_ragged(arguments);
  return call;
}

/// Returns how many columns it has reduced, which is 0 unless the device can keep the items on chip.
int64_t reduce_on_chip(Context& context, const Sytrd& corner) {
  if (!context.device().is_gpu()) {
    if (!is_cached(corner.dtype(), corner.a.rows * corner.a.rows / 2)) return 0;
    constexpr std::array<void (*)(const Sytrd&), std::size(simd::all_isas)> kernels = BATCHLAS_PER_ISA(sytrd_in_cache);
    context.step("reduce in cache", [&] { kernels.at(static_cast<std::size_t>(context.settings().cpu_isa))(corner); });
    return corner.a.rows;
  }
  if (finished_in_registers(context, sytrd_in_registers, corner)) return corner.a.rows;
  gpu::Stream probe = context.stream();
  probe.probe = true;
  ResidentStage stage{planned_batch(context, corner.a.batch)};
  if (sytrd_resident(probe, corner, stage) != nullptr) return 0;
  stage.scratch.data = context.scratch(static_cast<std::size_t>(stage.scratch.bytes));
  context.step("reduce on chip", [&] { sytrd_resident(context.stream(), corner, stage); });
  return stage.columns;
}

void reduce_panel(Context& context, const Sytrd& corner, int64_t count) {
  const int64_t n = corner.a.rows;
  const AnyMatrix panel = sized(aligned_scratch(context, corner.dtype(), n, 2 * count, corner.a.batch), corner.a);
  run_groups(context, ReduceHermitianPanel{.call = corner, .panel = panel, .count = static_cast<int>(count)});
  if (count == n) return;
  AnyMatrix v = panel.block(count, 0, n - count, count);
  AnyMatrix w = panel.block(count, 1, n - count, count);
  v.ld = w.ld = 2 * panel.ld;
  context.run(subtract_pair(v, w, corner.a.block(count, count, n - count, n - count)));
}

void reduce_scaled(Context& context, const Sytrd& call, const Knobs& knobs) {
  const int64_t n = call.a.rows;
  for (int64_t k = 0, count = 0; k < n; k += count) {
    const Context::Scope scope(context);
    const Sytrd corner{.a = call.a.block(k, k, n - k, n - k),
                       .out = {},
                       .d = entries_from(call.d, k),
                       .e = entries_from(call.e, k),
                       .tau = entries_from(call.tau, k)};
    count = reduce_on_chip(context, corner);
    if (count > 0) continue;
    count = std::min<int64_t>(knobs["nb"], n - k);
    reduce_panel(context, corner, count);
  }
}

/// For a family that reduces scaled scratch.
FamilyOf<Sytrd> on_scaled_copy(FamilyOf<Sytrd> family) {
  family.run = [reduce = family.run](Context& context, const void* erased, const Knobs& knobs) {
    const Sytrd& call = *static_cast<const Sytrd*>(erased);
    if (!call.out.given()) return reduce(context, erased, knobs);
    const AnyMatrix work = aligned_scratch(context, call.dtype(), call.a.rows, call.a.rows, call.a.batch);
    const Scales scales = scales_for(context, work);
    normalise(context, {.from = call.a, .to = work, .scales = scales});
    const Sytrd scaled{.a = work, .out = {}, .d = call.d, .e = call.e, .tau = call.tau};
    reduce(context, &scaled, knobs);
    run_groups(context, CopyBand{.from = work, .to = call.out, .above = -2});
    run_pass(context, WriteDiagonals{.units = scales.units, .d = call.d, .e = call.e, .a = call.out});
  };
  return family;
}

const auto& sytrd_op = define_op<Sytrd>({
    .name = "sytrd",
    .fields = {exact_key("type"), log_key("n", 3), log_key("batch")},
    .key = [](const Sytrd& call) { return Key{call.dtype(), call.a.rows, call.a.batch}; },
    .families = {revised(2, on_scaled_copy(
                                ragged_too(driver<Sytrd>("blocked", always, reduce_scaled, {{"nb", {16, 8, 32}}})))),
                 on_scaled_copy(vendor_loop_family<Sytrd>())},
});

const Described sytrd_description(erased::sytrd, sytrd<Complex>, sytrd_op, checked,
                                  {.summary = {.does = "Reduces Hermitian to tridiagonal", .cuda = "A loop of `sytrd`"},
                                   .operands = {"a", "d", "e", "tau"},
                                   .c = "uplo n a[n] d[n] e[n-1] tau[n-1]"});

}  // namespace

constinit decltype(erased::sytrd) erased::sytrd{sytrd_description};

}  // namespace batchlas
