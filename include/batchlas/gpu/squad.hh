// A barrier for the first warps of a block, while the others go on with their own work.
#pragma once

#include "batchlas/gpu/waiting.hh"

namespace batchlas::gpu {

/// Each thread keeps its own. CUDA has such a barrier in hardware, and other devices use the gate.
class Squad {
 public:
  /// By one thread, with a barrier of the block between this and any use of the gate.
  BATCHLAS_DEVICE static void prepare([[maybe_unused]] Gate& gate, [[maybe_unused]] int threads) {
#ifndef __CUDA_ARCH__
    gate.expect(threads);
#endif
  }

  BATCHLAS_DEVICE Squad(Gate& gate, int threads) : gate_(&gate), threads_(threads) {}

  BATCHLAS_DEVICE int threads() const { return threads_; }

  BATCHLAS_DEVICE void sync() {
#ifdef __CUDA_ARCH__
    asm volatile("bar.sync 1, %0;" ::"r"(threads_) : "memory");
#else
    gate_->arrive();
    gate_->await(turn_++);
#endif
  }

 private:
  Gate* gate_;
  int threads_;
  int turn_ = 0;
};

}  // namespace batchlas::gpu
