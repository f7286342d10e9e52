// The running value of a norm, which the CPU and the GPU share.
#pragma once

#include "batchlas/flags.hh"
#include "device/norms.hh"

namespace batchlas::ops {

/// A norm of this kind over the entries that one thread or SIMD lane has read so far. `R` is real.
template <class R, Norm Kind>
struct PartialNorm {
  R value{};

  template <class T>
  BATCHLAS_DEVICE void see(T x) {
    join({device::modulus(x)});
  }
  /// Merges the result for other entries of the same column.
  BATCHLAS_DEVICE void join(PartialNorm other) {
    value = Kind == Norm::One ? value + other.value : device::larger(value, other.value);
  }
  /// Merges the result for other whole columns.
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

}  // namespace batchlas::ops
