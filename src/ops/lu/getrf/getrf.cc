#include "batchlas/ops/getrf.hh"

#include "descriptions/described.hh"
#include "ops/blas/gemm/kernel_slabs.hh"
#include "ops/blas/trsm/call.hh"
#include "ops/lu/getrf/call.hh"
#include "ops/lu/getrf/kernel_range.hh"
#include "passes/run_groups.hh"
#include "runtime/text.hh"
#include "select/vendor_loop.hh"

namespace batchlas {
namespace {

using namespace descriptions;
using namespace ops;
using namespace passes;
using namespace select;

Getrf checked(runtime::Arguments& arguments, const AnyMatrix& a, Span<int32_t> pivots, const GetrfOptions& options) {
  arguments.lead("A", a);
  if (a.rows > INT32_MAX) runtime::reject("getrf: A has {} rows, which is more than its pivots can count", a.rows);
  return {.a = a,
          .out = arguments.updated("A", a, options.out, {a.rows, a.cols}),
          .pivots = arguments.indices("pivots", pivots, std::min(a.rows, a.cols)),
          .info = arguments.info(options.info),
          .fill = options.fill,
          .from_zero = options.from_zero,
          .checks_range = true};
}

/// The recursion of Toledo (1997) on the columns; each half selects for itself. Every exchange of rows is a gather
/// between scratch and the output, so a separate output costs nothing.
void factor_by_halves(Context& context, const Getrf& call, const Knobs& /*knobs*/) {
  const AnyMatrix& a = call.a;
  const AnyMatrix& out = call.out;
  const int64_t m = a.rows;
  const int64_t left = a.cols > m ? m : first_half(a.cols);
  const int64_t right = a.cols - left;
  const AnyMatrix first = scratch_like(context, a.block(0, 0, m, left), out);
  const AnyMatrix u12 = out.block(0, left, left, right);
  const AnyMatrix a22 = out.block(left, left, m - left, right);
  int32_t* const pivots = integers(context, std::max(left, a22.empty() ? 0 : right), a.batch);
  int32_t* const origins = integers(context, m, a.batch);
  int32_t* const first_info = integers(context, 1, a.batch);
  int32_t* const second_info = a22.empty() ? nullptr : integers(context, 1, a.batch);
  int32_t* const info = integers(context, 1, a.batch, call.info);
  const auto factor = [&](const AnyMatrix& from, const AnyMatrix& to, int32_t* status) {
    context.run(Getrf{.a = from, .out = to, .pivots = pivots, .info = status});
    run_pass(context, TracePivots{.factors = to,
                                  .pivots = pivots,
                                  .above = static_cast<int32_t>(m - to.rows),
                                  .origins = origins,
                                  .copy = call.pivots,
                                  .copy_stride = std::min(m, a.cols),
                                  .copy_first_row = call.from_zero ? 0 : 1});
  };

  factor(a.block(0, 0, m, left), first, first_info);
  {
    const Context::Scope scope(context);
    const AnyMatrix rest = scratch_like(context, a.block(0, left, m, right), out);
    run_pass(context, Move{.from = a.block(0, left, m, right), .to = rest, .origins = origins});
    context.run(Trsm{
        .a = first.block(0, 0, left, left), .b = rest.block(0, 0, left, right), .x = u12, .alpha = {1}, .unit = true});
    if (!a22.empty()) {
      context.run(Gemm{{.a = first.block(left, 0, m - left, left),
                        .b = u12,
                        .c = rest.block(left, 0, m - left, right),
                        .out = a22,
                        .alpha = {-1},
                        .beta = {1}}});
    }
  }
  if (!a22.empty()) factor(a22, a22, second_info);
  run_pass(context, Move{.from = first, .to = out.block(0, 0, m, left), .origins = a22.empty() ? nullptr : origins});
  if (call.info != nullptr || call.fill) {
    run_pass(context, MergeInfo{.factors = out,
                                .first = first_info,
                                .second = second_info,
                                .split = static_cast<int32_t>(left),
                                .info = info});
  }
  if (call.fill) run_pass(context, Move{.from = out, .to = out, .info = info});
}

/// For a family that does not hold an item and its factors at once.
FamilyOf<Getrf> checking_afterwards(FamilyOf<Getrf> family) {
  family.run = [factor = family.run](Context& context, const void* erased, const Knobs& knobs) {
    factor(context, erased, knobs);
    const Getrf& call = *static_cast<const Getrf*>(erased);
    if (!call.checks_range || (call.info == nullptr && !call.fill)) return;
    AnyMatrix a = call.a;
    if (a.data == call.out.data) a.data = nullptr;
    run_groups(context, CheckMultipliers{.a = a,
                                         .factors = call.out,
                                         .pivots = call.pivots,
                                         .first_row = call.from_zero ? 0 : 1,
                                         .info = call.info,
                                         .fill = call.fill});
  };
  return ragged_too(std::move(family));
}

Refusal above_one_tile(const Getrf& call, const Knobs& /*knobs*/) {
  return call.order() > 16 && call.a.cols > 8 ? nullptr : "it has at most 8 columns, or an order of at most 16";
}

Refusal narrow(const Getrf& call) { return call.a.cols <= 256 ? nullptr : "it has more than 256 columns"; }

Refusal fits_slabs(const Getrf& call) { return slabs_refusal(call.a); }

const auto& getrf_op = define_op<Getrf>({
    .name = "getrf",
    .fields = {exact_key("type"), exact_key("ragged"), log_key("m", 2), log_key("n", 2), log_key("batch")},
    .key =
        [](const Getrf& call) {
          return Key{call.dtype(), KeyValue::whether(call.a.ragged()), call.a.rows, call.a.cols, call.a.batch};
        },
    .families = {gpu_family<Getrf>("thread", ops::getrf_thread),
                 gpu_family<Getrf>("team", ops::getrf_team, {{"lanes", {4, 8, 16, 32}}}),
                 revised(2, ragged_too(gpu_family<Getrf>("block", ops::getrf_block))),
                 revised(2, checking_afterwards(gpu_family<Getrf>("panel", ops::getrf_panel, {{"rows", {1, 2, 4}}}))),
                 cpu_family<Getrf>("lanes", order_at_most<64>, BATCHLAS_PER_ISA(ops::getrf_lanes)),
                 ragged_too(cpu_family<Getrf>("columns", narrow, BATCHLAS_PER_ISA(ops::getrf_columns))),
                 revised(2, ragged_too(gpu_family<Getrf>("resident", ops::getrf_resident))),
                 checking_afterwards(driver<Getrf>("halves", above_one_tile, factor_by_halves)),
                 checking_afterwards(gpu_family<Getrf>("streamed", ops::getrf_streamed)),
                 checking_afterwards(cpu_family<Getrf>("slabs", fits_slabs, BATCHLAS_PER_ISA(getrf_slabs))),
                 vendor_family<Getrf>(), vendor_loop_family<Getrf>()},
});

const Described getrf_description(erased::getrf, getrf<Complex>, getrf_op, checked,
                                  {.summary = {.does = "LU factorisation with partial pivoting",
                                               .cuda = "`getrfBatched`, or a loop of `getrf`",
                                               .cpu = "`getrf`"},
                                   .operands = {"a", vectors("pivots")},
                                   .c = "m n a[m,n] pivots[min(m,n)] info"});

}  // namespace

constinit decltype(erased::getrf) erased::getrf{getrf_description};

}  // namespace batchlas
