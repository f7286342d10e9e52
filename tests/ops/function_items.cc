// The hard and the failing items of expm and trsyl, for which the other catalogues' would overflow or be singular.
#include "ops/function_items.hh"

#include <fmt/core.h>

#include <limits>

namespace batchlas::test {
namespace {

using cases::Problem;
using Index = int64_t;

Items hard_exponentials(const Problem& problem, uint32_t seed) {
  const Index n = problem.n;
  const Entries random = random_item(problem, seed).a();
  const bool single = real_type(problem.dtype) == DType::F32;
  const double huge = std::pow(10.0, hard_exponent(problem.dtype));
  Items items;
  const auto add = [&](std::string label, const std::function<Entry(Index, Index)>& entry) {
    items.push_back({std::move(label), {{"A", tabulate(n, n, entry)}}});
  };
  add("zeros", [](Index, Index) { return 0; });
  // These meet each degree of the polynomial, and both sides of its reach.
  for (const double scale : {1 / huge, 1e-3, 0.04, 0.2, 0.5, 1.4, 3.0})
    add(fmt::format("scaled by {}", scale), [&](Index i, Index j) { return random(i, j) * (scale / std::sqrt(n)); });
  for (const double shift : {-60.0, -1.4, 60.0})
    add(fmt::format("shifted by {}", shift),
        [&](Index i, Index j) { return random(i, j) / 4.0 + (i == j ? shift : 0); });
  for (const double size : {40.0, single ? 300.0 : 1e5}) {
    add(fmt::format("skew, of size {}", size),
        [&](Index i, Index j) { return (random(i, j) - std::conj(random(j, i))) * size; });
    add(fmt::format("a generator of size {}", size),
        [&](Index i, Index j) { return size * ((i + 1) % n == j ? 1 : 0) - (i == j ? size : 0); });
  }
  add("a Jordan block", [](Index i, Index j) { return i == j ? -2 : (i + 1 == j ? 3 : 0); });
  add("nilpotent and huge", [&](Index i, Index j) { return i == 0 && j > 0 ? huge : 0; });
  return items;
}

}  // namespace

bool is_matrix_function(const Problem& problem) { return problem.op().name == "expm" || problem.op().name == "trsyl"; }

Items hard_function_items(const Problem& problem, uint32_t seed) {
  if (problem.op().name == "expm") return hard_exponentials(problem, seed);
  Items items;
  for (const int sign : {1, -1}) {
    const int exponent = sign * hard_exponent(problem.dtype);
    Item& item = items.emplace_back(random_item(problem, seed + items.size()));
    item.label = fmt::format("scaled by 1e{}", exponent);
    item.a() = scaled(item.a(), std::pow(10.0, exponent));
    const bool discrete = problem.enabled("discrete");
    item.inputs.at("B") = scaled(item.inputs.at("B"), std::pow(10.0, discrete ? -exponent : exponent));
    item.inputs.at("C") = scaled(item.inputs.at("C"), std::pow(10.0, discrete ? 0 : exponent));
  }
  return items;
}

Items failing_function_items(const Problem& problem) {
  if (cases::Operands(problem)["C"].empty()) return {};
  Items items;
  const auto add = [&](std::string label, int32_t info) -> Item& {
    return items.emplace_back(
        Item{std::move(label), random_item(problem, 100 + items.size()).inputs, info, info, false});
  };
  // The first entry is the only one that is sure to be active in a ragged batch.
  for (const auto& [name, entries] : random_item(problem, 0).inputs) {
    add("NaN in " + name, -1).inputs.at(name)(0, 0) = std::numeric_limits<double>::quiet_NaN();
    add("Inf in " + name, -1).inputs.at(name)(0, problem.ragged() ? 0 : entries.cols() - 1) = -INFINITY;
  }
  if (problem.op().name == "expm") {
    add("an overflow", -2).a()(0, 0) = 800;
    add("a huge entry", -2).a()(0, 0) = std::pow(10.0, hard_exponent(problem.dtype));
  } else if (!problem.enabled("discrete")) {
    Item& item = add("zeros", 1);
    for (const char* name : {"A", "B"}) item.inputs.at(name) = scaled(item.inputs.at(name), 0);
  }
  return items;
}

}  // namespace batchlas::test
