// A checked call of the solvers for tridiagonal and bidiagonal matrices.
#pragma once

#include "select/kernel.hh"

namespace batchlas::ops {

/// The order of an item is the active size of `d`.
struct Spectrum {
  AnyMatrix d;
  AnyMatrix e;
  AnyMatrix values;         ///< May be `d`.
  AnyMatrix left{};         ///< The eigenvectors, or U. Need not be given, and may be complex.
  AnyMatrix right{};        ///< V, which is given if U is.
  int32_t* info = nullptr;  ///< May be null.
  bool singular = false;    ///< The matrix is bidiagonal,
  bool lower = false;       ///< and `e` is below its diagonal.
  bool any_signs = false;   ///< The caller sets the vectors' signs, and makes those of a failed item NaN.
  /// For one bidiagonal item: packed memory that the results may overlap, and that is free until they are written.
  AnyMatrix loan{};

  BATCHLAS_INLINE DType dtype() const { return d.dtype; }
  BATCHLAS_INLINE int64_t order() const { return d.rows; }
};

/// The bytes of a `loan`, which hold two squares of an order that is padded by a tenth.
BATCHLAS_INLINE int64_t loan_bytes(int64_t order, DType dtype) {
  return 2 * (order + order / 10) * (order + order / 10) * size_of(real_type(dtype));
}

/// Divide and conquer relies on two properties of the native routes of steqr and bdsqr. They never mix the two sides of
/// a zero in `e`. If the last row is zero, its unit vector stays in the last column of U.
struct Steqr : Spectrum {};
struct Bdsqr : Spectrum {};

struct Stedc : Spectrum {};
struct Bdsdc : Spectrum {};

select::GpuKernel<Spectrum> spectrum_thread;

}  // namespace batchlas::ops
