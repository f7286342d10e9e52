// gbtrf, gbtrs and gbsv for general band matrices, and pbtrf, pbtrs and pbsv for positive definite ones.
#include "batchlas/ops/gbsv.hh"
#include "batchlas/ops/gbtrf.hh"
#include "batchlas/ops/gbtrs.hh"
#include "batchlas/ops/pbsv.hh"
#include "batchlas/ops/pbtrf.hh"
#include "batchlas/ops/pbtrs.hh"
#include "descriptions/described.hh"
#include "ops/banded/gbtrf_gbtrs_gbsv_pbtrf_pbtrs_pbsv/drivers.hh"
#include "ops/banded/gbtrf_gbtrs_gbsv_pbtrf_pbtrs_pbsv/kernel_panels.hh"
#include "ops/tridiagonal/gtsv/call.hh"
#include "passes/run_groups.hh"
#include "select/scratch_family.hh"
#include "select/shortcut.hh"

namespace batchlas {
namespace {

using namespace descriptions;
using namespace ops;
using namespace passes;
using namespace select;
using runtime::Arguments;
using runtime::Shape;

void check_order(Arguments& arguments, const AnyMatrix& ab) {
  arguments.lead("ab", ab);
  if (ab.cols > INT32_MAX)
    runtime::reject("{}: the order is {}, but pivots and info count in 32 bits", arguments.op(), ab.cols);
}

/// The shape of the LU factors.
Shape general_shape(Arguments& arguments, const AnyMatrix& ab, int64_t kl, int64_t ku) {
  check_order(arguments, ab);
  if (kl < 0 || ku < 0 || kl > INT32_MAX || ku > INT32_MAX)
    runtime::reject("{}: kl is {} and ku is {}, but they must be from 0 to 2^31 - 1", arguments.op(), kl, ku);
  return {2 * kl + ku + 1, ab.cols};
}

/// An input need not have the room for U.
Shape input_shape(const AnyMatrix& ab, Shape factors, int64_t kl) {
  return {ab.rows == factors.rows - kl ? ab.rows : factors.rows, factors.cols};
}

Shape definite_shape(Arguments& arguments, const AnyMatrix& ab) {
  check_order(arguments, ab);
  return {std::max<int64_t>(ab.rows, 1), ab.cols};
}

/// An upper triangle is the lower one of the transpose, which is the conjugate.
Band lower_band(const AnyMatrix& ab, Uplo uplo) {
  return uplo == Uplo::Lower ? Band::stored(ab, ab.rows - 1, 0) : Band::stored(ab, 0, ab.rows - 1).transposed();
}

BandSystem with_sides(Arguments& arguments, BandSystem call, const AnyMatrix& b, const AnyMatrix& out) {
  call.b = b;
  call.x = arguments.updated("B", b, out, {call.order(), b.cols});
  call.keeps_failed = !out.given();
  refuse_ragged(arguments);
  return call;
}

BandSystem with_transpose(const Arguments& arguments, BandSystem call, Transpose trans) {
  call.transposed = arguments.flag("trans", trans) != Transpose::NoTrans;
  call.conjugated = trans == Transpose::ConjTrans;
  return call;
}

BandSystem checked_gbtrf(Arguments& arguments, const AnyMatrix& ab, Span<int32_t> pivots, const GbtrfOptions& options) {
  const auto [kl, ku, info, out] = options;
  const Shape shape = general_shape(arguments, ab, kl, ku);
  const bool is_short = out.given() && ab.rows != shape.rows;
  if (is_short) arguments.input("ab", ab, input_shape(ab, shape, kl));
  const AnyMatrix factors = is_short ? arguments.output("out", out, shape) : arguments.updated("ab", ab, out, shape);
  refuse_ragged(arguments);
  return {.a = Band::stored(ab, kl, ku),
          .factors = Band::stored(factors, kl, kl + ku),
          .pivots = arguments.indices("pivots", pivots, ab.cols),
          .info = arguments.info(info)};
}

BandSolve checked_gbtrs(Arguments& arguments, const AnyMatrix& ab, const AnyMatrix& b, Span<const int32_t> pivots,
                        const GbtrsOptions& options) {
  const auto [kl, ku, trans, out] = options;
  const Band factors = Band::stored(arguments.input("ab", ab, general_shape(arguments, ab, kl, ku)), kl, kl + ku);
  BandSolve call = with_sides(arguments, with_transpose(arguments, {.a = factors}, trans), b, out).solve_with(factors);
  call.pivots = arguments.given_indices("pivots", pivots, ab.cols);
  return call;
}

BandSystem checked_gbsv(Arguments& arguments, const AnyMatrix& ab, const AnyMatrix& b, Span<int32_t> pivots,
                        const GbsvOptions& options) {
  const auto [kl, ku, trans, info, out] = options;
  const Shape shape = general_shape(arguments, ab, kl, ku);
  out.given() ? arguments.input("ab", ab, input_shape(ab, shape, kl)) : arguments.output("ab", ab, shape);
  BandSystem call = with_transpose(arguments, {.a = Band::stored(ab, kl, ku), .info = arguments.info(info)}, trans);
  if (!out.given()) {
    call.factors = Band::stored(ab, kl, kl + ku);
    call.pivots = arguments.optional_indices("pivots", pivots, ab.cols);
  } else if (std::exchange(call.transposed, false)) {
    call.a = call.a.transposed();
  }
  return with_sides(arguments, call, b, out);
}

BandSystem checked_pbtrf(Arguments& arguments, const AnyMatrix& ab, const PbtrfOptions& options) {
  const AnyMatrix factor = arguments.updated("ab", ab, options.out, definite_shape(arguments, ab));
  refuse_ragged(arguments);
  return {.definite = true,
          .a = lower_band(ab, arguments.flag("uplo", options.uplo)),
          .factors = lower_band(factor, options.uplo),
          .info = arguments.info(options.info)};
}

BandSystem definite_system(const Arguments& arguments, const AnyMatrix& ab, Uplo uplo) {
  return {.definite = true, .a = lower_band(ab, arguments.flag("uplo", uplo)), .conjugated = uplo == Uplo::Upper};
}

BandSolve checked_pbtrs(Arguments& arguments, const AnyMatrix& ab, const AnyMatrix& b, const PbtrsOptions& options) {
  arguments.input("ab", ab, definite_shape(arguments, ab));
  const BandSystem call = with_sides(arguments, definite_system(arguments, ab, options.uplo), b, options.out);
  return call.solve_with(call.a);
}

BandSystem checked_pbsv(Arguments& arguments, const AnyMatrix& ab, const AnyMatrix& b, const PbsvOptions& options) {
  const Shape shape = definite_shape(arguments, ab);
  options.out.given() ? arguments.input("ab", ab, shape) : arguments.output("ab", ab, shape);
  BandSystem call = definite_system(arguments, ab, options.uplo);
  if (!options.out.given()) call.factors = call.a;
  call.info = arguments.info(options.info);
  return with_sides(arguments, call, b, options.out);
}

Band scratch_for_factors(Context& context, const BandSystem& call) {
  const int64_t rows = call.a.below + call.fill() + 1;
  return Band::stored(context.scratch(call.dtype(), rows, call.order(), call.batch()), call.a.below, call.fill());
}

void run_solve(Context& context, const BandSystem& call, const BandSolve& solve) {
  if (!solve.x.empty()) call.definite ? context.run(Pbtrs{solve}) : context.run(Gbtrs{solve});
}

void run_in_panels(Context& context, const BandSystem& whole, const Knobs& /*knobs*/) {
  const bool in_place = whole.factors.a.given() && whole.factors.a.inc == 1;
  const int64_t bytes = (whole.a.below + whole.fill() + 1) * whole.order() * size_of(whole.dtype());
  const int64_t few = in_place && !whole.x.given() ? whole.batch() : items_in_cache(context, whole.batch(), bytes);
  for_each_chunk(context, whole.batch(), few, [&](int64_t first, int64_t count) {
    BandSystem call = whole.items(first, count);
    const Band work = in_place ? call.factors : scratch_for_factors(context, call);
    if (call.x.given()) {
      call.info = integers(context, 1, count, call.info);
      if (!call.definite) call.pivots = integers(context, call.order(), count, call.pivots);
    }
    run_groups(context, FactorBand{call, work});
    run_solve(context, call, call.solve_with(work));
  });
}

Refusal is_tridiagonal(const BandSystem& call, const Knobs& /*knobs*/) {
  if (call.a.below != 1 || call.a.above != (call.definite ? 0 : 1)) return "it does not have three diagonals";
  if (call.factors.a.given()) return "it gives no factors";
  if (call.definite) return call.x.cols == 1 ? nullptr : "it takes one right-hand side";
  return call.conjugated && is_complex(call.dtype()) ? "it does not conjugate" : nullptr;
}

void solve_tridiagonal(Context& context, const BandSystem& call, const Knobs& /*knobs*/) {
  const AnyMatrix& a = call.a.a;
  if (call.definite) {
    const SolveDefiniteTridiagonal pass{call, context.scratch(a.dtype, a.rows, 1, a.batch)};
    return context.step(pass.name, [&] {
      context.device().is_gpu() ? run_on_gpu(context.stream(), pass) : run_on_cpu(pass, 25 * a.rows);
    });
  }
  const auto diagonal = [&](int64_t row, int64_t col) {
    AnyMatrix entries = a.block(row, col, a.rows - row - col, 1);
    entries.inc += a.ld;
    return entries;
  };
  context.run(Gtsv{diagonal(1, 0), diagonal(0, 0), diagonal(0, 1), call.b, call.x, false, call.info});
}

void solve_by_groups(Context& context, const BandSolve& call, const Knobs& /*knobs*/) {
  run_groups(context, SolveBand{call, call.x.inc == 1 ? call.x : scratch_like(context, call.x)});
}

/// A thread keeps a whole band for each lane.
Refusal fits_lanes(int64_t n, int64_t diagonals) {
  return n * (diagonals + 18) <= 1 << 18 ? nullptr : "its items do not fit in the cache";
}

Key key_of(const BandSystem& call) { return {call.dtype(), call.order(), call.a.diagonals(), call.batch()}; }

Key key_of(const BandSolve& call) { return {call.dtype(), call.order(), call.width() + 1, call.x.cols, call.x.batch}; }

template <class Tag>
const Op<BandSystem>& define_system(const char* name, ScratchKernel<BandSystem>* team) {
  const auto fits = [](const BandSystem& call) { return fits_lanes(call.order(), call.a.below + call.fill()); };
  std::vector families{scratch_family<BandSystem>("team", team),
                       cpu_family<BandSystem>("lanes", fits, BATCHLAS_PER_ISA(band_system_lanes)),
                       driver<BandSystem>("panels", always, run_in_panels)};
  if (std::string_view(name).ends_with("sv"))
    families.insert(families.end() - 1, driver<BandSystem>("tridiagonal", is_tridiagonal, solve_tridiagonal));
  return define_op<BandSystem, Tag>({
      .name = name,
      .fields = {exact_key("type"), log_key("n"), log_key("diagonals", 3), log_key("batch")},
      .key = key_of,
      .families = families,
  });
}

template <class Tag>
const Op<BandSolve>& define_solve(const char* name) {
  const auto fits = [](const BandSolve& call) { return fits_lanes(call.order(), 2 * call.width()); };
  const auto has_columns = [](const BandSolve& call) -> Refusal {
    return call.x.cols >= 3 ? nullptr : "there are too few right-hand sides";
  };
  return define_op<BandSolve, Tag>({
      .name = name,
      .fields = {exact_key("type"), log_key("n"), log_key("diagonals", 2), log_key("nrhs", 2), log_key("batch")},
      .key = key_of,
      .families = {gpu_family<BandSolve>("team", band_solve_team),
                   cpu_family<BandSolve>("columns", has_columns, BATCHLAS_PER_ISA(band_solve_columns)),
                   cpu_family<BandSolve>("lanes", fits, BATCHLAS_PER_ISA(band_solve_lanes)),
                   driver<BandSolve>("groups", always, solve_by_groups)},
  });
}

const auto& gbtrf_op = define_system<Gbtrf>("gbtrf", band_lu_team);
const auto& pbtrf_op = define_system<Pbtrf>("pbtrf", band_cholesky_team);
const auto& gbsv_op = define_system<Gbsv>("gbsv", band_lu_team);
const auto& pbsv_op = define_system<Pbsv>("pbsv", band_cholesky_team);
const auto& gbtrs_op = define_solve<Gbtrs>("gbtrs");
const auto& pbtrs_op = define_solve<Pbtrs>("pbtrs");

/// A matrix that every item shares is factorised once.
bool take_shared(Context& context, const BandSystem& given) {
  if (given.a.a.stride != 0 || given.batch() < 2 || given.x.empty()) return false;
  BandSystem one{.definite = given.definite, .a = given.a.items(0, 1), .info = integers(context, 1, 1)};
  one.factors = scratch_for_factors(context, one);
  if (!one.definite) one.pivots = integers(context, one.order(), 1);
  one.definite ? context.run(Pbtrf{one}) : context.run(Gbtrf{one});
  BandSystem call = given;
  call.pivots = one.pivots;
  call.info = integers(context, 1, call.batch(), call.info);
  run_pass(context, SpreadInfo{.x = call.x, .shared = one.info, .info = call.info});
  Band factors = one.factors;
  factors.a.stride = 0;
  factors.a.batch = call.batch();
  if (fold_columns(call.b, call.x)) factors = one.factors;
  BandSolve solve = call.solve_with(factors);
  solve.pivot_stride = 0;
  run_solve(context, call, solve);
  return true;
}

bool take_shared_factor(Context& context, BandSolve call) {
  if (call.sweeps[0].triangle.a.stride != 0 || call.x.batch < 2 || call.x.empty() || !fold_columns(call.b, call.x))
    return false;
  for (Sweep& sweep : call.sweeps) sweep.triangle.a.batch = 1;
  context.run(Pbtrs{call});
  return true;
}

const std::array shortcuts{Shortcut::of<BandSolve, take_shared_factor, Pbtrs>(),
                           Shortcut::of<BandSystem, take_shared, Gbsv>(),
                           Shortcut::of<BandSystem, take_shared, Pbsv>()};

const Described gbtrf_description(erased::gbtrf, gbtrf<Complex>, gbtrf_op, checked_gbtrf,
                                  {.summary = {.does = "LU factorisation of a band matrix"},
                                   .operands = {"ab", vectors("pivots")},
                                   .c = "n kl ku ab[2*kl+ku+1,n] pivots[n] info"});
const Described gbtrs_description(erased::gbtrs, gbtrs<Complex>, gbtrs_op, checked_gbtrs,
                                  {.summary = {.does = "Solve with the LU factors of a band matrix"},
                                   .operands = {input("ab"), "b", input(vectors("pivots"))},
                                   .c = "trans n kl ku nrhs ab[2*kl+ku+1,n] pivots[n] b[n,nrhs]"});
const Described gbsv_description(erased::gbsv, gbsv<Complex>, gbsv_op, checked_gbsv,
                                 {.summary = {.does = "Band solve"},
                                  .operands = {"ab", "b", optional(vectors("pivots"))},
                                  .c = "trans n kl ku nrhs ab[2*kl+ku+1,n] pivots[n] b[n,nrhs] info"});
const Described pbtrf_description(erased::pbtrf, pbtrf<Complex>, pbtrf_op, checked_pbtrf,
                                  {.summary = {.does = "Cholesky factorisation of a band matrix"},
                                   .operands = {"ab"},
                                   .c = "uplo n kd ab[kd+1,n] info"});
const Described pbtrs_description(erased::pbtrs, pbtrs<Complex>, pbtrs_op, checked_pbtrs,
                                  {.summary = {.does = "Solve with the Cholesky factor of a band matrix"},
                                   .operands = {input("ab"), "b"},
                                   .c = "uplo n kd nrhs ab[kd+1,n] b[n,nrhs]"});
const Described pbsv_description(erased::pbsv, pbsv<Complex>, pbsv_op, checked_pbsv,
                                 {.summary = {.does = "Positive definite band solve"},
                                  .operands = {"ab", "b"},
                                  .c = "uplo n kd nrhs ab[kd+1,n] b[n,nrhs] info"});

}  // namespace

constinit decltype(erased::gbtrf) erased::gbtrf{gbtrf_description};
constinit decltype(erased::gbtrs) erased::gbtrs{gbtrs_description};
constinit decltype(erased::gbsv) erased::gbsv{gbsv_description};
constinit decltype(erased::pbtrf) erased::pbtrf{pbtrf_description};
constinit decltype(erased::pbtrs) erased::pbtrs{pbtrs_description};
constinit decltype(erased::pbsv) erased::pbsv{pbsv_description};

}  // namespace batchlas
