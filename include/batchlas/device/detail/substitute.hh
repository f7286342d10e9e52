// A triangular solve with one vector in shared memory, four unknowns at a time. Each thread solves with the diagonal
// tile for itself, and then updates its share of the unknowns that remain.
#pragma once

#include "batchlas/device/detail/local.hh"

namespace batchlas::device {

enum class Triangle : uint8_t { Lower, Upper };
/// What the triangle's diagonal holds. That of a Cholesky factor is `Roots`: real, positive and far from overflow and
/// underflow.
enum class Diagonal : uint8_t { Ones, Roots, General };

/// The triangle of a local matrix that has whole quads of columns, or that triangle's adjoint.
template <class T, Triangle Stored, Diagonal Kind, bool Adjoint>
class Substitution {
 public:
  BATCHLAS_DEVICE Substitution(LocalMatrix<T> a, int n) : a_(a), n_(n) {}

  /// Overwrites `b` with the solution, and ends with a barrier.
  template <class Group>
  BATCHLAS_DEVICE void solve(const Group& group, LocalMatrix<T> b) const {
    const int last = (n_ - 1) & -quad;
    BATCHLAS_ROLLED
    for (int done = 0; done < n_; done += quad) {
      const int at = forward ? done : last - done;
      const int width = n_ - at;
      const int end = forward ? n_ : at;
      const int first = (forward ? at + quad : 0) + rows_at_once * group.lane();
      Quad<T> x = b.quad_at(at);
      group.sync();
      if (group.lane() == 0 || first < end) {
        solve_tile(at, width, x);
        if (group.lane() == 0) b.quad_at(at) = x;
        BATCHLAS_ROLLED
        for (int row = first; row < end; row += rows_at_once * group.size()) update(b, row, at, width, x);
      }
      group.sync();
    }
  }

 private:
  static constexpr bool forward = (Stored == Triangle::Lower) != Adjoint;
  static constexpr int rows_at_once = Adjoint ? 1 : Chunk<T>::size;

  BATCHLAS_DEVICE void solve_tile(int at, int width, Quad<T>& x) const {
    const Tile<T> tile(a_, at, at);
    const auto entry = [&](int i, int j) { return Adjoint ? conj(tile(j, i)) : tile(i, j); };
    BATCHLAS_UNROLL
    for (int step = 0; step < quad; ++step) {
      const int j = forward ? step : quad - 1 - step;
      if (!forward && j >= width) continue;
      if constexpr (Kind == Diagonal::Roots) x[j] = x[j] * reciprocal(real(entry(j, j)));
      if constexpr (Kind == Diagonal::General) x[j] = Divisor<T>(entry(j, j)).divide(x[j]);
      BATCHLAS_UNROLL
      for (int i = 0; i < quad; ++i) {
        if (forward ? i > j : i < j) x[i] = subtract_product(x[i], entry(i, j), x[j]);
      }
    }
  }

  BATCHLAS_DEVICE void update(LocalMatrix<T> b, int row, int at, int width, const Quad<T>& x) const {
    if constexpr (Adjoint) {
      const Quad<T> column = a_.quad_at(at, row);
      T sum = b[row];
      BATCHLAS_UNROLL
      for (int j = 0; j < quad; ++j) {
        if (forward || j < width) sum = subtract_product(sum, conj(column[j]), x[j]);
      }
      b[row] = sum;
    } else {
      const Tile<T, Chunk<T>> tile(a_, row, at);
      Chunk<T> sums = b.chunk_at(row);
      BATCHLAS_UNROLL
      for (int j = 0; j < quad; ++j) {
        if (!forward && j >= width) continue;
        BATCHLAS_UNROLL
        for (int i = 0; i < Chunk<T>::size; ++i) sums[i] = subtract_product(sums[i], tile(i, j), x[j]);
      }
      b.chunk_at(row) = sums;
    }
  }

  LocalMatrix<T> a_;
  int n_;
};

/// Overwrites `x` with the solution of L U y = x. Lane l has rows l, l + lanes and so on, and `lu` has room for them
/// all.
template <int Rows, int Lanes, class T>
BATCHLAS_DEVICE void solve_in_registers(const gpu::Team<Lanes>& team, LocalMatrix<T> lu, int n, T (&x)[Rows]) {
  const auto row = [&](int r) { return team.lane() + r * Lanes; };
  BATCHLAS_UNROLL
  for (int r = 0; r < Rows; ++r) {
    BATCHLAS_UNROLL_BY(4)
    for (int k = r * Lanes; k < min(n - 1, (r + 1) * Lanes); ++k) {
      const T known = team.broadcast(x[r], k);
      if (row(r) > k) x[r] = subtract_product(x[r], lu(row(r), k), known);
      BATCHLAS_UNROLL
      for (int below = r + 1; below < Rows; ++below) x[below] = subtract_product(x[below], lu(row(below), k), known);
    }
  }
  BATCHLAS_UNROLL
  for (int r = Rows - 1; r >= 0; --r) {
    if (r * Lanes >= n) continue;
    const Divisor<T> pivot(lu(min(row(r), n - 1), min(row(r), n - 1)));
    BATCHLAS_UNROLL_BY(4)
    for (int k = min(n, (r + 1) * Lanes) - 1; k >= r * Lanes; --k) {
      const T known = team.broadcast(pivot.divide(x[r]), k);
      if (row(r) < k) x[r] = subtract_product(x[r], lu(row(r), k), known);
      BATCHLAS_UNROLL
      for (int above = 0; above < r; ++above) x[above] = subtract_product(x[above], lu(row(above), k), known);
    }
    x[r] = pivot.divide(x[r]);
  }
}

}  // namespace batchlas::device
