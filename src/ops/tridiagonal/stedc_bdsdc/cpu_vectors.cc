// A vector that deflation leaves alone is only copied, so the product of a merge needs just the other rows and columns
// of its weights.
#include "ops/blas/gemm/cpu_slabs.hh"
#include "ops/tridiagonal/stedc_bdsdc/kernel_merge.hh"

namespace batchlas::simd::BATCHLAS_ISA {
namespace {

/// out = weights vectors, for the components and the old vectors of one half of a merge.
template <class R>
class HalfMerge {
 public:
  static constexpr int64_t integers_per_value = 3;

  HalfMerge(const ops::MergeVectors& call, int64_t merge, int side)
      : size_(call.level.size()),
        half_(size_ / 2),
        offset_(side * half_),
        weights_(call.weights.active(merge).block(0, offset_, size_, half_)),
        vectors_(call.halves.active(2 * merge + side)),
        out_(call.out.active(merge).block(0, offset_, size_, half_)) {}

  void in_full() const { multiply({.a = weights_, .b = vectors_, .c = out_, .out = out_, .alpha = {1}}); }

  void compactly(const ops::Entry<R>* entries, int32_t* room) const {
    // The origin of a new vector is a row of the product, or `zero`, or below that the old vectors in turn.
    int32_t* const origins = room;
    int32_t* const ranks = room + size_;
    int32_t* const sources = ranks + size_;
    for (int i = 0; i < half_; ++i) sources[i] = 0;
    for (int i = 0; i < size_; ++i) {
      const ops::Entry<R>& entry = entries[i];
      const int source = entry.source - offset_;
      const bool own = source >= 0 && source < half_;
      const bool alone = entry.slot == ops::Entry<R>::alone;
      origins[entry.rank] = alone ? (own ? zero - 1 - source : zero) : 0;
      if (own && !alone) sources[source] = 1;
    }
    int rows = 0;
    int depth = 0;
    for (int rank = 0; rank < size_; ++rank) {
      if (origins[rank] == 0) ranks[origins[rank] = rows++] = rank;
    }
    for (int source = 0; source < half_; ++source) {
      if (sources[source] != 0) sources[depth++] = source;
    }
    // Each entry moves to a lower address, so none is overwritten before it is read.
    R* const weights = weights_.item<R>(0);
    for (int64_t j = 0; j < depth; ++j) {
      for (int i = 0; i < rows; ++i) weights[i + j * rows] = weights[ranks[i] + sources[j] * weights_.ld];
    }
    const AnyMatrix compact = AnyMatrix::packed(weights, out_.dtype, rows, depth, 1);
    const Loop loop{(half_ + band - 1) / band, band * (2 * size_ + int64_t{rows} * depth / vector_width<R>),
                    band * (rows + depth) * sizeof(R)};
    for_each_range(loop, [&](int64_t begin, int64_t end, void* scratch) {
      for (int64_t step = begin; step < end; ++step)
        write_band(compact, sources, origins, step * band, static_cast<R*>(scratch));
    });
  }

 private:
  static constexpr int64_t band = 64;
  static constexpr int32_t zero = -1;

  void write_band(const AnyMatrix& weights, const int32_t* sources, const int32_t* origins, int64_t first,
                  R* scratch) const {
    const int64_t cols = min(band, half_ - first);
    const AnyMatrix old = vectors_.block(0, first, half_, cols);
    const AnyMatrix used = AnyMatrix::packed(scratch, out_.dtype, weights.cols, cols, 1);
    const AnyMatrix product = AnyMatrix::packed(scratch + used.stride, out_.dtype, weights.rows, cols, 1);
    move({.from = old, .to = used, .origins = sources});
    multiply({.a = weights, .b = used, .c = product, .out = product, .alpha = {1}});
    const R nothing = 0;
    for (int64_t col = 0; col < cols; col += passes::strip) {
      const int64_t count = min<int64_t>(passes::strip, cols - col);
      for (int rank = 0; rank < size_; ++rank) {
        const int32_t origin = origins[rank];
        const int64_t step = origin == zero ? 0 : (origin >= 0 ? product.ld : old.ld);
        const R* const row = origin >= 0 ? product.item<R>(0) + origin : old.item<R>(0) + (zero - 1 - origin);
        const R* const from = origin == zero ? &nothing : row + col * step;
        R* const to = gpu::address<R>(out_, {rank, first + col, 0});
        for (int64_t j = 0; j < count; ++j) to[j * out_.ld] = from[j * step];
      }
    }
  }

  int size_;
  int half_;
  int offset_;
  AnyMatrix weights_;
  AnyMatrix vectors_;
  AnyMatrix out_;
};

template <class R>
void merge_all(const ops::MergeVectors& call) {
  const int64_t size = call.level.size();
  const Loop loop{2 * call.out.batch, size * size * size / 4 / vector_width<R>,
                  HalfMerge<R>::integers_per_value * size * sizeof(int32_t)};
  for_each_range(loop, [&](int64_t begin, int64_t end, void* scratch) {
    for (int64_t step = begin; step < end; ++step) {
      const int64_t merge = step / 2;
      const HalfMerge<R> half(call, merge, static_cast<int>(step % 2));
      if (call.level.is_compact(merge)) {
        half.compactly(call.level.list<ops::Entry<R>>(call.level.entries, merge), static_cast<int32_t*>(scratch));
      } else {
        half.in_full();
      }
    }
  });
}

}  // namespace
}  // namespace batchlas::simd::BATCHLAS_ISA

template <>
void batchlas::ops::merge_vectors_on_cpu<batchlas::simd::Isa::BATCHLAS_ISA>(const MergeVectors& call) {
  using simd::BATCHLAS_ISA::merge_all;
  call.out.dtype == DType::F32 ? merge_all<float>(call) : merge_all<double>(call);
}
