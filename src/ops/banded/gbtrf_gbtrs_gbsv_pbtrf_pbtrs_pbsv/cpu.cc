// An item in each SIMD lane, or for a solve with many right-hand sides a column in each.
#include <utility>

#include "ops/banded/gbtrf_gbtrs_gbsv_pbtrf_pbtrs_pbsv/call.hh"
#include "ops/banded/gbtrf_gbtrs_gbsv_pbtrf_pbtrs_pbsv/kernel_pivots.hh"
#include "simd/runs.hh"

namespace batchlas::simd::BATCHLAS_ISA {
namespace {

using ops::Band;
using ops::BandSolve;
using ops::BandSystem;
using ops::Sweep;

/// The packs of a band with these diagonals, as an n x n view.
template <class P>
BATCHLAS_INLINE Tile<P> band_tile(P* data, int64_t below, int64_t above) {
  return {data + above, 1, below + above};
}

/// Moves the entries of a band in the direction in which they lie: by diagonals, by columns or by rows.
template <Direction Way, class P>
[[gnu::noinline]] void move_band(Band band, Group group, Tile<P> tile) {
  if (band.a.ld == 1 && band.a.inc != 1) {
    band = band.transposed();
    tile = tile.transposed();
  }
  const int64_t n = band.a.rows;
  const Tile<P> stored{tile.data, tile.inc, tile.inc + tile.ld};
  // The entries from (i, j) down, and those that follow them along their diagonals.
  const auto move = [&](int64_t i, int64_t j, int64_t rows, int64_t cols) {
    AnyMatrix part = band.a.block(i, j, rows, cols);
    part.ld += part.inc;
    move_strided<Way>(part, group, Tile<P>{&tile(i, j), stored.inc, stored.ld}, Part::Whole);
  };
  if (band.a.inc != 1 || band.diagonals() == 1) {
    for (int64_t d = -band.above; d <= band.below; ++d)
      move(max<int64_t>(d, 0), max<int64_t>(-d, 0), 1, n - max(d, -d));
    return;
  }
  for (int64_t j = 0; j < n;) {
    const int64_t top = max<int64_t>(j - band.above, 0);
    const int64_t cols = j == band.above ? max<int64_t>(n - band.below - j, 1) : 1;
    move(top, j, min(j + band.below + 1, n) - top, cols);
    j += cols;
  }
}

/// Each lane of `winners[k]` gets the distance from row k to the one that it was exchanged with.
template <class P>
[[gnu::noinline]] FirstFailure<RealOf<P>> factorise_lu(const BandSystem& call, Tile<P> a, RealOf<P>* winners) {
  using R = RealOf<P>;
  const int64_t n = call.order();
  const int64_t fill = call.fill();
  const R infinity(Constants<R>::infinity);
  FirstFailure<R> status;
  for (int64_t k = 0; k < n; ++k) {
    const auto reach = static_cast<int>(min(call.a.below, n - 1 - k));
    P* const column = &a(k, k);
    R largest = min(size1(column[0]), infinity);
    R winner(0);
    R place(0);
    for (int i = 1; i <= reach; ++i) {
      const R size = min(size1(column[i]), infinity);
      place = place + R(1);
      winner = select(size > largest, place, winner);
      largest = max(size, largest);
    }
    winners[k] = winner;
    status.check((largest > R(0)) & (largest < infinity));
    const auto exchange = [&](P* entries, const auto& change) __attribute__((always_inline)) {
      const P top = entries[0];
      P chosen = top;
      R row(0);
      for (int i = 1; i <= reach; ++i) chosen = choose((row = row + R(1)) == winner, entries[i], chosen);
      entries[0] = chosen;
      const auto finish = change(chosen);
      row = R(0);
      for (int i = 1; i <= reach; ++i) entries[i] = finish(choose((row = row + R(1)) == winner, top, entries[i]), i);
    };
    exchange(column, [&](P pivot) {
      return [divisor = Divisor<P>(choose(largest > R(0), pivot, make<P>(R(1))))](P entry, int /*i*/) {
        return divisor.divide(entry);
      };
    });
    for (int64_t j = 1; j <= min(fill, n - 1 - k); ++j) {
      exchange(column + j * a.ld,
               [&](P top) { return [=](P entry, int i) { return subtract_product(entry, column[i], top); }; });
    }
  }
  return status;
}

/// It looks left, so that each entry is summed in a register.
template <class P>
[[gnu::noinline]] FirstFailure<RealOf<P>> factorise_cholesky(const BandSystem& call, Tile<P> a) {
  FirstFailure<RealOf<P>> status;
  const int64_t below = call.a.below;
  for (int64_t k = 0, start = 0; k < call.order(); ++k) {
    if (call.block > 0 && k - start == 2 * call.block) start += call.block;
    const int64_t end = call.block > 0 ? call.end_of(k) : min(k + below + 1, call.order());
    const int64_t first = max(k - below, start);
    const int64_t own = call.block > 0 && k - start >= call.block ? start + call.block : start;
    RealOf<P> square = real(a(k, k));
    for (int64_t j = first; j < k; ++j) square = square - norm(a(k, j));
    const ops::PositivePivot<RealOf<P>> pivot(square);
    status.check(pivot.is_sound());
    a(k, k) = make<P>(pivot.root);
    for (int64_t i = k + 1; i < end; ++i) {
      P sum = a(i, k);
      for (int64_t j = max(i - below, call.block > 0 && i >= own + call.block ? own : first); j < k; ++j)
        sum = subtract_product(sum, a(i, j), conj(a(k, j)));
      a(i, k) = sum * pivot.inverse;
    }
  }
  return status;
}

/// `entry(i, j)` is a pack of the triangle, and `exchange(k, reach)` makes the exchange of step k.
template <class P, class Entry, class Exchange>
BATCHLAS_INLINE void substitute(const Sweep& sweep, int64_t n, P* x, const Entry& entry, const Exchange& exchange) {
  const int64_t width = sweep.width();
  const auto at = [&](int64_t i, int64_t j) { return conj_if(sweep.conjugated, entry(i, j)); };
  const int64_t sign = sweep.forward ? 1 : -1;
  for (int64_t step = 0; step < n; ++step) {
    const int64_t k = sweep.forward ? step : n - 1 - step;
    if (sweep.pivoted && !sweep.forward) {
      P sum = x[k];
      for (int64_t c = min(width, step); c > 0; --c) sum = subtract_product(sum, at(k, k + c), x[k + c]);
      x[k] = sum;
      exchange(k, min(width, step));
      continue;
    }
    const int64_t reach = min(width, n - 1 - step);
    sweep.pivoted ? exchange(k, reach) : void(x[k] = ops::finite_divisor(at(k, k)).divide(x[k]));
    const P known = x[k];
    for (int64_t c = 1, i = k + sign; c <= reach; ++c, i += sign) x[i] = subtract_product(x[i], at(i, k), known);
  }
}

/// Solves for each column in turn. A winner that is NaN stands for a pivot out of range.
template <class P>
[[gnu::noinline, gnu::flatten]] void solve_group(const BandSolve& call, Group group, const Tile<P> (&triangles)[2],
                                                 const RealOf<P>* winners, MaskOf<P> failed, P* scratch) {
  using R = RealOf<P>;
  const int64_t n = call.order();
  // Several columns move at once, as rows may lie along memory.
  const int64_t most = min<int64_t>(call.x.cols, width_of<P>);
  const Tile<P> tile{scratch, 1, n};
  const Tile<P> kept = tile.from(0, most);
  for (int64_t first = 0; first < call.x.cols; first += most) {
    const int64_t cols = min(most, call.x.cols - first);
    const AnyMatrix results = call.x.block(0, first, n, cols);
    move_strided<Direction::Load>(call.b.block(0, first, n, cols), group, tile, Part::Whole);
    for (int64_t col = 0; col < cols; ++col) {
      P* const x = &tile(0, col);
      for (int64_t i = 0; any(failed) && i < n; ++i) kept(i, 0) = call.keeps_failed ? x[i] : not_a_number<P>();
      const auto exchange = [&](int64_t k, int64_t reach) {
        const P top = x[k];
        P chosen = choose(winners[k] == R(0), top, not_a_number<P>());
        R row(0);
        for (int64_t i = k + 1; i <= k + reach; ++i) {
          const auto wins = (row = row + R(1)) == winners[k];
          chosen = choose(wins, x[i], chosen);
          x[i] = choose(wins, top, x[i]);
        }
        x[k] = chosen;
      };
      _Pragma("GCC unroll 1") for (int index = 0; index < 2; ++index)
          substitute(call.sweeps[index], n, x, Tile<P>(triangles[index]), exchange);
      for (int64_t i = 0; any(failed) && i < n; ++i) x[i] = choose(failed, kept(i, 0), x[i]);
    }
    move_strided<Direction::Store>(results, group, tile, Part::Whole);
  }
}

template <class P>
int64_t side_packs(const AnyMatrix& x) {
  return x.rows * (min<int64_t>(x.cols, width_of<P>) + 1);
}

/// The storage of a band, as far as a `Lookahead` needs it.
BATCHLAS_INLINE AnyMatrix storage_of(const Band& band) {
  return band.a.block(-band.above, 0, band.diagonals(), band.a.cols);
}

template <class P>
void system_in_lanes(const BandSystem& call) {
  using R = RealOf<P>;
  const int64_t n = call.order();
  const int64_t fill = call.fill();
  const int64_t entries = n * (call.a.below + fill + 1);
  const int64_t cycles = entries * (call.a.below + 2 * call.x.cols + 8);
  Lookahead ahead(width_of<P>, n * (call.a.diagonals() + 2 * call.x.cols));
  ahead.add(storage_of(call.a)).add(call.b);
  for_each_group<P>(call.batch(), cycles, entries + n + side_packs<P>(call.x), ahead, [&](Group group, P* scratch) {
    const Tile<P> a = band_tile(scratch, call.a.below, fill);
    R* const winners = reinterpret_cast<R*>(scratch + entries);
    for (int64_t j = 0; j < n; ++j) {
      for (int64_t i = j - fill; i < j - call.a.above; ++i) a(i, j) = P{};
    }
    move_band<Direction::Load>(call.a, group, a);
    const FirstFailure<R> status = call.definite ? factorise_cholesky(call, a) : factorise_lu(call, a, winners);
    report(call.info, group, status.info());
    if (call.factors.a.given()) move_band<Direction::Store>(call.factors, group, a);
    for (int lane = 0; call.pivots != nullptr && lane < group.count; ++lane) {
      int32_t* const pivots = call.pivots + (group.first + lane) * n;
      for (int k = 0; k < n; ++k) pivots[k] = k + 1 + static_cast<int32_t>(winners[k].lanes[lane]);
    }
    const Tile<P> triangles[] = {call.transposed ? a.transposed() : a,
                                 call.transposed || call.definite ? a.transposed() : a};
    solve_group(call.solve_with({call.a.a, call.a.below, fill}), group, triangles, winners, status.failed(),
                scratch + entries + n);
  });
}

template <class P>
void solve_in_lanes(const BandSolve& call) {
  using R = RealOf<P>;
  const int64_t n = call.order();
  const Band& first = call.sweeps[0].triangle;
  const Band& second = call.sweeps[1].triangle;
  // The triangles of LU are the two sides of one band, and Cholesky's are each other's transposes.
  const bool pivoted = call.sweeps[0].pivoted || call.sweeps[1].pivoted;
  const Band both{first.a, first.below, pivoted ? second.above : 0};
  const int64_t reach = call.sweeps[0].pivoted ? both.below : both.above;
  const int64_t entries = n * both.diagonals();
  Lookahead ahead(width_of<P>, entries + 2 * n * call.x.cols);
  ahead.add(storage_of(both)).add(call.b);
  for_each_group<P>(call.x.batch, entries * (8 + 2 * call.x.cols), entries + n + side_packs<P>(call.x), ahead,
                    [&](Group group, P* scratch) {
                      const Tile<P> a = band_tile(scratch, both.below, both.above);
                      R* const winners = reinterpret_cast<R*>(scratch + entries);
                      move_band<Direction::Load>(both, group, a);
                      R failed(0);
                      for (int lane = 0; lane < width_of<P>; ++lane) {
                        const int64_t item = group.first + min(lane, group.count - 1);
                        failed.lanes[lane] = call.failed != nullptr && call.failed[item] > 0 ? 1 : 0;
                        for (int64_t k = 0; pivoted && k < n; ++k) {
                          const int32_t pivot = call.pivots[item * call.pivot_stride + k];
                          winners[k].lanes[lane] = ops::is_within_reach(k, pivot, min(reach, n - 1 - k))
                                                       ? static_cast<ElementOf<P>>(pivot - 1 - k)
                                                       : Constants<R>::nan;
                        }
                      }
                      solve_group(call, group, {a, pivoted ? a : a.transposed()}, winners, failed > R(0),
                                  scratch + entries + n);
                    });
}

template <class P>
void solve_in_columns(const BandSolve& call) {
  using T = ScalarOf<P>;
  const int64_t n = call.order();
  const int64_t panels = (call.x.cols + width_of<P> - 1) / width_of<P>;
  const Loop loop{call.x.batch * panels, n * (30 + 2 * call.width()) * parts<P> * parts<P>, n * sizeof(P)};
  for_each_range(loop, [&](int64_t begin, int64_t end, void* scratch) {
    P* const x = static_cast<P*>(scratch);
    Lookahead none(0, 0);
    for (int64_t step = begin; step < end; ++step) {
      const int64_t item = step / panels;
      const int64_t first = step % panels * width_of<P>;
      const bool failed = call.failed != nullptr && call.failed[item] > 0;
      if (failed && call.keeps_failed) continue;
      const Group group{first, static_cast<int>(min<int64_t>(width_of<P>, call.x.cols - first)), none};
      const auto as_items = [&](const AnyMatrix& a) {
        return AnyMatrix{a.item<T>(item), a.dtype, n, 1, a.cols, a.inc, n * a.inc, a.ld};
      };
      move_lanes<Direction::Load>(as_items(call.b), group, Tile<P>{x, 1, n});
      const auto exchange = [&](int64_t k, int64_t reach) {
        const int32_t pivot = call.pivots[item * call.pivot_stride + k];
        x[k] = ops::is_within_reach(k, pivot, reach) ? std::exchange(x[pivot - 1], x[k]) : not_a_number<P>();
      };
      _Pragma("GCC unroll 1") for (const Sweep& sweep : call.sweeps) {
        const AnyMatrix a = sweep.triangle.a.items(item, 1);
        const auto entry = [&](int64_t i, int64_t j) {
          return in_every_lane<P>(gpu::load(gpu::address<T>(a, {i, j, 0})));
        };
        substitute(sweep, n, x, entry, exchange);
      }
      for (int64_t i = 0; failed && i < n; ++i) x[i] = not_a_number<P>();
      move_lanes<Direction::Store>(as_items(call.x), group, Tile<P>{x, 1, n});
    }
  });
}

}  // namespace
}  // namespace batchlas::simd::BATCHLAS_ISA

template <>
void batchlas::ops::band_system_lanes<batchlas::simd::Isa::BATCHLAS_ISA>(const BandSystem& call, const select::Knobs&) {
  using namespace simd::BATCHLAS_ISA;
  with_pack(call.dtype(), [&]<class P>(P) { system_in_lanes<P>(call); });
}

template <>
void batchlas::ops::band_solve_lanes<batchlas::simd::Isa::BATCHLAS_ISA>(const BandSolve& call, const select::Knobs&) {
  using namespace simd::BATCHLAS_ISA;
  with_pack(call.dtype(), [&]<class P>(P) { solve_in_lanes<P>(call); });
}

template <>
void batchlas::ops::band_solve_columns<batchlas::simd::Isa::BATCHLAS_ISA>(const BandSolve& call, const select::Knobs&) {
  using namespace simd::BATCHLAS_ISA;
  with_pack(call.dtype(), [&]<class P>(P) { solve_in_columns<P>(call); });
}
