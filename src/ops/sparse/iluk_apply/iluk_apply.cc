#include "batchlas/ops/iluk_apply.hh"

#include "ops/sparse/iluk_apply/checks.hh"
#include "ops/sparse/iluk_apply/families.hh"
#include "passes/run_groups.hh"

namespace batchlas {
namespace {

using namespace ops;
using namespace passes;
using namespace select;

IluApply checked_system(runtime::Arguments& arguments, const AnyIlu& factors, const AnyMatrix& b,
                        const IlukApplyOptions& options) {
  arguments.lead("B", b);
  const AnyMatrix x = arguments.updated("B", b, options.out, {factors.lu.rows, b.cols});
  return {.factors = checked_factors(arguments, factors, b.rows), .b = b, .x = x};
}

void solve(Context& context, const IluApply& call, const Knobs& /*knobs*/) { run_groups(context, call); }

const auto& apply_op = define_op<IluApply>(levels_op<IluApply>("iluk_apply", solve));

}  // namespace

template <>
const Operation& select::operation_for<IluApply>() {
  return apply_op;
}

Event erased::iluk_apply(Queue& queue, const AnyIlu& factors, const AnyMatrix& b, const IlukApplyOptions& options,
                         Workspace workspace) {
  return submit(apply_op, queue, workspace, checked_system, factors, b, options);
}

std::size_t erased::iluk_apply_buffer_size(Queue& queue, const AnyIlu& factors, const AnyMatrix& b,
                                           const IlukApplyOptions& options) {
  return buffer_size(apply_op, queue, checked_system, factors, b, options);
}

}  // namespace batchlas
