// A checked trsyl call.
#pragma once

#include "batchlas/any_matrix.hh"
#include "batchlas/flags.hh"

namespace batchlas::ops {

/// The positive codes of `info` in equations and functions that rest on Schur forms.
inline constexpr int32_t singular_code = 1;
inline constexpr int32_t not_real_code = 2;
inline constexpr int32_t no_schur_form_code = 3;

struct Trsyl {
  AnyMatrix a;
  AnyMatrix b;
  AnyMatrix c;
  AnyMatrix x;  ///< May be `c`. Its active sizes are the orders of A and B.
  Transpose trans_a = Transpose::NoTrans;
  Transpose trans_b = Transpose::NoTrans;
  int sign = 1;
  bool discrete = false;
  int32_t* info = nullptr;  ///< May be null.
  /// For a driver: the `info` of the calls that made A and B. They need not be given.
  AnyMatrix codes_a{};
  AnyMatrix codes_b{};

  BATCHLAS_INLINE DType dtype() const { return x.dtype; }
};

}  // namespace batchlas::ops
