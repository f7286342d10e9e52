// The rows of a matrix in shared memory, dealt out to the lanes of a team in chunks.
#pragma once

#include "batchlas/device/detail/local.hh"

namespace batchlas::device {

/// The lanes that `n` rows need at `chunks` chunks each. The matrix has room for all of their rows.
template <class T>
BATCHLAS_INLINE constexpr int owners_of(int n, int chunks) {
  return (n + chunks * Chunk<T>::size - 1) / (chunks * Chunk<T>::size);
}

template <class T, int Chunks>
class OwnedRows {
 public:
  static constexpr int count = Chunks * Chunk<T>::size;
  /// This lane's elements of one column.
  using Column = Run<T, count>;

  BATCHLAS_DEVICE OwnedRows(const gpu::Lanes& team, int n)
      : first_(team.lane() * chunk), step_(owners_of<T>(n, Chunks) * chunk) {}

  /// Lanes that own no rows neither load nor store.
  BATCHLAS_DEVICE bool any() const { return first_ < step_; }
  /// The matrix row of this lane's element `index`. It is at least n in a lane that owns no rows.
  BATCHLAS_DEVICE int row(int index) const { return any() ? own_row(index) : 1 << 15; }

  BATCHLAS_DEVICE Column load(LocalMatrix<T> a, int col = 0) const {
    Column column;
    BATCHLAS_UNROLL
    for (int index = 0; index < count; index += chunk) {
      const Chunk<T> part = a.chunk_at(own_row(index), col);
      BATCHLAS_UNROLL
      for (int i = 0; i < chunk; ++i) column[index + i] = part[i];
    }
    return column;
  }

  BATCHLAS_DEVICE void store(const Column& column, LocalMatrix<T> a, int col = 0) const {
    BATCHLAS_UNROLL
    for (int index = 0; index < count; index += chunk) {
      Chunk<T> part;
      BATCHLAS_UNROLL
      for (int i = 0; i < chunk; ++i) part[i] = column[index + i];
      a.chunk_at(own_row(index), col) = part;
    }
  }

  /// The column whose element `index` is `element(index)`.
  template <class Element>
  BATCHLAS_DEVICE static Column generate(const Element& element) {
    Column column;
    BATCHLAS_UNROLL
    for (int index = 0; index < count; ++index) column[index] = element(index);
    return column;
  }

  /// Column `col` of the identity.
  BATCHLAS_DEVICE Column unit(int col) const {
    return generate([&](int index) { return make<T>(row(index) == col ? 1 : 0); });
  }

 private:
  static constexpr int chunk = Chunk<T>::size;

  BATCHLAS_DEVICE int own_row(int index) const { return first_ + index / chunk * step_ + index % chunk; }

  int first_;
  int step_;
};

/// Calls `use(j, fetch(j))` for j from `first` up to `last`, which is greater. It issues `fetch(j + 1)` before
/// `use(j)`; the compiler cannot reorder them itself, because `use` stores to memory.
template <class Fetch, class Use>
BATCHLAS_DEVICE void with_prefetch(int first, int last, const Fetch& fetch, const Use& use) {
  auto operands = fetch(first);
  BATCHLAS_UNROLL_BY(2)
  for (int j = first + 1; j < last; ++j) {
    const auto next = fetch(j);
    use(j - 1, operands);
    operands = next;
  }
  use(last - 1, operands);
}

}  // namespace batchlas::device
