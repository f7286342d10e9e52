// A QR sweep with a chain of small bulges (Braman, Byers and Mathias, 2002). The bulges lie three rows apart and step
// together, so on a GPU a warp takes each, and the whole chain crosses a window before any product is made.
#pragma once

#include "ops/general/hseqr/kernel_window.hh"

namespace batchlas::ops {

/// The bulges of one chain in the active rows `low` to `high` − 1. At step s, bulge b is in row `low` + s − 3 b.
template <class T>
struct Chain {
  const device::Shifts<T>* shifts;
  int bulges;
  int low;
  int high;

  /// Each window begins at the chain's tail, and takes the steps that stay inside it.
  template <class Group>
  BATCHLAS_DEVICE void sweep(Group& group, Window<T>& window, const SchurItem<T>& item) const {
    const int length = 3 * (bulges - 1);
    for (int step = 0, steps = high - low - 1 + length; step < steps;) {
      const int top = low + gpu::max(step - length - 1, 0);
      const int end = gpu::min(high, top + window.capacity);
      const int last = end == high ? steps : end - low - 3;
      window.open(group, item, top, end);
      for (int at = step; at < last; ++at) advance(group, window, low - top + at, low - top + step);
      window.close(group, item, last - step + 1, 2 * bulges);
      step = last;
    }
  }

 private:
  /// One step of one bulge, in the window's rows.
  struct Bulge {
    const Window<T>& window;
    int number;
    int row;
    int start;  ///< The row that it was in when the window was opened.
    bool enters;

    BATCHLAS_DEVICE bool third() const { return row + 2 < window.order; }

    BATCHLAS_DEVICE device::Column3<T> column(const device::Shifts<T>* shifts) const {
      const Square<T> h = window.h.from(row, row);
      if (enters) return first_column(device::Block2<T>::at(h, 0), h(2, 1), shifts[number]);
      return {h(0, -1), h(1, -1), third() ? h(2, -1) : T{}};
    }

    BATCHLAS_DEVICE void clear_column(T beta) const {
      if (enters) return;
      const Square<T> h = window.h.from(row, row);
      h(0, -1) = beta;
      h(1, -1) = T{};
      if (third()) h(2, -1) = T{};
    }

    BATCHLAS_DEVICE auto rows(const auto& group) const {
      return rows_at(group, window.h, row, row, window.order, third());
    }
    BATCHLAS_DEVICE auto columns(const auto& group) const {
      return columns_at(group, window.h, row, 0, gpu::min(row + 4, window.order), third());
    }
    /// Each bulge that has passed has filled two more rows of U.
    BATCHLAS_DEVICE auto vectors(const auto& group) const {
      const int end = gpu::min(row + 3 + 2 * number, window.order);
      return columns_at(group, window.u, row, gpu::max(start, 0), end, third());
    }
  };

  /// `head` is the first bulge's row in the window, and `start` was that when the window was opened.
  template <class Group>
  BATCHLAS_DEVICE void advance(Group& group, const Window<T>& window, int head, int start) const {
    const int entrance = low - window.top;
    const auto bulge = [&](int b) { return Bulge{window, b, head - 3 * b, start - 3 * b, head - 3 * b == entrance}; };
    if constexpr (Group::width > 1) {
      const Bulge own = bulge(group.team());
      const bool moves = own.number < bulges && own.row >= entrance && own.row + 1 < window.order;
      const device::Column3<T> column = moves ? own.column(shifts) : device::Column3<T>{};
      group.team_sync();
      device::ShortReflector<T> p{};
      if (moves) {
        const auto rows = own.rows(group);
        const auto vectors = own.vectors(group);
        p = device::ShortReflector<T>(column);
        rows.reflect(p);
        vectors.reflect(p);
        if (group.team_lane() == 0) own.clear_column(p.beta);
      }
      group.sync();
      if (moves) own.columns(group).reflect(p);
      group.sync();
    } else {
      const int first = gpu::max(head - window.order + 4, 0) / 3;
      const int end = gpu::min(bulges, (head - entrance) / 3 + 1);
      for (int b = first; b < end; ++b) {
        window.steps[b].first = device::ShortReflector<T>(bulge(b).column(shifts));
        bulge(b).clear_column(window.steps[b].first.beta);
      }
      for (int b = first; b < end; ++b) bulge(b).rows(group).reflect(window.steps[b].first);
      for (int b = first; b < end; ++b) {
        bulge(b).columns(group).reflect(window.steps[b].first);
        bulge(b).vectors(group).reflect(window.steps[b].first);
      }
    }
  }
};

}  // namespace batchlas::ops
