#include "cases/case.hh"

#include "batchlas/ops/lascl.hh"
#include "batchlas/verify.hh"
#include "ops/auxiliary/elementwise/case.hh"

namespace batchlas::cases {
namespace {

Part part_of(const Problem& problem) {
  return problem.flag<Portion>("portion") == Portion::All ? Part::All : triangle(problem.flag<Uplo>("portion"));
}

/// The real part of a parameter, or 1 for 0.
double bound(const Problem& problem, const char* name) {
  const double value = problem.number(name).real();
  if (value == 0) return 1;
  return real_type(problem.dtype) == DType::F32 ? static_cast<float>(value) : value;
}

Case define() {
  return entrywise_case({
      .name = "lascl",
      .parameters = {number("cfrom", "3"), number("cto", "2"), flag("portion", "ALU"), toggle("out")},
      .operands =
          [](const Problem& problem) {
            std::vector<Operand> list;
            add_updated(list, problem, whole_operand(problem, "A", part_of(problem), part_of(problem)));
            return list;
          },
      .bind =
          [](const Problem& problem, const Operands& given) {
            return bind_call(erased::lascl, erased::lascl_buffer_size, given["A"],
                             LasclOptions{.cfrom = bound(problem, "cfrom"),
                                          .cto = bound(problem, "cto"),
                                          .portion = problem.flag<Portion>("portion"),
                                          .out = given["out"]});
          },
      .residuals =
          [](const Problem& problem, const Operands& before, const Operands& after) {
            return verify::entrywise(before["A"], before["A"], after.result("A"),
                                     {.alpha = bound(problem, "cto"),
                                      .beta = 0,
                                      .divisor = bound(problem, "cfrom"),
                                      .portion = problem.flag<Portion>("portion")});
          },
      .variants = {"", "portion=L cfrom=-1e-30 cto=7e-30", "portion=U out=1", "portion=U m=19", "portion=L m=5 out=1",
                   "ragged=1", "ragged=1 portion=U m=37"},
  });
}

const Registration registration(define);

}  // namespace
}  // namespace batchlas::cases
