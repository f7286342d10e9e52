// Left-looking Householder QR in one launch. Each slab of an item is a task: a band takes it into registers, applies
// the panels of the slabs before it as they appear in scratch, factorises it, and adds its own panel. So the slabs of
// one item overlap, and only the last panel that each applies waits for a factorisation. The slabs of any further
// sides come last, and only apply the panels.
#include "batchlas/device/detail/reflector.hh"
#include "batchlas/gpu/together.hh"
#include "ops/qr/geqrf/call.hh"
#include "ops/qr/ormqr/gpu_slab.hh"

namespace batchlas::ops {
namespace {

using namespace panels;

/// Factorises a slab from level `top` down, whose first square is in the first slot of the first warp. A reflector's
/// column is not normalised until the end, so its norm, its dot products and its line of the Gram matrix are one sum
/// over the band.
template <class T>
class Factorisation {
 public:
  using R = RealOf<T>;

  BATCHLAS_DEVICE Factorisation(Slab<T>& slab, int top, int steps) : slab_(slab), band_(slab.band), top_(top) {
    band_.begin_phase();
    slab.each_square(top, [&](Tile<T>&, int slot, int) { slots_ = slot + 1; });
    Tile<T> zeros{};
    gram().put(band_.lane, zeros);
    band_.lane.team.sync();
    BATCHLAS_UNROLL
    for (int i = 0; i < blocks<T>; ++i) {
      BATCHLAS_ROLLED
      for (int k = 0; k < min(steps - i * block_side, block_side); ++k) step(i, k);
    }
  }

  /// Leaves the factors in the slab, and writes its panel if that is `wanted`.
  BATCHLAS_DEVICE void finish(const Panels<T>& panels, bool wanted) {
    T scales[blocks<T>];
    R betas[blocks<T>];
    R units[blocks<T>];
    slab_.of_own_columns(scale_, scales);
    slab_.of_own_columns(beta_, betas);
    slab_.of_own_columns(slab_.unit, units);
    const BlockLane lane = band_.lane;
    slab_.each_square(top_, [&](Tile<T>& tile, int slot, int level) {
      Tile<T> vectors;
      tile.each([&](int i, int j, Pair<T>& pair) {
        Pair<T> v{{pair.x[0] * scales[i], pair.x[1] * scales[i]}};
        BATCHLAS_UNROLL
        for (int e = 0; e < 2; ++e) {
          const int below = slot == 0 && level == top_ ? (j - i) * block_side + lane.col() + e - lane.row : 1;
          pair.x[e] = choose(below > 0, v.x[e], choose(below == 0, make<T>(betas[i]), pair.x[e]) * units[i]);
          v.x[e] = choose(below > 0, v.x[e], make<T>(below == 0 ? 1 : 0));
        }
        vectors.x[i][j] = v;
      });
      if (wanted) panels.vectors(top_, level).put(lane, vectors);
    });
    lane.team.sync();
    const auto tau_of = [&](int line) { return band_.of_column(line / block_side, line % block_side, conj(tau)); };
    if (wanted && band_.index() == 0) find_triangle(lane, gram(), tau_of, panels.triangle(top_));
  }

  T tau{};  ///< Of `band.column()`.

 private:
  BATCHLAS_DEVICE Square<T>& gram() const { return band_.slot(0); }

  /// Calls `visit(tile, slot)` for this warp's squares from the top down.
  template <class Visit>
  BATCHLAS_DEVICE void each_square(const Visit& visit) {
    BATCHLAS_UNROLL
    for (int slot = 0; slot < Slab<T>::slots; ++slot) {
      if (slot >= slots_) break;
      visit(slab_.x[slot], slot);
    }
  }

  /// Reflects the column that is row `k` of the tiles' blocks `first`.
  BATCHLAS_DEVICE void step(int first, int k) {
    const BlockLane lane = band_.lane;
    const bool leads = band_.index() == 0;
    const int own = band_.column();
    Pair<T> column[Slab<T>::slots][blocks<T>];
    Pair<T> dots[blocks<T>] = {};
    T top{};
    each_square([&](Tile<T>& tile, int slot) {
      BATCHLAS_UNROLL
      for (int j = 0; j < blocks<T>; ++j) {
        Pair<T>& v = column[slot][j];
        v = lane.from(k, lane.pair, tile.x[first][j]);
        BATCHLAS_UNROLL
        for (int e = 0; e < 2; ++e) {
          if (slot == 0 && j <= first) v.x[e] = choose(leads && (j < first || lane.col() + e <= k), T{}, v.x[e]);
          BATCHLAS_UNROLL
          for (int i = 0; i < blocks<T>; ++i) dots[i].x[e] = add_product(dots[i].x[e], conj(v.x[e]), tile.x[i][j].x[e]);
        }
      }
      BATCHLAS_UNROLL
      for (int i = 0; i < (slot == 0 ? blocks<T> : 0); ++i) {
        const Pair<T> pair = tile.x[i][first];
        top = choose(own / block_side == i, lane.from(lane.row, k / 2, choose(k % 2 == 0, pair.x[0], pair.x[1])), top);
      }
    });
    T parts[blocks<T>];
    BATCHLAS_UNROLL
    for (int i = 0; i < blocks<T>; ++i) parts[i] = dots[i].x[0] + dots[i].x[1];
    const T dot = band_.reduce(parts, [](T y, T z) { return y + z; }, top);

    const T alpha = band_.of_column(first, k, top);
    const Reflector<T> reflector(alpha, band_.of_column(first, k, real(dot)));
    const T along = add_product(top, conj(reflector.scale), dot);
    const T factor = reflector.scale * conj(reflector.tau) * along;
    T factors[blocks<T>];
    BATCHLAS_UNROLL
    for (int i = first; i < blocks<T>; ++i) factors[i] = band_.of_column(i, lane.row, factor);
    if (own < first * block_side + k && band_.speaks()) gram()(own, first * block_side + k) = -scale_ * along;
    if (own == first * block_side + k) {
      tau = reflector.tau;
      scale_ = reflector.scale;
      beta_ = reflector.beta;
    }
    BATCHLAS_UNROLL
    for (int e = 0; e < 2; ++e) {
      T& head = column[0][first].x[e];
      head = choose(leads && lane.col() + e == k, alpha - make<T>(reflector.beta), head);
    }
    each_square([&](Tile<T>& tile, int slot) {
      tile.each([&](int i, int j, Pair<T>& pair) {
        // A finished column is left alone, and does not subtract 0 times a column that may be NaN.
        if (i < first || (i == first && lane.row <= k)) return;
        BATCHLAS_UNROLL
        for (int e = 0; e < 2; ++e) pair.x[e] = subtract_product(pair.x[e], column[slot][j].x[e], factors[i]);
      });
    });
  }

  Slab<T>& slab_;
  Band<T>& band_;
  int top_;
  int slots_ = 0;
  T scale_{};
  R beta_{};
};

template <class T>
struct Kernel {
  static constexpr int max_threads = 32 * BandShape::most_warps;

  Geqrf call;
  QrSides sides;
  BandShape shape;
  int height;
  int own_slabs;
  int slabs;                ///< With those of the sides.
  int group;                ///< The items whose tasks go slab by slab.
  int64_t squares;          ///< Of each item's panels.
  gpu::Progress* progress;  ///< For each item, the blocks that have added their part of a panel. Then the tasks drawn.
  Square<T>* scratch;

  static Refusal launch(const gpu::Stream& stream, const Geqrf& call, int spread, select::Scratch& scratch) {
    const AnyMatrix& a = call.a;
    BandShape shape{};
    if (const Refusal refusal = Slab<T>::plan(stream, a.rows, spread, shape)) return refusal;
    const QrSides sides = call.sides != nullptr ? *call.sides : QrSides{};
    const AnyMatrix* const operands[] = {&a, &call.out, &sides.c, &sides.out};
    for (const AnyMatrix* const operand : operands) {
      if (!Item<T>::reaches(*operand) || operand->cols > 1 << 24) return "an item spans too many entries";
    }
    const auto height = static_cast<int>(parts_of(a.rows, width<T>));
    const auto own_slabs = static_cast<int>(parts_of(a.cols > 0 ? a.cols : 1, width<T>));
    const int slabs = own_slabs + static_cast<int>(parts_of(sides.out.cols, width<T>));
    const int64_t squares = Panels<T>::size(height, static_cast<int>(least(least(height, own_slabs), slabs - 1)));
    const int64_t counted = slabs > 1 ? sizeof(gpu::Progress) : 0;
    const int64_t each = squares * sizeof(Square<T>) + counted;
    const Parts parts(a.batch, each, 2 * gpu::entries(a) * sizeof(T), int64_t{slabs} * shape.blocks);
    scratch.bytes = parts.items * each + counted;

    // The bands that work on one item at once. More wait for each other, but find more of its panels in the cache.
    constexpr int sharers = sizeof(T) == 4 ? 2 : 1;
    const int bands = stream.limits.multiprocessors * (BandShape::most_warps / shape.warps) / shape.blocks;
    auto* const panels = static_cast<Square<T>*>(scratch.data);
    auto* const progress = stream.probe ? nullptr : reinterpret_cast<gpu::Progress*>(panels + parts.items * squares);
    return parts.each(stream, [&](int64_t first, int64_t count) {
      const Geqrf part{a.items(first, count), call.out.items(first, count), call.tau.items(first, count)};
      const QrSides own_sides{sides.c.items(first, count), sides.out.items(first, count)};
      const int64_t groups = (sharers * count + bands / 4) / (bands + 1);
      const auto group = static_cast<int>(parts_of(count, groups > 0 ? groups : 1));
      const Kernel kernel{part, own_sides, shape, height, own_slabs, slabs, group, squares, progress, panels};
      if (const Refusal refusal = gpu::clear_progress(stream, progress, slabs > 1 ? count + 1 : 0)) return refusal;
      const gpu::Grid grid{count * slabs, 32 * shape.warps, Band<T>::shared_bytes(shape)};
      return gpu::launch_clusters(stream, grid, shape.blocks, kernel);
    });
  }

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    Band<T> band(block, shape);
    const int task = draw(band);
    const int first = task / (group * slabs) * group;
    const int items = min(group, static_cast<int>(call.a.batch) - first);
    const int item = first + (task - first * slabs) % items;
    const int number = (task - first * slabs) / items;
    const auto rows = static_cast<int>(call.a.rows_of(item));
    const bool is_side = number >= own_slabs;
    const AnyMatrix& from = is_side ? sides.c : call.a;
    const int col = (is_side ? number - own_slabs : number) * width<T>;
    const int cols = static_cast<int>(from.cols_of(item)) - col;
    if (rows == 0 || cols <= 0) return;

    const int reflectors = min(rows, static_cast<int>(call.a.cols_of(item)));
    const int steps = is_side ? 0 : min(reflectors - col, width<T>);
    const int top = is_side ? height : number;
    const Panels<T> panels{scratch + item * squares, height};
    Slab<T> slab(band, rows, cols, steps > 0 ? number : 0);
    slab.load(Item<T>::of(from, item).from(0, col));
    slab.reflect(
        panels, min(number, (reflectors + width<T> - 1) / width<T>), [](int turn) { return turn; },
        [&](int panel) { return await_panel(band, item, panel); });
    Factorisation<T> factors(slab, top, steps);
    const bool followed = steps > 0 && (cols > width<T> || slabs > own_slabs);
    factors.finish(panels, followed);
    band.block.sync();
    if (followed && band.block.thread() == 0) progress[item].advance();
    band.begin_phase();
    slab.unscale(top);
    slab.store(Item<T>::of(is_side ? sides.out : call.out, item).from(0, col));
    if (band.index() == 0 && band.speaks() && band.column() < steps)
      gpu::store(gpu::address<T>(call.tau, {col + band.column(), 0, item}), factors.tau);
  }

 private:
  BATCHLAS_DEVICE int draw(const Band<T>& band) const {
    const gpu::Cluster cluster(band.block);
    if (shape.blocks == 1 && slabs == 1) return static_cast<int>(band.block.index());
    const auto sync = [&] { shape.blocks > 1 ? cluster.sync() : band.block.sync(); };
    if (band.index() == 0 && band.block.thread() == 0)
      band.notice() = slabs > 1 ? progress[call.a.batch].draw() : static_cast<uint32_t>(cluster.index());
    sync();
    const uint32_t task = shape.blocks > 1 ? *gpu::Cluster::of(0, &band.notice()) : band.notice();
    sync();
    return static_cast<int>(band.lane.team.broadcast(task, 0));
  }

  BATCHLAS_DEVICE int await_panel(const Band<T>& band, int item, int panel) const {
    // If one thread waited alone, nvcc would guard every later shuffle against a warp that has split.
    if (band.lane.warp == 0) {
      const uint32_t count = progress[item].await((panel + 1) * shape.blocks);
      if (band.block.thread() == 0) band.notice() = count / shape.blocks;
    }
    band.block.sync();
    const uint32_t ready = band.notice();
    band.block.sync();
    return static_cast<int>(band.lane.team.broadcast(ready, 0));
  }
};

}  // namespace

Refusal geqrf_panels(const gpu::Stream& stream, const Geqrf& call, const select::Knobs& knobs,
                     select::Scratch& scratch) {
  return gpu::with_scalar(call.dtype(),
                          [&]<class T>(T) { return Kernel<T>::launch(stream, call, knobs["spread"], scratch); });
}

}  // namespace batchlas::ops
