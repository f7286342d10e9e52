// The threads that look over an item together. They need no barrier to agree, so in a block each subgroup is one team.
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
