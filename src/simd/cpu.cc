#include "simd/cpu.hh"

#include <algorithm>
#include <array>
#include <new>
#include <utility>

#include "batchlas/errors.hh"
#include "simd/team.hh"

namespace batchlas::simd {
namespace {

struct alignas(4096) Page {
  std::byte bytes[4096];
};

struct Block {
  Page* pages;
  std::size_t count;
};

void release(Block& block) { delete[] std::exchange(block, {}).pages; }

/// A thread keeps a block for each depth of nested loops. These have no destructors, so that a static object's
/// destructor may still call an op after the thread's have run.
thread_local std::array<Block, 4> kept{};
thread_local std::size_t depth = 0;

/// Borrows this thread's block. A loop that is nested deeper, in an op that an interruption calls, makes its own.
class Pages {
 public:
  explicit Pages(std::size_t count) : block_(depth < kept.size() ? kept.at(depth) : own_) {
    if (count > block_.count) {
      thread_local const struct Owner {
        ~Owner() { std::ranges::for_each(kept, release); }
      } owner;
      release(block_);
      Page* const pages = new (std::nothrow) Page[count];
      if (pages == nullptr) throw OutOfMemory(count * sizeof(Page), "cpu");
      block_ = {pages, count};
    }
    ++depth;
  }
  Pages(const Pages&) = delete;
  Pages& operator=(const Pages&) = delete;
  ~Pages() {
    --depth;
    release(own_);
  }

  Page* at(std::size_t index) const { return block_.pages + index; }

 private:
  Block own_{};
  Block& block_;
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
