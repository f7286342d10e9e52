// What a driver runs its passes with.
#pragma once

#include "passes/move.hh"
#include "passes/pivots.hh"
#include "passes/status.hh"
#include "select/context.hh"

namespace batchlas::passes {

/// On a CPU, the exchanges of an item are simply made in turn.
void run_whole_item(const TracePivots& pass, int64_t item);

/// The steps of a pass on a CPU. A tile is long in the direction in which the extent lies in memory, and wide enough to
/// use whole cache lines of an operand that lies the other way.
struct Tiles {
  int64_t rows;
  int64_t cols;

  /// `cycles` is a guess at the time of one call of the pass.
  Tiles(const AnyMatrix& extent, int64_t cycles) {
    const bool across = extent.lies_by_rows() && extent.cols > strip && extent.rows > 64;
    rows = std::min(across ? strip : std::max<int64_t>(16384 / cycles, 1), extent.rows);
    cols = across ? std::min<int64_t>(64, strips(extent)) * strip : strip;
  }

  int64_t down(const AnyMatrix& extent) const { return (extent.rows + rows - 1) / rows; }
  int64_t count(const AnyMatrix& extent) const { return down(extent) * ((extent.cols + cols - 1) / cols); }
};

template <class Pass>
struct TiledPass {
  Pass pass;
  Tiles tiles;
};

/// A pass that has a `run_whole_item` takes that in place of its rows.
template <class T, class Pass>
void run_tiles(const void* closure, int64_t begin, int64_t end, void* /*scratch*/) {
  const auto [pass, tiles] = *static_cast<const TiledPass<Pass>*>(closure);
  const AnyMatrix extent = pass.extent();
  const int64_t tile = begin % tiles.count(extent);
  Place corner{tile % tiles.down(extent) * tiles.rows, tile / tiles.down(extent) * tiles.cols,
               begin / tiles.count(extent)};
  for (int64_t step = begin; step < end; ++step) {
    if constexpr (requires { run_whole_item(pass, corner.item); }) {
      if (corner.row == 0) run_whole_item(pass, corner.item);
    } else {
      const int64_t bottom = std::min(corner.row + tiles.rows, extent.rows);
      for (Place at = corner; at.col < std::min(corner.col + tiles.cols, extent.cols); at.col += strip) {
        for (at.row = corner.row; at.row < bottom; ++at.row) pass.template run<T>(at);
      }
    }
    corner.row += tiles.rows;
    if (corner.row >= extent.rows) corner = {0, corner.col + tiles.cols, corner.item};
    if (corner.col >= extent.cols) corner = {0, 0, corner.item + 1};
  }
}

/// The extent must not be empty.
template <class Pass>
void run_on_cpu(const Pass& pass, int64_t cycles) {
  const AnyMatrix extent = pass.extent();
  const TiledPass<Pass> tiled{pass, Tiles(extent, cycles)};
  const Tiles& tiles = tiled.tiles;
  auto* const body = gpu::with_scalar(extent.dtype, []<class T>(T) { return &run_tiles<T, Pass>; });
  simd::parallel_for({extent.batch * tiles.count(extent), cycles * tiles.rows * tiles.cols / strip, 0}, body, &tiled);
}

template <class Pass>
void run_pass(select::Context& context, const Pass& pass) {
  const AnyMatrix extent = pass.extent();
  if (extent.empty()) return;
  context.step(Pass::name, [&] {
    if (context.device().is_gpu()) return run_on_gpu(context.stream(), pass);
    run_on_cpu(pass, 3 * strip);
  });
}

void run_pass(select::Context& context, const Move& pass);
extern template void run_pass(select::Context&, const Rescale&);
extern template void run_pass(select::Context&, const TracePivots&);
extern template void run_pass(select::Context&, const MergeInfo&);
extern template void run_pass(select::Context&, const CheckDiagonal&);

}  // namespace batchlas::passes
