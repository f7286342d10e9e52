#include "cases/case.hh"

#include "batchlas/ops/transpose.hh"
#include "batchlas/verify.hh"
#include "ops/auxiliary/elementwise/case.hh"

namespace batchlas::cases {
namespace {

Case define() {
  return entrywise_case({
      .name = "transpose",
      .parameters = {toggle("conjugate")},
      .operands =
          [](const Problem& problem) {
            return std::vector{whole_operand(problem, "A", Part::All),
                               Operand{"B", problem.dtype, problem.n, problem.size("m"), Part::None, Part::All}};
          },
      .bind =
          [](const Problem& problem, const Operands& given) {
            return bind_call(erased::transpose, erased::transpose_buffer_size, given["A"], given["B"],
                             TransposeOptions{problem.enabled("conjugate")});
          },
      .residuals =
          [](const Problem& problem, const Operands& before, const Operands& after) {
            return verify::entrywise(
                before["A"], after["B"], after["B"],
                {.beta = 0, .transA = problem.enabled("conjugate") ? Transpose::ConjTrans : Transpose::Trans});
          },
      .variants = {"", "conjugate=1", "m=19", "m=70 conjugate=1", "m=1", "ragged=1", "ragged=1 m=37"},
      .quick = {{4, 8, 16, 24, 32, 33, 64, 128}, {""}, {128}},
      .full = full_wide_grid(),
  });
}

const Registration registration(define);

}  // namespace
}  // namespace batchlas::cases
