#include "ops/fixture.hh"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "simd/cpu.hh"
#include "support/effort.hh"

namespace batchlas::test {

std::vector<Target> targets(const std::vector<TestDevice>& devices, const std::function<bool(const Target&)>& wanted) {
  std::vector<Target> list;
  for (const cases::Case& op : cases::all()) {
    for (const DType dtype : cases::scalar_types) {
      std::map<std::string, int> ranks;
      for (const TestDevice& device : devices) {
        const Target target{&op, dtype, device, ranks[device.name.substr(0, device.name.find('_'))]++};
        if (!wanted || wanted(target)) list.push_back(target);
      }
    }
  }
  return list;
}

void OpTest::SetUp() {
  use(GetParam().device);
  rig_ = std::make_unique<Rig>(queue());
}

cases::Problem OpTest::problem(int64_t n, std::string_view settings, int64_t least_batch) {
  cases::Problem problem(op(), dtype(), n, 1, settings);
  const int64_t elements = by_device(256, 2048, 16384) * size_of(dtype());
  const int64_t batch =
      std::clamp<int64_t>(problem.batch_filling(elements), by_device(2, 16, 18), by_device(36, 130, 520));
  // A tile gives the least item a block of its own.
  problem.batch = std::max((op().tiled ? std::min<int64_t>(batch, by_device(6, 66, 260)) : batch) | 1, least_batch);
  return problem;
}

Items OpTest::usual_items(const cases::Problem& problem) { return random_items(problem, problem.n <= 12 ? 7 : 3); }

std::vector<Route> OpTest::candidates() {
  std::vector<Route> routes;
  for (const auto& route : select::find_operation(op().name).candidates(queue().device().is_gpu())) {
    routes.push_back(&route);
  }
  return routes;
}

std::vector<Route> OpTest::wanted(std::vector<Route> routes) {
  const char* const only = std::getenv("BATCHLAS_TEST_FAMILY");
  // A host library does not depend on our instruction set, so once is enough.
  const std::string& isa = GetParam().device.isa;
  const bool vendors = isa.empty() || isa == to_string(simd::best_isa());
  std::erase_if(routes, [&](Route route) {
    return (only != nullptr && !route->spelling.starts_with(only)) || (!vendors && !is_native(route));
  });
  return routes;
}

std::vector<Route> OpTest::routes_for(const cases::Problem& problem) {
  return wanted(accepting_routes(queue(), problem, cases::Operands(problem)));
}

bool OpTest::expect(const std::string& failure) {
  constexpr int most_reported = 8;
  if (!failure.empty() && ++failures_ <= most_reported) {
    ADD_FAILURE() << failure
                  << (failures_ == most_reported ? "\n(Any further failures of this test are not shown.)" : "");
  }
  return failure.empty();
}

std::vector<Route> OpTest::in_turn(std::vector<Route> routes, const cases::Problem& problem) {
  const std::size_t most =
      op().tiled ? by_device(2, 8, op().borrows_kernels ? 3 : 5) : by_device(problem.n > 16 ? 2 : 3, 8, 12);
  if (routes.size() <= most) return routes;
  const std::size_t turn = std::hash<std::string>{}(problem.settings()) % 97 + problem.n + problem.n / 4 + salt();
  std::ranges::rotate(routes, routes.begin() + static_cast<int64_t>(turn * most % routes.size()));
  routes.resize(most);
  return routes;
}

OpTest::Bits OpTest::check(Trial& trial, const std::function<std::string(Route)>& inspect) {
  const std::vector<Route> routes = trial.routes();
  if ((trial.problem().n <= largest_order || op().any_order) && std::ranges::none_of(routes, is_native)) {
    expect(trial.describe() + ": no native route takes it");
  }
  Bits bits;
  for (const Route route : in_turn(wanted(routes), trial.problem())) {
    const Outcome outcome = trial.run(route);
    if (!expect(outcome.failure)) continue;
    if (is_native(route)) bits[route] = outcome.bits;
    const std::string fault = inspect ? inspect(route) : "";
    if (!fault.empty()) expect(fmt::format("{} route={}: {}", trial.describe(), route->spelling, fault));
  }
  return bits;
}

OpTest::Bits OpTest::check(const cases::Problem& problem, Items items, const Arrangement& arrangement) {
  const std::vector<Route> all = on_gpu() ? wanted(candidates()) : std::vector<Route>();
  if (const auto loop = std::ranges::find_if(all, is_loop); loop != all.end() && problem.batch > most_looped_items) {
    cases::Problem few = problem;
    few.batch = std::ssize(items);
    Trial trial(rig(), few, items, arrangement);
    if (std::ranges::count(accepting_routes(queue(), few, trial.on_device()), *loop) > 0)
      expect(trial.run(*loop).failure);
  }
  Trial trial(rig(), problem, std::move(items), arrangement);
  return check(trial);
}

OpTest::Bits OpTest::check(const cases::Problem& problem, const Arrangement& arrangement) {
  return check(problem, usual_items(problem), arrangement);
}

std::vector<Target> targets_of(const std::vector<std::string>& ops, const std::vector<TestDevice>& devices) {
  return targets(devices, [&](const Target& target) { return std::ranges::count(ops, target.op->name) > 0; });
}

bool is_dealt(const Target& target) {
  const int ranks = target.device.name.starts_with("emulator") ? 4 : (target.device.isa.empty() ? 1 : 2);
  const int dtype = static_cast<int>(target.dtype);
  if (target.op->borrows_kernels) return (target.rank + dtype + target.op->name[0]) % ranks == 0;
  // These pairs still give every `salt` to a real and to a complex type.
  return ranks != 4 || runs_everything() || (target.rank + 3 * dtype + 3) % 4 < 2;
}

INSTANTIATE_TEST_SUITE_P(, Families, testing::ValuesIn(targets(test_devices(), is_dealt)),
                         testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(, Calls, testing::ValuesIn(targets(device_kinds())), testing::PrintToStringParamName());

}  // namespace batchlas::test
