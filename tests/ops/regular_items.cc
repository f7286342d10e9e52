// Items with only a few distinct entries. Their rounding errors do not cancel, and their spectra are tight clusters.
#include <fmt/core.h>

#include <array>
#include <random>

#include "batchlas/verify.hh"
#include "ops/function_items.hh"
#include "ops/pivoted_items.hh"

namespace batchlas::test {
namespace {

using cases::Structure;
using Index = int64_t;

struct Pattern {
  const char* name;
  double (*entry)(Index i, Index j, Index n);
};

/// The first is definite, and all but the last are regular.
constexpr std::array<Pattern, 6> bases{{
    {"the identity", [](Index i, Index j, Index) -> double { return i == j ? 1 : 0; }},
    {"two values", [](Index i, Index j, Index n) -> double { return i != j ? 0 : (3 * i < n ? 1 : 2); }},
    {"two signs", [](Index i, Index j, Index n) -> double { return i != j ? 0 : (3 * i < n ? -1 : 1); }},
    {"alternate signs", [](Index i, Index j, Index) -> double { return i != j ? 0 : (i % 2 == 0 ? -1 : 1); }},
    {"the exchange matrix", [](Index i, Index j, Index n) -> double { return i + j == n - 1 ? 1 : 0; }},
    {"ones", [](Index, Index, Index) -> double { return 1; }},
}};

constexpr std::array<Pattern, 6> additions{{
    {"ones", [](Index, Index, Index) -> double { return 1; }},
    {"a triangle", [](Index i, Index j, Index) -> double { return i >= j ? 1 : 0; }},
    {"a band", [](Index i, Index j, Index) -> double { return std::abs(i - j) == 1 ? 1 : 0; }},
    {"a chessboard", [](Index i, Index j, Index) -> double { return (i + j) % 2 == 0 ? 1 : -1; }},
    {"two blocks", [](Index i, Index j, Index n) -> double { return (2 * i < n) == (2 * j < n) ? 1 : 0; }},
    {"an arrow", [](Index i, Index j, Index) -> double { return i == 0 || j == 0 ? 1 : 0; }},
}};

}  // namespace

Items regular_items(const cases::Problem& problem, uint32_t seed) {
  const cases::Operand a = operand_a(problem);
  const auto is = [&](auto... structures) { return ((a.structure == structures) || ...); };
  using enum Structure;
  const bool of_full_rank = is(PositiveDefinite, Nonsingular, FullRank, Independent);
  if (a.reads == cases::Part::None || !(of_full_rank || is(General, AnyRank, Hermitian, Diagonal))) return {};
  // What a basis leaves of a pattern may have any condition number.
  if (cases::Operands(problem)["basis"].given()) return {};
  // The exponential of a matrix of ones overflows.
  if (is_matrix_function(problem)) return {};

  std::mt19937 draws(seed);
  const auto fraction = [&] { return static_cast<double>(draws()) * 0x1p-32; };
  const Pattern& base = bases.at(is(PositiveDefinite) ? 0 : draws() % (bases.size() - (of_full_rank ? 1 : 0)));
  const Pattern& addition = additions.at(draws() % additions.size());
  const double largest = of_full_rank ? 0.5 / static_cast<double>(a.rows + a.cols + 1) : 1;
  const double least = verify::Tolerance::roundoff(problem.dtype) / 4;
  const double weight = least * std::pow(largest / least, fraction() * fraction()) * (draws() % 2 == 0 ? 1 : -1);
  const double scale = draws() % 2 == 0 ? 1 : 1 + fraction();
  const Index n = is(Diagonal) ? a.rows : std::min(a.rows, a.cols);
  const auto entry = [&](Index i, Index j) {
    if (is(Hermitian, PositiveDefinite) && i < j) std::swap(i, j);
    return scale * (base.entry(i, j, n) + weight * addition.entry(i, j, n));
  };

  Item item = random_item(problem, seed);
  item.label = fmt::format("{} times ({} plus {:.3g} times {})", scale, base.name, weight, addition.name);
  item.a() = tabulate(a.rows, a.cols, [&](Index i, Index j) { return entry(i, is(Diagonal) ? i : j); });
  if (is(Diagonal)) {
    Entries& e = item.inputs.at("e");
    e = tabulate(e.rows(), 1, [&](Index i, Index) { return entry(i + 1, i); });
  }
  return fit_for_pivoting(problem, {item});
}

}  // namespace batchlas::test
