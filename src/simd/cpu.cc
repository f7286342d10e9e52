#include "simd/cpu.hh"

#include <algorithm>
#include <atomic>
#include <new>
#include <utility>

#include "batchlas/errors.hh"
#include "simd/team.hh"

namespace batchlas::simd {
namespace {

/// A shorter loop runs on one thread, as waking OpenMP's threads and waiting for them costs a good part of this.
constexpr int64_t cycles_worth_sharing = 40'000;
/// A thread's share comes in several pieces, so that a thread that the system delays holds up little work.
constexpr int64_t most_pieces_per_thread = 16;
/// Pieces are kept short, because an interruption waits for those that have begun.
constexpr int64_t most_cycles_per_piece = 20'000'000;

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

/// Borrows this thread's pages, so that an interruption that calls an op finds none and makes its own.
class Pages {
 public:
  explicit Pages(std::size_t count) {
    if (count > kept_count) {
      thread_local const struct Owner {
        ~Owner() { release_pages(); }
      } owner;
      release_pages();
      kept_pages = new (std::nothrow) Page[count];
      if (kept_pages == nullptr) throw OutOfMemory(count * sizeof(Page), "cpu");
      kept_count = count;
    }
    pages_ = std::exchange(kept_pages, nullptr);
    count_ = std::exchange(kept_count, 0);
  }
  Pages(const Pages&) = delete;
  Pages& operator=(const Pages&) = delete;
  ~Pages() {
    release_pages();
    kept_pages = pages_;
    kept_count = count_;
  }

  Page* at(std::size_t index) const { return pages_ + index; }

 private:
  Page* pages_;
  std::size_t count_;
};

}  // namespace

const char* to_string(Isa isa) {
  if (isa == Isa::Avx512) return "avx512";
  return isa == Isa::Avx2 ? "avx2" : "baseline";
}

bool is_usable(Isa isa) {
#ifdef BATCHLAS_ONLY_ISA
  if (isa != Isa::BATCHLAS_ONLY_ISA) return false;
#endif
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

void parallel_for(const Loop& loop, LoopBody* body, const void* closure) {
  const std::size_t pages = (loop.scratch_bytes + sizeof(Page) - 1) / sizeof(Page);
  const int64_t cycles = std::max<int64_t>(loop.cycles_per_step, 1);
  const int64_t shares = loop.steps / (cycles_worth_sharing / cycles + 1);
  const int threads = shares == 0 || loop.steps == 1 ? 1 : thread_count();
  const Pages scratch(pages * threads);
  if (shares == 0) return body(closure, 0, loop.steps, scratch.at(0));

  const int64_t wanted = threads * std::clamp<int64_t>(shares / (4 * threads), 1, most_pieces_per_thread);
  const int64_t piece = std::min((loop.steps + wanted - 1) / wanted, most_cycles_per_piece / cycles + 1);
  std::atomic<int64_t> next = 0;
  const auto take_pieces = [&](const Worker& worker) {
    for (int64_t begin = 0; worker.goes_on() && (begin = next.fetch_add(piece)) < loop.steps;) {
      body(closure, begin, std::min(begin + piece, loop.steps), scratch.at(pages * worker.index()));
    }
  };
  run_team(threads, std::cref(take_pieces));
}

}  // namespace batchlas::simd
