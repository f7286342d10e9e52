// A checked norm call, and the kernels that take it.
#pragma once

#include "batchlas/flags.hh"
#include "device/norms.hh"
#include "select/kernel.hh"

namespace batchlas::ops {

struct NormOf {
  AnyMatrix a;
  AnyMatrix norms;
  Norm kind;  ///< Never `Inf`, which is `One` of the transpose.

  BATCHLAS_INLINE DType dtype() const { return a.dtype; }
  BATCHLAS_INLINE int64_t order() const { return a.rows > a.cols ? a.rows : a.cols; }
};

/// What a thread or a SIMD lane has seen of some entries, for a norm of this kind. `R` is real.
template <class R, Norm Kind>
struct PartialNorm {
  R value{};

  template <class T>
  BATCHLAS_DEVICE void see(T x) {
    join({device::modulus(x)});
  }
  /// With other entries of the same column.
  BATCHLAS_DEVICE void join(PartialNorm other) {
    value = Kind == Norm::One ? value + other.value : device::larger(value, other.value);
  }
  /// With other whole columns.
  BATCHLAS_DEVICE void join_columns(PartialNorm other) { value = device::larger(value, other.value); }
  BATCHLAS_DEVICE R norm() const { return value; }
};

template <class R>
struct PartialNorm<R, Norm::Frobenius> {
  device::SquareSum<R> squares;

  template <class T>
  BATCHLAS_DEVICE void see(T x) {
    squares.see(x);
  }
  BATCHLAS_DEVICE void join(PartialNorm other) { squares = squares + other.squares; }
  BATCHLAS_DEVICE void join_columns(PartialNorm other) { join(other); }
  BATCHLAS_DEVICE R norm() const { return squares.root(); }
};

template <Norm Kind>
struct NormKind {};

/// Calls `function(NormKind<kind>{})`.
template <class Function>
auto with_kind(Norm kind, const Function& function) {
  if (kind == Norm::Frobenius) return function(NormKind<Norm::Frobenius>{});
  return kind == Norm::One ? function(NormKind<Norm::One>{}) : function(NormKind<Norm::Max>{});
}

select::GpuKernel<NormOf> norm_group;

template <simd::Isa>
void norm_vectors(const NormOf& call, const select::Knobs& knobs);
template <simd::Isa>
void norm_lanes(const NormOf& call, const select::Knobs& knobs);

}  // namespace batchlas::ops
