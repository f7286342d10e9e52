// Verifying and timing several ways to run one call, side by side.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "batchlas/buffer.hh"
#include "cases/instance.hh"

namespace batchlas::tools {

/// Times work on a queue with the device's own clock.
class Stopwatch {
 public:
  explicit Stopwatch(const Queue& queue);

  Queue& queue() { return queue_; }

  struct Reading {
    double seconds;
    bool starved;  ///< A GPU reached the work before all of it was queued, so the time may be the host's.
  };

  /// Times the work that `submit` queues, and waits for it. A GPU first gets `lead` spells of other work.
  Reading time(const std::function<void()>& submit, int lead = 1);

 private:
  Queue queue_;
  Allocation spacer_;
};

/// How one way to run a call fared.
struct Outcome {
  std::string name;
  int64_t batch = 0;
  double ns = 0;  ///< The median per matrix; 0 after a failure.
  std::optional<double> residual{};
  std::string failure{};

  bool passed() const { return failure.empty(); }
};

/// One way to run a call.
struct Arm {
  std::string name;
  cases::Instance* instance;
  std::function<void()> run{};
  int team = 0;              ///< An arm is hopeless by comparison with those of its team.
  bool favoured = false;     ///< Timed in full even if hopeless.
  bool approximate = false;  ///< A large residual is reported, but is no failure.
  double once_below = 0;     ///< A first run that takes fewer seconds is the only one.
};

/// An arm that runs the instance with its op pinned to `route`.
Arm pinned_arm(cases::Instance& instance, const std::string& route);

struct Effort {
  int least_rounds;
  int most_rounds;
  double seconds;   ///< No round beyond the least starts after this long.
  double hopeless;  ///< An arm that is this many times slower than its team's best is timed no more.
  int64_t items;    ///< The most to verify. Large orders get fewer, but always the first and the last.
  /// A GPU's lead grows by up to this many spells, at random. A launch is a microsecond slower after some histories of
  /// them, and with a fixed rhythm one arm meets that in every round.
  int jitter = 2;
  bool hurries = false;  ///< A run that is expected to be slow may be made only once.
};

/// Warms each arm up and verifies it, and then times the arms in rounds of alternating order. An arm's error becomes
/// its `failure`. Throws DeviceError if it leaves the device unusable.
std::vector<Outcome> race(Stopwatch& stopwatch, const std::vector<Arm>& arms, const Effort& effort);

/// Null if none passed.
const Outcome* fastest(const std::vector<Outcome>& outcomes);

/// Runs `work`, and returns the first line of the error that it throws, or nothing. Throws DeviceError, naming `what`,
/// if the device is unusable afterwards.
std::string attempt(const Queue& queue, const std::string& what, const std::function<void()>& work);

/// Three significant digits, or more before the point.
std::string figure(double value);

}  // namespace batchlas::tools
