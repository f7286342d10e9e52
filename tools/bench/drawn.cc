#include "bench/drawn.hh"

#include <algorithm>
#include <cmath>
#include <random>

#include "bench/peers/peers.hh"
#include "runtime/text.hh"

namespace batchlas::tools {
namespace {

constexpr int64_t largest_batch = 4'000'000;
constexpr int64_t most_rows = 100'000;
constexpr int64_t most_sides = 1000;

class Dice {
 public:
  explicit Dice(uint64_t seed) : engine_(seed) {}

  int64_t below(int64_t count) { return static_cast<int64_t>(engine_() % count); }
  bool one_in(int64_t count) { return below(count) == 0; }
  auto one_of(const auto& values) { return values[below(std::ssize(values))]; }

  /// Log-uniform.
  int64_t size(int64_t most, int64_t least = 1) {
    const double span = static_cast<double>(std::max(most, least) + 1) / static_cast<double>(least);
    return static_cast<int64_t>(static_cast<double>(least) *
                                std::pow(span, static_cast<double>(engine_() >> 11) * 0x1p-53));
  }

 private:
  std::mt19937_64 engine_;
};

/// Half are square, and the others tall, wide or very tall.
void draw_shape(Dice& dice, cases::Problem& problem, int64_t largest_order, int64_t elements) {
  const auto set = [&](const char* name, int64_t value) {
    if (problem.has(name)) problem.set(name, std::to_string(value));
  };
  const int64_t order = dice.size(std::min(largest_order, static_cast<int64_t>(std::sqrt(elements))));
  int64_t rows = problem.n = order;
  const int64_t shape = problem.has("m") || problem.has("extra") ? dice.below(10) : 0;
  if (shape == 5 || shape == 6) problem.n = dice.size(order);
  if ((shape == 7 || shape == 8) && problem.has("m")) rows = dice.size(order);
  if (shape == 9) {
    problem.n = dice.size(std::min<int64_t>(16, order));
    rows = dice.size(std::min(most_rows, elements / problem.n), problem.n);
  }
  if (rows != problem.n) {
    set("m", rows);
    set("extra", rows - problem.n);
  }
  const int64_t most_columns = std::min(most_sides, elements / std::max(rows, problem.n));
  set("per_row", dice.size(std::min<int64_t>(problem.n, 64)));
  set("nrhs", dice.size(most_columns));
  if (problem.op().tiled && dice.one_in(2)) set("k", dice.size(most_columns));
}

void draw_flags(Dice& dice, cases::Problem& problem) {
  for (const cases::Parameter& parameter : problem.op().parameters) {
    if (parameter.kind != cases::Parameter::Kind::Flag || parameter.name == "precision" || parameter.name == "spectrum")
      continue;
    const bool singular = parameter.name == "jobu" || parameter.name == "jobvh";
    if (!singular) problem.set(parameter.name, std::string(1, dice.one_of(parameter.letters)));
  }
  if (problem.has("jobu") && dice.one_in(2)) problem.apply("jobu=N jobvh=N");
}

void draw_layout(Dice& dice, cases::Problem& problem) {
  // A sparse matrix has a layout of its own.
  if (problem.op().derive != nullptr) return;
  problem.row_major = dice.one_in(2);
  problem.pad = dice.one_in(5) ? 3 : 0;
  std::vector<cases::Operand> inputs = problem.op().operands(problem);
  std::erase_if(inputs, [](const cases::Operand& operand) {
    return operand.reads == cases::Part::None || operand.cols == 1 || operand.dtype == DType::I32;
  });
  if (inputs.size() > 1 && dice.one_in(2)) {
    const cases::Operand operand = dice.one_of(inputs);
    if (operand.writes == cases::Part::None) problem.shared = operand.name;
  }
  const bool may_be_ragged = problem.has("ragged") && problem.shared.empty() && problem.n <= 512;
  if (may_be_ragged && dice.one_in(8)) problem.set("ragged", "1");
}

}  // namespace

cases::Problem for_peers(cases::Problem problem) {
  problem.row_major = false;
  if (problem.ragged()) problem.set("ragged", "0");
  return problem;
}

std::vector<cases::Problem> drawn_problems(const Scope& scope, const Device& device, int64_t operand_bytes,
                                           uint64_t seed, int count) {
  if (!scope.batches.empty() || !scope.variants.empty())
    runtime::reject("--seed draws the batches and the options, so it takes no --batch or --set");
  const auto ops = cases_of(scope);
  const auto types = types_of(scope, device, {std::begin(cases::scalar_types), std::end(cases::scalar_types)});
  const int64_t largest_order = orders_of(scope, {4096}).back();
  Dice dice(seed);
  std::vector<cases::Problem> problems;
  for (int misses = 0; std::ssize(problems) < count; ++misses) {
    if (misses > 1000) runtime::reject("none of these calls has a peer on {}", device.name());
    const cases::Case& op = *dice.one_of(ops);
    cases::Problem problem(op, dice.one_of(types));
    draw_shape(dice, problem, largest_order, std::max<int64_t>(operand_bytes / size_of(problem.dtype), 1));
    draw_flags(dice, problem);
    draw_layout(dice, problem);
    problem.batch = dice.size(std::min(largest_batch, problem.batch_filling(operand_bytes)));
    if (peers_for(device, for_peers(problem), Field::Whole).empty()) continue;
    problems.push_back(problem);
    misses = 0;
  }
  return problems;
}

}  // namespace batchlas::tools
