// Aggressive early deflation (Braman, Byers and Mathias, 2002). The Schur form of a trailing window turns the entry
// beside it into a spike. Eigenvalues whose part of the spike is negligible have converged, and the others are the next
// shifts.
#pragma once

#include "ops/general/geev/kernel_francis.hh"
#include "ops/general/hseqr/kernel_exchange.hh"

namespace batchlas::ops {

template <class T>
class EarlyDeflation {
 public:
  /// `spike` is the entry left of the open window's first.
  BATCHLAS_DEVICE EarlyDeflation(const Window<T>& window, T spike)
      : window_(window), exchanges_(window), spike_(spike), live_(window.order) {}

  /// Leaves the converged rows at the bottom of the window, and the others in Hessenberg form if any have converged.
  /// The search ends once `patience` blocks in a row have not.
  template <class Group>
  BATCHLAS_DEVICE void run(Group& group, int patience) {
    const int n = window_.order;
    Square<T> h = window_.h;
    Square<T> u = window_.u;
    if (group.on_small_matrix([&](const auto& crew) { return device::francis(crew, h, u, n, n, true); }) != 0) return;
    if (device::size1(spike_) == 0) live_ = 0;
    if (search(group, patience)) exchanges_.standardise(group);
    take_shifts(group);
    if (converged() == 0) return;
    for (int i = group.lane(); i <= n; i += group.size()) {
      h(i - 1, -1) = i > 0 && i <= live_ ? spike_ * gpu::conj(u(0, i - 1)) : T{};
      h(-1, i - 1) = T{};
    }
    group.sync();
    h = h.from(-1, -1);
    u = u.from(0, -1);
    group.on_small_matrix([&](const auto& crew) {
      device::reduce_to_hessenberg(crew, h, u, live_ + 1, n + 1, n);
      return 0;
    });
  }

  BATCHLAS_DEVICE int converged() const { return window_.order - live_; }
  /// How many pairs of shifts the window holds.
  BATCHLAS_DEVICE int bulges() const { return bulges_; }

 private:
  using R = gpu::RealOf<T>;

  /// The order of the last live block, if it has converged, and else 0.
  BATCHLAS_DEVICE int deflatable() const {
    using namespace device;
    const int k = live_ - 1;
    const bool pair = exchanges_.joined(k);
    R size = size1(window_.h(k, k));
    R part = size1(window_.u(0, k));
    if (pair) {
      size += Block2<T>::at(window_.h, k - 1).imaginary();
      part = max(part, size1(window_.u(0, k - 1)));
    }
    const R bound = max(negligible_entry<R>(), Constants<R>::epsilon * (size > 0 ? size : size1(spike_)));
    return part * size1(spike_) <= bound ? (pair ? 2 : 1) : 0;
  }

  /// Marks each block that has not converged, so that it rises and uncovers the next. Returns whether any moved.
  template <class Group>
  BATCHLAS_DEVICE bool search(Group& group, int patience) {
    int* const marks = window_.marks;
    for (int i = group.lane(); i < live_; i += group.size()) marks[i] = 0;
    group.sync();
    for (int round = 0, misses = 0;; ++round) {
      for (int found = 1; found > 0 && live_ > 0 && marks[live_ - 1] == 0; live_ -= found) {
        found = deflatable();
        misses = found > 0 ? 0 : misses + 1;
      }
      if (live_ == 0 || misses >= patience || round == 4 * window_.order) return round > 0;
      const int first = live_ - (exchanges_.joined(live_ - 1) ? 2 : 1);
      group.sync();
      if (group.lane() == 0) marks[first] = marks[live_ - 1] = 1;
      group.sync();
      if (!exchanges_.round(group, live_).moved) return round > 0;
    }
  }

  /// Real shifts go in pairs, from the bottom up.
  template <class Group>
  BATCHLAS_DEVICE void take_shifts(Group& group) {
    int waiting = -1;
    for (int k = live_ - 1; k >= 0; --k) {
      const bool pair = exchanges_.joined(k);
      if (!pair && waiting < 0) {
        waiting = k;
        continue;
      }
      if (bulges_ % group.size() == group.lane()) {
        const R imaginary = pair ? device::Block2<T>::at(window_.h, k - 1).imaginary() : 0;
        const int other = pair ? k : waiting;
        window_.shifts[bulges_] = {window_.h(k, k), window_.h(other, other), imaginary};
      }
      ++bulges_;
      pair ? --k : waiting = -1;
    }
    group.sync();
  }

  const Window<T>& window_;
  Exchanges<T> exchanges_;
  T spike_;
  int live_;  ///< The rows that have not converged.
  int bulges_ = 0;
};

}  // namespace batchlas::ops
