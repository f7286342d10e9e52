#include "batchlas/ops/potrf.hh"

#include "descriptions/described.hh"
#include "ops/blas/gemm/families.hh"
#include "ops/blas/gemm/kernel_slabs.hh"
#include "ops/blas/syrk_herk_syr2k_her2k/call.hh"
#include "ops/blas/trsm/call.hh"
#include "ops/cholesky/potrf/call.hh"
#include "passes/drivers.hh"
#include "select/scratch_family.hh"
#include "select/vendor_loop.hh"

namespace batchlas {
namespace {

using namespace descriptions;
using namespace ops;
using namespace passes;
using namespace select;

Potrf checked(runtime::Arguments& arguments, const AnyMatrix& a, const PotrfOptions& options) {
  arguments.lead("A", a);
  return {.a = square(a),
          .out = square(arguments.updated("A", a, options.out, {a.rows, a.rows})),
          .uplo = arguments.flag("uplo", options.uplo),
          .fill = options.fill,
          .info = arguments.info(options.info)};
}

/// Factorises the square at the top of a panel, and solves for the rows below it. Each step selects for itself.
void factor_panel(Context& context, const AnyMatrix& a, const AnyMatrix& l, int32_t* info) {
  const int64_t top = a.cols;
  const int64_t rest = a.rows - top;
  context.run(Potrf{.a = a.block(0, 0, top, top), .out = l.block(0, 0, top, top), .info = info});
  if (rest == 0) return;
  context.run(Trsm{.a = l.block(0, 0, top, top),
                   .b = a.block(top, 0, rest, top).transposed(),
                   .x = l.block(top, 0, rest, top).transposed(),
                   .alpha = {1},
                   .conjugate = is_complex(a.dtype)});
}

void factor_by_halves(Context& context, const Potrf& call, const Knobs& /*knobs*/) {
  const AnyMatrix a = call.lower().a;
  const AnyMatrix l = call.lower().out;
  const int64_t top = first_half(a.rows);
  const int64_t rest = a.rows - top;
  const AnyMatrix l22 = l.block(top, top, rest, rest);
  int32_t* const first = integers(context, 1, a.batch);
  int32_t* const second = integers(context, 1, a.batch);
  int32_t* const info = integers(context, 1, a.batch, call.info);

  factor_panel(context, a.block(0, 0, a.rows, top), l.block(0, 0, a.rows, top), first);
  context.run(lower_update(-1, l.block(top, 0, rest, top), 1, a.block(top, top, rest, rest), l22));
  factor_panel(context, l22, l22, second);
  if (call.info != nullptr || call.fill) {
    run_pass(
        context,
        MergeInfo{.factors = l, .first = first, .second = second, .split = static_cast<int32_t>(top), .info = info});
  }
  if (call.fill) run_pass(context, Move{.from = l, .to = l, .portion = Portion::Lower, .info = info});
}

/// Left-looking: a panel takes all of its updates in one deep product, so each entry is written twice at most.
void factor_by_panels(Context& context, const Potrf& call, const Knobs& knobs) {
  const AnyMatrix a = call.lower().a;
  const AnyMatrix l = call.lower().out;
  const int64_t nb = knobs["nb"];
  int32_t* const latest = integers(context, 1, a.batch);
  int32_t* const info = integers(context, 1, a.batch, call.info);

  factor_panel(context, a.block(0, 0, a.rows, nb), l.block(0, 0, a.rows, nb), info);
  for (int64_t done = nb; done < a.rows; done += nb) {
    const int64_t width = std::min(nb, a.rows - done);
    const int64_t end = done + width;
    const int64_t rest = a.rows - end;
    const AnyMatrix left = l.block(done, 0, width, done);
    context.run(lower_update(-1, left, 1, a.block(done, done, width, width), l.block(done, done, width, width)));
    if (rest > 0) {
      context.run(Gemm{{.a = l.block(end, 0, rest, done),
                        .b = left.transposed(),
                        .c = a.block(end, done, rest, width),
                        .out = l.block(end, done, rest, width),
                        .alpha = {-1},
                        .beta = {1},
                        .conjugate_b = is_complex(a.dtype)}});
    }
    const AnyMatrix panel = l.block(done, done, width + rest, width);
    factor_panel(context, panel, panel, latest);
    if (call.info != nullptr || call.fill) {
      run_pass(
          context,
          MergeInfo{.factors = l, .first = info, .second = latest, .split = static_cast<int32_t>(done), .info = info});
    }
  }
  if (call.fill) run_pass(context, Move{.from = l, .to = l, .portion = Portion::Lower, .info = info});
}

Refusal above_one_panel(const Potrf& call, const Knobs& knobs) {
  return call.order() > knobs["nb"] ? nullptr : "the order is not above nb";
}

Refusal above_one_tile(const Potrf& call, const Knobs& /*knobs*/) {
  return call.order() > 16 ? nullptr : "the order is not above 16";
}

Refusal fits_slabs(const Potrf& call) { return slabs_refusal(call.a); }

const auto& potrf_op = define_op<Potrf>({
    .name = "potrf",
    .fields = {exact_key("type"), exact_key("ragged"), exact_key("uplo"), log_key("n", 3), log_key("batch")},
    .key =
        [](const Potrf& call) {
          return Key{call.dtype(), KeyValue::whether(call.a.ragged()), call.uplo, call.order(), call.a.batch};
        },
    .families = {gpu_family<Potrf>("thread", ops::potrf_thread),
                 gpu_family<Potrf>("team", ops::potrf_team, {{"lanes", {8, 1, 2, 4, 16, 32}}}),
                 ragged_too(gpu_family<Potrf>("block", ops::potrf_block, {{"threads", {64, 128, 256}}})),
                 cpu_family<Potrf>("lanes", order_at_most<64>, BATCHLAS_PER_ISA(ops::potrf_lanes)),
                 ragged_too(cpu_family<Potrf>("columns", order_at_most<256>, BATCHLAS_PER_ISA(ops::potrf_columns))),
                 ragged_too(gpu_family<Potrf>("strips", ops::potrf_strips, {{"warps", {2, 1, 4}}})),
                 ragged_too(scratch_family<Potrf>("tiles", ops::potrf_tiles)),
                 ragged_too(driver<Potrf>("halves", above_one_tile, factor_by_halves)),
                 ragged_too(driver<Potrf>("panels", above_one_panel, factor_by_panels, {{"nb", {64, 128}}})),
                 cpu_family<Potrf>("slabs", fits_slabs, BATCHLAS_PER_ISA(potrf_slabs)), vendor_family<Potrf>(),
                 vendor_loop_family<Potrf>()},
});

const Described potrf_description(
    erased::potrf, potrf<Complex>, potrf_op, checked,
    {.summary = {.does = "Cholesky factorisation", .cuda = "`potrfBatched`, or a loop of `potrf`", .cpu = "`potrf`"},
     .operands = {"a"},
     .c = "uplo n a[n] info"});

}  // namespace

constinit decltype(erased::potrf) erased::potrf{potrf_description};

}  // namespace batchlas
