// Triangular solves and Cholesky's factorisation as tasks, each of which finishes one tile of 64 x 64: it subtracts a
// product of finished tiles, and then solves with a tile of the diagonal (Buttari and others, 2009). Blocks draw the
// tasks in an order in which each needs only earlier ones, and multiply as far as the tiles are ready. So any number of
// blocks share an item, the later tasks look ahead, and no bit depends on who does what.
#pragma once

#include "batchlas/gpu/together.hh"
#include "device/staged_factor.hh"
#include "device/strip_solves.hh"
#include "ops/blas/trsm/call.hh"

namespace batchlas::ops::tiles {

using namespace device;

inline constexpr int side = 64;
inline constexpr int threads = 128;
/// So many items or chains advance together.
inline constexpr int group = 4096;

BATCHLAS_INLINE int tiles_in(int64_t size) { return static_cast<int>((size + side - 1) / side); }

/// One factor of a task's product, from the task's first row or column on. `progress` counts its finished tiles from
/// the start of the depth, and is null if all are.
template <class T>
struct Operand {
  const FactorBatch<T>& batch;
  Item<T> item;
  int rows;
  const gpu::Progress* progress;
};

/// The depth of a task's product: `tiles` of the `length` columns, from the first on or from the last back.
struct Depth {
  int tiles;
  int length;
  bool backwards;
};

/// A block, which holds a task's tile first in the registers of its four warps, and then in shared memory.
template <class T>
class Worker {
 public:
  using Matrix = StripMatrix<T>;
  static constexpr int depth = sizeof(T) == 4 ? 32 : (sizeof(T) == 8 ? 16 : 8);
  static constexpr int stages = sizeof(T) == 16 ? 4 : 2;
  /// Up to so many rows, a tile is too thin for the tensor cores, and each row has a warp to solve for it.
  static constexpr int few = threads / 32;
  using Slice = StagedFactor<T, side, depth>;

  struct Shared {
    union {
      Slice slices[stages][2];
      struct {
        alignas(16) T tile[Matrix::square_size(side)];
        alignas(16) T triangle[Matrix::triangle_size(side)];
        alignas(16) Divisor<T> divisors[side];
        alignas(16) RealOf<T> inverses[side];
      } solve;
    };
    int task;
    int ready;
  };

  BATCHLAS_DEVICE Worker(gpu::Block block, gpu::Progress& tasks)
      : block(block), warps(block, threads / 32), shared(*block.shared<Shared>()), tasks_(tasks), task_(draw()) {}

  /// Calls `work(index)` for those of the next `count` tasks that the block draws. That returns the count which the
  /// task advances, or null.
  template <class Work>
  BATCHLAS_DEVICE void run(int count, const Work& work) {
    BATCHLAS_ROLLED
    for (; task_ < passed_ + count; task_ = draw()) {
      gpu::Progress* const done = work(task_ - passed_);
      block.sync();
      if (done != nullptr && leads(2)) done->advance();
    }
    passed_ += count;
  }

  BATCHLAS_DEVICE bool leads(int warp) const { return warps.own == warp && warps.lane.team.lane() == 0; }

  BATCHLAS_DEVICE void await(const gpu::Progress& progress, int count) const {
    if (leads(3)) progress.await(count);
    block.sync();
  }

  /// Puts `scale` C − A Bᵀ into `to`, where B is conjugated if its batch says so. If the depth goes backwards, so do
  /// the columns of the result. The caller adds a barrier.
  template <gpu::Range Sizes, bool Alike>
  BATCHLAS_DEVICE void subtract(Matrix to, const Region<T>& c, T scale, const Operand<T>& a, const Operand<T>& b,
                                Depth span) const {
    const int count = span.tiles;
    const BlockLane lane = warps.lane;
    const int row = warps.own % 2 * 32;
    const int col = warps.own / 2 * 32;
    const bool lower = c.reach != Whole;
    const bool busy = row < c.rows && col < c.cols && !(lower && col > row);
    using S = typename SumType<T, Sizes>::Type;
    WarpTile<S, 4, 4, Sizes> tile{};
    const Item<T> own = c.item.from(row + lane.row, col + lane.col());
    const int gap = lower ? col + lane.col() - row - lane.row : Whole;
    tile.each_entry(lane, c.rows - row, c.cols - col, [&](S& entry, int i, int j) {
      if (i - j >= gap) entry = own.get(i, j);
    });
    if (real(scale) != 1 || imag(scale) != 0)
      tile.each([&](int, int, Pair<S>& pair) { pair = {{pair.x[0] * scale, pair.x[1] * scale}}; });

    const auto multiply = [&]<bool LeftByRows, bool RightByRows>(int stage) {
      add<LeftByRows, RightByRows>(tile, &shared.slices[stage][0].at(LeftByRows, row + lane.row, lane.pair),
                                   &shared.slices[stage][lower ? 0 : 1].at(RightByRows, col + lane.row, lane.pair),
                                   b.batch.conjugate);
    };
    const int last = tiles_in(span.length) * side - depth;
    BATCHLAS_ROLLED
    for (int done = 0; done < count;) {
      const int ready = await_tiles(a, b, done, count);
      const auto fetch = [&](int slice, int stage) {
        const int k = span.backwards ? last - slice * depth : slice * depth;
        BATCHLAS_UNROLL
        for (int which = 0; which < 2; ++which) {
          const Operand<T>& x = which == 0 ? a : b;
          if (which == 1 && lower) break;
          shared.slices[stage][which].template start_load<threads>(block.thread(), x.batch, x.item.from(0, k), x.rows,
                                                                   span.length - k);
        }
      };
      each_slice(done * (side / depth), ready * (side / depth), fetch, [&](int stage) {
        if (!busy) return;
        if (a.batch.by_rows && (Alike || b.batch.by_rows)) return multiply.template operator()<true, true>(stage);
        if constexpr (!Alike) {
          if (a.batch.by_rows) return multiply.template operator()<true, false>(stage);
          if (b.batch.by_rows) return multiply.template operator()<false, true>(stage);
        }
        multiply.template operator()<false, false>(stage);
      });
      done = ready;
    }
    if (count > 0) block.sync();
    if (busy) put(tile, to, row, col, c, span.backwards);
  }

  /// The same for `few` rows, straight from global memory. Each warp has a quarter of each tile of B, which it loads
  /// before it waits for A.
  BATCHLAS_DEVICE void subtract_few(Matrix to, const Region<T>& c, T scale, const Operand<T>& a, const Operand<T>& b,
                                    Depth span) const {
    const BlockLane lane = warps.lane;
    const int top = warps.own % 2 * 32;
    const bool begins = warps.own < 2;
    const int own = top + lane.pair * block_side + lane.row;  // This lane's column of C.
    T sums[few] = {};
    BATCHLAS_UNROLL
    for (int row = 0; row < few; ++row) {
      if (begins && row < c.rows && own < c.cols) sums[row] = c.item.get(row, own);
    }
    if (real(scale) != 1 || imag(scale) != 0) {
      BATCHLAS_UNROLL
      for (T& sum : sums) sum = sum * scale;
    }
    int ready = 0;
    BATCHLAS_ROLLED
    for (int step = 0; step < span.tiles; ++step) {
      const int k = (span.backwards ? tiles_in(span.length) - 1 - step : step) * side + (begins ? 0 : 32);
      WarpTile<T, 4, 4, gpu::Range::Any> tile;
      tile.load(lane, b.item.from(top, k), b.rows - top, span.length - k);
      if (ready <= step) {
        ready = lane.team.broadcast(lane.team.lane() == 0 ? static_cast<int>(a.progress->await(step + 1)) : 0, 0);
        lane.team.sync();
      }
      BATCHLAS_UNROLL
      for (int row = 0; row < few; ++row) {
        if (row >= c.rows) break;
        T parts[4] = {};
        BATCHLAS_UNROLL
        for (int at = 0; at < 8; ++at) {
          const int col = k + at / 2 * block_side + lane.col() + at % 2;
          const T known = col < span.length ? a.item.get(row, col) : T{};
          BATCHLAS_UNROLL
          for (int i = 0; i < 4; ++i)
            parts[i] = add_product(parts[i], known, conj_if(b.batch.conjugate, tile.x[i][at / 2].x[at % 2]));
        }
        BATCHLAS_UNROLL
        for (int i = 0; i < 4; ++i) {
          const T total = lane.team.template resized<4>().sum(parts[i]);
          if (lane.pair == i) sums[row] = sums[row] - total;
        }
      }
    }
    const auto each = [&](const auto& visit) {
      BATCHLAS_UNROLL
      for (int row = 0; row < few; ++row) {
        if (own < c.cols) visit(to(row, span.backwards ? c.cols - 1 - own : own), sums[row]);
      }
    };
    if (begins) each([](T& entry, T sum) { entry = sum; });
    block.sync();
    if (!begins) each([](T& entry, T sum) { entry = entry + sum; });
  }

  /// Starts to load the triangle that a task solves with.
  BATCHLAS_DEVICE Matrix start_triangle(const Region<T>& from) const {
    const Matrix l = Matrix::triangle(shared.solve.triangle, from.rows);
    l.start_load(block, warps, from);
    return l;
  }

  gpu::Block block;
  Warps warps;
  Shared& shared;

 private:
  BATCHLAS_DEVICE int draw() const {
    if (leads(3)) shared.task = static_cast<int>(tasks_.draw());
    block.sync();
    return warps.lane.team.broadcast(shared.task, 0);
  }

  /// Waits for more than `done` tiles of both factors, and returns how many there are.
  BATCHLAS_DEVICE int await_tiles(const Operand<T>& a, const Operand<T>& b, int done, int count) const {
    if (leads(3)) {
      auto ready = static_cast<int>(a.progress->await(done + 1));
      if (b.progress != nullptr) ready = min(ready, static_cast<int>(b.progress->await(done + 1)));
      shared.ready = min(ready, count);
    }
    block.sync();
    return warps.lane.team.broadcast(shared.ready, 0);
  }

  template <class Fetch, class Multiply>
  BATCHLAS_DEVICE void each_slice(int begin, int end, const Fetch& fetch, const Multiply& multiply) const {
    int stage = 0;  // The one to fetch into; the next is the one to multiply.
    BATCHLAS_ROLLED
    for (int slice = begin + 1 - stages; slice < end; ++slice) {
      if (slice >= begin) {
        block.await_copies<stages - 2>();
        block.sync();
      }
      if (slice + stages - 1 < end) fetch(slice + stages - 1, stage);
      block.close_copies();
      stage = stage == stages - 1 ? 0 : stage + 1;
      if (slice >= begin) multiply(stage);
    }
  }

  /// Subtracts the product of two slices, from this lane's first entries on.
  template <bool LeftByRows, bool RightByRows, class S, gpu::Range Sizes>
  BATCHLAS_DEVICE void add(WarpTile<S, 4, 4, Sizes>& tile, const T* a, const T* b, bool conjugate) const {
    constexpr int blocks = strip_blocks<S>;
    const auto share = [](const T* first, bool by_rows, int index, int k, bool conjugated) {
      Pair<S, blocks> x;
      BATCHLAS_UNROLL
      for (int e = 0; e < 2 * blocks; ++e)
        x.x[e] =
            conj_if(conjugated, first[index * block_side * Slice::inc(by_rows) + (k + 4 * e) * Slice::ld(by_rows)]);
      return x;
    };
    BATCHLAS_ROLLED
    for (int k = 0; k < depth; k += blocks * block_side) {
      Pair<S, blocks> left[4];
      BATCHLAS_UNROLL
      for (int i = 0; i < 4; ++i) left[i] = share(a, LeftByRows, i, k, false);
      const typename WarpTile<S, 4, 4, Sizes>::template Lefts<blocks> lefts(warps.lane, left);
      BATCHLAS_UNROLL
      for (int j = 0; j < 4; ++j) tile.subtract_from(j, lefts, {warps.lane, share(b, RightByRows, j, k, conjugate)});
    }
  }

  template <class Tile>
  BATCHLAS_DEVICE void put(Tile& tile, Matrix to, int row, int col, const Region<T>& c, bool reversed) const {
    const BlockLane lane = warps.lane;
    if (reversed) {
      tile.each_entry(lane, c.rows - row, c.cols - col, [&](auto entry, int i, int j) {
        to(row + lane.row + i, c.cols - 1 - col - lane.col() - j) = static_cast<T>(entry);
      });
      return;
    }
    const int own = Matrix::offset(lane.row, lane.col()) + row * block_side;
    tile.each([&](int i, int j, auto pair) {
      if (row + i * block_side < c.rows && col + j * block_side < c.cols && (c.reach == Whole || row > col || i >= j))
        Matrix::put_pair(to.strip(col + j * block_side), own + i * block_side * block_side, converted<T>(pair));
    });
  }

  gpu::Progress& tasks_;
  int task_;
  int passed_ = 0;
};

template <class T, class Tasks>
struct Kernel {
  static constexpr int max_threads = threads;
  static constexpr int max_registers = !is_complex_v<T> ? 128 : (sizeof(T) == 8 ? 168 : 255);

  Tasks tasks;
  gpu::Progress* drawn;

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    Worker<T> worker(block, *drawn);
    tasks.work(worker);
  }
};

/// The counts go in the scratch after its first `used` bytes, a multiple of their size. Blocks that only wait slow the
/// others down, so a multiprocessor gets more than one only as far as the tasks can keep them `busy()`.
template <class T, class Tasks>
Refusal launch(const gpu::Stream& stream, const Tasks& tasks, select::Scratch& scratch, int64_t used = 0) {
  Kernel<T, Tasks> kernel{tasks, nullptr};
  const int64_t counts = 1 + tasks.counts();
  scratch.bytes = used + counts * int64_t{sizeof(gpu::Progress)};
  if (!stream.probe) {
    kernel.drawn = reinterpret_cast<gpu::Progress*>(static_cast<char*>(scratch.data) + used);
    kernel.tasks.count_in(kernel.drawn + 1);
  }
  constexpr int bytes = sizeof(typename Worker<T>::Shared);
  const int apiece = stream.limits.multiprocessors;
  const int64_t wanted = least(tasks.tasks(), (tasks.busy() / apiece + 1) * int64_t{apiece});
  const int64_t blocks = least(wanted, gpu::blocks_at_once<Kernel<T, Tasks>>(stream.limits, threads, bytes));
  return gpu::launch_together(stream, {blocks, threads, bytes}, kernel, kernel.drawn, counts);
}

/// The counts that hold an integer for each item.
inline int counts_for(int64_t batch) { return static_cast<int>(batch * sizeof(int32_t) / sizeof(gpu::Progress)) + 1; }

}  // namespace batchlas::ops::tiles
