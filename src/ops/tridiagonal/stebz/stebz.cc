// Some eigenvalues of a tridiagonal matrix, by bisection.
#include "batchlas/ops/stebz.hh"

#include "descriptions/described.hh"
#include "ops/tridiagonal/stebz/families.hh"
#include "ops/tridiagonal/stebz/run_bisection.hh"
#include "ops/tridiagonal/steqr_bdsqr/checks.hh"

namespace batchlas {
namespace {

using namespace descriptions;
using namespace ops;
using namespace select;

Stebz checked_values(runtime::Arguments& arguments, const AnyMatrix& d, const AnyMatrix& e, const AnyMatrix& w,
                     const StebzOptions& options) {
  check_diagonals(arguments, d, e);
  const bool by_value = arguments.flag("range", options.range,
                                       {Range::Index, Range::Value, Range::Smallest, Range::Largest}) == Range::Value;
  const Stebz call{
      .d = arguments.input("d", d, {d.rows, 1}),
      .e = e,
      .w = arguments.output("w", w, {w.rows, 1}),
      .by_value = by_value,
      .first = options.range == Range::Index ? options.first : (options.range == Range::Largest ? d.rows - w.rows : 0),
      .low = options.low,
      .high = options.high,
      .counts = arguments.optional_indices("counts", options.counts, 1),
      .info = arguments.info(options.info),
      .tolerance = options.tolerance};
  if (!(call.tolerance >= 0)) runtime::reject("stebz: tolerance is {}, but must be at least 0", double{call.tolerance});
  if (by_value && !(call.low <= call.high))
    runtime::reject("stebz: low is {} and high {}, but low must not be above high", double{call.low},
                    double{call.high});
  if (!by_value && (call.first < 0 || call.first > d.rows - w.rows))
    runtime::reject("stebz: first is {} and w has {} entries, but there are {} eigenvalues", call.first, w.rows,
                    d.rows);
  return call;
}

void bisect(Context& context, const Stebz& call, const Knobs& /*knobs*/) { run_bisection<false>(context, call); }

const auto& stebz_op = define_op<Stebz>(subset_op("stebz", "bisection", bisect));

const Described stebz_description(erased::stebz, stebz<float>, stebz_op, checked_values,
                                  {.summary = {.does = "Some eigenvalues of a tridiagonal matrix"},
                                   .operands = {input("d"), input("e"), "w"},
                                   .c = "range n k first low high tolerance d[n] e[n-1] w[k] counts info"});

}  // namespace

constinit decltype(erased::stebz) erased::stebz{stebz_description};

}  // namespace batchlas
