#include "batchlas/ops/gehrd.hh"

#include "descriptions/described.hh"
#include "ops/blas/gemm/call.hh"
#include "ops/general/gehrd/call.hh"
#include "ops/general/gehrd/kernel_panel.hh"
#include "ops/general/hseqr/shared_passes.hh"
#include "ops/qr/ormqr/call.hh"
#include "passes/run_normalise.hh"

namespace batchlas {
namespace {

using namespace descriptions;
using namespace ops;
using namespace passes;
using namespace select;

Gehrd checked(runtime::Arguments& arguments, const AnyMatrix& a, const AnyMatrix& tau, const GehrdOptions& options) {
  arguments.lead("A", a);
  const Gehrd call{.a = a,
                   .out = arguments.updated("A", a, options.out, {a.rows, a.rows}),
                   .tau = arguments.output("tau", tau, {std::max<int64_t>(a.rows - 1, 0), 1}),
                   .q = options.q.given() ? arguments.output("q", options.q, {a.rows, a.rows}) : AnyMatrix{}};
  refuse_ragged(arguments);
  return call;
}

/// c −= a bᴴ.
void subtract_outer(Context& context, const AnyMatrix& a, const AnyMatrix& b, const AnyMatrix& c) {
  context.run(Gemm{
      {.a = a, .b = b.transposed(), .c = c, .out = c, .alpha = {-1}, .beta = {1}, .conjugate_b = is_complex(c.dtype)}});
}

void reduce_panels(Context& context, const AnyMatrix& a, const AnyMatrix& tau, int64_t nb) {
  const Context::Scope scope(context);
  const int64_t n = a.rows;
  const int blocks = blocks_to_share(context, a);
  const auto panel = [&](int64_t cols) { return aligned_scratch(context, a.dtype, n, cols, a.batch); };
  const int64_t widest = std::min(nb, n - 1);
  const std::array factors{panel(widest), panel(widest), panel(widest)};
  const AnyMatrix columns = panel(2 * blocks);
  for (int64_t k = 0; k < n - 1; k += nb) {
    const int64_t m = n - k - 1;
    const int64_t count = std::min(nb, m);
    const AnyMatrix v = factors[0].block(0, 0, m, count);
    const AnyMatrix u = factors[1].block(0, 0, m, count);
    const AnyMatrix y = factors[2].block(0, 0, m, count);
    run_shared(context, ReduceHessenbergPanel{a, tau, v, u, y, columns, static_cast<int>(k)}, m < 96 ? 1 : blocks);

    const AnyMatrix rest = a.block(k + 1, k + count, m, n - k - count);
    subtract_outer(context, y, v.block(count - 1, 0, rest.cols, count), rest);
    const AnyMatrix along = factors[2].block(0, 0, rest.cols, count);
    context.run(Gemm{
        {.a = rest.transposed(), .b = u, .c = along, .out = along, .alpha = {1}, .conjugate_a = is_complex(a.dtype)}});
    subtract_outer(context, v, along, rest);

    const AnyMatrix top = a.block(0, k + 1, k + 1, m);
    const AnyMatrix across = factors[2].block(0, 0, top.rows, count);
    context.run(Gemm{{.a = top, .b = u, .c = across, .out = across, .alpha = {1}}});
    subtract_outer(context, across, v, top);
  }
}

void reduce_scaled(Context& context, const Gehrd& call, const Knobs& knobs) {
  const int64_t m = call.a.rows - 1;
  if (m > 0) reduce_panels(context, call.a, call.tau, knobs["nb"]);
  if (!call.q.given()) return;
  const AnyMatrix q = sized(call.q, call.a, call.a);
  run_pass(context, Move{.to = q.block(0, 0, m + 1, 1)});
  if (m == 0) return;
  run_pass(context, Move{.to = q.block(0, 1, 1, m), .diagonal = 0});
  const AnyMatrix corner = q.block(1, 1, m, m);
  const AnyMatrix v = sized(call.a.block(1, 0, m, m), corner, corner);
  context.run(Orgqr{{.v = v, .tau = sized(call.tau, corner), .c = {}, .out = corner}});
}

void blocked(Context& context, const Gehrd& call, const Knobs& knobs) {
  const int64_t n = call.a.rows;
  if (!call.out.given()) {
    reduce_scaled(context, call, knobs);
    const AnyMatrix below = call.a.block(1, 0, n - 1, n - 1);
    return run_pass(context, Move{.from = below, .to = below, .portion = Portion::Upper});
  }
  const AnyMatrix work = square_scratch(context, call.a);
  const Scales scales = scales_for(context, work);
  normalise(context, {.from = call.a, .to = work, .scales = scales, .shape = Normalise::Shape::Tall});
  reduce_scaled(context, {work, {}, call.tau, call.q}, knobs);
  run_pass(context, WriteHessenberg{work, call.out, scales.units, call.tau, call.q, call.keeps_reflectors});
}

Refusal fills_panels(const Gehrd& call, const Knobs& knobs) {
  return knobs["nb"] == 16 || call.a.rows > 64 ? nullptr : "a narrower panel serves so small an item";
}

const auto& gehrd_op = define_op<Gehrd>({
    .name = "gehrd",
    .fields = {exact_key("type"), log_key("n", 3), log_key("batch")},
    .key = [](const Gehrd& call) { return Key{call.dtype(), call.a.rows, call.a.batch}; },
    .families = {ragged_too(
        driver<Gehrd>("blocked", fills_panels, blocked, {{"nb", {16, ReduceHessenbergPanel::widest}}}))},
});

const Described gehrd_description(erased::gehrd, gehrd<Complex>, gehrd_op, checked,
                                  {.summary = {.does = "Reduces general to Hessenberg"},
                                   .operands = {"a", "tau"},
                                   .c = "n a[n] tau[n-1]"});

}  // namespace

constinit decltype(erased::gehrd) erased::gehrd{gehrd_description};

}  // namespace batchlas
