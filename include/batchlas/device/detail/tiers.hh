// The three ways in which a factorisation's kernel takes its items: a thread, a team or a block for each.
#pragma once

#include "batchlas/device/detail/packing.hh"

namespace batchlas::device {

template <class Group>
Refusal order_refusal(int64_t order) {
  if (__is_same(Group, gpu::Alone) && order > quad) return "a thread takes orders up to 4";
  return order > on_chip_order ? "the order is above 64" : nullptr;
}

/// Completes `packing` for groups of `lanes` threads.
template <class Group>
void assign_threads(Packing& packing, const gpu::Limits& limits, int lanes, int lane_bytes = 16) {
  if constexpr (__is_same(Group, gpu::WholeBlock)) {
    packing.dedicate(lanes);
  } else {
    packing.spread(limits, lanes, lane_bytes);
  }
}

/// Broadcasts the first lane's `status` to the whole group. It may overwrite `cell`.
template <class Group>
BATCHLAS_DEVICE int share_status(const Group& group, int status, LocalMatrix<int> cell) {
  if constexpr (__is_same(Group, gpu::Alone)) return status;
  if (group.lane() == 0) cell[0] = status;
  group.sync();
  return cell[0];
}

}  // namespace batchlas::device
