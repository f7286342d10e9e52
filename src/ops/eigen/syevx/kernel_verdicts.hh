// Whether a Ritz pair has converged.
#pragma once

#include "ops/eigen/syevx/kernel_ritz_pairs.hh"

namespace batchlas::ops {

/// How near a pair must come to an eigenpair. No iteration can be sure to reach the first standard. The others ask for
/// a residual that rounding explains, and a value within 16 ε, of the pair's own rows, the lowest pair's, or the norm.
enum class Standard : uint8_t { Finest, OwnRows, LowestRows, Norm };

/// The tests of one item's pairs.
template <class R>
class ConvergenceTests {
 public:
  BATCHLAS_DEVICE ConvergenceTests(const Syevx& call, const SearchState& search_state, int64_t item)
      : pairs_(search_state.pairs_of<R>(item)),
        norm_(search_state.gershgorin.bounds_of<R>(item).norm()),
        tolerance_(call.tolerance.as<R>()),
        accuracy_(call.accuracy.as<R>()),
        root_(device::root_of(static_cast<R>(call.order()))),
        bounded_(!call.tolerance.is_zero()) {
    for (int64_t k = 0; k < search_state.block; ++k) {
      if (!is_guessed(k)) edge_ = gpu::max(edge_, pairs_[k].value - pairs_[k].residual);
    }
  }

  BATCHLAS_DEVICE bool is_guessed(int64_t k) const { return pairs_[k].guessed > R(0.5); }

  BATCHLAS_DEVICE bool meets(int64_t k, Standard standard) const {
    const Pair<R>& pair = pairs_[k];
    if (bounded_ && !(pair.residual <= tolerance_ * norm_)) return false;
    if (bounded_ && accuracy_ == 0) return true;
    const bool finest = standard == Standard::Finest;
    const R size = finest || standard == Standard::OwnRows ? pair.scale : gpu::max(pair.scale, pairs_[0].scale);
    // A residual as large as its terms is no rounding, however large a row is that no wanted vector lies in.
    if (standard == Standard::Norm && 64 * pair.residual > size) return false;
    const R noise = gpu::Constants<R>::epsilon * (standard == Standard::Norm ? norm_ : size);
    return pair.residual <= gpu::max(accuracy_ * norm_, (finest ? 32 : 32 + 4 * root_) * noise) &&
           error(pair, finest ? 4 * root_ : 1, 8) <=
               gpu::max(accuracy_ * gpu::abs(pair.value), (finest ? R(0.5) : 16) * noise);
  }

  /// Whether a pair that began at random has come far enough to show that no eigenvalue below `bar` is missing.
  BATCHLAS_DEVICE bool clears(int64_t k, R bar) const {
    return error(pairs_[k], 4 * root_, 128) <= pairs_[k].value - bar;
  }

  /// Values that are nearer to each other than this count as equal.
  BATCHLAS_DEVICE R tie(int64_t k) const {
    return gpu::max(32 * gpu::Constants<R>::epsilon * pairs_[k].scale, tolerance_ * norm_);
  }

 private:
  /// An estimate of a value's error. It is the square of the residual over the gap to the spectrum beyond the block
  /// (Kato and Temple), once that gap is `clarity` times the residual. Until then the residual may come from an
  /// eigenvector that is far away and, as in a random vector, has a share of only 1 / √n; `caution` allows for that.
  BATCHLAS_DEVICE R error(const Pair<R>& pair, R caution, R clarity) const {
    const R gap = edge_ - pair.value;
    return clarity * pair.residual < gap ? 4 * pair.residual * (pair.residual / gap) : caution * pair.residual;
  }

  const Pair<R>* pairs_;
  R norm_;
  R tolerance_;
  R accuracy_;
  R root_;
  bool bounded_;
  R edge_ = -gpu::Constants<R>::infinity;
};

}  // namespace batchlas::ops
