#include "batchlas/ops/gesv.hh"

#include "descriptions/described.hh"
#include "ops/lu/gesv/families.hh"
#include "ops/lu/gesv/kernel_rescue.hh"
#include "ops/lu/getrf/call.hh"
#include "ops/lu/getrs/after_factors.hh"
#include "passes/run_groups.hh"
#include "select/scratch_family.hh"

namespace batchlas {
namespace {

using namespace descriptions;
using namespace ops;
using namespace passes;
using namespace select;

Gesv checked(runtime::Arguments& arguments, const AnyMatrix& a, const AnyMatrix& b, Span<int32_t> pivots,
             const GesvOptions& options) {
  auto call = checked_system<Gesv>(arguments, a, b, options.out);
  call.trans = arguments.flag("trans", options.trans);
  call.pivots = arguments.optional_indices("pivots", pivots, a.rows);
  call.info = arguments.info(options.info);
  return call;
}

Getrs factorise(Context& context, const Gesv& call) {
  const AnyMatrix factors = call.in_place ? call.a : scratch_like(context, call.a);
  int32_t* const pivots = integers(context, call.order(), call.a.batch, call.pivots);
  int32_t* const info = integers(context, 1, call.a.batch, call.info);
  context.run(Getrf{.a = call.a, .out = factors, .pivots = pivots, .info = info, .checks_range = call.in_place});
  return {{.factors = factors,
           .b = call.b,
           .x = call.x,
           .trans = call.trans,
           .pivots = pivots,
           .failed = info,
           .info = call.in_place ? call.info : nullptr,
           .in_place = call.in_place}};
}

/// Retries the items that left the type's range. A call in place has overwritten its system, so its items can only
/// fail.
void retry(Context& context, const Gesv& call, const Solve& solved) {
  if (call.in_place) return;
  run_groups(context, RetryPass(RetrySolutions{.call = call, .factors = solved.factors, .pivots = solved.pivots},
                                context.device().is_gpu()));
}

const auto& gesv_op = define_op<Gesv>({
    .name = "gesv",
    .fields = {exact_key("type"), exact_key("trans"), log_key("n", 3), log_key("nrhs"), log_key("batch")},
    .key = [](const Gesv& call) { return Key{call.dtype(), call.trans, call.order(), call.b.cols, call.a.batch}; },
    .families = gesv_families(/*inverts=*/false),
});

const Described gesv_description(erased::gesv, gesv<Complex>, gesv_op, checked,
                                 {.summary = {.does = "General solve", .cuda = "`getrsBatched`", .cpu = "`getrs`"},
                                  .operands = {"a", "b", optional(vectors("pivots"))},
                                  .c = "n nrhs a[n] pivots[n] b[n,nrhs] info"});

}  // namespace

std::vector<FamilyOf<Gesv>> ops::gesv_families(bool inverts) {
  std::vector kernels{
      gpu_family<Gesv>("thread", inverts ? inv_thread : gesv_thread),
      revised(inverts ? 2 : 1, gpu_family<Gesv>("team", inverts ? inv_team : gesv_team, {{"lanes", {4, 8, 16, 32}}})),
      revised(2, ragged_too(gpu_family<Gesv>("block", inverts ? inv_block : gesv_block))),
      ragged_too(scratch_family<Gesv>("resident", inverts ? inv_resident : gesv_resident)),
      cpu_family<Gesv>("lanes", order_at_most<64>, BATCHLAS_PER_ISA(gesv_lanes))};
  if (!inverts)
    kernels.push_back(ragged_too(cpu_family<Gesv>("columns", order_at_most<256>, BATCHLAS_PER_ISA(gesv_columns))));
  return after_factors(std::move(kernels), factorise, retry);
}

constinit decltype(erased::gesv) erased::gesv{gesv_description};

}  // namespace batchlas
