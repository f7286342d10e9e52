// A team has an item and its Schur vectors in shared memory. Its lanes share the rows or columns of each step, and then
// each finds whole eigenvectors. The teams of a warp chase their bulges in step.
#include "batchlas/gpu/groups.hh"
#include "ops/general/geev/gpu_room.hh"

namespace batchlas::ops {
namespace {

using namespace device;

struct TeamCrew : Crew<const gpu::Lanes> {
  static constexpr int most_lines = 4;
  int lines;
};

template <class T>
struct TeamKernel {
  static constexpr int max_threads = 64;
  static constexpr int max_registers = sizeof(T) == 4 ? 80 : (sizeof(T) == 8 ? 128 : 200);

  OnChip call;
  int lanes;
  int z_offset;  ///< This and `stride` count entries.
  int stride;

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    using Columns = typename BalancingRoom<T>::Columns;
    const gpu::Lanes team(block, lanes);
    const TeamCrew crew{Crew<const gpu::Lanes>(team), static_cast<int>(call.order() + lanes - 1) / lanes};
    const int slot = block.thread() / lanes;
    const int64_t item = block.index() * (block.threads() / lanes) + slot;
    const bool exists = item < call.a.batch;
    const OneItem items{item, exists ? static_cast<int>(call.a.rows_of(item)) : 0, exists};
    const auto most = static_cast<int>(call.order());
    T* const memory = block.shared<T>() + slot * stride;
    SharedRoom<T, Columns> room{{memory, rows_in_room(call), most}, {memory + z_offset, most}};
    // Rounding depends on the bounds of the loops, so those may not follow the orders of the warp's other items.
    solve_general<T>(crew, items, room, call, most);
  }
};

}  // namespace

Refusal general_team(const gpu::Stream& stream, const OnChip& call, const select::Knobs& knobs) {
  if (call.order() > 64) return "a team takes orders up to 64";
  const auto n = static_cast<int>(call.order());
  int lanes = 1;
  while (lanes < 32 && lanes * knobs["rows"] < n) lanes *= 2;
  const auto z_offset = static_cast<int>(balancing_room(call.dtype(), rows_in_room(call), n));
  // An odd multiple of the lanes gives the teams of a warp different banks.
  const int stride = ((z_offset + (call.accumulates() ? n * n : 0) + lanes - 1) / lanes | 1) * lanes;
  const int warp_bytes = 32 / lanes * stride * static_cast<int>(size_of(call.dtype()));
  const int threads = warp_bytes < 8192 ? 64 : stream.limits.width;
  const int teams = threads / lanes;
  return gpu::with_scalar(call.dtype(), [&]<class T>(T) {
    return gpu::launch(stream, {(call.a.batch + teams - 1) / teams, threads, threads / 32 * warp_bytes},
                       TeamKernel<T>{call, lanes, z_offset, stride});
  });
}

}  // namespace batchlas::ops
