// A checked geqp3 call, and the kernels that take it.
#pragma once

#include "select/kernel.hh"

namespace batchlas::ops {

struct Geqp3 {
  AnyMatrix a;
  AnyMatrix out;  ///< May be `a`.
  AnyMatrix tau;  ///< Has no active sizes.
  int32_t* permutation = nullptr;
  int32_t first_col = 1;

  BATCHLAS_INLINE DType dtype() const { return a.dtype; }
  BATCHLAS_INLINE int64_t order() const { return a.rows > a.cols ? a.rows : a.cols; }
};

/// The most columns that `geqp3_columns` takes.
inline constexpr int most_pivoted_columns = 256;

select::GpuKernel<Geqp3> geqp3_registers;

template <simd::Isa>
void geqp3_lanes(const Geqp3& call, const select::Knobs& knobs);
template <simd::Isa>
void geqp3_columns(const Geqp3& call, const select::Knobs& knobs);

}  // namespace batchlas::ops
