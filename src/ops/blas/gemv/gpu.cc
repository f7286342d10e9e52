// A team of lanes for each element of the result, straight from global memory. Teams follow one another through the
// whole batch, so none is idle. Single lanes read a column-major matrix coalesced, and wide teams a row-major one.
#include "batchlas/gpu/entries.hh"
#include "batchlas/gpu/groups.hh"
#include "ops/blas/gemv/call.hh"

namespace batchlas::ops {
namespace {

template <class T>
struct GemvKernel {
  static constexpr int max_threads = 256;
  /// Entries of A that a thread has in flight.
  static constexpr int together = sizeof(T) > 8 ? 4 : 8;

  Gemv call;
  T alpha;
  T beta;
  int64_t a_step;  ///< Between a lane's terms.
  int64_t x_step;
  int lane_bits;
  bool ragged;

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    const gpu::Lanes team(block, 1 << lane_bits);
    const int64_t index = (block.index() * block.threads() + block.thread()) >> lane_bits;
    const int64_t item = index / call.out.rows;
    const int64_t row = index - item * call.out.rows;
    bool present = item < call.out.batch;
    int64_t depth = call.a.cols;
    if (ragged && present) {
      const Product::Sizes sizes = call.sizes(item);
      present = row < sizes.rows;
      depth = sizes.depth;
    }
    const bool writes = present && team.lane() == 0;
    const T old = writes && !call.beta.is_zero() ? gpu::load(gpu::address<T>(call.c, {row, 0, item})) : T{};
    const T sum =
        team.sum(present ? dot({row, team.lane(), item}, (depth - team.lane() + team.size() - 1) >> lane_bits) : T{});
    if (writes) gpu::store(gpu::address<T>(call.out, {row, 0, item}), gpu::add_product(alpha * sum, beta, old));
  }

  BATCHLAS_DEVICE T dot(gpu::Place first, int64_t terms) const {
    const T* a = gpu::address<T>(call.a, first);
    const T* x = gpu::address<T>(call.b, {first.col, 0, first.item});
    T sum{};
    BATCHLAS_ROLLED
    for (; terms >= together; terms -= together) sum = add_terms<together>(sum, a, x, together);
    BATCHLAS_ROLLED
    for (auto rest = static_cast<int>(terms); rest > 0; rest -= 4) sum = add_terms<4>(sum, a, x, rest);
    return sum;
  }

  /// Adds `count` terms, but at most `Most`, and advances both pointers by `Most` terms.
  template <int Most>
  BATCHLAS_DEVICE T add_terms(T sum, const T*& a, const T*& x, int count) const {
    T left[Most];
    T right[Most];
    BATCHLAS_UNROLL
    for (int k = 0; k < Most; ++k, a += a_step, x += x_step) {
      left[k] = k < count ? gpu::load(a) : T{};
      right[k] = k < count ? gpu::load(x) : T{};
    }
    BATCHLAS_UNROLL
    for (int k = 0; k < Most; ++k) sum = gpu::add_product(sum, gpu::conj_if(call.conjugate_a, left[k]), right[k]);
    return sum;
  }
};

}  // namespace

Refusal gemv_team(const gpu::Stream& stream, const Gemv& call, const select::Knobs& knobs) {
  const int bits = __builtin_ctz(knobs["lanes"]);
  const int64_t lanes = call.out.batch * call.out.rows << bits;
  // Small blocks let a small batch reach every multiprocessor.
  const int threads = lanes < int64_t{1024} * stream.limits.multiprocessors || stream.limits.threads < 256 ? 64 : 256;
  return gpu::with_scalar(call.dtype(), [&]<class T>(T) {
    const GemvKernel<T> kernel{
        call, call.alpha.as<T>(), call.beta.as<T>(), call.a.ld * knobs["lanes"], call.b.inc * knobs["lanes"],
        bits, call.ragged()};
    return gpu::launch(stream, {(lanes + threads - 1) / threads, threads}, kernel);
  });
}

}  // namespace batchlas::ops
