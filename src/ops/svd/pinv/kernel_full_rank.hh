// The proof that an item has full rank, and the passes that apply it. An item without one is pending, and takes the
// SVD.
#pragma once

#include "ops/svd/pinv/call.hh"
#include "passes/pass.hh"

namespace batchlas::ops {

/// Whether squares and quotients of two such sizes are far from the limits of the type. NaN is not.
template <class R>
BATCHLAS_DEVICE bool is_moderate(R size) {
  return size >= 1 / gpu::Constants<R>::headroom && size <= gpu::Constants<R>::headroom;
}

/// `largest` is at least the 2-norm of the computed R, and `inverse` at least that of its computed inverse. The least
/// singular value of A is then at least 1 / `inverse`, less one rounding level for the factorisation and one for the
/// inversion. A third covers `denoise`. A graded item is left to the SVD, which finds its small values more accurately.
template <class R>
BATCHLAS_DEVICE bool proves_full_rank(const Truncation& call, int64_t item, R largest, R inverse) {
  constexpr R graded = sizeof(R) == 4 ? 0x1p13 : 0x1p24;
  const auto cutoff = static_cast<R>(call.cutoffs.given() ? *call.cutoffs.item<R>(item) : call.cutoff);
  const R condition = largest * inverse;
  // A cut-off that is NaN stays so, and fails the comparison.
  const R dropped = (cutoff < 0 ? 0 : cutoff) * (call.absolute ? inverse : condition);
  return is_moderate(largest) && dropped + 3 * static_cast<R>(call.noise) * condition < 1 &&
         16 * condition <= graded * static_cast<R>(gpu::max<int64_t>(call.short_side(), 16));
}

/// The SVD replaces the rank and the status of a pending item.
BATCHLAS_DEVICE void record_proof(const Truncation& call, int64_t item, bool proven) {
  call.pending[item] = proven ? 0 : Truncation::whole_item;
  call.counts[item] = static_cast<int32_t>(call.short_side());
  call.info[item] = 0;
}

/// Upper bounds on the 2-norms of a batch.
struct NormBounds {
  AnyMatrix frobenius;
  AnyMatrix of_gram{};  ///< The Frobenius norm of Xᴴ X, if it is given. Its root is the closer bound.

  template <class R>
  BATCHLAS_DEVICE R of(int64_t item) const {
    const R norm = *frobenius.item<R>(item);
    return of_gram.given() && is_moderate(norm) ? device::SquareRoot<R>(*of_gram.item<R>(item)).root : norm;
  }
};

/// With the norms of the Gram matrices, it tries the pending items again.
struct ProveRanks {
  static constexpr const char* name = "prove ranks";

  Truncation call;
  NormBounds factor;
  NormBounds inverse;

  BATCHLAS_INLINE AnyMatrix extent() const { return passes::each_item(factor.frobenius); }

  template <class R>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    if (factor.of_gram.given() && call.is_settled(at.item)) return;
    record_proof(call, at.item, proves_full_rank(call, at.item, factor.of<R>(at.item), inverse.of<R>(at.item)));
  }
};

/// Writes the residuals, and makes an item pending if a column of its B is not finite, or is near the type's limits.
/// Separate columns must not affect each other, so they have been scaled instead.
struct CheckSides {
  static constexpr const char* name = "check sides";

  Truncation call;
  AnyMatrix inside;   ///< For each column of each item, the norm of its part in the range of A,
  AnyMatrix outside;  ///< and of the rest if A is tall.
  AnyMatrix sizes;    ///< Of separate columns: each one's norm before it was scaled, which gives way to the unit of X.

  BATCHLAS_INLINE AnyMatrix extent() const {
    return AnyMatrix::packed(nullptr, inside.dtype, call.b.cols, 1, call.b.batch);
  }

  template <class R>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    const int64_t index = at.item * call.b.cols + at.row;
    const R residual = outside.given() ? *outside.item<R>(index) : 0;
    const R size = *inside.item<R>(index) + residual;
    const R unit = sizes.given() ? device::UnitScale<R>(*sizes.item<R>(index)).inverse + size * 0 : 1;
    if (call.residuals.given()) passes::put(call.residuals, at, gpu::norm(residual * unit));
    if (sizes.given()) {
      *sizes.item<R>(index) = unit;
    } else if (size != 0 && !is_moderate(size)) {
      call.pending[at.item] = Truncation::whole_item;
    }
  }
};

struct MultiplyColumns {
  static constexpr const char* name = "multiply columns";

  AnyMatrix x;
  AnyMatrix units;  ///< A real number for each column of each item.

  BATCHLAS_INLINE AnyMatrix extent() const { return x; }

  template <class T>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    for (const int64_t end = gpu::min(x.cols, at.col + passes::strip); at.col < end; ++at.col)
      passes::put(x, at, passes::get<T>(x, at) * *units.item<gpu::RealOf<T>>(at.item * x.cols + at.col));
  }
};

}  // namespace batchlas::ops
