// The LU kernels that work a strip and a panel at a time, at orders that take several of each, and with several blocks
// for an item. The emulator has little shared memory here, so that small orders do.
#include <fmt/format.h>

#include <cmath>

#include "batchlas/verify.hh"
#include "ops/fixture.hh"

namespace batchlas::test {
namespace {

using cases::Problem;

std::vector<TestDevice> devices() {
  return with_profile({device_kinds().back()}, "cramped", "order=shuffled,shared=49152,threads=256,multiprocessors=8");
}

class BlockedLu : public OpTest {
 protected:
  /// Runs the routes of a family, of which there must be one, and returns the bits of the last.
  std::vector<uint64_t> check_family(std::string_view family, Trial& trial, const std::function<void()>& inspect = {}) {
    std::vector<Route> routes = trial.routes();
    std::erase_if(routes, [&](Route route) { return route->family->name != family; });
    EXPECT_FALSE(routes.empty()) << family << " refuses " << trial.describe();
    Outcome outcome;
    for (const Route route : routes) {
      outcome = trial.run(route);
      if (expect(outcome.failure) && inspect) inspect();
    }
    return outcome.bits;
  }

  std::vector<std::string> settings() const {
    const std::string& name = op().name;
    if (name == "getrf") return {"", "out=1 from_zero=1", "m=37 out=1", "m=150", "ragged=1"};
    if (name == "gesv") return {"", "trans=C nrhs=3 out=1", "trans=T nrhs=2", "out=1 pivots=0", "ragged=1 nrhs=4"};
    if (name == "getrs") return {"nrhs=1", "nrhs=19", "nrhs=5 trans=C", "nrhs=3 trans=T out=1", "nrhs=17 out=1"};
    if (name == "potrs") return {"nrhs=2", "nrhs=19 uplo=U"};
    return {"", "ragged=1"};
  }
};

TEST_P(BlockedLu, IsRightOverSeveralPanels) {
  int64_t turn = salt();
  for (const int64_t n : by_device<Orders>({105}, {}, {129, 256, 397})) {
    for (const std::string& setting : settings()) {
      ++turn;
      const Problem shape(op(), dtype(), n, by_device(1, 1, 2), setting);
      Trial trial(rig(), shape, random_items(shape, 1),
                  {.layout = static_cast<Layout>((5 * turn) % ordinary_layouts), .nan_poison = true});
      check_family("resident", trial);
    }
  }
}

TEST_P(BlockedLu, TakesHardAndFailingItems) {
  Problem shape(op(), dtype(), by_device(dtype() == DType::F32 ? 113 : 81, 0, 270), 1,
                op().name == "gesv" ? "out=1" : "");
  Items items = emulated() ? some_hard_items(shape, salt()) : hard_items(shape);
  for (Item& item : failing_items(shape)) items.push_back(std::move(item));
  items.push_back(random_item(shape, 1));
  shape.batch = std::ssize(items);
  Trial trial(rig(), shape, items);
  check_family("resident", trial);
}

INSTANTIATE_TEST_SUITE_P(, BlockedLu,
                         testing::ValuesIn(targets_of({"getrf", "gesv", "inv", "getrs", "getri", "potrs"}, devices())),
                         testing::PrintToStringParamName());

class SharedLu : public BlockedLu {};

// A small batch gives each item a cluster.
TEST_P(SharedLu, HasTheBitsOfOneBlock) {
  std::vector<uint64_t> bits;
  for (const int64_t batch : {1, by_device(4, 0, 70)}) {
    const Problem shape(op(), dtype(), by_device(131, 0, 270), batch, "");
    Trial trial(rig(), shape, random_items(shape, 1));
    bits.push_back(check_family("resident", trial).at(0));
  }
  EXPECT_EQ(bits[0], bits[1]);
}

INSTANTIATE_TEST_SUITE_P(, SharedLu, testing::ValuesIn(targets_of({"getrf", "inv"}, devices())),
                         testing::PrintToStringParamName());

class LuPivots : public BlockedLu {};

// The first column decides the first pivot, and has no part in the second column, which decides the second.
TEST_P(LuPivots, AreTheFirstOfTheLargest) {
  const double step = 4 * verify::Tolerance::roundoff(dtype());
  const std::vector<std::pair<std::string, int64_t>> shapes{
      {"block", 30}, {"block", 100}, {"block", 200}, {"panel", by_device(600, 0, 5000)}};
  for (const auto& [family, m] : shapes) {
    const Problem shape(op(), dtype(), 2, 2, fmt::format("m={}", m));
    Items items = random_items(shape, 2);
    // In the first item, sizes differ in the last bits. In the second, row 0 moves behind a row that ties with it.
    items[0].a() = tabulate(m, 2, [&](int64_t i, int64_t j) {
      if (j == 0) return i == m - 2 ? 1 + step : 1.0;
      return i == m - 2 ? 0.0 : (i == m - 1 ? -1 - step : 1.0);
    });
    items[1].a() = tabulate(m, 2, [&](int64_t i, int64_t j) {
      if (j == 0) return i >= m - 2 ? 2.0 : 1.0;
      return i == 0 || i == m - 3 ? 1.0 : 0.0;
    });
    Trial trial(rig(), shape, items);
    check_family(family, trial, [&] {
      const int32_t* const pivots = trial.results().integers("pivots").data();
      EXPECT_EQ(std::vector<int64_t>(pivots, pivots + 4), (std::vector<int64_t>{m - 1, m, m - 1, m - 2})) << m;
    });
  }
}

TEST_P(LuPivots, AreFoundAcrossTheBlocksOfATallPanel) {
  Problem shape(op(), dtype(), 15, 1, fmt::format("m={} fill=1", by_device(530, 0, 8100)));
  Items items = failing_items(shape);
  items.resize(1);
  items.push_back(random_item(shape, 1));
  shape.batch = std::ssize(items);
  Trial trial(rig(), shape, items, {.layout = static_cast<Layout>(salt() % ordinary_layouts)});
  check_family("panel", trial);
}

INSTANTIATE_TEST_SUITE_P(, LuPivots, testing::ValuesIn(targets_of({"getrf"}, devices())),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace batchlas::test
