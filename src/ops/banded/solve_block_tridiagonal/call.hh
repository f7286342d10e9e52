// A checked call of solve_block_tridiagonal, and the kernel that takes it.
#pragma once

#include "batchlas/flags.hh"
#include "select/scratch_kernel.hh"

namespace batchlas::ops {

/// Square blocks that lie evenly apart within each item.
struct Blocks {
  AnyMatrix first;
  int64_t step;

  /// Those of a matrix in which they stand side by side.
  BATCHLAS_INLINE static Blocks across(const AnyMatrix& a) { return {a.block(0, 0, a.rows, a.rows), a.rows * a.ld}; }

  BATCHLAS_INLINE Blocks transposed() const { return {first.transposed(), step}; }
  template <class T>
  BATCHLAS_INLINE T* at(int64_t item, int64_t block, int64_t row, int64_t col) const {
    return first.item<T>(item) + block * step + row * first.inc + col * first.ld;
  }
};

struct BlockTridiagonal {
  Blocks diagonal;  ///< Only their lower triangles are read.
  Blocks below;
  bool conjugated = false;  ///< The solve is with the conjugate of that matrix.
  AnyMatrix b;
  AnyMatrix x;                ///< May be `b`.
  bool keeps_failed = false;  ///< A failed item's `x` is left alone. Else it is NaN.
  int32_t* info = nullptr;    ///< May be null.

  BATCHLAS_INLINE DType dtype() const { return x.dtype; }
  BATCHLAS_INLINE int64_t side() const { return diagonal.first.rows; }
  BATCHLAS_INLINE int64_t length() const { return side() == 0 ? 0 : x.rows / side(); }
  /// Takes the upper triangles of the blocks in place of the lower ones, and `below` as the blocks above them.
  BATCHLAS_INLINE BlockTridiagonal upper() const {
    return {diagonal.transposed(), below.transposed(), !conjugated, b, x, keeps_failed, info};
  }
};

select::ScratchKernel<BlockTridiagonal> block_tridiagonal_chain;

}  // namespace batchlas::ops
