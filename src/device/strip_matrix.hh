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

  /// The block says that it will soon be read.
  BATCHLAS_DEVICE void prefetch(gpu::Block block) const {
    constexpr int apart = 64 / sizeof(T);
    const Item<T> lines = by_rows ? item.transposed() : item;
    BATCHLAS_ROLLED
    for (int line = block.thread() >> 1; line < (by_rows ? rows : cols); line += block.threads() >> 1) {
      const int begin = by_rows ? 0 : max(line + reach, 0) & -apart;
      const int end = by_rows ? min(line - reach + 1, cols) : rows;
      BATCHLAS_ROLLED
      for (int at = begin + (block.thread() & 1) * apart; at < end; at += 2 * apart)
        gpu::prefetch_sector(lines.address(at, line));
    }
  }

  /// Whether whole rows lie along memory, in aligned pieces of 16 bytes.
  BATCHLAS_DEVICE bool has_chunks() const {
    const auto places = static_cast<uint32_t>(reinterpret_cast<uintptr_t>(item.data) | (item.inc | cols) * sizeof(T));
    return by_rows && reach == Whole && item.ld == 1 && places % 16 == 0;
  }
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

  BATCHLAS_DEVICE bool is_triangle() const { return taper_ != 0; }
  /// With the padding.
  BATCHLAS_DEVICE int rows() const { return rows_; }

  /// Where row 0 of the strip at `col` is, or would be. A spare row after each strip shifts the next one's banks.
  BATCHLAS_DEVICE T* strip(int col) const {
    return data_ + col * (rows_ + 1) - (taper_ * col * (col + block_side) >> 4);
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
    if (from.has_chunks())
      return each_chunk(warps, from, [&](T* local, const T* global) { block.start_copy<16>(local, global); });
    each_entry(warps, from, [&](bool wanted, T* local, const T* global) {
      BATCHLAS_UNROLL
      for (int part = 0; part < (is_complex_v<T> ? 2 : 1); ++part) {
        block.start_copy_if<sizeof(R)>(wanted, reinterpret_cast<R*>(local) + part,
                                       reinterpret_cast<const R*>(global) + part);
      }
    });
  }

  BATCHLAS_DEVICE void store(const Warps& warps, const Region<T>& to) const {
    if (to.has_chunks()) {
      return each_chunk(warps, to, [](const T* local, T* global) {
        *reinterpret_cast<Chunk<T>*>(global) = *reinterpret_cast<const Chunk<T>*>(local);
      });
    }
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

  /// For a rectangle. A warp takes eight rows, and walks along them by 64 bytes.
  template <class Visit>
  BATCHLAS_DEVICE void each_chunk(const Warps& warps, const Region<T>& region, const Visit& visit) const {
    const int lane = warps.lane.team.lane();
    const int own_row = chunk == 4 ? lane >> 1 & 7 : lane >> 2;
    const int own_col = chunk * (chunk == 4 ? (lane & 1) + (lane >> 4) * 2 : lane & 3);
    BATCHLAS_ROLLED
    for (int row = block_side * warps.own + own_row; row < region.rows; row += block_side * warps.count) {
      T* const global = region.item.from(row, 0).data;
      BATCHLAS_UNROLL_BY(4)
      for (int col = own_col; col < region.cols; col += 4 * chunk)
        visit(data_ + (col & -block_side) * (rows_ + 1) + offset(row, col & 7), global + col);
    }
  }

  template <class Visit>
  BATCHLAS_DEVICE void each_entry(const Warps& warps, const Region<T>& region, const Visit& visit) const {
    region.by_rows ? walk<true>(warps, region, visit) : walk<false>(warps, region, visit);
  }

  /// A warp takes eight of the lines that lie along memory, and walks along them by blocks, four lines at a time.
  template <bool ByRows, class Visit>
  BATCHLAS_DEVICE void walk(const Warps& warps, const Region<T>& region, const Visit& visit) const {
    const int lines = ByRows ? region.rows : region.cols;
    const int length = ByRows ? region.cols : region.rows;
    const Item<T> item = ByRows ? region.item.transposed() : region.item;
    const int along = warps.lane.team.lane() & 7;
    const int across = warps.lane.team.lane() >> 3;
    const int own[2] = {ByRows ? offset(across, along) : offset(along, across),
                        ByRows ? offset(across + 4, along) : offset(along, across + 4)};
    const int64_t stride = block_side * item.inc;
    BATCHLAS_ROLLED
    for (int first = block_side * warps.own; first < lines; first += block_side * warps.count) {
      const int start = ByRows ? 0 : max(first + (region.reach & -block_side), 0);
      const int stop = ByRows ? min(first - region.reach + block_side, length) : length;
      const int line = first + across;
      // An entry is wanted if its block's place is at least the first and below the second.
      int bounds[2][2];
      BATCHLAS_UNROLL
      for (int half = 0; half < 2; ++half) {
        const int diagonal = ByRows ? line + 4 * half - region.reach + 1 : line + 4 * half + region.reach;
        bounds[half][0] = diagonal - along;
        bounds[half][1] = line + 4 * half < lines ? (ByRows ? min(diagonal, length) : length) - along : 0;
      }
      T* local = ByRows ? data_ + first * block_side : strip(first) + start * block_side;
      T* global[2] = {item.from(start + along, line).data, item.from(start + along, line + 4).data};
      BATCHLAS_UNROLL_BY(2)
      for (int at = start; at < stop; local += ByRows ? step(at) : block_side * block_side, at += block_side) {
        BATCHLAS_UNROLL
        for (int half = 0; half < 2; ++half) {
          visit((ByRows || at >= bounds[half][0]) && at < bounds[half][1], local + own[half], global[half]);
          global[half] += stride;
        }
      }
    }
  }

  T* data_;
  int rows_;
  int taper_;  ///< By how many rows each strip is shorter than the one before.
};

}  // namespace batchlas::device
