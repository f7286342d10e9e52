#include "ops/band_items.hh"

#include <fmt/core.h>

#include "batchlas/verify.hh"

namespace batchlas::test {
namespace {

using cases::Problem;

/// The row of the storage that has the diagonal entry of a column.
int64_t diagonal_row(const Problem& problem, int64_t col) {
  if (problem.has("length")) return col % problem.n;
  if (problem.has("kl")) return operand_a(problem).rows - 1 - problem.size("kl");
  return problem.flag<Uplo>("uplo") == Uplo::Lower ? 0 : problem.size("kd");
}

}  // namespace

bool is_banded(const Problem& problem) {
  const std::string& op = problem.op().name;
  return op.starts_with("gb") || op.starts_with("pb") || op == "solve_block_tridiagonal";
}

Items failing_band_items(const Problem& problem) {
  const cases::Operand a = operand_a(problem);
  const auto n = static_cast<int32_t>(a.cols);
  Items items;
  const auto add = [&](std::string label, int32_t least, int32_t most) -> Item& {
    if (!cases::Operands(problem)["info"].given()) least = most = 0;
    return items.emplace_back(
        Item{std::move(label), random_item(problem, 100 + items.size()).inputs, least, most, /*accurate=*/false});
  };
  if (n == 0) return items;
  if (!cases::Operands(problem)["B"].empty()) add("NaN in B", 0, 0).inputs.at("B")(0, 0) = NAN;
  const bool pivots = problem.has("kl");
  for (const int32_t k : {0, n / 2, n - 1}) {
    // Rows are exchanged, so what is not finite may be a pivot in another step.
    const int32_t most = pivots ? n : k + 1;
    add(fmt::format("NaN on the diagonal at {}", k), k + 1, most).a()(diagonal_row(problem, k), k) = NAN;
    add(fmt::format("Inf on the diagonal at {}", k), k + 1, most).a()(diagonal_row(problem, k), k) = INFINITY;
    Entries& entries = add(fmt::format("a bad column {}", k), k + 1, k + 1).a();
    for (int64_t i = 0; pivots && i < a.rows; ++i) entries(i, k) = 0;
    if (!pivots) entries(diagonal_row(problem, k), k) = -1e12;
  }
  // The transpose has a zero row in place of that column, which shows at any step.
  for (Item& item : items) {
    if (item.most_info == 0 || !problem.has("trans") || !problem.enabled("out")) continue;
    if (problem.flag<Transpose>("trans") == Transpose::NoTrans) continue;
    item.least_info = 1;
    item.most_info = n;
  }
  return items;
}

Items hard_band_items(const Problem& problem) {
  if (problem.has("length") || problem.op().name.ends_with("trs")) return {};
  const cases::Operand a = operand_a(problem);
  Items items;
  const auto add = [&](std::string label, const std::function<Entry(Entry, int64_t, int64_t)>& change) -> Item& {
    Item& item = items.emplace_back(Item{std::move(label), random_item(problem, 200 + items.size()).inputs});
    item.a() = tabulate(a.rows, a.cols, [&](int64_t place, int64_t j) {
      return change(item.a()(place, j), j + place - diagonal_row(problem, j), j);
    });
    return item;
  };
  for (const int sign : {1, -1}) {
    const double scale = std::pow(10.0, sign * hard_exponent(problem.dtype));
    Item& item = add(fmt::format("scaled by {:.0e}", scale),
                     [&](Entry x, int64_t i, int64_t j) { return (i == j ? std::abs(x) : x) * scale; });
    if (item.inputs.contains("B")) item.inputs.at("B") = scaled(item.inputs.at("B"), scale);
  }
  if (!problem.has("kl") || problem.size("kl") != problem.size("ku") || problem.size("kl") == 0) return items;
  const double roundoff = verify::Tolerance::roundoff(problem.dtype);
  const double step = std::pow(hard_condition(problem.dtype), 1.0 / static_cast<double>(a.cols + 1));
  add("a tiny diagonal", [&](Entry x, int64_t i, int64_t j) { return i == j && i > 0 ? x * roundoff : x; });
  add("graded rows",
      [&](Entry x, int64_t i, int64_t) { return x * std::pow(step, std::clamp<int64_t>(i, 0, a.cols)); });
  add("graded columns", [&](Entry x, int64_t, int64_t j) { return x / std::pow(step, j); });
  return items;
}

}  // namespace batchlas::test
