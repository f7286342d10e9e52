// A slab of a matrix, as wide as a panel and of its whole height, in the registers of a band. Its squares are dealt to
// the warps in turn. Panels stream past it from the cache, so global memory is read and written once. A warp copies
// only the squares of V that are level with its own, each while the one before is in use.
#pragma once

#include "ops/blas/gemm/call.hh"
#include "ops/qr/ormqr/gpu_band.hh"

namespace batchlas::ops::panels {

/// Each column is scaled by a power of two.
template <class T>
class Slab {
 public:
  using R = RealOf<T>;
  /// As many squares as 128 registers hold.
  static constexpr int slots = 128 * 32 * 4 / sizeof(Square<T>);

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
    each_square(0, [&](Tile<T>& tile, int, int level) {
      tile.load(band.lane, a.transposed().from(0, level * width<T>), cols_, rows_ - level * width<T>);
    });
    Magnitude<R> sizes[blocks<T>];
    each_entry([&](T entry, int i) { sizes[i].see(entry); });
    T parts[blocks<T>];
    BATCHLAS_UNROLL
    for (int i = 0; i < blocks<T>; ++i)
      parts[i] = make<T>(sizes[i].finite() ? sizes[i].largest : Constants<R>::infinity);
    const R largest = real(band.template reduce<false>(parts, [](T y, T z) { return make<T>(max(real(y), real(z))); }));
    const UnitScale<R> scale(largest);
    unit = scale.inverse;
    R factors[blocks<T>];
    of_own_columns(scale.factor + largest * 0, factors);
    each_entry([&](T& entry, int i) { entry = entry * factors[i]; });
    band.block.sync();
  }

  /// Takes the columns of the identity from `level` times the width on.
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
    R units[blocks<T>];
    of_own_columns(unit, units);
    each_square(0, [&](Tile<T>& tile, int, int level) {
      if (level >= end) return;
      tile.each([&](int i, int, Pair<T>& pair) { pair = {{pair.x[0] * units[i], pair.x[1] * units[i]}}; });
    });
  }

  BATCHLAS_DEVICE void store(Item<T> a) {
    each_square(0, [&](Tile<T>& tile, int, int level) {
      tile.store(band.lane, a.transposed().from(0, level * width<T>), cols_, rows_ - level * width<T>);
    });
  }

  /// Applies `count` panels, of which `panel_of(turn)` gives the numbers. `await(turn)` waits until that panel is in
  /// scratch, and returns how many are.
  template <class Order, class Await>
  BATCHLAS_DEVICE void reflect(const Panels<T>& panels, int count, const Order& panel_of, const Await& await) {
    int ready = 0;
    BATCHLAS_ROLLED
    for (int turn = 0; turn < count; ++turn) {
      const int panel = panel_of(turn);
      if (turn >= ready) {
        ready = min(await(turn), count);
        band.spare().start_copy(band.block, panels.triangle(panel));
        BATCHLAS_UNROLL
        for (int s = 0; s < slots; ++s) fetch(panels, panel, s);
      }
      Tile<T> weights{};
      project<0>(weights, panel);
      weigh(weights);
      weights = band.sum(weights).get(band.lane);
      Factor<T> factors[Factor<T>::steps];
      BATCHLAS_UNROLL
      for (int step = 0; step < Factor<T>::steps; ++step) factors[step] = {band.lane, weights, step};
      const bool more = turn + 1 < ready;
      band.lane.team.sync();
      if (more) band.spare().start_copy(band.block, panels.triangle(panel_of(turn + 1)));
      BATCHLAS_UNROLL
      for (int s = 0; s < slots; ++s) {
        if (level_[s] >= panel) {
          BATCHLAS_UNROLL
          for (const Factor<T>& factor : factors)
            factor.subtract(band.lane, x[s], 0, [&](int j, int k) { return band.slot(s).across(band.lane, j, k); });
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

  /// Each slot is one group of copies, even an empty one, so that the waits can count them.
  BATCHLAS_DEVICE void fetch(const Panels<T>& panels, int panel, int s) const {
    if (level_[s] >= panel) band.slot(s).start_copy(band.block, panels.vectors(panel, level_[s]));
    band.block.close_copies();
  }

  /// Subtracts the transpose of Vᴴ C, over this warp's squares from slot `First` on.
  template <int First>
  BATCHLAS_DEVICE void project(Tile<T>& sums, int panel) const {
    band.block.template await_copies<slots - 1 - First>();
    band.lane.team.sync();
    if (level_[First] >= panel) {
      BATCHLAS_UNROLL
      for (int step = 0; step < Factor<T>::steps; ++step) {
        Factor<T>(band.lane, x[First], step).subtract(band.lane, sums, 0, [&](int j, int k) {
          return band.slot(First).along(band.lane, j, k).conjugated();
        });
      }
    }
    if constexpr (First + 1 < slots) project<First + 1>(sums, panel);
  }

  /// Multiplies by −Mᵀ in place. Each warp does so with its own part of the sum, which saves a barrier.
  BATCHLAS_DEVICE void weigh(Tile<T>& sums) const {
    BATCHLAS_UNROLL
    for (int step = Factor<T>::steps - 1; step >= 0; --step) {
      const Factor<T> factor(band.lane, sums, step);
      sums.each([&](int, int j, Pair<T>& pair) {
        if (j / Factor<T>::depth == step) pair = {};
      });
      factor.subtract(band.lane, sums, step * Factor<T>::depth,
                      [&](int j, int k) { return band.spare().along(band.lane, j, k); });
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
