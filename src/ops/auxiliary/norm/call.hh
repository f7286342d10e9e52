// A checked norm call, and the kernels that take it.
#pragma once

#include "batchlas/flags.hh"
#include "batchlas/gpu/entries.hh"
#include "select/kernel.hh"

namespace batchlas::ops {

struct NormOf {
  AnyMatrix a;
  AnyMatrix norms;
  Norm kind;  ///< Never `Inf`, which is `One` of the transpose.

  /// Takes `Inf` too, and turns `a` so that its columns lie along memory where that leaves the norm the same.
  static NormOf any_kind(const AnyMatrix& a, const AnyMatrix& norms, Norm kind) {
    const bool turn = kind == Norm::Inf || (kind != Norm::One && a.lies_by_rows());
    return {.a = turn ? a.transposed() : a, .norms = norms, .kind = kind == Norm::Inf ? Norm::One : kind};
  }

  BATCHLAS_INLINE DType dtype() const { return a.dtype; }
  BATCHLAS_INLINE int64_t order() const { return a.rows > a.cols ? a.rows : a.cols; }
};

/// Deals the entries of each column of `a` out to the rows of `norms`, which take the norms of their shares.
struct NormsOfShares : NormOf {
  int lanes;  ///< The GPU threads of a share: 1, or 32 for a long column.
};

/// The same entries as one column, if they lie evenly in memory.
BATCHLAS_INLINE AnyMatrix flattened(const AnyMatrix& a) {
  const bool even = !a.ragged() && !a.empty() && gpu::columns_adjoin(a);
  return even ? AnyMatrix{a.data, a.dtype, a.rows * a.cols, 1, a.batch, a.inc, 0, a.stride} : a;
}

template <Norm Kind>
struct NormKind {};

/// Calls `function(NormKind<kind>{})`.
template <class Function>
auto with_kind(Norm kind, const Function& function) {
  if (kind == Norm::Frobenius) return function(NormKind<Norm::Frobenius>{});
  return kind == Norm::One ? function(NormKind<Norm::One>{}) : function(NormKind<Norm::Max>{});
}

select::GpuKernel<NormOf> norm_group;
void norm_shares_on_gpu(const gpu::Stream& stream, const NormsOfShares& call);

template <simd::Isa>
void norm_vectors(const NormOf& call, const select::Knobs& knobs);
template <simd::Isa>
void norm_lanes(const NormOf& call, const select::Knobs& knobs);
template <simd::Isa>
void norm_shares_on_cpu(const NormsOfShares& call, const select::Knobs& knobs);

}  // namespace batchlas::ops
