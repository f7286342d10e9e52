#include "batchlas/ops/geqrf.hh"

#include "descriptions/described.hh"
#include "ops/blas/gemm/kernel_slabs.hh"
#include "ops/qr/geqrf/call.hh"
#include "ops/qr/geqrf/leaves.hh"
#include "ops/qr/ormqr/call.hh"
#include "passes/drivers.hh"
#include "select/scratch_family.hh"
#include "select/vendor_loop.hh"

namespace batchlas {
namespace {

using namespace descriptions;
using namespace ops;
using namespace select;

Geqrf checked(runtime::Arguments& arguments, const AnyMatrix& a, const AnyMatrix& tau, const GeqrfOptions& options) {
  arguments.lead("A", a);
  Geqrf call{.a = a,
             .out = arguments.updated("A", a, options.out, {a.rows, a.cols}),
             .tau = arguments.output("tau", tau, {std::min(a.rows, a.cols), 1})};
  call.tau.active_rows = call.tau.active_cols = nullptr;
  return call;
}

/// The recursion of Elmroth and Gustavson (2000) on the columns; each step selects for itself.
void factor_by_halves(Context& context, const Geqrf& call, const Knobs& /*knobs*/) {
  const int64_t m = call.a.rows;
  const int64_t left = call.a.cols > m ? m : passes::first_half(call.a.cols);
  const int64_t right = call.a.cols - left;
  const Geqrf first{
      .a = call.a.block(0, 0, m, left), .out = call.out.block(0, 0, m, left), .tau = call.tau.block(0, 0, left, 1)};
  factor_and_reflect(context, first, {call.a.block(0, left, m, right), call.out.block(0, left, m, right)});
  const AnyMatrix a22 = call.out.block(left, left, m - left, right);
  if (!a22.empty()) context.run(Geqrf{.a = a22, .out = a22, .tau = call.tau.block(left, 0, right, 1)});
}

Refusal above_one_tile(const Geqrf& call, const Knobs& /*knobs*/) {
  return call.order() > 16 && call.a.cols > 8 ? nullptr : "it has at most 8 columns, or an order of at most 16";
}

void factor_by_tree(Context& context, const Geqrf& call, const Knobs& knobs) {
  const int64_t n = call.a.cols;
  const QrLeaves tree(context, call.a, n, knobs);
  const Geqrf stacked{.a = tree.stack(), .out = tree.stack(), .tau = call.tau};
  if (call.shortcut == nullptr) {
    context.run(stacked);
    return tree.multiply(stacked.out, call.out);
  }
  call.shortcut->taken = true;
  const AnyMatrix q = call.shortcut->q.given() ? tree.new_stack(n) : AnyMatrix{};
  factor_explicitly(context, stacked, q);
  passes::run_pass(context, passes::Move{.from = stacked.out.block(0, 0, n, n), .to = call.out.block(0, 0, n, n)});
  if (q.given()) tree.multiply(q, call.shortcut->q);
}

Refusal tall(const Geqrf& call, const Knobs& /*knobs*/) { return QrLeaves::refusal(call.a.rows, call.a.cols); }

Refusal narrow(const Geqrf& call) {
  return call.a.cols <= most_qr_columns && call.a.rows <= most_qr_rows ? nullptr
                                                                       : "it has more than 128 columns or 2^30 rows";
}

FamilyOf<Geqrf> resident_family() {
  FamilyOf<Geqrf> resident = scratch_family<Geqrf>("resident", geqrf_panels, {{"spread", {1, 2, 4}}});
  resident.run = [run = resident.run](Context& context, const void* call, const Knobs& knobs) {
    if (QrSides* const sides = static_cast<const Geqrf*>(call)->sides) sides->taken = true;
    run(context, call, knobs);
  };
  return resident;
}

Refusal fits_slabs(const Geqrf& call) { return slabs_refusal(call.a); }

const auto& geqrf_op = define_op<Geqrf>({
    .name = "geqrf",
    .fields = {exact_key("type"), exact_key("ragged"), log_key("m", 2), log_key("n", 2), log_key("batch")},
    .key =
        [](const Geqrf& call) {
          return Key{call.dtype(), KeyValue::whether(call.a.ragged()), call.a.rows, call.a.cols, call.a.batch};
        },
    .families = {revised(2, gpu_family<Geqrf>("registers", geqrf_registers)),
                 gpu_family<Geqrf>("team", geqrf_team, {{"lanes", {32, 1, 2, 4, 8, 16}}}),
                 ragged_too(gpu_family<Geqrf>("block", geqrf_block, {{"threads", {128, 64, 256, 512}}})),
                 cpu_family<Geqrf>("lanes", order_at_most<64>, BATCHLAS_PER_ISA(geqrf_lanes)),
                 ragged_too(cpu_family<Geqrf>("columns", narrow, BATCHLAS_PER_ISA(geqrf_columns))),
                 ragged_too(gpu_family<Geqrf>("streamed", geqrf_streamed)), revised(2, ragged_too(resident_family())),
                 ragged_too(driver<Geqrf>("halves", above_one_tile, factor_by_halves)),
                 driver<Geqrf>("tree", tall, factor_by_tree, {QrLeaves::knob()}),
                 cpu_family<Geqrf>("slabs", fits_slabs, BATCHLAS_PER_ISA(geqrf_slabs)), vendor_family<Geqrf>(),
                 vendor_loop_family<Geqrf>()},
});

const Described geqrf_description(
    erased::geqrf, geqrf<Complex>, geqrf_op, checked,
    {.summary = {.does = "QR factorisation", .cuda = "A loop of `geqrf`", .cpu = "`geqrf`"},
     .operands = {"a", "tau"},
     .c = "m n a[m,n] tau[min(m,n)]"});

}  // namespace

void ops::factor_explicitly(Context& context, Geqrf call, const AnyMatrix& q) {
  const int64_t count = call.tau.rows;
  QrShortcut shortcut{q};
  if (!q.given() || q.cols == count) call.shortcut = &shortcut;
  if (!call.a.empty()) context.run(call);
  if (!q.empty() && !shortcut.taken)
    context.run(Orgqr{{.v = call.out.block(0, 0, call.out.rows, count), .tau = call.tau, .c = {}, .out = q}});
}

void ops::factor_and_reflect(Context& context, Geqrf call, QrSides sides) {
  // Fewer columns would make panels that are mostly padding, and take more scratch than a call may.
  if (call.a.cols >= 16 && !sides.out.empty()) call.sides = &sides;
  if (!call.a.empty()) context.run(call);
  if (!sides.taken && !sides.out.empty())
    context.run(Ormqr{.v = call.out, .tau = call.tau, .c = sides.c, .out = sides.out, .adjoint = true});
}

constinit decltype(erased::geqrf) erased::geqrf{geqrf_description};

}  // namespace batchlas
