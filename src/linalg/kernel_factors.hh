// The passes around an LU factorisation whose factors a user gets apart.
#pragma once

#include "ops/lu/getrs/kernel_checks.hh"

namespace batchlas::linalg {

/// A zero pivot hides from `info` whatever is not finite after it. All threads that find that write the same code.
struct CheckBeyondZeroPivots {
  static constexpr const char* name = "check beyond zero pivots";

  AnyMatrix factors;
  int32_t* info;

  BATCHLAS_INLINE AnyMatrix extent() const { return passes::each_row(factors, factors.cols); }

  template <class T>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    if (info[at.item] > 0 && !ops::columns_are_finite<T>(factors, at.item, at.row, 1)) info[at.item] = -1;
  }
};

/// Clears the positive codes, which a zero pivot gives.
struct ForgiveZeroPivots {
  static constexpr const char* name = "forgive zero pivots";

  AnyMatrix factors;  ///< Only its type and its batch count.
  int32_t* info;

  BATCHLAS_INLINE AnyMatrix extent() const { return passes::each_item(factors); }

  template <class T>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    if (info[at.item] > 0) info[at.item] = 0;
  }
};

/// Writes one of the three factors. A triangular one is NaN throughout if the item has failed.
struct UnpackFactor {
  static constexpr const char* name = "unpack factor";
  enum class Which : uint8_t { Lower, Upper, Exchanges };

  AnyMatrix factors;
  AnyMatrix to;
  Which which;
  int diagonal = 1;                  ///< Of the lower factor.
  const int32_t* origins = nullptr;  ///< As in a `Move`.

  /// The threads lie along the rows of the result, which lie along memory.
  BATCHLAS_INLINE AnyMatrix extent() const { return to.transposed(); }

  /// Of the factor of an item.
  BATCHLAS_INLINE passes::Place end_of(int64_t item) const {
    const int64_t rows = factors.rows_of(item);
    const int64_t cols = factors.cols_of(item);
    const int64_t steps = rows < cols ? rows : cols;
    return {which == Which::Upper ? steps : rows, which == Which::Lower ? steps : (which == Which::Upper ? cols : rows),
            item};
  }
  BATCHLAS_INLINE int64_t origin(int64_t row, int64_t item) const {
    return origins == nullptr ? row : origins[item * to.rows + row];
  }

  /// What stands where the packed factors have the other one.
  template <class T>
  BATCHLAS_DEVICE T zero_of(int64_t item) const {
    return which == Which::Exchanges || passes::is_finite(passes::get<T>(factors, {0, 0, item}))
               ? T{}
               : passes::get<T>(factors, {0, 0, item});
  }

  template <class T>
  BATCHLAS_DEVICE void run(passes::Place line) const {
    const passes::Place end = end_of(line.item);
    passes::Place at{line.col, line.row, line.item};
    if (at.col >= end.col || at.row >= end.row) return;
    const T zero = zero_of<T>(at.item);
    for (; at.row < gpu::min(end.row, line.col + passes::strip); ++at.row) {
      const int64_t row = origin(at.row, at.item);
      const bool is_stored = which != Which::Exchanges && (row > at.col) == (which == Which::Lower);
      passes::put(to, at,
                  is_stored ? passes::get<T>(factors, {row, at.col, at.item})
                            : zero + gpu::make<T>(row == at.col ? diagonal : 0));
    }
  }
};

}  // namespace batchlas::linalg
