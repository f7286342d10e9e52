// A checked solve with the factors of potrf or getrf, and the kernels that take it.
#pragma once

#include "ops/blas/gemm/call.hh"

namespace batchlas::ops {

/// Two triangular solves, forwards and then backwards.
struct Solve {
  /// A triangular factor, which is the lower triangle of `held`.
  struct Triangle {
    AnyMatrix held;
    bool unit;
    bool conjugate;
  };

  AnyMatrix factors;
  AnyMatrix b;  ///< If not given, the identity.
  AnyMatrix x;  ///< May be `b`.
  bool cholesky = false;
  Uplo uplo = Uplo::Lower;
  Transpose trans = Transpose::NoTrans;
  const int32_t* pivots = nullptr;  ///< Of LU factors.
  int32_t first_row = 1;
  const int32_t* failed = nullptr;  ///< If not null, the factorisation's `info`.
  bool checks = false;              ///< An item fails if the diagonal has an entry that is zero or not finite.
  int32_t* info = nullptr;          ///< If not null, takes the outcome of that check, and of one for overflow.
  bool in_place = false;            ///< A failed item keeps its `b`. Else its `x` is NaN.

  BATCHLAS_INLINE DType dtype() const { return x.dtype; }
  BATCHLAS_INLINE int64_t order() const { return factors.rows; }
  BATCHLAS_INLINE bool ragged() const { return factors.ragged() || x.ragged(); }
  BATCHLAS_INLINE bool transposed() const { return cholesky ? uplo == Uplo::Upper : trans != Transpose::NoTrans; }
  /// Whether the pivots come from a caller, so that an item with a stray one must fail.
  BATCHLAS_INLINE bool checks_pivots() const { return !cholesky && failed == nullptr; }
  BATCHLAS_INLINE bool exchanges_first() const { return !cholesky && !transposed(); }
  BATCHLAS_INLINE bool exchanges_last() const { return !cholesky && transposed(); }

  BATCHLAS_INLINE Triangle first() const {
    const bool conjugate = cholesky ? transposed() : trans == Transpose::ConjTrans;
    return {transposed() ? factors.transposed() : factors, exchanges_first(), conjugate && is_complex(dtype())};
  }
  /// The transpose of the upper triangular factor, which is solved with second.
  BATCHLAS_INLINE Triangle second() const {
    const Triangle other = first();
    if (cholesky) return {other.held, false, !other.conjugate && is_complex(dtype())};
    return {other.held.transposed(), !other.unit, other.conjugate};
  }
};

struct Potrs : Solve {};
struct Getrs : Solve {};

select::GpuKernel<Solve> solve_columns, solve_resident;

template <simd::Isa>
void solve_lanes(const Solve& call, const select::Knobs& knobs);

}  // namespace batchlas::ops
