// Calls drawn at random over shape, flags, layout, scale, bad items and route, for every op, type and device.
//
// --gtest_random_seed=N draws other calls. BATCHLAS_TEST_CALLS=N makes N calls in each test, and reports the worst test
// ratio of each op. BATCHLAS_TEST_SIZE=N looks for errors that grow with the order, at all sizes up to N alike.
#include <fmt/core.h>

#include <algorithm>
#include <random>

#include "ops/fixture.hh"
#include "support/effort.hh"

namespace batchlas::test {
namespace {

using cases::Problem;

class Report : public testing::Environment {
 public:
  void add(const Trial& trial, Route route) {
    Row& row = rows_[trial.problem().op().name];
    ++row.calls;
    if (trial.worst_ratio() <= row.ratio) return;
    row.ratio = trial.worst_ratio();
    row.call = trial.describe() + " route=" + (route == nullptr ? "auto" : route->spelling);
  }

  void TearDown() override {
    if (!calls_wanted()) return;
    fmt::print("{:<12} {:>9} {:>6}  {}\n", "op", "calls", "worst", "in");
    for (const auto& [op, row] : rows_) fmt::print("{:<12} {:>9} {:>6.2f}  {}\n", op, row.calls, row.ratio, row.call);
  }

 private:
  struct Row {
    int64_t calls = 0;
    double ratio = 0;
    std::string call;
  };

  std::map<std::string, Row> rows_;
};

auto& report = static_cast<Report&>(*testing::AddGlobalTestEnvironment(new Report));

/// A call with none reads nothing, and so no item fails.
bool has_results(const Problem& problem) {
  return std::ranges::any_of(cases::Operands(problem), [](const cases::Operand& operand) {
    return operand.writes != cases::Part::None && operand.name != "info" && !operand.matrix.empty();
  });
}

/// An iteration that is asked for by name cannot separate eigenvalues whose gaps are below about 1e-9 of the spectrum's
/// width, as some hard items' are. It must then say so.
Items allowing_stalls(const Problem& problem, Items items, const Arrangement& arrangement) {
  if (!problem.has("method") || (problem.flag<char>("method") != 'F' && problem.flag<char>("method") != 'L'))
    return items;
  if (arrangement.without_info) return {};
  for (Item& item : items) item.may_stall = true;
  return items;
}

/// Where a random basis leaves the vectors little room, their condition number may be beyond a Gram matrix's range.
bool may_be_out_of_range(const Problem& problem) {
  return problem.has("against") && problem.size("against") > 0 && problem.size("extra") < 4 &&
         problem.flag<char>("algorithm") != 'H' && problem.flag<char>("algorithm") != 'G';
}

/// The reference LAPACK's determinant of a regular item reaches a ratio of n / 2 too. drift_test.cc holds ours to that.
bool takes_regular_items(const Problem& problem) {
  return !problem.ragged() && (problem.op().name != "det" || problem.n <= 56);
}

class Dice {
 public:
  explicit Dice(std::seed_seq&& seeds) : random_(seeds) {}

  int64_t below(int64_t bound) { return static_cast<int64_t>(random_() % bound); }
  bool one_in(int chances) { return below(chances) == 0; }
  uint32_t seed() { return random_(); }
  void shuffle(auto& list) { std::ranges::shuffle(list, random_); }

  /// Small sizes are the likeliest, and a few pass the last tier.
  int64_t size() {
    if (const auto most = size_wanted()) return 1 + below(*most);
    return below((one_in(40) ? 160 : 4 << below(one_in(3) ? 5 : 3)) + 1);
  }

  /// From 1 to 2 to the `power`, in each octave alike.
  int64_t up_to_power(int power) { return 1 + below(int64_t{1} << below(power + 1)); }

  /// Of all the parameters. `size` draws those that are sizes.
  std::string settings(const cases::Case& op, const auto& size) {
    std::string text;
    for (const auto& parameter : op.parameters) text += parameter.name + '=' + value(parameter, size) + ' ';
    return text;
  }

  std::string value(const cases::Parameter& parameter, const auto& size) {
    switch (parameter.kind) {
      case cases::Parameter::Kind::Size:
        return one_in(4) ? "n" : std::to_string(size());
      case cases::Parameter::Kind::Flag:
        return {parameter.letters[below(std::ssize(parameter.letters))]};
      case cases::Parameter::Kind::Number:
        return std::array{"0", "1", "-1", "0.375-1.5i", "1+2i", "3i"}[below(6)];
      case cases::Parameter::Kind::Switch:
        break;
    }
    return std::to_string(below(2));
  }

  Arrangement arrangement() {
    return {.layout = static_cast<Layout>(below(ordinary_layouts)),
            .nan_poison = one_in(2),
            .without_info = one_in(7),
            .out_in_place = one_in(8)};
  }

  /// A few distinct items, of which some may be hard or meant to fail. In a broadcast, all share an operand of the
  /// first.
  Items items(const Problem& problem, const Arrangement& arrangement) {
    Items items{random_item(problem, seed())};
    const auto add_some = [&](Items more) {
      shuffle(more);
      more.resize(std::min<std::size_t>(more.size(), problem.n > 32 ? 1 : 3));
      std::ranges::move(more, std::back_inserter(items));
    };
    if (arrangement.layout == Layout::Broadcast) {
      add_some({random_item(problem, seed())});
      return items;
    }
    for (int round = 0; round < (size_wanted() ? 5 : 1); ++round) {
      // The leading block of a hard item need not be regular, and a sparse item's values are too long a column to
      // rotate.
      if (!problem.ragged() && operand_a(problem).rows <= 320 && one_in(2))
        add_some(allowing_stalls(problem, some_hard_items(problem, seed()), arrangement));
      if (takes_regular_items(problem) && one_in(2))
        add_some(allowing_stalls(problem, regular_items(problem, seed()), arrangement));
    }
    if (one_in(3)) add_some(failing_items(problem));
    if (!has_results(problem)) {
      for (Item& item : items) item.least_info = item.most_info = 0;
    }
    shuffle(items);
    return items;
  }

 private:
  std::mt19937 random_;
};

Dice dice_for(const Target& target) {
  return Dice({GTEST_FLAG_GET(random_seed), target.rank, static_cast<int>(target.dtype),
               static_cast<int>(std::hash<std::string>{}(target.op->name))});
}

TEST_P(Families, RandomCalls) {
  Dice dice = dice_for(GetParam());
  const int64_t total = calls_wanted().value_or(by_device(12, 80, 300));
  for (int64_t calls = 0; calls < total;) {
    const std::string settings = dice.settings(op(), [&] { return dice.size(); });
    Problem drawn = problem(dice.one_in(50) ? 0 : std::max<int64_t>(dice.size(), 1), settings);
    if (may_be_out_of_range(drawn)) continue;
    const int64_t most_items = drawn.n > 64 ? 2 : drawn.batch;
    const Arrangement arrangement = dice.arrangement();
    Items items = dice.items(drawn, arrangement);
    drawn.batch = std::ssize(items) + dice.below(most_items);

    Trial trial(rig(), drawn, std::move(items), arrangement);
    std::vector<Route> routes = trial.routes();
    if (std::ranges::none_of(routes, is_native)) expect(trial.describe() + ": no native route takes it");
    routes = wanted(std::move(routes));
    routes.push_back(nullptr);
    // The contract leaves out items on which LAPACK itself passes the limit, as gesdd does now and then at small
    // orders.
    if (op().name == "gesvd" && drawn.n <= 16)
      std::erase_if(routes, [](Route route) { return route != nullptr && !is_native(route); });
    dice.shuffle(routes);
    routes.resize(std::min<std::size_t>(routes.size(), by_device(2, 4, 4)));
    for (const Route route : routes) {
      expect(trial.run(route).failure);
      report.add(trial, route);
    }
    calls += std::ssize(routes);
  }
}

// Asking for the size touches no data, so these calls can be large enough that the limit's spare mebibyte hides
// nothing.
TEST_P(Families, RandomWorkspaces) {
  Dice dice = dice_for(GetParam());
  for (int64_t call = 0; call < calls_wanted().value_or(40); ++call) {
    const int64_t n = dice.up_to_power(11);
    const std::string settings =
        dice.settings(op(), [&] { return dice.one_in(2) ? 1 + dice.below(n) : dice.up_to_power(11); });
    const Problem drawn(op(), dtype(), n, dice.up_to_power(17), settings);
    for (const Route route : routes_for(drawn)) {
      const std::string excess = excess_workspace(queue(), drawn, cases::Operands(drawn), route);
      if (!excess.empty()) expect(fmt::format("{} route={}: {}", drawn.describe(), route->spelling, excess));
    }
  }
}

}  // namespace
}  // namespace batchlas::test
