#include "cases/sparse.hh"

#include <random>

#include "batchlas/ops/spmm.hh"
#include "batchlas/verify.hh"

namespace batchlas::cases {
namespace {

/// A is m x n.
std::vector<Operand> operands(const Problem& problem) {
  const int64_t m = problem.size("m");
  const bool turned = problem.flag<Transpose>("transA") != Transpose::NoTrans;
  const int64_t capacity = problem.n == 0 ? 0 : m * std::min<int64_t>(problem.size("per_row"), 64);
  std::vector list = sparse_operands(problem, m, capacity, Structure::General, factor_part(problem));
  list.push_back(factor(problem, "B", "transB", turned ? m : problem.n, problem.size("nrhs")));
  add_updated(list, problem,
              {"C", problem.dtype, turned ? problem.n : m, problem.size("nrhs"), added_part(problem), Part::All});
  return list;
}

/// Columns are unsorted and may repeat. An uneven item has empty rows, a long one, and padding.
void draw_pattern(const Problem& problem, const Operands& item) {
  const AnyMatrix values = item["A"];
  const int64_t m = problem.size("m");
  std::minstd_rand random(factor_part(problem) == Part::None ? 1 : seed_from(values));
  int32_t* const offsets = item.integers("offsets").data();
  const int64_t long_row = m == 0 ? 0 : static_cast<int64_t>(random() % m);
  offsets[0] = 0;
  for (int64_t row = 0; row < m; ++row) {
    int64_t count = values.rows / m;
    if (problem.enabled("uneven")) {
      count = row == long_row ? values.rows / 2
                              : (row / 40 % 2 == 1 ? 0 : static_cast<int64_t>(random() % (count / 2 + 1)));
    }
    offsets[row + 1] = offsets[row] + static_cast<int32_t>(count);
  }
  for (int64_t k = 0; k < values.rows; ++k)
    item.integers("columns").data()[k] = static_cast<int32_t>(random() % problem.n);
}

BoundCall bind(const Problem& problem, const Operands& given) {
  return bind_call(erased::spmm, erased::spmm_buffer_size, csr_of(given, problem.size("m"), problem.n), given["B"],
                   given["C"],
                   SpmmOptions{.alpha = problem.number("alpha"),
                               .beta = problem.number("beta"),
                               .transA = problem.flag<Transpose>("transA"),
                               .transB = problem.flag<Transpose>("transB"),
                               .out = given["out"]});
}

verify::Ratios residuals(const Problem& problem, const Operands& before, const Operands& after) {
  return verify::sparse_product(csr_of(before, problem.size("m"), problem.n), before["B"], before["C"],
                                after.result("C"),
                                {problem.number("alpha"), problem.number("beta"), problem.flag<Transpose>("transA"),
                                 problem.flag<Transpose>("transB")});
}

Case define() {
  const std::vector<std::string> shapes{"per_row=3 nrhs=2",          "per_row=5", "", "nrhs=25",
                                        "transA=T per_row=3 nrhs=2", "transA=T"};
  return {
      .name = "spmm",
      .parameters = {size("m", "n"), size("per_row", "16"), size("nrhs", "12"), number("alpha", "1"),
                     number("beta", "0"), flag("transA", "NTC"), flag("transB", "NTC"), toggle("uneven"),
                     toggle("out")},
      .operands = operands,
      .bind = bind,
      .residuals = residuals,
      .flops =
          [](const Problem& problem) {
            return 2.0 * problem.size("m") * problem.size("per_row") * problem.size("nrhs");
          },
      .variants = {"", "transA=C transB=T uneven=1 m=9 nrhs=5 beta=0.5-1i", "transB=C uneven=1 nrhs=1 alpha=2+1i out=1",
                   "transA=T per_row=3 nrhs=2 m=2n", "transB=T nrhs=25 beta=1 per_row=5",
                   "transA=T transB=C uneven=1 m=150", "transA=C transB=C per_row=1 nrhs=7", "transA=C uneven=1",
                   "transA=T transB=T nrhs=3 out=1", "alpha=0 beta=2", "per_row=0 transA=T beta=-1"},
      .quick = {{128, 1024, 2048}, shapes, {128}},
      .full = {{32, 128, 512, 1024, 2048, 8192}, shapes, {16, 128, 1024}},
      .derive = draw_pattern,
      .any_order = true,
      .borrows_kernels = true};
}

const Registration registration(define);

}  // namespace
}  // namespace batchlas::cases
