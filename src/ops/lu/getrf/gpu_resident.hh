// Right-looking LU of an item that shared memory cannot hold, by one block or a cluster. A panel is as wide as shared
// memory allows, so the panels widen as they shorten, and the last takes all that is left. Each is eliminated on chip
// and then swept over the later columns. The blocks of a cluster all eliminate the same panel, and share the columns.
// The rows of L are exchanged once, at the end.
#pragma once

#include "batchlas/gpu/cluster.hh"
#include "ops/lu/getrf/gpu_blocked.hh"
#include "ops/lu/getrf/gpu_sweep.hh"

namespace batchlas::ops::blocked_lu {

/// A block's shared memory, of which the panel has `capacity` entries.
template <class T>
struct Room {
  Layout<T> layout;
  int capacity;

  /// For panels of up to `height` rows, of which no more than `strips` strips are wanted. The table has room for the
  /// routes, or for `table` integers.
  Room(int bytes, int height, int strips, int table = 0) : layout(height, table > 2 * height ? table : 2 * height) {
    const int wanted = strips * SharedMatrix<T>::stride_for(height);
    capacity = (bytes - layout.matrix_at) / int{sizeof(T)};
    if (wanted < capacity) capacity = wanted;
  }

  int bytes() const { return layout.matrix_at + capacity * int{sizeof(T)}; }
  BATCHLAS_INLINE int strips(int height) const { return capacity / SharedMatrix<T>::stride_for(height); }
  /// The columns of a panel that can be swept.
  BATCHLAS_INLINE int width(int height) const {
    const int most = strips(height) & -Sweep<T>::granule;
    return side * (most < Sweep<T>::most_strips ? most : Sweep<T>::most_strips);
  }
  BATCHLAS_DEVICE Route* routes(gpu::Block block) const { return reinterpret_cast<Route*>(layout.table(block)); }

  /// Gives each row of `window` the entries of row `origin(row)`, and calls `see` for each. Ends with a barrier.
  template <class Origin, class See>
  BATCHLAS_DEVICE void permute(gpu::Block block, const Window<T>& window, const Origin& origin, const See& see) const {
    const int height = side * strips_of(window.rows);
    const int most = side * strips(height);
    const SharedMatrix<T> slab = layout.matrix(block, height);
    BATCHLAS_ROLLED
    for (int first = 0; first < window.cols; first += most) {
      const Window<T> part{window.item.from(0, first), window.rows, min(window.cols - first, most)};
      slab.start_load(block, part, height, strips_of(part.cols));
      block.finish_copies();
      slab.store(block, part, [&](int row, int col) { return see(slab(origin(row), col)); });
      block.sync();
    }
  }
};

/// The launch of a kernel that takes panels.
template <class T>
struct Resident {
  static constexpr int max_threads = 512;
  static constexpr int max_registers = 128;
  static constexpr int most_blocks = 16;
  Room<T> room;
  gpu::Grid grid;
  int blocks = 1;  ///< For each item. No bit of a result depends on it.
  Refusal refusal;

  /// `height` is that of the first panel.
  Resident(const gpu::Stream& stream, const AnyMatrix& a, int height, int table = 0)
      : room((stream.limits.shared_bytes - 1024) / 2, height, wanted_strips(a), table),
        grid{a.batch, stream.limits.threads < max_threads ? stream.limits.threads : max_threads} {
    // Two blocks on a multiprocessor overlap one's panel with the other's sweep, which is worth slightly narrower
    // panels.
    const bool two =
        4 * room.width(height) >= 3 * side * Sweep<T>::most_strips && 64 * warps_for<T>(height) <= grid.threads;
    if (two) grid.threads /= 2;
    if (!two) room = {stream.limits.shared_bytes, height, wanted_strips(a), table};
    grid.shared_bytes = room.bytes();
    refusal = Layout<T>::refusal(stream.limits, height, grid.threads);
    if (a.rows > 2048 || room.width(height) <= 0) refusal = "a panel does not fit in shared memory";
    if (a.cols > 1 << 20) refusal = "it has more than 2^20 columns";
    if (refusal != nullptr) return;
    const int largest = a.cols > room.strips(height) * side ? gpu::largest_cluster(stream) : 1;
    while (2 * blocks <= largest && 2 * blocks <= most_blocks && 2 * blocks * 4 * Sweep<T>::width <= a.cols &&
           2 * blocks * a.batch <= stream.limits.multiprocessors * 7 / 8)
      blocks *= 2;
  }

  static int wanted_strips(const AnyMatrix& a) { return Sweep<T>::padded(bounded(a.cols)) / side + Sweep<T>::granule; }
  static int bounded(int64_t size) { return static_cast<int>(size < 4096 ? size : 4096); }
};

template <class T>
class Factorisation {
 public:
  BATCHLAS_DEVICE Factorisation(gpu::Block block, const Room<T>& room, Item<T> out, int rows, int cols)
      : block_(block), cluster_(block), room_(room), out_(out), rows_(rows), cols_(cols) {}

  /// Leaves the pivots in each block's shared memory, and returns the first step, from 1, that failed; or 0. Ends with
  /// a barrier of the cluster.
  BATCHLAS_DEVICE int run(Item<T> a) const {
    const int steps = min(rows_, cols_);
    int* const pivots = room_.layout.pivots(block_);
    int failure = 0;
    int last = 0;
    BATCHLAS_ROLLED
    for (int done = 0; done < steps; done += width_at(done), a = out_) {
      last = done;
      const int m = rows_ - done;
      const int width = width_at(done);
      const Shape shape{Sweep<T>::padded(m), m, strips_of(width), min(m, width)};
      const SharedMatrix<T> panel = room_.layout.matrix(block_, shape.height);
      panel.start_load(block_, {a.from(done, done), m, width}, shape.height, shape.strips);
      block_.finish_copies();
      cluster_.arrive();
      const int failed = Elimination<T>(block_, room_.layout, shape, pivots + done).run();
      if (failure == 0 && failed != 0) failure = done + failed;
      const bool sweeps = done + width < cols_;
      BATCHLAS_ROLLED
      for (int row = block_.thread(); sweeps && row < shape.height; row += block_.threads()) {
        room_.routes(block_)[row] = row < m ? Route{origin_of(row, pivots + done, 0, shape.steps), row} : Route{};
      }
      block_.sync();
      cluster_.await();
      for (int k = block_.thread(); k < shape.steps; k += block_.threads()) pivots[done + k] += done;
      const int each = (shape.strips + cluster_.size() - 1) / cluster_.size() * side;
      const int first = min(cluster_.rank() * each, shape.strips * side);
      panel.from(0, first / side).store(block_, {out_.from(done, done + first), m, min(width - first, each)});
      const Sweep<T> sweep{panel,           Sweep<T>::padded(shape.steps) / side,
                           shape.height,    room_.routes(block_),
                           a.from(done, 0), out_.from(done, 0)};
      sweep.run(block_, {done + width, cols_}, cluster_.rank(), cluster_.size());
      cluster_.sync();
    }
    exchange_lower(pivots, last, steps);
    return failure;
  }

 private:
  BATCHLAS_DEVICE int width_at(int done) const {
    const int height = Sweep<T>::padded(rows_ - done);
    return cols_ - done <= side * room_.strips(height) ? cols_ - done : room_.width(height);
  }

  /// Goes back from the panel that starts at `end`, and traces each row through the exchanges that it has passed.
  BATCHLAS_DEVICE void exchange_lower(const int* pivots, int end, int steps) const {
    int* const origins = room_.layout.table(block_);
    for (int row = block_.thread(); row < rows_; row += block_.threads()) origins[row] = row;
    BATCHLAS_ROLLED
    for (int traced = steps, turn = 0; end > 0; ++turn) {
      int first = 0;
      BATCHLAS_ROLLED
      for (int next = 0; next < end; next += width_at(next)) first = next;
      BATCHLAS_ROLLED
      for (int row = block_.thread(); row < rows_; row += block_.threads()) {
        if (row >= end) origins[row] = origin_of(origins[row], pivots, end, min(traced, row + 1));
      }
      if (turn % cluster_.size() == cluster_.rank()) {
        room_.permute(
            block_, {out_.from(end, first), rows_ - end, end - first},
            [&](int row) { return origins[end + row] - end; }, [](T entry) { return entry; });
      }
      traced = end;
      end = first;
    }
    cluster_.sync();
  }

  gpu::Block block_;
  gpu::Cluster cluster_;
  const Room<T>& room_;
  Item<T> out_;
  int rows_;
  int cols_;
};

}  // namespace batchlas::ops::blocked_lu
