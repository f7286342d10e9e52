// The general eigenproblem at orders where bulges cross several windows, and where several blocks share an item.
#include "batchlas/settings.hh"
#include "ops/fixture.hh"
#include "support/effort.hh"

namespace batchlas::test {
namespace {

using cases::Problem;

class LargeGeneral : public OpTest {
 protected:
  void run(std::string_view settings, int64_t n, const std::function<Items(const Problem&)>& make) {
    Problem problem(op(), dtype(), n, 1, settings);
    Items items = make(problem);
    problem.batch = std::ssize(items);
    const bool sorts = settings.starts_with("sort");
    const auto routes =
        select::find_operation(op().name).named_by(sorts ? "sorting" : "blocked", on_gpu() || emulated());
    expect(Trial(rig(), problem, std::move(items), {.layout = Layout::RowMajor}).run(routes.front()).failure);
  }

  std::string most_results() const { return op().name == "geev" ? "jobvl=V" : "sort=L"; }
};

TEST_P(LargeGeneral, SolvesHardItems) {
  if (emulated()) GTEST_SKIP() << "it is too slow on the emulator";
  run(op().name == "geev" ? "jobvl=V" : "", 75, hard_items);
}

TEST_P(LargeGeneral, SharesAnItem) {
  run(most_results(), by_device(66, 210, 270), [](const Problem& problem) { return random_items(problem, 1); });
}

TEST_P(LargeGeneral, TakesRaggedItems) {
  const ScopedPin narrow("hseqr", "multishift:window=32");
  run(op().name == "geev" ? "jobvl=V ragged=1" : "ragged=1", by_device(50, 100, 140),
      [&](const Problem& problem) { return random_items(problem, by_device(2, 7, 7)); });
}

INSTANTIATE_TEST_SUITE_P(, LargeGeneral, testing::ValuesIn(targets_of({"geev", "gees"}, device_kinds())),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace batchlas::test
