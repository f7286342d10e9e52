#include "cases/case.hh"

#include "batchlas/ops/inv.hh"
#include "batchlas/verify.hh"

namespace batchlas::cases {
namespace {

Case define() {
  return {
      .name = "inv",
      .parameters = {toggle("ragged")},
      .operands = [](const Problem& problem) -> std::vector<Operand> {
        return {{"A", problem.dtype, problem.n, problem.n, Part::All, Part::None, Structure::Nonsingular},
                {"C", problem.dtype, problem.n, problem.n, Part::None, Part::All, Structure::General, OnFailure::NaN},
                info_operand()};
      },
      .bind =
          [](const Problem&, const Operands& given) {
            return bind_call(erased::inv, erased::inv_buffer_size, given["A"], given["C"],
                             InvOptions{given.integers("info")});
          },
      .residuals = [](const Problem& problem, const Operands& before,
                      const Operands& after) { return verify::inverse(before["A"], after["C"], sample_of(problem)); },
      .flops = [](const Problem& problem) { return 2.0 * problem.n * problem.n * problem.n; },
      .variants = {"", "", "", "", "ragged=1"},
      .quick = quick_tiered_grid(),
      .full = full_tiered_grid(),
      .any_order = true,
      .level = 3};
}

const Registration registration(define);

}  // namespace
}  // namespace batchlas::cases
