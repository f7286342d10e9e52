// The pass that moves matrices of their own sizes and places to the slots of a batch, or back.
#pragma once

#include "passes/pass.hh"

namespace batchlas::linalg {

/// One matrix. Entry (i, j) is `data[i * inc + j * ld]`.
struct Piece {
  void* data;
  int32_t rows;
  int32_t cols;
  int64_t inc;
  int64_t ld;
};

/// Piece b goes with the top left corner of item b. The slots are row-major, and their padding is left alone.
struct MovePieces {
  static constexpr const char* name = "move pieces";

  const Piece* pieces;
  AnyMatrix slots;
  bool gathers;

  /// Neighbouring threads take neighbouring columns. A copy does no arithmetic, so integers pass as floats.
  BATCHLAS_INLINE AnyMatrix extent() const {
    const DType dtype = slots.dtype == DType::I32 ? DType::F32 : slots.dtype;
    return AnyMatrix::packed(nullptr, dtype, slots.cols, slots.rows, slots.batch);
  }

  template <class T>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    const Piece piece = pieces[at.item];
    const int64_t count = at.row < piece.cols ? piece.rows - at.col : 0;
    if (count <= 0) return;
    T* const own = static_cast<T*>(piece.data) + at.col * piece.inc + at.row * piece.ld;
    T* const slot = gpu::address<T>(slots, {at.col, at.row, at.item});
    T values[passes::strip];
    BATCHLAS_UNROLL
    for (int k = 0; k < passes::strip; ++k)
      values[k] = k < count ? gpu::load(gathers ? own + k * piece.inc : slot + k * slots.inc) : T{};
    BATCHLAS_UNROLL
    for (int k = 0; k < passes::strip; ++k) {
      if (k < count) gpu::store(gathers ? slot + k * slots.inc : own + k * piece.inc, values[k]);
    }
  }
};

}  // namespace batchlas::linalg
