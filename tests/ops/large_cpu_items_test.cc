// The CPU's kernels on items that several threads share.
#include <omp.h>

#include "ops/fixture.hh"

namespace batchlas::test {
namespace {

using cases::Problem;

/// Each instruction set has one type of an op.
std::vector<Target> dealt_to_cpus(const std::vector<std::string>& ops) {
  std::vector<Target> all = targets_of(ops, test_devices());
  std::erase_if(all, [](const Target& target) {
    const auto turn = target.rank + static_cast<int>(target.dtype) + target.op->name[2];
    return target.device.isa.empty() || turn % 4 != 0;
  });
  return all;
}

class SharedItems : public OpTest {
 protected:
  /// Runs the first route of `family` on one thread and on three.
  void compare_threads(const Problem& large, const Items& items, std::string_view family) {
    Trial trial(rig(), large, items);
    const std::vector<Route> routes = trial.routes();
    const auto route = std::ranges::find_if(routes, [&](Route each) { return each->family->name == family; });
    ASSERT_NE(route, routes.end()) << trial.describe();
    const int threads = omp_get_max_threads();
    omp_set_num_threads(1);
    const Outcome alone = trial.run(*route);
    omp_set_num_threads(3);
    const Outcome shared = trial.run(*route);
    omp_set_num_threads(threads);
    if (expect(alone.failure) && expect(shared.failure)) {
      EXPECT_EQ(alone.bits, shared.bits) << trial.describe();
    }
  }
};

class SlabItems : public SharedItems {};

// One thread works left-looking, and several right-looking.
TEST_P(SlabItems, HaveTheSameBitsOnAnyThreads) {
  const Problem large(op(), dtype(), 203, 1);
  compare_threads(large, random_items(large, 1), "slabs");
}

TEST_P(SlabItems, MayBeHard) {
  Problem large(op(), dtype(), 75, 1);
  const Items items = some_hard_items(large, salt());
  large.batch = std::ssize(items);
  compare_threads(large, items, "slabs");
}

INSTANTIATE_TEST_SUITE_P(, SlabItems,
                         testing::ValuesIn(dealt_to_cpus({"potrf", "getrf", "geqrf", "ormqr", "orgqr", "trsm"})),
                         testing::PrintToStringParamName());

class ReducedItems : public SharedItems {};

// The item is just above 2 MiB, so a panel comes first, and the rest is reduced in the cache in many shares.
TEST_P(ReducedItems, HaveTheSameBitsOnAnyThreads) {
  const Problem large(op(), dtype(), op().name == "sytrd" ? 517 : 366, 1);
  compare_threads(large, random_items(large, 1), "blocked");
}

/// The widest type is that large at an order that is still quick to verify.
std::vector<Target> widest_on_cpu() {
  std::vector<Target> all = targets_of({"sytrd", "gebrd"}, device_kinds());
  std::erase_if(all, [](const Target& target) { return target.device.name != "cpu" || target.dtype != DType::C128; });
  return all;
}

INSTANTIATE_TEST_SUITE_P(, ReducedItems, testing::ValuesIn(widest_on_cpu()), testing::PrintToStringParamName());

}  // namespace
}  // namespace batchlas::test
