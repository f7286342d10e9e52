// Moves chosen eigenvalues to the top of a Schur form. Half a window of them rises at a time, through one window after
// another (Kressner, 2006).
#pragma once

#include "ops/general/geev/kernel_francis.hh"
#include "ops/general/hseqr/kernel_exchange.hh"
#include "passes/spectra.hh"

namespace batchlas::ops {

/// Sets `marks` to 1 in the rows of the chosen eigenvalues, and else to 0.
struct MarkValues {
  static constexpr const char* name = "mark eigenvalues";

  AnyMatrix t;  ///< Scaled.
  passes::Scales scales;
  const int32_t* codes;   ///< May be null. One that is not 0 replaces the item's status.
  const int32_t* select;  ///< If it is null, `region` is the letter of a `Sort`.
  char region;
  int32_t* marks;

  BATCHLAS_INLINE AnyMatrix extent() const { return passes::each_row(t, t.rows); }

  template <class T>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    using R = gpu::RealOf<T>;
    const auto n = static_cast<int>(t.rows_of(at.item));
    const auto k = static_cast<int>(at.row);
    const int64_t index = at.item * t.rows + k;
    marks[index] = 0;
    if (k == 0 && codes != nullptr && codes[at.item] != 0) scales.status[at.item] = codes[at.item];
    if (k >= n) return;
    const auto form = passes::Packed<T>::of(t, at.item);
    const auto value = device::eigenvalue(form, n, k);
    if (select != nullptr) {
      const int partner = gpu::is_complex_v<T> || value.im == 0 ? 0 : (value.im > 0 ? 1 : -1);
      marks[index] = select[index] != 0 || select[index + partner] != 0;
    } else if (region == 'L' || region == 'R') {
      marks[index] = (value.re < 0) == (region == 'L');
    } else {
      marks[index] = (device::modulus(value) * scales.unit<R>(at.item) <= 1) == (region == 'I');
    }
  }
};

struct Reorder {
  static constexpr const char* name = "reorder Schur form";
  static constexpr int most_threads = window_threads;

  AnyMatrix t;
  AnyMatrix z;  ///< Need not be given.
  const int32_t* marks;
  int32_t* status;  ///< An item is skipped unless this is 0. It becomes n + 1 if an exchange fails.
  int32_t* count;   ///< May be null.
  int capacity;

  BATCHLAS_INLINE passes::GroupNeeds needs() const { return window_needs(t, capacity); }

  template <class T, class Group>
  BATCHLAS_DEVICE void run(Group& group, int64_t index) const {
    const auto n = static_cast<int>(t.rows_of(index));
    const SchurItem<T> item = SchurItem<T>::of(t, z, index, n);
    const int placed = status[index] == 0 ? gather(group, item, marks + index * t.rows) : 0;
    group.meet();
    if (!group.leads() || group.lane() != 0) return;
    if (placed < 0) status[index] = n + 1;
    if (count != nullptr) count[index] = gpu::max(placed, 0);
  }

 private:
  /// Returns how many rows were marked, or −1. The rows from `placed` to `seen` − 1 are unmarked, and `chosen` still
  /// describes the later ones.
  template <class T, class Group>
  BATCHLAS_DEVICE int gather(Group& group, const SchurItem<T>& item, const int32_t* chosen) const {
    const auto joined = [&](int k) { return !gpu::is_complex_v<T> && k > 0 && gpu::real(item.h(k, k - 1)) != 0; };
    Window<T> window(group, capacity);
    const Exchanges<T> exchanges(window);
    int placed = 0;
    while (placed < item.order && chosen[placed] != 0) ++placed;
    for (int seen = placed;;) {
      int rising = 0;
      int next = seen;
      for (int k = seen; k < item.order; ++k) {
        if (chosen[k] == 0) continue;
        if (2 * rising >= capacity && item.order > capacity && !joined(k)) break;
        ++rising;
        next = k + 1;
      }
      if (rising == 0) return placed;
      for (int end = next, carried = next; carried > placed;) {
        int top = gpu::max(placed, end - capacity);
        if (top > placed && joined(top)) ++top;
        int found = end - carried;
        for (int k = gpu::max(top, seen); k < carried; ++k) found += chosen[k];
        for (int k = top + group.lane(); k < end; k += group.size())
          window.marks[k - top] = k >= carried || (k >= seen && chosen[k] != 0);
        window.open(group, item, top, end);
        for (int round = 0; round < 2 * capacity; ++round) {
          const auto outcome = exchanges.round(group, window.order);
          if (outcome.failed) return -1;
          if (!outcome.moved) break;
        }
        exchanges.standardise(group);
        window.close(group, item, capacity, capacity);
        carried = top;
        end = top + found;
      }
      placed += rising;
      seen = next;
    }
  }
};

}  // namespace batchlas::ops
