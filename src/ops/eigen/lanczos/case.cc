#include "cases/spectra.hh"

#include "batchlas/ops/lanczos.hh"
#include "batchlas/verify.hh"
#include "ops/eigen/syevx/case.hh"

namespace batchlas::cases {
namespace {

Case define() {
  Case op = subspace_case("lanczos", "n");
  op.operands = [](const Problem& problem) {
    std::vector list = operator_operands(problem, Structure::Hermitian);
    list.insert(list.end(), {result_operand("w", real_type(problem.dtype), pair_count(problem)), info_operand(),
                             result_operand("V", problem.dtype, problem.n, pair_count(problem))});
    return list;
  };
  op.bind = [](const Problem& problem, const Operands& given) {
    return bind_call(erased::lanczos, erased::lanczos_buffer_size, operator_of(problem, given), given["w"], given["V"],
                     LanczosOptions{.uplo = problem.flag<Uplo>("uplo"), .info = given.integers("info")});
  };
  op.residuals = [](const Problem& problem, const Operands& before, const Operands& after) {
    std::vector<std::complex<double>> memory;
    const AnyMatrix a = dense_of(problem, before, memory);
    const auto uplo = problem.flag<Uplo>("uplo");
    if (pair_count(problem) == problem.n)
      return verify::eigenpairs(a, after["w"], after["V"], uplo, sample_of(problem));
    return verify::worst(verify::rayleigh_quotients(a, after["w"], after["V"], uplo),
                         verify::orthogonality(after["V"]));
  };
  op.broken_promise = misaligned_vectors;
  return op;
}

const Registration registration(define);

}  // namespace
}  // namespace batchlas::cases
