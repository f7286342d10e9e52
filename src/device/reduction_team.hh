// The team that checks an item by reductions that need no barrier. In a whole block, each warp makes the check itself.
#pragma once

#include "batchlas/gpu/groups.hh"

namespace batchlas::device {

template <class Group>
BATCHLAS_DEVICE auto reduction_team(gpu::Block block, const Group& group) {
  if constexpr (__is_same(Group, gpu::Alone)) {
    return block.team<1>();
  } else if constexpr (__is_same(Group, gpu::WholeBlock)) {
    return group.team();
  } else {
    return group;
  }
}

}  // namespace batchlas::device
