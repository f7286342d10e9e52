#include "passes/run_diagnosis.hh"

#include <algorithm>
#include <bit>
#include <type_traits>

#include "runtime/profiler.hh"
#include "simd/team.hh"

namespace batchlas::passes {
namespace {

/// The most entries of a solution that one GPU thread reads, and one block; and the most of a failed A for one thread.
constexpr int64_t most_for_thread = 64;
constexpr int64_t most_for_block = int64_t{1} << 15;
constexpr int64_t most_failed_for_thread = int64_t{64} * 64;

/// The CPU surveys the solutions of small items in runs of about this many entries.
constexpr int64_t run_entries = 1024;

struct Survey {
  bool finite;
  bool has_zero;
};

/// A magnitude carries into the sign bit if its exponent is all ones and grows, and borrows from it if it is zero and
/// shrinks. Every instruction set has vectors for that.
template <class R>
Survey survey(const R* values, int64_t count) {
  using Bits = std::conditional_t<sizeof(R) == 4, uint32_t, uint64_t>;
  constexpr Bits sign = Bits{1} << (8 * sizeof(R) - 1);
  constexpr Bits exponent_step = sign - std::bit_cast<Bits>(gpu::Constants<R>::infinity);
  Bits carries = 0;
  Bits borrows = 0;
#pragma omp simd reduction(| : carries, borrows)
  for (int64_t k = 0; k < count; ++k) {
    const Bits magnitude = std::bit_cast<Bits>(values[k]) & ~sign;
    carries |= magnitude + exponent_step;
    borrows |= magnitude - 1;
  }
  return {carries < sign, borrows >= sign};
}

bool all_zero(const int32_t* codes, int64_t count) {
  int32_t any = 0;
#pragma omp simd reduction(| : any)
  for (int64_t k = 0; k < count; ++k) any |= codes[k];
  return any == 0;
}

template <class T>
void diagnose_on_cpu(const void* closure, int64_t begin, int64_t end, void* /*scratch*/) {
  const Diagnosis call = *static_cast<const Diagnosis*>(closure);
  const int64_t reals = call.watched() * (gpu::is_complex_v<T> ? 2 : 1);
  const int64_t length = 1 + run_entries / std::max<int64_t>(call.watched(), 1);
  for (int64_t first = begin; first < end; first += length) {
    const int64_t count = std::min(length, end - first);
    const Survey run = survey(reinterpret_cast<const gpu::RealOf<T>*>(call.x.item<T>(first)), count * reals);
    const bool reads_divisors = call.divides() && (run.has_zero || call.role == Diagnosis::Role::TransposedLu);
    if (run.finite && !reads_divisors && (call.codes == nullptr || all_zero(call.codes + first, count))) {
      if (call.codes != call.info) std::fill_n(call.info + first, count, 0);
      continue;
    }
    for (int64_t item = first; item < first + count; ++item) {
      const ItemCheck<T> examination{call, item, 0, 1};
      const bool failed = call.code(item) != 0 || (!run.finite && examination.sees_bad_solution()) ||
                          (reads_divisors && examination.sees_bad_divisor());
      OneThread group;
      call.info[item] = failed ? examination.fail(group) : 0;
    }
  }
}

void diagnose_on_gpu(const Queue& queue, Diagnosis call) {
  const gpu::Stream stream{.native = queue.state().driver->launch_handle(), .limits = queue.device().state().limits};
  const int64_t elements = call.a.rows * call.a.cols;
  if (call.watched() <= most_for_thread && elements <= most_failed_for_thread)
    return run_on_gpu(stream, DiagnoseSmall{{call, false}});

  const bool screens = call.watched() > most_for_block && (call.codes == nullptr || call.codes == call.info);
  if (screens) {
    if (call.codes == nullptr) queue.zero_bytes(call.info, sizeof(int32_t) * call.a.batch);
    call.codes = call.info;
    run_on_gpu(stream, ScreenLarge{call});
  }
  const int width = stream.limits.width;
  const int64_t wanted = std::max(call.watched() / strip, elements / 256);
  const int64_t threads = std::clamp<int64_t>(wanted, width, std::min(stream.limits.threads, most_group_threads));
  run_groups_on_gpu(stream, Diagnose{call, screens}, {static_cast<int>(threads / width * width), 0, nullptr});
}

}  // namespace

void diagnose(const Queue& queue, const Diagnosis& call) {
  if (call.a.batch == 0) return;
  const runtime::CurrentDevice current(*queue.state().driver);
  // As in an op, a call whose results are empty reads nothing.
  if (call.x.given() && call.x.empty()) return queue.zero_bytes(call.info, sizeof(int32_t) * call.a.batch);
  const runtime::ProfilerRange range("diagnose");
  if (queue.device().is_gpu()) return diagnose_on_gpu(queue, call);
  const simd::StandardArithmetic arithmetic;
  auto* const body = gpu::with_scalar(call.a.dtype, []<class T>(T) { return &diagnose_on_cpu<T>; });
  simd::parallel_for({call.a.batch, 2 + call.watched() * size_of(call.a.dtype) / 8, 0}, body, &call);
}

}  // namespace batchlas::passes
