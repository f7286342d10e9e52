// The passes of syevx's methods. Until the end, the results hold scaled values and vectors of any phase.
#pragma once

#include "ops/syevx/call.hh"
#include "ops/syevx/steps_matrix.hh"

namespace batchlas::ops {

/// Where the wanted eigenvalues lie in an item's sorted list of them.
struct Window {
  int32_t first;
  int32_t count;  ///< May be above the room that there is.
};

/// Finds the window in all `values`, and copies to `near` as many as there is room for, which hold it.
struct FindWindow {
  static constexpr const char* name = "find window";

  Syevx call;
  passes::Scales scales;
  AnyMatrix values;
  Window* windows;
  AnyMatrix near{};  ///< If given, the window is counted from its start.

  BATCHLAS_INLINE AnyMatrix extent() const { return passes::each_item(values); }

  template <class R>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    const R* const all = values.item<R>(at.item);
    const auto up_to = [&](double bound) {
      int32_t count = 0;
      while (count < values.rows && all[count] * scales.unit<R>(at.item) <= bound) ++count;
      return count;
    };
    Window window{up_to(call.low), 0};
    window.count = up_to(call.high) - window.first;
    const auto start =
        static_cast<int32_t>(near.given() ? gpu::min<int64_t>(window.first, values.rows - near.rows) : 0);
    for (int64_t k = 0; k < near.rows; ++k) near.item<R>(at.item)[k] = all[start + k];
    windows[at.item] = {window.first - start, window.count};
    if (call.counts != nullptr) call.counts[at.item] = window.count;
  }
};

/// Copies the pairs from `first` on to the results, and NaN beyond a window.
template <class T, class Crew>
BATCHLAS_DEVICE void keep_pairs(const Crew& crew, int64_t item, const Syevx& call, const AnyMatrix& values, int sign,
                                const AnyMatrix& vectors, Window window, bool reversed) {
  using R = gpu::RealOf<T>;
  const R nan = gpu::Constants<R>::nan;
  const auto place = [&](int64_t k) { return reversed ? call.w.rows - 1 - k : k; };
  for (int64_t k = crew.lane(); k < call.w.rows; k += crew.size())
    passes::put(call.w, {place(k), 0, item},
                k < window.count ? static_cast<R>(sign) * values.item<R>(item)[window.first + k] : nan);
  // With `all_diagonals` for the band, LLVM 15's back end for AMD never finishes this.
  passes::each_entry(
      crew, call.vectors.rows, call.vectors.cols, call.vectors.cols, call.vectors.rows, [&](int64_t row, int64_t k) {
        passes::put(call.vectors, {row, place(k), item},
                    k < window.count ? passes::get<T>(vectors, {row, window.first + k, item}) : gpu::make<T>(nan, nan));
      });
}

/// The end of a direct method.
struct KeepWindow {
  static constexpr const char* name = "keep window";
  static constexpr bool real_only = false;

  Syevx call;
  AnyMatrix values;
  AnyMatrix vectors;
  int64_t first;
  const Window* windows;  ///< If not null, they stand in for `first`.
  const int32_t* failures;
  int32_t* open;   ///< Takes the failures.
  bool only_open;  ///< Leaves the items whose `open` is 0.

  BATCHLAS_INLINE passes::CrewNeeds needs() const {
    return {call.dtype(), values.batch, call.vectors.rows, 4 * call.vectors.rows * call.w.rows};
  }

  template <class T, class Crew>
  BATCHLAS_DEVICE void run(Crew& crew, int64_t item) const {
    if (only_open && open[item] == 0) return;
    const Window whole{static_cast<int32_t>(first), static_cast<int32_t>(call.w.rows)};
    keep_pairs<T>(crew, item, call, values, 1, vectors, windows == nullptr ? whole : windows[item], false);
    crew.sync();
    if (crew.lane() == 0) open[item] = failures[item] == 0 ? 0 : whole.count;
  }
};

struct ReportPairs {
  static constexpr const char* name = "report pairs";

  Syevx call;
  const int32_t* status;
  const int32_t* open;
  bool iterated;

  BATCHLAS_INLINE AnyMatrix extent() const { return passes::each_item(call.w); }

  template <class R>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    const bool finite = status[at.item] == 0;
    if (call.info != nullptr) call.info[at.item] = finite ? open[at.item] : -1;
    if (call.counts != nullptr && (!call.by_value || !finite))
      call.counts[at.item] = finite ? static_cast<int32_t>(call.w.rows) : 0;
    for (; at.row < call.history.rows && !(finite && iterated); ++at.row)
      passes::put(call.history, at, gpu::Constants<R>::nan);
  }
};

/// Judges the Ritz pairs of an iteration, and keeps them in the results until the item has converged.
struct Assess {
  static constexpr const char* name = "assess";
  static constexpr bool real_only = false;

  Syevx call;
  AnyMatrix bounds;
  AnyMatrix diagonal;
  AnyMatrix values;
  AnyMatrix x;
  AnyMatrix product;    ///< Of the matrix with `x`.
  AnyMatrix residuals;  ///< Takes the first columns of the residual, of length 1 and then scaled by the diagonal.
  AnyMatrix lengths;
  int32_t* status;
  int32_t* open;  ///< The pairs that have not converged.
  int64_t iteration;

  BATCHLAS_INLINE passes::CrewNeeds needs() const { return {x.dtype, x.batch, 32 * x.cols, 8 * x.rows * x.cols}; }

  template <class T, class Crew>
  BATCHLAS_DEVICE void run(Crew& crew, int64_t item) const {
    using R = gpu::RealOf<T>;
    const R norm = static_cast<const Bounds<R>*>(bounds.data)[item].norm();
    const R* const theta = values.item<R>(item);
    const bool frozen = iteration > 0 && open[item] == 0;
    R worst = 0;
    int32_t unconverged = 0;
    for (int64_t first = 0; first < x.cols; first += crew.teams()) {
      const int64_t col = first + crew.team();
      const int64_t rows = col < x.cols ? x.rows : 0;
      const auto residual = [&](int64_t row) {
        return passes::get<T>(product, {row, col, item}) - passes::get<T>(x, {row, col, item}) * theta[col];
      };
      R square = 0;
      for (int64_t row = crew.team_lane(); row < rows; row += Crew::width) square += gpu::norm(residual(row));
      const R length = device::root_of(crew.team_reduce(square, [](R a, R b) { return a + b; }));
      for (int64_t row = crew.team_lane(); row < rows && col < residuals.cols; row += Crew::width) {
        const R entry = gpu::abs(diagonal.item<R>(item)[row] - gpu::min(theta[0], R(0)));
        const R divisor = call.preconditioner == Syevx::Scaling::Diagonal ? gpu::max(entry, norm * R(0x1p-20)) : 1;
        passes::put(residuals, {row, col, item}, residual(row) * (length > 0 ? 1 / (length * divisor) : 0));
      }
      if (crew.team_lane() != 0 || rows == 0) continue;
      lengths.item<R>(item)[col] = length;
      if (col >= call.w.rows) continue;
      worst = gpu::max(worst, passes::is_finite(length) ? length / norm : gpu::Constants<R>::infinity);
      unconverged += length <= static_cast<R>(call.tolerance) * norm ? 0 : 1;
    }
    worst = crew.max(worst);
    unconverged = crew.sum(unconverged);
    if (frozen) return;
    const Window window{0, static_cast<int32_t>(call.w.rows)};
    keep_pairs<T>(crew, item, call, values, call.largest ? -1 : 1, x, window, call.largest);
    if (crew.lane() != 0) return;
    // Only a guess or a preconditioner that is not finite can bring that about.
    if (!passes::is_finite(worst)) status[item] = -1;
    open[item] = status[item] == 0 ? unconverged : 0;
    for (int64_t k = iteration; k < call.history.rows && (k == iteration || iteration == 0); ++k)
      passes::put(call.history, {k, 0, item}, k == iteration ? worst : gpu::Constants<R>::nan);
  }
};

/// A Chebyshev polynomial that is small from a cut to the top of the spectrum.
template <class R>
struct Filter {
  R centre;
  R inverse_radius;
  R degree;
};

struct DesignFilter {
  static constexpr const char* name = "design filter";

  AnyMatrix bounds;
  AnyMatrix values;
  AnyMatrix lengths;
  AnyMatrix filters;
  int64_t wanted;
  int degree;
  bool widens;  ///< Raises the cut where the last wanted value may belong to a cluster that outruns the block.

  BATCHLAS_INLINE AnyMatrix extent() const { return passes::each_item(values); }

  template <class R>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    const Bounds<R> range = static_cast<const Bounds<R>*>(bounds.data)[at.item];
    const R* const theta = values.item<R>(at.item);
    R cut = theta[values.rows - 1];
    if (widens && cut - theta[wanted - 1] < lengths.item<R>(at.item)[wanted - 1])
      cut += 2 * (range.high - cut) / static_cast<R>(degree * degree);
    // The spectrum may be far narrower than its norm, and rounding then carries a product beyond its bounds.
    const R margin = 32 * gpu::Constants<R>::epsilon * range.norm();
    const R radius = gpu::max((range.high - cut) / 2, (range.high - range.low) * R(0x1p-11)) + margin;
    // The lowest vector must not drown the others, and nothing may overflow.
    const auto growth = [&](R value) {
      const R t = 1 + gpu::max(cut - value, R(0)) / radius;
      return t + device::root_of(t * t - 1);
    };
    const R lowest = growth(theta[0]);
    const R bound = growth(range.low - margin);
    int steps = 1;
    for (R gain = lowest * lowest, most = bound * bound; steps < degree; ++steps, gain *= lowest, most *= bound) {
      if (gain * gain * gpu::Constants<R>::epsilon > 1 || most > R(sizeof(R) == 4 ? 1e30 : 1e250)) break;
    }
    static_cast<Filter<R>*>(filters.data)[at.item] = {cut + radius, 1 / radius, static_cast<R>(steps)};
  }
};

/// One step of the recurrence, which overwrites `older`. An item that has had its steps keeps its vectors.
struct FilterStep {
  static constexpr const char* name = "filter step";

  AnyMatrix filters;
  AnyMatrix product;  ///< Of the matrix with `newer`. All three are packed.
  AnyMatrix newer;
  AnyMatrix older;
  int step;

  BATCHLAS_INLINE AnyMatrix extent() const { return older; }

  template <class T>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    using R = gpu::RealOf<T>;
    const Filter<R> filter = static_cast<const Filter<R>*>(filters.data)[at.item];
    const int64_t first = at.item * older.stride + at.col * older.ld + at.row;
    T next[passes::strip];
    BATCHLAS_UNROLL
    for (int j = 0; j < passes::strip; ++j) {
      if (at.col + j >= older.cols) break;
      const auto entry = [&](const AnyMatrix& x) { return x.item<T>(0)[first + j * older.ld]; };
      const T mapped = (entry(product) - entry(newer) * filter.centre) * filter.inverse_radius;
      next[j] =
          static_cast<R>(step) >= filter.degree ? entry(newer) : (step == 0 ? mapped : mapped * R(2) - entry(older));
    }
    BATCHLAS_UNROLL
    for (int j = 0; j < passes::strip; ++j) {
      if (at.col + j < older.cols) older.item<T>(0)[first + j * older.ld] = next[j];
    }
  }
};

}  // namespace batchlas::ops
