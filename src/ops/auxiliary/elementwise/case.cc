#include "cases/case.hh"

#include "batchlas/ops/elementwise.hh"
#include "batchlas/verify.hh"
#include "ops/auxiliary/elementwise/case.hh"

namespace batchlas::cases {
namespace {

Case define() {
  return entrywise_case({
      .name = "elementwise",
      .parameters = {flag("combine", "AMD"), number("alpha", "1"), number("beta", "1"), toggle("out")},
      .operands =
          [](const Problem& problem) {
            const bool adds = problem.flag<Combine>("combine") == Combine::Add;
            std::vector list{whole_operand(problem, "A", adds ? factor_part(problem) : Part::All)};
            add_updated(list, problem, whole_operand(problem, "B", adds ? added_part(problem) : Part::All, Part::All));
            return list;
          },
      .bind =
          [](const Problem& problem, const Operands& given) {
            return bind_call(erased::elementwise, erased::elementwise_buffer_size, given["A"], given["B"],
                             ElementwiseOptions{.combine = problem.flag<Combine>("combine"),
                                                .alpha = problem.number("alpha"),
                                                .beta = problem.number("beta"),
                                                .out = given["out"]});
          },
      .residuals =
          [](const Problem& problem, const Operands& before, const Operands& after) {
            return verify::entrywise(
                before["A"], before["B"], after.result("B"),
                {problem.flag<Combine>("combine"), problem.number("alpha"), problem.number("beta")});
          },
      .variants = {"", "combine=D alpha=2 out=1", "combine=M beta=-1+2i m=19", "alpha=-0.75+0.5i beta=-1 out=1",
                   "beta=0 alpha=3", "alpha=0 beta=1i", "alpha=0 beta=0", "ragged=1 combine=M", "ragged=1 m=37 out=1",
                   "m=0"},
  });
}

const Registration registration(define);

}  // namespace
}  // namespace batchlas::cases
