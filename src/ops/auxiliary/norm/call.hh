// A checked norm call, and the kernels that take it.
#pragma once

#include "batchlas/flags.hh"
#include "select/kernel.hh"

namespace batchlas::ops {

struct NormOf {
  AnyMatrix a;
  AnyMatrix norms;
  Norm kind;  ///< Never `Inf`, which is `One` of the transpose.

  BATCHLAS_INLINE DType dtype() const { return a.dtype; }
  BATCHLAS_INLINE int64_t order() const { return a.rows > a.cols ? a.rows : a.cols; }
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
