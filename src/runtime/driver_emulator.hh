#pragma once

#include <cstdint>

namespace batchlas::runtime {

enum class ThreadOrder : uint8_t { Forward, Reverse, Shuffled };

/// What an emulator's `gpu::Stream::native` points to.
struct EmulatorProfile {
  ThreadOrder order = ThreadOrder::Forward;  ///< Of the threads of a block, and of blocks that run together.
  int cluster = 16;                          ///< The most blocks in one.
};

}  // namespace batchlas::runtime
