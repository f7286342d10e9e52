// Kernels that cut an item into tiles, with several tiles each way.
#include "ops/gpu_targets.hh"
#include "ops/joined_blocks.hh"

namespace batchlas::test {
namespace {

using cases::Problem;

class ManyTiles : public OpTest {
 protected:
  /// Runs the routes of a family, and returns how many took the call.
  int check_family(std::string_view family, const Problem& problem, Items items, const Arrangement& arrangement) {
    Trial trial(rig(), problem, std::move(items), arrangement);
    int count = 0;
    for (const Route route : trial.routes()) {
      if (route->family->name != family) continue;
      expect(trial.run(route).failure);
      ++count;
    }
    return count;
  }

  Arrangement arrangement(int64_t turn) const {
    return {.layout = static_cast<Layout>((turn + salt()) % ordinary_layouts), .nan_poison = turn % 2 == 0};
  }
};

class TileTasks : public ManyTiles {};

TEST_P(TileTasks, ServeEveryVariant) {
  if (!joins_blocks(queue())) GTEST_SKIP() << "its blocks cannot wait for each other";
  for (const int64_t n : by_device<Orders>({131}, {}, {128, 195})) {
    for (int64_t index = 0; index < std::ssize(op().variants); ++index) {
      if (!takes(index, 2)) continue;
      const Problem call(op(), dtype(), n, by_device(2, 0, 70), variant(index));
      const int routes = check_family("tiles", call, random_items(call, 2), arrangement(index + n));
      EXPECT_TRUE(routes == 1 || variant(index).starts_with("alpha=0")) << variant(index);
    }
  }
}

TEST_P(TileTasks, SolveHardItemsAndReportFailures) {
  if (!joins_blocks(queue())) GTEST_SKIP() << "its blocks cannot wait for each other";
  for (int64_t index = 0; index < 4; ++index) {
    if (!takes(index, 4)) continue;
    Problem call(op(), dtype(), by_device(70, 0, 150), 1, variant(index));
    Items items = failing_items(call);
    for (Item& item : on_gpu() ? hard_items(call) : some_hard_items(call, 1)) items.push_back(std::move(item));
    call.batch = std::ssize(items);
    EXPECT_EQ(check_family("tiles", call, items, arrangement(index)), 1);
  }
}

class SolveTasks : public ManyTiles {};

TEST_P(SolveTasks, TakeFewAndManyRightHandSides) {
  if (!joins_blocks(queue())) GTEST_SKIP() << "its blocks cannot wait for each other";
  int64_t turn = salt();
  for (const int columns : {3, 4, 5, 70}) {
    for (int round = 0; round < by_device(1, 0, 3); ++round, turn += 2) {
      const Problem call(op(), dtype(), 136, 2, variant(turn % 9) + " nrhs=" + std::to_string(columns));
      EXPECT_EQ(check_family("tiles", call, random_items(call, 2), arrangement(turn)), 1);
    }
  }
}

class Strips : public ManyTiles {};

// The last panel has one strip or two, and a warp's rows end after any of its blocks.
TEST_P(Strips, EndAnywhere) {
  int64_t turn = salt();
  for (const int64_t n : {49, 64, 71, 80, 85, 104}) {
    for (int round = 0; round < by_device(1, 0, 3); ++round, ++turn) {
      const Problem call(op(), dtype(), n, by_device(1, 0, 300), variant(turn % 9));
      EXPECT_GT(check_family("strips", call, random_items(call, by_device(1, 0, 2)), arrangement(turn)), 0);
    }
  }
}

class CholeskyPivots : public ManyTiles {};

// One in each strip of a panel, and one in the second tile.
TEST_P(CholeskyPivots, MayBeSubnormal) {
  const double scale = real_type(dtype()) == DType::F32 ? 0x1p-70 : 0x1p-520;
  const auto of_row = [&](int64_t i) { return i == 3 || i == 28 || i == 66 ? scale : 1; };
  const Problem call(op(), dtype(), 70, 1);
  Item item = random_item(call, 1);
  // The factor is the scaled lower triangle of ones, exactly.
  item.a() = tabulate(70, 70, [&](int64_t i, int64_t j) { return of_row(i) * of_row(j) * (std::min(i, j) + 1); });
  EXPECT_GT(check_family("strips", call, {item}, {}), 0);
  EXPECT_EQ(check_family("tiles", call, {item}, {}) > 0, joins_blocks(queue()));
}

class ProductEngines : public ManyTiles {};

TEST_P(ProductEngines, ServeEveryVariant) {
  const int64_t side = is_complex(dtype()) ? 64 : 128;
  for (const int64_t n : by_device<Orders>({side + 6}, {}, {side, 2 * side + 19})) {
    for (int64_t index = 0; index < std::ssize(op().variants); ++index) {
      if (!takes(index, 2)) continue;
      const Problem call(op(), dtype(), n, by_device(1, 0, 50), variant(index));
      check_family("warpgroup", call, random_items(call, by_device(1, 0, 2)), arrangement(index + n));
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, TileTasks, testing::ValuesIn(on_gpus({"trsm", "potrf", "posv"})),
                         testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(, CholeskyPivots, testing::ValuesIn(on_gpus({"potrf"})), testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(, SolveTasks, testing::ValuesIn(on_gpus({"trsm", "posv"})), testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(, Strips, testing::ValuesIn(on_gpus({"trsm", "potrf", "posv"})),
                         testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(, ProductEngines,
                         testing::ValuesIn(on_gpus({"gemm", "symm", "hemm", "trmm", "syrk", "herk", "syr2k", "her2k"})),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace batchlas::test
