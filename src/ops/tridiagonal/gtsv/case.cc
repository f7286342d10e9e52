#include "cases/case.hh"

#include <algorithm>

#include "batchlas/ops/gtsv.hh"
#include "batchlas/verify.hh"

namespace batchlas::cases {
namespace {

/// "A" is the diagonal.
std::vector<Operand> operands(const Problem& problem) {
  const int64_t beside = std::max<int64_t>(problem.n - 1, 0);
  std::vector<Operand> list{{"dl", problem.dtype, beside, 1, Part::All},
                            {"A", problem.dtype, problem.n, 1, Part::All, Part::None, Structure::Tridiagonal},
                            {"du", problem.dtype, beside, 1, Part::All},
                            info_operand()};
  add_updated(list, problem, right_hand_sides(problem));
  return list;
}

BoundCall bind(const Problem& /*problem*/, const Operands& given) {
  return bind_call(erased::gtsv, erased::gtsv_buffer_size, given["dl"], given["A"], given["du"], given["B"],
                   GtsvOptions{.info = given.integers("info"), .out = given["out"]});
}

verify::Ratios residuals(const Problem& /*problem*/, const Operands& before, const Operands& after) {
  const auto beside = [&](const char* name) {
    return before[name].block(0, 0, std::max<int64_t>(before["A"].rows - 1, 0), 1);
  };
  return verify::tridiagonal_solve(beside("dl"), before["A"], beside("du"), before["B"], after.result("B"));
}

Case define() {
  return {.name = "gtsv",
          .parameters = {size("nrhs", "1"), toggle("out"), toggle("ragged")},
          .operands = operands,
          .bind = bind,
          .residuals = residuals,
          .flops = [](const Problem& problem) { return (4 + 7.0 * problem.size("nrhs")) * problem.n; },
          .variants = {"", "nrhs=3 out=1", "nrhs=n", "out=1", "ragged=1 nrhs=2", "ragged=1 out=1"},
          .quick = {{8, 32, 128, 512}, {"", "nrhs=8"}, {128}},
          .full = {{4, 8, 16, 32, 64, 128, 256, 512, 1024, 4096}, {"", "nrhs=8", "nrhs=64"}, {16, 128, 1024}},
          .any_order = true,
          .borrows_kernels = true};
}

const Registration registration(define);

}  // namespace
}  // namespace batchlas::cases
