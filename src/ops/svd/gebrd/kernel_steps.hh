// The reduction to bidiagonal form of columns that a block keeps in memory. Step k has three parts, with a barrier
// after each:
//
// 1. `update` applies both reflectors of the step before to each column, and multiplies it by column k. `reflect` turns
//    that product into the column's entry of the new row k.
// 2. `multiply_rows` multiplies the matrix by that row, in partial sums.
// 3. `conclude` adds those up, and finds column k + 1 and the vectors of the next update.
//
// No product waits for the length of a vector, because it is scaled afterwards. In the end row k holds its reflector as
// in LAPACK, and column k holds its own without the factor `Reflector::scale`.
#pragma once

#include "batchlas/device/detail/local.hh"
#include "batchlas/device/detail/reflector.hh"
#include "batchlas/gpu/wide_store.hh"

namespace batchlas::ops {

template <class T>
class BidiagonalSteps {
 public:
  using R = gpu::RealOf<T>;
  using Chunk = device::Chunk<T>;
  using Reflector = device::Reflector<T>;

  /// A column's pending update: its multiples of `by_left_` and of `by_right_`. `right` is its entry of the last row
  /// that was reflected.
  struct alignas(2 * sizeof(T) < 16 ? 2 * sizeof(T) : 16) Pending {
    T left;
    T right;
  };

  template <int Columns>
  struct Products {
    T dots[Columns];
    R tail;  ///< Of column k.

    BATCHLAS_DEVICE Products operator+(Products other) const {
      BATCHLAS_UNROLL
      for (int c = 0; c < Columns; ++c) other.dots[c] = other.dots[c] + dots[c];
      other.tail += tail;
      return other;
    }
  };

  BATCHLAS_INLINE static int chunks_of(int rows) { return (rows + Chunk::size - 1) / Chunk::size; }
  /// The entries of a vector of partial sums. After those of the rows it has the square of the tail of row k.
  BATCHLAS_INLINE static int sums_length(int rows) { return (chunks_of(rows) + 1) * Chunk::size; }
  BATCHLAS_INLINE static int bytes(int rows, int cols) {
    return device::round_up((3 * sums_length(rows) + 2 * cols) * int{sizeof(T)}, 16);
  }

  /// `memory` is shared, and has `bytes` for the columns that these threads hold. Columns are padded with zeros to
  /// whole chunks.
  BATCHLAS_DEVICE BidiagonalSteps(T* memory, int rows)
      : rows_(rows),
        chunks_(chunks_of(rows)),
        column_(memory),
        by_left_(column_ + sums_length(rows)),
        by_right_(by_left_ + sums_length(rows)),
        pending_(reinterpret_cast<Pending*>(by_right_ + sums_length(rows))) {}

  BATCHLAS_DEVICE int chunks() const { return chunks_; }
  BATCHLAS_DEVICE int tail_place() const { return chunks_ * Chunk::size; }
  BATCHLAS_DEVICE const T& row_entry(int col) const { return pending_[col].right; }

  /// Prepares step 0 from the first column.
  template <class Group>
  BATCHLAS_DEVICE void start(const Group& group, const T* first, int cols) const {
    for (int i = group.lane(); i < tail_place(); i += group.size()) {
      column_[i] = i > 0 && i < rows_ ? first[i] : T{};
      by_left_[i] = by_right_[i] = T{};
    }
    for (int j = group.lane(); j < cols; j += group.size()) pending_[j] = {};
    if (group.lane() == 0) head() = first[0];
  }

  /// Takes every 2^`bits`-th chunk, from number `part` on, of the columns that are `live`. They lie `apart`.
  template <bool OnChip, int Columns>
  BATCHLAS_DEVICE Products<Columns> update(device::LocalMatrix<T> a, int k, int col, int apart,
                                           const bool (&live)[Columns], int part, int bits) const {
    Pending pending[Columns];
    BATCHLAS_UNROLL
    for (int c = 0; c < Columns; ++c) pending[c] = live[c] ? pending_[col + c * apart] : Pending{};
    Products<Columns> products{};
    const int first = gpu::max(k - 1, 0) / Chunk::size + part;
    int row = first * Chunk::size;
    BATCHLAS_UNROLL_BY(2)
    for (int count = ((chunks_ - first - 1) >> bits) + 1; count > 0; --count, row += Chunk::size << bits) {
      const Chunk left = chunk_at(by_left_, row);
      const Chunk right = chunk_at(by_right_, row);
      const Chunk next = chunk_at(column_, row);
      BATCHLAS_UNROLL
      for (int i = 0; i < Chunk::size; ++i) products.tail += gpu::norm(next[i]);
      BATCHLAS_UNROLL
      for (int c = 0; c < Columns; ++c) {
        Chunk own = live[c] ? a.chunk_at(row, col + c * apart) : next;
        BATCHLAS_UNROLL
        for (int i = 0; i < Chunk::size; ++i) {
          own[i] = gpu::subtract_product(own[i], left[i], pending[c].left);
          own[i] = gpu::subtract_product(own[i], right[i], pending[c].right);
          products.dots[c] = gpu::add_product(products.dots[c], gpu::conj(next[i]), own[i]);
        }
        if constexpr (OnChip) {
          gpu::store_wide(&a(row, col + c * apart), own, live[c]);
        } else if (live[c]) {
          gpu::store_wide_global(&a(row, col + c * apart), own);
        }
      }
    }
    return products;
  }

  BATCHLAS_DEVICE Reflector left_reflector(R tail) const { return {head(), tail}; }

  /// Row k takes the pending multiple for now, so that `multiply_rows` finds what the left reflector adds to its sums.
  BATCHLAS_DEVICE void reflect(device::LocalMatrix<T> a, int k, int col, const Reflector& h, T dot) const {
    const T entry = a(k, col);
    const T multiple = gpu::conj(h.tau) * gpu::add_product(entry, gpu::conj(h.scale), dot);
    pending_[col] = {multiple * h.scale, entry - multiple};
    a(k, col) = multiple * h.scale;
  }

  /// Writes one chunk of `sums`, for the columns from `begin` to `end`.
  BATCHLAS_DEVICE void multiply_rows(device::LocalMatrix<T> a, int chunk, int begin, int end, T* sums) const {
    const int row = chunk * Chunk::size;
    Chunk sum{};
    R tail = 0;
    BATCHLAS_UNROLL_BY(4)
    for (int col = begin; col < end; ++col) {
      const Chunk own = a.chunk_at(row, col);
      const T factor = gpu::conj(row_entry(col));
      tail += gpu::norm(factor);
      BATCHLAS_UNROLL
      for (int i = 0; i < Chunk::size; ++i) sum[i] = gpu::add_product(sum[i], own[i], factor);
    }
    gpu::store_wide(sums + row, sum);
    if (chunk == chunks_ - 1) sums[tail_place()] = gpu::make<T>(tail);
  }

  /// The `parts` columns of `sums` together cover the columns from k + 2 on. `next` is column k + 1 as
  /// `reflect` left it, and `row_head` its `row_entry`. The finished column goes to `kept`, unless that is null. Lane 0
  /// calls `record` with the right reflector.
  template <class Group, class Record>
  BATCHLAS_DEVICE void conclude(const Group& group, int k, device::LocalMatrix<T> sums, int parts, const T* next,
                                const T& row_head, T* kept, const Record& record) const {
    BATCHLAS_ROLLED
    for (int i = gpu::max(k - 1, 0) + group.lane(); i < rows_; i += group.size()) {
      const int row = gpu::max(i, k);
      const T own = next[row];
      const T multiple = next[k];
      const T alpha = gpu::conj(row_head);
      T sum{};
      T overlap{};
      R tail = 0;
      BATCHLAS_ROLLED
      for (int p = 0; p < parts; ++p) {
        const device::LocalMatrix<T> part = sums.column(p);
        sum = sum + part[row];
        overlap = overlap + part[k];
        tail += gpu::real(part[tail_place()]);
      }
      const Reflector g(alpha, tail);
      const T v = column_[i];
      const T entry = gpu::subtract_product(own, v, multiple);
      const T x = g.tau * gpu::add_product(entry, g.scale, gpu::subtract_product(sum, v, overlap));
      // In row k the update takes the multiple out again, and puts in the reflector's entry.
      by_left_[i] = i > k ? v : gpu::make<T>(i == k ? 1 : 0);
      by_right_[i] = (i > k ? x : gpu::make<T>(i == k ? -1 : 0)) * gpu::conj(g.scale);
      column_[i] = i > k + 1 ? entry - x : T{};
      if (i == k + 1) head() = entry - x;
      if (i > k && kept != nullptr) kept[i] = entry - x;
      if (i == gpu::max(k - 1, 0)) record(g);
    }
  }

 private:
  BATCHLAS_DEVICE static Chunk chunk_at(const T* vector, int row) {
    return reinterpret_cast<const Chunk&>(vector[row]);
  }
  BATCHLAS_DEVICE T& head() const { return column_[tail_place()]; }

  int rows_;
  int chunks_;
  T* column_;  ///< Column k below the diagonal, and zeros above.
  T* by_left_;
  T* by_right_;
  Pending* pending_;
};

}  // namespace batchlas::ops
