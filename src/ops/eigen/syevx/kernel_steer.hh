// How an item's next iteration is preconditioned.
#pragma once

#include "ops/eigen/syevx/kernel_verdicts.hh"

namespace batchlas::ops {

template <class R>
class Steering {
 public:
  /// The first `wanted` pairs must converge, of the `count` that the call asks for.
  BATCHLAS_DEVICE Steering(const SearchState& search_state, int64_t item, const ConvergenceTests<R>& tests,
                           int64_t count, int64_t wanted)
      : progress_(search_state.progress_of<R>(item)),
        pairs_(search_state.pairs_of<R>(item)),
        bounds_(search_state.gershgorin.bounds_of<R>(item)),
        verdicts_(tests),
        block_(search_state.block),
        count_(count),
        wanted_(wanted) {}

  /// An item without the polynomial takes it up, at `first_degree`, if it `is_due` or needs polishing. It is `brisk` if
  /// its last iteration has gained more than a digit.
  BATCHLAS_DEVICE void steer(bool is_due, int first_degree, bool brisk) {
    progress_.top = static_cast<int32_t>(block_) - 1;
    while (progress_.top > count_ && verdicts_.is_guessed(progress_.top)) --progress_.top;
    while (unsettled_ < wanted_ && verdicts_.meets(unsettled_, Standard::LowestRows)) ++unsettled_;
    choose_shift();
    choose_polishing();
    if (progress_.degree == 0 && (is_due || progress_.polishes)) {
      progress_.degree = first_degree;
      progress_.idle = progress_.flat = 0;
    }
    // With one weight for all rows, what the polynomial magnifies is the pairs below the shift, which the block holds.
    const bool common = progress_.polishes && lowest_ > 0 && !is_graded(bounds_);
    progress_.common_weight = common ? gpu::abs(bounds_.high - progress_.shift) : 0;
    if (progress_.degree > 0) choose_degree(brisk);
    choose_uses();
  }

 private:
  static constexpr int highest_degree = 2048;

  /// Puts the shift just below the values, but above those that have converged far below the rest.
  BATCHLAS_DEVICE void choose_shift() {
    const R last = pairs_[count_ - 1].value;
    const R top = pairs_[progress_.top].value;
    while (lowest_ < unsettled_ && last - pairs_[lowest_].value > 16 * gpu::abs(top - last)) ++lowest_;
    progress_.spread = gpu::max(top - pairs_[lowest_].value, 8 * gpu::Constants<R>::epsilon * pairs_[lowest_].scale);
    progress_.shift = pairs_[lowest_].value - progress_.spread / 4;
  }

  /// An item is polished while its values are all alike, or from when a projection has only spoilt a residual until
  /// that stops falling.
  BATCHLAS_DEVICE void choose_polishing() {
    const bool alike = progress_.spread <= 64 * gpu::Constants<R>::epsilon * pairs_[lowest_].scale;
    R worst = 0;
    bool spoilt = false;
    for (int64_t k = unsettled_; k < wanted_; ++k) {
      worst = gpu::max(worst, pairs_[k].residual);
      spoilt = spoilt || pairs_[k].residual > 4 * pairs_[k].best_residual;
    }
    spoilt = spoilt && progress_.degree > 0 && (progress_.flat > 0 || progress_.idle % 4 == 3);
    progress_.polishes = progress_.polishes ? 2 * worst < progress_.worst || (alike && progress_.idle % 4 != 3)
                                            : spoilt || (alike && (progress_.idle >= 2 || unsettled_ == count_));
    progress_.worst = worst;
  }

  /// The residual of a pair that has converged is rounding, whose direction would favour a few rows.
  BATCHLAS_DEVICE void choose_uses() {
    const bool subtracts = progress_.polishes || (progress_.degree > 0 && lowest_ == 0);
    auto last_slot = static_cast<int32_t>(block_);
    progress_.searched = 0;
    for (int64_t k = 0; k < block_; ++k) {
      Pair<R>& pair = pairs_[k];
      pair.use = Use::Search;
      if (progress_.polishes || (verdicts_.is_guessed(k) && !progress_.vouched))
        pair.use = subtracts && k >= lowest_ ? Use::Subtract : Use::None;
      if (k < wanted_ ? verdicts_.meets(k, Standard::Finest) : pair.residual == 0) pair.use = Use::None;
      pair.slot = pair.use == Use::Search ? progress_.searched++ : --last_slot;
    }
  }

  /// A polynomial of degree d inverts what lies above 1 / d² of the weights, so only an idle item goes far beyond the
  /// spread. It also magnifies the eigenvectors below the shift, which must not drown the correction.
  BATCHLAS_DEVICE void choose_degree(bool brisk) {
    const auto weight = [&](int64_t k) {
      return gpu::abs(pairs_[k].disc.centre - progress_.shift) + pairs_[k].disc.radius + progress_.spread;
    };
    const R enough =
        gpu::max(2 * device::root_of(weight(progress_.top) / progress_.spread), static_cast<R>(progress_.degree));
    R most = progress_.idle > 0 ? R(highest_degree) : gpu::min(R(highest_degree), enough);
    const bool common = progress_.common_weight > 0;
    const R half_growth = progress_.polishes && !common ? 1 : (sizeof(R) == 4 ? 4 : 9);
    for (int64_t k = 0; k < lowest_; ++k) {
      const R depth = (progress_.shift - pairs_[k].value) / (common ? progress_.common_weight : weight(k));
      // The polynomial leaves out the rows whose centres lie below the shift.
      if (depth > 0 && (common || pairs_[k].disc.centre > progress_.shift))
        most = gpu::min(most, half_growth / device::root_of(depth));
    }
    progress_.degree =
        static_cast<int32_t>(gpu::max(gpu::min(static_cast<R>((brisk ? 1 : 2) * progress_.degree), most), R(1)));
  }

  Progress<R>& progress_;
  Pair<R>* pairs_;
  Bounds<R> bounds_;
  const ConvergenceTests<R>& verdicts_;
  int64_t block_;
  int64_t count_;
  int64_t wanted_;
  int64_t unsettled_ = 0;  ///< The first pair that more than rounding keeps from an eigenpair.
  int64_t lowest_ = 0;     ///< The first pair above the shift.
};

}  // namespace batchlas::ops
