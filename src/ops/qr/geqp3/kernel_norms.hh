#pragma once

#include "batchlas/device/detail/reflector.hh"

namespace batchlas::ops::pivoted_qr {

using namespace device;

/// The norm of what is left of a column, which has been scaled by a power of two. Each step subtracts a square from it.
/// As Drmač and Bujanović (2008) show, that loses the digits of the last true sum that have cancelled. The errors of a
/// panel's rows grow alike, so at most ten bits may.
template <class R>
struct ColumnNorm {
  R square;
  R least;  ///< Below this, the square must be summed again.
  R unit;   ///< The inverse of the column's scale.

  BATCHLAS_DEVICE void set(R sum) {
    square = sum;
    least = sum > negligible_square<R>() ? sum * R(0x1p-10) : R(-Constants<R>::infinity);
  }
  BATCHLAS_DEVICE void subtract(R part) { square = square - part; }
  BATCHLAS_DEVICE bool is_stale() const { return square < least; }

  /// It orders as the unscaled norm does, whose square may be out of range. It keeps all but two of its bits.
  BATCHLAS_DEVICE int64_t key() const { return square <= 0 ? 0 : (bits_of(abs(square)) >> 2) + (bits_of(unit) >> 1); }

 private:
  BATCHLAS_DEVICE static int64_t bits_of(float x) { return int64_t{gpu::bit_cast<int32_t>(x)} << 32; }
  BATCHLAS_DEVICE static int64_t bits_of(double x) { return gpu::bit_cast<int64_t>(x); }
};

}  // namespace batchlas::ops::pivoted_qr
