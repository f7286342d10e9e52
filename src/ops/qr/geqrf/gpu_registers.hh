// Householder QR, and the forming of its Q, in the registers of a team. Each lane holds whole columns, so a dot product
// needs no reduction, and only the reflector is shuffled. If the columns do not divide evenly, some lanes lack their
// first column, as that is the first to drop out of the trailing update.
#pragma once

#include "ops/qr/geqrf/gpu_shifting.hh"

namespace batchlas::ops::register_qr {

template <class T, int Lanes, int Cols, int Order = Lanes * Cols>
class Columns {
 public:
  using Scalar = T;
  using R = RealOf<T>;
  static constexpr int lanes = Lanes;
  static constexpr int order = Order;
  static constexpr int absent = Lanes * Cols - Order;
  static constexpr int slot_rows = Order;
  static constexpr int slot_cols = Order + (absent > 0 ? 1 : 0);

  /// For the matrix in the first `rows` rows of the slot `a`.
  BATCHLAS_DEVICE Columns(gpu::Block block, T* a, int rows, int /*cols*/)
      : team_(block.team<Lanes>()), a_{a, local_ld<T>(order)}, rows_(rows) {}

  /// As `Householder::factorise`.
  BATCHLAS_DEVICE void factorise(int steps, T* taus) {
    load([](T entry, int, int) { return entry; });
    R units[Cols];
    T scales[Cols]{};
    BATCHLAS_UNROLL
    for (int c = 0; c < Cols; ++c) units[c] = normalise(x_[c]);
    BATCHLAS_UNROLL
    for (int k = 0; k < order; ++k) {
      if (k >= steps) continue;
      const int own = slot_of(k);
      const Products step = products(k);
      const Reflector<T> reflector(team_.broadcast(x_[own][k], lane_of(k)),
                                   team_.broadcast(real(step.along[own]), lane_of(k)));
      BATCHLAS_UNROLL
      for (int c = own; c < Cols; ++c) {
        if (c == own && col(c) <= k) continue;
        const T weight = conj(reflector.tau) * add_product(x_[c][k], conj(reflector.scale), step.along[c]);
        x_[c][k] = x_[c][k] - weight;
        subtract(c, k, step, reflector.scale * weight);
      }
      x_[own][k] = choose(col(own) == k, make<T>(reflector.beta), x_[own][k]);
      scales[own] = choose(col(own) == k, reflector.scale, scales[own]);
      if (team_.lane() == 0) taus[k] = reflector.tau;
    }
    BATCHLAS_UNROLL
    for (int c = 0; c < Cols; ++c) {
      BATCHLAS_UNROLL
      for (int i = 0; i < order; ++i) x_[c][i] = x_[c][i] * choose(i <= col(c), make<T>(units[c]), scales[c]);
    }
    store();
  }

  /// Replaces `count` reflectors with their Q.
  BATCHLAS_DEVICE void form_q(int count, const T* taus) {
    load([&](T entry, int row, int col) {
      return choose(col < count && row > col, entry, make<T>(col >= count && row == col ? 1 : 0));
    });
    BATCHLAS_UNROLL
    for (int k = order - 1; k >= 0; --k) {
      if (k >= count) continue;
      const int own = slot_of(k);
      const Products step = products(k);
      const T tau = taus[k];
      BATCHLAS_UNROLL
      for (int c = own; c < Cols; ++c) {
        if (c == own && col(c) < k) continue;
        // The reflector's own column becomes −tau v.
        const bool is_own = c == own && col(c) == k;
        const T factor = choose(is_own, make<T>(1) + tau, tau * step.along[c]);
        x_[c][k] = choose(is_own, make<T>(1) - tau, -factor);
        subtract(c, k, step, factor);
      }
    }
    store();
  }

 private:
  using Column = Run<T, order>;

  /// Column k below the diagonal, and its dot products with this lane's columns.
  struct Products {
    T v[order];
    T along[Cols];
  };

  BATCHLAS_DEVICE static constexpr int slot_of(int k) { return (k + absent) / Lanes; }
  BATCHLAS_DEVICE static constexpr int lane_of(int k) { return (k + absent) % Lanes; }
  /// The matrix column that is this lane's column `c`. It is negative if the lane lacks that column.
  BATCHLAS_DEVICE int col(int c) const { return team_.lane() + c * Lanes - absent; }
  BATCHLAS_DEVICE Column& stored(int c) const { return reinterpret_cast<Column&>(a_(0, col(c) < 0 ? order : col(c))); }

  /// Takes `entry(stored, row, col)` in the matrix's rows, and zeros below.
  template <class Entry>
  BATCHLAS_DEVICE void load(const Entry& entry) {
    BATCHLAS_UNROLL
    for (int c = 0; c < Cols; ++c) {
      x_[c] = stored(c);
      BATCHLAS_UNROLL
      for (int i = 0; i < order; ++i) x_[c][i] = choose(i < rows_, entry(x_[c][i], i, col(c)), T{});
    }
  }

  BATCHLAS_DEVICE void store() const {
    BATCHLAS_UNROLL
    for (int c = 0; c < Cols; ++c) {
      if (col(c) >= 0) stored(c) = x_[c];
    }
  }

  BATCHLAS_DEVICE Products products(int k) const {
    Products step{};
    BATCHLAS_UNROLL
    for (int i = k + 1; i < order; ++i) {
      step.v[i] = team_.broadcast(x_[slot_of(k)][i], lane_of(k));
      BATCHLAS_UNROLL
      for (int c = slot_of(k); c < Cols; ++c) step.along[c] = add_product(step.along[c], conj(step.v[i]), x_[c][i]);
    }
    return step;
  }

  BATCHLAS_DEVICE void subtract(int c, int k, const Products& step, T factor) {
    BATCHLAS_UNROLL
    for (int i = k + 1; i < order; ++i) x_[c][i] = subtract_product(x_[c][i], step.v[i], factor);
  }

  [[no_unique_address]] gpu::Team<Lanes> team_;
  LocalMatrix<T> a_;
  int rows_;
  Column x_[Cols];
};

/// A block's items, each with its matrix and its taus in shared memory.
template <class Columns, class T = typename Columns::Scalar>
struct Room {
  Packing packing;
  Slot<T> a = packing.reserve<T>(Columns::slot_rows, Columns::slot_cols);
  Slot<T> taus = packing.reserve<T>(Columns::order);

  Room(const gpu::Limits& limits, int64_t batch) : packing(batch) { packing.spread(limits, Columns::lanes); }
};

template <class... Shapes, class Launch>
Refusal with_first_fit(int64_t order, const Launch& launch) {
  Refusal result = "the columns do not fit in a team's registers";
  ((order <= Shapes::order && (result = launch.template operator()<Shapes>(), true)) || ...);
  return result;
}

/// Calls `launch.operator()<Columns>()` with the least `Columns` that hold the order.
template <class T, class Launch>
Refusal with_columns(int64_t order, const Launch& launch) {
  if (order <= 8) return with_first_fit<Columns<T, 1, 4>, Columns<T, 4, 2>>(order, launch);
  if constexpr (sizeof(T) == 16) {
    return with_first_fit<Columns<T, 8, 2, 12>, Columns<T, 16, 1>, Columns<T, 16, 2, 20>, ShiftingColumns<T, 32, 32>>(
        order, launch);
  } else if constexpr (is_complex_v<T>) {
    return with_first_fit<Columns<T, 8, 2, 12>, Columns<T, 16, 1>, Columns<T, 16, 2, 20>, ShiftingColumns<T, 16, 32>,
                          ShiftingColumns<T, 32, 48>>(order, launch);
  } else {
    if (order <= 32)
      return with_first_fit<Columns<T, 4, 3>, Columns<T, 8, 2>, Columns<T, 8, 3>, Columns<T, 16, 2>>(order, launch);
    if constexpr (sizeof(T) == 8) {
      return with_first_fit<Columns<T, 32, 2, 36>, ShiftingColumns<T, 32, 48>>(order, launch);
    } else {
      return with_first_fit<Columns<T, 16, 3, 36>, ShiftingColumns<T, 16, 48>, ShiftingColumns<T, 32, 64>>(order,
                                                                                                           launch);
    }
  }
}

}  // namespace batchlas::ops::register_qr
