// A checked call of the ops that truncate an SVD.
//
// A result may be in range where the singular values, their reciprocals or the sums on the way are not. Such numbers
// are held with a `shift`: they stand for themselves times 2 to that power. An ordinary item's shifts are all 0.
#pragma once

#include "batchlas/any_matrix.hh"

namespace batchlas::ops {

struct Truncation {
  AnyMatrix a;
  AnyMatrix b{};  ///< Given for least squares,
  AnyMatrix x{};  ///< and this unless only the rank is wanted.
  AnyMatrix values{};
  AnyMatrix residuals{};
  AnyMatrix cutoffs{};
  double cutoff = 0;
  double noise = 0;  ///< The relative cut-off that rounding sets, for an item that fills its slot.
  bool denoise = false;
  bool absolute = false;
  int32_t* counts = nullptr;  ///< May be null until the driver has taken scratch, as may `info`.
  int32_t* info = nullptr;

  BATCHLAS_INLINE DType dtype() const { return a.dtype; }
  BATCHLAS_INLINE int64_t values_of(int64_t item) const {
    return a.rows_of(item) < a.cols_of(item) ? a.rows_of(item) : a.cols_of(item);
  }
};

}  // namespace batchlas::ops
