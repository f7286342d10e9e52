// Moves a part of one item between global and shared memory, when only the device knows its size, as in a ragged batch.
#pragma once

#include "batchlas/device/detail/local.hh"

namespace batchlas::device {

/// The threads of one item, as `teams` teams of `lanes` lanes. A team takes a line of the item at a time.
struct TransferThreads {
  int lane;
  int lanes;
  int team = 0;
  int teams = 1;

  BATCHLAS_DEVICE static TransferThreads of(gpu::Block block) {
    return {block.thread() % 32, 32, block.thread() / 32, block.threads() / 32};
  }
};

/// Calls `move(global, local)` on each real number of an item's leading `rows` x `cols`.
template <class T, class Move>
BATCHLAS_DEVICE void for_each_active(const AnyMatrix& global, int64_t item, LocalMatrix<T> local, int rows, int cols,
                                     TransferThreads movers, const Move& move) {
  using R = RealOf<T>;
  const bool by_rows = global.lies_by_rows();
  BATCHLAS_ROLLED
  for (int along = movers.lane; along < (by_rows ? cols : rows); along += movers.lanes) {
    const int row = by_rows ? movers.team : along;
    const int col = by_rows ? along : movers.team;
    T* from = global.item<T>(item) + row * global.inc + col * global.ld;
    T* to = &local(row, col);
    BATCHLAS_UNROLL_BY(4)
    for (int line = movers.team; line < (by_rows ? rows : cols); line += movers.teams) {
      move(reinterpret_cast<R*>(from), reinterpret_cast<R*>(to));
      if constexpr (is_complex_v<T>) move(reinterpret_cast<R*>(from) + 1, reinterpret_cast<R*>(to) + 1);
      from += movers.teams * (by_rows ? global.inc : global.ld);
      to += movers.teams * (by_rows ? 1 : local.ld);
    }
  }
}

/// Starts an asynchronous load, which `Block::finish_copies` waits for.
template <class T>
BATCHLAS_DEVICE void start_load_active(gpu::Block block, const AnyMatrix& global, int64_t item, LocalMatrix<T> local,
                                       int rows, int cols, TransferThreads movers) {
  for_each_active(global, item, local, rows, cols, movers,
                  [&](const RealOf<T>* from, RealOf<T>* to) { block.start_copy<sizeof(RealOf<T>)>(to, from); });
}

/// The caller must put a barrier before this store.
template <class T>
BATCHLAS_DEVICE void store_active(const AnyMatrix& global, int64_t item, LocalMatrix<T> local, int rows, int cols,
                                  TransferThreads movers) {
  for_each_active(global, item, local, rows, cols, movers, [](RealOf<T>* to, const RealOf<T>* from) { *to = *from; });
}

}  // namespace batchlas::device
