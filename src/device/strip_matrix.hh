// A matrix or its lower triangle in shared memory, as strips of eight columns. A warp reads a strip without bank
// conflicts in two ways: as the 8 x 8 blocks of the tensor cores, and with a whole row in each lane.
#pragma once

#include "device/warp_tile.hh"

namespace batchlas::device {

/// The warps of a block, numbered from one that differs between blocks. The first has the most work, and so the
/// blocks of a multiprocessor spread that over its schedulers.
struct Warps {
  BlockLane lane;
  int count;
  int own;

  BATCHLAS_DEVICE Warps(gpu::Block block, int count)
      : lane(block),
        count(count),
        own((lane.warp + static_cast<int>(static_cast<unsigned>(block.index()) % 7)) & (count - 1)) {}
};

/// Which entries are copied: those whose row, less their column, is at least this.
enum Reach : int { Whole = -(1 << 20), WithDiagonal = 0, BelowDiagonal = 1 };

/// The part of a user's matrix that is copied.
template <class T>
struct Region {
  Item<T> item;
  bool by_rows;
  int rows;
  int cols;
  Reach reach;
};

template <class T>
using StripRow = Run<T, block_side>;

/// Nothing has to be set in the padding or above a diagonal: no result depends on it.
template <class T>
class StripMatrix {
 public:
  /// The entries that a triangle and a square of an order need.
  BATCHLAS_INLINE static constexpr int triangle_size(int order) {
    return round_up(order, block_side) * (round_up(order, block_side) + block_side + 2) / 2;
  }
  BATCHLAS_INLINE static constexpr int square_size(int order) { return order * (order + 1); }

  BATCHLAS_DEVICE static StripMatrix triangle(T* data, int order) { return {data, order, block_side}; }
  BATCHLAS_DEVICE static StripMatrix rectangle(T* data, int rows) { return {data, rows, 0}; }

  /// With the padding.
  BATCHLAS_DEVICE int rows() const { return rows_; }

  /// Where row 0 of the strip at `col` is, or would be. A spare row after each strip shifts the next one's banks.
  BATCHLAS_DEVICE T* strip(int col) const {
    return data_ + col * (rows_ + 1) - (taper_ == 0 ? 0 : col * (col + 8) / 2);
  }
  /// From there to the next strip's.
  BATCHLAS_DEVICE int step(int col) const { return block_side * (rows_ + 1) - taper_ * (col + block_side); }
  /// Of an entry in its strip. The rows of a block keep their 16-byte chunks in different orders.
  BATCHLAS_DEVICE static int offset(int row, int col) {
    return row * block_side + (col ^ (row & (block_side - chunk)));
  }

  BATCHLAS_DEVICE T& operator()(int row, int col) const { return strip(col & -block_side)[offset(row, col & 7)]; }

  /// The pair of a block at an `offset`.
  BATCHLAS_DEVICE static Pair<T> pair(const T* strip, int at) {
    if constexpr (chunk == 1) return {{strip[at], strip[at ^ 1]}};
    return reinterpret_cast<const Pair<T>&>(strip[at]);
  }
  BATCHLAS_DEVICE static void put_pair(T* strip, int at, Pair<T> value) {
    if constexpr (chunk == 1) {
      strip[at] = value.x[0];
      strip[at ^ 1] = value.x[1];
    } else {
      reinterpret_cast<Pair<T>&>(strip[at]) = value;
    }
  }

  /// At least the first `count` entries of a row.
  BATCHLAS_DEVICE static StripRow<T> row_of(const T* strip, int row, int count = block_side) {
    StripRow<T> x;
    BATCHLAS_UNROLL
    for (int col = 0; col < count; col += chunk)
      reinterpret_cast<Chunk<T>&>(x[col]) = reinterpret_cast<const Chunk<T>&>(strip[offset(row, col)]);
    return x;
  }
  BATCHLAS_DEVICE static void put_row(T* strip, int row, const StripRow<T>& x) {
    BATCHLAS_UNROLL
    for (int col = 0; col < block_side; col += chunk)
      reinterpret_cast<Chunk<T>&>(strip[offset(row, col)]) = reinterpret_cast<const Chunk<T>&>(x[col]);
  }

  BATCHLAS_DEVICE void start_load(gpu::Block block, const Warps& warps, const Region<T>& from) const {
    using R = RealOf<T>;
    each_entry(warps, from, [&](bool wanted, T* local, const T* global) {
      BATCHLAS_UNROLL
      for (int part = 0; part < (is_complex_v<T> ? 2 : 1); ++part) {
        block.start_copy_if<sizeof(R)>(wanted, reinterpret_cast<R*>(local) + part,
                                       reinterpret_cast<const R*>(global) + part);
      }
    });
  }

  BATCHLAS_DEVICE void store(const Warps& warps, const Region<T>& to) const {
    each_entry(warps, to, [](bool wanted, const T* local, T* global) {
      if (wanted) gpu::store(global, *local);
    });
  }

  /// Writes zeros to the mirror image of a region, but not to the diagonal.
  BATCHLAS_DEVICE void clear_mirror(const Warps& warps, Item<T> mirror, const Region<T>& of) const {
    const Region<T> to{mirror.transposed(), !of.by_rows, of.rows, of.cols, of.reach == Whole ? Whole : BelowDiagonal};
    each_entry(warps, to, [](bool wanted, const T* /*local*/, T* global) {
      if (wanted) gpu::store(global, T{});
    });
  }

 private:
  static constexpr int chunk = Chunk<T>::size;

  BATCHLAS_DEVICE StripMatrix(T* data, int rows, int taper)
      : data_(data), rows_((rows + block_side - 1) & -block_side), taper_(taper) {}

  /// A warp takes eight of the lines that lie along memory, and walks along them by blocks, four lines at a time.
  template <class Visit>
  BATCHLAS_DEVICE void each_entry(const Warps& warps, const Region<T>& region, const Visit& visit) const {
    const bool by_rows = region.by_rows;
    const int lines = by_rows ? region.rows : region.cols;
    const int length = by_rows ? region.cols : region.rows;
    const int along = warps.lane.team.lane() % block_side;
    const int stride = block_side * (by_rows ? region.item.ld : region.item.inc);
    const int decline = by_rows ? block_side * taper_ : 0;
    BATCHLAS_ROLLED
    for (int first = block_side * warps.own; first < lines; first += block_side * warps.count) {
      const int start = by_rows || region.reach == Whole ? 0 : first;
      const int stop = by_rows && region.reach != Whole ? min(first + block_side, length) : length;
      T* local[2];
      T* global[2];
      int from[2];  // Where this lane's first entry is in the wanted part of the line, and the length of that part.
      int wanted[2];
      BATCHLAS_UNROLL
      for (int half = 0; half < 2; ++half) {
        const int line = first + warps.lane.team.lane() / block_side + 4 * half;
        const int row = by_rows ? line : start + along;
        const int col = by_rows ? along : line;
        const int begin = by_rows ? 0 : max(line + region.reach, 0);
        const int end = by_rows ? min(line - region.reach + 1, length) : length;
        local[half] = strip(by_rows ? 0 : first) + offset(row, col & 7);
        global[half] = region.item.from(row, col).data;
        from[half] = start + along - begin;
        wanted[half] = line < lines ? max(end - begin, 0) : 0;
      }
      int local_step = by_rows ? step(0) : block_side * block_side;
      int local_at = 0;
      int global_at = 0;
      BATCHLAS_UNROLL_BY(2)
      for (int at = 0; at < stop - start; at += block_side) {
        BATCHLAS_UNROLL
        for (int half = 0; half < 2; ++half) {
          visit(static_cast<unsigned>(from[half] + at) < static_cast<unsigned>(wanted[half]), local[half] + local_at,
                global[half] + global_at);
        }
        local_at += local_step;
        local_step -= decline;
        global_at += stride;
      }
    }
  }

  T* data_;
  int rows_;
  int taper_;  ///< By how many rows each strip is shorter than the one before.
};

}  // namespace batchlas::device
