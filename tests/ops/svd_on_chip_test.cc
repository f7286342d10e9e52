// The shapes at which the on-chip SVD and the resident reduction change how their threads and blocks share an item.
#include <fmt/core.h>

#include "ops/fixture.hh"
#include "ops/joined_blocks.hh"

namespace batchlas::test {
namespace {

using cases::Problem;
using Shapes = std::vector<std::pair<int64_t, int64_t>>;

class OneFamily : public OpTest {
 protected:
  /// Returns whether the family takes the problem.
  bool check_family(const char* family, const Problem& problem, const Items& items) {
    Trial trial(rig(), problem, items);
    for (const Route route : trial.routes()) {
      if (route->family->name == family) return expect(trial.run(route).failure);
    }
    return false;
  }
};

class SvdOnChip : public OneFamily {};

TEST_P(SvdOnChip, SurvivesHardInputsWithAnyNumberOfThreadsForAColumn) {
  const Shapes large{{32, 32}, {33, 33}, {64, 64}, {65, 65}, {96, 96}, {128, 128}, {9, 250}, {1024, 8}};
  for (const auto& [m, n] : emulated() ? Shapes{{17, 17}, {5, 34}} : large) {
    const Problem one(op(), dtype(), n, 1, fmt::format("m={}", m));
    const Items items = hard_items(one);
    const bool fits = dtype() != DType::C128 || std::min(m, n) <= 64;
    EXPECT_EQ(check_family("bidiagonal", Problem(op(), dtype(), n, std::ssize(items), fmt::format("m={}", m)), items),
              fits)
        << m << "x" << n;
  }
}

// The blocks of a merge have equal values, and their joints range from large to below the least that counts.
TEST_P(SvdOnChip, SeparatesEqualValues) {
  const int64_t n = emulated() ? 20 : 64;
  Items items;
  for (int bits = 0; bits <= 64; bits += emulated() ? 16 : 2) {
    const auto entry = [&](int64_t i, int64_t j) -> Entry {
      if (j == i + 1) return j % 4 == 0 ? std::ldexp(1.0, -bits) : 1;
      return i == j ? static_cast<double>(1 + i % 2) : 0;
    };
    items.push_back({fmt::format("equal blocks joined by 2^-{}", bits), {{"A", tabulate(n, n, entry)}}});
  }
  EXPECT_TRUE(check_family("bidiagonal", Problem(op(), dtype(), n, std::ssize(items)), items));
}

std::vector<TestDevice> gpu_kinds() {
  std::vector devices = device_kinds();
  std::erase_if(devices, [](const TestDevice& device) { return device.name == "cpu"; });
  return devices;
}

INSTANTIATE_TEST_SUITE_P(, SvdOnChip, testing::ValuesIn(targets_of({"gesvd"}, gpu_kinds())),
                         testing::PrintToStringParamName());

class ResidentReduction : public OneFamily {};

// In turn: crews that take several items each, one that adds its sums in two rounds, and an item that stays in memory.
// The last takes long to judge on a card, so one type meets it there.
TEST_P(ResidentReduction, SharesAnItemBetweenBlocks) {
  if (!joins_blocks(queue())) GTEST_SKIP() << "its blocks cannot wait for each other";
  struct Shape {
    int64_t m;
    int64_t n;
    int64_t batch;
  };
  const int64_t tall = 2800 / size_of(dtype());
  const std::vector<Shape> small{{tall, 15, 9}, {tall, 124, 1}, {tall, 170, 1}};
  const std::vector<Shape> large{{251, 250, 140}, {600, 700, 1}, {8 * tall, 1400, 1}};
  for (const Shape& shape : emulated() ? small : large) {
    if (emulated() && shape.batch == 1 && !takes(shape.n / 10, 4)) continue;
    if (shape.n > 1000 && dtype() != DType::F64) continue;
    Problem problem(op(), dtype(), shape.n, shape.batch, fmt::format("m={}", shape.m));
    problem.spot_check = shape.n > 500;
    EXPECT_TRUE(check_family("resident", problem, random_items(problem, std::min<int64_t>(shape.batch, 2))));
  }
}

std::vector<TestDevice> small_and_real_gpus() {
  std::vector devices = gpu_kinds();
  std::erase_if(devices, [](const TestDevice& device) { return device.stands_in(); });
  return with_profile(devices, "crews", "order=shuffled,shared=49152,threads=256,multiprocessors=16");
}

INSTANTIATE_TEST_SUITE_P(, ResidentReduction, testing::ValuesIn(targets_of({"gebrd"}, small_and_real_gpus())),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace batchlas::test
