// The two-stage reduction (Bischof, Lang and Sun, 2000): to a band by products, and from there to a tridiagonal matrix.
#include "batchlas/ops/sytrd_sy2sb.hh"

#include "batchlas/ops/ormtr_sb2st.hh"
#include "batchlas/ops/sytrd_sb2st.hh"
#include "ops/blas/trsm/call.hh"
#include "ops/qr/geqrf/call.hh"
#include "ops/tridiagonal/ormtr/call.hh"
#include "ops/tridiagonal/sytrd/products.hh"
#include "ops/tridiagonal/sytrd_sb2st/kernel_chase.hh"
#include "ops/tridiagonal/sytrd_sy2sb/kernel_panel.hh"
#include "passes/run_groups.hh"
#include "runtime/overlap.hh"
#include "runtime/text.hh"

namespace batchlas {
namespace {

using namespace ops;
using namespace passes;
using namespace select;

/// The square matrix whose lower diagonals are the rows of `band`.
AnyMatrix as_square(const AnyMatrix& band) {
  AnyMatrix square = band;
  square.rows = band.cols;
  square.ld -= band.inc;
  square.any_strides = true;
  return square;
}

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

FromBand checked_band(runtime::Arguments& arguments, const AnyMatrix& band, const AnyMatrix& d, const AnyMatrix& e,
                      const SytrdSb2stOptions& options) {
  arguments.lead("band", band);
  const int64_t n = band.cols;
  if (runtime::is_absurd(n, n)) runtime::reject("sytrd_sb2st: band has {} columns, but may have at most 2^20", n);
  const AnyMatrix& reflectors = options.reflectors;
  return {.a = as_square(arguments.input("band", band, {std::max<int64_t>(band.rows, 2), n})),
          .kd = band.rows - 1,
          .d = arguments.output("d", d, {n, 1, real_type(band.dtype)}),
          .e = arguments.output("e", e, {std::max<int64_t>(n - 1, 0), 1, real_type(band.dtype)}),
          .reflectors = reflectors.given() ? arguments.output("reflectors", reflectors, {n, n}) : reflectors};
}

BandProduct checked_product(runtime::Arguments& arguments, const AnyMatrix& a, const AnyMatrix& c,
                            const OrmtrSb2stOptions& options) {
  arguments.lead("C", c);
  if (options.kd < 1) runtime::reject("ormtr_sb2st: kd is {}, but must be the rows of the band less one", options.kd);
  arguments.input("A", a, {a.rows, a.rows});
  BandProduct call{checked_sides(arguments, a.rows, c, options), std::clamp<int64_t>(a.rows, 1, options.kd)};
  call.v = a;
  return call;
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
  run_pass(context, ExpandReflectors{{.v = reflectors, .tau = tau, .c = {}, .out = {}, .adjoint = true}, v, p});
  run_groups(context, InnerProducts{p, v, small});
  context.run(
      Trsm{.a = small, .b = p.transposed(), .x = p.transposed(), .alpha = {1}, .unit = true, .conjugate = complex});
  run_pass(context, TakeDiagonal{a, diagonal});
  context.run(hermitian_product(a, p, w));
  run_pass(context, RestoreDiagonal{a, diagonal, p, w});
  run_groups(context, InnerProducts{p, w, small});
  context.run(Gemm{{v, small, w, w, {-0.5}, {1}}});
  context.run(subtract_pair(v, w, a));
}

void reduce_to_band(Context& context, const ToBand& call, const Knobs& /*knobs*/) {
  const AnyMatrix& a = call.out;
  if (call.band.given()) run_groups(context, CopyBand{.from = call.a, .to = a, .above = 0, .hermitian = true});
  for (int64_t top = call.kd; top < a.rows; top += call.kd) {
    const int64_t rows = a.rows - top;
    const AnyMatrix panel = a.block(top, top - call.kd, rows, call.kd);
    const AnyMatrix tau = call.tau.block(top - call.kd, 0, std::min(rows, call.kd), 1);
    context.run(Geqrf{panel, panel, tau});
    reflect_both_sides(context, panel.block(0, 0, rows, tau.rows), tau, a.block(top, top, rows, rows));
  }
  if (!call.band.given()) return;
  run_pass(context, Move{.to = call.band, .diagonal = 0});
  run_groups(context, CopyBand{a, as_square(call.band), 0, call.kd, call.conjugate});
}

void reduce_band(Context& context, const FromBand& call, const Knobs& /*knobs*/) {
  const int64_t n = call.a.rows;
  FromBand scaled = call;
  scaled.kd = std::min(call.kd, n);
  const int64_t diagonals = std::min(2 * scaled.kd, n);
  scaled.a = as_square(context.scratch(call.dtype(), diagonals, n, call.a.batch));
  const Scales scales = scales_for(context, call.a);
  run_groups(context, Normalise{call.a, scaled.a, scales, Normalise::Shape::Lower, false, scaled.kd, diagonals - 1});
  run_groups(context, ChaseBulges{scaled, scales});
}

void apply_chased(Context& context, const BandProduct& call, const Knobs& /*knobs*/) {
  if (call.c.data != call.out.data) run_pass(context, Move{call.c, call.out});
  run_pass(context, ApplyChased{call});
}

template <class Call>
typename Op<Call>::Definition stage_op(const char* name, const char* family,
                                       void (*run)(Context&, const Call&, const Knobs&)) {
  return {.name = name,
          .fields = {exact_key("type"), log_key("kd")},
          .key = [](const Call& call) { return Key{call.dtype(), call.kd}; },
          .families = {driver<Call>(family, always, run)}};
}

const auto& sy2sb_op = define_op<ToBand>(stage_op("sytrd_sy2sb", "blocked", reduce_to_band));
const auto& sb2st_op = define_op<FromBand>(stage_op("sytrd_sb2st", "chase", reduce_band));
const auto& product_op = define_op<BandProduct>(stage_op("ormtr_sb2st", "window", apply_chased));

}  // namespace

template <>
const Operation& select::operation_for<ToBand>() {
  return sy2sb_op;
}

template <>
const Operation& select::operation_for<FromBand>() {
  return sb2st_op;
}

template <>
const Operation& select::operation_for<BandProduct>() {
  return product_op;
}

Event erased::sytrd_sy2sb(Queue& queue, const AnyMatrix& a, const AnyMatrix& band, const AnyMatrix& tau,
                          const SytrdSy2sbOptions& options, Workspace workspace) {
  return submit(sy2sb_op, queue, workspace, checked_dense, a, band, tau, options);
}

std::size_t erased::sytrd_sy2sb_buffer_size(Queue& queue, const AnyMatrix& a, const AnyMatrix& band,
                                            const AnyMatrix& tau, const SytrdSy2sbOptions& options) {
  return buffer_size(sy2sb_op, queue, checked_dense, a, band, tau, options);
}

Event erased::sytrd_sb2st(Queue& queue, const AnyMatrix& band, const AnyMatrix& d, const AnyMatrix& e,
                          const SytrdSb2stOptions& options, Workspace workspace) {
  return submit(sb2st_op, queue, workspace, checked_band, band, d, e, options);
}

std::size_t erased::sytrd_sb2st_buffer_size(Queue& queue, const AnyMatrix& band, const AnyMatrix& d, const AnyMatrix& e,
                                            const SytrdSb2stOptions& options) {
  return buffer_size(sb2st_op, queue, checked_band, band, d, e, options);
}

Event erased::ormtr_sb2st(Queue& queue, const AnyMatrix& a, const AnyMatrix& c, const OrmtrSb2stOptions& options,
                          Workspace workspace) {
  return submit(product_op, queue, workspace, checked_product, a, c, options);
}

std::size_t erased::ormtr_sb2st_buffer_size(Queue& queue, const AnyMatrix& a, const AnyMatrix& c,
                                            const OrmtrSb2stOptions& options) {
  return buffer_size(product_op, queue, checked_product, a, c, options);
}

}  // namespace batchlas
