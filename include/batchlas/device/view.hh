// One matrix in global, shared or private memory, as a user's kernel hands it to a group of threads.
#pragma once

#include "batchlas/device/detail/local.hh"
#include "batchlas/flags.hh"
#include "batchlas/gpu/entries.hh"

namespace batchlas::device {

/// `T` is float, double or a `Complex` of one. A vector is a view of one column.
template <class T>
struct View {
  /// For parameters from which `T` is not deduced.
  using Scalar = T;

  T* data = nullptr;
  int rows = 0;
  int cols = 1;
  int64_t ld = rows;
  int64_t inc = 1;
  bool conjugated = false;  ///< Of what is read and of what is written.

  BATCHLAS_DEVICE T operator()(int row, int col = 0) const {
    return conj_if(conjugated, gpu::load(data + row * inc + col * ld));
  }
  BATCHLAS_DEVICE void set(int row, int col, T value) const {
    gpu::store(data + row * inc + col * ld, conj_if(conjugated, value));
  }

  BATCHLAS_DEVICE View transposed() const { return {data, cols, rows, inc, ld, conjugated}; }
  BATCHLAS_DEVICE View adjoint() const { return {data, cols, rows, inc, ld, !conjugated}; }
  BATCHLAS_DEVICE View block(int row, int col, int height, int width) const {
    return {data + row * inc + col * ld, height, width, ld, inc, conjugated};
  }
  BATCHLAS_DEVICE View column(int col) const { return block(0, col, rows, 1); }
};

template <class T>
using ScalarOf = typename View<T>::Scalar;

/// The active part of one item of a batch, which is a `Matrix`, a `Vector` or a view of type `T`. The index is not
/// checked.
template <class T>
BATCHLAS_DEVICE View<T> item(const AnyMatrix& batch, int64_t index) {
  return {batch.item<T>(index), static_cast<int>(batch.rows_of(index)), static_cast<int>(batch.cols_of(index)),
          batch.ld, batch.inc};
}

/// Calls `visit(row, col)` for this thread's share of a matrix. Neighbouring threads take neighbouring rows.
template <class Group, class Visit>
BATCHLAS_DEVICE void for_entries(const Group& group, int rows, int cols, const Visit& visit) {
  if (rows == 0) return;
  const int down = group.size() % rows;
  const int across = group.size() / rows;
  int row = group.lane() % rows;
  for (int col = group.lane() / rows; col < cols; col += across) {
    visit(row, col);
    row += down;
    if (row >= rows) {
      row -= rows;
      ++col;
    }
  }
}

/// The view whose lower triangle stands for the same Hermitian matrix as the `uplo` triangle of `a`.
template <class T>
BATCHLAS_DEVICE View<T> as_lower(Uplo uplo, const View<T>& a) {
  return uplo == Uplo::Lower ? a : a.adjoint();
}

/// The team in which a group reduces. Each team of a block repeats the whole reduction, which needs no shared memory.
template <int Lanes>
BATCHLAS_DEVICE gpu::Team<Lanes> reducer(const gpu::Team<Lanes>& team) {
  return team;
}
BATCHLAS_DEVICE gpu::Team<32> reducer(const gpu::WholeBlock& block) { return block.team(); }

}  // namespace batchlas::device
