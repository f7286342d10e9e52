#include "batchlas/ops/expm.hh"

#include "descriptions/described.hh"
#include "ops/blas/gemm/families.hh"
#include "ops/general/expm/scratch.hh"
#include "passes/run_groups.hh"

namespace batchlas {
namespace {

using namespace descriptions;
using namespace ops;
using namespace select;

Expm checked(runtime::Arguments& arguments, const AnyMatrix& a, const AnyMatrix& c, const ExpmOptions& options) {
  arguments.lead("A", a);
  const AnyMatrix matrix = square(arguments.input("A", a, {a.rows, a.rows}));
  const AnyMatrix x = arguments.with_active_rows("C", square(c), matrix.active_rows);
  return {.a = matrix, .x = square(arguments.output("C", x, {a.rows, a.rows})), .info = arguments.info(options.info)};
}

/// A CPU's thread keeps its scratch after the call, so large items work in the call's.
void by_products_on_cpu(Context& context, const Expm& call) {
  constexpr int64_t items_at_once = 64;
  constexpr std::array<void (*)(const Expm&, void*), std::size(simd::all_isas)> kernels =
      BATCHLAS_PER_ISA(expm_in_room);
  const auto kernel = kernels.at(static_cast<std::size_t>(context.settings().cpu_isa));
  for_each_chunk(context, call.a.batch, items_at_once, [&](int64_t first, int64_t count) {
    void* const room = context.scratch(static_cast<std::size_t>(count * expm_room(call)));
    context.step("exponentiate", [&] { kernel(call.items(first, count), room); });
  });
}

int64_t padded_order(const Expm& call) { return (call.order() + 3) / 4 * 4; }

ExpmScratch scratch_for(Context& context, const Expm& call) {
  constexpr int64_t slice_bytes = 32 << 10;
  const int64_t n = padded_order(call);
  const int64_t batch = call.a.batch;
  const int64_t slices = std::clamp<int64_t>(n * n * size_of(call.dtype()) / slice_bytes, 1, ExpmScratch::most_slices);
  ExpmScratch scratch{.call = call,
                      .matrices = {},
                      .slices = static_cast<int>(slices),
                      .norms = passes::reals_for(context, call.a, 4 * slices).data,
                      .orders = passes::integers(context, ExpmScratch::optional_products, batch),
                      .squarings = passes::integers(context, 1, batch),
                      .ones = passes::reals_for(context, call.a, 2 * n).data,
                      .counts = context.scratch(128 * std::min<int64_t>(batch, ExpmScratch::most_crews))};
  for (AnyMatrix& matrix : scratch.matrices) matrix = context.scratch(call.dtype(), n, n, batch);
  return scratch;
}

/// The steps of `device::exponentiate`. A product that only some items need gives the others the order 0.
void exponentiate(Context& context, const ExpmScratch& scratch) {
  using enum ExpmSweep;
  const auto& m = scratch.matrices;
  const auto sweep = [&](const char* name, ExpmSweep which) {
    context.step(name, [&] { expm_sweep(context.stream(), scratch, which); });
  };
  const auto product = [](const AnyMatrix& a, const AnyMatrix& b, const AnyMatrix& c, double beta = 0) {
    return Gemm{{.a = a, .b = b, .c = c, .out = c, .alpha = {1}, .beta = {beta}}};
  };
  const auto optional = [&](int index, const AnyMatrix& a, const AnyMatrix& b, AnyMatrix c) {
    c.active_rows = c.active_cols = scratch.orders_of(index);
    context.run_ragged(product(a, b, c));
  };

  sweep("load", Load);
  sweep("shrink", Shrink);
  context.run_uniform(product(m[0], m[0], m[1]));
  sweep("measure", Second);
  optional(0, m[0], m[1], m[2]);
  sweep("measure", Third);
  if (real_type(scratch.call.dtype()) == DType::F64) {
    optional(1, m[2], m[2], m[3]);
    sweep("measure", Sixth);
  }
  sweep("combine powers", Combine);
  context.run_uniform(product(m[0], m[1], m[2], 1));
  sweep("add", Add);
  context.run_uniform(product(m[3], m[2], m[4], 1));
  context.step("early squarings", [&] { expm_early_squarings(context.stream(), scratch); });
  for (int done = 0; done < ExpmScratch::plain_squarings; ++done)
    optional(2 + done, scratch.after(done), scratch.after(done), scratch.after(done + 1));
  sweep("store", Store);
  sweep("finish", Finish);
}

void by_products(Context& context, const Expm& given, const Knobs& /*knobs*/) {
  if (!context.device().is_gpu()) return by_products_on_cpu(context, given);
  const Expm call = given.by_columns();
  // The padding of tiny items must not take the scratch beyond its bound.
  const double share = std::min(1.0, 1.5 * std::pow(1.0 * call.order() / padded_order(call), 2));
  const int64_t chunk = std::max(static_cast<int64_t>(share * call.a.batch), 1024 / (1 + call.order()) + 1);
  for_each_chunk(context, call.a.batch, chunk, [&](int64_t first, int64_t count) {
    exponentiate(context, scratch_for(context, call.items(first, count)));
  });
}

const auto& expm_op = define_op<Expm>({
    .name = "expm",
    .fields = {exact_key("type"), log_key("n", 3), log_key("batch")},
    .key = [](const Expm& call) { return Key{call.dtype(), call.order(), call.a.batch}; },
    .families = {gpu_family<Expm>("thread", expm_thread), gpu_family<Expm>("team", expm_team),
                 ragged_too(gpu_family<Expm>("block", expm_block)),
                 cpu_family<Expm>("lanes", order_at_most<16>, BATCHLAS_PER_ISA(expm_lanes)),
                 ragged_too(cpu_family<Expm>("items", order_at_most<256>, BATCHLAS_PER_ISA(expm_items))),
                 ragged_too(driver<Expm>("products", passes::always, by_products))},
});

const Described expm_description(erased::expm, expm<Complex>, expm_op, checked,
                                 {.summary = {.does = "Matrix exponential"},
                                  .operands = {input("a"), "c"},
                                  .c = "n a[n] c[n] info"});

}  // namespace

constinit decltype(erased::expm) erased::expm{expm_description};

}  // namespace batchlas
