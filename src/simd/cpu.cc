#include "simd/cpu.hh"

#include <new>
#include <utility>

#include "batchlas/errors.hh"
#include "simd/team.hh"

namespace batchlas::simd {
namespace {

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
  const int threads = threads_for(loop.steps, loop.cycles_per_step);
  const Pages scratch(pages * threads);
  if (is_brief(loop.steps, loop.cycles_per_step)) return body(closure, 0, loop.steps, scratch.at(0));
  const auto run = [&](int64_t begin, int64_t end, int worker) {
    body(closure, begin, end, scratch.at(pages * worker));
  };
  share_steps(loop.steps, loop.cycles_per_step, threads, std::cref(run));
}

}  // namespace batchlas::simd
