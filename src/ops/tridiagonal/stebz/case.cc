#include "cases/spectra.hh"

#include "batchlas/ops/stebz.hh"
#include "batchlas/verify.hh"
#include "ops/tridiagonal/stebz/case.hh"

namespace batchlas::cases {
namespace {

Case define() {
  Case op = subset_case("stebz");
  op.operands = [](const Problem& problem) {
    std::vector list = diagonal_operands(problem);
    list.insert(list.end(), {result_operand("w", real_type(problem.dtype), subset_count(problem)), info_operand()});
    return list;
  };
  op.bind = [](const Problem& problem, const Operands& given) {
    return bind_call(erased::stebz, erased::stebz_buffer_size, given["A"], given["e"], given["w"],
                     StebzOptions{.first = subset_first(problem), .info = given.integers("info")});
  };
  op.residuals = [](const Problem& problem, const Operands& before, const Operands& after) {
    return verify::eigenvalues(Expanded(problem, before), after["w"], Uplo::Lower, 0, subset_first(problem));
  };
  return op;
}

const Registration registration(define);

}  // namespace
}  // namespace batchlas::cases
