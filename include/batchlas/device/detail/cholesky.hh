// Cholesky factorisation in shared memory, in panels of four columns. A thread holds one chunk of the panel's rows in
// registers. Every thread factorises the diagonal tile itself, so the threads need barriers but exchange no data. A
// team runs the left-looking form, which writes less. A block runs the right-looking form, whose trailing update has
// work for more threads. Both give the same bits.
#pragma once

#include "batchlas/device/detail/tiers.hh"

namespace batchlas::device {

/// Limits the order to what a `Transfer` can index. The item must also fit in the block's shared memory.
template <class Group>
Refusal cholesky_refusal(int64_t order) {
  if (__is_same(Group, gpu::WholeBlock)) return order > 176 ? "the order is above 176" : nullptr;
  return order_refusal<Group>(order);
}

template <class Group>
inline constexpr int cholesky_threads = __is_same(Group, gpu::WholeBlock) ? 256 : Packing::usual_threads;

/// The factor of a diagonal tile.
template <class T>
class DiagonalFactor {
 public:
  using R = RealOf<T>;

  BATCHLAS_DEVICE DiagonalFactor(LocalMatrix<T> a, int at) : tile_(a, at, at) {}

  /// Returns the first column, from 1, whose pivot is not finite and positive; or 0.
  BATCHLAS_DEVICE int factorise(int width) {
    int failure = 0;
    BATCHLAS_UNROLL
    for (int k = 0; k < quad; ++k) {
      const R pivot = real(tile_(k, k));
      if (failure == 0 && k < width && !(pivot > 0 && pivot < Constants<R>::infinity)) failure = k + 1;
      const SquareRoot<R> root(pivot);
      inverses_[k] = root.inverse;
      tile_(k, k) = make<T>(root.root);
      BATCHLAS_UNROLL
      for (int i = k + 1; i < quad; ++i) {
        tile_(i, k) = tile_(i, k) * root.inverse;
        BATCHLAS_UNROLL
        for (int j = k + 1; j <= i; ++j) tile_(i, j) = subtract_product(tile_(i, j), tile_(i, k), conj(tile_(j, k)));
      }
    }
    return failure;
  }

  /// Finishes the chunk of rows at (`row`, `col`), below the tile.
  BATCHLAS_DEVICE void solve(LocalMatrix<T> a, int row, int col) const {
    Tile<T, Chunk<T>> x(a, row, col);
    BATCHLAS_UNROLL
    for (int i = 0; i < Chunk<T>::size; ++i) {
      BATCHLAS_UNROLL
      for (int j = 0; j < quad; ++j) {
        BATCHLAS_UNROLL
        for (int k = 0; k < j; ++k) x(i, j) = subtract_product(x(i, j), x(i, k), conj(tile_(j, k)));
        x(i, j) = x(i, j) * inverses_[j];
      }
    }
    x.store(a, row, col);
  }

  BATCHLAS_DEVICE void store(LocalMatrix<T> a, int at) const { tile_.store(a, at, at); }

 private:
  Tile<T> tile_;
  R inverses_[quad]{};
};

/// Subtracts the finished columns `first` up to `last` from the chunk of rows at (`row`, `col`).
template <class T>
BATCHLAS_DEVICE void subtract_columns(LocalMatrix<T> a, int row, int col, int first, int last) {
  Tile<T, Chunk<T>> x(a, row, col);
  BATCHLAS_ROLLED
  for (int base = first; base < last; base += quad) {
    BATCHLAS_UNROLL
    for (int k = 0; k < quad; ++k) {
      const Chunk<T> left = a.chunk_at(row, base + k);
      const Quad<T> right = a.quad_at(col, base + k);
      BATCHLAS_UNROLL
      for (int j = 0; j < quad; ++j) {
        BATCHLAS_UNROLL
        for (int i = 0; i < Chunk<T>::size; ++i) x(i, j) = subtract_product(x(i, j), left[i], conj(right[j]));
      }
    }
  }
  x.store(a, row, col);
}

/// The left-looking update: subtracts all earlier columns from the panel that starts at `col`.
template <class Group, class T>
BATCHLAS_DEVICE void update_columns(const Group& group, LocalMatrix<T> a, int n, int col) {
  constexpr int chunk = Chunk<T>::size;
  if constexpr (__is_same(Group, gpu::WholeBlock)) {
    constexpr int down = 8;
    for (int j = col + quad * (group.lane() / down); j < n; j += quad * (group.size() / down)) {
      BATCHLAS_ROLLED
      for (int i = j + chunk * (group.lane() % down); i < n; i += chunk * down)
        subtract_columns(a, i, j, col - quad, col);
    }
  } else {
    BATCHLAS_ROLLED
    for (int i = col + chunk * group.lane(); i < n; i += chunk * group.size()) subtract_columns(a, i, col, 0, col);
  }
  group.sync();
}

/// Overwrites the lower triangle of `a`, which has whole quads of columns, with its factor, and spoils the rest.
/// The first lane gets the order of the first minor that is not finite and positive definite, or 0.
template <class Group, class T>
BATCHLAS_DEVICE int cholesky(const Group& group, LocalMatrix<T> a, int order) {
  constexpr int chunk = Chunk<T>::size;
  const int n = bounded<Group>(order);
  int failure = 0;
  BATCHLAS_ROLLED
  for (int col = 0; col < n; col += quad) {
    if (col > 0) update_columns(group, a, n, col);
    DiagonalFactor<T> diagonal(a, col);
    group.sync();
    const int first_row = col + quad + chunk * group.lane();
    if (group.lane() == 0 || first_row < n) {
      const int failed = diagonal.factorise(n - col);
      if (failure == 0 && failed != 0) failure = col + failed;
      if (group.lane() == 0) diagonal.store(a, col);
      BATCHLAS_ROLLED
      for (int row = first_row; row < n; row += chunk * group.size()) diagonal.solve(a, row, col);
    }
    group.sync();
    if (__is_same(Group, gpu::Alone)) break;
  }
  return failure;
}

}  // namespace batchlas::device
