// The QR kernels whose blocks share an item, on items that are tall enough for a cluster.
#include <fmt/format.h>

#include "batchlas/settings.hh"
#include "ops/gpu_targets.hh"
#include "ops/joined_blocks.hh"

namespace batchlas::test {
namespace {

using cases::Problem;

class SharedPanels : public OpTest {
 protected:
  /// A call with `count` reflectors of `rows` rows.
  Problem tall(int64_t rows, int64_t count, int64_t batch, std::string_view settings = {}) const {
    const char* const flags = rows % 2 == 0 ? "trans=C" : "side=R trans=T";
    std::string sizes = fmt::format("k={} nrhs={} {}", count, count / 2 + 1, flags);
    if (op().name == "geqrf") sizes = fmt::format("m={}", rows);
    if (op().name == "orgqr") sizes = fmt::format("extra={}", rows - count);
    return Problem(op(), dtype(), op().name == "ormqr" ? rows : count, batch, fmt::format("{} {}", sizes, settings));
  }

  void check_panels(Trial& trial, std::string_view family = "resident") {
    int count = 0;
    for (const Route route : trial.routes()) {
      if (route->family->name != family) continue;
      expect(trial.run(route).failure);
      ++count;
    }
    EXPECT_TRUE(count > 0 || (family == "resident" && !joins_blocks(queue()))) << trial.describe();
  }
};

using Shapes = std::vector<std::pair<int64_t, int64_t>>;

TEST_P(SharedPanels, AreRightForClustersOfAnySize) {
  int64_t turn = 3 * salt();
  const Shapes emulator{{salt() % 2 == 0 ? 290 : 531, 35}};
  for (const auto& [rows, count] : emulated() ? emulator : Shapes{{290, 290}, {777, 200}, {1700, 97}, {3501, 40}}) {
    const Problem shape = tall(rows, count, emulated() ? 1 : 20'000 / rows, turn % 2 == 0 ? "" : "out=1");
    Trial trial(rig(), shape, random_items(shape, emulated() ? 1 : 2),
                {.layout = static_cast<Layout>(turn % ordinary_layouts), .nan_poison = true});
    check_panels(trial);
    turn += 5;
  }
}

TEST_P(SharedPanels, TakeRaggedBatches) {
  const Problem shape = emulated() ? tall(270, 34, 2, "ragged=1") : tall(600, 100, 12, "ragged=1");
  Trial trial(rig(), shape, random_items(shape, 2), {.nan_poison = true});
  check_panels(trial);
}

// The driver sums the Gram matrix of a single item in pieces that form a batch.
TEST_P(SharedPanels, MayComeFromTheBlockedDriver) {
  if (op().name == "geqrf") GTEST_SKIP() << "it has no such driver";
  const Problem shape = emulated() ? tall(135, 70, 1) : tall(700, 300, 1);
  Trial trial(rig(), shape, random_items(shape, 1), {.nan_poison = true});
  check_panels(trial, "blocked");
}

TEST_P(SharedPanels, TakeHardAndFailingItems) {
  if (emulated()) GTEST_SKIP() << "the emulator is slow at this order";
  Problem shape = tall(300, 100, 1);
  Items items = some_hard_items(shape, salt());
  for (Item& item : failing_items(shape)) items.push_back(std::move(item));
  shape.batch = std::ssize(items) + 1;
  Trial trial(rig(), shape, items);
  check_panels(trial);
}

INSTANTIATE_TEST_SUITE_P(, SharedPanels, testing::ValuesIn(on_gpus({"geqrf", "orgqr", "ormqr"})),
                         testing::PrintToStringParamName());

class FurtherSides : public SharedPanels {};

TEST_P(FurtherSides, AreReflectedByTheFactorisation) {
  const ScopedPin pin("geqrf", "resident");
  int64_t turn = salt();
  for (const char* const settings : {"m=35 nrhs=1", "m=67 nrhs=37 out=1", "m=290 nrhs=2", "m=70 nrhs=3 ragged=1"}) {
    const Problem shape(op(), dtype(), turn % 2 == 0 ? 35 : 32, emulated() ? 2 : 300, settings);
    Trial trial(rig(), shape, random_items(shape, 2),
                {.layout = static_cast<Layout>(turn++ % ordinary_layouts), .nan_poison = true});
    check_panels(trial, "qr");
  }
}

INSTANTIATE_TEST_SUITE_P(, FurtherSides, testing::ValuesIn(on_gpus({"gels"})), testing::PrintToStringParamName());

}  // namespace
}  // namespace batchlas::test
