// The processor: its instruction sets and its threads. Compiled for the baseline, and safe to include anywhere.
#pragma once

#include <cstddef>
#include <cstdint>

namespace batchlas::simd {

/// Each cpu*.cc file of an op is compiled once for each of these. On Arm the baseline is NEON.
enum class Isa : uint8_t { Baseline, Avx2, Avx512 };

#ifdef __x86_64__
inline constexpr Isa all_isas[] = {Isa::Baseline, Isa::Avx2, Isa::Avx512};
#else
inline constexpr Isa all_isas[] = {Isa::Baseline};
#endif

const char* to_string(Isa isa);
/// Whether this processor runs it.
bool is_usable(Isa isa);
Isa best_isa();

/// The threads that a call may use: OpenMP's count, 1 in a forked child, and within a loop this thread's part of them.
int thread_count();

/// The order up to which CPU kernels keep whole items in the cache.
inline constexpr int max_order = 64;

/// A loop whose steps are independent.
struct Loop {
  int64_t steps;
  int64_t cycles_per_step;    ///< A rough guess, which decides whether threads are worth waking.
  std::size_t scratch_bytes;  ///< For each thread.
};

/// Runs steps `begin` to `end - 1`. `scratch` is uninitialised, aligned to a page, and this thread's alone.
using LoopBody = void(const void* closure, int64_t begin, int64_t end, void* scratch);

/// Runs every step once, on the calling thread if the loop is short. The calling thread keeps the scratch for its next
/// loop. `body` may start loops of its own, which get the threads that this one has no steps for.
void parallel_for(const Loop& loop, LoopBody* body, const void* closure);

}  // namespace batchlas::simd
