// The passes that truncate an SVD, and that finish a result made from it.
#pragma once

#include "ops/svd/pinv/kernel_rank.hh"
#include "passes/spectra.hh"

namespace batchlas::ops {

/// What gesvd found. Items that share their A have the batch stride 0.
struct SingularValues {
  AnyMatrix values;
  AnyMatrix shifts;
  AnyMatrix codes;

  BATCHLAS_DEVICE int shift(int64_t item) const { return values.rows > 0 ? *shifts.item<int32_t>(item) : 0; }
  BATCHLAS_DEVICE int32_t code(int64_t item) const { return values.rows > 0 ? *codes.item<int32_t>(item) : 0; }
};

/// The shift of a column of B that is not finite.
inline constexpr int32_t not_finite = INT32_MIN;

/// Finds the rank. For the pseudoinverse it then turns the values into the divisors of U's columns.
struct Truncate {
  static constexpr const char* name = "truncate";

  Truncation call;
  SingularValues found;
  int32_t* shifts = nullptr;  ///< Of the pseudoinverse.

  BATCHLAS_INLINE AnyMatrix extent() const { return passes::each_item(found.values); }

  template <class R>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    if (call.is_settled(at.item)) return;
    const int own = truncate(call, at.item, found.values.item<R>(at.item), found.shift(at.item), found.code(at.item),
                             shifts != nullptr);
    if (shifts != nullptr) shifts[at.item] = own;
  }
};

/// X is V (U / s)ᴴ, for the pending ones among small items. A thread takes one column.
struct InvertPending {
  static constexpr const char* name = "invert pending";

  Truncation call;
  AnyMatrix divisors;
  AnyMatrix u;
  AnyMatrix v;  ///< The transpose of Vh.

  BATCHLAS_INLINE AnyMatrix extent() const { return passes::each_row(call.x, call.x.cols); }

  template <class T>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    using passes::get;
    if (call.is_settled(at.item)) return;
    for (int64_t row = 0; row < call.x.rows; ++row) {
      T sum{};
      for (int64_t k = 0; k < u.cols; ++k) {
        const T weight = device::quotient(get<T>(u, {at.row, k, at.item}), divisors.item<gpu::RealOf<T>>(at.item)[k]);
        sum = gpu::add_product(sum, get<T>(v, {row, k, at.item}), weight);
      }
      passes::put(call.x, {row, at.row, at.item}, gpu::conj(sum));
    }
  }
};

/// Takes the shifts out of X, and gives a failed item NaN.
struct UnscaleSolution {
  static constexpr const char* name = "conclude";

  Truncation call;
  const int32_t* shifts;

  BATCHLAS_INLINE AnyMatrix extent() const { return passes::each_row(call.x, call.separate_columns ? call.x.cols : 1); }

  template <class T>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    using R = gpu::RealOf<T>;
    if (call.separate_columns) return unscale_column<T>(at.item, at.row);
    // Each column of a solution has its own shift, and a pseudoinverse has one.
    const int64_t count = call.is_settled(at.item) ? 0 : (call.b.given() ? call.x.cols : 1);
    const int64_t width = call.b.given() ? 1 : call.x.cols;
    int32_t code = call.info[at.item];
    for (int64_t k = 0; k < gpu::min(count, call.x.cols_of(at.item)); ++k) {
      const int32_t shift = shifts[at.item * count + k];
      if (shift == not_finite) code = -1;
      if (shift == 0 || code != 0) continue;
      replace<T>(call.x.block(0, k, call.x.rows, width), at.item, [&](T value) {
        value = device::shifted(value, shift);
        if (!passes::is_finite(value)) code = device::out_of_range;
        return value;
      });
    }
    if (code == 0) return;
    call.info[at.item] = code;
    call.counts[at.item] = 0;
    constexpr R nan = gpu::Constants<R>::nan;
    replace<T>(call.x, at.item, [](T) { return gpu::make<T>(nan, nan); });
    if (call.values.given())
      replace<R>(call.values.block(0, 0, call.values_of(at.item), 1), at.item, [](R) { return nan; });
    replace<R>(call.residuals, at.item, [](R) { return nan; });
  }

 private:
  template <class T>
  BATCHLAS_DEVICE void unscale_column(int64_t item, int64_t col) const {
    if (col >= call.x.cols_of(item)) return;
    constexpr auto nan = gpu::Constants<gpu::RealOf<T>>::nan;
    const int32_t shift = call.is_settled(item) ? 0 : shifts[item * call.x.cols + col];
    const bool failed = shift == not_finite || call.info[item] != 0;
    if (shift == 0 && !failed) return;
    replace<T>(call.x.block(0, col, call.x.rows, 1), item,
               [&](T value) { return failed ? gpu::make<T>(nan, nan) : device::shifted(value, shift); });
  }

  template <class T, class Function>
  BATCHLAS_DEVICE static void replace(const AnyMatrix& a, int64_t item, const Function& function) {
    for (passes::Place at{0, 0, item}; at.col < a.cols_of(item); ++at.col) {
      for (at.row = 0; at.row < a.rows_of(item); ++at.row) passes::put(a, at, function(passes::get<T>(a, at)));
    }
  }
};

}  // namespace batchlas::ops
