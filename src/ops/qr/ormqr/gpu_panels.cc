// A product with the Q of a QR factorisation, in two launches. The first packs each panel of reflectors into scratch,
// and in the second each band applies them to one slab.
#include "ops/qr/ormqr/call.hh"
#include "ops/qr/ormqr/gpu_slab.hh"

namespace batchlas::ops {
namespace {

using namespace panels;

/// The panels of every item.
template <class T>
struct Packed {
  Square<T>* data;
  int64_t stride;
  int height;

  BATCHLAS_DEVICE Panels<T> of(int item) const { return {data + item * stride, height}; }
};

BATCHLAS_DEVICE int reflectors_of(const Ormqr& call, int item) {
  return static_cast<int>(min(min(call.v.cols_of(item), call.tau.rows_of(item)), call.out.rows_of(item)));
}

/// Subtracts Vᵀ conj(V) for one square of V. Equal terms all round the same way, which would show in the orthogonality
/// of Q, so each step has a sum of its own.
template <class T>
BATCHLAS_DEVICE void subtract_gram(BlockLane lane, Tile<T>& gram, const Tile<T>& v) {
  BATCHLAS_UNROLL
  for (int step = 0; step < Factor<T>::steps; ++step) {
    Tile<T> part{};
    const Factor<T> factor(lane, step, [&](int i, int k) { return v.x[i][k]; });
    factor.subtract(lane, part, [&](int j, int k) { return v.x[j][k].conjugated(); });
    gram.each([&](int i, int j, Pair<T>& pair) {
      if (j >= i) pair = {{pair.x[0] + part.x[i][j].x[0], pair.x[1] + part.x[i][j].x[1]}};
    });
  }
}

/// A block for each panel.
template <class T>
struct PackingKernel {
  static constexpr int max_threads = 32 * BandShape::most_warps;

  Ormqr call;
  Packed<T> packed;
  BandShape shape;
  int count;

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    Band<T> band(block, shape);
    const BlockLane lane = band.lane;
    const int item = static_cast<int>(block.index()) / count;
    const int panel = static_cast<int>(block.index()) % count;
    const int col = panel * width<T>;
    const int lines = min(reflectors_of(call, item) - col, width<T>);
    if (lines <= 0) return;
    const auto rows = static_cast<int>(call.out.rows_of(item));
    const auto reflector_of = [&](int line) { return col + (call.adjoint ? line : lines - 1 - line); };
    Item<T> source = Item<T>::of(call.v, item).transposed().from(col, 0);
    if (!call.adjoint) source = source.upside_down(lines);
    const int own = lane.team.lane();
    const T tau = own < lines ? gpu::load(gpu::address<T>(call.tau, {reflector_of(own), 0, item})) : T{};

    Tile<T> gram{};
    BATCHLAS_ROLLED
    for (int level = panel + lane.warp; level * width<T> < rows; level += shape.warps) {
      Tile<T> v;
      with_corner(source.from(0, level * width<T>), lines, rows - level * width<T>,
                  [&](Item<T> corner, int height, int length) { v.load(lane, corner, height, length); });
      if (level == panel || call.conjugate) {
        v.each_entry(lane, lines, width<T>, [&](T& entry, int line, int row) {
          const int below = level * width<T> + lane.col() + row - reflector_of(lane.row + line);
          entry = choose(below > 0, conj_if(call.conjugate, entry), make<T>(below == 0 ? 1 : 0));
        });
      }
      packed.of(item).vectors(panel, level).put(lane, v);
      subtract_gram<T>(lane, gram, v);
    }
    band.part(lane.warp).put(lane, gram);
    block.sync();
    Square<T>& sum = band.part(0);
    for (int at = block.thread(); at < Square<T>::size && shape.warps > 1; at += block.threads()) {
      for (int warp = 1; warp < shape.warps; ++warp) sum.entries[at] = sum.entries[at] + band.part(warp).entries[at];
    }
    block.sync();
    const T factor = conj_if(call.conjugate != call.adjoint, tau);
    const auto tau_of = [&](int line) { return lane.team.broadcast(factor, line); };
    if (lane.warp == 0) find_triangle(lane, sum, tau_of, packed.of(item).triangle(panel));
  }
};

template <class T>
struct ProductKernel {
  static constexpr int max_threads = 32 * BandShape::most_warps;

  Ormqr call;
  Packed<T> packed;
  BandShape shape;
  int slabs;

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    Band<T> band(block, shape);
    if (shape.blocks > 1) gpu::Cluster(block).sync();
    const int task = static_cast<int>(block.index()) / shape.blocks;
    const int item = task / slabs;
    // The last slabs of the identity need the most panels, so they begin first.
    const int number = slabs - 1 - task % slabs;
    const auto rows = static_cast<int>(call.out.rows_of(item));
    const int col = number * width<T>;
    const int cols = static_cast<int>(call.out.cols_of(item)) - col;
    if (rows == 0 || cols <= 0) return;

    int count = (reflectors_of(call, item) + width<T> - 1) / width<T>;
    Slab<T> slab(band, rows, cols, 0);
    if (call.c.given()) {
      slab.load(Item<T>::of(call.c, item).from(0, col));
    } else {
      slab.load_identity(number);
      count = min(count, number + 1);
    }
    slab.reflect(
        packed.of(item), count, [&](int turn) { return call.adjoint ? turn : count - 1 - turn; },
        [&](int) { return count; });
    if (call.c.given()) slab.unscale(packed.height);
    slab.store(Item<T>::of(call.out, item).from(0, col));
  }
};

template <class T>
Refusal launch(const gpu::Stream& stream, const Ormqr& call, int spread, select::Scratch& scratch) {
  const AnyMatrix& out = call.out;
  BandShape shape{};
  if (const Refusal refusal = Slab<T>::plan(stream, out.rows, spread, shape)) return refusal;
  if (!Item<T>::reaches(call.v) || !Item<T>::reaches(call.c) || !Item<T>::reaches(out) || out.cols > 1 << 24)
    return "an item spans too many entries";
  const auto height = static_cast<int>(parts_of(out.rows, width<T>));
  const auto slabs = static_cast<int>(parts_of(out.cols, width<T>));
  const auto count = static_cast<int>(parts_of(call.v.cols, width<T>));
  const int64_t squares = Panels<T>::size(height, count);
  const int64_t each = squares * sizeof(Square<T>);
  const bool shared =
      call.v.stride == 0 && call.tau.stride == 0 && !call.v.ragged() && !call.tau.ragged() && !out.ragged();
  const int64_t allowed = (gpu::entries(call.v) + gpu::entries(out)) * sizeof(T) * 3 / 2;
  if (each > allowed + Parts::spare_bytes) return "its panels would be mostly padding, and take too much scratch";
  const Parts parts(out.batch, shared ? 0 : each, allowed, (slabs + 1) * shape.blocks + count);
  scratch.bytes = (shared ? 1 : parts.items) * each;

  const Packed<T> packed{static_cast<Square<T>*>(scratch.data), shared ? 0 : squares, height};
  const BandShape packers{shape.warps, 1, 0};
  return parts.each(stream, [&](int64_t first, int64_t batch) {
    Ormqr part = call;
    AnyMatrix* const operands[] = {&part.v, &part.tau, &part.c, &part.out};
    for (AnyMatrix* const operand : operands) *operand = operand->items(first, batch);
    const gpu::Grid panels{(shared ? 1 : batch) * count, 32 * shape.warps, Band<T>::shared_bytes(packers)};
    if (const Refusal refusal = gpu::launch(stream, panels, PackingKernel<T>{part, packed, packers, count}))
      return refusal;
    const gpu::Grid bands{batch * slabs, 32 * shape.warps, Band<T>::shared_bytes(shape)};
    return gpu::launch_clusters(stream, bands, shape.blocks, ProductKernel<T>{part, packed, shape, slabs});
  });
}

}  // namespace

Refusal ormqr_panels(const gpu::Stream& stream, const Ormqr& call, const select::Knobs& knobs,
                     select::Scratch& scratch) {
  return gpu::with_scalar(call.dtype(), [&]<class T>(T) { return launch<T>(stream, call, knobs["spread"], scratch); });
}

}  // namespace batchlas::ops
