#include "ops/eigen/syevx/case.hh"

#include "batchlas/ops/ritz_values.hh"
#include "batchlas/verify.hh"

namespace batchlas::cases {
namespace {

Case define() {
  Case op = subspace_case("ritz_values", "4");
  op.operands = [](const Problem& problem) {
    std::vector list = operator_operands(problem, Structure::RealDiagonal);
    list.push_back({"X", problem.dtype, problem.n, pair_count(problem), Part::All, Part::None, Structure::Independent});
    list.push_back({"w", real_type(problem.dtype), pair_count(problem), 1, Part::None, Part::All});
    return list;
  };
  op.bind = [](const Problem& problem, const Operands& given) {
    return bind_call(erased::ritz_values, erased::ritz_values_buffer_size, operator_of(problem, given), given["X"],
                     given["w"], RitzValuesOptions{problem.flag<Uplo>("uplo")});
  };
  op.residuals = [](const Problem& problem, const Operands& before, const Operands& after) {
    std::vector<std::complex<double>> memory;
    return verify::rayleigh_quotients(dense_of(problem, before, memory), after["w"], before["X"],
                                      problem.flag<Uplo>("uplo"));
  };
  return op;
}

const Registration registration(define);

}  // namespace
}  // namespace batchlas::cases
