// Products with the Q of sytrd_sb2st.
#include "batchlas/ops/ormtr_sb2st.hh"

#include "ops/tridiagonal/ormtr/call.hh"
#include "ops/tridiagonal/ormtr_sb2st/kernel_window.hh"
#include "ops/tridiagonal/sytrd_sy2sb/families.hh"
#include "runtime/text.hh"

namespace batchlas {
namespace {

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

}  // namespace

template <>
const Operation& select::operation_for<BandProduct>() {
  return product_op;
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
