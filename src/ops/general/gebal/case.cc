#include "ops/general/geev/case.hh"

#include "batchlas/ops/gebal.hh"
#include "batchlas/verify_general.hh"
#include "verify/elements.hh"

namespace batchlas::cases {
namespace {

std::vector<Operand> operands(const Problem& problem) {
  const auto integers = [](const char* name, int64_t count) {
    return Operand{name, DType::I32, count, 1, Part::None, Part::All};
  };
  std::vector list{result_operand("scale", real_type(problem.dtype), problem.n), integers("permutation", problem.n),
                   integers("low", 1), integers("high", 1), info_operand()};
  add_updated(list, problem, general_operand(problem, Part::All));
  return list;
}

BoundCall bind(const Problem& problem, const Operands& given) {
  return bind_call(erased::gebal, erased::gebal_buffer_size, given["A"], given["scale"], given.integers("permutation"),
                   GebalOptions{problem.flag<Balance>("job"), given.integers("low"), given.integers("high"),
                                given.integers("info"), given["out"]});
}

verify::Ratios residuals(const Problem& /*problem*/, const Operands& before, const Operands& after) {
  return verify::balancing(before["A"], after.result("A"), after["scale"], after.integers("permutation"));
}

const char* broken_promise(const Problem& problem, const Operands& after, int64_t item) {
  const AnyMatrix b = after.result("A");
  const int64_t low = after.integers("low").data()[item] - 1;
  const int64_t high = after.integers("high").data()[item] - 1;
  const auto job = problem.flag<Balance>("job");
  for (int64_t k = 0; k < b.rows; ++k) {
    bool in_row = false;
    bool in_column = false;
    for (int64_t i = 0; i < b.rows; ++i) {
      const bool coupled = i != k && i >= low && i <= high;
      in_row |= coupled && verify::load(b, k, i, item) != 0.0;
      in_column |= coupled && verify::load(b, i, k, item) != 0.0;
      if (i > k && (k < low || i > high) && verify::load(b, i, k, item) != 0.0)
        return "B is not triangular where it says";
    }
    const bool permutes = job == Balance::Permute || job == Balance::Both;
    if (permutes && low < high && k >= low && k <= high && !(in_row && in_column)) return "a value is not isolated";
  }
  return nullptr;
}

Case define() {
  return {.name = "gebal",
          .parameters = {flag("job", "BNPS"), toggle("out"), toggle("ragged")},
          .operands = operands,
          .bind = bind,
          .residuals = residuals,
          .flops = [](const Problem& problem) { return 4.0 * problem.n * problem.n; },
          .variants = {"", "job=P out=1", "job=S ragged=1", "job=N", "out=1 ragged=1"},
          .broken_promise = broken_promise,
          .any_order = true,
          .borrows_kernels = true};
}

const Registration registration(define);

}  // namespace
}  // namespace batchlas::cases
