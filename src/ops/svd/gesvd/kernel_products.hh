// The polar factors or the pseudoinverse of an item whose thin SVD is still on chip.
#pragma once

#include "ops/svd/gebrd/kernel_columns.hh"
#include "ops/svd/gesvd/call.hh"
#include "ops/svd/pinv/kernel_rank.hh"

namespace batchlas::ops {

/// The item is U diag(`values`) Vᴴ times 2 to the `shift`. `Group` has `lane`, `size` and `sync`, and all of its
/// threads make the call. `Padded` columns are aligned, and readable up to whole chunks.
template <class T, bool Padded>
struct SvdProducts {
  using R = gpu::RealOf<T>;
  using Matrix = device::LocalMatrix<T>;

  const Gesvd& call;
  int64_t item;  ///< It may lie beyond the batch.
  Matrix u;
  Matrix v;
  const int* order;  ///< The column of each value, or null if they are sorted.
  R* values;         ///< They descend, and are overwritten.
  int32_t* notes;    ///< Room for two numbers.
  int shift;
  int code;

  template <class Group>
  BATCHLAS_DEVICE void write(const Group& group) const {
    const bool exists = item < call.a.batch && !call.inverse.is_settled(item);
    const auto rows = static_cast<int>(exists ? call.a.rows_of(item) : 0);
    const auto cols = static_cast<int>(exists ? call.a.cols_of(item) : 0);
    const int count = gpu::min(rows, cols);
    const bool inverts = call.inverse.x.given();
    const bool reports = inverts && exists && group.lane() == 0;
    if (reports) {
      notes[0] = truncate<R>(call.inverse, item, values, shift, code, true);
      notes[1] = call.inverse.info[item];
      for (int k = 0; k < count; ++k) values[k] = 1 / values[k];
    }
    group.sync();

    const bool on_left = call.polar.on_left;
    BATCHLAS_ROLLED
    for (int turn = 0; turn < (inverts ? 1 : 2); ++turn) {
      const Side of_u{u, rows};
      const Side of_v{v, cols};
      const Side first = inverts || (turn == 1 && !on_left) ? of_v : of_u;
      const Side second = inverts || (turn == 1 && on_left) ? of_u : of_v;
      const AnyMatrix& result = inverts ? call.inverse.x : (turn == 0 ? call.polar.unitary : call.polar.positive);
      const int exponent = inverts ? (count > 0 ? notes[0] : 0) : turn * shift;
      const bool finite = multiply(group, first, second, count, inverts || turn == 1, exponent, result);
      if (inverts && !finite && code == 0) notes[1] = device::out_of_range;
    }
    if (!inverts) return;
    group.sync();
    if (count == 0 || notes[1] == 0) return;
    constexpr R nan = gpu::Constants<R>::nan;
    each_place(group, cols, rows, false, [&](int i, int j) {
      gpu::store(gpu::address<T>(call.inverse.x, {i, j, item}), gpu::make<T>(nan, nan));
    });
    if (!reports) return;
    call.inverse.info[item] = notes[1];
    call.inverse.counts[item] = 0;
    for (int k = 0; call.inverse.values.given() && k < count; ++k)
      *gpu::address<R>(call.inverse.values, {k, 0, item}) = nan;
  }

 private:
  struct Side {
    Matrix vectors;
    int rows;
  };

  /// Writes `first` diag(`values`) `second`ᴴ, or that without the values. Neighbouring threads write along memory, and
  /// each takes a few lines at once. Returns whether this thread's entries are finite.
  template <class Group>
  BATCHLAS_DEVICE bool multiply(const Group& group, Side first, Side second, int count, bool weighted, int exponent,
                                const AnyMatrix& result) const {
    using Chunk = device::Chunk<T>;
    const bool turned = result.lies_by_rows();
    const Side along = turned ? second : first;
    const Side across = turned ? first : second;
    const bool hermitian = first.vectors.data == second.vectors.data;
    device::Magnitude<R> size;
    const int strips = (across.rows + Chunk::size - 1) / Chunk::size;
    BATCHLAS_ROLLED
    for (int at = group.lane(); at < along.rows * strips; at += group.size()) {
      const int line = at / along.rows * Chunk::size;
      const int i = at % along.rows;
      Chunk sums{};
      BATCHLAS_UNROLL_BY(4)
      for (int k = 0; k < count; ++k) {
        const int col = order == nullptr ? k : order[k];
        const T factor = along.vectors(i, col) * (weighted ? values[k] : 1);
        Chunk other;
        if (Padded) other = across.vectors.chunk_at(line, col);
        BATCHLAS_UNROLL
        for (int t = 0; t < Chunk::size; ++t) {
          if (!Padded) other[t] = across.vectors(gpu::min(line + t, across.rows - 1), col);
          sums[t] = gpu::add_product(sums[t], factor, gpu::conj(other[t]));
        }
      }
      BATCHLAS_UNROLL
      for (int t = 0; t < Chunk::size; ++t) {
        if (line + t >= across.rows) break;
        T value = device::shifted(gpu::conj_if(turned, sums[t]), exponent);
        if (hermitian && i == line + t) value = gpu::make<T>(gpu::real(value));
        size.see(value);
        gpu::store(gpu::address<T>(result, {turned ? line + t : i, turned ? i : line + t, item}),
                   code == 0 ? value : device::not_a_number<T>());
      }
    }
    return size.finite();
  }
};

}  // namespace batchlas::ops
