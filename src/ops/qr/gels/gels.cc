// Least squares through the QR factorisation of A, or of its transpose if that is the tall one.
#include "batchlas/ops/gels.hh"

#include "descriptions/described.hh"
#include "ops/blas/trsm/call.hh"
#include "ops/qr/gels/call.hh"
#include "ops/qr/geqrf/call.hh"
#include "ops/qr/ormqr/call.hh"
#include "passes/drivers.hh"

namespace batchlas {
namespace {

using namespace descriptions;
using namespace ops;
using namespace passes;
using namespace select;

Gels checked(runtime::Arguments& arguments, const AnyMatrix& a, const AnyMatrix& b, const GelsOptions& options) {
  arguments.lead("A", a);
  const bool in_place = !options.out.given();
  in_place ? arguments.output("A", a, {a.rows, a.cols}) : arguments.input("A", a, {a.rows, a.cols});
  const bool wide = a.rows < a.cols;
  const AnyMatrix tall = wide ? a.transposed() : a;
  const bool adjoint = wide != (arguments.flag("trans", options.trans) != Transpose::NoTrans);
  const bool short_b = !in_place && adjoint && b.rows != tall.rows;
  if (short_b) arguments.input("B", b, {tall.cols, b.cols});
  AnyMatrix x = short_b ? arguments.output("out", options.out, {tall.rows, b.cols})
                        : arguments.updated("B", b, options.out, {tall.rows, b.cols});
  x.active_cols = b.active_cols;
  AnyMatrix sides = arguments.with_active_rows("B", b, short_b ? tall.active_cols : tall.active_rows);
  if (adjoint) sides.active_rows = tall.active_cols;
  return {.tall = tall,
          .b = sides.block(0, 0, adjoint ? tall.cols : tall.rows, b.cols),
          .x = arguments.with_active_rows("out", x, tall.active_rows),
          .adjoint = adjoint,
          .conjugate = is_complex(a.dtype) && adjoint != (options.trans == Transpose::ConjTrans),
          .in_place = in_place,
          .info = arguments.info(options.info)};
}

/// X is R⁻¹ Qᴴ B, or for the adjoint Q R⁻ᴴ B.
void solve(Context& context, const Gels& call, const Knobs& /*knobs*/) {
  const int64_t n = call.tall.cols;
  const AnyMatrix factors = call.in_place ? call.tall : scratch_like(context, call.tall);
  const AnyMatrix tau = context.scratch(call.dtype(), n, 1, factors.batch);
  const AnyMatrix work = scratch_like(context, call.x);
  int32_t* const info = integers(context, 1, factors.batch, call.info);
  const bool reflects_at_once = !call.adjoint && !call.conjugate;
  factor_and_reflect(context, {.a = call.tall, .out = factors, .tau = tau},
                     reflects_at_once ? QrSides{call.b, work} : QrSides{});
  run_pass(context, CheckDiagonal{.factor = factors, .info = info});
  if (work.empty()) return;

  const AnyMatrix r = factors.block(0, 0, n, n);
  AnyMatrix top = work.block(0, 0, n, work.cols);
  if (call.adjoint) {
    run_pass(context, Move{.to = work, .diagonal = 0});
    if (n > 0) {
      context.run(Trsm{.a = r.transposed(),
                       .b = call.b,
                       .x = top,
                       .alpha = {1},
                       .conjugate = is_complex(r.dtype) && !call.conjugate});
    }
    context.run(Ormqr{.v = factors, .tau = tau, .c = work, .out = work, .conjugate = call.conjugate});
  } else {
    top.active_rows = factors.active_cols;
    if (!reflects_at_once)
      context.run(Ormqr{.v = factors, .tau = tau, .c = call.b, .out = work, .adjoint = true, .conjugate = true});
    if (n > 0) context.run(Trsm{.a = r, .b = top, .x = top, .alpha = {1}, .upper = true, .conjugate = call.conjugate});
  }
  run_pass(context, Move{.from = work, .to = call.x, .info = info, .spares_failed = call.in_place});
}

const auto& gels_op = define_op<Gels>({
    .name = "gels",
    .fields = {exact_key("type"), log_key("m"), log_key("n"), log_key("nrhs"), log_key("batch")},
    .key =
        [](const Gels& call) { return Key{call.dtype(), call.tall.rows, call.tall.cols, call.x.cols, call.x.batch}; },
    .families = {revised(2, ragged_too(driver<Gels>("qr", always, solve))),
                 gpu_family<Gels>("team", gels_team, {{"lanes", {8, 1, 2, 4, 16, 32}}}),
                 gpu_family<Gels>("block", gels_block, {{"threads", {128, 64, 256}}}), vendor_family<Gels>()},
});

const Described gels_description(erased::gels, gels<Complex>, gels_op, checked,
                                 {.summary = {.does = "Least squares of full rank", .cpu = "`gels`"},
                                  .operands = {"a", "b"},
                                  .c = "trans m n nrhs a[m,n] b[max(m,n),nrhs] info"});

}  // namespace

constinit decltype(erased::gels) erased::gels{gels_description};

}  // namespace batchlas
