// Right-looking Cholesky factorisation in the registers of a block. The team that holds a step's column scales it and
// writes it to shared memory, so a step needs only one barrier.
#pragma once

#include "device/register_matrix.hh"

namespace batchlas::ops::grid_cholesky {

using namespace device;

template <class Matrix>
class Factor : public Matrix {
 public:
  using T = typename Matrix::Scalar;
  using Line = typename Matrix::Line;
  using Matrix::across, Matrix::down, Matrix::tiles, Matrix::x;
  static constexpr int registers = round_up(Matrix::row_registers * (tiles + 3) / 2 + 24, 8);

  struct Shared {
    Line columns[2];  ///< A step writes one, while slower threads may still read the last step's.
    int failure;
  };

  /// Takes the lower triangle of the block's item.
  BATCHLAS_DEVICE Factor(gpu::Block block, const AnyMatrix& in, int n) : Matrix(block, n, n) {
    this->for_each(in, block.index(), [&](int i, int j, const T* entry) {
      if (this->is_lower(i, j)) x[i][j] = gpu::load(entry);
    });
  }

  /// Returns `info`, in every thread.
  BATCHLAS_DEVICE int factorise(gpu::Block block, Shared& shared) {
    if (block.thread() == 0) shared.failure = 0;
    block.sync();
    this->for_each_column([&](int tile, int k) {
      Line& column = shared.columns[k & 1];
      if (this->is_near(k)) finish_column(tile, k, column, shared.failure);
      block.sync();
      subtract_column(tile, column);
    });
    return shared.failure;
  }

  BATCHLAS_DEVICE void store(gpu::Block block, const AnyMatrix& out) const {
    this->for_each(out, block.index(), [&](int i, int j, T* entry) {
      if (this->is_lower(i, j)) gpu::store(entry, x[i][j]);
    });
  }

 private:
  /// The column in shared memory is zero down to the diagonal, so the trailing update leaves the finished columns
  /// unchanged.
  BATCHLAS_DEVICE void finish_column(int tile, int k, Line& column, int& failure) {
    using R = RealOf<T>;
    const R pivot = this->team.broadcast(real(x[tile][tile]), k);
    if (across != k) return;
    const SquareRoot<R> root(pivot);
    BATCHLAS_UNROLL
    for (int i = tile; i < tiles; ++i) {
      x[i][tile] = x[i][tile] * root.inverse;
      column[down][i] = choose(i > tile || down > k, x[i][tile], T{});
    }
    if (down != k) return;
    x[tile][tile] = make<T>(root.root);
    if (!(pivot > 0 && pivot < Constants<R>::infinity) && failure == 0) failure = this->index(tile, k) + 1;
  }

  BATCHLAS_DEVICE void subtract_column(int tile, const Line& column) {
    BATCHLAS_UNROLL
    for (int j = tile; j < tiles; ++j) {
      BATCHLAS_UNROLL
      for (int i = j; i < tiles; ++i) x[i][j] = subtract_product(x[i][j], column[down][i], conj(column[across][j]));
    }
  }
};

/// Calls `launch.operator()<Matrix>()` with the smallest `RegisterMatrix` that holds the order.
template <class Launch>
Refusal with_least_matrix(DType type, int64_t order, const Launch& launch) {
  return gpu::with_scalar(type, [&]<class T>(T) {
    if constexpr (sizeof(T) == 4) {
      return with_register_matrix<RegisterMatrix<T, 8, 6>, RegisterMatrix<T, 8, 8>, RegisterMatrix<T, 8, 12>,
                                  RegisterMatrix<T, 16, 8>, RegisterMatrix<T, 16, 12>>(order, launch);
    } else if constexpr (sizeof(T) == 8) {
      return with_register_matrix<RegisterMatrix<T, 8, 6>, RegisterMatrix<T, 8, 8>, RegisterMatrix<T, 8, 12>,
                                  RegisterMatrix<T, 16, 8>>(order, launch);
    } else {
      return with_register_matrix<RegisterMatrix<T, 8, 6>, RegisterMatrix<T, 16, 4>, RegisterMatrix<T, 16, 8>>(order,
                                                                                                               launch);
    }
  });
}

}  // namespace batchlas::ops::grid_cholesky
