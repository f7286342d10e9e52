#include "cases/spectra.hh"

#include "batchlas/ops/ormtr_sy2sb.hh"
#include "batchlas/verify.hh"
#include "ops/tridiagonal/ormtr/case.hh"

namespace batchlas::cases {
namespace {

Case define() {
  Case op = reflection_case("ormtr_sy2sb", {size("kd", "2"), flag("uplo", "LU")},
                            {"uplo=U", "uplo=U kd=1", "kd=3", "kd=16", "uplo=U kd=7"});
  op.operands = [](const Problem& problem) { return hermitian_operands(problem, bandwidth(problem)); };
  op.bind = [](const Problem& problem, const Operands& given) {
    return bind_call(erased::ormtr_sy2sb, erased::ormtr_sy2sb_buffer_size, given["A"], given["C"], given["tau"],
                     hermitian_options<OrmtrSy2sbOptions>(problem, given));
  };
  op.residuals = reflection_residuals<verify::Factor::Band>;
  return op;
}

const Registration registration(define);

}  // namespace
}  // namespace batchlas::cases
