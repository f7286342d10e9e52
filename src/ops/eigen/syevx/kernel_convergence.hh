// Which items an iteration takes, and when each stops.
#pragma once

#include "ops/eigen/syevx/kernel_steer.hh"

namespace batchlas::ops {

/// The k-th result that the search of the other end has kept, as the bound that a pair of this end must be below to
/// replace it.
template <class R>
BATCHLAS_DEVICE R rival_of(const Syevx& call, const Bounds<R>& bounds, int64_t item, int64_t k) {
  return -bounds.sign * passes::get<R>(call.w, {bounds.sign < 0 ? call.w.rows - 1 - k : k, 0, item});
}

/// Starts the search of one end of the spectra.
struct StartSearch {
  static constexpr const char* name = "admit";

  Syevx call;
  SearchState search_state;
  bool second_end;
  bool only_graded;  ///< The others stay open, for a direct method.

  BATCHLAS_INLINE AnyMatrix extent() const { return passes::each_item(call.w); }

  template <class R>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    const Bounds<R> bounds = search_state.gershgorin.bounds_of<R>(at.item);
    bool runs = search_state.status[at.item] == 0;
    if (second_end) {
      runs = runs && search_state.open[at.item] == 0 && bounds.low < rival_of(call, bounds, at.item, 0);
    } else {
      search_state.open[at.item] = runs ? static_cast<int32_t>(call.w.rows) : 0;
      runs = runs && (!only_graded || is_graded(bounds));
      for (; at.row < call.history.rows; ++at.row) passes::put(call.history, at, gpu::Constants<R>::nan);
    }
    search_state.steps[at.item] = runs ? 1 : 0;
    search_state.progress_of<R>(at.item) = {.shift = 0, .spread = 1};
    const R infinity = gpu::Constants<R>::infinity;
    for (int64_t k = 0; k < search_state.block; ++k)
      search_state.pairs_of<R>(at.item)[k] = {0, 0, 0, 1, {0, 0}, 0, infinity, infinity, infinity};
  }
};

/// Decides for each running item whether it has converged, has failed or goes on. One that stops keeps its values.
struct CheckConvergence {
  static constexpr const char* name = "judge pairs";
  /// An item whose residuals have not halved in so many iterations has stagnated.
  static constexpr int most_idle = 16;
  /// What a projection costs, in products with the block.
  static constexpr int projection_work = 8;

  Syevx call;
  SearchState search_state;
  bool second_end;
  int64_t iteration;
  int64_t last_iteration;
  int64_t polynomial_from;  ///< The iteration from which every item takes the polynomial preconditioner.
  int filter_degree;        ///< Of the iterations before that, or 0 if they are LOBPCG's.
  float patience;           ///< The work after which an item is left to a direct method.

  BATCHLAS_INLINE AnyMatrix extent() const { return passes::each_item(call.w); }

  template <class R>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    Progress<R>& progress = search_state.progress_of<R>(at.item);
    progress.kept = 0;
    if (search_state.steps[at.item] == 0) return;
    const Bounds<R> bounds = search_state.gershgorin.bounds_of<R>(at.item);
    Pair<R>* const pairs = search_state.pairs_of<R>(at.item);
    const ConvergenceTests<R> tests(call, search_state, at.item);
    if (!record(pairs, bounds.norm(), at.item)) {
      // Only a guess or a preconditioner that is not finite can bring that about.
      search_state.status[at.item] = -1;
      search_state.open[at.item] = search_state.steps[at.item] = 0;
      return;
    }
    const Goal<R> goal = goal_of(tests, pairs, bounds, progress, at.item);
    const auto is_done = [&](int64_t k, Standard standard) {
      if (k < goal.wanted) return tests.meets(k, standard);
      return k != goal.witness || tests.meets(k, standard) || tests.clears(k, goal.bar);
    };
    const bool brisk = note_progress(progress, pairs, [&](int64_t k) { return !is_done(k, Standard::Finest); });

    const bool polynomial = progress.degree > 0;
    const R limit = is_graded(bounds) ? gpu::max(R(patience), R(8192)) : R(patience);
    const bool ends =
        iteration == last_iteration || progress.work > limit || (polynomial && progress.idle >= most_idle);
    Standard standard = Standard::Finest;
    if (ends || progress.flat >= (progress.polishes ? 1 : (polynomial || filter_degree > 0 ? 2 : 8)))
      standard = Standard::OwnRows;
    if (polynomial && progress.flat >= (progress.idle < most_idle ? 6 : 2)) standard = Standard::Norm;
    int32_t left = 0;
    for (int64_t k = 0; k < search_state.block; ++k) left += is_done(k, standard) ? 0 : 1;
    search_state.open[at.item] = gpu::min(left, static_cast<int32_t>(call.w.rows));
    // Where nearly all eigenvalues are alike, the random start has small residuals too.
    if (ends || (left == 0 && iteration > 0)) return stop(progress, pairs, bounds.sign, goal.wanted, at.item);

    progress.vouched = progress.vouched || progress.idle >= 4 || goal.witness == search_state.block ||
                       (iteration > 0 && is_done(goal.witness, Standard::Finest));
    Steering<R> steering(search_state, at.item, tests, call.w.rows, goal.wanted);
    steering.steer(iteration >= polynomial_from || progress.idle >= most_idle, gpu::max(filter_degree, 8), brisk);
    search_state.steps[at.item] = gpu::max(progress.degree, 1);
    progress.work += static_cast<R>(projection_work + (progress.degree > 0 ? progress.degree : filter_degree));
  }

 private:
  /// The first `wanted` pairs must converge. Small residuals do not show that they are the lowest if they began in a
  /// guess or a preconditioner has favoured them, nor that no more of them would pass their rivals. Then `witness` must
  /// lie clear of `bar` too.
  template <class R>
  struct Goal {
    int64_t wanted;
    int64_t witness;
    R bar;
  };

  template <class R>
  BATCHLAS_DEVICE Goal<R> goal_of(const ConvergenceTests<R>& tests, const Pair<R>* pairs, const Bounds<R>& bounds,
                                  const Progress<R>& progress, int64_t item) const {
    const int64_t count = call.w.rows;
    int64_t wanted = second_end ? 0 : count;
    while (wanted < count && pairs[wanted].value < rival_of(call, bounds, item, wanted) - tests.tie(wanted)) ++wanted;
    const bool biased = call.guess.cols > 0 || progress.degree > 0 || call.preconditioner != Syevx::Scaling::None;
    int64_t witness = wanted < count || biased ? wanted : search_state.block;
    while (witness < search_state.block && tests.is_guessed(witness)) ++witness;
    const R lowest = -gpu::Constants<R>::infinity;
    return {wanted, witness,
            gpu::max(wanted > 0 ? pairs[wanted - 1].value : lowest,
                     wanted < count ? rival_of(call, bounds, item, wanted) : lowest)};
  }

  /// Adds to the history. Returns whether the pairs are finite.
  template <class R>
  BATCHLAS_DEVICE bool record(const Pair<R>* pairs, R norm, int64_t item) const {
    R worst = 0;
    for (int64_t k = 0; k < call.w.rows; ++k) {
      if (!passes::is_finite(pairs[k].value)) return false;
      worst = gpu::max(worst, pairs[k].residual / norm);
    }
    if (!second_end && iteration < call.history.rows) passes::put(call.history, {iteration, 0, item}, worst);
    return true;
  }

  /// Returns whether every pair that is `awaited` has gained more than a digit.
  template <class R, class Awaited>
  BATCHLAS_DEVICE bool note_progress(Progress<R>& progress, Pair<R>* pairs, const Awaited& awaited) const {
    bool brisk = true;
    ++progress.idle;
    ++progress.flat;
    for (int64_t k = 0; k < search_state.block; ++k) {
      if (!awaited(k)) continue;
      Pair<R>& pair = pairs[k];
      const R fall = pair.best_value - pair.value;
      const bool fell = fall > gpu::Constants<R>::epsilon * (pair.scale / 8 + 2 * gpu::abs(pair.value));
      brisk = brisk && 16 * pair.residual < pair.best_residual;
      // A value that has fallen by as much as that residual belongs to another eigenvector.
      if (2 * pair.residual < pair.best_residual || (fell && 8 * (pair.value_then - pair.value) > pair.best_residual)) {
        pair.best_residual = pair.residual;
        pair.value_then = pair.value;
        progress.idle = progress.flat = 0;
      }
      if (!fell) continue;
      pair.best_value = pair.value;
      progress.flat = 0;
    }
    return brisk;
  }

  template <class R>
  BATCHLAS_DEVICE void stop(Progress<R>& progress, const Pair<R>* pairs, R sign, int64_t count, int64_t item) const {
    search_state.steps[item] = 0;
    progress.kept = static_cast<int32_t>(count);
    R value = pairs[0].value;
    for (int64_t k = 0; k < count; ++k) {
      value = gpu::max(value, pairs[k].value);
      passes::put(call.w, {sign < 0 ? call.w.rows - 1 - k : k, 0, item}, sign * value);
    }
  }
};

}  // namespace batchlas::ops
