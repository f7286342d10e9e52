// Right-looking Householder QR of a whole item by one block, in scratch. In a panel, each warp has `Rows` rows and each
// lane one column of them, so a step's dot products need no shuffles and one barrier. The trailing update is on the
// tensor cores.
#include "batchlas/device/detail/reflector.hh"
#include "device/residence.hh"
#include "ops/qr/geqrf/call.hh"
#include "ops/qr/ormqr/gpu_reflections.hh"

namespace batchlas::ops {
namespace {

using namespace reflections;

template <class T, int Down, int Rows>
struct Kernel {
  using Scalar = T;
  using Reflectors = Panel<T, Down>;
  using Matrix = Columns<T, Down>;
  using Tile = typename Matrix::Tile;
  static constexpr int max_threads = 512;
  static constexpr int max_registers = 128;
  static constexpr int chunk = Chunk<T>::size;

  /// What a warp posts in a step. Steps alternate between two, because slower threads may still read the last one's.
  struct Post {
    Run<T, Rows> column;  ///< Its part of the reflector's column, below the diagonal.
    T dots[width];
  };

  /// The warps' posts follow it, and then the panel.
  struct Shared {
    Run<T, Rows> zeros;
    T tops[2][width];  ///< The row of the diagonal.
  };

  Geqrf call;
  Residence<T> residence;

  BATCHLAS_INLINE static int columns_for(int64_t cols) { return static_cast<int>(parts_of(cols, width)) * width; }
  BATCHLAS_INLINE static int panel_offset(int warps) { return sizeof(Shared) + 2 * warps * sizeof(Post); }

  static Refusal launch(const gpu::Stream& stream, const Geqrf& call, select::Scratch& scratch) {
    const AnyMatrix& a = call.a;
    if (a.rows > max_threads / 32 * Rows || a.cols > 8192) return "a block has too few threads for its rows or columns";
    const auto warps = static_cast<int>(parts_of(a.rows > 0 ? a.rows : 1, Rows));
    const ResidentNeeds needs{a.batch, 32 * warps, panel_offset(warps) + Reflectors::shared_bytes(a.rows),
                              Matrix::size(a.rows, columns_for(a.cols))};
    return launch_resident<Kernel>(stream, call, needs, scratch, call.out, a);
  }

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    const BlockLane lane(block);
    for (int row = block.thread(); row < Rows; row += block.threads()) block.shared<Shared>()->zeros[row] = T{};
    residence.each_task(block, [&](int64_t item, T* scratch) { factorise(block, lane, item, scratch); });
  }

 private:
  BATCHLAS_DEVICE void factorise(gpu::Block block, BlockLane lane, int64_t item, T* scratch) const {
    const int warps = block.threads() / 32;
    const Reflectors panel(*block.shared<typename Reflectors::Shared>(panel_offset(warps)), call.a.rows);
    const auto m = static_cast<int>(call.a.rows_of(item));
    const auto n = static_cast<int>(call.a.cols_of(item));
    const Matrix matrix = Matrix::in(scratch, columns_for(n));
    const auto each_tile = [&](int first, int end, const auto& visit) {
      BATCHLAS_ROLLED
      for (int col = first + lane.warp * Tile::rows; col < end; col += warps * Tile::rows) visit(col);
      block.sync();
    };
    each_tile(0, columns_for(n), [&](int col) {
      matrix.from(col).take(lane, m, [&](Tile& tile, int row) {
        tile.load(lane, Item<T>::of(call.a, item).transposed().from(col, row), n - col, m - row);
      });
    });
    for (int done = 0; done < min(m, n); done += width) {
      const int steps = min(min(m, n) - done, width);
      const T tau = factor_panel(block, lane, panel, matrix.from(done, done).entries, m - done, steps);
      if (block.thread() < width) panel.shared.taus[block.thread()] = conj(tau);
      if (block.thread() < steps) gpu::store(gpu::address<T>(call.tau, {done + block.thread(), 0, item}), tau);
      block.sync();
      if (done + width >= n) break;
      panel.find_gram(block, lane, m - done);
      block.sync();
      each_tile(done + width, n, [&](int col) { panel.apply(lane, matrix.from(col, done).entries, m - done); });
    }
    each_tile(0, n, [&](int col) {
      matrix.from(col).give(lane, m, n - col, Item<T>::of(call.out, item).transposed().from(col, 0), col);
    });
  }

  /// Leaves the factors in `a` and the reflectors in the lines of `panel`. Returns this lane's tau. The warp that has
  /// the diagonal moves its rows up at each step, so that the diagonal is always in the same register.
  BATCHLAS_DEVICE static T factor_panel(gpu::Block block, BlockLane lane, const Reflectors& panel, Strips<T> a,
                                        int rows, int steps) {
    Shared& shared = *block.shared<Shared>();
    const int col = lane.team.lane();
    const int first = lane.warp * Rows;
    const int end = Strips<T>::padded(rows) - first;
    const int teams = (rows + Rows - 1) / Rows;
    T x[Rows] = {};
    const Strips<T> own{&a(col, first), a.rows};
    BATCHLAS_UNROLL
    for (int r = 0; r < Rows; r += chunk) {
      const auto entries = r < end ? reinterpret_cast<const Chunk<T>&>(own(0, r)) : Chunk<T>{};
      BATCHLAS_UNROLL
      for (int e = 0; e < chunk; ++e) x[r + e] = entries[e];
    }
    T tau{};
    T scale{};
    BATCHLAS_ROLLED
    for (int k = 0; k < steps; ++k) {
      Post* const posts = block.shared<Post>(sizeof(Shared)) + k % 2 * (block.threads() / 32);
      const int lead = k / Rows;
      const bool leads = lane.warp == lead;
      const bool busy = lane.warp >= lead && lane.warp < teams;
      if (leads) {
        shared.tops[k % 2][col] = x[0];
        x[0] = T{};
      }
      if (busy) post(lane, x, k, posts[lane.warp]);
      block.sync();
      if (lane.warp >= teams) continue;
      T dot{};
      BATCHLAS_UNROLL_BY(4)
      for (int other = lead; other < teams; ++other) dot = dot + posts[other].dots[col];
      const T top = shared.tops[k % 2][col];
      const Reflector<T> reflector(shared.tops[k % 2][k], lane.team.broadcast(real(dot), k));
      const T weight = conj(reflector.tau) * add_product(top, conj(reflector.scale), dot);
      const T factor = choose(col > k, reflector.scale * weight, T{});
      tau = choose(col == k, reflector.tau, tau);
      scale = choose(col == k, reflector.scale, scale);
      // A finished column subtracts zeros, and not 0 times a column that may be NaN.
      const Run<T, Rows>& column = col > k ? posts[lane.warp].column : shared.zeros;
      if (leads) {
        BATCHLAS_UNROLL
        for (int r = 1; r < Rows; ++r) x[r - 1] = subtract_product(x[r], column[r], factor);
        x[Rows - 1] = T{};
        a(col, k) = choose(col < k, top * scale, choose(col == k, make<T>(reflector.beta), top - weight));
        panel.v(col, k) = choose(col < k, top * scale, make<T>(col == k ? 1 : 0));
      } else if (busy) {
        BATCHLAS_UNROLL
        for (int r = 0; r < Rows; ++r) x[r] = subtract_product(x[r], column[r], factor);
      }
    }
    const int moved = max(steps - first, 0);
    if (moved == 0) {
      BATCHLAS_UNROLL
      for (int r = 0; r < Rows; r += chunk) {
        Chunk<T> entries;
        BATCHLAS_UNROLL
        for (int e = 0; e < chunk; ++e) entries[e] = x[r + e] * scale;
        if (r < end)
          reinterpret_cast<Chunk<T>&>(own(0, r)) = reinterpret_cast<Chunk<T>&>(panel.v(col, first + r)) = entries;
      }
    } else if (moved < min(end, Rows)) {
      BATCHLAS_UNROLL
      for (int r = 0; r < Rows; ++r) {
        if (moved + r < min(end, Rows)) own(0, moved + r) = panel.v(col, first + moved + r) = x[r] * scale;
      }
    }
    return tau;
  }

  BATCHLAS_DEVICE static void post(BlockLane lane, const T (&x)[Rows], int k, Post& own) {
    if (lane.team.lane() == k) {
      BATCHLAS_UNROLL
      for (int r = 0; r < Rows; ++r) own.column[r] = x[r];
    }
    lane.team.sync();
    T dots[4] = {};
    BATCHLAS_UNROLL
    for (int r = 0; r < Rows; ++r) dots[r % 4] = add_product(dots[r % 4], conj(own.column[r]), x[r]);
    own.dots[lane.team.lane()] = (dots[0] + dots[1]) + (dots[2] + dots[3]);
  }
};

}  // namespace

Refusal geqrf_resident(const gpu::Stream& stream, const Geqrf& call, const select::Knobs& /*knobs*/,
                       select::Scratch& scratch) {
  return gpu::with_scalar(call.dtype(), [&]<class T>(T) {
    if constexpr (sizeof(T) == 4) {
      if (call.a.rows > 512) return Kernel<T, 4, 64>::launch(stream, call, scratch);
    }
    return Kernel < T, sizeof(T) == 8 && !is_complex_v<T> ? 4 : 2,
           sizeof(T) == 16 ? 16 : 32 > ::launch(stream, call, scratch);
  });
}

}  // namespace batchlas::ops
