// What prepares reflectors for products by blocks.
#pragma once

#include "ops/qr/ormqr/call.hh"
#include "passes/pass.hh"

namespace batchlas::ops {

/// The most rows that one product sums for a block's Gram matrix. Constant reflectors, as from a matrix of ones, give
/// equal terms that all round the same way. The loss of orthogonality in Q then grows with the length of the sums, and
/// with the number of reflectors relative to the order.
BATCHLAS_INLINE int64_t longest_sum(int64_t order, int64_t count) {
  const int64_t least = count > 256 ? 2 : 1;
  return 32 * (order / (2 * count) > least ? order / (2 * count) : least);
}

/// Writes the reflectors out as V, and as Y = V diag(conj(t)), where t are the factors of the product that is wanted.
struct ExpandReflectors {
  static constexpr const char* name = "expand reflectors";

  Ormqr call;
  AnyMatrix vectors;
  AnyMatrix weighted;

  BATCHLAS_INLINE AnyMatrix extent() const { return vectors; }

  template <class T>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    using passes::get, passes::put;
    if (at.row >= vectors.rows_of(at.item)) return;
    const int64_t end = gpu::min(vectors.cols_of(at.item), at.col + passes::strip);
    const int64_t count = gpu::min(call.tau.rows_of(at.item), vectors.rows_of(at.item));
    BATCHLAS_UNROLL_BY(4)
    for (; at.col < end; ++at.col) {
      const bool stored = at.row > at.col && at.col < count;
      const T entry =
          stored ? gpu::conj_if(call.conjugate, get<T>(call.v, at)) : gpu::make<T>(at.row == at.col ? 1 : 0);
      const T tau = at.col < count ? get<T>(call.tau, {at.col, 0, at.item}) : T{};
      put(vectors, at, entry);
      put(weighted, at, entry * gpu::conj_if(call.conjugate == call.adjoint, tau));
    }
  }
};

}  // namespace batchlas::ops
