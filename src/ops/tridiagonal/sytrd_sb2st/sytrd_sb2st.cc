// The second stage of the two-stage reduction: from a band to a tridiagonal matrix, by chasing bulges.
#include "batchlas/ops/sytrd_sb2st.hh"

#include "descriptions/described.hh"
#include "ops/tridiagonal/sytrd_sb2st/kernel_chase.hh"
#include "ops/tridiagonal/sytrd_sy2sb/families.hh"
#include "passes/run_groups.hh"
#include "runtime/overlap.hh"
#include "runtime/text.hh"

namespace batchlas {
namespace {

using namespace descriptions;
using namespace ops;
using namespace passes;
using namespace select;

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

void reduce_band(Context& context, const FromBand& call, const Knobs& /*knobs*/) {
  const int64_t n = call.a.rows;
  FromBand scaled = call;
  scaled.kd = std::min(call.kd, n);
  const int64_t diagonals = std::min(2 * scaled.kd, n);
  scaled.a = as_square(context.scratch(call.dtype(), diagonals, n, call.a.batch));
  const Scales scales = scales_for(context, call.a);
  run_groups(context, Normalise{.from = call.a,
                                .to = scaled.a,
                                .scales = scales,
                                .shape = Normalise::Shape::Lower,
                                .from_below = scaled.kd,
                                .to_below = diagonals - 1});
  run_groups(context, ChaseBulges{.call = scaled, .scales = scales});
}

const auto& sb2st_op = define_op<FromBand>(stage_op("sytrd_sb2st", "chase", reduce_band));

const Described sytrd_sb2st_description(erased::sytrd_sb2st, sytrd_sb2st<Complex>, sb2st_op, checked_band,
                                        {.summary = {.does = "Reduces band to tridiagonal"},
                                         .operands = {input("band"), "d", "e"},
                                         .c = "n kd band[kd+1,n] d[n] e[n-1] reflectors[n]"});

}  // namespace

constinit decltype(erased::sytrd_sb2st) erased::sytrd_sb2st{sytrd_sb2st_description};

}  // namespace batchlas
