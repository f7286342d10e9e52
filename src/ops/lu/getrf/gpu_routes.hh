// A warp's 16 columns in global memory, whose rows it gathers and scatters a tile at a time.
#pragma once

#include "device/warp_tile.hh"

namespace batchlas::ops::blocked_lu {

using namespace device;

/// The rows in global memory that a row of a panel is read from and written to. Either may be `none`.
struct alignas(8) Route {
  static constexpr int none = -1;
  int source = none;
  int target = none;
};

struct Columns {
  int first = 0;
  int end = 0;
};

/// For the tensor cores, a lane has a few rows of two columns. An access to column-major memory in that form touches
/// eight lines of the cache, and the time goes with the lines. So there four lanes first trade their rows for columns.
template <class T>
class WarpColumns {
 public:
  static constexpr int width = 2 * block_side;
  /// A tile's blocks of eight rows. A lane has two rows of each.
  static constexpr int down = sizeof(T) == 16 ? 1 : 2;
  using Tile = T[2][2 * down];

  /// The `unread` columns are only written.
  BATCHLAS_DEVICE WarpColumns(BlockLane lane, Item<T> from, Item<T> to, Columns columns, Columns unread)
      : lane_(lane), traded_(down == 2 && to.inc == 1) {
    const int first = columns.first + (traded_ ? lane.row & 4 : lane.row);
    from_ = from.from(0, first);
    to_ = to.from(0, first);
    const auto before = [&](int end) { return (1U << min(max(end - first, 0), width)) - 1; };
    writes_ = before(columns.end);
    reads_ = writes_ & (before(unread.first) | ~before(unread.end));
  }

  /// `route(i)` is that of a lane's row `i`. The tile is in the form that `trade` changes to and from.
  template <class Routes>
  BATCHLAS_DEVICE void read(Tile& tile, const Routes& route) const {
    BATCHLAS_UNROLL
    for (int at = 0; at < 4 * down; ++at) tile[at % 2][at / 2] = T{};
    each(
        from_, reads_, [&](int i) { return route(i).source; },
        [&](int h, int i, T* at) { tile[h][i] = gpu::load(at); });
  }

  /// Asks the cache for what `read` will want.
  template <class Routes>
  BATCHLAS_DEVICE void prefetch(const Routes& route) const {
    each(
        from_, reads_, [&](int i) { return route(i).source; },
        [](int /*h*/, int /*i*/, T* at) { gpu::prefetch_sector(at); });
  }

  template <class Routes>
  BATCHLAS_DEVICE void write(const Tile& tile, const Routes& route) const {
    each(
        to_, writes_, [&](int i) { return route(i).target; }, [&](int h, int i, T* at) { gpu::store(at, tile[h][i]); });
  }

  BATCHLAS_DEVICE void trade(Tile& tile) const {
    if (!traded_) return;
    BATCHLAS_UNROLL
    for (int bit = 1; bit < 2 * down; bit *= 2) {
      const bool upper = (lane_.row & bit) != 0;
      BATCHLAS_UNROLL
      for (int at = 0; at < 4 * down; ++at) {
        if ((at / 2 & bit) != 0) continue;
        T& low = tile[at % 2][at / 2];
        T& high = tile[at % 2][at / 2 | bit];
        const T received = lane_.team.exchange(choose(upper, low, high), 4 * bit);
        low = choose(upper, received, low);
        high = choose(upper, high, received);
      }
    }
  }

 private:
  /// In this form it is one instruction.
  BATCHLAS_DEVICE static T* moved(T* entry, int count, int step) {
    return gpu::as_base(
        reinterpret_cast<T*>(reinterpret_cast<char*>(entry) + int64_t{count} * (step * int{sizeof(T)})));
  }

  /// Bit c of `wanted` is for the column that is c after the lane's first.
  template <class Row, class Visit>
  BATCHLAS_DEVICE void each(Item<T> item, uint32_t wanted, const Row& row_of, const Visit& visit) const {
    if (traded_) {
      const int row = row_of(lane_.row & 3);
      const uint32_t present = row >= 0 ? wanted : 0;
      T* entry = moved(item.data, row, item.inc);
      BATCHLAS_UNROLL
      for (int at = 0; at < 4 * down; ++at) {
        if ((present >> (at / 4 * block_side + at % 4) & 1) != 0) visit(at / 4, at % 4, entry);
        entry = moved(entry, at == 3 ? block_side - 3 : 1, item.ld);
      }
      return;
    }
    BATCHLAS_UNROLL
    for (int i = 0; i < 2 * down; ++i) {
      const int row = row_of(i);
      const uint32_t present = row >= 0 ? wanted : 0;
      T* const entry = moved(item.data, row, item.inc);
      T* const other = moved(entry, block_side, item.ld);
      if ((present & 1) != 0) visit(0, i, entry);
      if ((present >> block_side & 1) != 0) visit(1, i, other);
    }
  }

  BlockLane lane_;
  bool traded_;
  Item<T> from_;
  Item<T> to_;
  uint32_t reads_;
  uint32_t writes_;
};

}  // namespace batchlas::ops::blocked_lu
