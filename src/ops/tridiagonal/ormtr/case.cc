#include "ops/tridiagonal/ormtr/case.hh"

#include "batchlas/ops/ormtr.hh"
#include "batchlas/verify.hh"

namespace batchlas::cases {
namespace {

Case define() {
  Case op = reflection_case("ormtr", {flag("uplo", "LU")}, {"uplo=U", "uplo=U", "", "", "uplo=U"});
  op.operands = [](const Problem& problem) { return hermitian_operands(problem, 1); };
  op.bind = [](const Problem& problem, const Operands& given) {
    return bind_call(erased::ormtr, erased::ormtr_buffer_size, given["A"], given["C"], given["tau"],
                     hermitian_options<OrmtrOptions>(problem, given));
  };
  op.residuals = reflection_residuals<verify::Factor::Tridiagonal>;
  return op;
}

const Registration registration(define);

}  // namespace
}  // namespace batchlas::cases
