// A checked gebal call.
#pragma once

#include "batchlas/any_matrix.hh"

namespace batchlas::ops {

/// The type of a general matrix's eigenvalues.
BATCHLAS_INLINE constexpr DType complex_type(DType type) {
  return real_type(type) == DType::F32 ? DType::C64 : DType::C128;
}

struct Gebal {
  AnyMatrix a;
  AnyMatrix balanced;    ///< May be `a`.
  AnyMatrix scale;       ///< Real. Need not be given.
  int32_t* permutation;  ///< `a.rows` for each item, counted from 1.
  bool permutes = true;
  bool scales = true;
  int32_t* low = nullptr;  ///< Counted from 1. This and the next two may be null.
  int32_t* high = nullptr;
  int32_t* info = nullptr;
  /// For drivers, one real number for each item. If it is given, B is divided by this power of two, which brings its
  /// largest entry to between 1 and 4. An item that is not finite then becomes zero, and its unit is NaN.
  AnyMatrix unit{};

  BATCHLAS_INLINE DType dtype() const { return a.dtype; }
  BATCHLAS_INLINE int64_t order() const { return a.rows; }
};

}  // namespace batchlas::ops
