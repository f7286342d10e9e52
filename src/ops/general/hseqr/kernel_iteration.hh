// The QR iteration of a Hessenberg matrix of any order, as one shared pass. As in LAPACK's laqr0, early deflation at
// the bottom of the active block alternates with sweeps that use its shifts.
#pragma once

#include "ops/general/hseqr/kernel_deflation.hh"
#include "ops/general/hseqr/kernel_sweep.hh"

namespace batchlas::ops {

/// How much of each step an iteration takes.
struct Pace {
  int capacity;   ///< Of the windows.
  int chain;      ///< The most bulges of a sweep. A GPU needs a warp for each.
  int deflation;  ///< The largest order of a deflation window.
  int least;      ///< Its usual order is this,
  int growth;     ///< and one more for so many active rows.
  int patience;   ///< As for `EarlyDeflation`.
  int enough;     ///< The percentage of a window whose convergence saves the sweep.
};

struct IterateQr {
  static constexpr const char* name = "multishift QR";
  static constexpr int most_threads = window_threads;

  AnyMatrix h;      ///< Scaled.
  AnyMatrix z;      ///< Need not be given.
  bool whole;       ///< If not, only the blocks on the diagonal come out right.
  int32_t* status;  ///< Takes the number of rows that have not converged, unless that is 0.
  Pace pace;

  BATCHLAS_INLINE passes::GroupNeeds needs() const { return window_needs(h, pace.capacity); }

  template <class T, class Group>
  BATCHLAS_DEVICE void run(Group& group, int64_t index) const {
    SchurItem<T> item = SchurItem<T>::of(h, z, index, static_cast<int>(h.rows_of(index)));
    Window<T> window(group, pace.capacity);
    int high = item.order;
    for (int stalls = 0; high > 1 && stalls < most_stalls;) {
      const int low = split(group, item, high, stalls);
      if (!whole) item.begin = low;
      if (!whole) item.end = high;
      if (high - low == 1) {
        high = low;
        stalls = 0;
        continue;
      }

      const int order = deflation_order(high - low, stalls);
      const bool all = order == high - low;
      window.open(group, item, high - order, high);
      EarlyDeflation<T> deflation(window, all ? T{} : item.h(window.top, window.top - 1));
      deflation.run(group, pace.patience);
      if (deflation.converged() > 0) window.close(group, item, order, order, all ? nullptr : &window.h(0, -1));
      high -= deflation.converged();
      stalls = deflation.converged() > 0 ? 0 : stalls + 1;
      if (100 * deflation.converged() > pace.enough * order || high - low < 3) continue;

      const int most = Group::width > 1 ? gpu::min(pace.chain, group.teams()) : pace.chain;
      int bulges = gpu::min(gpu::min(most, order / 2), (high - low - 1) / 2);
      if (deflation.bulges() == 0 || stalls % period == period - 1) {
        take_exceptional_shifts(group, window, item, high, bulges);
      } else {
        bulges = gpu::min(bulges, deflation.bulges());
      }
      Chain<T>{window.shifts, bulges, low, high}.sweep(group, window, item);
    }
    if (high > 1 && group.leads() && group.lane() == 0) status[index] = high;
  }

 private:
  /// The rounds without a deflation after which the shifts are exceptional, after which an entry is negligible if it is
  /// so beside the whole matrix, and after which the iteration has failed.
  static constexpr int period = 6;
  static constexpr int lenience = 3 * period;
  static constexpr int most_stalls = 15 * period;

  /// Returns the first row of the unreduced block that ends at `high`, and clears the entry before it.
  template <class T, class Group>
  BATCHLAS_DEVICE static int split(Group& group, const SchurItem<T>& item, int high, int stalls) {
    using namespace device;
    using R = RealOf<T>;
    const R floor = stalls < lenience ? negligible_entry<R>() : Constants<R>::epsilon;
    const auto below = [&](int k) { return k > 0 && k < high ? size1(item.h(k, k - 1)) : R(0); };
    int low = 0;
    for (int k = high - 1 - group.lane(); k > low; k -= group.size()) {
      if (negligible(Block2<T>::at(item.h, k - 1), below(k - 1) + below(k + 1), floor)) low = k;
    }
    low = group.max(low);
    if (below(low) != 0) {
      group.meet();
      if (group.leads() && group.lane() == 0) item.h(low, low - 1) = T{};
      group.meet();
    }
    return low;
  }

  /// A small block is solved whole. The window shrinks with the block, and doubles while the iteration stalls.
  BATCHLAS_DEVICE int deflation_order(int active, int stalls) const {
    const int order =
        gpu::min((pace.least + active / pace.growth) << gpu::min(gpu::max(stalls - 3, 0), 3), pace.deflation);
    return active <= gpu::min(2 * order, pace.deflation) ? active : order;
  }

  template <class T, class Group>
  BATCHLAS_DEVICE static void take_exceptional_shifts(Group& group, const Window<T>& window, const SchurItem<T>& item,
                                                      int high, int bulges) {
    for (int b = group.lane(); b < bulges; b += group.size()) {
      const int k = high - 1 - 2 * b;
      const auto size = device::size1(item.h(k, k - 1)) + device::size1(item.h(k - 1, k - 2));
      window.shifts[b] = device::Shifts<T>::exceptional(item.h(k, k), size);
    }
    group.sync();
  }
};

}  // namespace batchlas::ops
