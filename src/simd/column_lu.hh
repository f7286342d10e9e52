#pragma once

#include "simd/column_blocks.hh"

namespace batchlas::simd::BATCHLAS_ISA {

/// Finds the first largest entry in the runs that it sees, where NaN counts as infinity.
template <class P>
class LargestEntry {
 public:
  using R = RealOf<P>;
  using Rows = typename MaskOf<P>::Bits;

  /// Begins with the lanes of `x`, the run that holds `row`, from that row on.
  BATCHLAS_INLINE LargestEntry(P x, int row) : size_(select(Columns<P>::below(0, row % width - 1), size_of(x), R(-1))) {
    for (int lane = 0; lane < width; ++lane) next_[lane] = lane;
    rows_ = next_ += row / width * width;
  }

  /// Takes the next run.
  BATCHLAS_INLINE void see(P x) {
    const R size = size_of(x);
    next_ += width;
    rows_ = (size > size_).bits != 0 ? next_ : rows_;
    size_ = max(size, size_);
  }

  BATCHLAS_INLINE int row() const {
    const R largest = fold_lanes(size_.lanes, [](auto a, auto b) { return max(R(a), R(b)).lanes; });
    const Rows found = (size_ == largest).bits != 0 ? rows_ : next_ + width;
    return static_cast<int>(fold_lanes(found, [](Rows a, Rows b) { return a < b ? a : b; })[0]);
  }

 private:
  static constexpr int width = width_of<P>;

  BATCHLAS_INLINE static R size_of(P x) { return min(size1(x), R(Constants<R>::infinity)); }

  R size_;
  Rows rows_;
  Rows next_;
};

/// LU factorisation with partial pivoting. Returns `info`. The pivots count from 0.
template <class P>
int factorise_lu(const Columns<P>& a, int32_t* pivots, Lookahead& ahead);

}  // namespace batchlas::simd::BATCHLAS_ISA
