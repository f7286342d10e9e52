// The checks around a solve with factors.
#pragma once

#include "device/overflow.hh"
#include "passes/fill_with_nan.hh"

namespace batchlas::ops {

/// The `info` of an item whose pivots no factorisation gives.
inline constexpr int32_t bad_pivot = -3;

/// Whether step `k` names a row before its own or beyond the last.
BATCHLAS_INLINE bool is_bad_pivot(int32_t k, int32_t pivot, int32_t first_row, int32_t rows) {
  return static_cast<uint32_t>(pivot) - static_cast<uint32_t>(first_row + k) >= static_cast<uint32_t>(rows - k);
}

/// Of the active part of `count` columns from `first` on. An operand that is not given counts as finite.
template <class T>
BATCHLAS_DEVICE bool columns_are_finite(const AnyMatrix& a, int64_t item, int64_t first, int64_t count) {
  const int64_t rows = a.rows_of(item);
  BATCHLAS_ROLLED
  for (int64_t col = first; a.given() && col < gpu::min(first + count, a.cols_of(item)); ++col) {
    BATCHLAS_ROLLED
    for (int64_t row = 0; row < rows; ++row) {
      if (!passes::is_finite(passes::get<T>(a, {row, col, item}))) return false;
    }
  }
  return true;
}

/// Fails each sound item that has a finite right-hand side whose solution is not finite.
struct CheckSolution {
  static constexpr const char* name = "check solution";

  AnyMatrix b;
  AnyMatrix x;  ///< Its first row is enough if that was solved last, as whatever is not finite reaches it.
  int32_t* info;
  AnyMatrix factors{};  ///< If given, an item whose factors are not finite does not fail either.

  BATCHLAS_INLINE AnyMatrix extent() const { return passes::each_row(x, x.cols); }

  template <class T>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    if (columns_are_finite<T>(x, at.item, at.row, 1) || info[at.item] != 0) return;
    if (columns_are_finite<T>(b, at.item, at.row, 1) && columns_are_finite<T>(factors, at.item, 0, factors.cols))
      info[at.item] = device::out_of_range;
  }
};

/// Makes the solution of each item with a stray pivot NaN.
struct FailBadPivots {
  static constexpr const char* name = "spoil strays";

  AnyMatrix factors;  ///< Only its sizes count.
  const int32_t* pivots;
  int32_t first_row;
  AnyMatrix x;
  int32_t* info;  ///< May be null.

  BATCHLAS_INLINE AnyMatrix extent() const { return passes::each_item(x); }

  template <class T>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    const auto n = static_cast<int32_t>(factors.rows_of(at.item));
    const int32_t* const own = pivots + at.item * factors.rows;
    bool stray = false;
    BATCHLAS_UNROLL_BY(8)
    for (int32_t k = 0; k < n; ++k) stray |= is_bad_pivot(k, own[k], first_row, n);
    if (!stray) return;
    if (info != nullptr) info[at.item] = bad_pivot;
    passes::fill_with_nan<T>(x, at.item);
  }
};

/// Goes before a kernel in which several blocks share an item, so that each need only report a failure.
struct ClearInfo {
  static constexpr const char* name = "clear info";

  AnyMatrix x;  ///< Only its type and its batch count.
  int32_t* info;

  BATCHLAS_INLINE AnyMatrix extent() const { return passes::each_item(x); }

  template <class T>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    info[at.item] = 0;
  }
};

}  // namespace batchlas::ops

extern template void batchlas::passes::run_on_gpu(const gpu::Stream&, const ops::ClearInfo&);
