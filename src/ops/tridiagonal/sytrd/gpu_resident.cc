// Chooses the crew for the next columns.
#include "ops/tridiagonal/sytrd/gpu_resident.hh"

namespace batchlas::ops {
namespace {

using namespace triangles;

template <class T>
class Planner {
 public:
  /// The most slots that leave a thread enough registers for its vectors.
  static constexpr int held = sizeof(T) == 4 ? 16 : (sizeof(T) == 8 ? 12 : 8);
  /// The further slots that Hopper's shared memory holds, or nearly so.
  static constexpr int near = sizeof(T) == 4 ? 8 : tile_slots<T>;

  Planner(const gpu::Limits& limits, int64_t batch)
      : blocks_(gpu::blocks_at_once<ResidentReduction<Held<T, held>, 0>>(limits, threads, limits.shared_bytes)),
        batch_(batch),
        near_(limits.shared_bytes > 200 * 1024 ? near : 0),
        processors_(limits.multiprocessors) {
    while (most_ < most_classes && (most_ + 1) * (most_ + 1) <= blocks_) ++most_;
  }

  /// As many as keep an item in registers, if the device allows that. A step that uses shared memory too takes about
  /// twice as long, and more beside the quick steps of a cluster. So that stands in for a class only if it saves enough
  /// of the turns that the batch takes.
  int classes(int n) const {
    const int enough = parts(n, side * held);
    if (enough > most_) return most_;
    const int fewer = parts(n, side * (held + near_));
    return fewer < enough && (enough == 2 ? 5 : 4) * turns(enough - 1) <= 2 * turns(enough) ? enough - 1 : enough;
  }

  int extra(int n) const {
    const int slots = parts(n, side * classes(n)) - held;
    return slots > 0 ? round_up(slots, tile_slots<T>) : 0;
  }

  /// The largest smaller order that has another plan, or `least`. Plans change only at multiples of 32.
  int next_order(int n, int least) const {
    int next = (n - 1) / 32 * 32;
    while (next > least && classes(next) == classes(n) && (extra(next) > 0) == (extra(n) > 0)) next -= 32;
    return next > least ? next : least;
  }

  bool streams_alone(int n) const { return classes(n) == 1 && extra(n) > near_; }

 private:
  static int parts(int size, int part) { return (size + part - 1) / part; }
  int64_t turns(int classes) const {
    const int64_t crews = processors_ > classes * classes ? processors_ / (classes * classes) : 1;
    return (batch_ + crews - 1) / crews;
  }

  int64_t blocks_;
  int64_t batch_;
  int near_;
  int processors_;
  int most_ = 1;
};

template <class T>
Refusal plan_and_launch(const gpu::Stream& stream, const Sytrd& call, ResidentStage& stage) {
  constexpr int held = Planner<T>::held;
  if (call.a.rows > 1 << 16) return "the order is above 65,536";
  const auto n = static_cast<int>(call.a.rows);
  const Planner<T> planner(stream.limits, stage.batch);
  if (planner.streams_alone(n)) return "the device cannot run a crew's blocks at once";
  const int tail = most_in_registers(call.dtype());
  stage.columns = n - (n > tail ? planner.next_order(n, tail) : 0);
  const int classes = planner.classes(n);
  if (classes == 1) return launch_stage<T, held, 1>(stream, call, 1, planner.extra(n), stage);
  if (classes == 2 && gpu::largest_cluster(stream) >= 4 && planner.extra(n) <= Planner<T>::near)
    return launch_stage<T, held, 2>(stream, call, 2, planner.extra(n), stage);
  return launch_stage<T, held, 0>(stream, call, classes, planner.extra(n), stage);
}

}  // namespace

Refusal sytrd_resident(const gpu::Stream& stream, const Sytrd& call, ResidentStage& stage) {
  return gpu::with_scalar(call.dtype(), [&]<class T>(T) { return plan_and_launch<T>(stream, call, stage); });
}

}  // namespace batchlas::ops
