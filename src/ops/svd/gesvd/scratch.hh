// For callers that split a batch to keep their workspace within its bound.
#pragma once

#include "batchlas/any_matrix.hh"

namespace batchlas::ops {

/// About the most that gesvd's drivers take for the thin vectors of an item with the sides m ≥ k: a copy of the item,
/// the vectors, a triangle and its copy, and four padded real squares for divide and conquer.
inline int64_t svd_scratch_bytes(int64_t m, int64_t k, DType dtype) {
  return (2 * m + (m > k ? 3 : 1) * k) * k * size_of(dtype) + 13 * k * k * size_of(real_type(dtype)) / 2;
}

}  // namespace batchlas::ops
