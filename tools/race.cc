#include "race.hh"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <map>
#include <mutex>
#include <random>
#include <utility>

#include "batchlas/errors.hh"
#include "batchlas/settings.hh"
#include "bench/peers/peers.hh"
#include "runtime/queue_state.hh"
#include "runtime/text.hh"
#include "simd/cpu.hh"

namespace batchlas::tools {
namespace {

/// Clearing this much keeps a GPU busy while the host queues the timed work, and empties its cache.
constexpr std::size_t spacer_bytes = std::size_t{128} << 20;
constexpr int longest_lead = 9;
/// In work that takes longer than this, a late host does not matter.
constexpr double long_seconds = 2e-3;
constexpr double slow_seconds = 0.02;
/// The same on a GPU that had all of the work before it began.
constexpr double slow_queued_seconds = 3e-4;
/// A slow arm whose warm-up is this many times behind is not run again.
constexpr double far_behind = 4;

/// Of two middle values the lower, as a disturbance only ever adds time.
double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[(values.size() - 1) / 2];
}

/// Verification is cubic in the order, and in extended precision on the host.
int64_t items_to_verify(const cases::Problem& problem, const Effort& effort) {
  const double affordable = 2048.0 * static_cast<double>(effort.items) / std::pow(problem.n, 3);
  return std::clamp<int64_t>(std::llround(affordable), 2, effort.items);
}

/// A new process's threads take a while to spread over the cores, and those of a BLAS library to fall asleep.
void settle_threads() {
  const auto end = std::chrono::steady_clock::now() + std::chrono::milliseconds(200);
  while (std::chrono::steady_clock::now() < end) on_each_thread(simd::thread_count(), [](int, int64_t, int64_t) {});
}

/// The helpers fall asleep during verification.
void wake_threads() {
  on_each_thread(simd::thread_count(), [](int, int64_t, int64_t) {});
}

/// An arm during a race.
struct Runner {
  const Arm* arm;
  Outcome* outcome;
  std::vector<double> times{};  ///< Per matrix, without the warm-up.
  double best = INFINITY;       ///< With it.

  int lead = 1;
  bool queued = false;  ///< The last run was the time of a GPU alone.
  bool done = false;
  std::optional<double> warm_up{};  ///< The time of a slow arm, which is not run again if it is far behind.

  /// Nothing if the host was late, and a longer lead may yet hide that.
  std::optional<double> run(Stopwatch& stopwatch, int jitter = 0) {
    const auto [seconds, starved] = stopwatch.time(arm->run, lead + jitter);
    const double ns = std::max(1e9 * seconds, 1.0) / static_cast<double>(outcome->batch);
    best = std::min(best, ns);
    queued = stopwatch.queue().device().is_gpu() && !starved;
    return starved && seconds < long_seconds && lead < longest_lead ? std::nullopt : std::optional(ns);
  }

  void guarded(const Queue& queue, const std::function<void()>& work) const {
    const std::string error =
        attempt(queue, fmt::format("{} on {}", arm->name, arm->instance->problem().describe()), work);
    if (!error.empty()) outcome->failure = error;
  }

  void verify(Stopwatch& stopwatch, const Effort& effort) {
    arm->instance->reset();
    // A run this long is not distorted by being the first on its data, unless it also loads a kernel. Any new shape may
    // need one, which shows as a time far above that of the arm's last race.
    static thread_local std::map<std::string, double> last_ns;
    const cases::Problem& problem = arm->instance->problem();
    double& last = last_ns[fmt::format("{} {} {}", problem.op().name, to_string(problem.dtype), arm->name)];
    const std::optional<double> ns = run(stopwatch);
    const bool loaded = best < far_behind * std::exchange(last, best);
    const double seconds = 1e-9 * ns.value_or(0) * static_cast<double>(outcome->batch);
    if ((loaded && seconds > slow_seconds) || (queued && seconds > slow_queued_seconds)) warm_up = ns;
    if (ns && seconds < arm->once_below) times = {*ns};
    done = !times.empty();
    const cases::Check check = arm->instance->check(items_to_verify(arm->instance->problem(), effort));
    outcome->residual = check.residual;
    if (!arm->approximate || !std::isfinite(check.residual)) outcome->failure = check.failure;
  }

  void time(Stopwatch& stopwatch, int jitter) {
    for (;; lead *= 3) {
      arm->instance->restore();
      if (const auto ns = run(stopwatch, jitter)) return times.push_back(*ns);
    }
  }
};

/// By each arm's best time, so that one disturbed run drops nothing.
bool is_hopeless(const Runner& runner, const std::vector<Runner>& field, const Effort& effort) {
  if (runner.arm->favoured || runner.times.empty()) return false;
  // A run this short costs nothing to repeat, and one interrupt can double it.
  const double total_ns = runner.best * static_cast<double>(runner.outcome->batch);
  if (runner.times.size() < 2 && total_ns < 3e5) return false;
  return std::ranges::any_of(field, [&](const Runner& rival) {
    return rival.arm->team == runner.arm->team && rival.outcome->passed() && runner.best > effort.hopeless * rival.best;
  });
}

}  // namespace

Stopwatch::Stopwatch(const Queue& queue) : queue_(queue) {
  if (queue.backend() == Backend::CUDA || queue.backend() == Backend::HIP) spacer_ = Allocation(queue, spacer_bytes);
  static std::once_flag settled;
  if (!queue.device().is_gpu()) std::call_once(settled, settle_threads);
}

Stopwatch::Reading Stopwatch::time(const std::function<void()>& submit, int lead) {
  runtime::BackendDriver& driver = *queue_.state().driver;
  const bool spaced = spacer_.data() != nullptr;
  for (int spell = 0; spaced && spell < lead; ++spell) queue_.zero_bytes(spacer_.data(), spacer_bytes);
  const auto start = driver.record(true);
  submit();
  const auto end = driver.record(true);
  const bool starved = spaced && start->ready();
  return {end->seconds_since(*start), starved};
}

Arm pinned_arm(cases::Instance& instance, const std::string& route) {
  return {route, &instance, [&instance, route] {
            const ScopedPin pin(instance.problem().op().name, route);
            instance.run();
          }};
}

std::vector<Outcome> race(Stopwatch& stopwatch, const std::vector<Arm>& arms, const Effort& effort) {
  std::vector<Outcome> outcomes;
  outcomes.reserve(arms.size());
  std::vector<Runner> field;
  field.reserve(arms.size());
  for (const Arm& arm : arms)
    field.push_back({&arm, &outcomes.emplace_back(Outcome{arm.name, arm.instance->problem().batch})});
  for (Runner& runner : field) runner.guarded(stopwatch.queue(), [&] { runner.verify(stopwatch, effort); });
  for (Runner& runner : field) {
    const auto far_ahead = [&](const Runner& rival) {
      return rival.arm->team == runner.arm->team && rival.outcome->passed() && runner.best > far_behind * rival.best;
    };
    if (runner.warm_up && !runner.arm->favoured && std::ranges::any_of(field, far_ahead))
      runner.times = {*runner.warm_up};
  }
  if (!stopwatch.queue().device().is_gpu()) wake_threads();

  static thread_local std::mt19937 dice;
  std::uniform_int_distribution jitter(0, effort.jitter);
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::duration<double>(effort.seconds);
  for (int round = 0; round < effort.most_rounds; ++round) {
    if (round >= effort.least_rounds && std::chrono::steady_clock::now() > deadline) break;
    for (Runner& runner : field) {
      if (runner.done || !runner.outcome->passed() || is_hopeless(runner, field, effort)) continue;
      runner.guarded(stopwatch.queue(), [&] { runner.time(stopwatch, jitter(dice)); });
    }
    std::ranges::reverse(field);
  }
  for (const Runner& runner : field) runner.outcome->ns = runner.outcome->passed() ? median(runner.times) : 0;
  return outcomes;
}

const Outcome* fastest(const std::vector<Outcome>& outcomes) {
  const Outcome* best = nullptr;
  for (const Outcome& outcome : outcomes) {
    if (outcome.passed() && (best == nullptr || outcome.ns < best->ns)) best = &outcome;
  }
  return best;
}

std::string attempt(const Queue& queue, const std::string& what, const std::function<void()>& work) {
  std::string message;
  try {
    work();
    return {};
  } catch (const std::exception& error) {
    message = runtime::split(error.what(), '\n').front();
  }
  try {
    queue.wait();
  } catch (const DeviceError&) {
    throw DeviceError(fmt::format("{} left the device unusable: {}", what, message));
  }
  return message.empty() ? "an error without a message" : message;
}

std::string figure(double value) {
  if (!(value > 0 && std::isfinite(value))) return fmt::format("{}", value);
  return fmt::format("{:.{}f}", value, std::clamp(2 - static_cast<int>(std::floor(std::log10(value))), 0, 6));
}

}  // namespace batchlas::tools
