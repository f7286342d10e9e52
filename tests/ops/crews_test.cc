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

/// An emulated device, and a call that reaches one kind of crew on it.
struct Setting {
  const char* name;
  const char* profile;
  int64_t classes;  ///< That the registers alone would need.
  int64_t batch;
  DType with_two_strips = DType::None;  ///< This type gets a larger order, whose tiles are in two strips.
};

constexpr Setting settings[] = {
    {"cluster", "multiprocessors=4,order=shuffled", 2, 1},
    {"shared_memory", "multiprocessors=4,order=reverse", 2, 3, DType::F32},
    {"cluster_shared_memory", "multiprocessors=9", 3, 2},
    {"nine_blocks", "multiprocessors=9,order=reverse", 3, 1},
    {"scratch_in_turn", "multiprocessors=4,cluster=1,shared=150000,width=64", 3, 2, DType::C128}};

TEST_P(Crews, ReduceEachOrder) {
  const auto reduce = [&](int64_t n, int64_t batch) {
    const Problem problem(op(), dtype(), n, batch);
    run(problem, random_items(problem, 1));
  };
  for (const Setting& setting : settings) {
    if (GetParam().device.name == std::string("emulator_") + setting.name)
      reduce((setting.classes - 1) * held() + (dtype() == setting.with_two_strips ? 70 : 19), setting.batch);
  }
  if (emulated()) return;
  for (const int64_t n : {held(), held() + 1, 2 * held() + 1}) reduce(n, 2);
  reduce(held() + 19, 100);
}

class CrewsOfSyev : public Crews {};

TEST_P(CrewsOfSyev, TakeRaggedItems) {
  const Problem problem(op(), dtype(), held() + 5, by_device<int64_t>(3, 3, 7), "ragged=1");
  run(problem, usual_items(problem));
}

TEST_P(CrewsOfSyev, SolveHardItems) {
  if (emulated()) GTEST_SKIP() << "it is too slow on the emulator";
  const Problem problem(op(), dtype(), held() + 9, 1);
  Items items = some_hard_items(problem, salt());
  for (const Item& item : failing_items(problem)) items.push_back(item);
  run(Problem(op(), dtype(), problem.n, std::ssize(items)), items);
}

std::vector<Target> crew_targets(const std::string& op) {
  std::vector<TestDevice> devices = device_kinds();
  std::erase_if(devices, [&](const TestDevice& device) {
    return device.name != "gpu" && (op == "sytrd" || device.name == "cpu");
  });
  for (const Setting& setting : settings) {
    if (op == "sytrd") devices = with_profile(devices, setting.name, setting.profile);
  }
  return targets_of({op}, devices);
}

INSTANTIATE_TEST_SUITE_P(, Crews, testing::ValuesIn(crew_targets("sytrd")), testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(, CrewsOfSyev, testing::ValuesIn(crew_targets("syev")), testing::PrintToStringParamName());

}  // namespace
}  // namespace batchlas::test
