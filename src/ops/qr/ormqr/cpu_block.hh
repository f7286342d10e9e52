// A slab's reflectors as one block, in the UT form that ormqr.cc describes, with Yᴴ = diag(t) Vᴴ.
#pragma once

#include "ops/blas/gemm/cpu_slabs.hh"
#include "ops/qr/ormqr/kernel_reflectors.hh"

namespace batchlas::simd::BATCHLAS_ISA {

template <class T>
class ReflectorBlock {
 public:
  static constexpr int64_t width = Slabs<T>::width;
  /// The entries that a block takes beside its slab.
  static constexpr int64_t room = width * width;

  /// Block `k` of one item's `call`, whose vectors are in `slab`, and which has the k-th `room` of `spare`.
  ReflectorBlock(const ops::Ormqr& call, const AnyMatrix& slab, int64_t k, T* spare)
      : call_(call),
        first_(k * width),
        v_(slab.block(first_, 0, slab.rows - first_, min(width, call.tau.rows - first_))),
        gram_(row_major(spare + k * room, slab.dtype, v_.cols, v_.cols)) {}

  /// Overwrites the top of the vectors with their ones and zeros, and computes the triangle.
  void prepare() const {
    for (int64_t row = 0; row < v_.cols; ++row) {
      for (int64_t col = row; col < v_.cols; ++col) passes::put(v_, {row, col, 0}, make<T>(row == col ? 1 : 0));
    }
    const int64_t piece = ops::longest_sum(first_ + v_.rows, call_.tau.rows);
    for (int64_t row = 0; row < v_.rows; row += piece) {
      const AnyMatrix part = v_.block(row, 0, min(piece, v_.rows - row), v_.cols);
      multiply({.a = part.transposed(),
                .b = part,
                .c = gram_,
                .out = gram_,
                .alpha = {1},
                .beta = {row == 0 ? 0.0 : 1.0},
                .conjugate_a = is_complex_v<T> && !call_.conjugate,
                .conjugate_b = call_.conjugate});
    }
    weigh(gram_);
  }

  void apply(const AnyMatrix& slab) const {
    alignas(64) T entries[room];
    const AnyMatrix c = rows_from(slab, first_);
    const AnyMatrix w = row_major(entries, c.dtype, v_.cols, c.cols);
    multiply({.a = v_.transposed(),
              .b = c,
              .c = w,
              .out = w,
              .alpha = {1},
              .conjugate_a = is_complex_v<T> && !call_.conjugate});
    weigh(w);
    solve({.a = gram_, .b = w, .x = w, .alpha = {1}, .upper = !call_.adjoint, .unit = true});
    multiply({.a = v_, .b = w, .c = c, .out = c, .alpha = {-1}, .beta = {1}, .conjugate_a = call_.conjugate});
  }

 private:
  /// Multiplies each row by its t.
  void weigh(const AnyMatrix& x) const {
    for (int64_t row = 0; row < x.rows; ++row) {
      const T t = conj_if(call_.conjugate != call_.adjoint, passes::get<T>(call_.tau, {first_ + row, 0, 0}));
      T* const entries = gpu::address<T>(x, {row, 0, 0});
      for (int64_t col = 0; col < x.cols; ++col) entries[col] = entries[col] * t;
    }
  }

  const ops::Ormqr& call_;
  int64_t first_;
  AnyMatrix v_;
  AnyMatrix gram_;
};

}  // namespace batchlas::simd::BATCHLAS_ISA
