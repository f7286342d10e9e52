#include "ops/items.hh"

#include <fmt/core.h>

#include <limits>

#include "cases/inputs.hh"
#include "ops/band_items.hh"
#include "ops/function_items.hh"
#include "ops/pivoted_items.hh"

namespace batchlas::test {
namespace {

using cases::Problem;
using cases::Structure;

constexpr double nan = std::numeric_limits<double>::quiet_NaN();
constexpr double infinity = std::numeric_limits<double>::infinity();

/// Random items, each spoilt in one way.
class Failures {
 public:
  explicit Failures(const Problem& problem) : problem_(problem), a_(operand_a(problem)) {}

  Items list() && {
    if (is_matrix_function(problem_)) return failing_function_items(problem_);
    if (is_banded(problem_)) return failing_band_items(problem_);
    if (problem_.has("function")) return std::move(*this).for_weights();
    if (a_.reads == cases::Part::None || steps() == 0) return {};
    if (a_.structure == Structure::Tridiagonal) return std::move(*this).for_tridiagonal();
    if (a_.structure == Structure::Hermitian || a_.structure == Structure::AnyRank ||
        a_.structure == Structure::Diagonal)
      return std::move(*this).for_spectra();
    const int32_t not_finite_b = cases::Operands(problem_)["iterations"].given() ? -1 : 0;
    if (random_item(problem_, 0).inputs.contains("B") && !cases::Operands(problem_)["B"].empty())
      add("NaN in B", not_finite_b, not_finite_b).inputs.at("B")(0, 0) = nan;
    if (a_.structure == Structure::Derived) return std::move(items_);
    not_finite(nan, "NaN", 0, 0);
    not_finite(nan, "NaN", a_.rows - 1, a_.cols / 2);
    not_finite(nan, "NaN", a_.rows / 3, a_.cols - 1);
    not_finite(infinity, "Inf", a_.rows - 1, a_.cols - 1);
    not_finite(-infinity, "-Inf", a_.rows / 2, 0);
    if (is_complex(problem_.dtype) && steps() > 1) not_finite({0.5, nan}, "an imaginary NaN", 1, 0);
    if (is_factorised()) {
      singular();
    } else if (has_info()) {
      dependent();
    }
    // The part of an item that is active may or may not hold the fault.
    for (Item& item : items_) {
      if (problem_.ragged()) item.least_info = std::min(item.least_info, 0);
      if (problem_.ragged() && has_info()) item.most_info = steps();
    }
    return std::move(items_);
  }

 private:
  bool has_info() const { return cases::Operands(problem_)["info"].given(); }

  Items for_weights() && {
    if (a_.cols == 0) return {};
    if (a_.rows > 0) add("NaN in A", 0, 0).a()(0, 0) = nan;
    add("a NaN weight", -1, -1).inputs.at("w")(0, 0) = nan;
    if (problem_.ragged()) return std::move(items_);
    add("an infinite weight", -1, -1).inputs.at("w")(a_.cols - 1, 0) = infinity;
    if (problem_.flag<char>("function") == 'L') add("the logarithm of 0", 1, 1).inputs.at("w")(a_.cols / 2, 0) = 0;
    return std::move(items_);
  }

  Items for_tridiagonal() && {
    const auto n = static_cast<int32_t>(a_.rows);
    add("NaN in B", 0, 0).inputs.at("B") = tabulate(n, problem_.size("nrhs"), [](int64_t, int64_t) { return nan; });
    if (problem_.ragged()) return std::move(items_);
    add("NaN on the diagonal", std::max(n / 2, 1), n).a()(n / 2, 0) = nan;
    add("Inf on the diagonal", std::max(n - 1, 1), n).a()(n - 1, 0) = infinity;
    if (n > 1) add("NaN above the diagonal", 1, n).inputs.at("du")(0, 0) = nan;
    for (const int32_t k : {0, n / 2, n - 1}) {
      Item& item = add(fmt::format("the zero column {}", k), k + 1, k + 1);
      item.a()(k, 0) = 0;
      if (k > 0) item.inputs.at("du")(k - 1, 0) = 0;
      if (k + 1 < n) item.inputs.at("dl")(k, 0) = 0;
    }
    return std::move(items_);
  }

  /// The first entry is the only one that is sure to be active in a ragged batch.
  Items for_spectra() && {
    if (problem_.has("k") && problem_.size("k") == 0) return {};
    const auto spoil = [&](Item& item, Entry value, int64_t i, int64_t j) {
      item.a()(i, j) = value;
      if (a_.structure == Structure::Hermitian) item.a()(j, i) = std::conj(value);
    };
    spoil(add("NaN in the first entry", -1, -1), nan, 0, 0);
    spoil(fill("ones after an Inf", 1, -1), infinity, 0, 0);
    add("diag(NaN, 1, ...)", -1, -1).a() =
        tabulate(a_.rows, a_.cols, [](int64_t i, int64_t j) { return i != j ? 0 : (i == 0 ? nan : 1); });
    if (problem_.ragged()) return std::move(items_);
    spoil(add("NaN in the last row", -1, -1), nan, a_.rows - 1, a_.cols / 2);
    spoil(add("NaN in the last column", -1, -1), nan, a_.rows / 3, a_.cols - 1);
    spoil(add("Inf in the last entry", -1, -1), infinity, a_.rows - 1, a_.cols - 1);
    spoil(add("-Inf in the first column", -1, -1), -infinity, a_.rows / 2, 0);
    if (is_complex(a_.dtype) && steps() > 1) spoil(add("an imaginary NaN", -1, -1), {0.5, nan}, 1, 0);
    if (a_.structure == Structure::Diagonal && a_.rows > 1)
      add("NaN beside the diagonal", -1, -1).inputs.at("e")(a_.rows - 2, 0) = nan;
    if (a_.structure == Structure::AnyRank && !cases::Operands(problem_)["B"].empty()) {
      add("NaN in B", -1, -1).inputs.at("B")(a_.rows - 1, problem_.size("nrhs") - 1) = nan;
    } else if (a_.structure == Structure::Hermitian && items_.front().inputs.contains("B")) {
      const int32_t k = steps() / 2;
      add("an indefinite B", steps() + k + 1, steps() + k + 1).inputs.at("B")(k, k) = -1;
      add("NaN in B", steps() + 1, steps() + 1).inputs.at("B")(0, 0) = nan;
    }
    return std::move(items_);
  }

  /// For the ops that report a factor's diagonal, or vectors that depend on one another.
  void dependent() {
    fill("zeros", 0, 1);
    for (const int32_t k : {steps() / 2, steps() - 1}) {
      Entries& a = add(fmt::format("the zero row and column {}", k), k + 1, k + 1).a();
      for (int64_t i = 0; i < a_.rows; ++i) a(i, k) = 0;
      for (int64_t j = 0; j < a_.cols; ++j) a(k, j) = 0;
    }
    if (a_.structure != Structure::Independent || steps() == 1) return;
    Entries& a = add("a last vector that repeats the first", steps(), steps()).a();
    for (int64_t i = 0; i < a_.rows; ++i) a(i, steps() - 1) = 3.0 * a(i, 0);
  }

  bool is_factorised() const {
    return a_.structure == Structure::Nonsingular || a_.structure == Structure::PositiveDefinite;
  }
  int32_t steps() const { return static_cast<int32_t>(std::min(a_.rows, a_.cols)); }

  Item& add(std::string label, int32_t least, int32_t most) {
    return items_.emplace_back(Item{std::move(label), random_item(problem_, 100 + items_.size()).inputs, least, most,
                                    /*accurate=*/false});
  }

  Item& fill(std::string label, double value, int32_t info) {
    Item& item = add(std::move(label), info, info);
    item.a() = tabulate(a_.rows, a_.cols, [=](int64_t, int64_t) { return value; });
    return item;
  }

  void not_finite(Entry value, const char* name, int32_t i, int32_t j) {
    Item& item = add(fmt::format("{} at ({}, {})", name, i, j), 0, 0);
    item.a()(i, j) = value;
    if (problem_.op().name == "potri") {
      item.a()(j, i) = value;
      item.least_info = item.most_info = -2;
    }
    if (a_.structure == Structure::Factors && has_info() && i == j) item.least_info = item.most_info = i + 1;
    if (a_.structure == Structure::FullRank || a_.structure == Structure::Independent)
      item.least_info = item.most_info = (a_.rows < a_.cols ? i : j) + 1;
    if (!is_factorised()) return;
    if (a_.structure == Structure::Nonsingular) {
      // Whether a NaN wins the search for a pivot is open, so it may take some steps to reach the diagonal.
      item.least_info = std::min(j + 1, steps());
      item.most_info = steps();
      return;
    }
    item.a()(j, i) = std::conj(value);
    item.least_info = item.most_info = std::max(i, j) + 1;
  }

  void singular() {
    fill("zeros", 0, 1);
    if (steps() > 1) fill("ones", 1, 2);
    for (const int32_t k : {0, steps() / 2, steps() - 1}) {
      if (a_.structure == Structure::PositiveDefinite) {
        add(fmt::format("a negative diagonal entry {}", k), k + 1, k + 1).a()(k, k) = -1;
        continue;
      }
      Entries& a = add(fmt::format("zero columns from {} on", k), k + 1, k + 1).a();
      for (int64_t i = 0; i < a_.rows; ++i) a(i, k) = a(i, steps() - 1) = 0;
    }
  }

  const Problem& problem_;
  cases::Operand a_;
  Items items_;
};

}  // namespace

cases::Operand operand_a(const Problem& problem) {
  const cases::Operands operands(problem);
  return *std::ranges::find(operands, "A", &cases::Operand::name);
}

Entries tabulate(int64_t rows, int64_t cols, const std::function<Entry(int64_t, int64_t)>& entry) {
  Entries a(rows, cols);
  for (int64_t j = 0; j < cols; ++j) {
    for (int64_t i = 0; i < rows; ++i) a(i, j) = entry(i, j);
  }
  return a;
}

Entries scaled(const Entries& a, double factor) {
  return tabulate(a.rows(), a.cols(), [&](int64_t i, int64_t j) { return a(i, j) * factor; });
}

Item random_item(const Problem& problem, uint64_t seed) {
  Item item{"random"};
  for (const cases::Operand& operand : problem.op().operands(problem)) {
    if (operand.reads == cases::Part::None) continue;
    std::vector<Entry> memory(operand.rows * operand.cols);
    const auto host = AnyMatrix::packed(memory.data(), operand.dtype, operand.rows, operand.cols, 1);
    cases::generate(operand, host, seed);
    item.inputs.emplace(operand.name, Entries(host, 0));
  }
  return item;
}

Items random_items(const Problem& problem, int count) {
  Items items;
  for (int index = 0; index < count; ++index) items.push_back(random_item(problem, 1000 * problem.n + index));
  return items;
}

Items failing_items(const Problem& problem) {
  return fails_as_pivoted(problem) ? failing_pivoted_items(problem) : Failures(problem).list();
}

}  // namespace batchlas::test
