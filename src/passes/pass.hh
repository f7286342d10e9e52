// A pass is a driver's small step between two ops, written once for the CPU and the GPU:
//
//   struct Clear {
//     static constexpr const char* name = "clear";
//     AnyMatrix a;
//     BATCHLAS_INLINE AnyMatrix extent() const { return a; }
//     template <class T> BATCHLAS_DEVICE void run(Place at) const;
//   };
//
// `run` is called for each item and row of the extent, and each `strip`-th column, in any order.
#pragma once

#include "batchlas/device/detail/scaling.hh"
#include "batchlas/gpu/entries.hh"
#include "batchlas/gpu/stream.hh"

namespace batchlas::passes {

using gpu::Place;

inline constexpr int strip = 8;

/// The extent of a pass that is called once for each row.
BATCHLAS_INLINE AnyMatrix each_row(const AnyMatrix& a, int64_t rows) {
  return AnyMatrix::packed(nullptr, a.dtype, rows, 1, a.batch);
}
BATCHLAS_INLINE AnyMatrix each_item(const AnyMatrix& a) { return each_row(a, 1); }

BATCHLAS_INLINE int64_t strips(const AnyMatrix& extent) { return (extent.cols + strip - 1) / strip; }

template <class T>
BATCHLAS_DEVICE T get(const AnyMatrix& a, Place at) {
  return gpu::load(gpu::address<T>(a, at));
}

template <class T>
BATCHLAS_DEVICE void put(const AnyMatrix& a, Place at, T value) {
  gpu::store(gpu::address<T>(a, at), value);
}

template <class T>
BATCHLAS_DEVICE bool is_finite(T x) {
  return gpu::real(x) * 0 + gpu::imag(x) * 0 == 0;
}

/// A GPU file instantiates this for each pass, from passes/gpu.hh.
template <class Pass>
void run_on_gpu(const gpu::Stream& stream, const Pass& pass);

}  // namespace batchlas::passes
