#include "ops/tridiagonal/ormtr/case.hh"

#include <algorithm>

#include "batchlas/ops/ormbr.hh"
#include "batchlas/verify.hh"

namespace batchlas::cases {
namespace {

Case define() {
  Case op = reflection_case("ormbr", {size("m", "n"), flag("vect", "QP")},
                            {"vect=P", "m=7", "vect=P m=7", "vect=P m=2n", "m=2n"});
  op.operands = [](const Problem& problem) {
    const int64_t m = problem.size("m");
    const bool rows = problem.flag<Vect>("vect") == Vect::P;
    return reflection_operands(problem, m, rows ? Part::Above : Part::Below, rows ? problem.n : m,
                               std::min(m, problem.n));
  };
  op.bind = [](const Problem& problem, const Operands& given) {
    return bind_call(erased::ormbr, erased::ormbr_buffer_size, given["A"], given["C"], given["tau"],
                     OrmbrOptions{.vect = problem.flag<Vect>("vect"),
                                  .side = problem.flag<Side>("side"),
                                  .trans = problem.flag<Transpose>("trans"),
                                  .out = given["out"]});
  };
  op.residuals = reflection_residuals<verify::Factor::BidiagonalQ>;
  return op;
}

const Registration registration(define);

}  // namespace
}  // namespace batchlas::cases
