// The kernels that keep an item on chip from the input to the results, and the call of geev or gees that they take.
#pragma once

#include "select/scratch_kernel.hh"

namespace batchlas::ops {

/// Any result may be left out, but `z` needs `t`.
struct OnChip {
  AnyMatrix a;
  AnyMatrix w;
  AnyMatrix t{};
  AnyMatrix z{};
  AnyMatrix left{};
  AnyMatrix right{};
  bool permutes = true;
  bool scales = false;
  int32_t* count = nullptr;  ///< Takes zeros.
  int32_t* info = nullptr;

  BATCHLAS_INLINE DType dtype() const { return a.dtype; }
  BATCHLAS_INLINE int64_t order() const { return a.rows; }
  BATCHLAS_INLINE bool has_eigenvectors() const { return left.given() || right.given(); }
  BATCHLAS_INLINE bool accumulates() const { return z.given() || has_eigenvectors(); }
};

select::GpuKernel<OnChip> general_thread;
select::GpuKernel<OnChip> general_team;
select::ScratchKernel<OnChip> general_block;

template <simd::Isa>
void general_lanes(const OnChip& call, const select::Knobs& knobs);

}  // namespace batchlas::ops
