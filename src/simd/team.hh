// How host code shares work among threads, as a guest in the caller's process.
#pragma once

#include <cfenv>
#include <cstdint>
#include <functional>

namespace batchlas::simd {

/// While it lives, this thread rounds to nearest, keeps subnormal numbers and traps nothing. XLA, for one, calls us in
/// a mode that flushes subnormals, and a thread that was started then would keep that mode for good.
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

/// Whether `steps` steps of roughly `cycles` each end too soon to be shared or interrupted.
bool is_brief(int64_t steps, int64_t cycles);
/// The number of threads that are worth using for them.
int threads_for(int64_t steps, int64_t cycles);

/// Calls `body(begin, end, worker)` on pieces that cover `steps` steps of roughly `cycles` each, in standard
/// arithmetic. The calling thread is worker 0, and does whatever the other `workers` − 1 do not come for. It may be
/// interrupted between pieces. After an exception no piece begins, and the first is thrown when all have ended.
void share_steps(int64_t steps, int64_t cycles, int workers, const std::function<void(int64_t, int64_t, int)>& body);

/// The same with `body(index, worker)` for each index below `count`, where the time of a step is not known.
void for_each_index(int64_t count, int workers, const std::function<void(int64_t, int)>& body);

}  // namespace batchlas::simd
