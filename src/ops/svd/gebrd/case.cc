#include "cases/spectra.hh"

#include <algorithm>

#include "batchlas/ops/gebrd.hh"
#include "batchlas/verify.hh"

namespace batchlas::cases {
namespace {

std::vector<Operand> operands(const Problem& problem) {
  const int64_t k = std::min(problem.size("m"), problem.n);
  std::vector<Operand> list{result_operand("d", real_type(problem.dtype), k),
                            result_operand("e", real_type(problem.dtype), beside(k)),
                            {"tauq", problem.dtype, k, 1, Part::None, Part::All},
                            {"taup", problem.dtype, k, 1, Part::None, Part::All}};
  add_updated(list, problem,
              {"A", problem.dtype, problem.size("m"), problem.n, Part::All, Part::All, Structure::AnyRank});
  return list;
}

BoundCall bind(const Problem& /*problem*/, const Operands& given) {
  return bind_call(erased::gebrd, erased::gebrd_buffer_size, given["A"], given["d"], given["e"], given["tauq"],
                   given["taup"], GebrdOptions{given["out"]});
}

verify::Ratios residuals(const Problem& problem, const Operands& before, const Operands& after) {
  return verify::bidiagonal_form(before["A"], after.result("A"), after["d"], after["e"], after["tauq"], after["taup"],
                                 sample_of(problem));
}

double flops(const Problem& problem) {
  const double k = static_cast<double>(std::min(problem.size("m"), problem.n));
  return 4 * k * k * (static_cast<double>(std::max(problem.size("m"), problem.n)) - k / 3);
}

Case define() {
  return {.name = "gebrd",
          .parameters = {size("m", "n"), toggle("out")},
          .operands = operands,
          .bind = bind,
          .residuals = residuals,
          .flops = flops,
          .variants = {"", "m=7 out=1", "m=2n", "out=1", "m=23", "m=1"},
          .quick = {{32, 96, 256}, {""}, {128}},
          .full = {{16, 32, 64, 96, 128, 256, 512, 1024}, {""}, {16, 128, 1024}},
          .any_order = true,
          .borrows_kernels = true,
          .level = 1};
}

const Registration registration(define);

}  // namespace
}  // namespace batchlas::cases
