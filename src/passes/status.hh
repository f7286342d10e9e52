// Passes that work out `info`.
#pragma once

#include "passes/pass.hh"

namespace batchlas::passes {

/// The `info` of a factorisation from those of its halves.
struct MergeInfo {
  static constexpr const char* name = "merge info";

  AnyMatrix factors;
  const int32_t* first;
  const int32_t* second;  ///< May be null.
  int32_t split;          ///< The steps of the first half.
  int32_t* info;

  BATCHLAS_INLINE AnyMatrix extent() const { return each_item(factors); }

  template <class T>
  BATCHLAS_DEVICE void run(Place at) const {
    int32_t code = first[at.item];
    if (code == 0 && second != nullptr && second[at.item] != 0) code = split + second[at.item];
    // In an item with no rows left for the second half, what is not finite has reached only its last row.
    const int64_t rows = factors.rows_of(at.item);
    const int64_t cols = rows > 0 && rows <= split && code == 0 ? factors.cols_of(at.item) : 0;
    for (int64_t col = split; col < cols; ++col) {
      if (!is_finite(get<T>(factors, {rows - 1, col, at.item}))) code = static_cast<int32_t>(rows);
    }
    info[at.item] = code;
  }
};

/// The first column, from 1, that has no diagonal entry or one that is zero or not finite; or 0.
struct CheckDiagonal {
  static constexpr const char* name = "check diagonal";

  AnyMatrix factor;
  int32_t* info;

  BATCHLAS_INLINE AnyMatrix extent() const { return each_item(factor); }

  template <class T>
  BATCHLAS_DEVICE void run(Place at) const {
    const int64_t cols = factor.cols_of(at.item);
    const int64_t steps = gpu::min(factor.rows_of(at.item), cols);
    int64_t code = steps < cols ? steps + 1 : 0;
    BATCHLAS_UNROLL_BY(4)
    for (int64_t k = steps - 1; k >= 0; --k) {
      const T value = get<T>(factor, {k, k, at.item});
      if (!is_finite(value) || device::size1(value) == 0) code = k + 1;
    }
    info[at.item] = static_cast<int32_t>(code);
  }
};

}  // namespace batchlas::passes
