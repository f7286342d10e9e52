// The routes that share a long item out over many blocks or threads, and those that prove full rank before an SVD.
#include <fmt/format.h>

#include <cmath>
#include <functional>

#include "batchlas/settings.hh"
#include "batchlas/verify.hh"
#include "ops/fixture.hh"
#include "select/choose.hh"
#include "select/waiting.hh"

namespace batchlas::test {
namespace {

using cases::Problem;

std::vector<Route> named(std::vector<Route> routes, std::string_view family) {
  std::erase_if(routes, [&](Route route) { return route->family->name != family; });
  return routes;
}

class LongItems : public OpTest {
 protected:
  /// Runs each route of a family, of which there must be one.
  void check_family(std::string_view family, Trial& trial, const std::function<std::string()>& inspect = {}) {
    const std::vector<Route> routes = named(trial.routes(), family);
    ASSERT_FALSE(routes.empty()) << trial.describe();
    for (const Route route : routes) {
      if (!expect(trial.run(route).failure) || !inspect) continue;
      EXPECT_EQ(inspect(), "") << trial.describe();
    }
  }

  /// The order and the settings of calls with a long side.
  std::vector<std::pair<int64_t, std::string>> long_calls(int64_t length) const {
    const std::string& name = op().name;
    const auto with = [&](const char* key, const char* rest) { return fmt::format("{}={} {}", key, length, rest); };
    if (name == "geqrf") return {{1, with("m", "")}, {7, with("m", "out=1")}};
    if (name == "orgqr") return {{1, with("extra", "")}, {7, with("extra", "out=1")}};
    if (name == "ormqr") return {{length, "k=3 nrhs=2 trans=C"}, {length, "k=5 nrhs=19 side=R trans=T out=1"}};
    if (name == "gemm") return {{3, with("k", "m=5 transA=C beta=2")}, {1, with("k", "m=1 transB=C alpha=-2 out=1")}};
    if (name == "norm")
      return {{3, with("m", "")}, {19, with("m", "kind=O")}, {2, with("m", "kind=I")}, {length, "m=5 kind=M"}};
    return {{3, with("m", "")}, {2, with("m", "jobu=N")}, {length, "m=4"}, {length, "m=2 jobu=N"}};
  }
  std::string_view family() const { return op().name == "gemm" || op().name == "norm" ? "split" : "tree"; }
};

TEST_P(LongItems, AreRightInEveryLayout) {
  int64_t turn = 5 * salt();
  for (const int64_t length :
       by_device<Orders>({op().name == "norm" ? 4501 : 601}, {601, 17'001}, {601, 17'001, 100'003})) {
    for (const auto& [n, settings] : long_calls(length)) {
      const Problem shape(op(), dtype(), n, 1 + turn % 3, settings);
      Trial trial(rig(), shape, random_items(shape, 1),
                  {.layout = static_cast<Layout>(turn % ordinary_layouts), .nan_poison = true});
      check_family(family(), trial);
      if (op().name.starts_with("or") && !queue().device().is_gpu()) check_family("vectors", trial);
      turn += 7;
    }
  }
}

TEST_P(LongItems, MayBeHardOrFail) {
  const auto [n, settings] = long_calls(by_device(70, 530, 530)).at(op().name == "gesvd" ? salt() % 4 : 1);
  Problem shape(op(), dtype(), n, 1, settings);
  Items items = emulated() ? some_hard_items(shape, salt()) : hard_items(shape);
  for (Item& item : failing_items(shape)) items.push_back(std::move(item));
  items.push_back(random_item(shape, 1));
  shape.batch = std::ssize(items) + 1;
  Trial trial(rig(), shape, items);
  check_family(family(), trial);
}

INSTANTIATE_TEST_SUITE_P(, LongItems,
                         testing::ValuesIn(targets_of({"geqrf", "orgqr", "ormqr", "gesvd", "gemm", "norm"},
                                                      device_kinds())),
                         testing::PrintToStringParamName());

class TreeReflectors : public LongItems {};

// A residual cannot tell LAPACK's reflectors from those with other signs.
TEST_P(TreeReflectors, AreThoseOfOneHouseholderSweep) {
  const Problem shape(op(), dtype(), 4, 3, "m=600");
  Items items = random_items(shape, 3);
  items[0].a() = tabulate(600, 4, [](int64_t i, int64_t j) { return i <= j ? 1.0 + static_cast<double>(j) : 0.0; });
  items[1].a()(300, 2) = NAN;
  items[1].accurate = false;
  Trial trial(rig(), shape, items);
  const auto entries = [&] {
    std::vector<Entry> all;
    for (int64_t item = 0; item < shape.batch; ++item) {
      for (int64_t col = 0; col < (trial.source_of(item) == 1 ? 2 : 4); ++col) {
        all.emplace_back(verify::load(trial.results()["tau"], col, 0, item));
        for (int64_t row = 0; row < 600; ++row) all.emplace_back(verify::load(trial.results()["A"], row, col, item));
      }
    }
    return all;
  };
  ASSERT_TRUE(expect(trial.run(trial.routes().front()).failure));
  const std::vector<Entry> expected = entries();
  check_family("tree", trial, [&]() -> std::string {
    const std::vector<Entry> found = entries();
    for (std::size_t k = 0; k < found.size(); ++k) {
      const double allowed = 100 * verify::Tolerance::roundoff(dtype()) * (1 + std::abs(expected[k]));
      if (!(std::abs(found[k] - expected[k]) <= allowed)) return fmt::format("number {} differs", k);
    }
    return "";
  });
}

INSTANTIATE_TEST_SUITE_P(, TreeReflectors, testing::ValuesIn(targets_of({"geqrf"}, device_kinds())),
                         testing::PrintToStringParamName());

class RankProofs : public LongItems {
 protected:
  /// Runs the family that proves ranks, and counts its SVDs.
  int decompositions(Trial& trial) {
    int count = 0;
    const auto counting = [&](const std::function<void()>& call) {
      const select::Observer observer(
          [&](const select::Decision& decision) { count += !decision.dry && decision.operation->name() == "gesvd"; });
      call();
    };
    expect(trial.run(named(trial.routes(), "qr").at(0), counting).failure);
    return count;
  }
};

// The second item is its own R, whose diagonal of ones hides a singular value of about 4e-21 of the largest.
TEST_P(RankProofs, AreNotMisledByTheDiagonal) {
  for (const int64_t m : {8, 20, 300}) {
    const Problem shape(op(), dtype(), 8, 5, fmt::format("m={} values=0", m));
    Items items = random_items(shape, 3);
    items[1].a() = tabulate(m, 8, [](int64_t i, int64_t j) { return i == j ? 1.0 : (i + 1 == j ? 350.0 : 0.0); });
    Trial trial(rig(), shape, items);
    check_family("qr", trial, [&]() -> std::string {
      for (int64_t item = 0; item < shape.batch; ++item) {
        const int32_t rank = trial.results().integers("counts").data()[item];
        if (rank != (trial.source_of(item) == 1 ? 7 : 8)) return fmt::format("item {} has the rank {}", item, rank);
      }
      return "";
    });
  }
}

TEST_P(RankProofs, HoldInEveryShapeBesideItemsThatNeedTheSvd) {
  int64_t turn = salt();
  for (const auto& [m, n] : {std::pair{64, 8}, {7, 100}, {256, 2}, {17, 13}, {300, 3}, {20, 40}, {66, 70}}) {
    if (!takes(++turn, by_device(2, 1, 1))) continue;
    Problem shape(op(), dtype(), n, 1, op().variants.at(1));
    shape.set("m", std::to_string(m));
    Items items = random_items(shape, 3);
    items[1].a() =
        tabulate(m, n, [](int64_t i, int64_t j) { return static_cast<double>(1 + i % 3 + j % 2 * (i % 2)); });
    items.push_back(failing_items(shape).front());
    shape.batch = 6;
    const select::CallerWaits waits(turn / 2 % 2 == 0);
    check(shape, items,
          {.layout = static_cast<Layout>(turn % static_cast<int>(Layout::Broadcast)), .nan_poison = true});
  }
}

// pinv then takes Q from the tree, and matrix_rank only R.
TEST_P(RankProofs, MayRestOnATree) {
  const ScopedPin pin("geqrf", "tree");
  for (const auto& [m, n] : {std::pair{700, 5}, {3, 600}}) {
    const Problem shape(op(), dtype(), n, 2, fmt::format("m={}", m));
    Trial trial(rig(), shape, random_items(shape, 1), {.nan_poison = true});
    expect(trial.run(select::find_operation(op().name).resolve("qr", queue().device().is_gpu()).front()).failure);
  }
}

TEST_P(RankProofs, NeverMakeAPinOfAStepThrow) {
  const Problem shape(op(), dtype(), 70, 2, "m=70");
  const auto can_run = [&](const char* route) {
    const ScopedPin pin(op().name, route);
    try {
      op().bind(shape, cases::Operands(shape)).buffer_size(queue());
    } catch (const std::invalid_argument&) {
      return false;
    }
    return true;
  };
  for (const char* step : {"gemm", "trsm", "geqrf", "ormqr", "gebrd"}) {
    for (const auto& candidate : select::find_operation(step).candidates(queue().device().is_gpu())) {
      const ScopedPin pin(step, candidate.spelling);
      EXPECT_TRUE(can_run("auto") || !can_run("svd")) << step << '=' << candidate.spelling;
    }
  }
}

// In single precision, only the Gram matrices prove the ranks of the last two items, and the last has little to spare.
TEST_P(RankProofs, SpareACallerThatWaitsTheSvd) {
  if (emulated() && dtype() != DType::F32) GTEST_SKIP() << "the emulator is slow at this order";
  const select::CallerWaits waits;
  const Problem shape(op(), dtype(), 140, 3, "m=150 values=0");
  Items items = random_items(shape, 3);
  items[2].a() = tabulate(150, 140, [](int64_t i, int64_t j) { return i == j ? (i == 9 ? 2e-5 : 1.0) : 0.0; });
  items[1].a() = tabulate(150, 140, [](int64_t i, int64_t j) { return i == j ? (i < 70 ? 1.0 : 1e-3) : 0.0; });
  Trial trial(rig(), shape, items);
  EXPECT_EQ(decompositions(trial), 0);
}

// No column is longer than 1.5, but the first row makes the norm 12, and the least value too near the cut-off for a
// proof.
TEST_P(RankProofs, SeeALargeValueThatNoColumnShows) {
  if (real_type(dtype()) != DType::F32 || emulated())
    GTEST_SKIP() << "double has digits to spare, and the emulator is slow";
  const select::CallerWaits waits;
  const Problem shape(op(), dtype(), 140, 1, "m=150 values=0");
  Items items = random_items(shape, 1);
  items[0].a() =
      tabulate(150, 140, [](int64_t i, int64_t j) { return i == 0 ? 1.0 : (i == j ? (i == 9 ? 1e-4 : 1.0) : 0.0); });
  Trial trial(rig(), shape, items);
  EXPECT_GT(decompositions(trial), 0);
}

// The order is one that divide and conquer would pad by an eighth or more.
TEST_P(RankProofs, LeaveOneLargeItemWithinItsWorkspace) {
  if (op().name != "gelss" || emulated()) GTEST_SKIP() << "only gelss is short of room, and the emulator is slow";
  const ScopedPin pin("gesvd", "native");
  for (const auto& [m, n] : {std::pair{257, 257}, {290, 257}, {257, 270}}) {
    const Problem shape(op(), dtype(), n, 1, fmt::format("m={} nrhs=2 residuals=1", m));
    Items items = random_items(shape, 1);
    const Entries random = items[0].a();
    items[0].a() = tabulate(m, n, [&](int64_t i, int64_t j) { return i % 9 == 0 || j % 9 == 0 ? 0.0 : random(i, j); });
    Trial trial(rig(), shape, items, {.nan_poison = true});
    for (const char* family : {"qr", "svd"}) check_family(family, trial);
  }
}

INSTANTIATE_TEST_SUITE_P(, RankProofs, testing::ValuesIn(targets_of({"gelss", "pinv", "matrix_rank"}, device_kinds())),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace batchlas::test
