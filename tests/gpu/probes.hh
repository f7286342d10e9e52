// Small kernels that each show one thing about the port. Every thread writes its own element of `out`.
#pragma once

#include "batchlas/gpu/stream.hh"

namespace batchlas::test {

enum class Collective : uint8_t { Broadcast, Exchange, Sum, SumAtRunTime, Max, Ballot };

/// Thread t brings 3 t + 1 to the collective of its team. A broadcast is from the last lane, an exchange is with the
/// mirror lane, and a vote is whether t is a multiple of 3.
Refusal launch_collective(const gpu::Stream& stream, const gpu::Grid& grid, Collective collective, int lanes,
                          double* out);

enum class Flaw : uint8_t { None, NoBarrier, NoWait, TwoBarriers, EarlyReturn, WriteBeyond, MisalignedCopy };

/// Each block reverses its part of `in` through shared memory, of which it needs a double for each thread.
Refusal launch_reversal(const gpu::Stream& stream, const gpu::Grid& grid, Flaw flaw, const double* in, double* out);

/// Replaces each pair (x, y) with (1 / x, 1 / √y), in double or after rounding to float.
Refusal launch_inverses(const gpu::Stream& stream, const gpu::Grid& grid, bool single, double* pairs);

inline constexpr int ring_steps = 5;
enum class Meeting : uint8_t { Gate, Crew, Cluster };

/// Values go `ring_steps` places round a ring, with a meeting between the steps unless `meets` is false. Each thread
/// starts with its own number, and takes that of the thread a warp after it in its block, at a gate, or else that of
/// the thread in the next block. The grid is one crew or one cluster. `out` holds two values for each thread.
Refusal launch_ring(const gpu::Stream& stream, const gpu::Grid& grid, Meeting meeting, bool meets, double* out,
                    void* progress);

}  // namespace batchlas::test
