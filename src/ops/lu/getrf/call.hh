// A checked getrf call, and the kernels that take it.
#pragma once

#include "batchlas/flags.hh"
#include "select/kernel.hh"

namespace batchlas::ops {

struct Getrf {
  AnyMatrix a;
  AnyMatrix out;  ///< May be `a`.
  int32_t* pivots = nullptr;
  int32_t* info = nullptr;  ///< May be null.
  bool fill = false;
  bool from_zero = false;
  /// A square item also fails if a multiplier that matters underflows. That is for factors that a user gets.
  bool checks_range = false;

  BATCHLAS_INLINE DType dtype() const { return a.dtype; }
  BATCHLAS_INLINE int64_t order() const { return a.rows > a.cols ? a.rows : a.cols; }
};

select::GpuKernel<Getrf> getrf_thread;
select::GpuKernel<Getrf> getrf_team;
select::GpuKernel<Getrf> getrf_block;
select::GpuKernel<Getrf> getrf_panel;
select::GpuKernel<Getrf> getrf_streamed;
select::GpuKernel<Getrf> getrf_resident;

template <simd::Isa>
void getrf_lanes(const Getrf& call, const select::Knobs& knobs);
template <simd::Isa>
void getrf_columns(const Getrf& call, const select::Knobs& knobs);

}  // namespace batchlas::ops
