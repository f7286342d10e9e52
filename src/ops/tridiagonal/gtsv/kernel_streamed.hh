// The passes that factorise and solve a tridiagonal system in global memory.
#pragma once

#include "device/tridiagonal_lu.hh"
#include "ops/tridiagonal/gtsv/call.hh"
#include "passes/pass.hh"

namespace batchlas::ops {

/// One column of one item, where it lies.
template <class T>
struct StridedVector {
  T* data;
  int64_t inc;

  BATCHLAS_DEVICE StridedVector(const AnyMatrix& a, int64_t item, int64_t col = 0)
      : data(gpu::address<T>(a, {0, col, item})), inc(a.inc) {}

  BATCHLAS_DEVICE T get(int64_t k) const { return gpu::load(data + k * inc); }
  BATCHLAS_DEVICE void set(int64_t k, T value) const { gpu::store(data + k * inc, value); }
};

/// `factors` has a column for each of its vectors.
template <class T>
BATCHLAS_DEVICE device::TridiagonalLu<T, StridedVector<T>> lu_in(const AnyMatrix& factors, int64_t item) {
  return {{factors, item, 0}, {factors, item, 1}, {factors, item, 2}, {factors, item, 3}, {factors, item, 4}};
}

/// `call.info` is not null.
struct FactorTridiagonal {
  static constexpr const char* name = "factor tridiagonal";

  Gtsv call;
  AnyMatrix factors;

  BATCHLAS_INLINE AnyMatrix extent() const { return passes::each_item(call.d); }

  template <class T>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    int64_t failure = 0;
    const auto check = [&](int64_t k, bool sound) { failure = failure == 0 && !sound ? k + 1 : failure; };
    const auto diagonal = [&](const AnyMatrix& a) { return StridedVector<T>(a, at.item); };
    if (const int64_t n = call.d.rows_of(at.item); n > 0)
      lu_in<T>(factors, at.item).factorise(diagonal(call.dl), diagonal(call.d), diagonal(call.du), n, check);
    call.info[at.item] = static_cast<int32_t>(failure);
  }
};

struct SolveTridiagonal {
  static constexpr const char* name = "solve tridiagonal";

  Gtsv call;
  AnyMatrix factors;

  BATCHLAS_INLINE AnyMatrix extent() const { return passes::each_row(call.x, call.x.cols); }

  template <class T>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    const int64_t n = call.d.rows_of(at.item);
    if (n == 0 || at.row >= call.x.cols_of(at.item)) return;
    const StridedVector<T> x(call.x, at.item, at.row);
    // Another column may be reporting an overflow.
    if (call.info[at.item] <= 0) {
      const bool overflowed = lu_in<T>(factors, at.item).solve(StridedVector<T>(call.b, at.item, at.row), x, n);
      if (overflowed) call.info[at.item] = device::out_of_range;
      return;
    }
    const auto nan = gpu::Constants<gpu::RealOf<T>>::nan;
    for (int64_t k = 0; !call.in_place && k < n; ++k) x.set(k, gpu::make<T>(nan, nan));
  }
};

}  // namespace batchlas::ops
