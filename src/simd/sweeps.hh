// The QL and QR iterations in lanes, and what they share: better shifts, and the product of the vectors with their
// rotations.
#pragma once

#include "batchlas/device/detail/rotation.hh"
#include "simd/tile.hh"
#include "simd/twin.hh"

namespace batchlas::simd::BATCHLAS_ISA {

/// Rotates columns p and q.
template <class P, class S>
BATCHLAS_INLINE void rotate_columns(Tile<P> z, int rows, int p, int q, Rotation<S> rotation) {
  for (int i = 0; i < rows; ++i) {
    P x = z(i, p);
    P y = z(i, q);
    rotation.apply(x, y);
    z(i, p) = x;
    z(i, q) = y;
  }
}

/// A step of Halley's method from a shift towards an eigenvalue of a whole unsplit block. Its function is the last
/// pivot of the shifted block, where the elimination ends in the corner that converges. Two such steps from Wilkinson's
/// shift save over a third of the sweeps, and cost far less where there are vectors to rotate.
template <class R>
class BetterShift {
 public:
  static constexpr int steps = 2;
  /// Only Wilkinson's shift is sure to converge, so a value that has had this many sweeps goes on with that.
  static constexpr int patience = 4;

  /// `diagonal` is in the block's far corner.
  BATCHLAS_INLINE BetterShift(R shift, R diagonal) : shift_(shift), pivot_(diagonal - shift) {}

  /// Takes the next diagonal entry, and the entry that joins it to the one before.
  template <class Mask>
  BATCHLAS_INLINE void see(Mask inside, R diagonal, R joint) {
    const R inverse = reciprocal(pivot_);
    const R square = joint * joint;
    const R ratio = slope_ * inverse;
    pivot_ = select(inside, (diagonal - shift_) - square * inverse, pivot_);
    curvature_ = select(inside, square * inverse * (ratio * ratio + curvature_ * inverse), curvature_);
    slope_ = select(inside, R(1) + square * inverse * ratio, slope_);
  }

  /// The shift stays as it is unless the step is `wanted`, finite, and shorter than the corner's `joint`.
  template <class Mask>
  BATCHLAS_INLINE R shift(Mask wanted, R joint) const {
    const R step = pivot_ * slope_ * reciprocal(slope_ * slope_ + pivot_ * curvature_);
    return select(wanted & (abs(step) < abs(joint)), shift_ + step, shift_);
  }

 private:
  R shift_;
  R pivot_;
  R slope_{1};     ///< Minus the pivot's derivative,
  R curvature_{};  ///< and minus half of its second.
};

/// Counts, in each lane, the sweeps since the row that converges last changed.
template <class R>
class Attempts {
 public:
  /// Notes a sweep, and returns the lanes in which it may have a `BetterShift`.
  BATCHLAS_INLINE auto next(R row) {
    count_ = select(row == row_, count_ + R(1), R(0));
    row_ = row;
    return count_ < R(BetterShift<R>::patience);
  }

 private:
  R row_{-1};
  R count_{};
};

/// The vectors of one or two groups, and the rotations that they are yet to take. A few rows at a time go through
/// several sweeps in the L1 cache, and the column that two rotations share stays in registers.
template <class R>
class RotatedVectors {
 public:
  /// The packs of scratch that it takes for `n` columns.
  BATCHLAS_INLINE static int64_t size(int n) { return capacity_for(n) * sizeof(Rotation<Twin<R>>) / sizeof(R); }

  BATCHLAS_INLINE RotatedVectors(R* scratch, int n)
      : begin_(reinterpret_cast<Rotation<Twin<R>>*>(scratch)), next_(begin_), end_(begin_ + capacity_for(n)) {}

  /// Takes the column-major vectors of the next group. A complex row counts as two real ones.
  template <class P>
  BATCHLAS_INLINE void take(Tile<P> z, int rows) {
    tiles_[groups_++] = {reinterpret_cast<R*>(z.data), 1, z.ld * parts<P>};
    rows_ = rows * parts<P>;
  }

  BATCHLAS_INLINE bool wanted() const { return rows_ > 0; }

  /// Gives the room for a sweep from column `first` to column `last`, in either direction. Its rotations each take the
  /// column that the sweep has reached, and then the next.
  BATCHLAS_INLINE Rotation<Twin<R>>* add_sweep(int first, int last) {
    const int count = max(last - first, first - last);
    if (!wanted()) return begin_;
    if (count_ == most_sweeps || end_ - next_ < count) finish();
    sweeps_[count_++] = {first, last};
    return (next_ += count) - count;
  }

  [[gnu::noinline, gnu::flatten]] void finish() {
    for (int group = 0; group < groups_; ++group) {
      int row = 0;
      for (; rows_ - row >= together; row += together) rotate<together>(group, row);
      for_constants<together - 1>([&]<int Last>(Constant<Last>) {
        if (rows_ - row == Last + 1) rotate<Last + 1>(group, row);
      });
    }
    next_ = begin_;
    count_ = 0;
  }

 private:
  static constexpr int together = 8;
  static constexpr int most_sweeps = 16;

  struct Sweep {
    int first;
    int last;
  };

  BATCHLAS_INLINE static int64_t capacity_for(int n) { return 4 * int64_t{n}; }

  template <int Rows>
  BATCHLAS_INLINE void rotate(int group, int row) const {
    const Tile<R> z = tiles_[group];
    const Rotation<Twin<R>>* next = begin_;
    for (const Sweep* sweep = sweeps_; sweep < sweeps_ + count_; ++sweep) {
      const int64_t step = sweep->first < sweep->last ? z.ld : -z.ld;
      R* column = z.data + row + sweep->first * z.ld;
      R* const end = z.data + row + sweep->last * z.ld;
      R carried[Rows];
      BATCHLAS_STRAIGHT
      for (int i = 0; i < Rows; ++i) carried[i] = column[i];
      for (; column != end; column += step, ++next) {
        const Rotation<R> rotation{next->c.of[group], next->s.of[group]};
        BATCHLAS_STRAIGHT
        for (int i = 0; i < Rows; ++i) {
          R entry = column[step + i];
          rotation.apply(carried[i], entry);
          column[i] = carried[i];
          carried[i] = entry;
        }
      }
      BATCHLAS_STRAIGHT
      for (int i = 0; i < Rows; ++i) column[i] = carried[i];
    }
  }

  Rotation<Twin<R>>* begin_;
  Rotation<Twin<R>>* next_;
  Rotation<Twin<R>>* end_;
  Tile<R> tiles_[2]{};
  int groups_ = 0;
  int rows_ = 0;
  Sweep sweeps_[most_sweeps]{};
  int count_ = 0;
};

/// Turns `d` into the eigenvalues of a scaled tridiagonal matrix, in no order, and multiplies `vectors` by its
/// eigenvectors. The signs of their zeros depend on the other lanes. Returns 0 in each lane that has converged.
template <class P>
Twin<P> ql_iteration(Twin<P>* d, Twin<P>* e, int n, RotatedVectors<P>& vectors);

/// The same for the singular values of an upper bidiagonal matrix, which get any signs. The last of `e` must be 0.
template <class P>
Twin<P> qr_iteration(Twin<P>* d, Twin<P>* e, int n, RotatedVectors<P>& left, RotatedVectors<P>& right);

}  // namespace batchlas::simd::BATCHLAS_ISA
