// One step of the QR iteration on an unsplit block of a scaled upper bidiagonal matrix, where e[i] joins d[i] and
// d[i + 1]. `R` is a real scalar or a pack, and a step is the identity wherever it is not `wanted`.
//
// Each `advance` takes the old entries of rows i and i + 1, downwards, and gives the new d[i] and e[i − 1]. `left` and
// `right` then apply to columns i and i + 1 of U and V. `finish` gives the last d, and the e above it.
#pragma once

#include "batchlas/device/detail/rotation.hh"

namespace batchlas::device {

template <class R>
struct BidiagonalRow {
  R d;
  R e;
};

/// Whether the off-diagonal entry `e` is negligible. The test is also relative to its diagonal neighbours, which may
/// outgrow the largest given entry, so that rounding would swallow a shift of the size of `floor`. Between equal
/// singular values, a step's rounding can keep `e` at up to 2ε of them for ever.
template <class R>
BATCHLAS_DEVICE auto splits_above(R floor, R a, R e, R b) {
  return abs(e) <= max(floor, R(3 * Constants<R>::epsilon) * min(abs(a), abs(b)));
}

/// The rotation that takes (f, g) to (`length`, 0).
template <class R, class Mask>
BATCHLAS_DEVICE Rotation<R> clearing(Mask wanted, R f, R g, R& length) {
  const R square = f * f + g * g;
  const auto needed = wanted & (g != R(0)) & (square > negligible_square<R>());
  const R inverse = rsqrt(select(needed, square, R(1)));
  const R c = f * inverse;
  const R s = g * inverse;
  // The rounding of a square root is biased near a power of two. Without this correction, a cluster of singular values
  // there would accumulate the bias in every sweep.
  const R short_by = R(0.5) * (R(1) - c * c - s * s);
  const Rotation<R> turn{select(needed, c + c * short_by, R(1)), select(needed, -(s + s * short_by), R(0))};
  length = select(needed, turn.c * f - turn.s * g, f);
  return turn;
}

/// The shifted QR step of Golub and Kahan (1965), with Wilkinson's shift from the block's last two rows.
template <class R>
class ShiftedQrStep {
 public:
  Rotation<R> left{};
  Rotation<R> right{};
  R shift;

  BATCHLAS_DEVICE ShiftedQrStep(BidiagonalRow<R> corner, R last)
      : shift(wilkinson_shift(last * last, corner.e * last, corner.d * corner.d + corner.e * corner.e)) {}

  template <class Mask>
  BATCHLAS_DEVICE BidiagonalRow<R> advance(Mask wanted, Mask first, BidiagonalRow<R> row, BidiagonalRow<R> next) {
    BidiagonalRow<R> done;
    R diagonal = select(first, row.d, diagonal_);
    R beside = select(first, row.e, beside_);
    right = clearing(wanted, select(first, row.d * row.d - shift, f_), select(first, row.d * row.e, g_), done.e);
    R bulge{};
    right.apply(diagonal, beside);
    right.apply(bulge, next.d);
    left = clearing(wanted, diagonal, bulge, done.d);
    left.apply(beside, next.d);
    g_ = R(0);
    left.apply(g_, next.e);
    f_ = beside;
    diagonal_ = next.d;
    beside_ = next.e;
    return done;
  }

  BATCHLAS_DEVICE BidiagonalRow<R> finish(R /*last*/) const { return {diagonal_, f_}; }

 private:
  R f_{};
  R g_{};
  R diagonal_{};
  R beside_{};
};

/// The zero-shift QR step of Demmel and Kahan (1990), which deflates a zero on the diagonal.
template <class R>
struct ZeroShiftQrStep {
  Rotation<R> left{R(1), R(0)};
  Rotation<R> right{R(1), R(0)};

  template <class Mask>
  BATCHLAS_DEVICE BidiagonalRow<R> advance(Mask wanted, Mask /*first*/, BidiagonalRow<R> row, BidiagonalRow<R> next) {
    BidiagonalRow<R> done;
    R length;
    right = clearing(wanted, row.d * right.c, row.e, length);
    done.e = -left.s * length;
    left = clearing(wanted, left.c * length, -right.s * next.d, done.d);
    return done;
  }

  BATCHLAS_DEVICE BidiagonalRow<R> finish(R last) const {
    return {left.c * (last * right.c), -left.s * (last * right.c)};
  }
};

}  // namespace batchlas::device
