// A thread takes 16 bytes of each of some columns, so that a float kernel has four times the bytes in flight. The parts
// of a block share out the columns, and each part reads whole lines of a column-major matrix.
#include "batchlas/device/detail/local.hh"
#include "batchlas/gpu/entries.hh"
#include "ops/blas/gemv/call.hh"

namespace batchlas::ops {
namespace {

template <class T>
struct ChunksKernel {
  using Chunk = device::Chunk<T>;
  static constexpr int max_threads = 256;
  static constexpr int widest_team = 1;
  /// Chunks that a thread has in flight.
  static constexpr int together = 4;

  Gemv call;
  T alpha;
  T beta;
  int64_t a_step;  ///< Between a part's columns.
  int64_t x_step;
  int64_t chunks;  ///< In a column.
  int part_bits;
  bool aligned;  ///< Every chunk is whole, and one access.

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    const int lanes = block.threads() >> part_bits;
    const int part = block.thread() / lanes;
    const int64_t index = block.index() * lanes + (block.thread() - part * lanes);
    const int64_t item = index / chunks;
    const gpu::Place first{(index - item * chunks) * Chunk::size, part, item};
    const bool present = item < call.out.batch;
    Chunk sum = present ? dot(first) : Chunk{};
    if (part_bits > 0) {
      Chunk* const sums = block.shared<Chunk>() + block.thread();
      *sums = sum;
      block.sync();
      for (int other = lanes; part == 0 && other < block.threads(); other += lanes) add(sum, sums[other]);
    }
    if (present && part == 0) finish(sum, first);
  }

  BATCHLAS_DEVICE Chunk dot(gpu::Place first) const {
    const T* a = gpu::address<T>(call.a, first);
    const T* x = gpu::address<T>(call.b, {first.col, 0, first.item});
    Chunk sum{};
    int64_t terms = (call.a.cols - first.col + (1 << part_bits) - 1) >> part_bits;
    BATCHLAS_ROLLED
    for (; aligned && terms >= together; terms -= together) {
      Chunk left[together];
      T right[together];
      BATCHLAS_UNROLL
      for (int k = 0; k < together; ++k, a += a_step, x += x_step) {
        left[k] = *reinterpret_cast<const Chunk*>(a);
        right[k] = gpu::load(x);
      }
      BATCHLAS_UNROLL
      for (int k = 0; k < together; ++k) add_term(sum, left[k], right[k]);
    }
    BATCHLAS_ROLLED
    for (; terms > 0; --terms, a += a_step, x += x_step) {
      Chunk left;
      BATCHLAS_UNROLL
      for (int i = 0; i < Chunk::size; ++i) left[i] = first.row + i < call.a.rows ? gpu::load(a + i * call.a.inc) : T{};
      add_term(sum, left, gpu::load(x));
    }
    return sum;
  }

  BATCHLAS_DEVICE void add_term(Chunk& sum, const Chunk& left, T right) const {
    BATCHLAS_UNROLL
    for (int i = 0; i < Chunk::size; ++i)
      sum[i] = gpu::add_product(sum[i], gpu::conj_if(call.conjugate_a, left[i]), right);
  }

  BATCHLAS_DEVICE static void add(Chunk& sum, Chunk more) {
    BATCHLAS_UNROLL
    for (int i = 0; i < Chunk::size; ++i) sum[i] = sum[i] + more[i];
  }

  BATCHLAS_DEVICE void finish(const Chunk& sum, gpu::Place at) const {
    BATCHLAS_UNROLL
    for (int i = 0; i < Chunk::size; ++i, ++at.row) {
      if (at.row >= call.out.rows) return;
      const T old = call.beta.is_zero() ? T{} : gpu::load(gpu::address<T>(call.c, at));
      gpu::store(gpu::address<T>(call.out, at), gpu::add_product(alpha * sum[i], beta, old));
    }
  }
};

}  // namespace

Refusal gemv_chunks(const gpu::Stream& stream, const Gemv& call, const select::Knobs& knobs) {
  return gpu::with_scalar(call.dtype(), [&]<class T>(T) {
    constexpr int size = device::Chunk<T>::size;
    const AnyMatrix& a = call.a;
    const int64_t chunks = (a.rows + size - 1) / size;
    const bool aligned =
        reinterpret_cast<uintptr_t>(a.data) % 16 == 0 && a.inc == 1 && (a.rows | a.ld | a.stride) % size == 0;
    const int threads = stream.limits.threads < 256 ? 64 : 256;
    const int parts = knobs["parts"];
    const int lanes = threads / parts;
    const ChunksKernel<T> kernel{.call = call,
                                 .alpha = call.alpha.as<T>(),
                                 .beta = call.beta.as<T>(),
                                 .a_step = a.ld * parts,
                                 .x_step = call.b.inc * parts,
                                 .chunks = chunks,
                                 .part_bits = __builtin_ctz(parts),
                                 .aligned = aligned};
    return gpu::launch(stream, {(chunks * a.batch + lanes - 1) / lanes, threads, 16 * threads}, kernel);
  });
}

}  // namespace batchlas::ops
