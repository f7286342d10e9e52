// A barrier for some warps of a block, while the others go on with their own work.
#pragma once

#include "batchlas/gpu/waiting.hh"

namespace batchlas::gpu {

/// Each thread keeps its own, of a gate that expects them all. CUDA's numbered barriers are no faster, and make
/// compute-sanitizer report races across the block's later barriers.
class Squad {
 public:
  BATCHLAS_DEVICE explicit Squad(Gate& gate) : gate_(&gate) {}

  BATCHLAS_DEVICE void sync() {
    gate_->arrive();
    gate_->await(turn_++);
  }

  /// By one thread, once none waits any more, so that the gate may expect another number or its memory be reused.
  BATCHLAS_DEVICE static void dismiss([[maybe_unused]] Gate& gate) {
#if __CUDA_ARCH__ >= 800
    asm volatile("mbarrier.inval.shared.b64 [%0];" ::"r"(static_cast<uint32_t>(__cvta_generic_to_shared(&gate)))
                 : "memory");
#endif
  }

 private:
  Gate* gate_;
  int turn_ = 0;
};

}  // namespace batchlas::gpu
