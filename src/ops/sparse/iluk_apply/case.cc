// This case also runs `iluk_factorize`, which allocates its result and so has no case of its own.
#include "cases/sparse.hh"

#include <random>

#include "batchlas/ops/iluk_apply.hh"
#include "batchlas/verify.hh"
#include "ops/sparse/iluk_apply/case.hh"

namespace batchlas::cases {
namespace {

/// The most entries of a row, with its diagonal.
int64_t longest_row(const Problem& problem) { return 1 + std::min<int64_t>(problem.size("per_row"), 64); }

/// "A" holds the values of the factors.
std::vector<Operand> operands(const Problem& problem) {
  std::vector list = sparse_operands(problem, problem.n, problem.n * longest_row(problem), Structure::Derived);
  list.push_back({"schedule", DType::I32, problem.n, 5, Part::All, Part::None, Structure::Derived});
  add_updated(list, problem, {"B", problem.dtype, problem.n, problem.size("nrhs"), Part::All, Part::All});
  return list;
}

AnyIlu factors_of(const Problem& problem, const Operands& operands) {
  return {csr_of(operands, problem.n, problem.n), operands["schedule"]};
}

/// Rows of any length, whose diagonal entries come first and dominate them.
void draw_matrix(const AnyCsr& a, int64_t longest) {
  auto* const offsets = a.row_offsets.item<int32_t>(0);
  auto* const columns = a.column_indices.item<int32_t>(0);
  std::minstd_rand random(seed_from(a.values));
  std::generate_n(columns, a.values.rows, [&] { return static_cast<int32_t>(random() % a.cols); });
  offsets[0] = 0;
  for (int32_t row = 0; row < a.rows; ++row) {
    const auto count = static_cast<int32_t>(1 + random() % longest);
    const std::complex<double> value = verify::load(a.values, offsets[row], 0, 0);
    verify::store(a.values, offsets[row], 0, 0, value + std::copysign(2 * count, value.real()));
    columns[offsets[row]] = row;
    offsets[row + 1] = offsets[row] + count;
  }
}

void draw_factors(const Problem& problem, const Operands& item) {
  const AnyIlu wanted = factors_of(problem, item);
  draw_matrix(wanted.lu, longest_row(problem));
  store_factors(wanted.lu, wanted);
}

BoundCall bind(const Problem& problem, const Operands& given) {
  return bind_call(erased::iluk_apply, erased::iluk_apply_buffer_size, factors_of(problem, given), given["B"],
                   IlukApplyOptions{given["out"]});
}

verify::Ratios residuals(const Problem& problem, const Operands& before, const Operands& after) {
  return verify::incomplete_solve(factors_of(problem, before).lu, before["B"], after.result("B"));
}

Case define() {
  return {.name = "iluk_apply",
          .parameters = {size("per_row", "6"), size("nrhs", "1"), toggle("out")},
          .operands = operands,
          .bind = bind,
          .residuals = residuals,
          .flops = [](const Problem& problem) { return 1.0 * problem.n * longest_row(problem) * problem.size("nrhs"); },
          .variants = {"", "nrhs=3 out=1", "per_row=0 nrhs=2", "per_row=20 nrhs=12"},
          .derive = draw_factors,
          .any_order = true,
          .borrows_kernels = true};
}

const Registration registration(define);

}  // namespace
}  // namespace batchlas::cases
