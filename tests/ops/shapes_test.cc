// Every family at every size and in every layout.
#include <fmt/format.h>

#include <algorithm>

#include "batchlas/errors.hh"
#include "batchlas/settings.hh"
#include "cases/instance.hh"
#include "ops/fixture.hh"
#include "ops/joined_blocks.hh"

namespace batchlas::test {
namespace {

using cases::Problem;

/// Runs through the layouts, and less regularly through the other choices.
Arrangement arrangement(int64_t index) {
  return {.layout = static_cast<Layout>(index % ordinary_layouts),
          .nan_poison = index % 5 < 2,
          .without_info = index % 7 == 3,
          .out_in_place = index % 11 == 5};
}

TEST_P(Families, Orders) {
  Orders orders{47, 48, 49, 56, 57, 63, 64};
  for (int64_t n = 40; n >= 0; --n) orders.insert(orders.begin(), n);
  int64_t turn = 5 * salt();
  for (const int64_t n : orders) {
    if (emulated() && n > 8 && !takes(n, 4)) continue;
    check(problem(n));
    const int64_t others = n <= 8 ? by_device<int64_t>(2, std::ssize(op().variants), 12) : by_device(1, 1, 2);
    for (int64_t other = 0; other < others; ++other, ++turn) {
      check(problem(n, variant(1 + turn % std::max<int64_t>(std::ssize(op().variants) - 1, 1))),
            arrangement(turn + turn / 12));
    }
  }
}

class LargeOrders : public OpTest {};

TEST_P(LargeOrders, HaveSidesOnEitherSideOfEachTile) {
  int64_t turn = 3 * salt();
  for (const int64_t n :
       by_device<Orders>({65, 97, 129, 160}, {65, 96, 129, 160}, {65, 95, 96, 97, 127, 128, 129, 200, 257})) {
    for (int round = 0; round < by_device(1, 1, 2); ++round, turn += 5) {
      if (!takes(n / 32, by_device(2, 1, 1))) continue;
      Problem large(op(), dtype(), n, by_device(1, 3, 5), variant(turn));
      check(large, random_items(large, 1), arrangement(turn));
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, LargeOrders,
                         testing::ValuesIn(targets(test_devices(),
                                                   [](const Target& target) {
                                                     return target.op->any_order && is_dealt(target);
                                                   })),
                         testing::PrintToStringParamName());

TEST_P(Families, Layouts) {
  for (const int64_t n : by_device<Orders>({4, 7}, {3, 4, 8, 13}, {2, 3, 4, 8, 13, 16, 24, 32, 35})) {
    for (int64_t index = 0; index < std::ssize(op().variants); ++index) {
      for (int layout = 0; layout < ordinary_layouts; ++layout) {
        const int64_t turn = n + index + layout;
        if (turn % (n > 8 || on_gpu() ? 3 : 1) != 0 || !takes(turn / 3, by_device(8, 3, 1))) continue;
        check(problem(n, variant(index)),
              Arrangement{.layout = static_cast<Layout>(layout), .nan_poison = turn % 2 == 0});
      }
    }
  }
}

// With beta = 0 this fills C with NaN, and with alpha = 0 A and B.
TEST_P(Families, Variants) {
  for (const int64_t n : by_device<Orders>({3, 18, 34}, {3, 18, 34}, {3, 8, 16, 18, 32, 34, 64})) {
    for (int64_t index = 0; index < std::ssize(op().variants); ++index) {
      if (n > 3 && !takes(index, by_device(n > 32 ? 8 : 4, 3, 1))) continue;
      check(problem(n, variant(index)), Arrangement{.nan_poison = true, .out_in_place = n % 2 == 1});
    }
  }
}

TEST_P(Families, SmallBatches) {
  for (const int64_t n : by_device<Orders>({3}, {3, 9}, {3, 9, 20, 33})) {
    for (const int64_t batch : {0, 1, 2, 8, 16, 32, 64, 128, 129, 256}) {
      if (emulated() && batch > 2 && !takes(batch / 8 + batch / 64, 4)) continue;
      check(Problem(op(), dtype(), n, batch, variant(batch % 3)), Arrangement{.nan_poison = batch % 16 == 0});
    }
  }
}

class RightHandSides : public OpTest {};

TEST_P(RightHandSides, AreAnyInNumber) {
  int64_t turn = salt();
  for (const int64_t n : by_device<Orders>({2, 9, 33}, {2, 9, 33}, {1, 2, 4, 8, 9, 16, 31, 33, 64})) {
    for (const int64_t columns : {4, 8, 9, 16, 17, 32, 33, 64, 65, 130, 1100}) {
      if (!takes(++turn, by_device(4, 3, 1)) || n * columns > by_device(2200, 10'000, 100'000)) continue;
      check(problem(n, fmt::format("{} nrhs={}", variant(turn), columns)), arrangement(turn));
    }
  }
}

// One column has kernels of its own.
TEST_P(RightHandSides, MayBeOneInEveryVariant) {
  for (int64_t index = 0; index < std::ssize(op().variants); ++index) {
    if (emulated() && !takes(index, 8)) continue;
    check(problem(index % 2 == 0 ? 35 : 19, variant(index) + " nrhs=1"), arrangement(index + salt()));
  }
}

INSTANTIATE_TEST_SUITE_P(, RightHandSides,
                         testing::ValuesIn(targets(test_devices(),
                                                   [](const Target& target) {
                                                     return Problem(*target.op).has("nrhs") && is_dealt(target);
                                                   })),
                         testing::PrintToStringParamName());

class Rectangles : public OpTest {};

TEST_P(Rectangles, HaveSidesOnEitherSideOfEachTier) {
  const Orders sides{1, 2, 3, 4, 5, 8, 9, 16, 17, 24, 31, 32, 33, 48, 64};
  int64_t turn = 0;
  for (const int64_t m : sides) {
    for (const int64_t n : sides) {
      if (!takes(++turn, by_device(16, 4, 1))) continue;
      Problem shape = problem(std::max(m, n), variant(turn % 3));
      shape.set("m", std::to_string(m)).n = n;
      if (shape.has("k")) shape.set("k", std::to_string(sides[turn * 7 % (sides.size() - 1)]));
      check(shape, turn % 3 == 0 ? Arrangement{} : arrangement(turn / 4));
    }
  }
}

TEST_P(Rectangles, MayBeTallOrWide) {
  int64_t turn = 0;
  for (const auto& [m, n] : {std::pair{65, 17},
                             {128, 33},
                             {256, 32},
                             {512, 8},
                             {513, 16},
                             {1024, 4},
                             {1025, 9},
                             {2048, 4},
                             {2049, 3},
                             {10'000, 16},
                             {5, 140},
                             {40, 129}}) {
    if (!takes(++turn, by_device(op().tiled ? 12 : 4, op().tiled ? 6 : 2, 1)) || (emulated() && m > 3000)) continue;
    Problem shape(op(), dtype(), n, by_device(1, 2, 3), variant(turn % 2));
    shape.set("m", std::to_string(m));
    if (shape.bytes() > 1e7) continue;  // A square factor of that order.
    check(shape, random_items(shape, 1), arrangement(turn));
  }
}

INSTANTIATE_TEST_SUITE_P(, Rectangles,
                         testing::ValuesIn(targets(test_devices(),
                                                   [](const Target& target) {
                                                     return Problem(*target.op).has("m") && is_dealt(target);
                                                   })),
                         testing::PrintToStringParamName());

class Limits : public OpTest {
 protected:
  /// Runs `route` at the order that it takes, and sees it refuse the other.
  void check_edge(Route route, int64_t taken, int64_t refused, const std::string& settings) {
    const Problem inside(op(), dtype(), taken, by_device(2, 3, 67), settings);
    expect(Trial(rig(), inside, random_items(inside, 2)).run(route).failure);
    if (!is_native(route)) return;  // Its pin only warns.
    const Problem outside(op(), dtype(), refused, 1, settings);
    Trial trial(rig(), outside, random_items(outside, 1));
    const ScopedPin pin(op().name, route->spelling);
    const std::string fault = trial.expect_rejection([&] { op().bind(outside, trial.on_device()).run(queue(), {}); });
    if (!fault.empty()) expect(fmt::format("{} route={}: {}", trial.describe(), route->spelling, fault));
  }
};

TEST_P(Limits, AreMetOnBothSides) {
  for (const std::string& settings : {variant(0), variant(1)}) {
    std::vector<Route> below = routes_for(problem(1, settings));
    for (int64_t n = 2; n <= (op().tiled ? 2 * largest_order + 1 : by_device(3, 4, 3) * largest_order + 1); ++n) {
      const std::vector<Route> here = routes_for(problem(n, settings));
      for (const Route route : candidates()) {
        const bool taken = std::ranges::count(here, route) > 0;
        if (taken == (std::ranges::count(below, route) > 0)) continue;
        check_edge(route, taken ? n : n - 1, taken ? n - 1 : n, settings);
      }
      below = here;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, Limits,
                         testing::ValuesIn(targets(with_profile(device_kinds(), "small", "shared=25600,threads=128"))),
                         testing::PrintToStringParamName());

TEST_P(Calls, ThatAreNotPinnedReuseTheArena) {
  for (const int64_t n : by_device<Orders>({2, 9, 33}, {2, 9, 33}, {2, 4, 9, 16, 33, 64})) {
    Trial trial(rig(), problem(n), usual_items(problem(n)));
    expect(trial.run(nullptr).failure);
    const std::size_t warm = queue().workspace_capacity();
    expect(trial.run(nullptr).failure);
    EXPECT_EQ(queue().workspace_capacity(), warm) << trial.describe();
  }
}

TEST_P(Calls, AboveTheLargestOrderAreRightOrHaveNoRoute) {
  const Problem large(op(), dtype(), largest_order + 1, 2);
  Trial trial(rig(), large, random_items(large, 1));
  if (trial.routes().empty()) {
    EXPECT_THROW(op().bind(large, trial.on_device()).run(queue(), {}), NoRouteError);
  } else {
    expect(trial.run(nullptr).failure);
  }
}

class HugeOrders : public OpTest {};

TEST_P(HugeOrders, HaveANativeRoute) {
  const ScopedPin native(op().name, "native");
  cases::Instance instance(queue(), Problem(op(), dtype(), on_gpu() ? 2048 : 300, 2));
  instance.run();
  EXPECT_EQ(instance.check(2).failure, "");
}

// Judging an op that gives one number for an item takes a whole inversion.
INSTANTIATE_TEST_SUITE_P(, HugeOrders,
                         testing::ValuesIn(targets(device_kinds(),
                                                   [](const Target& target) {
                                                     const bool judged_quickly =
                                                         target.op->name != "cond" && target.op->name != "det";
                                                     return target.op->any_order && !target.op->tiled &&
                                                            judged_quickly && !target.device.stands_in() &&
                                                            (target.dtype == DType::F64 || target.dtype == DType::C64);
                                                   })),
                         testing::PrintToStringParamName());

class Huge : public OpTest {
 protected:
  /// Each route with the least order from 2 on that it takes.
  std::map<int64_t, std::vector<Route>> routes_by_order(int64_t batch) {
    std::map<int64_t, std::vector<Route>> routes;
    std::set<Route> seen;
    for (int64_t n = 2; n <= largest_order; ++n) {
      for (const Route route : routes_for(Problem(op(), dtype(), n, batch))) {
        if (seen.insert(route).second) routes[n].push_back(route);
      }
    }
    return routes;
  }

  /// Returns the routes that it left out, as their operands would take more than `most_bytes`.
  std::vector<std::string> check_batch(int64_t batch, const Arrangement& arrangement, double most_bytes) {
    std::vector<std::string> left_out;
    for (const auto& [n, routes] : routes_by_order(batch)) {
      const Problem huge(op(), dtype(), n, batch);
      if (huge.bytes() * static_cast<double>(batch) > most_bytes) {
        for (const Route route : routes) left_out.push_back(route->spelling);
        continue;
      }
      Trial trial(rig(), huge, random_items(huge, 7), arrangement);
      const std::vector<Route> accepting = trial.routes();
      for (const Route route : routes) {
        if (std::ranges::count(accepting, route) > 0) expect(trial.run(route).failure);
      }
    }
    return left_out;
  }
};

class HugeBatches : public Huge {};

// The routes of small orders get each batch in each type. Every route is to get one of them, in float.
TEST_P(HugeBatches, AreRightInEveryItem) {
  for (const int64_t batch : {65'535, 65'536}) check_batch(batch, {}, 1e8);
  const std::vector<std::string> left_out = check_batch(65'537, {}, dtype() == DType::F32 ? 1e9 : 1e8);
  if (dtype() != DType::F32) return;
  check_batch(2'100'000, {}, 5e8);
  if (!left_out.empty())
    GTEST_SKIP() << fmt::format("{} would take over 1 GB with {}", op().name, fmt::join(left_out, ", "));
}

INSTANTIATE_TEST_SUITE_P(, HugeBatches,
                         testing::ValuesIn(targets(device_kinds(),
                                                   [](const Target& target) {
                                                     return !target.device.stands_in() &&
                                                            (target.dtype == DType::F32 || !target.op->borrows_kernels);
                                                   })),
                         testing::PrintToStringParamName());

class HugeStrides : public Huge {};

TEST_P(HugeStrides, ReachEveryItem) {
  try {
    check_batch(3, {.layout = Layout::Far}, INFINITY);
  } catch (const OutOfMemory& error) {
    GTEST_SKIP() << error.what();
  }
}

// Three items of floats span 8 GiB, which a host only reserves. Offsets are computed alike in every type.
INSTANTIATE_TEST_SUITE_P(, HugeStrides,
                         testing::ValuesIn(targets(device_kinds(),
                                                   [](const Target& target) { return target.dtype == DType::F32; })),
                         testing::PrintToStringParamName());

/// Small enough for compute-sanitizer.
class Smoke : public OpTest {
 protected:
  const Orders orders = [&]() -> Orders {
    if (!op().any_order) return {1, 2, 3, 4, 5, 8, 11, 19, 33};
    if (op().tiled || op().borrows_kernels) return {3, 11, 33, 70};
    return {1, 2, 3, 4, 5, 7, 8, 11, 16, 19, 27, 33, 55, 70};
  }();

  /// The last of three or more is ragged.
  int64_t calls_at(int64_t n) const {
    if (n == 3 || n == 11) return 5;
    if (n == 33) return op().tiled ? 5 : 3;
    return n > 33 && !op().tiled ? 1 : 2;
  }

  /// The settings that the most routes take.
  std::string loosest() const { return Problem(op()).has("precision") ? "precision=T" : ""; }

  /// A failure lists each route's refusal on a line of its own.
  static bool is_refused_for_the_back_end(Route route, const std::string& failure) {
    const std::size_t start = failure.find("\n  " + route->spelling + ": ");
    if (start == std::string::npos) return false;
    const std::string line = failure.substr(start, failure.find('\n', start + 1) - start);
    return std::ranges::any_of(std::array{"wait for each other", "blocks at once", "cluster", "Hopper"},
                               [&](const char* cause) { return line.find(cause) != std::string::npos; });
  }

  bool serves_another_type(Route route) {
    return std::ranges::any_of(cases::scalar_types, [&](DType other) {
      return other != dtype() && std::ranges::any_of(orders, [&](int64_t n) {
               return std::ranges::count(routes_for(Problem(op(), other, n, 1, loosest())), route) > 0;
             });
    });
  }
};

TEST_P(Smoke, ReachesEveryNativeRoute) {
  std::set<Route> reached;
  for (const int64_t n : orders) {
    for (int64_t index = 0; index < calls_at(n); ++index) {
      Problem tiny(op(), dtype(), n, n <= 16 ? 3 : by_device(1, 2, 2), index == 0 ? loosest() : variant(index));
      if (index >= 2 && index == calls_at(n) - 1 && tiny.has("ragged")) tiny.set("ragged", "1");
      Trial trial(rig(), tiny, random_items(tiny, 2), {.layout = static_cast<Layout>(index), .tight = true});
      for (const Route route : wanted(trial.routes())) {
        if (is_native(route) && expect(trial.run(route).failure)) reached.insert(route);
      }
    }
  }
  for (const Route route : wanted(candidates())) {
    if (!is_native(route) || reached.contains(route) || serves_another_type(route)) continue;
    // Only a driver with wide panels is left, and one that refuses this order too fails the test.
    const Problem large(op(), dtype(), 2 * largest_order + 3, 1);
    const std::string failure = Trial(rig(), large, random_items(large, 1), {.tight = true}).run(route).failure;
    if (joins_blocks(queue()) || !is_refused_for_the_back_end(route, failure)) expect(failure);
  }
}

INSTANTIATE_TEST_SUITE_P(, Smoke, testing::ValuesIn(targets(device_kinds())), testing::PrintToStringParamName());

}  // namespace
}  // namespace batchlas::test
