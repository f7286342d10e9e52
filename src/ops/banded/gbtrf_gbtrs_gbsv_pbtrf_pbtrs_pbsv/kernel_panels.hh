// The group passes for a band of any width. The factorisation takes a panel of a few columns at a time into local
// memory, and then changes each column that the panel reaches once.
#pragma once

#include "ops/banded/gbtrf_gbtrs_gbsv_pbtrf_pbtrs_pbsv/call.hh"
#include "ops/banded/gbtrf_gbtrs_gbsv_pbtrf_pbtrs_pbsv/kernel_pivots.hh"
#include "passes/item_pass.hh"

namespace batchlas::ops {

/// A band from some entry on. It may be the caller's memory, in which complex numbers need not be aligned.
template <class T>
struct BandCorner {
  T* data;
  int64_t ld;

  BATCHLAS_DEVICE T* address(int64_t row, int64_t col) const { return data + row + col * ld; }
  BATCHLAS_DEVICE BandCorner from(int64_t row, int64_t col) const { return {address(row, col), ld}; }
};

inline constexpr int band_panel = 8;

/// The loops over a column of an item. cpu_panels.cc has its own, with vectors.
template <class Group>
struct ColumnLoops {
  /// A team copies.
  template <class T>
  BATCHLAS_DEVICE static void copy(Group& group, T* to, const T* from, int count) {
    for (int i = group.team_lane(); i < count; i += Group::width) gpu::store(to + i, gpu::load(from + i));
  }

  /// Multiplies x by two factors in turn. `also` takes the results too.
  template <class T>
  BATCHLAS_DEVICE static void scale(Group& group, T* x, T* also, int count, gpu::RealOf<T> first, T second) {
    for (int i = group.lane(); i < count; i += group.size()) gpu::store(also + i, x[i] = x[i] * first * second);
  }

  /// y −= a x, where x is strided, and perhaps conjugated.
  template <class T>
  BATCHLAS_DEVICE static void subtract(Group& group, T* y, T a, const T* x, int64_t inc, bool conjugated, int count) {
    for (int i = group.lane(); i < count; i += group.size())
      gpu::store(y + i, gpu::subtract_product(gpu::load(y + i), gpu::conj_if(conjugated, gpu::load(x + i * inc)), a));
  }

  /// This thread's part of the product of two vectors.
  template <class T>
  BATCHLAS_DEVICE static T dot(Group& group, const T* y, const T* x, int64_t inc, bool conjugated, int count) {
    T sum{};
    for (int i = group.lane(); i < count; i += group.size())
      sum = gpu::add_product(sum, gpu::conj_if(conjugated, gpu::load(x + i * inc)), gpu::load(y + i));
    return sum;
  }

  /// Solves with the unit lower triangle at the top of `panel` for the rows of `weights` from `first` to `end`.
  template <class T>
  BATCHLAS_DEVICE static void substitute(Group& group, passes::Packed<T> panel, passes::Packed<T> weights, int first,
                                         int end) {
    for (int j = first + group.lane(); j < end; j += group.size()) {
      for (int t = 1; t < band_panel; ++t) {
        for (int s = 0; s < t; ++s) weights(j, t) = gpu::subtract_product(weights(j, t), panel(t, s), weights(j, s));
      }
    }
  }

  /// Subtracts `panel` times the transpose of `weights` from `a`. For its lower triangle alone, it is the adjoint.
  /// `prepare(first, end)` makes those rows of `weights` ready.
  template <class T, class Prepare>
  BATCHLAS_DEVICE static void update(Group& group, BandCorner<T> a, int rows, int cols, bool lower,
                                     passes::Packed<T> panel, passes::Packed<T> weights, const Prepare& prepare) {
    prepare(0, cols);
    group.sync();
    for (int i = group.team_lane(); i < rows; i += Group::width) {
      T own[band_panel];
      BATCHLAS_UNROLL
      for (int t = 0; t < band_panel; ++t) own[t] = panel(i, t);
      // Loads that follow a store would wait for it, so a few columns are loaded first.
      constexpr int depth = 4;
      const int end = lower ? gpu::min(cols, i + 1) : cols;
      for (int first = depth * group.team(); first < end; first += depth * group.teams()) {
        T sums[depth];
        BATCHLAS_UNROLL
        for (int c = 0; c < depth; ++c) sums[c] = first + c < end ? gpu::load(a.address(i, first + c)) : T{};
        BATCHLAS_UNROLL
        for (int c = 0; c < depth; ++c) {
          if (first + c >= end) break;
          BATCHLAS_UNROLL
          for (int t = 0; t < band_panel; ++t)
            sums[c] = gpu::subtract_product(sums[c], own[t], gpu::conj_if(lower, weights(first + c, t)));
          gpu::store(a.address(i, first + c), sums[c]);
        }
      }
    }
  }
};

struct FactorBand {
  static constexpr const char* name = "factor band";
  static constexpr bool real_only = false;

  BandSystem call;
  Band work;  ///< Where the factors are made. Its columns lie along memory. It may be `call.factors`.

  /// Columns start at whole vectors, and in different sets of a cache.
  BATCHLAS_INLINE static int64_t padded(int64_t rows) { return (rows + 15) / 16 * 16 | 16; }
  BATCHLAS_INLINE int64_t panel_rows() const { return padded(work.below + band_panel); }
  BATCHLAS_INLINE int64_t reached() const { return call.definite ? work.below : work.above; }

  passes::GroupNeeds needs() const {
    return {.dtype = call.dtype(),
            .items = call.batch(),
            .threads = work.below * reached() / 32,
            .cycles = call.order() * (50 + (work.below + 32) * reached() / 8),
            .bytes = (1 + panel_rows() + (call.definite ? 0 : padded(reached()))) * band_panel * size_of(call.dtype())};
  }

  template <class T, class Group>
  BATCHLAS_DEVICE void run(Group& group, int64_t item) const {
    const int64_t n = call.order();
    const BandCorner<T> a{work.a.item<T>(item), work.a.ld};
    const passes::Packed<T> panel{group.template local_memory<T>() + band_panel, panel_rows()};
    int64_t failure = 0;
    int64_t filled = 0;  // The columns that the pivots' rows have reached.
    int64_t taken = 0;
    for (int64_t k = 0; k < n; k += band_panel) {
      const auto cols = static_cast<int>(gpu::min<int64_t>(n - k, band_panel));
      const auto rows = static_cast<int>(call.end_of(k + cols - 1) - k);
      const int64_t wanted = gpu::min(k + cols + reached(), n);
      if (work.a.data != call.a.a.data || work.above > call.a.above) copy<T>(group, item, call.a, work, taken, wanted);
      taken = wanted;
      group.sync();
      const BandCorner<T> corner = a.from(k, k);
      int step = 0;
      if (Group::width == 1 && work.below < (call.definite ? 6 : 5)) {
        step = call.definite ? cholesky_steps(corner, rows, cols) : lu_steps(item, k, filled, corner, rows, cols);
      } else {
        for (int t = group.team(); t < cols; t += group.teams()) {
          const auto first = static_cast<int>(gpu::max<int64_t>(t - work.above, 0));
          const auto end = static_cast<int>(gpu::min<int64_t>(t + work.below + 1, rows));
          for (int i = group.team_lane(); i < first; i += Group::width) panel(i, t) = T{};
          ColumnLoops<Group>::copy(group, &panel(first, t), corner.address(first, t), end - first);
          for (int i = end + group.team_lane(); i < rows; i += Group::width) panel(i, t) = T{};
        }
        group.sync();
        step = call.definite ? cholesky_panel(group, corner, panel, rows, cols)
                             : lu_panel(group, item, k, filled, corner, panel, rows, cols);
      }
      if (failure == 0 && step > 0) failure = k + step;
      group.sync();
      if (call.factors.a.given() && call.factors.a.data != work.a.data)
        copy<T>(group, item, work, call.factors, k, k + cols);
    }
    if (group.lane() == 0 && call.info != nullptr) call.info[item] = static_cast<int32_t>(failure);
  }

 private:
  /// Some columns of `to`, with zeros above the band of `from`.
  template <class T, class Group>
  BATCHLAS_DEVICE void copy(Group& group, int64_t item, const Band& from, const Band& to, int64_t first,
                            int64_t end) const {
    for (int64_t j = first + group.team(); j < end; j += group.teams()) {
      const T* const source = gpu::address<T>(from.a, {0, j, item});
      T* const target = gpu::address<T>(to.a, {0, j, item});
      const int64_t top = gpu::max<int64_t>(j - from.above, 0);
      const int64_t bottom = from.a.data == to.a.data ? 0 : gpu::min(j + to.below + 1, call.order());
      for (int64_t i = gpu::max<int64_t>(j - to.above, 0) + group.team_lane(); i < top; i += Group::width)
        gpu::store(target + i * to.a.inc, T{});
      for (int64_t i = top + group.team_lane(); i < bottom; i += Group::width)
        gpu::store(target + i * to.a.inc, gpu::load(source + i * from.a.inc));
    }
  }

  template <class T>
  BATCHLAS_DEVICE static bool is_sound(T pivot) {
    return device::size1(pivot) > 0 && device::size1(pivot) < gpu::Constants<gpu::RealOf<T>>::infinity;
  }

  /// The next four take the steps of one panel, and return the first that failed, from 1, or 0. The first two are for
  /// one thread and columns too short for vectors, and work where the band lies.
  template <class T>
  BATCHLAS_DEVICE int cholesky_steps(BandCorner<T> a, int rows, int cols) const {
    int failure = 0;
    for (int t = 0; t < cols; ++t) {
      T* const column = a.address(t, t);
      const auto count = static_cast<int>(gpu::min<int64_t>(work.below + 1, rows - t));
      const PositivePivot<gpu::RealOf<T>> pivot(gpu::real(gpu::load(column)));
      if (failure == 0 && !pivot.is_sound()) failure = t + 1;
      gpu::store(column, gpu::make<T>(pivot.root));
      for (int i = 1; i < count; ++i) {
        const T own = gpu::load(column + i) * pivot.inverse;
        gpu::store(column + i, own);
        for (int c = 1; c <= i; ++c) {
          T* const entry = column + i + c * a.ld;
          gpu::store(entry, gpu::subtract_product(gpu::load(entry), own, gpu::conj(gpu::load(column + c))));
        }
      }
    }
    return failure;
  }

  template <class T>
  BATCHLAS_DEVICE int lu_steps(int64_t item, int64_t k, int64_t& filled, BandCorner<T> a, int rows, int cols) const {
    passes::OneThread alone;
    int failure = 0;
    for (int t = 0; t < cols; ++t) {
      T* const column = a.address(t, t);
      const auto count = static_cast<int>(gpu::min<int64_t>(work.below + 1, rows - t));
      const int winner = first_largest(alone, column, count);
      record(item, k + t, winner, filled, true);
      const auto width = static_cast<int>(filled - k - t);
      const T pivot = gpu::load(column + winner);
      if (failure == 0 && !is_sound(pivot)) failure = t + 1;
      for (T* entry = column; winner > 0 && entry != column + width * a.ld; entry += a.ld) {
        const T top = gpu::load(entry);
        gpu::store(entry, gpu::load(entry + winner));
        gpu::store(entry + winner, top);
      }
      const device::Divisor<T> divisor(device::size1(pivot) == 0 ? gpu::make<T>(1) : pivot);
      for (int i = 1; i < count; ++i) {
        const T multiplier = divisor.divide(gpu::load(column + i));
        gpu::store(column + i, multiplier);
        T* top = column + a.ld;
        for (int c = 1; c < width; ++c, top += a.ld)
          gpu::store(top + i, gpu::subtract_product(gpu::load(top + i), multiplier, gpu::load(top)));
      }
    }
    return failure;
  }

  /// Step k takes the row that is `distance` further down.
  BATCHLAS_DEVICE void record(int64_t item, int64_t k, int distance, int64_t& filled, bool writes) const {
    filled = gpu::max(filled, gpu::min(k + distance + call.a.above + 1, call.order()));
    if (writes && call.pivots != nullptr) call.pivots[item * call.order() + k] = static_cast<int32_t>(k + distance + 1);
  }

  template <class T, class Group>
  BATCHLAS_DEVICE int cholesky_panel(Group& group, BandCorner<T> a, passes::Packed<T> panel, int rows, int cols) const {
    int failure = 0;
    for (int t = 0; t < cols; ++t) {
      const PositivePivot<gpu::RealOf<T>> pivot(gpu::real(panel(t, t)));
      if (failure == 0 && !pivot.is_sound()) failure = t + 1;
      const auto end = static_cast<int>(gpu::min<int64_t>(t + work.below + 1, rows));
      if (group.lane() == 0) gpu::store(a.address(t, t), gpu::make<T>(pivot.root));
      ColumnLoops<Group>::scale(group, &panel(t + 1, t), a.address(t + 1, t), end - t - 1, pivot.inverse,
                                gpu::make<T>(1));
      group.sync();
      for (int c = t + 1; c < gpu::min(cols, end); ++c)
        ColumnLoops<Group>::subtract(group, &panel(c, c), gpu::conj(panel(c, t)), &panel(c, t), 1, false, end - c);
      group.sync();
    }
    ColumnLoops<Group>::update(group, a.from(cols, cols), rows - cols, rows - cols, true, panel.from(cols, 0),
                               panel.from(cols, 0), [](int /*first*/, int /*end*/) {});
    return failure;
  }

  /// The panel's rows are exchanged whole, as the update needs, while each column of L is stored before the later
  /// exchanges, as in LAPACK.
  template <class T, class Group>
  BATCHLAS_DEVICE int lu_panel(Group& group, int64_t item, int64_t k, int64_t& filled, BandCorner<T> a,
                               passes::Packed<T> panel, int rows, int cols) const {
    const auto fill = static_cast<int>(work.above);
    int failure = 0;
    int winners[band_panel];
    for (int t = 0; t < cols; ++t) {
      const auto end = static_cast<int>(gpu::min<int64_t>(t + work.below + 1, rows));
      const int winner = winners[t] = t + first_largest(group, &panel(t, t), end - t);
      record(item, k + t, winner - t, filled, group.lane() == 0);
      for (int c = group.lane(); c < cols; c += group.size()) {
        const T entry = panel(winner, c);
        panel(winner, c) = panel(t, c);
        panel(t, c) = entry;
        if (c >= t && c - t <= fill) gpu::store(a.address(t, c), entry);
      }
      group.sync();
      if (failure == 0 && !is_sound(panel(t, t))) failure = t + 1;
      const device::Divisor<T> divisor(device::size1(panel(t, t)) == 0 ? gpu::make<T>(1) : panel(t, t));
      ColumnLoops<Group>::scale(group, &panel(t + 1, t), a.address(t + 1, t), end - t - 1, divisor.scale,
                                divisor.inverse);
      // Each thread keeps to its own rows, so it needs no barrier.
      for (int c = t + 1; c < gpu::min(cols, t + fill + 1); ++c)
        ColumnLoops<Group>::subtract(group, &panel(t + 1, c), panel(t, c), &panel(t + 1, t), 1, false, end - t - 1);
      group.sync();
    }
    const passes::Packed<T> weights{&panel(0, band_panel), padded(fill)};
    const BandCorner<T> right = a.from(0, cols);
    // Each thread keeps to its own columns. Row t of U ends `fill` columns after its diagonal.
    const auto prepare = [&](int first, int end) {
      for (int t = 0; t < band_panel; ++t) {
        const int winner = winners[t];
        for (int j = first + group.lane(); j < end; j += group.size()) {
          weights(j, t) = j + band_panel <= t + fill ? gpu::load(right.address(winner, j)) : T{};
          if (winner != t && j + band_panel <= t + fill)
            gpu::store(right.address(winner, j), gpu::load(right.address(t, j)));
        }
      }
      ColumnLoops<Group>::substitute(group, panel, weights, first, end);
      for (int t = 0; t < band_panel; ++t) {
        for (int j = first + group.lane(); j < gpu::min(end, t + fill + 1 - band_panel); j += group.size())
          gpu::store(right.address(t, j), weights(j, t));
      }
    };
    if (const auto after = static_cast<int>(filled - k - cols); after > 0)
      ColumnLoops<Group>::update(group, right.from(cols, 0), rows - cols, after, false, panel.from(cols, 0), weights,
                                 prepare);
    return failure;
  }

  /// NaN counts as the largest.
  template <class T, class Group>
  BATCHLAS_DEVICE static int first_largest(Group& group, const T* entries, int count) {
    using R = gpu::RealOf<T>;
    R largest = -1;
    int place = count;
    for (int i = group.lane(); i < count; i += group.size()) {
      const R size = gpu::min(device::size1(gpu::load(entries + i)), gpu::Constants<R>::infinity);
      place = size > largest ? i : place;
      largest = gpu::max(size, largest);
    }
    return -group.max(group.max(largest) == largest ? -place : -count);
  }
};

/// A group solves for one right-hand side.
struct SolveBand {
  static constexpr const char* name = "solve band";
  static constexpr bool real_only = false;

  BandSolve call;
  AnyMatrix work;  ///< Its columns lie along memory. It may be `call.x`.

  passes::GroupNeeds needs() const {
    return {call.dtype(), call.x.batch * call.x.cols, call.width(), call.order() * (40 + call.width())};
  }

  template <class T, class Group>
  BATCHLAS_DEVICE void run(Group& group, int64_t index) const {
    const int64_t item = index / call.x.cols;
    const int64_t col = index % call.x.cols;
    const bool failed = call.failed != nullptr && call.failed[item] > 0;
    if (failed && call.keeps_failed) return;
    const auto copy = [&](const AnyMatrix& from, const AnyMatrix& to) {
      const auto nan = gpu::Constants<gpu::RealOf<T>>::nan;
      for (int64_t i = group.lane(); (failed || from.data != to.data) && i < call.order(); i += group.size())
        passes::put(to, {i, col, item}, failed ? gpu::make<T>(nan, nan) : passes::get<T>(from, {i, col, item}));
      group.sync();
    };
    copy(call.b, work);
    for (const Sweep& sweep : call.sweeps) {
      if (!failed) substitute(group, item, sweep, gpu::address<T>(work, {0, col, item}));
    }
    copy(work, call.x);
  }

 private:
  /// It goes by the triangle's columns if those lie along memory or are the steps of L, and else by its rows.
  template <class T, class Group>
  BATCHLAS_DEVICE void substitute(Group& group, int64_t item, const Sweep& sweep, T* x) const {
    const int64_t n = call.order();
    const AnyMatrix a = sweep.triangle.a;
    const int64_t width = sweep.width();
    const bool conjugated = sweep.conjugated;
    const bool by_columns = sweep.pivoted ? sweep.forward : a.ld != 1;
    const bool to_last = by_columns == sweep.forward;
    const int64_t inc = by_columns ? a.inc : a.ld;
    for (int64_t step = 0; step < n; ++step) {
      const int64_t k = sweep.forward ? step : n - 1 - step;
      const auto reach = static_cast<int>(gpu::min(width, to_last ? n - 1 - k : k));
      const T* const diagonal = gpu::address<T>(a, {k, k, item});
      const int64_t first = to_last ? 1 : -reach;
      T own = gpu::load(x + k);
      if (!by_columns) {
        const T sum = ColumnLoops<Group>::dot(group, x + k + first, diagonal + first * inc, inc, conjugated, reach);
        own = own - gpu::make<T>(group.sum(gpu::real(sum)), gpu::is_complex_v<T> ? group.sum(gpu::imag(sum)) : 0);
      }
      int64_t other = k;
      if (sweep.pivoted) {
        const int32_t pivot = call.pivots[item * call.pivot_stride + k];
        const auto nan = gpu::Constants<gpu::RealOf<T>>::nan;
        is_within_reach(k, pivot, reach) ? void(other = pivot - 1) : void(own = gpu::make<T>(nan, nan));
      } else {
        own = finite_divisor(gpu::conj_if(conjugated, gpu::load(diagonal))).divide(own);
      }
      const T chosen = other == k ? own : gpu::load(x + other);
      group.sync();
      if (group.lane() == 0) {
        gpu::store(x + other, own);
        gpu::store(x + k, chosen);
      }
      group.sync();
      if (!by_columns) continue;
      ColumnLoops<Group>::subtract(group, x + k + first, chosen, diagonal + first * inc, inc, conjugated, reach);
      group.sync();
    }
  }
};

/// A thread solves for the one right-hand side of a definite item with three diagonals. It factorises A as L D Lᴴ,
/// whose recurrence has no root, and keeps only the multipliers.
struct SolveDefiniteTridiagonal {
  static constexpr const char* name = "solve definite tridiagonal";

  BandSystem call;
  AnyMatrix multipliers;

  BATCHLAS_INLINE AnyMatrix extent() const { return passes::each_item(call.x); }

  template <class T>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    using R = gpu::RealOf<T>;
    const int64_t n = call.order();
    const AnyMatrix a = call.a.a.items(at.item, 1);
    const AnyMatrix b = call.b.items(at.item, 1);
    const AnyMatrix x = call.x.items(at.item, 1);
    T* const kept = multipliers.item<T>(at.item);
    int64_t failure = 0;
    R lost = 0;
    T carried{};
    for (int64_t k = 0; k < n; ++k) {
      const R pivot = gpu::real(passes::get<T>(a, {k, k, 0})) - lost;
      if (failure == 0 && !(pivot > 0 && pivot < gpu::Constants<R>::infinity)) failure = k + 1;
      const auto divided = [&](T value) { return gpu::make<T>(gpu::real(value) / pivot, gpu::imag(value) / pivot); };
      const T below = k + 1 < n ? gpu::conj_if(call.conjugated, passes::get<T>(a, {k + 1, k, 0})) : T{};
      const T multiplier = kept[k] = divided(below);
      const T side = passes::get<T>(b, {k, 0, 0}) - carried;
      lost = gpu::real(multiplier * gpu::conj(below));
      carried = multiplier * side;
      passes::put(x, {k, 0, 0}, divided(side));
    }
    const R start = failure == 0 ? 0 : gpu::Constants<R>::nan;
    T next = gpu::make<T>(start, start);
    for (int64_t k = n - 1; k >= 0; --k)
      passes::put(x, {k, 0, 0}, next = gpu::subtract_product(passes::get<T>(x, {k, 0, 0}), gpu::conj(kept[k]), next));
    if (call.info != nullptr) call.info[at.item] = static_cast<int32_t>(failure);
  }
};

/// Gives every item the `info` of factors that all share.
struct SpreadInfo {
  static constexpr const char* name = "spread info";

  AnyMatrix x;  ///< Only its type and its batch count.
  const int32_t* shared;
  int32_t* info;

  BATCHLAS_INLINE AnyMatrix extent() const { return passes::each_item(x); }

  template <class T>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    info[at.item] = *shared;
  }
};

}  // namespace batchlas::ops
