// Vendors' routines on a few large items, where they take their blocked paths and the passes around them change teams.
#include <algorithm>

#include "ops/fixture.hh"

namespace batchlas::test {
namespace {

using cases::Problem;

class VendorItems : public OpTest {
 protected:
  /// Runs the last of the vendor's families that takes the call, which on a GPU is its loop.
  void run(Problem problem, const Items& items, const Arrangement& arrangement = {}) {
    problem.batch = std::ssize(items);
    if (items.empty() || problem.ragged()) return;
    Trial trial(rig(), problem, items, arrangement);
    std::vector<Route> routes = accepting_routes(queue(), problem, trial.on_device());
    std::erase_if(routes, is_native);
    if (!routes.empty()) expect(trial.run(routes.back()).failure);
  }

  void SetUp() override {
    OpTest::SetUp();
    if (!IsSkipped() && std::ranges::all_of(routes_for(Problem(op(), dtype(), 40, 1)), is_native))
      GTEST_SKIP() << "this build has no vendor routine for it";
  }
};

TEST_P(VendorItems, MayBeHard) {
  for (const int64_t n : by_device<Orders>({}, {35}, {35, 150})) {
    const Problem problem(op(), dtype(), n);
    run(problem, hard_items(problem), {.nan_poison = true});
  }
}

TEST_P(VendorItems, MayFailBesideASoundOne) {
  const Problem problem(op(), dtype(), by_device(0, 133, 261));
  Items items = failing_items(problem);
  items.push_back(random_item(problem, 1));
  run(problem, items, {.layout = Layout::RowMajor});
}

TEST_P(VendorItems, TakeEveryVariantByRowsAndByColumns) {
  int turn = 0;
  for (const std::string& settings : op().variants) {
    for (const Layout layout : {Layout::Padded, Layout::RowPadded, Layout::Mixed}) {
      const Problem problem(op(), dtype(), 19, 1, settings);
      run(problem, random_items(problem, ++turn % 2 == 0 ? 1 : 5), {.layout = layout, .nan_poison = true});
    }
  }
}

bool has_large_routine(const Target& target) {
  const auto& routes = select::find_operation(target.op->name).candidates(true);
  const bool loops = std::ranges::any_of(routes, [](const auto& route) { return is_loop(&route); });
  return !target.device.stands_in() && (loops || (target.op->name == "syev" && target.device.name == "cpu"));
}

INSTANTIATE_TEST_SUITE_P(, VendorItems, testing::ValuesIn(targets(device_kinds(), has_large_routine)),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace batchlas::test
