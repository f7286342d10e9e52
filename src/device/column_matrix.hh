// A square matrix in the registers of some threads, by columns. A few lanes form a group that holds one or two whole
// columns, and take chunks of their rows in turn. So the product of a column with a vector in shared memory is a sum
// over those lanes alone, and the items of a block need not begin at a warp.
#pragma once

#include "batchlas/device/detail/local.hh"
#include "batchlas/gpu/entries.hh"
#include "batchlas/gpu/hints.hh"

namespace batchlas::device {

/// Whether the offsets in an item of a `ColumnMatrix` fit 32 bits.
inline bool has_short_steps(const AnyMatrix& a) {
  constexpr int64_t longest = 1 << 23;
  return a.inc > -longest && a.inc < longest && a.ld > -longest && a.ld < longest;
}

/// A group has `Parts` lanes. The matrix lies in the first rows and columns, and the rest is zero.
template <class T, int Order, int Parts, int Columns>
class ColumnMatrix {
 public:
  using Scalar = T;
  using R = RealOf<T>;
  static constexpr int order = Order;
  static constexpr int parts = Parts;
  static constexpr int columns = Columns;
  static constexpr int groups = Order / Columns;
  static constexpr int threads = groups * Parts;
  static constexpr int chunk = Chunk<T>::size;
  /// The rows of which each lane of a group holds one chunk.
  static constexpr int band = Parts * chunk;
  static constexpr int chunks = Order / band;
  static_assert(Order <= 128 && Order % band == 0 && groups % quad == 0 && Parts >= Columns &&
                (Parts <= 2 || threads % 32 == 0));

  BATCHLAS_DEVICE explicit ColumnMatrix(gpu::Block block)
      : lane(block.thread() - item_of(block) * threads),
        part(static_cast<int>(static_cast<unsigned>(block.thread()) / apart % Parts)),
        group(static_cast<int>(static_cast<unsigned>(lane) / (apart * Parts) * apart) + (lane & (apart - 1))),
        block_(block) {}

  /// The number in its block of this thread's item.
  BATCHLAS_DEVICE static int item_of(gpu::Block block) {
    return static_cast<int>(static_cast<unsigned>(block.thread()) / threads);
  }

  BATCHLAS_DEVICE int col(int slot) const { return group + slot * groups; }
  /// The first row of this lane's chunk number `k`.
  BATCHLAS_DEVICE int row(int k) const { return k * band + part * chunk; }
  /// The same chunk of a vector in shared memory.
  BATCHLAS_DEVICE Chunk<T>& chunk_of(T* vector, int k) const { return reinterpret_cast<Chunk<T>&>(vector[row(k)]); }

  /// A barrier for the item's threads. Unless they divide a warp, the whole block must reach it.
  BATCHLAS_DEVICE void sync(int line = __builtin_LINE()) const {
    if constexpr (32 % threads == 0) return warp().sync(line);
    block_.sync(line);
  }
  BATCHLAS_DEVICE gpu::Team<32> warp() const { return block_.team<32>(); }

  template <class Value, class Combine>
  BATCHLAS_DEVICE Value over_group(Value value, const Combine& combine) const {
    BATCHLAS_UNROLL
    for (int mask = 1; mask < Parts; mask *= 2) value = combine(value, warp().exchange(value, mask * apart));
    return value;
  }
  template <class Value>
  BATCHLAS_DEVICE Value group_sum(Value value) const {
    return over_group(value, [](Value a, Value b) { return a + b; });
  }
  /// The value of the group's lane number `source`.
  BATCHLAS_DEVICE R from_part(R value, int source) const {
    if constexpr (Parts == 1) return value;
    if constexpr (Parts == 2) return block_.team<2>().broadcast(value, source);
    return warp().broadcast(value, warp().lane() % apart + source * apart);
  }

  /// Calls `visit(row, slot, entry)` for each entry of this thread.
  template <class Visit>
  BATCHLAS_DEVICE void for_each(const Visit& visit) {
    BATCHLAS_UNROLL
    for (int slot = 0; slot < Columns; ++slot) {
      BATCHLAS_UNROLL
      for (int at = 0; at < chunks * chunk; ++at)
        visit(row(at / chunk) + at % chunk, slot, x[slot][at / chunk][at % chunk]);
    }
  }

  /// Reads the lower triangle of an item of order `n`, and mirrors it. The padding gets copies of the last row and
  /// column, so that no load needs a condition.
  BATCHLAS_DEVICE void load_hermitian(const AnyMatrix& a, int64_t item, int n, bool conjugate) {
    const T* const first = gpu::as_base(a.item<T>(item));
    const auto inc = static_cast<int>(a.inc);
    const auto ld = static_cast<int>(a.ld);
    const int last = max(n - 1, 0);
    for_each([&](int row, int slot, T& entry) {
      const int i = min(row, last);
      const int j = min(col(slot), last);
      entry = gpu::load(first + (i < j ? i * ld + j * inc : i * inc + j * ld));
      entry = make<T>(real(entry), i == j ? 0 : imag(conj_if((i < j) != conjugate, entry)));
    });
  }

  /// Scales the first `n` rows and columns, and clears the others.
  BATCHLAS_DEVICE void keep_scaled(int n, R factor) {
    for_each([&](int row, int slot, T& entry) { entry = choose(row < (col(slot) < n ? n : 0), entry * factor, T{}); });
  }

  /// Writes the first `n` rows and columns.
  BATCHLAS_DEVICE void store(const AnyMatrix& to, int64_t item, int n) const {
    T* const first = to.item<T>(item);
    const auto inc = static_cast<int>(to.inc);
    const auto ld = static_cast<int>(to.ld);
    const bool whole_chunks = inc == 1 && (n | ld) % chunk == 0 && reinterpret_cast<uintptr_t>(first) % 16 == 0;
    BATCHLAS_UNROLL
    for (int slot = 0; slot < Columns; ++slot) {
      T* const column = gpu::as_base(first + (col(slot) * ld + row(0) * inc));
      const int rows = col(slot) < n ? n - row(0) : 0;
      if (whole_chunks) {
        BATCHLAS_UNROLL
        for (int k = 0; k < chunks; ++k) {
          if (k * band < rows) reinterpret_cast<Chunk<T>*>(column)[k * Parts] = x[slot][k];
        }
      } else {
        BATCHLAS_UNROLL
        for (int at = 0; at < chunks * chunk; ++at) {
          const int i = at / chunk * band + at % chunk;
          if (i < rows) gpu::store(column + i * inc, x[slot][at / chunk][at % chunk]);
        }
      }
    }
  }

  int lane;
  int part;
  int group;
  Chunk<T> x[Columns][chunks];

 private:
  /// The lanes between those of a group. Shared memory broadcasts fastest if eight neighbours read at most two chunks.
  static constexpr int apart = Parts <= 2 ? 1 : 32 / Parts;

  gpu::Block block_;
};

}  // namespace batchlas::device
