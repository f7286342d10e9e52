// How host code shares work among OpenMP's threads, as a guest in the caller's process.
#pragma once

#include <atomic>
#include <cfenv>
#include <cstdint>
#include <functional>
#include <utility>

namespace batchlas::simd {

/// While it lives, this thread rounds to nearest, keeps subnormal numbers and traps nothing. XLA, for one, calls us in
/// a mode that flushes subnormals, and a thread that OpenMP started then would keep that mode for good.
class StandardArithmetic {
 public:
  StandardArithmetic() {
    fegetmode(&outer_);
    fesetmode(FE_DFL_MODE);  // NOLINT(performance-no-int-to-ptr)
  }
  StandardArithmetic(const StandardArithmetic&) = delete;
  StandardArithmetic& operator=(const StandardArithmetic&) = delete;
  ~StandardArithmetic() { fesetmode(&outer_); }

 private:
  femode_t outer_{};
};

/// While one lives, this thread's calls ask it between pieces of work whether to go on.
class Interruption {
 public:
  Interruption();
  Interruption(const Interruption&) = delete;
  Interruption& operator=(const Interruption&) = delete;
  virtual ~Interruption();

  /// Asks this thread's newest, if it has one.
  static void poll();

 private:
  /// Ends the call by throwing. It is asked often, and may itself call ops.
  virtual void check() = 0;

  Interruption* outer_;
};

/// One share of a team's work.
class Worker {
 public:
  Worker(int index, int workers, const std::atomic<bool>& stopped)
      : index_(index), workers_(workers), stopped_(stopped) {}

  int index() const { return index_; }
  /// Where its part of `count` consecutive steps begins and ends.
  std::pair<int64_t, int64_t> share_of(int64_t count) const {
    return {count * index_ / workers_, count * (index_ + 1) / workers_};
  }
  /// To be asked before each piece. False once another worker has thrown; the calling thread throws if interrupted.
  bool goes_on() const {
    Interruption::poll();
    return !stopped_.load(std::memory_order_relaxed);
  }

 private:
  int index_;
  int workers_;
  const std::atomic<bool>& stopped_;
};

/// Calls `body` for each of `workers` workers, side by side and in standard arithmetic. When all have ended, it throws
/// the first exception that one of them threw. A single worker runs on the calling thread.
void run_team(int workers, const std::function<void(const Worker&)>& body);

/// The same with `body(index, worker's index)` for each index below `count`, in one consecutive run for each worker.
template <class Body>
void for_each_index(int64_t count, int workers, const Body& body) {
  run_team(workers, [&](const Worker& worker) {
    const auto [begin, end] = worker.share_of(count);
    for (int64_t index = begin; index < end && worker.goes_on(); ++index) body(index, worker.index());
  });
}

}  // namespace batchlas::simd
