// Householder QR, and the forming of its Q, in the registers of a team. Each lane holds whole columns, so a dot product
// needs no reduction, and only the reflector is shuffled. If the columns do not divide evenly, some lanes lack their
// first column, as that is the first to drop out of the trailing update.
#pragma once

#include "device/householder.hh"

namespace batchlas::ops::register_qr {

using namespace device;

template <class T, int Lanes, int Cols, int Order = Lanes * Cols>
class Columns {
 public:
  using Scalar = T;
  using R = RealOf<T>;
  static constexpr int lanes = Lanes;
  static constexpr int order = Order;
  static constexpr int absent = Lanes * Cols - Order;

  /// A block's items, each with its matrix and its taus in shared memory.
  struct Room {
    Packing packing;
    Slot<T> a = packing.reserve<T>(order, order + (absent > 0 ? 1 : 0));
    Slot<T> taus = packing.reserve<T>(order);

    Room(const gpu::Limits& limits, int64_t batch) : packing(batch) { packing.spread(limits, Lanes); }
  };

  /// Takes `entry(stored, row, col)` in the first `rows` rows of the slot `a`, and zeros below.
  template <class Entry>
  BATCHLAS_DEVICE Columns(gpu::Block block, T* a, int rows, const Entry& entry)
      : team_(block.team<Lanes>()), a_{a, local_ld<T>(order)} {
    BATCHLAS_UNROLL
    for (int c = 0; c < Cols; ++c) {
      x_[c] = stored(c);
      BATCHLAS_UNROLL
      for (int i = 0; i < order; ++i) x_[c][i] = choose(i < rows, entry(x_[c][i], i, col(c)), T{});
    }
  }

  BATCHLAS_DEVICE void store() const {
    BATCHLAS_UNROLL
    for (int c = 0; c < Cols; ++c) {
      if (col(c) >= 0) stored(c) = x_[c];
    }
  }

  /// As `Householder::factorise`.
  BATCHLAS_DEVICE void factorise(int steps, T* taus) {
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
  }

  /// The first `count` columns hold reflectors below the diagonal and zeros elsewhere, and the others the identity's.
  BATCHLAS_DEVICE void form_q(int count, const T* taus) {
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

  /// Scales a column by a power of two, and returns the inverse factor. A column that is not finite becomes NaN
  /// throughout.
  BATCHLAS_DEVICE static R normalise(Column& column) {
    Magnitude<R> size;
    BATCHLAS_UNROLL
    for (const T& entry : column.elements) size.see(entry);
    const UnitScale<R> scale(size.largest);
    const R factor = scale.factor + size.zero_or_nan;
    BATCHLAS_UNROLL
    for (T& entry : column.elements) entry = entry * factor;
    return scale.inverse;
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
  Column x_[Cols];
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
  if constexpr (is_complex_v<T>) {
    return with_first_fit<Columns<T, 8, 2, 12>, Columns<T, 16, 1>, Columns<T, 16, 2, 20>>(order, launch);
  } else {
    using Largest = Columns<T, 4 * sizeof(T), sizeof(T) == 4 ? 3 : 2, sizeof(T) == 4 ? 40 : 36>;
    return with_first_fit<Columns<T, 4, 3>, Columns<T, 8, 2>, Columns<T, 8, 3>, Columns<T, 16, 2>, Largest>(order,
                                                                                                            launch);
  }
}

}  // namespace batchlas::ops::register_qr
