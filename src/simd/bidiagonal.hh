// The singular value decomposition of a tile: Householder reduction to a real bidiagonal matrix, and the QR iteration.
// As in ql.hh, every lane takes the very steps that it would take alone, on its own last unsplit block.
#pragma once

#include "batchlas/device/detail/reflector.hh"
#include "device/bidiagonal_step.hh"
#include "device/sum.hh"
#include "simd/householder.hh"
#include "simd/ql.hh"

namespace batchlas::simd::BATCHLAS_ISA {

/// Clears the first column of `a` below its top, where the reflector is left, and sets `beta` and `tau`.
template <class P>
BATCHLAS_INLINE void clear_column(Tile<P> a, int rows, int cols, RealOf<P>& beta, P& tau) {
  Sum<RealOf<P>> tail;
  for (int i = 1; i < rows; ++i) tail.add(norm(a(i, 0)));
  const Reflector<P> reflector(a(0, 0), tail.total());
  for (int i = 1; i < rows; ++i) a(i, 0) = a(i, 0) * reflector.scale;
  beta = reflector.beta;
  tau = reflector.tau;
  reflect(a, conj(tau), a.from(0, 1), rows, cols - 1);
}

/// Reduces a tall, scaled tile to L B Wᵀ. The reflectors of L are left in its columns and `taus`, and those of W in its
/// rows and the `cols` taus that follow.
template <class P>
BATCHLAS_INLINE void bidiagonalize(Tile<P> a, int rows, int cols, RealOf<P>* d, RealOf<P>* e, P* taus) {
  e[cols - 1] = RealOf<P>(0);
  for (int k = 0; k < cols; ++k) {
    clear_column(a.from(k, k), rows - k, cols - k, d[k], taus[k]);
    if (k + 1 < cols) clear_column(a.from(k, k + 1).transposed(), cols - k - 1, rows - k, e[k], taus[cols + k]);
  }
}

/// Writes to `q` the first `cols` columns of the product of the `count` reflectors in `v`, which may be `q`.
template <class P>
BATCHLAS_INLINE void form_product(Tile<P> v, const P* taus, int count, Tile<P> q, int rows, int cols) {
  const P one = make<P>(RealOf<P>(1));
  for (int k = cols - 1; k >= 0; --k) {
    const P tau = k < count ? taus[k] : P{};
    if (k < count) reflect(v.from(k, k), tau, q.from(k, k + 1), rows - k, cols - k - 1);
    for (int i = 0; i < k; ++i) q(i, k) = P{};
    q(k, k) = one - tau;
    for (int i = k + 1; i < rows; ++i) q(i, k) = k < count ? -(tau * v(i, k)) : P{};
  }
}

template <class P>
struct SingularVectors {
  Tile<P> left;
  int left_rows;  ///< 0 if they are not wanted, as is `right_rows`.
  Tile<P> right;
  int right_rows;
};

template <class P>
class QrIteration {
 public:
  using R = RealOf<P>;

  BATCHLAS_INLINE QrIteration(R* d, R* e, int n, SingularVectors<P> vectors) : d_(d), e_(e), n_(n), vectors_(vectors) {
    for (int i = 0; i < n; ++i) floor_ = max(floor_, max(abs(d[i]), abs(e[i])));
    floor_ = floor_ * R(Constants<R>::epsilon / 2);
  }

  /// Leaves the singular values in `d`, with any signs and in no order. Returns the lanes that have not converged.
  BATCHLAS_INLINE MaskOf<P> run() {
    for (int last = n_ - 1, sweep = 0;; ++sweep) {
      const Block block = last_block(last);
      const MaskOf<P> working = block.top < block.bottom;
      if (!any(working) || sweep == 30 * n_) return working;
      while (!any(block.bottom == R(last))) --last;
      chase(ShiftedQrStep<R>(block.corner, block.last), block, working & !block.singular, last);
      chase(ZeroShiftQrStep<R>(), block, working & block.singular, last);
    }
  }

 private:
  /// Each lane's unsplit block. A lane that has none has `top` = `bottom` = 0.
  struct Block {
    R top{};
    R bottom{};
    BidiagonalRow<R> corner{R(1), R(1)};
    R last{1};
    MaskOf<P> singular{};  ///< It has a zero on its diagonal.
  };

  /// Finds each lane's last unsplit block, and sets the negligible entries to zero.
  BATCHLAS_INLINE Block last_block(int last) const {
    Block block;
    R row{};
    R start{};
    d_[0] = select(abs(d_[0]) <= floor_, R(0), d_[0]);
    MaskOf<P> singular{};
    for (int i = 0; i < last; ++i) {
      d_[i + 1] = select(abs(d_[i + 1]) <= floor_, R(0), d_[i + 1]);
      const auto split = splits_above(floor_, d_[i], e_[i], d_[i + 1]);
      e_[i] = select(split, R(0), e_[i]);
      row = row + R(1);
      singular = (!split) & (singular | (d_[i] == R(0)) | (d_[i + 1] == R(0)));
      block = {select(split, block.top, start),
               select(split, block.bottom, row),
               {select(split, block.corner.d, d_[i]), select(split, block.corner.e, e_[i])},
               select(split, block.last, d_[i + 1]),
               singular | (split & block.singular)};
      start = select(split, row, start);
    }
    return block;
  }

  template <class Step>
  BATCHLAS_INLINE void chase(Step step, const Block& block, MaskOf<P> wanted, int last) const {
    if (!any(wanted)) return;
    int first = 0;
    while (!any(wanted & (block.top == R(first)))) ++first;
    R row(first);
    Rotation<R> left{};
    Rotation<R> right{};
    for (int i = first; i < last; ++i) {
      const auto inside = wanted & (row >= block.top) & (row < block.bottom);
      const auto begins = row == block.top;
      const auto done = step.advance(inside, begins, {d_[i], e_[i]}, {d_[i + 1], e_[i + 1]});
      d_[i] = select(inside, done.d, d_[i]);
      if (i > first) e_[i - 1] = select(inside & !begins, done.e, e_[i - 1]);
      row = row + R(1);
      const auto ends = inside & (row == block.bottom);
      const auto end = step.finish(d_[i + 1]);
      d_[i + 1] = select(ends, end.d, d_[i + 1]);
      e_[i] = select(ends, end.e, e_[i]);
      // The vectors take the previous rotation here, which hides the latency of this rotation's square roots.
      if (i > first) rotate(i - 1, left, right);
      left = step.left;
      right = step.right;
    }
    rotate(last - 1, left, right);
  }

  BATCHLAS_INLINE void rotate(int col, Rotation<R> left, Rotation<R> right) const {
    rotate_columns(vectors_.left, vectors_.left_rows, col, col + 1, left);
    rotate_columns(vectors_.right, vectors_.right_rows, col, col + 1, right);
  }

  R* d_;
  R* e_;
  int n_;
  SingularVectors<P> vectors_;
  R floor_{};
};

}  // namespace batchlas::simd::BATCHLAS_ISA
