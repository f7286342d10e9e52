#include "cases/spectra.hh"

#include "batchlas/ops/ormtr_sb2st.hh"
#include "batchlas/verify.hh"
#include "ops/tridiagonal/ormtr/case.hh"

namespace batchlas::cases {
namespace {

Case define() {
  Case op = reflection_case("ormtr_sb2st", {size("kd", "16")}, {"kd=3", "kd=32", "kd=1", "kd=33", "kd=7"});
  op.operands = [](const Problem& problem) { return reflection_operands(problem, problem.n, Part::Below, problem.n); };
  op.bind = [](const Problem& problem, const Operands& given) {
    return bind_call(erased::ormtr_sb2st, erased::ormtr_sb2st_buffer_size, given["A"], given["C"],
                     OrmtrSb2stOptions{.kd = bandwidth(problem),
                                       .side = problem.flag<Side>("side"),
                                       .trans = problem.flag<Transpose>("trans"),
                                       .out = given["out"]});
  };
  op.residuals = reflection_residuals<verify::Factor::Chased>;
  return op;
}

const Registration registration(define);

}  // namespace
}  // namespace batchlas::cases
