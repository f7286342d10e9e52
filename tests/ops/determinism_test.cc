// An item's bits on a native route depend on nothing but its own input.
#include <fmt/core.h>
#include <omp.h>

#include <algorithm>
#include <thread>

#include "ops/fixture.hh"

namespace batchlas::test {
namespace {

using cases::Problem;

TEST_P(Families, BitsDependOnNeitherPlaceNorPoison) {
  for (const int64_t n : by_device<Orders>({3, 10, 34}, {3, 10, 34}, {3, 6, 10, 22, 32, 34})) {
    if (n > 3 && !takes(n, by_device(4, 1, 1))) continue;
    Problem many = problem(n, variant(n % 3));
    if (many.ragged()) many.set("ragged", "0");  // An item's sizes would move with its place.
    const Items items = random_items(many, 3);
    const Bits first = check(many, items);
    // The size of the batch may change the routes that a driver calls.
    Problem few = many;
    if (std::ranges::all_of(first, [](const auto& entry) { return entry.first->family->is_kernel(); })) few.batch = 3;
    for (const auto& [route, bits] : check(few, {items.rbegin(), items.rend()}, {.nan_poison = true})) {
      if (!first.contains(route) || std::equal(bits.rbegin(), bits.rend(), first.at(route).begin())) continue;
      expect(fmt::format("{} route={}: its items have other bits in other places", many.describe(), route->spelling));
    }
  }
}

TEST_P(Calls, GiveTheSameBitsFourTimes) {
  const bool full_size = on_gpu() || (dtype() == DType::C64 && op().name == "syev");
  const Problem repeated = emulated() ? problem(10) : problem(40, "", full_size ? 512 : 1);
  Trial trial(rig(), repeated, random_items(repeated, 3), {.nan_poison = true});
  const Bits first = check(trial);
  for (int round = 1; round < 4; ++round) EXPECT_EQ(check(trial), first) << trial.describe();
}

TEST_P(Calls, InReproducibleModeIgnoreTheBatchAndTheThreads) {
  Rig reproducible(Queue(queue().device(), QueueOptions{.reproducible = true}));
  const int threads = omp_get_max_threads();
  for (const int64_t n : by_device<Orders>({4}, {4, 17}, {4, 8, 17, 33})) {
    const Items items = random_items(problem(n), 2);
    std::vector<uint64_t> first;
    for (const int64_t batch : {2, 17, by_device(40, 300, 3000)}) {
      for (const int count : {1, 3}) {
        omp_set_num_threads(count);
        Trial trial(reproducible, Problem(op(), dtype(), n, batch), items);
        const Outcome outcome = trial.run(nullptr);
        if (first.empty()) first = outcome.bits;
        if (!expect(outcome.failure)) continue;
        EXPECT_EQ(outcome.bits, first) << trial.describe() << " threads=" << count;
      }
    }
  }
  omp_set_num_threads(threads);
}

TEST_P(Calls, OnQueuesOfDifferentThreadsAreIndependent) {
  const Problem shared = problem(by_device(4, 12, 12));
  const Items items = usual_items(shared);
  std::array<std::string, 3> failures;
  {
    std::vector<std::jthread> threads;
    threads.reserve(failures.size());
    for (std::string& failure : failures) {
      threads.emplace_back([&] {
        omp_set_num_threads(1);
        Rig own{Queue(queue().device())};
        Trial trial(own, shared, items);
        for (const Route route : wanted(trial.routes())) failure += trial.run(route).failure;
        failure += trial.run(nullptr).failure;
      });
    }
  }
  for (const std::string& failure : failures) expect(failure);
}

// A small batch gets small blocks, and one CPU thread. Some races show only when blocks compete for a multiprocessor.
TEST_P(Families, CopiesThatFillTheDeviceAreIdentical) {
  const std::map<int64_t, int64_t> items_per_unit{{3, 260}, {4, 260}, {7, 260}, {13, 66}, {16, 66},
                                                  {23, 18}, {32, 18}, {33, 8},  {64, 4}};
  int64_t turn = 0;
  for (const auto& [n, count] : items_per_unit) {
    const int64_t place = ++turn + salt();
    if ((n > 4 || emulated()) && place % by_device(4, 1, 2) != 0) continue;
    const int distinct = place / 2 % 2 == 0 || emulated() ? 5 : 1;
    const int64_t batch = std::max<int64_t>(count * queue().device().compute_units(), on_gpu() ? 1024 : 0) + 3;
    const Problem copies(op(), dtype(), n, batch, variant(distinct == 1 ? 0 : 1 + n % 4));
    check(copies, random_items(copies, distinct));
  }
}

class ColumnScaling : public OpTest {};

// Whether such a tail counts as zero depends on how its column is scaled, which a huge neighbour must not change.
TEST_P(ColumnScaling, IgnoresTheNeighbours) {
  const double faint = real_type(dtype()) == DType::F32 ? 0x1p-55 : 0x1p-489;
  for (const int64_t n : {3, 9}) {
    const Problem mixed = problem(n);
    const auto beside = [&](double neighbour) {
      Items items = random_items(mixed, 2);
      items[0].a() = tabulate(n, n, [&](int64_t i, int64_t j) { return i == j ? 0x1p-7 : faint; });
      items[1].a() = tabulate(n, n, [&](int64_t i, int64_t j) { return i <= j ? neighbour : 0; });
      return check(mixed, items);
    };
    const Bits plain = beside(1);
    for (const auto& [route, bits] : beside(0x1p40)) EXPECT_EQ(bits[0], plain.at(route)[0]) << route->spelling;
  }
}

INSTANTIATE_TEST_SUITE_P(, ColumnScaling, testing::ValuesIn(targets_of({"geqrf"}, test_devices())),
                         testing::PrintToStringParamName());

class Entrywise : public OpTest {};

// A packed batch is one long loop, so the last item's entries fall in its remainder.
TEST_P(Entrywise, ResultsHaveTheSameBitsInALoopsRemainder) {
  for (const char* alpha : {"0.3", "0.3-1.7i"}) {
    for (const char* rest : {"beta=0", "beta=1.1", "beta=1.1+0.7i", "combine=M", "combine=D"}) {
      for (const int64_t n : {3, 5, 7}) {
        const Problem copies(op(), dtype(), n, 7, fmt::format("alpha={} {} out=1", alpha, rest));
        check(copies, random_items(copies, 1));
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, Entrywise, testing::ValuesIn(targets_of({"elementwise"}, test_devices())),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace batchlas::test
