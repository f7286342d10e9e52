// Sparse operands whose element type is a run-time value.
#pragma once

#include "batchlas/any_matrix.hh"

namespace batchlas {

/// Each array is a batch of vectors. Those of integers have an `inc` of 1.
struct AnyCsr {
  int64_t rows = 0;
  int64_t cols = 0;
  AnyMatrix values{};
  AnyMatrix row_offsets{};
  AnyMatrix column_indices{};

  BATCHLAS_INLINE bool given() const { return values.given(); }
  BATCHLAS_INLINE AnyCsr items(int64_t first, int64_t count) const {
    return {rows, cols, values.items(first, count), row_offsets.items(first, count),
            column_indices.items(first, count)};
  }
};

/// A batch that is dense or sparse.
struct AnyOperator {
  AnyMatrix dense{};
  AnyCsr sparse{};

  AnyOperator() = default;
  AnyOperator(const AnyMatrix& a) : dense(a) {}
  AnyOperator(const AnyCsr& a) : sparse(a) {}

  BATCHLAS_INLINE int64_t order() const { return sparse.given() ? sparse.rows : dense.rows; }
  BATCHLAS_INLINE const AnyMatrix& entries() const { return sparse.given() ? sparse.values : dense; }
};

/// The result of `iluk_factorize`.
struct AnyIlu {
  AnyCsr lu{};  ///< With sorted columns: L without its unit diagonal, and U.
  /// Integers in five columns: where each row's diagonal entry lies; the rows in the order of the levels of the forward
  /// solve, and where each level ends; and the same two for the backward solve.
  AnyMatrix schedule{};

  BATCHLAS_INLINE bool given() const { return lu.given(); }
};

}  // namespace batchlas
