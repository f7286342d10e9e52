// A checked expm call, and the kernels that take it.
#pragma once

#include "select/kernel.hh"

namespace batchlas::ops {

struct Expm {
  AnyMatrix a;
  AnyMatrix x;              ///< It has the active sizes of `a`. A driver may pass `a` itself.
  int32_t* info = nullptr;  ///< May be null.

  BATCHLAS_INLINE DType dtype() const { return a.dtype; }
  BATCHLAS_INLINE int64_t order() const { return a.rows; }

  /// `count` items from `first` on.
  BATCHLAS_INLINE Expm items(int64_t first, int64_t count) const {
    return {a.items(first, count), x.items(first, count), info == nullptr ? nullptr : info + first};
  }
  /// The same call, or that for the transposes if it has the columns of A along memory.
  BATCHLAS_INLINE Expm by_columns() const {
    return a.lies_by_rows() ? Expm{a.transposed(), x.transposed(), info} : *this;
  }
};

/// The matrices that an exponential works in.
inline constexpr int expm_matrices = 5;

select::GpuKernel<Expm> expm_thread, expm_team, expm_block;

template <simd::Isa>
void expm_lanes(const Expm& call, const select::Knobs& knobs);

template <simd::Isa>
void expm_items(const Expm& call, const select::Knobs& knobs);
/// The same, in `expm_room` bytes for each item. If `room` is null, each thread has its own.
template <simd::Isa>
void expm_in_room(const Expm& call, void* room);

/// The entries from one of its matrices to the next. An odd number of cache lines keeps them in different sets.
BATCHLAS_INLINE int64_t expm_step(const Expm& call) {
  const int64_t line = 64 / size_of(call.dtype());
  return ((call.order() * call.order() + line - 1) / line | 1) * line;
}
BATCHLAS_INLINE int64_t expm_room(const Expm& call) {
  return (expm_matrices * expm_step(call) + (call.order() + 15) / 16 * 16) * size_of(call.dtype());
}

}  // namespace batchlas::ops
