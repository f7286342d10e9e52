// Solves with a Cholesky factor, by the kernels and the driver of getrs.
#include "batchlas/ops/potrs.hh"

#include "ops/lu/getrs/call.hh"
#include "ops/lu/getrs/families.hh"

namespace batchlas {
namespace {

using namespace ops;
using namespace select;

Solve checked_potrs(runtime::Arguments& arguments, const AnyMatrix& a, const AnyMatrix& b,
                    const PotrsOptions& options) {
  Solve call = checked_solve(arguments, a, b, options.out);
  call.cholesky = true;
  call.uplo = arguments.flag("uplo", options.uplo);
  return call;
}

const auto& potrs_op = define_op<Solve>(solve_op("potrs"));

}  // namespace

template <>
const Operation& select::operation_for<Potrs>() {
  return potrs_op;
}

Event erased::potrs(Queue& queue, const AnyMatrix& a, const AnyMatrix& b, const PotrsOptions& options,
                    Workspace workspace) {
  return submit(potrs_op, queue, workspace, checked_potrs, a, b, options);
}

std::size_t erased::potrs_buffer_size(Queue& queue, const AnyMatrix& a, const AnyMatrix& b,
                                      const PotrsOptions& options) {
  return buffer_size(potrs_op, queue, checked_potrs, a, b, options);
}

}  // namespace batchlas
