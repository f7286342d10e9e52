#include "simd/cpu.hh"

#include <omp.h>
#include <pthread.h>

#include <algorithm>
#include <new>
#include <utility>

#include "batchlas/errors.hh"

namespace batchlas::simd {
namespace {

bool forked = false;
[[maybe_unused]] const int fork_handler = pthread_atfork(nullptr, nullptr, [] { forked = true; });

/// Waking a team and waiting for it costs a good part of this.
constexpr int64_t cycles_worth_sharing = 40'000;
/// Several, so that a thread that the system delays holds up little.
constexpr int64_t most_pieces_per_thread = 16;

struct alignas(4096) Page {
  std::byte bytes[4096];
};

/// These have no destructors, so that a static object's destructor may still call an op after the thread's have run.
thread_local Page* kept_pages = nullptr;
thread_local std::size_t kept_count = 0;

void release_pages() {
  delete[] std::exchange(kept_pages, nullptr);
  kept_count = 0;
}

Page* reserve_pages(std::size_t count) {
  if (count <= kept_count) return kept_pages;
  thread_local const struct Owner {
    ~Owner() { release_pages(); }
  } owner;
  release_pages();
  kept_pages = new (std::nothrow) Page[count];
  if (kept_pages == nullptr) throw OutOfMemory(count * sizeof(Page), "cpu");
  kept_count = count;
  return kept_pages;
}

}  // namespace

const char* to_string(Isa isa) {
  if (isa == Isa::Avx512) return "avx512";
  return isa == Isa::Avx2 ? "avx2" : "baseline";
}

bool is_usable(Isa isa) {
#ifdef __x86_64__
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2");
  if (isa == Isa::Avx2) return avx2;
  if (isa == Isa::Avx512) {
    return avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
           __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw");
  }
#endif
  return isa == Isa::Baseline;
}

Isa best_isa() {
  Isa best = Isa::Baseline;
  for (const Isa isa : all_isas) best = is_usable(isa) ? isa : best;
  return best;
}

int thread_count() { return forked ? 1 : omp_get_max_threads(); }

void parallel_for(const Loop& loop, LoopBody* body, const void* closure) {
  const std::size_t pages = (loop.scratch_bytes + sizeof(Page) - 1) / sizeof(Page);
  const int64_t shares = loop.steps / (cycles_worth_sharing / std::max<int64_t>(loop.cycles_per_step, 1) + 1);
  const int threads = shares == 0 || loop.steps == 1 ? 1 : thread_count();
  Page* scratch = reserve_pages(pages * threads);
  if (threads == 1) return body(closure, 0, loop.steps, scratch);

  // The team is always whole, because OpenMP ends the threads that a smaller one leaves out.
  const int64_t wanted = threads * std::clamp<int64_t>(shares / (4 * threads), 1, most_pieces_per_thread);
  const int64_t piece = (loop.steps + wanted - 1) / wanted;
#pragma omp parallel for schedule(dynamic) num_threads(threads)
  for (int64_t begin = 0; begin < loop.steps; begin += piece) {
    body(closure, begin, std::min(begin + piece, loop.steps), scratch + pages * omp_get_thread_num());
  }
}

}  // namespace batchlas::simd
