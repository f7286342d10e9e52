// The reduction to bidiagonal form of a tall item in registers. A thread holds four neighbouring rows of 8 to 16
// columns, which it takes in turn with the other threads of those rows, a chunk at a time. A step has four parts:
//
// 1. Each thread applies the last right reflector, and multiplies its columns by column k.
// 2. The threads of each column add up those sums, and find its entry of row k.
// 3. Each thread applies the left reflector, and multiplies its rows by row k.
// 4. A thread for each row adds up those sums, and finds its entry of column k + 1.
//
// No product waits for the length of a vector, because the reflectors are kept without their `Reflector::scale`.
#pragma once

#include "batchlas/device/detail/reflector.hh"
#include "batchlas/gpu/wide_store.hh"
#include "ops/svd/gebrd/kernel_columns.hh"

namespace batchlas::ops {

/// Where the vectors of a step lie in an item's shared memory, in entries, for up to so many threads `down` and
/// `across`. Every loop is much shorter if those are known to the compiler.
template <class T>
struct TileRoom {
  int cols;  ///< Of a thread.
  int down;
  int across;

  /// For the largest item that has 2^`bits` threads for each column.
  BATCHLAS_INLINE static constexpr TileRoom of_square(int cols, int bits) { return {cols, cols << bits, 4 << bits}; }

  /// Between vectors along a row, and between those down a column.
  BATCHLAS_INLINE constexpr int row_step() const { return cols * across + 4; }
  BATCHLAS_INLINE constexpr int column_step() const { return device::local_ld<T>(4 * down + 4); }
  BATCHLAS_INLINE constexpr int row_sums() const { return 3 * row_step() + 3 * column_step() + down + across; }
  BATCHLAS_INLINE constexpr int column_sums() const { return row_sums() + across * column_step(); }
};

/// How the threads share an item.
template <class T>
struct TileLayout {
  int down;  ///< Threads, as is `across`.
  device::Divider across;
  TileRoom<T> room;
  int entries;

  /// The fewest threads for an item.
  static int threads(int m, int n, int cols) { return (m + 3) / 4 * ((n + cols - 1) / cols); }

  /// `bits` is the parameter of the kernel's `ColumnThreads`.
  TileLayout(int m, int n, int threads, int cols, int bits) : down((m + 3) / 4) {
    const auto least = [](int a, int b) { return a < b ? a : b; };
    const int count = least(threads / down, (n + 3) / 4);
    room = bits == any_bits ? TileRoom<T>{cols, device::round_up(down, 4), device::round_up(count, 4)}
                            : TileRoom<T>::of_square(cols, bits);
    across = device::Divider(least(count, room.across));
    entries = room.column_sums() + device::round_up(down, 4) * room.row_step();
  }
};

/// A thread has `Slots` columns.
template <class T, class Threads, int Slots>
class TileReduction {
 public:
  using R = gpu::RealOf<T>;
  using Reflector = device::Reflector<T>;

  /// All of a block's items have the same sizes.
  BATCHLAS_DEVICE TileReduction(const Threads& threads, const TileLayout<T>& layout, int m, int n, T* memory)
      : threads_(threads),
        layout_(layout),
        m_(m),
        n_(n),
        down_(layout.across.quotient(threads.lane())),
        across_(threads.lane() - down_ * layout.across.divisor()),
        width_(layout.across.divisor() * Chunk::size),
        padding_(groups * width_ - device::round_up(n, Chunk::size)),
        place_(place_of(threads.column() < n ? threads.column() : 0)),
        memory_(memory) {}

  /// Takes each entry from `entry(i, j)`, and returns the size of this thread's.
  template <class Entry>
  BATCHLAS_DEVICE device::Magnitude<R> load(const Entry& entry) {
    device::Magnitude<R> size;
    each_entry([&](int slot, int i) {
      const int row = 4 * down_ + i;
      const int col = first_of(slot / Chunk::size) + slot % Chunk::size;
      tile_[slot][i] = row < m_ && col >= 0 && col < n_ ? entry(row, col) : T{};
    });
    each_entry([&](int slot, int i) { size.see(tile_[slot][i]); });
    for (int at = threads_.lane(); at < layout_.entries / Chunk::size; at += threads_.size())
      gpu::store_wide(memory_ + at * Chunk::size, Chunk{});
    return size;
  }

  template <class Change>
  BATCHLAS_DEVICE void change(const Change& change) {
    each_entry([&](int slot, int i) { tile_[slot][i] = change(tile_[slot][i]); });
  }

  /// After a barrier. It calls `keep(i, j, entry)` for the entries of the reflectors, as they lie in LAPACK, and
  /// `record(left, k, reflector)` for each reflector.
  template <class Keep, class Record>
  BATCHLAS_DEVICE void run(const Keep& keep, const Record& record) {
    if (n_ == 0) return;
    if (down_ < layout_.down) each_group(0, [&](int group) { publish_column(group, 0); });
    threads_.sync();
    for (int i = threads_.lane(); i < m_; i += threads_.size()) set_column(0, i, next_column()[i], keep);
    threads_.sync();
    BATCHLAS_ROLLED
    for (int k = 0;; ++k) {
      // The sums are added four at a time, so threads whose rows are done go on until those four are.
      const bool works = down_ < layout_.down && (down_ | 3) >= k >> 2;
      if (works) multiply_columns(k);
      threads_.sync();
      find_row(k, keep, record);
      threads_.sync();
      if (k == n_ - 1) return;
      if (works) multiply_rows(k);
      threads_.sync();
      find_column(k, keep, record);
      threads_.sync();
    }
  }

 private:
  using Chunk = device::Chunk<T>;
  using Quad = device::Quad<T>;
  static constexpr int groups = Slots / Chunk::size;

  struct Total {
    T sum;
    R tail;

    BATCHLAS_DEVICE Total operator+(Total other) const { return {sum + other.sum, tail + other.tail}; }
  };

  BATCHLAS_DEVICE TileRoom<T> room() const {
    if constexpr (Threads::known_bits == any_bits) {
      return layout_.room;
    } else {
      return TileRoom<T>::of_square(Slots, Threads::known_bits);
    }
  }

  // These three vectors go by the places of the columns.
  BATCHLAS_DEVICE T* old_row() const { return memory_; }
  BATCHLAS_DEVICE T* multiples() const { return memory_ + room().row_step(); }
  /// Row k beyond its head, and zeros before.
  BATCHLAS_DEVICE T* row() const { return memory_ + 2 * room().row_step(); }
  BATCHLAS_DEVICE T& row_head() const { return row()[room().row_step() - 1]; }
  /// Column k below its head, and zeros above.
  BATCHLAS_DEVICE T* column() const { return memory_ + 3 * room().row_step(); }
  BATCHLAS_DEVICE T& column_head() const { return column()[room().column_step() - 1]; }
  /// The multiples of row k that the right reflector subtracts. What they do to finished rows is of no account.
  BATCHLAS_DEVICE T* factors() const { return column() + room().column_step(); }
  BATCHLAS_DEVICE T* next_column() const { return column() + 2 * room().column_step(); }
  BATCHLAS_DEVICE R* column_tails() const { return reinterpret_cast<R*>(column() + 3 * room().column_step()); }
  BATCHLAS_DEVICE R* row_tails() const { return column_tails() + room().down; }

  /// The columns are aligned to the end of the last group, so this may be negative.
  BATCHLAS_DEVICE int first_of(int group) const { return group * width_ + across_ * Chunk::size - padding_; }
  BATCHLAS_DEVICE int place_of(int col) const {
    const int group = layout_.across.quotient((col + padding_) / Chunk::size);
    return col + padding_ + group * (room().across * Chunk::size - width_);
  }
  BATCHLAS_DEVICE Chunk* own_chunk(T* vector, int group) const {
    return reinterpret_cast<Chunk*>(vector) + across_ + group * room().across;
  }
  BATCHLAS_DEVICE Quad* own_quad(T* vector) const { return reinterpret_cast<Quad*>(vector) + down_; }

  template <class Visit>
  BATCHLAS_DEVICE static void each_entry(const Visit& visit) {
    BATCHLAS_UNROLL
    for (int at = 0; at < 4 * Slots; ++at) visit(at / 4, at % 4);
  }

  /// Visits the groups that have a column from `first` on.
  template <class Visit>
  BATCHLAS_DEVICE void each_group(int first, const Visit& visit) const {
    BATCHLAS_UNROLL
    for (int group = groups - 1; group >= 0; --group) {
      if (group < groups - 1 && (group + 1) * width_ <= first + padding_) break;
      visit(group);
    }
  }

  BATCHLAS_DEVICE void publish_column(int group, int col) const {
    BATCHLAS_UNROLL
    for (int c = 0; c < Chunk::size; ++c) {
      gpu::store_wide(own_quad(next_column()), tile_[group * Chunk::size + c], col - first_of(group) == c);
    }
  }

  BATCHLAS_DEVICE void multiply_columns(int k) {
    const Quad factor = *own_quad(factors());
    const Quad v = *own_quad(column());
    T* const sums = memory_ + room().column_sums() + down_ * room().row_step();
    each_group(k + 1, [&](int group) {
      const Chunk entries = *own_chunk(row(), group);
      Chunk dots{};
      Chunk top;
      BATCHLAS_UNROLL
      for (int c = 0; c < Chunk::size; ++c) {
        Quad& own = tile_[group * Chunk::size + c];
        BATCHLAS_UNROLL
        for (int i = 0; i < 4; ++i) {
          own[i] = gpu::subtract_product(own[i], factor[i], entries[c]);
          dots[c] = i == 0 ? gpu::conj(v[i]) * own[i] : gpu::add_product(dots[c], gpu::conj(v[i]), own[i]);
        }
      }
      gpu::store_wide(own_chunk(sums, group), dots);
      if (down_ != k >> 2) return;
      BATCHLAS_UNROLL
      for (int c = 0; c < Chunk::size; ++c) {
        const Quad& own = tile_[group * Chunk::size + c];
        const bool odd = (k & 1) != 0;
        top[c] = device::choose((k & 2) != 0, device::choose(odd, own[3], own[2]), device::choose(odd, own[1], own[0]));
      }
      gpu::store_wide(own_chunk(old_row(), group), top);
    });
    if (across_ == 0) column_tails()[down_] = (gpu::norm(v[0]) + gpu::norm(v[1])) + (gpu::norm(v[2]) + gpu::norm(v[3]));
  }

  /// Four partial sums from `sums` on, which are `step` apart, and their parts of the square of the vector's tail.
  BATCHLAS_DEVICE static Total total_of_four(const T* sums, int step, const R* tails) {
    const auto squares = *reinterpret_cast<const device::Quad<R>*>(tails);
    return {(sums[0] + sums[step]) + (sums[2 * step] + sums[3 * step]),
            (squares[0] + squares[1]) + (squares[2] + squares[3])};
  }

  template <class Keep, class Record>
  BATCHLAS_DEVICE void find_row(int k, const Keep& keep, const Record& record) const {
    const int col = threads_.column();
    const bool takes_part = col >= k && col < n_;
    if (threads_.bits() > 0 && !threads_.team().any_in_subgroup(takes_part)) return;
    const int ld = room().row_step();
    const T entry = old_row()[place_];
    const T head = column_head();
    Total total{};
    BATCHLAS_UNROLL
    for (int turn = 0; turn < Slots / 4; ++turn) {
      const int at = 4 * (threads_.part() + (turn << threads_.bits()));
      if (at < layout_.down && 4 * at + 16 > k)
        total = total + total_of_four(memory_ + room().column_sums() + place_ + at * ld, ld, column_tails() + at);
    }
    total = threads_.sum(total);
    const Reflector h(head, total.tail);
    const T multiple = gpu::conj(h.tau) * gpu::add_product(entry, gpu::conj(h.scale), total.sum);
    if (!takes_part || threads_.part() > 0) return;
    multiples()[place_] = col > k ? multiple * h.scale : T{};
    row()[place_] = col > k + 1 ? entry - multiple : T{};
    if (col > k + 1) keep(k, col, entry - multiple);
    if (col == k + 1) row_head() = entry - multiple;
    if (col == k) record(true, k, h);
  }

  BATCHLAS_DEVICE void multiply_rows(int k) {
    const Quad v = *own_quad(column());
    Quad sums{};
    R tail = 0;
    each_group(k + 1, [&](int group) {
      const Chunk multiple = *own_chunk(multiples(), group);
      const Chunk entries = *own_chunk(row(), group);
      BATCHLAS_UNROLL
      for (int c = 0; c < Chunk::size; ++c) {
        Quad& own = tile_[group * Chunk::size + c];
        tail += gpu::norm(entries[c]);
        BATCHLAS_UNROLL
        for (int i = 0; i < 4; ++i) {
          own[i] = gpu::subtract_product(own[i], v[i], multiple[c]);
          sums[i] = gpu::add_product(sums[i], own[i], gpu::conj(entries[c]));
        }
      }
      publish_column(group, k + 1);
    });
    gpu::store_wide(own_quad(memory_ + room().row_sums() + across_ * room().column_step()), sums);
    if (down_ == layout_.down - 1) row_tails()[across_] = tail;
  }

  template <class Keep>
  BATCHLAS_DEVICE void set_column(int k, int i, T entry, const Keep& keep) const {
    column()[i] = i > k ? entry : T{};
    if (i == k) column_head() = entry;
    if (i > k) keep(i, k, entry);
  }

  template <class Keep, class Record>
  BATCHLAS_DEVICE void find_column(int k, const Keep& keep, const Record& record) const {
    const int ld = room().column_step();
    BATCHLAS_ROLLED
    for (int i = k + 1 + threads_.lane(); i < m_; i += threads_.size()) {
      const T entry = next_column()[i];
      const T head = gpu::conj(row_head());
      const T* const sums = memory_ + room().row_sums() + i;
      Total total = total_of_four(sums, ld, row_tails());
      BATCHLAS_UNROLL_BY(Threads::known_bits == any_bits ? 1 : 4)
      for (int at = 4; at < room().across; at += 4) total = total + total_of_four(sums + at * ld, ld, row_tails() + at);
      const Reflector g(head, total.tail);
      const T x = g.tau * gpu::add_product(entry, g.scale, total.sum);
      factors()[i] = x * gpu::conj(g.scale);
      set_column(k + 1, i, entry - x, keep);
      if (i == k + 1) record(false, k, g);
    }
  }

  const Threads& threads_;
  const TileLayout<T>& layout_;
  int m_;
  int n_;
  int down_;
  int across_;
  int width_;    ///< Of a group of columns.
  int padding_;  ///< The places before column 0.
  int place_;    ///< Of the column whose sums this thread adds up.
  T* memory_;
  Quad tile_[Slots];
};

}  // namespace batchlas::ops
