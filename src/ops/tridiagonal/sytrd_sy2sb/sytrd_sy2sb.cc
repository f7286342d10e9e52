// The first stage of the two-stage reduction (Bischof, Lang and Sun, 2000): from a Hermitian matrix to a band, by
// products.
#include "batchlas/ops/sytrd_sy2sb.hh"

#include "descriptions/described.hh"
#include "ops/blas/trsm/call.hh"
#include "ops/qr/geqrf/call.hh"
#include "ops/qr/ormqr/kernel_reflectors.hh"
#include "ops/tridiagonal/sytrd/products.hh"
#include "ops/tridiagonal/sytrd_sb2st/kernel_chase.hh"
#include "ops/tridiagonal/sytrd_sy2sb/families.hh"
#include "ops/tridiagonal/sytrd_sy2sb/kernel_panel.hh"
#include "passes/run_groups.hh"

namespace batchlas {
namespace {

using namespace descriptions;
using namespace ops;
using namespace passes;
using namespace select;

ToBand checked_dense(runtime::Arguments& arguments, const AnyMatrix& a, const AnyMatrix& band, const AnyMatrix& tau,
                     const SytrdSy2sbOptions& options) {
  arguments.lead("A", a);
  const bool upper = arguments.flag("uplo", options.uplo) == Uplo::Upper;
  const AnyMatrix out = arguments.updated("A", a, options.out, {a.rows, a.rows});
  const int64_t kd = arguments.output("band", band, {std::max<int64_t>(band.rows, 2), a.rows}).rows - 1;
  return {.a = upper ? a.transposed() : a,
          .out = upper ? out.transposed() : out,
          .tau = arguments.output("tau", tau, {std::max<int64_t>(a.rows - kd, 0), 1}),
          .kd = kd,
          .band = band,
          .conjugate = upper};
}

/// Applies Q = I − P Vᴴ to both sides of `a`, as A − V Wᴴ − W Vᴴ. P comes from the UT form that ormqr uses.
void reflect_both_sides(Context& context, const AnyMatrix& reflectors, const AnyMatrix& tau, const AnyMatrix& a) {
  const Context::Scope scope(context);
  const bool complex = is_complex(a.dtype);
  const AnyMatrix v = scratch_like(context, reflectors);
  const AnyMatrix p = scratch_like(context, reflectors);
  const AnyMatrix w = scratch_like(context, reflectors);
  const AnyMatrix small = context.scratch(a.dtype, v.cols, v.cols, a.batch);
  const AnyMatrix diagonal = context.scratch(a.dtype, a.rows, 1, a.batch);
  run_pass(context, ExpandReflectors{.call = {.v = reflectors, .tau = tau, .c = {}, .out = {}, .adjoint = true},
                                     .vectors = v,
                                     .weighted = p});
  run_groups(context, InnerProducts{.x = p, .y = v, .out = small});
  context.run(
      Trsm{.a = small, .b = p.transposed(), .x = p.transposed(), .alpha = {1}, .unit = true, .conjugate = complex});
  run_pass(context, TakeDiagonal{.a = a, .diagonal = diagonal});
  context.run(hermitian_product(a, p, w));
  run_pass(context, RestoreDiagonal{.a = a, .diagonal = diagonal, .p = p, .product = w});
  run_groups(context, InnerProducts{.x = p, .y = w, .out = small});
  context.run(Gemm{{.a = v, .b = small, .c = w, .out = w, .alpha = {-0.5}, .beta = {1}}});
  context.run(subtract_pair(v, w, a));
}

void reduce_to_band(Context& context, const ToBand& call, const Knobs& /*knobs*/) {
  const AnyMatrix& a = call.out;
  if (call.band.given()) run_groups(context, CopyBand{.from = call.a, .to = a, .above = 0, .hermitian = true});
  for (int64_t top = call.kd; top < a.rows; top += call.kd) {
    const int64_t rows = a.rows - top;
    const AnyMatrix panel = a.block(top, top - call.kd, rows, call.kd);
    const AnyMatrix tau = call.tau.block(top - call.kd, 0, std::min(rows, call.kd), 1);
    context.run(Geqrf{.a = panel, .out = panel, .tau = tau});
    reflect_both_sides(context, panel.block(0, 0, rows, tau.rows), tau, a.block(top, top, rows, rows));
  }
  if (!call.band.given()) return;
  run_pass(context, Move{.to = call.band, .diagonal = 0});
  run_groups(
      context,
      CopyBand{.from = a, .to = as_square(call.band), .above = 0, .below = call.kd, .conjugate = call.conjugate});
}

const auto& sy2sb_op = define_op<ToBand>(stage_op("sytrd_sy2sb", "blocked", reduce_to_band));

const Described sytrd_sy2sb_description(erased::sytrd_sy2sb, sytrd_sy2sb<Complex>, sy2sb_op, checked_dense,
                                        {.summary = {.does = "Reduces Hermitian to band"},
                                         .operands = {"a", "band", "tau"},
                                         .c = "uplo n kd a[n] band[kd+1,n] tau[n-kd]"});

}  // namespace

constinit decltype(erased::sytrd_sy2sb) erased::sytrd_sy2sb{sytrd_sy2sb_description};

}  // namespace batchlas
