// The substitutions with band factors. A team solves for one right-hand side, whose latest entries it keeps in a ring
// in shared memory. The teams of an item share tiles of the triangle, and the next tile loads while they use one.
//
// With a plain triangle the lanes take consecutive rows. Each subtracts what is known from its own, and then they pass
// their unknowns on in turn. So a row is summed from its far end to the diagonal, whatever the size of the team.
#include "batchlas/gpu/groups.hh"
#include "batchlas/gpu/opaque.hh"
#include "batchlas/gpu/shared_base.hh"
#include "ops/banded/gbtrf_gbtrs_gbsv_pbtrf_pbtrs_pbsv/gpu_lines.hh"
#include "ops/banded/gbtrf_gbtrs_gbsv_pbtrf_pbtrs_pbsv/kernel_pivots.hh"

namespace batchlas::ops {
namespace {

using namespace device;

struct Pass {
  Lines triangle;  ///< For a pivoted sweep, the columns of L.
  Lines side;
  int pitch;
  bool whole_chunks;  ///< The tile lies in global memory as it does in shared memory.
  bool forward;
  bool pivoted;
  bool conjugated;
};

/// The loops take this many unknowns at a time, and a team has at least so many lanes unless the band is narrow.
constexpr int quad = 4;
constexpr int narrow = 8;

/// What a team has of one tile. Its ring is in the order of the sweep.
template <class T>
struct Rows {
  const T* tile;
  const int32_t* pivots;
  T* ring;
  int mask;
  int n;
  int width;  ///< Beside the diagonal.
  int pitch;
  int flip;  ///< 0 in a forward sweep, and else all ones.
  int top;
  int count;
  bool conjugated;
  bool failed;

  BATCHLAS_DEVICE bool is_forward() const { return flip == 0; }
  BATCHLAS_DEVICE T& x(int i) const { return ring[(i ^ flip) & mask]; }
  BATCHLAS_DEVICE T entry(int r, int c) const { return conj_if(conjugated, tile[r * pitch + c]); }
  /// The unknowns of a row that the sweep has found before it.
  BATCHLAS_DEVICE int reach(int r) const { return min(width, ((top + r) ^ flip) + (n & flip)); }
  BATCHLAS_DEVICE Divisor<T> divisor_of(int r) const {
    return finite_divisor(choose(failed, make<T>(Constants<RealOf<T>>::nan), entry(r, 0)));
  }

  /// For a narrow triangle, the first lane takes all rows, and keeps the latest unknowns in registers.
  template <int Width>
  BATCHLAS_DEVICE void substitute_alone() const {
    int r = is_forward() ? 0 : count - 1;
    T known[Width];
    BATCHLAS_UNROLL
    for (int c = 1; c <= Width; ++c) known[c - 1] = c <= width ? ring[(((top + r) ^ flip) - c) & mask] : T{};
    T* own = &x(top + r);
    T next = *own;
    BATCHLAS_UNROLL_BY(quad)
    for (int done = 1; done <= count; ++done, r += flip | 1, ++own) {
      const int far = reach(r);
      T sum = next;
      if (done < count) next = own[1];
      BATCHLAS_UNROLL
      for (int c = Width; c > 0; --c) {
        if (c <= far) sum = subtract_product(sum, entry(r, c), known[c - 1]);
        if (c > 1) known[c - 1] = known[c - 2];
      }
      *own = known[0] = divisor_of(r).divide(sum);
    }
  }

  BATCHLAS_DEVICE void substitute(gpu::Block block, gpu::Lanes team) const {
    const auto warp = block.team<32>();
    const int first_lane = warp.lane() - team.lane();
    const int lane = team.lane();
    const int rows = (count + team.size() - 1) & -team.size();
    const int quads = (width + quad - 1) / quad;
    const auto less = [&](T sum, const T* factor, T known) {
      return subtract_product(sum, conj_if(conjugated, *factor), known);
    };
    BATCHLAS_ROLLED
    for (int done = lane; done - lane < rows; done += team.size()) {
      const int r = is_forward() ? done : rows - 1 - done;
      const int far = r < count ? reach(r) : 0;
      const T* const row = tile + r * pitch;
      const int own = (top + r) ^ flip;
      const Divisor<T> divisor = divisor_of(r);
      T sum = ring[own & mask];
      BATCHLAS_ROLLED
      for (int c = lane + quad * quads; c > lane; c -= quad) {
        WindowRow<T, quad> known;
        known.load(ring + ((own - c) & mask));
        BATCHLAS_UNROLL
        for (int i = 0; i < quad; ++i) {
          if (c - i <= far) sum = less(sum, row + c - i, known.at[i]);
        }
      }
      BATCHLAS_ROLLED
      for (int first = 0; first < team.size(); first += quad) {
        const int c = lane - first;
        T factors[quad];
        BATCHLAS_UNROLL
        for (int i = 0; i < quad; ++i) factors[i] = c > i && c - i <= far ? row[c - i] : T{};
        BATCHLAS_UNROLL
        for (int i = 0; i < quad; ++i) {
          const T known = warp.broadcast(divisor.divide(sum), first_lane + first + i);
          if (c > i && c - i <= far) sum = less(sum, factors + i, known);
        }
      }
      ring[own & mask] = divisor.divide(sum);
      team.sync();
    }
  }

  BATCHLAS_DEVICE void exchange_and_eliminate(gpu::Lanes team) const {
    BATCHLAS_ROLLED
    for (int done = 0; done < count; ++done) {
      const int r = is_forward() ? done : count - 1 - done;
      const int k = top + r;
      const int far = min(width, n - 1 - k);
      const bool fits = is_within_reach(k, pivots[r], far);
      const int other = fits ? pivots[r] - 1 : k;
      const auto nan = Constants<RealOf<T>>::nan;
      T own = fits ? x(k) : make<T>(nan, nan);
      const T chosen = other == k ? own : x(other);
      if (is_forward()) {
        team.sync();
        BATCHLAS_ROLLED
        for (int c = 1 + team.lane(); c <= far; c += team.size())
          x(k + c) = subtract_product(k + c == other ? own : x(k + c), entry(r, c), chosen);
        if (team.lane() == 0) x(k) = chosen;
      } else {
        T sum{};
        BATCHLAS_ROLLED
        for (int c = 1 + team.lane(); c <= far; c += team.size()) sum = add_product(sum, entry(r, c), x(k + c));
        own = own - team.sum(sum);
        team.sync();
        if (team.lane() == 0) {
          x(k) = chosen;
          x(other) = own;
        }
      }
      team.sync();
    }
  }
};

template <class T>
struct SolveKernel {
  static constexpr int max_threads = 64;

  Pass passes[2];
  int first_pass;
  Lines x;
  Lines pivots;
  const int32_t* failed;
  bool keeps_failed;
  int64_t batch;
  int64_t cols;
  int64_t panels;  ///< Of `x.width` columns.
  int lanes;
  int items;
  int tile_size;
  int ring_size;   ///< A power of two. The rings are `lanes` further apart, and so use different banks.
  int item_pitch;  ///< An item has two tiles, its rings and the pivots of two tiles.

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    const gpu::Lanes team(block, gpu::opaque(lanes));
    T* const memory = gpu::as_shared_base(block.shared<T>());
    const auto own = BlockItems::of(block.index() / panels, items, batch);
    const int64_t first_col = block.index() % panels * x.width;
    const auto width = static_cast<int>(min<int64_t>(cols - first_col, x.width));
    const int item = block.thread() / (lanes * x.width);
    const int column = block.thread() / lanes - item * x.width;
    uint64_t failures = 0;
    BATCHLAS_ROLLED
    for (int each = 0; failed != nullptr && each < own.count; ++each)
      failures |= uint64_t{failed[own.first + each] > 0} << each;

    const int height = x.height;
    const int tiles = (x.n + height - 1) / height;
    const int pivots_at = 2 * tile_size + x.width * (ring_size + lanes);
    BATCHLAS_ROLLED
    for (int index = first_pass; index < 2; ++index) {
      const Pass& pass = passes[index];
      const auto rings = [&](int top) {
        return LocalLines<T>{block.shared<T>() + 2 * tile_size + ((pass.forward ? top : ~top) & (ring_size - 1)),
                             pass.forward ? 1 : -1, ring_size + lanes, item_pitch};
      };
      const auto top_of = [&](int tile) { return (pass.forward ? tile : tiles - 1 - tile) * height; };
      const auto exists = [&](int tile) { return tile >= 0 && tile < tiles; };
      // The exchanges of a tile change entries of the tiles below it.
      const int reached = pass.pivoted ? (pass.triangle.width + height - 2) / height : 0;
      const int lead = pass.forward ? reached : 0;
      const int lag = reached - lead;
      BATCHLAS_ROLLED
      for (int tile = -1 - lead; tile < tiles + lag; ++tile) {
        block.finish_copies();
        if (exists(tile + 1)) start_tile(block, own, pass, top_of(tile + 1), (tile + 1) & 1, pivots_at);
        if (const int next = tile + 1 + lead; exists(next))
          pass.side.start_load(block, own, top_of(next), rings(top_of(next)), first_col * pass.side.col_step, width);
        if (exists(tile)) {
          // The compiler would otherwise fetch or work out each of these again for every row.
          T* const mine = memory + gpu::opaque(item * item_pitch);
          const Rows<T> rows{.tile = mine + gpu::opaque((tile & 1) * tile_size),
                             .pivots = reinterpret_cast<const int32_t*>(mine + pivots_at) + (tile & 1) * height,
                             .ring = mine + gpu::opaque(2 * tile_size + column * (ring_size + lanes)),
                             .mask = gpu::opaque(ring_size - 1),
                             .n = gpu::opaque(x.n),
                             .width = gpu::opaque(pass.triangle.width - 1),
                             .pitch = gpu::opaque(pass.pitch),
                             .flip = gpu::opaque(pass.forward ? 0 : -1),
                             .top = gpu::opaque(top_of(tile)),
                             .count = gpu::opaque(min(height, x.n - top_of(tile))),
                             .conjugated = pass.conjugated,
                             .failed = (failures >> item & 1) != 0};
          if (pass.pivoted) {
            rows.exchange_and_eliminate(team);
          } else if (pass.triangle.width > narrow + 1) {
            rows.substitute(block, team);
          } else if (team.lane() == 0) {
            pass.triangle.width > quad + 1 ? rows.template substitute_alone<narrow>()
                                           : rows.template substitute_alone<quad>();
          }
        }
        block.sync();
        if (const int last = tile - lag; exists(last))
          x.store(block, own, top_of(last), rings(top_of(last)), first_col * x.col_step, width,
                  keeps_failed ? failures : 0);
      }
    }
  }

 private:
  BATCHLAS_DEVICE void start_tile(gpu::Block block, BlockItems own, const Pass& pass, int top, int buffer,
                                  int pivots_at) const {
    T* to = block.shared<T>() + buffer * tile_size;
    if (pass.pivoted) {
      auto* const integers = reinterpret_cast<int32_t*>(block.shared<T>() + pivots_at) + buffer * x.height;
      pivots.start_load(block, own, top, LocalLines<int32_t>{integers, 1, 1, item_pitch * int{sizeof(T) / 4}});
    }
    if (!pass.whole_chunks || top + x.height >= x.n)
      return pass.triangle.start_load(block, own, top, LocalLines<T>{to, pass.pitch, 1, item_pitch});
    const T* from =
        static_cast<const T*>(pass.triangle.data) + own.first * pass.triangle.stride + int64_t{top} * pass.pitch;
    BATCHLAS_ROLLED
    for (int item = 0; item < own.count; ++item, from += pass.triangle.stride, to += item_pitch) {
      BATCHLAS_UNROLL_BY(2)
      for (int first = 0; first < x.height * pass.pitch; first += block.threads() * Chunk<T>::size) {
        const int at = first + block.thread() * Chunk<T>::size;
        if (at < x.height * pass.pitch) block.start_copy<16>(to + at, from + at);
      }
    }
  }
};

template <class T>
Pass pass_of(const Sweep& sweep, const AnyMatrix& side, int columns, int height) {
  const Band lines = sweep.pivoted && sweep.forward ? sweep.triangle.transposed() : sweep.triangle;
  const Lines triangle = Lines::outwards(lines, sweep.forward && !sweep.pivoted, height);
  const int pitch = line_pitch(triangle.width);
  const bool aligned = reinterpret_cast<uintptr_t>(triangle.data) % 16 == 0 && triangle.stride % Chunk<T>::size == 0;
  return {.triangle = triangle,
          .side = Lines::dense(side, columns, height),
          .pitch = pitch,
          .whole_chunks = aligned && triangle.col_step == 1 && triangle.row_step == pitch,
          .forward = sweep.forward,
          .pivoted = sweep.pivoted,
          .conjugated = sweep.conjugated};
}

template <class T>
Refusal launch(const gpu::Stream& stream, const BandSolve& call) {
  const int threads = stream.limits.width;
  const auto width = static_cast<int>(call.width());
  const int columns = power_of_two_from(call.x.cols, width > narrow ? threads / quad : threads);
  int lanes =
      power_of_two_from(width > narrow ? (width + 1) / 2 : quad, threads / columns < 32 ? threads / columns : 32);
  // A tile has a row for each lane at least.
  while (lanes > quad && lanes * width * sizeof(T) > 12 << 10) lanes /= 2;
  const int items = threads / columns / lanes;
  const int64_t panels = (call.x.cols + columns - 1) / columns;
  const int64_t blocks = (call.x.batch + items - 1) / items * panels;
  const auto tile_size = [&](int height) { return height * line_pitch(width + 1); };
  const auto ring_size = [&](int height) { return power_of_two_from(width + 2 * height, INT32_MAX); };
  const auto item_pitch = [&](int height) {
    const int integers = call.sweeps[0].pivoted || call.sweeps[1].pivoted ? 8 * height / int{sizeof(T)} : 0;
    return Chunk<T>::pitch_for(2 * tile_size(height) + columns * (ring_size(height) + lanes) + integers);
  };
  const auto bytes = [&](int height) { return items * item_pitch(height) * int{sizeof(T)}; };
  const int height = height_for(stream.limits, blocks, call.order(), lanes > 8 || width > 128 ? lanes : 8, bytes);

  const bool skips = !call.sweeps[0].triangle.a.given();
  AnyMatrix pivots = AnyMatrix::packed(const_cast<int32_t*>(call.pivots), DType::I32, call.order(), 1, call.x.batch);
  pivots.stride = call.pivot_stride;
  const SolveKernel<T> kernel{.passes = {pass_of<T>(call.sweeps[0], call.b, columns, height),
                                         pass_of<T>(call.sweeps[1], skips ? call.b : call.x, columns, height)},
                              .first_pass = skips ? 1 : 0,
                              .x = Lines::dense(call.x, columns, height),
                              .pivots = Lines::dense(pivots, 1, height),
                              .failed = call.failed,
                              .keeps_failed = call.keeps_failed,
                              .batch = call.x.batch,
                              .cols = call.x.cols,
                              .panels = panels,
                              .lanes = lanes,
                              .items = items,
                              .tile_size = tile_size(height),
                              .ring_size = ring_size(height),
                              .item_pitch = item_pitch(height)};
  for (const Pass& pass : kernel.passes) {
    if (!pass.triangle.is_near() || !pass.side.is_near() || !kernel.x.is_near()) return too_far_apart;
  }
  return gpu::launch(stream, {blocks, threads, bytes(height)}, kernel);
}

}  // namespace

Refusal band_solve_team(const gpu::Stream& stream, const BandSolve& call, const select::Knobs& /*knobs*/) {
  if (call.order() > longest_band) return "the order is above its limit";
  if (call.width() > 4096) return "a block needs more shared memory than the device has";
  return gpu::with_scalar(call.dtype(), [&]<class T>(T) { return launch<T>(stream, call); });
}

}  // namespace batchlas::ops
