// Products with the Q of sytrd_sb2st.
#include "batchlas/ops/ormtr_sb2st.hh"

#include "descriptions/described.hh"
#include "ops/tridiagonal/ormtr/call.hh"
#include "ops/tridiagonal/ormtr_sb2st/kernel_window.hh"
#include "ops/tridiagonal/sytrd_sy2sb/families.hh"
#include "runtime/text.hh"

namespace batchlas {
namespace {

using namespace descriptions;
using namespace ops;
using namespace passes;
using namespace select;

BandProduct checked_product(runtime::Arguments& arguments, const AnyMatrix& a, const AnyMatrix& c,
                            const OrmtrSb2stOptions& options) {
  arguments.lead("C", c);
  if (options.kd < 1) runtime::reject("ormtr_sb2st: kd is {}, but must be the rows of the band less one", options.kd);
  arguments.input("A", a, {a.rows, a.rows});
  BandProduct call{checked_sides(arguments, a.rows, c, options), std::clamp<int64_t>(a.rows, 1, options.kd)};
  call.v = a;
  return call;
}

void apply_chased(Context& context, const BandProduct& call, const Knobs& /*knobs*/) {
  if (call.c.data != call.out.data) run_pass(context, Move{.from = call.c, .to = call.out});
  run_pass(context, ApplyChased{call});
}

const auto& product_op = define_op<BandProduct>(stage_op("ormtr_sb2st", "window", apply_chased));

const Described ormtr_sb2st_description(erased::ormtr_sb2st, ormtr_sb2st<Complex>, product_op, checked_product,
                                        {.summary = {.does = "Applies the Q of `sytrd_sb2st`"},
                                         .operands = {input("a"), "c"},
                                         .c = "side trans m n kd a[on(side,m,n)] c[m,n]"});

}  // namespace

constinit decltype(erased::ormtr_sb2st) erased::ormtr_sb2st{ormtr_sb2st_description};

}  // namespace batchlas
