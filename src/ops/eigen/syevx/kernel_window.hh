// The passes of syevx's direct methods, and its last. Until the end, the results hold scaled values and vectors of any
// phase.
#pragma once

#include "ops/eigen/syevx/call.hh"
#include "ops/eigen/syevx/kernel_matrix.hh"

namespace batchlas::ops {

/// Where the wanted eigenvalues lie in an item's sorted list of them.
struct Window {
  int32_t first;
  int32_t count;  ///< May be above the room that there is.
  int32_t split = 0;
  int32_t skipped = 0;  ///< So many are left out after the first `split`.

  BATCHLAS_INLINE int64_t place(int64_t k) const { return first + k + (k < split ? 0 : skipped); }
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
    if (call.by_magnitude) return take_both_ends(all, at.item);
    const auto up_to = [&](R bound) {
      int32_t count = 0;
      while (count < values.rows && all[count] * scales.unit<R>(at.item) <= bound) ++count;
      return count;
    };
    Window window{up_to(call.low.rounded_down<R>()), 0};
    window.count = up_to(call.high.rounded_down<R>()) - window.first;
    const auto start =
        static_cast<int32_t>(near.given() ? gpu::min<int64_t>(window.first, values.rows - near.rows) : 0);
    for (int64_t k = 0; k < near.rows; ++k) near.item<R>(at.item)[k] = all[start + k];
    windows[at.item] = {window.first - start, window.count};
    if (call.counts != nullptr) call.counts[at.item] = window.count;
  }

 private:
  template <class R>
  BATCHLAS_DEVICE void take_both_ends(const R* all, int64_t item) const {
    const auto count = static_cast<int32_t>(call.w.rows);
    Window window{0, count, 0, static_cast<int32_t>(values.rows) - count};
    while (window.split < count && all[window.split] < -all[window.skipped + window.split]) ++window.split;
    for (int64_t k = 0; k < near.rows; ++k) near.item<R>(item)[k] = all[window.place(k)];
    windows[item] = near.given() ? Window{0, count} : window;
  }
};

/// The end of a direct method: copies the pairs from `first` on to the results, and NaN beyond a window.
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

  BATCHLAS_INLINE passes::GroupNeeds needs() const {
    return {call.dtype(), values.batch, call.vectors.rows, 4 * call.vectors.rows * call.w.rows};
  }

  template <class T, class Group>
  BATCHLAS_DEVICE void run(Group& group, int64_t item) const {
    using R = gpu::RealOf<T>;
    if (only_open && open[item] == 0) return;
    const Window whole{static_cast<int32_t>(first), static_cast<int32_t>(call.w.rows)};
    const Window window = windows == nullptr ? whole : windows[item];
    const R nan = gpu::Constants<R>::nan;
    for (int64_t k = group.lane(); k < call.w.rows; k += group.size())
      passes::put(call.w, {k, 0, item}, k < window.count ? values.item<R>(item)[window.place(k)] : nan);
    // With `all_diagonals` for the band, LLVM 15's back end for AMD never finishes this.
    const AnyMatrix& to = call.vectors;
    passes::each_entry(group, to.rows, to.cols, to.cols, to.rows, [&](int64_t row, int64_t k) {
      passes::put(to, {row, k, item},
                  k < window.count ? passes::get<T>(vectors, {row, window.place(k), item}) : gpu::make<T>(nan, nan));
    });
    group.sync();
    if (group.lane() == 0) open[item] = failures[item] == 0 ? 0 : whole.count;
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
    const bool valid = status[at.item] == 0;
    if (call.info != nullptr) call.info[at.item] = valid ? open[at.item] : status[at.item];
    if (call.counts != nullptr && (!call.by_value || !valid))
      call.counts[at.item] = valid ? static_cast<int32_t>(call.w.rows) : 0;
    for (; at.row < call.history.rows && !(valid && iterated); ++at.row)
      passes::put(call.history, at, gpu::Constants<R>::nan);
  }
};

}  // namespace batchlas::ops
