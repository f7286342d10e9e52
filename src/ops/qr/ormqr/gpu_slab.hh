// A slab of a matrix, as wide as a panel and of its whole height, in the registers of a band. Its squares are dealt to
// the warps in turn. Panels stream past it from the cache, so global memory is read and written once. A warp copies
// only the squares of V that are level with its own, each while the one before is in use.
#pragma once

#include "ops/blas/gemm/call.hh"
#include "ops/qr/ormqr/gpu_band.hh"

namespace batchlas::ops::panels {

/// A power of two brings each column to a moderate size.
template <class T>
class Slab {
 public:
  using R = RealOf<T>;
  /// The squares of a warp, which take at most 128 registers.
  static constexpr int slots = sizeof(Square<T>) > 4096 ? 2 : 4;

  /// A band for `rows` rows, whose warps each hold at most 1 / `spread` of what they can, if the device allows.
  static Refusal plan(const gpu::Stream& stream, int64_t rows, int spread, BandShape& shape) {
    if (stream.limits.width != 32) return "it needs subgroups of 32 threads";
    const int64_t height = parts_of(rows > 0 ? rows : 1, width<T>);
    const int64_t wanted = parts_of(height, parts_of(slots, spread));
    const auto fits = [&](int warps) {
      return 32 * warps <= stream.limits.threads &&
             Band<T>::shared_bytes({warps, 2, slots}) <= stream.limits.shared_bytes;
    };
    int warps = 1;
    while (warps < wanted && warps < BandShape::most_warps && fits(2 * warps)) warps *= 2;
    const int64_t most = wanted > warps ? gpu::largest_cluster(stream) : 1;
    const auto count = static_cast<int>(least(parts_of(wanted, warps), most));
    if (height > int64_t{slots} * warps * count) return "the columns do not fit in the registers of a cluster";
    shape = {warps, count, static_cast<int>(parts_of(height, int64_t{warps} * count))};
    return nullptr;
  }

  /// The square at level `top` goes to the first slot of the first warp.
  BATCHLAS_DEVICE Slab(Band<T>& band, int rows, int cols, int top) : band(band), rows_(rows), cols_(cols) {
    const int levels = band.size() * band.shape.slots;
    BATCHLAS_UNROLL
    for (int s = 0; s < slots; ++s) {
      int level = top + s * band.size() + band.index();
      if (level >= levels) level -= levels;
      level_[s] = s < band.shape.slots && level * width<T> < rows ? level : -1;
    }
  }

  /// Calls `visit(tile, slot, level)` for this warp's squares from level `first` down.
  template <class Visit>
  BATCHLAS_DEVICE void each_square(int first, const Visit& visit) {
    BATCHLAS_UNROLL
    for (int s = 0; s < slots; ++s) {
      if (level_[s] >= first) visit(x[s], s, level_[s]);
    }
  }

  /// Takes the columns of `a`. One that is not finite becomes NaN throughout.
  BATCHLAS_DEVICE void load(Item<T> a) {
    band.begin_phase();
    each_square(0, [&](Tile<T>& tile, int, int level) {
      with_corner(a.transposed().from(0, level * width<T>), cols_, rows_ - level * width<T>,
                  [&](Item<T> corner, int cols, int rows) { tile.load(band.lane, corner, cols, rows); });
    });
    Magnitude<R> sizes[blocks<T>];
    each_entry([&](T entry, int i) { sizes[i].see(entry); });
    T parts[blocks<T>];
    BATCHLAS_UNROLL
    for (int i = 0; i < blocks<T>; ++i)
      parts[i] = make<T>(sizes[i].finite() ? sizes[i].largest : Constants<R>::infinity);
    const auto larger = [](T y, T z) { return make<T>(max(real(y), real(z))); };
    T no_news{};
    const R largest = real(band.reduce(parts, larger, no_news));
    band.block.sync();
    const bool moderate = largest == 0 || (largest > R(0x1p-10) && largest < R(0x1p10));
    if (!band.lane.team.any_in_subgroup(!moderate)) return;
    const UnitScale<R> scale(moderate ? 1 : largest);
    unit = scale.inverse;
    R factors[blocks<T>];
    of_own_columns(scale.factor + largest * 0, factors);
    each_entry([&](T& entry, int i) { entry = entry * factors[i]; });
  }

  /// Takes the columns of the identity from `diagonal` times the width on.
  BATCHLAS_DEVICE void load_identity(int diagonal) {
    each_square(0, [&](Tile<T>& tile, int, int level) {
      tile.each([&](int i, int j, Pair<T>& pair) {
        const int gap = level == diagonal && i == j ? band.lane.row - band.lane.col() : -1;
        pair = {{make<T>(gap == 0 ? 1 : 0), make<T>(gap == 1 ? 1 : 0)}};
      });
    });
  }

  /// Gives each lane the values of the columns that it has parts of, from those of each lane's `band.column()`.
  template <class Value>
  BATCHLAS_DEVICE void of_own_columns(Value value, Value (&values)[blocks<T>]) const {
    BATCHLAS_UNROLL
    for (int i = 0; i < blocks<T>; ++i) values[i] = band.of_column(i, band.lane.row, value);
  }

  /// Undoes the scaling of the squares above level `end`.
  BATCHLAS_DEVICE void unscale(int end) {
    if (!band.lane.team.any_in_subgroup(unit != 1)) return;
    R units[blocks<T>];
    of_own_columns(unit, units);
    each_square(0, [&](Tile<T>& tile, int, int level) {
      if (level >= end) return;
      tile.each([&](int i, int, Pair<T>& pair) { pair = {{pair.x[0] * units[i], pair.x[1] * units[i]}}; });
    });
  }

  BATCHLAS_DEVICE void store(Item<T> a) {
    band.begin_phase();
    each_square(0, [&](Tile<T>& tile, int, int level) {
      with_corner(a.transposed().from(0, level * width<T>), cols_, rows_ - level * width<T>,
                  [&](Item<T> corner, int cols, int rows) { tile.store(band.lane, corner, cols, rows); });
    });
  }

  /// Applies `count` panels, of which `panel_of(turn)` gives the numbers. `await(turn)` waits until that panel is in
  /// scratch, and returns how many are.
  template <class Order, class Await>
  BATCHLAS_DEVICE void reflect(const Panels<T>& panels, int count, const Order& panel_of, const Await& await) {
    band.begin_phase();
    int ready = 0;
    BATCHLAS_ROLLED
    for (int turn = 0; turn < count; ++turn) {
      const int panel = panel_of(turn);
      if (turn >= ready) {
        ready = min(await(turn), count);
        fetch_triangle(panels, panel);
        BATCHLAS_UNROLL
        for (int s = 0; s < slots; ++s) fetch(panels, panel, s);
      }
      if (turn + 2 < ready && band.index() == 0 && band.block.thread() == 0)
        panels.prefetch(band.block, panel_of(turn + 2));
      Tile<T> sums{};
      project<0>(sums, panel);
      band.part(band.lane.warp).put(band.lane, sums);
      band.block.sync();
      weigh();
      band.block.sync();
      const bool more = turn + 1 < ready;
      if (more) fetch_triangle(panels, panel_of(turn + 1));
      const Square<T>& weights = band.shape.blocks > 1 ? band.sum_of_blocks() : band.part(0);
      Factor<T> factors[Factor<T>::steps];
      BATCHLAS_UNROLL
      for (int step = 0; step < Factor<T>::steps; ++step)
        factors[step] = {band.lane, step, [&](int i, int k) { return weights.across(band.lane, i, k); }};
      band.block.sync();
      BATCHLAS_UNROLL
      for (int s = 0; s < slots; ++s) {
        if (level_[s] >= panel) {
          BATCHLAS_UNROLL
          for (const Factor<T>& factor : factors)
            factor.subtract(band.lane, x[s], [&](int j, int k) { return band.slot(s).across(band.lane, j, k); });
        }
        band.lane.team.sync();
        if (more) fetch(panels, panel_of(turn + 1), s);
      }
    }
  }

  Band<T>& band;
  Tile<T> x[slots];
  R unit = 1;  ///< What undoes the scaling of `band.column()`.

 private:
  template <class Visit>
  BATCHLAS_DEVICE void each_entry(const Visit& visit) {
    each_square(0, [&](Tile<T>& tile, int, int) {
      tile.each([&](int i, int, Pair<T>& pair) {
        visit(pair.x[0], i);
        visit(pair.x[1], i);
      });
    });
  }

  BATCHLAS_DEVICE void fetch_triangle(const Panels<T>& panels, int panel) const {
    Square<T>& from = *gpu::as_base(&panels.triangle(panel));
    BATCHLAS_UNROLL_BY(2)
    for (int at = band.block.thread(); at < Square<T>::chunks; at += 32 * band.shape.warps)
      band.block.template start_copy<16>(&band.common().chunk(at), &from.chunk(at));
  }

  /// Each slot is one group of copies, even an empty one, so that the waits can count them.
  BATCHLAS_DEVICE void fetch(const Panels<T>& panels, int panel, int s) const {
    if (level_[s] >= panel) band.slot(s).start_copy(band.block, panels.vectors(panel, level_[s]));
    band.block.close_copies();
  }

  /// Subtracts Vᴴ C, over this warp's squares from slot `First` on.
  template <int First>
  BATCHLAS_DEVICE void project(Tile<T>& sums, int panel) const {
    band.block.template await_copies<slots - 1 - First>();
    band.lane.team.sync();
    if (level_[First] >= panel) {
      subtract_all<T>(
          band.lane, sums, [&](int i, int k) { return band.slot(First).along(band.lane, i, k).conjugated(); },
          [&](int j, int k) { return x[First].x[j][k]; });
    }
    if constexpr (First + 1 < slots) project<First + 1>(sums, panel);
  }

  /// Sets the first part to −M times the sum of the block's parts. Each warp takes some of its columns of blocks.
  BATCHLAS_DEVICE void weigh() const {
    const BlockLane lane = band.lane;
    BATCHLAS_ROLLED
    for (int j = band.lane.warp; j < blocks<T>; j += band.shape.warps) {
      Pair<T> sums[blocks<T>];
      BATCHLAS_UNROLL
      for (int k = 0; k < blocks<T>; ++k) sums[k] = band.part(0).across(lane, j, k);
      BATCHLAS_UNROLL_BY(2)
      for (int warp = 1; warp < band.shape.warps; ++warp) {
        BATCHLAS_UNROLL
        for (int k = 0; k < blocks<T>; ++k) {
          const Pair<T> term = band.part(warp).across(lane, j, k);
          sums[k] = {{sums[k].x[0] + term.x[0], sums[k].x[1] + term.x[1]}};
        }
      }
      Tile<T, 1> weights{};
      subtract_all<T>(
          lane, weights, [&](int i, int k) { return band.common().across(lane, i, k); },
          [&](int, int k) { return sums[k]; });
      lane.team.sync();
      weights.each([&](int i, int, Pair<T> pair) { band.part(0).along(lane, i, j) = pair; });
    }
  }

  int level_[slots];  ///< Of each slot's square, from the top; −1 if it has none.
  int rows_;
  int cols_;
};

/// The even parts in which a batch is launched, so that its scratch stays within the limit on the workspace.
class Parts {
 public:
  /// An item takes `bytes` of scratch and at most `blocks` blocks.
  Parts(int64_t batch, int64_t bytes, int64_t allowed_bytes, int64_t blocks) : batch_(batch) {
    const int64_t affordable = least((allowed_bytes + spare_bytes) / (bytes + 1), (1 << 30) / blocks);
    items = batch > 0 ? parts_of(batch, parts_of(batch, affordable > 0 ? affordable : 1)) : 1;
  }

  /// Calls `launch(first, count)` for each part, or for one if the stream only probes.
  template <class Launch>
  Refusal each(const gpu::Stream& stream, const Launch& launch) const {
    for (int64_t first = 0; first < (stream.probe ? 1 : batch_); first += items) {
      if (const Refusal refusal = launch(first, least(batch_ - first, items))) return refusal;
    }
    return nullptr;
  }

  static constexpr int64_t spare_bytes = 1 << 18;
  int64_t items;

 private:
  int64_t batch_;
};

}  // namespace batchlas::ops::panels
