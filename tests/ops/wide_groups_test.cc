#include <cmath>

#include "ops/fixture.hh"

namespace batchlas::test {
namespace {

using cases::Problem;

class WideGroups : public OpTest {};

// From this order on, several groups share the scaled copy of an item. Only one of them sees the largest entry.
TEST_P(WideGroups, AgreeOnTheScaleAndOnWhatIsNotFinite) {
  const Problem problem(op(), dtype(), 147, 3);
  Items items = random_items(problem, 2);
  items[0].a()(70, 70) = std::pow(10.0, hard_exponent(dtype()));
  items.push_back(
      {.label = "one NaN", .inputs = items[1].inputs, .least_info = -1, .most_info = -1, .accurate = false});
  items[2].a()(90, 90) = NAN;
  const auto blocked = select::find_operation(op().name).named_by("blocked", true);
  expect(Trial(rig(), problem, items, {.layout = Layout::RowMajor}).run(blocked.front()).failure);
}

INSTANTIATE_TEST_SUITE_P(, WideGroups,
                         testing::ValuesIn(targets(device_kinds(),
                                                   [](const Target& target) {
                                                     return target.op->name == "syev" && target.dtype == DType::F32 &&
                                                            target.device.name != "cpu";
                                                   })),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace batchlas::test
