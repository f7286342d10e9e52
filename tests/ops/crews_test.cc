// The reduction to tridiagonal form at the orders where several blocks share an item.
#include "ops/fixture.hh"

namespace batchlas::test {
namespace {

using cases::Problem;

class Crews : public OpTest {
 protected:
  /// The largest order that one block keeps in registers.
  int64_t held() const { return dtype() == DType::F32 ? 256 : (dtype() == DType::C128 ? 128 : 192); }

  void run(const Problem& problem, Items items) {
    const auto blocked = select::find_operation(op().name).named_by("blocked", true);
    expect(Trial(rig(), problem, std::move(items), {.layout = Layout::RowMajor}).run(blocked.front()).failure);
  }
};

// Without clusters, the emulator's one crew takes the items in turn. With few multiprocessors it has no crew of nine,
// and streams the item.
TEST_P(Crews, ReduceEachOrder) {
  const std::string& device = GetParam().device.name;
  Orders orders{held() - 1, held(), held() + 1, 2 * held(), 2 * held() + 1, 2 * held() + 37};
  if (emulated()) orders = {device == "emulator_nine" || device == "emulator_few" ? 2 * held() + 19 : held() + 19};
  for (const int64_t n : orders) {
    const Problem problem(op(), dtype(), n, by_device<int64_t>(device == "emulator_apart" ? 2 : 1, 1, 70));
    run(problem, random_items(problem, emulated() ? 1 : 2));
  }
}

class CrewsOfSyev : public Crews {};

TEST_P(CrewsOfSyev, TakeRaggedItems) {
  const Problem problem(op(), dtype(), held() + 5, by_device<int64_t>(3, 3, 150), "ragged=1");
  run(problem, usual_items(problem));
}

TEST_P(CrewsOfSyev, SolveHardItems) {
  if (emulated()) GTEST_SKIP() << "it is too slow on the emulator";
  const Problem problem(op(), dtype(), held() + 40, 100);
  Items items = hard_items(problem);
  for (const Item& item : failing_items(problem)) items.push_back(item);
  run(problem, items);
}

std::vector<Target> crew_targets(const std::string& op) {
  std::vector<TestDevice> devices = device_kinds();
  if (op == "sytrd") {
    devices = with_profile(devices, "apart", "cluster=1,multiprocessors=4,order=shuffled");
    devices = with_profile(devices, "nine", "multiprocessors=9,order=reverse");
    devices = with_profile(devices, "few", "multiprocessors=4,width=64");
  }
  return targets(devices, [&](const Target& target) {
    const bool every_type = target.device.name == "gpu" || op == "sytrd";
    return target.op->name == op && target.device.name != "cpu" && (every_type || target.dtype == DType::C128);
  });
}

INSTANTIATE_TEST_SUITE_P(, Crews, testing::ValuesIn(crew_targets("sytrd")), testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(, CrewsOfSyev, testing::ValuesIn(crew_targets("syev")), testing::PrintToStringParamName());

}  // namespace
}  // namespace batchlas::test
