#include "passes/run_diagnosis.hh"

#include <algorithm>
#include <bit>
#include <type_traits>

#include "passes/drivers.hh"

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
    const auto* const values = reinterpret_cast<const gpu::RealOf<T>*>(call.x.item<T>(first));
    const Survey run = call.packed ? survey(values, count * reals) : Survey{.finite = false, .has_zero = true};
    const bool reads_divisors = call.divides() && (run.has_zero || call.role == Diagnosis::Role::TransposedLu);
    if (run.finite && !reads_divisors && (call.codes == nullptr || all_zero(call.codes + first, count))) {
      if (call.info != nullptr && call.codes != call.info) std::fill_n(call.info + first, count, 0);
      continue;
    }
    for (int64_t item = first; item < first + count; ++item) {
      const ItemCheck<T> examination{call, item, 0, 1};
      const bool failed = call.code(item) != 0 || (!run.finite && examination.sees_bad_solution()) ||
                          (reads_divisors && examination.sees_bad_divisor());
      OneThread group;
      const int32_t code = failed ? examination.fail(group) : 0;
      if (call.info != nullptr) call.info[item] = code;
    }
  }
}

void diagnose_on_gpu(const select::Context& context, Diagnosis call) {
  const gpu::Stream stream = context.stream();
  const int64_t elements = call.a.item.rows * call.a.item.cols;
  if (call.watched() <= most_for_thread && elements <= most_failed_for_thread)
    return run_on_gpu(stream, DiagnoseSmall{{call, false}});

  const bool screens = call.watched() > most_for_block && (call.codes == nullptr || call.codes == call.info);
  if (screens) {
    if (call.codes == nullptr) context.queue().zero_bytes(call.info, sizeof(int32_t) * call.x.batch);
    call.codes = call.info;
    run_on_gpu(stream, ScreenLarge{call});
  }
  const int width = stream.limits.width;
  const int64_t wanted = std::max(call.watched() / strip, elements / 256);
  const int64_t threads = std::clamp<int64_t>(wanted, width, std::min(stream.limits.threads, most_group_threads));
  run_groups_on_gpu(stream, Diagnose{call, screens}, {static_cast<int>(threads / width * width), 0, nullptr});
}

}  // namespace

void diagnose(select::Context& context, Diagnosis call) {
  const select::Context::Scope scope(context);
  const bool on_gpu = context.device().is_gpu();
  if (on_gpu && call.watched() > most_for_block) call.info = integers(context, 1, call.x.batch, call.info);
  call.packed = call.x.empty() || (call.x.fills_stride() && !call.x.ragged());
  context.step("diagnose", [&] {
    if (on_gpu) return diagnose_on_gpu(context, call);
    auto* const body = gpu::with_scalar(call.x.dtype, []<class T>(T) { return &diagnose_on_cpu<T>; });
    simd::parallel_for({call.x.batch, 2 + call.watched() * size_of(call.x.dtype) / 8, 0}, body, &call);
  });
}

}  // namespace batchlas::passes
