// A slice of a product's factor in shared memory, which lies the way that the factor does in global memory. A factor's
// columns are the depth.
#pragma once

#include "batchlas/gpu/pipeline.hh"
#include "device/tile_memory.hh"

namespace batchlas::device {

/// A batch of factors, of which `Item::reaches` every entry.
template <class T>
struct FactorBatch {
  T* data;
  int64_t stride;
  int inc;
  int ld;
  bool by_rows;
  bool wide;  ///< Each line along memory is whole, and starts at a multiple of 16 bytes.
  bool conjugate;

  static FactorBatch of(const AnyMatrix& x, bool conjugate = false) {
    const bool by_rows = x.lies_by_rows();
    const AnyMatrix lines = by_rows ? x.transposed() : x;
    const bool wide =
        reinterpret_cast<uintptr_t>(x.data) % 16 == 0 && lines.inc == 1 && (lines.ld | x.stride) % Chunk<T>::size == 0;
    return {x.item<T>(0), x.stride, static_cast<int>(x.inc), static_cast<int>(x.ld), by_rows, wide, conjugate};
  }

  BATCHLAS_DEVICE Item<T> item(int64_t index) const { return {gpu::as_base(data + index * stride), inc, ld}; }
};

/// The padding lets the lanes of a tensor-core product read from different banks.
template <class T, int Side, int Depth>
class StagedFactor {
 public:
  BATCHLAS_DEVICE static constexpr int inc(bool by_rows) { return by_rows ? row_ld : 1; }
  BATCHLAS_DEVICE static constexpr int ld(bool by_rows) { return by_rows ? 1 : col_ld; }

  BATCHLAS_DEVICE T& at(bool by_rows, int row, int k) { return entries_[row * inc(by_rows) + k * ld(by_rows)]; }

  /// Each of `Threads` starts its copies of the `rows` x `depth` corner of `from`, which is a part of `factor` at a
  /// multiple of 4 rows and columns. Zeros fill the rest.
  template <int Threads>
  BATCHLAS_DEVICE void start_load(unsigned thread, const FactorBatch<T>& factor, Item<T> from, int rows, int depth) {
    if (factor.wide) return copy<Threads, Chunk<T>::size, 16>(thread, factor.by_rows, from, rows, depth);
    copy<Threads, 1, sizeof(RealOf<T>)>(thread, factor.by_rows, from, rows, depth);
  }

 private:
  static constexpr int row_ld = Depth + 4;
  static constexpr int col_ld = Side + 32 / sizeof(T);

  /// A thread takes `Width` entries at one place along memory, from every few lines, in copies of `Bytes`.
  template <int Threads, int Width, int Bytes>
  BATCHLAS_DEVICE void copy(unsigned thread, bool by_rows, Item<T> from, int rows, int depth) {
    constexpr int reach = Threads * Width;
    constexpr int parts = Width * sizeof(T) / Bytes;
    const unsigned place = thread * Width;
    const auto row = static_cast<int>(by_rows ? place / Depth : place % Side);
    const auto k = static_cast<int>(by_rows ? place % Depth : place / Side);
    const int apart = by_rows ? reach / Depth : reach / Side;
    const int lines = by_rows ? rows - row : depth - k;
    const int bytes = min(max(by_rows ? depth - k : rows - row, 0), Width) * int{sizeof(T) / parts};
    const int step = apart * (by_rows ? from.inc : from.ld);
    const int local_step = by_rows ? reach / Depth * row_ld : reach / Side * col_ld;
    const T* const source = from.from(row, k).data;
    T* const target = &at(by_rows, row, k);
    BATCHLAS_UNROLL_BY(8)
    for (int index = 0; index < Side * Depth / reach; ++index) {
      BATCHLAS_UNROLL
      for (int part = 0; part < parts; ++part) {
        gpu::start_padded_copy<Bytes>(reinterpret_cast<RealOf<T>*>(target + index * local_step) + part,
                                      reinterpret_cast<const RealOf<T>*>(source + index * step) + part,
                                      index * apart < lines ? bytes : 0);
      }
    }
  }

  alignas(16) T entries_[Side * row_ld > Depth* col_ld ? Side* row_ld : Depth* col_ld];
};

}  // namespace batchlas::device
