// A checked call of the ops that truncate an SVD.
//
// A result may be in range where the singular values, their reciprocals or the sums on the way are not. Such numbers
// are held with a `shift`: they stand for themselves times 2 to that power. An ordinary item's shifts are all 0.
#pragma once

#include "batchlas/any_matrix.hh"
#include "batchlas/gpu/parameter.hh"
#include "batchlas/gpu/stream.hh"

namespace batchlas::ops {

struct Truncation {
  AnyMatrix a;
  AnyMatrix b{};  ///< Given for least squares,
  AnyMatrix x{};  ///< and this unless only the rank is wanted.
  AnyMatrix values{};
  AnyMatrix residuals{};
  AnyMatrix cutoffs{};
  gpu::Parameter cutoff{};
  gpu::Parameter noise{};  ///< The relative cut-off that rounding sets, for an item that fills its slot.
  bool denoise = false;
  bool absolute = false;
  bool separate_columns = false;
  int32_t* counts = nullptr;  ///< May be null until the driver has taken scratch, as may `info`.
  int32_t* info = nullptr;
  /// After a QR factorisation: 0 for an item that it has settled, and else `whole_item`. Otherwise null.
  int32_t* pending = nullptr;
  bool masks_svd = false;  ///< The SVD itself leaves the settled items out, and not only the steps after it.

  /// As an active size, it leaves nothing out.
  static constexpr int32_t whole_item = INT32_MAX;

  BATCHLAS_INLINE DType dtype() const { return a.dtype; }
  BATCHLAS_INLINE int64_t values_of(int64_t item) const {
    return a.rows_of(item) < a.cols_of(item) ? a.rows_of(item) : a.cols_of(item);
  }
  BATCHLAS_INLINE AnyMatrix tall() const { return a.rows < a.cols ? a.transposed() : a; }
  BATCHLAS_INLINE int64_t short_side() const { return a.rows < a.cols ? a.rows : a.cols; }
  BATCHLAS_INLINE bool is_settled(int64_t item) const { return pending != nullptr && pending[item] == 0; }

  /// A view in which the settled items are empty.
  AnyMatrix only_pending(AnyMatrix matrix) const {
    if (pending != nullptr) matrix.active_rows = matrix.active_cols = pending;
    return matrix;
  }

  /// Whether the pending items are so small that one thread can finish a column of X. That takes fewer launches, and
  /// they cost less where nothing is pending.
  bool finishes_in_threads() const { return pending != nullptr && tall().rows <= 256 && short_side() <= 16; }
};

/// Settles the items of full rank, and writes each R to `triangles` if that is given.
Refusal solve_full_rank_in_teams(const gpu::Stream& stream, const Truncation& call, const AnyMatrix& triangles);

}  // namespace batchlas::ops
