// Crout's LU factorisation of a whole item by one block. For each panel, the warps subtract all earlier panels from the
// remaining rows on the tensor cores, and eliminate with a row in each thread. Then they do the same for the rows of U
// that the panel has chosen. No row moves until it is finished and written out: the products gather the rows of L from
// scratch, in the order that shared memory records.
#include "device/residence.hh"
#include "device/warp_tile.hh"
#include "ops/lu/getrf/gpu_panel.hh"

namespace batchlas::ops {
namespace {

using namespace lu_panel;

template <class T, int Across>
class Kernel {
 public:
  using Scalar = T;
  using Tile = WarpTile<T, 4, Across, gpu::Range::Any>;
  using Factor = Strips<T>;
  static constexpr int max_threads = most_threads;
  static constexpr int max_registers = 128;
  static constexpr int width = Tile::cols;
  using Panel = Elimination<T, 1, width>;

  struct Shared {
    typename Panel::PivotBuffer pivots[2];
    alignas(16) T diagonal[width * width];
    int16_t order[most_threads];  ///< The row of A at each position.
    bool unbounded[most_teams];   ///< Whether a warp has found the last rows of a wide U not finite.
    int failed;
  };

  /// Each warp turns its tile into rows through a strip with this leading dimension, which follows `Shared`.
  static constexpr int turning_ld = block_side + Chunk<T>::size;

  Getrf call;
  Residence<T> residence;

  /// A block's scratch is A as it becomes L, and then the transpose of U but for its diagonal blocks.
  BATCHLAS_INLINE static int64_t lower_size(const AnyMatrix& a) { return a.rows * Factor::padded(a.cols); }

  static Refusal launch(const gpu::Stream& stream, const Getrf& call, select::Scratch& scratch) {
    const AnyMatrix& a = call.a;
    if (a.rows > most_threads || a.cols > 8192) return "it has more than 512 rows or 8192 columns";
    const int threads = a.rows > 32 ? round_up(static_cast<int>(a.rows), 32) : 32;
    const int64_t above_last = (a.cols - 1) / width * width;
    const int64_t upper_rows = above_last < Factor::padded(a.rows) ? above_last : Factor::padded(a.rows);
    const ResidentNeeds needs{a.batch, threads, static_cast<int64_t>(sizeof(Shared) + threads * turning_ld * sizeof(T)),
                              lower_size(a) + Factor::padded(a.cols) * upper_rows};
    return launch_resident<Kernel>(stream, call, needs, scratch, call.out, a);
  }

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    residence.each_task(block,
                        [&](int64_t item, T* scratch) { Factorisation(block.renumbered(item), call, scratch).run(); });
  }

 private:
  class Factorisation {
   public:
    BATCHLAS_DEVICE Factorisation(gpu::Block block, const Getrf& call, T* scratch)
        : block_(block),
          call_(call),
          progress_(block, call),
          shared_(*block.shared<Shared>()),
          lane_(block),
          lower_{scratch, progress_.rows},
          upper_{scratch + lower_size(call.a), Factor::padded(progress_.cols)} {}

    BATCHLAS_DEVICE void run() {
      const int m = progress_.rows;
      const int n = progress_.cols;
      shared_.order[block_.thread()] = static_cast<int16_t>(block_.thread());
      if (lane_.team.lane() == 0) shared_.unbounded[lane_.warp] = false;
      if (copies()) copy_in();
      block_.sync();
      for (int& done = progress_.done; done < progress_.steps; done += width) {
        factor_panel();
        block_.sync();
        const int finished = done + width < progress_.steps ? width : m - done;
        const int to_solve = (max(n - done - width, 0) + Tile::rows - 1) / Tile::rows;
        const int across = done / width + 1;
        const int to_write = (finished + Tile::rows - 1) / Tile::rows * across;
        for (int task = lane_.warp; task < to_solve + to_write; task += block_.threads() / 32) {
          const int index = task - to_solve;
          if (index < 0) solve_upper(done + width + task * Tile::rows);
          if (index >= 0) write_rows(done + index / across * Tile::rows, done + finished, index % across * width);
        }
        block_.sync();
      }
      for (int warp = 0; warp < block_.threads() / 32 && n > m; ++warp) {
        if (shared_.unbounded[warp]) progress_.fail(m - 1 - progress_.done);
      }
      const bool failed = progress_.report();
      if (block_.thread() == 0) shared_.failed = failed ? 1 : 0;
      block_.sync();
      if (shared_.failed != 0) out().fill_with_nan(block_, m, n);
    }

   private:
    /// A's rows are gathered, and are needed after the output's have been written. So A is read from a copy, unless it
    /// is row-major and is not the output.
    BATCHLAS_DEVICE bool copies() const { return call_.a.ld != 1 || call_.a.data == call_.out.data; }
    BATCHLAS_DEVICE Item<T> out() const { return Item<T>::of(call_.out, block_.index()); }
    BATCHLAS_DEVICE int row_at(int position) const { return shared_.order[min(position, progress_.rows - 1)]; }

    /// A or its copy, from a column at the edge of a strip on.
    struct Source {
      const T* data;
      int row_step;
      int strip_step;

      BATCHLAS_DEVICE T operator()(int row, int lane_col, int col) const {
        return gpu::load(data + (row * row_step + lane_col + col / Factor::width * strip_step) + col % Factor::width);
      }
    };

    BATCHLAS_DEVICE Source source(int col) const {
      if (copies()) return {&lower_(0, col), Factor::width, lower_.rows * Factor::width};
      return {Item<T>::of(call_.a, block_.index()).from(0, col).data, static_cast<int>(call_.a.inc), Factor::width};
    }

    BATCHLAS_DEVICE void copy_in() const {
      const int first = lane_.warp * Tile::rows;
      BATCHLAS_ROLLED
      for (int col = 0; col < progress_.cols; col += width) {
        Tile tile;
        tile.load(lane_, Item<T>::of(call_.a, block_.index()).from(first, col), progress_.rows - first,
                  progress_.cols - col);
        const Factor to{&lower_(first + lane_.row, col) + lane_.col(), lower_.rows};
        tile.each([&](int i, int j, Pair<T> pair) {
          if (i * block_side < progress_.rows - first - lane_.row && col + j * block_side < upper_.rows)
            to.at(i * block_side, j * block_side) = pair;
        });
      }
    }

    BATCHLAS_DEVICE void factor_panel() {
      const int done = progress_.done;
      const int teams = (progress_.rows - done + 31) / 32;
      T x[1][width] = {};
      int position[1] = {done + block_.thread() < progress_.rows ? block_.thread() : -1};
      const int own = row_at(done + block_.thread());
      if (lane_.warp < teams) update_panel(x[0]);
      Panel::run(block_, progress_, x, position, lane_.warp, teams);
      if (position[0] < 0) return;
      shared_.order[done + position[0]] = static_cast<int16_t>(own);
      const Strips<T, 1> diagonal{shared_.diagonal, width};
      const Factor row{&lower_(own, done), lower_.rows};
      BATCHLAS_UNROLL
      for (int j = 0; j < width; j += Chunk<T>::size) {
        Chunk<T> chunk;
        BATCHLAS_UNROLL
        for (int e = 0; e < Chunk<T>::size; ++e) chunk[e] = x[0][j + e];
        if (done + j < upper_.rows) *reinterpret_cast<Chunk<T>*>(&row(0, j)) = chunk;
        if (position[0] < width) *reinterpret_cast<Chunk<T>*>(&diagonal(position[0], j)) = chunk;
      }
    }

    /// Gives this thread's row of the panel, less its product.
    BATCHLAS_DEVICE void update_panel(T (&x)[width]) const {
      const int done = progress_.done;
      const int cols = progress_.cols - done;
      int rows[4];
      BATCHLAS_UNROLL
      for (int i = 0; i < 4; ++i) rows[i] = row_at(done + lane_.warp * Tile::rows + i * block_side + lane_.row);
      const Source a = source(done);
      Tile tile{};
      tile.each_entry(lane_, Tile::rows, cols,
                      [&](T& entry, int row, int col) { entry = a(rows[row / block_side], lane_.col(), col); });
      tile.subtract(
          lane_, done / Factor::width, [&](int i, int k) { return lower_.share(rows[i], k, lane_.pair); },
          [&](int j, int k) { return upper_share(done + j * block_side, k); },
          [&, own = row_at(done + block_.thread())](int k) {
            lower_.prefetch(own, k);
            if (lane_.warp == 0) upper_.prefetch(min(done + lane_.team.lane(), upper_.rows - 1), k);
          });

      T* const strip = block_.template shared<T>(sizeof(Shared)) + lane_.warp * Tile::rows * turning_ld;
      BATCHLAS_UNROLL
      for (int j = 0; j < Across; ++j) {
        BATCHLAS_UNROLL
        for (int i = 0; i < 4; ++i)
          *reinterpret_cast<Pair<T>*>(strip + (i * block_side + lane_.row) * turning_ld + lane_.col()) = tile.x[i][j];
        lane_.team.sync();
        BATCHLAS_UNROLL
        for (int k = 0; k < block_side; k += Chunk<T>::size) {
          const auto chunk = *reinterpret_cast<const Chunk<T>*>(strip + lane_.team.lane() * turning_ld + k);
          BATCHLAS_UNROLL
          for (int e = 0; e < Chunk<T>::size; ++e)
            x[j * block_side + k + e] = choose(done + j * block_side < upper_.rows, chunk[e], T{});
        }
        lane_.team.sync();
      }
    }

    /// Finds the panel's rows of U in the columns from `first` on. The tile is their transpose.
    BATCHLAS_DEVICE void solve_upper(int first) const {
      const int done = progress_.done;
      const int col = first + lane_.row;
      const Source a = source(first);
      Tile tile;
      tile.each([&](int i, int j, Pair<T>& pair) {
        BATCHLAS_UNROLL
        for (int e = 0; e < 2; ++e) {
          const int row = row_at(done + j * block_side + lane_.col() + e);
          pair.x[e] = i * block_side < progress_.cols - col ? a(row, lane_.row, i * block_side) : T{};
        }
      });
      int rows[Across];
      BATCHLAS_UNROLL
      for (int j = 0; j < Across; ++j) rows[j] = row_at(done + j * block_side + lane_.row);
      tile.subtract(
          lane_, done / Factor::width, [&](int i, int k) { return upper_share(first + i * block_side, k); },
          [&](int j, int k) { return lower_.share(rows[j], k, lane_.pair); },
          [&, own = row_at(done + lane_.team.lane())](int k) {
            upper_.prefetch(min(first + lane_.team.lane(), upper_.rows - 1), k);
            if (lane_.warp == 0) lower_.prefetch(own, k);
          });

      const int count = min(progress_.steps - done, width);
      bool unbounded = false;
      BATCHLAS_ROLLED
      for (int start = 0; start < count; start += block_side) {
        const Strips<T, 1> diagonal{shared_.diagonal + start * width, width};
        const auto entries = [&](int row, int at) { return diagonal.at(min(start + row, count - 1), at); };
        tile.solve_first(lane_, entries, [](T value, int /*parity*/) { return value; });
        const Factor copy{&upper_(col, done + start + lane_.col()), upper_.rows};
        const Item<T> u = out().transposed().from(col, done + start + lane_.col());
        BATCHLAS_UNROLL
        for (int i = 0; i < 4; ++i) {
          if (first + i * block_side < upper_.rows) copy.at(i * block_side, 0) = tile.x[i][0];
        }
        tile.each_entry(lane_, progress_.cols - first, count - start, [&](T entry, int row, int at) {
          if (at >= block_side) return;
          u.put(row, at, entry);
          unbounded |= !is_bounded(entry);
        });
        tile.advance(lane_, (count - 1 - start) / block_side,
                     [&](int j) { return entries(j * block_side + lane_.row, lane_.col()); });
      }
      if (done + count == progress_.rows && lane_.team.any_in_subgroup(unbounded) && lane_.team.lane() == 0)
        shared_.unbounded[lane_.warp] = true;
    }

    /// This lane's share of U in a block of columns, which may lie beyond the last.
    BATCHLAS_DEVICE auto upper_share(int col, int strip) const {
      return upper_.share(min(col, upper_.rows - block_side) + lane_.row, strip, lane_.pair);
    }

    /// Writes a tile of the finished rows, from position `first` up to `end`, at column `col`.
    BATCHLAS_DEVICE void write_rows(int first, int end, int col) const {
      Tile tile{};
      tile.each([&](int i, int j, Pair<T>& pair) {
        const Factor row{&lower_(row_at(first + i * block_side + lane_.row), col) + lane_.col(), lower_.rows};
        if (first + i * block_side < end && col + j * block_side < upper_.rows) pair = row.at(0, j * block_side);
      });
      tile.store(lane_, out().from(first, col), end - first, progress_.cols - col);
    }

    gpu::Block block_;
    const Getrf& call_;
    Progress progress_;
    Shared& shared_;
    BlockLane lane_;
    Factor lower_;
    Factor upper_;
  };
};

}  // namespace

Refusal getrf_resident(const gpu::Stream& stream, const Getrf& call, const select::Knobs& /*knobs*/,
                       select::Scratch& scratch) {
  return gpu::with_scalar(
      call.dtype(), [&]<class T>(T) { return Kernel < T, is_complex_v<T> ? 2 : 4 > ::launch(stream, call, scratch); });
}

}  // namespace batchlas::ops
