// A product with the Q of a QR factorisation. A block takes some columns of one item into scratch, applies the panels
// of reflectors to them in turn, and writes them out.
#include "device/residence.hh"
#include "ops/qr/ormqr/call.hh"
#include "ops/qr/ormqr/gpu_reflections.hh"

namespace batchlas::ops {
namespace {

using namespace reflections;

template <class T>
struct Kernel {
  using Scalar = T;
  using Reflectors = Panel<T, ormqr_warp_columns / block_side>;
  using Own = Columns<T, ormqr_warp_columns / block_side>;
  using Tile = typename Own::Tile;
  static constexpr int max_threads = 512;
  static constexpr int max_registers = 128;

  Ormqr call;
  Residence<T> residence;

  static Refusal launch(const gpu::Stream& stream, const Ormqr& call, int most_warps, select::Scratch& scratch) {
    if (call.order() > 8192) return "the order is above 8192";
    const int64_t tiles = parts_of(call.out.cols > 0 ? call.out.cols : 1, Tile::rows);
    const int64_t groups = parts_of(tiles, most_warps);
    const auto warps = static_cast<int>(parts_of(tiles, groups));
    const ResidentNeeds needs{call.out.batch * groups, 32 * warps, Reflectors::shared_bytes(call.order()),
                              warps * Own::size(call.order(), Tile::rows)};
    return launch_resident<Kernel>(stream, call, needs, scratch, call.out, call.v, call.c);
  }

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    const BlockLane lane(block);
    const int warps = block.threads() / 32;
    const int64_t groups = parts_of(call.out.cols, warps * Tile::rows);
    residence.each_task(block, [&](int64_t task, T* scratch) {
      // The groups take the tiles in turn, since the later columns of the identity need more reflectors.
      const auto first = static_cast<int>(task % groups + lane.warp * groups) * Tile::rows;
      multiply(block, lane, task / groups, first, Own::in(scratch + lane.warp * (residence.size / warps), Tile::rows));
    });
  }

 private:
  BATCHLAS_DEVICE void multiply(gpu::Block block, BlockLane lane, int64_t item, int first, Own own) const {
    const Reflectors panel(*block.shared<typename Reflectors::Shared>(), call.order());
    const auto m = static_cast<int>(call.out.rows_of(item));
    const int cols = static_cast<int>(call.out.cols_of(item)) - first;
    const int count = min(static_cast<int>(min(call.v.cols_of(item), call.tau.rows_of(item))), m);
    own.take(lane, cols > 0 ? m : 0, [&](Tile& tile, int row) {
      if (call.c.given())
        return tile.load(lane, Item<T>::of(call.c, item).transposed().from(first, row), cols, m - row);
      tile = {};
      tile.each_entry(lane, cols, m - row, [&](T& entry, int i, int j) {
        entry = make<T>(first + lane.row + i == row + lane.col() + j ? 1 : 0);
      });
    });
    for (int done = 0; done < count; done += width) {
      const int k = call.adjoint ? done : (count - 1 - done) / width * width;
      const auto reflector_of = [&](int line) { return call.adjoint ? line : width - 1 - line; };
      const Item<T> v = Item<T>::of(call.v, item).from(k, k);
      panel.v.fill(block, Strips<T>::padded(m - k), call.v.lies_by_rows(), [&](int line, int row) {
        const int col = reflector_of(line);
        if (k + col >= count || row <= col || k + row >= m) return make<T>(k + col < count && row == col ? 1 : 0);
        return conj_if(call.conjugate, v.get(row, col));
      });
      if (block.thread() < width) {
        const int index = k + reflector_of(block.thread());
        const T tau = index < count ? gpu::load(gpu::address<T>(call.tau, {index, 0, item})) : T{};
        panel.shared.taus[block.thread()] = conj_if(call.conjugate != call.adjoint, tau);
      }
      block.sync();
      panel.find_gram(block, lane, m - k);
      block.sync();
      // The reflectors from k on leave the first k columns of the identity as they are.
      if (cols > 0 && (call.c.given() || first + Tile::rows > k)) panel.apply(lane, own.from(0, k).entries, m - k);
      block.sync();
    }
    lane.team.sync();
    if (cols > 0) own.give(lane, m, cols, Item<T>::of(call.out, item).transposed().from(first, 0), m);
    lane.team.sync();
  }
};

}  // namespace

Refusal ormqr_resident(const gpu::Stream& stream, const Ormqr& call, const select::Knobs& knobs,
                       select::Scratch& scratch) {
  return gpu::with_scalar(call.dtype(),
                          [&]<class T>(T) { return Kernel<T>::launch(stream, call, knobs["warps"], scratch); });
}

}  // namespace batchlas::ops
