// A checked call of hetrf, hetrs or hesv, or of one of their symmetric forms, and the kernels that take it.
#pragma once

#include "select/kernel.hh"

namespace batchlas::ops {

/// An upper triangle is the lower one of the matrix with its rows and columns in reverse order. Kernels number an
/// item's rows in that order.
struct Ldl {
  AnyMatrix a;                ///< If ragged, it has the same active rows and columns.
  AnyMatrix factors{};        ///< Takes them, if it is given. It may be `a`.
  AnyMatrix b{};              ///< Not given to a call that only factorises.
  AnyMatrix x{};              ///< May be `b`.
  int32_t* pivots = nullptr;  ///< May be null in a call that factorises.
  bool upper = false;
  bool hermitian = false;  ///< Only complex items are.
  bool bounded = true;
  bool factorises = true;   ///< If not, `a` and `pivots` hold the factors, and `info` is what their factorisation gave.
  bool in_place = false;    ///< A failed item keeps its `b`. Else its `x` is NaN.
  int32_t* info = nullptr;  ///< These three may be null.
  int32_t* positive = nullptr;
  int32_t* negative = nullptr;

  BATCHLAS_INLINE DType dtype() const { return a.dtype; }
  BATCHLAS_INLINE int64_t order() const { return a.rows; }
};

struct Hetrf : Ldl {};
struct Hetrs : Ldl {};
struct Hesv : Ldl {};

select::GpuKernel<Ldl> ldl_rows;

template <simd::Isa>
void ldl_lanes(const Ldl& call, const select::Knobs& knobs);
template <simd::Isa>
void ldl_columns(const Ldl& call, const select::Knobs& knobs);

}  // namespace batchlas::ops
