// Passes that turn the `info` of an op into LAPACK's, for which only an exact zero pivot is a failure.
#pragma once

#include "passes/pass.hh"

namespace batchlas::linalg {

/// After `getrf`: a code that is not 0 becomes the first zero of U's diagonal, counted from 1, or 0.
struct FindZeroPivot {
  static constexpr const char* name = "find zero pivot";

  AnyMatrix factors;
  int32_t* info;

  BATCHLAS_INLINE AnyMatrix extent() const { return passes::each_item(factors); }

  template <class T>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    if (info[at.item] == 0) return;
    int64_t code = 0;
    for (int64_t k = gpu::min(factors.rows, factors.cols); k-- > 0;) {
      if (device::size1(passes::get<T>(factors, {k, k, at.item})) == 0) code = k + 1;
    }
    info[at.item] = static_cast<int32_t>(code);
  }
};

/// After `inv`: clears the code of an item that is not finite, or whose inverse is out of range. All threads that write
/// do so with the same value.
struct KeepSingular {
  static constexpr const char* name = "keep singular";

  AnyMatrix a;
  int32_t* info;

  BATCHLAS_INLINE AnyMatrix extent() const { return passes::each_row(a, a.rows); }

  template <class T>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    const int32_t code = info[at.item];
    if (code == 0) return;
    bool singular = code > 0;
    for (at.col = 0; at.col < a.cols; ++at.col) singular &= passes::is_finite(passes::get<T>(a, at));
    if (!singular) info[at.item] = 0;
  }
};

}  // namespace batchlas::linalg
