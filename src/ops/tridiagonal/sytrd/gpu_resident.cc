// Chooses the crew for the next columns. It depends on the order and the device alone, and so do the results' bits.
#include "ops/tridiagonal/sytrd/gpu_resident.hh"

namespace batchlas::ops {
namespace {

using namespace triangles;

/// The most slots that leave a thread enough registers for its vectors.
template <class T>
constexpr int held_slots = sizeof(T) == 4 ? 16 : (sizeof(T) == 8 ? 12 : 8);

/// A crew this small is a cluster where the device has them. Larger ones would leave many multiprocessors idle.
constexpr int most_clustered = 4;

template <class T>
Refusal launch_stage(const gpu::Stream& stream, const Sytrd& call, ResidentStage& stage) {
  using InRegisters = ResidentReduction<Held<T, held_slots<T>>>;
  constexpr int held = side * held_slots<T>;
  if (call.a.rows > 1 << 16) return "the order is above 65,536";
  const auto n = static_cast<int>(call.a.rows);
  const int64_t at_once = gpu::blocks_at_once<InRegisters>(stream.limits, threads, stream.limits.shared_bytes);
  int most = 1;
  while (most < most_classes && (most + 1) * (most + 1) <= at_once) ++most;

  if (const int classes = (n + held - 1) / held; classes <= most) {
    const int left = classes > 1 ? (classes - 1) * held : most_in_registers(call.dtype());
    stage.columns = n > left ? n - left : n;
    const bool clustered = classes * classes <= most_clustered && classes * classes <= gpu::largest_cluster(stream);
    return launch_crews(stream, InRegisters{call, {}, classes, stage.columns}, clustered, stage.scratch);
  }

  if (most == 1) return "the device cannot run a crew's blocks at once";
  const int round = quad * side * most;
  const int quads = (n + round - 1) / round;
  stage.columns = n - ((quads - 1) * round > most * held ? (quads - 1) * round : most * held);
  ResidentReduction<Streamed<T>> kernel{call, {quads, 0, nullptr}, most, stage.columns};
  const int room = stream.limits.shared_bytes - kernel.shared_bytes(false);
  if (room < 0) return "a block needs more shared memory than the device has";
  const int tiles = room / (Streamed<T>::tile_entries * int{sizeof(T)});
  kernel.shape.near_tiles = tiles < kernel.shape.tiles() ? tiles : kernel.shape.tiles();
  return launch_crews(stream, kernel, false, stage.scratch);
}

}  // namespace

Refusal sytrd_resident(const gpu::Stream& stream, const Sytrd& call, ResidentStage& stage) {
  return gpu::with_scalar(call.dtype(), [&]<class T>(T) { return launch_stage<T>(stream, call, stage); });
}

}  // namespace batchlas::ops
