// Householder QR, and the forming of its Q, in the registers of a team, for orders whose steps are too many to unroll.
// Each lane holds whole columns, from the diagonal's row down. After a chunk of steps the rows move by a chunk, so the
// loop is rolled though registers have constant indices. A reflector reaches the other lanes through its own place in
// shared memory.
#pragma once

#include "device/householder.hh"

namespace batchlas::ops::register_qr {

using namespace device;

/// Scales a column by a power of two, and returns the inverse factor. A column that is not finite becomes NaN
/// throughout.
template <class T, int Size>
BATCHLAS_DEVICE RealOf<T> normalise(Run<T, Size>& column) {
  Magnitude<RealOf<T>> size;
  BATCHLAS_UNROLL
  for (int i = 0; i < Size; ++i) size.see(column[i]);
  const UnitScale<RealOf<T>> scale(size.largest);
  const RealOf<T> factor = scale.factor + size.zero_or_nan;
  BATCHLAS_UNROLL
  for (int i = 0; i < Size; ++i) column[i] = column[i] * factor;
  return scale.inverse;
}

/// The columns are dealt to the lanes from the last one back. Each stage of the loop is for up to `Rows` remaining rows
/// and columns, and has zeros beyond those of the matrix.
template <class T, int Lanes, int Order>
class ShiftingColumns {
 public:
  using Scalar = T;
  using R = RealOf<T>;
  static constexpr int lanes = Lanes;
  static constexpr int order = Order;
  static constexpr int chunk = Chunk<T>::size;
  static constexpr int stage = 16;
  static constexpr int slot_rows = Order + stage - chunk;
  static constexpr int slot_cols = Order;

  BATCHLAS_DEVICE ShiftingColumns(gpu::Block block, T* a, int rows, int cols)
      : team_(block.team<Lanes>()),
        a_{a, local_ld<T>(slot_rows)},
        rows_(rows),
        size_(round_up(max(rows, cols), chunk)) {}

  /// As `Householder::factorise`.
  BATCHLAS_DEVICE void factorise(int steps, T* taus) {
    R units[slots(Order)];
    BATCHLAS_UNROLL
    for (int c = 0; c < slots(Order); ++c) {
      BATCHLAS_UNROLL
      for (int row = 0; row < Order; row += chunk) {
        const Chunk<T> piece = a_.chunk_at(row, max(col(c), 0));
        BATCHLAS_UNROLL
        for (int i = 0; i < chunk; ++i) x_[c][row + i] = choose(row + i < rows_, piece[i], T{});
      }
      units[c] = normalise(x_[c]);
    }
    team_.sync();
    Finished finished[slots(Order)]{};
    reduce<Order>(0, steps, taus, finished);
    team_.sync();
    BATCHLAS_UNROLL
    for (int c = 0; c < slots(Order); ++c) {
      if (col(c) < 0) continue;
      rewrite(col(c), rows_,
              [&](T entry, int row) { return entry * choose(row < col(c), make<T>(units[c]), finished[c].scale); });
      a_(col(c), col(c)) = make<T>(finished[c].beta * units[c]);
    }
  }

  /// Replaces `count` reflectors with their Q.
  BATCHLAS_DEVICE void form_q(int count, const T* taus) {
    // Reflectors of zeros fill up the last chunk.
    const int end = round_up(count, chunk);
    BATCHLAS_UNROLL
    for (int c = 0; c < slots(Order); ++c) {
      BATCHLAS_UNROLL
      for (int i = 0; i < Order; ++i) x_[c][i] = make<T>(end + i == col(c) ? 1 : 0);
      if (col(c) < 0 || col(c) >= end) continue;
      BATCHLAS_ROLLED
      for (int row = col(c) < count ? rows_ : col(c); row < size_ + stage - chunk; ++row) a_(row, col(c)) = T{};
    }
    team_.sync();
    accumulate<Order>(count, taus);
    team_.sync();
    BATCHLAS_UNROLL
    for (int c = 0; c < slots(Order); ++c) {
      if (col(c) >= 0) put<Order>(0, c);
    }
  }

 private:
  struct Finished {
    T scale;
    R beta;
  };

  BATCHLAS_DEVICE static constexpr int slots(int rows) { return (rows + Lanes - 1) / Lanes; }
  /// The matrix column that is this lane's column `c`. It is negative if the lane lacks that column.
  BATCHLAS_DEVICE int col(int c) const { return size_ - (c + 1) * Lanes + team_.lane(); }

  template <class Value>
  BATCHLAS_DEVICE void rewrite(int col, int rows, const Value& value) const {
    BATCHLAS_UNROLL_BY(4)
    for (int row = 0; row < rows; row += chunk) {
      Chunk<T> piece = a_.chunk_at(row, col);
      BATCHLAS_UNROLL
      for (int i = 0; i < chunk; ++i) piece[i] = value(piece[i], row + i);
      a_.chunk_at(row, col) = piece;
    }
  }

  /// Calls `visit(i, entry)` for the entries of column `top + e` below its diagonal, whose rows count from `top`.
  template <int Rows, class Visit>
  BATCHLAS_DEVICE void below_diagonal(int top, int e, const Visit& visit) const {
    // A column of two-word entries is too long to be kept from one walk to the next.
    if constexpr (sizeof(T) * Rows * (slots(Rows) + 1) > 200 * sizeof(float)) team_.sync();
    BATCHLAS_UNROLL
    for (int row = 0; row < Rows; row += chunk) {
      const Chunk<T> piece = (&a_.chunk_at(top, top + e))[row / chunk];
      BATCHLAS_UNROLL
      for (int i = 0; i < chunk; ++i) {
        if (row + i > e) visit(row + i, piece[i]);
      }
    }
  }

  template <int Rows>
  BATCHLAS_DEVICE void find_dots(int top, int e, T (&dots)[slots(Rows)]) const {
    constexpr int chains = slots(Rows) > 2 || is_complex_v<T> ? 2 : 4;
    T sums[slots(Rows)][chains] = {};
    below_diagonal<Rows>(top, e, [&](int i, T v) {
      BATCHLAS_UNROLL
      for (int c = 0; c < slots(Rows); ++c) sums[c][i % chains] = add_product(sums[c][i % chains], conj(v), x_[c][i]);
    });
    BATCHLAS_UNROLL
    for (int c = 0; c < slots(Rows); ++c) {
      dots[c] = sums[c][0] + sums[c][1];
      if constexpr (chains == 4) dots[c] = dots[c] + (sums[c][2] + sums[c][3]);
    }
  }

  template <int Rows>
  BATCHLAS_DEVICE void subtract(int top, int e, const T (&factors)[slots(Rows)]) {
    below_diagonal<Rows>(top, e, [&](int i, T v) {
      BATCHLAS_UNROLL
      for (int c = 0; c < slots(Rows); ++c) x_[c][i] = subtract_product(x_[c][i], v, factors[c]);
    });
  }

  /// The steps from `top` on. A finished column is in shared memory, and its lane computes on with what is left.
  template <int Rows>
  BATCHLAS_DEVICE void reduce(int top, int steps, T* taus, Finished (&finished)[slots(Order)]) {
    constexpr int own = slots(Rows) - 1;
    BATCHLAS_ROLLED
    for (; top < steps && size_ - top > Rows - stage; top += chunk) {
      BATCHLAS_UNROLL
      for (int e = 0; e < chunk; ++e) {
        const int k = top + e;
        const int owner = k - size_ + slots(Rows) * Lanes;
        if (team_.lane() == owner) put<Rows>(top, own);
        const T alpha = team_.broadcast(x_[own][e], owner);
        team_.sync();
        T dots[slots(Rows)];
        find_dots<Rows>(top, e, dots);
        const Reflector<T> reflector(alpha, team_.broadcast(real(dots[own]), owner));
        // The steps that fill up the last chunk meet only rows or columns that the matrix lacks.
        if (team_.lane() == owner) {
          finished[own] = {reflector.scale, reflector.beta};
          taus[k] = reflector.tau;
        }
        BATCHLAS_UNROLL
        for (int c = 0; c <= own; ++c) {
          const T weight = conj(reflector.tau) * add_product(x_[c][e], conj(reflector.scale), dots[c]);
          x_[c][e] = x_[c][e] - weight;
          dots[c] = reflector.scale * weight;
        }
        subtract<Rows>(top, e, dots);
      }
      BATCHLAS_UNROLL
      for (int c = 0; c <= own; ++c) {
        if (col(c) >= top + chunk) put<chunk>(top, c);
        BATCHLAS_UNROLL
        for (int i = 0; i < Rows; ++i) x_[c][i] = choose(i + chunk < Rows, x_[c][(i + chunk) % Rows], T{});
      }
    }
    if constexpr (Rows > stage) reduce<Rows - stage>(top, steps, taus, finished);
  }

  /// The product of the reflectors that have at most `Rows` rows.
  template <int Rows>
  BATCHLAS_DEVICE void accumulate(int count, const T* taus) {
    if constexpr (Rows > stage) accumulate<Rows - stage>(count, taus);
    BATCHLAS_ROLLED
    for (int top = min(size_ - (Rows - stage), round_up(count, chunk)) - chunk; top >= max(size_ - Rows, 0);
         top -= chunk) {
      BATCHLAS_UNROLL
      for (int c = 0; c < slots(Rows); ++c) {
        BATCHLAS_UNROLL
        for (int i = Rows - 1; i >= 0; --i)
          x_[c][i] = choose(i < chunk, make<T>(top + i == col(c) ? 1 : 0), x_[c][max(i - chunk, 0)]);
      }
      BATCHLAS_UNROLL
      for (int e = chunk - 1; e >= 0; --e) {
        const T tau = choose(top + e < count, taus[top + e], T{});
        T dots[slots(Rows)];
        find_dots<Rows>(top, e, dots);
        BATCHLAS_UNROLL
        for (int c = 0; c < slots(Rows); ++c) {
          dots[c] = tau * (x_[c][e] + dots[c]);
          x_[c][e] = x_[c][e] - dots[c];
        }
        subtract<Rows>(top, e, dots);
      }
    }
  }

  /// Writes the first `Rows` entries of this lane's column `c`, which begin at row `top`.
  template <int Rows>
  BATCHLAS_DEVICE void put(int top, int c) const {
    BATCHLAS_UNROLL
    for (int row = 0; row < Rows; row += chunk) {
      Chunk<T> piece;
      BATCHLAS_UNROLL
      for (int i = 0; i < chunk; ++i) piece[i] = x_[c][row + i];
      (&a_.chunk_at(top, col(c)))[row / chunk] = piece;
    }
  }

  [[no_unique_address]] gpu::Team<Lanes> team_;
  LocalMatrix<T> a_;
  int rows_;
  int size_;  ///< The order, in whole chunks.
  Run<T, Order> x_[slots(Order)];
};

}  // namespace batchlas::ops::register_qr
