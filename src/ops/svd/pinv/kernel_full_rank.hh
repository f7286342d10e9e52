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

/// The 2-norm below which the computed R has full rank, if `inverse` is at least that of its computed inverse. The
/// least singular value of A is then at least 1 / `inverse`, less one rounding level for the factorisation and one for
/// the inversion. A third covers `denoise`. A graded item is left to the SVD, which finds its small values more
/// accurately.
template <class R>
BATCHLAS_DEVICE R norm_limit(const Truncation& call, int64_t item, R inverse) {
  constexpr R graded = sizeof(R) == 4 ? 0x1p13 : 0x1p24;
  const R given = call.cutoffs.given() ? *call.cutoffs.item<R>(item) : call.cutoff.as<R>();
  // A cut-off that is NaN stays so, and fails every comparison.
  const R cutoff = given < 0 ? 0 : given;
  const R noise = 3 * call.noise.as<R>();
  const R condition = call.absolute ? (1 - cutoff * inverse) / noise : 1 / (cutoff + noise);
  const R most = graded * static_cast<R>(gpu::max<int64_t>(call.short_side(), 16)) / 16;
  return (condition > most ? most : condition) / inverse;
}

/// `largest` is at least the 2-norm of the computed R.
template <class R>
BATCHLAS_DEVICE bool proves_full_rank(const Truncation& call, int64_t item, R largest, R inverse) {
  return is_moderate(largest) && largest < norm_limit(call, item, inverse);
}

/// The SVD replaces the rank and the status of a pending item.
BATCHLAS_DEVICE void record_proof(const Truncation& call, int64_t item, bool proven) {
  call.pending[item] = proven ? 0 : Truncation::whole_item;
  call.counts[item] = static_cast<int32_t>(call.short_side());
  call.info[item] = 0;
}

/// By Frobenius norms, and then for the pending items by the status of the Cholesky factorisation of `ShiftGram`.
struct ProveRanks {
  static constexpr const char* name = "prove ranks";

  Truncation call;
  AnyMatrix factor;
  AnyMatrix inverse;
  const int32_t* indefinite = nullptr;

  BATCHLAS_INLINE AnyMatrix extent() const { return passes::each_item(factor); }

  template <class R>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    const R largest = *factor.item<R>(at.item);
    const R reciprocal = *inverse.item<R>(at.item);
    if (indefinite == nullptr) return record_proof(call, at.item, proves_full_rank(call, at.item, largest, reciprocal));
    if (!call.is_settled(at.item))
      record_proof(call, at.item, is_moderate(largest) && is_moderate(reciprocal) && indefinite[at.item] == 0);
  }
};

/// Adds the square of the limit on the norm of R to the diagonal of −Rᴴ R. The sum is positive definite only if the
/// norm is below that limit.
struct ShiftGram {
  static constexpr const char* name = "shift Gram matrix";

  Truncation call;
  AnyMatrix gram;
  AnyMatrix inverse_gram;  ///< The Frobenius norm of the Gram matrix of the inverse.

  BATCHLAS_INLINE AnyMatrix extent() const { return gram.block(0, 0, gram.rows, 1); }

  template <class T>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    using R = gpu::RealOf<T>;
    if (call.is_settled(at.item)) return;
    const R limit = norm_limit(call, at.item, device::SquareRoot<R>(*inverse_gram.item<R>(at.item)).root);
    // The margin is for the rounding of the product and of its factorisation.
    const R margin = 1 - static_cast<R>(gpu::max<int64_t>(call.short_side(), 1024)) * 16 * gpu::Constants<R>::epsilon;
    at.col = at.row;
    const R diagonal = gpu::real(passes::get<T>(gram, at));
    passes::put(gram, at, gpu::make<T>(is_moderate(limit) ? limit * limit * margin + diagonal : -1));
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
