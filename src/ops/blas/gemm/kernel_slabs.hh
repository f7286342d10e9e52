// The entry points of the CPU's families named `slabs`, and their limit.
#pragma once

#include "select/kernel.hh"

namespace batchlas::ops {

struct Geqrf;
struct Getrf;
struct Ormqr;
struct Potrf;
struct Trsm;

/// `a` is what a thread keeps one item of in its own scratch.
BATCHLAS_INLINE Refusal slabs_refusal(const AnyMatrix& a) {
  if (a.rows <= 16 || a.cols <= 16) return "it has at most 16 rows or columns";
  return a.rows * a.cols <= (int64_t{64} << 20) / size_of(a.dtype) ? nullptr : "an item takes more than 64 MiB";
}

template <simd::Isa>
void geqrf_slabs(const Geqrf& call, const select::Knobs& knobs);
template <simd::Isa>
void getrf_slabs(const Getrf& call, const select::Knobs& knobs);
template <simd::Isa>
void ormqr_slabs(const Ormqr& call, const select::Knobs& knobs);
template <simd::Isa>
void potrf_slabs(const Potrf& call, const select::Knobs& knobs);
template <simd::Isa>
void trsm_slabs(const Trsm& call, const select::Knobs& knobs);

}  // namespace batchlas::ops
