#include "batchlas/ops/potrf.hh"

#include "ops/gemm/families.hh"
#include "ops/potrf/call.hh"
#include "ops/syrk/call.hh"
#include "ops/trsm/call.hh"
#include "passes/run_by_size.hh"

namespace batchlas {
namespace {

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

/// Each half selects for itself. An upper triangle is the lower one of the transpose.
void factor_by_halves(Context& context, const Potrf& call, const Knobs& /*knobs*/) {
  const AnyMatrix a = call.uplo == Uplo::Lower ? call.a : call.a.transposed();
  const AnyMatrix l = call.uplo == Uplo::Lower ? call.out : call.out.transposed();
  const int64_t top = first_half(a.rows);
  const int64_t rest = a.rows - top;
  const AnyMatrix l11 = l.block(0, 0, top, top);
  const AnyMatrix l21 = l.block(top, 0, rest, top);
  const AnyMatrix l22 = l.block(top, top, rest, rest);
  int32_t* const first = integers(context, 1, a.batch);
  int32_t* const second = integers(context, 1, a.batch);
  int32_t* const info = integers(context, 1, a.batch, call.info);

  context.run(Potrf{.a = a.block(0, 0, top, top), .out = l11, .info = first});
  context.run(Trsm{.a = l11,
                   .b = a.block(top, 0, rest, top).transposed(),
                   .x = l21.transposed(),
                   .alpha = {1},
                   .conjugate = is_complex(a.dtype)});
  context.run(lower_update(-1, l21, 1, a.block(top, top, rest, rest), l22));
  context.run(Potrf{.a = l22, .out = l22, .info = second});
  if (call.info != nullptr || call.fill)
    run_pass(context, MergeInfo{l, first, second, static_cast<int32_t>(top), info});
  if (call.fill) run_pass(context, Move{.from = l, .to = l, .portion = Portion::Lower, .info = info});
}

Potrf size_class(const Potrf& call, const SizeClass& sizes) {
  return {sizes.members(call.a), sizes.members(call.out), call.uplo, call.fill, sizes.info};
}

Refusal above_one_tile(const Potrf& call, const Knobs& /*knobs*/) {
  return call.order() > 16 ? nullptr : "the order is not above 16";
}

const auto& potrf_op = define_op<Potrf>({
    .name = "potrf",
    .fields = {exact_key("type"), exact_key("ragged"), exact_key("uplo"), log_key("n", 3), log_key("batch")},
    .key =
        [](const Potrf& call) {
          return Key{call.dtype(), KeyValue::whether(call.a.ragged()), call.uplo, call.order(), call.a.batch};
        },
    .families = {gpu_family<Potrf>("thread", ops::potrf_thread),
                 gpu_family<Potrf>("team", ops::potrf_team, {{"lanes", {8, 1, 2, 4, 16, 32}}}),
                 ragged_too(gpu_family<Potrf>("grid", ops::potrf_grid)),
                 ragged_too(gpu_family<Potrf>("block", ops::potrf_block, {{"threads", {64, 128, 256}}})),
                 cpu_family<Potrf>("lanes", order_at_most<64>, BATCHLAS_PER_ISA(ops::potrf_lanes)),
                 ragged_too(cpu_family<Potrf>("columns", order_at_most<256>, BATCHLAS_PER_ISA(ops::potrf_columns))),
                 ragged_too(driver<Potrf>("halves", above_one_tile, factor_by_halves)), by_size(size_class),
                 vendor_family<Potrf>()},
});

}  // namespace

template <>
const Operation& select::operation_for<Potrf>() {
  return potrf_op;
}

Event erased::potrf(Queue& queue, const AnyMatrix& a, const PotrfOptions& options, Workspace workspace) {
  return submit(potrf_op, queue, workspace, checked, a, options);
}

std::size_t erased::potrf_buffer_size(Queue& queue, const AnyMatrix& a, const PotrfOptions& options) {
  return buffer_size(potrf_op, queue, checked, a, options);
}

}  // namespace batchlas
