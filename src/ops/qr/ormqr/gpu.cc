// A block stages the reflectors of its items in shared memory, with a panel of each one's columns. A few lanes take
// each column through all the reflectors, and need no barrier.
#include "passes/gpu.hh"
#include "device/householder.hh"
#include "device/panels.hh"
#include "ops/qr/ormqr/call.hh"
#include "ops/qr/ormqr/kernel_reflectors.hh"

namespace batchlas::ops {
namespace {

using namespace device;

template <class T>
struct OrmqrKernel {
  using Piece = Chunk<T>;
  static constexpr int max_threads = 512;

  Packing packing;
  Transfer<T, Region::Lower> reflectors;
  Transfer<T> taus;
  Transfer<T> c;
  Transfer<T> out;
  PanelGrid panels;
  int parts;
  int order;
  int count;
  bool identity;
  bool adjoint;
  bool conjugate;

  BATCHLAS_DEVICE void operator()(gpu::Block place) const {
    const gpu::Block block = panels.block_of(place);
    const Panel panel = panels.panel_of(place);
    reflectors.start_load(block, packing);
    taus.start_load(block, packing);
    c.start_load(block, packing, panel);
    if (panels.count() == 1) reflectors.prefetch(block, packing);
    block.finish_copies();

    const bool present = packing.item(block) < packing.count(block);
    const ColumnTeams teams(block, packing.lane(block), packing.lanes(), parts);
    const LocalColumns<T> v{packing.local(block, reflectors.slot())};
    const LocalColumns<T> x{packing.local(block, c.slot())};
    teams.for_columns(0, count, [&](int k, bool wanted) {
      teams.rewrite(v, v, k, top_of(k - 1), present && wanted ? order : 0, [&](T entry, int row) {
        return choose(row > k && row < order, conj_if(conjugate, entry), make<T>(row == k ? 1 : 0));
      });
    });
    const int col = teams.index;
    const int rows = present && col < panel.count ? order : 0;
    teams.rewrite(x, x, col, identity ? 0 : order - order % Piece::size, rows, [&](T entry, int row) {
      return identity ? make<T>(row == col ? 1 : 0) : choose(row < order, entry, T{});
    });
    block.sync();

    // One walk down a column applies a reflector and takes the dot product with the next.
    T along{};
    BATCHLAS_ROLLED
    for (int done = 0, last = adjoint ? 0 : count - 1; done <= count && count > 0; ++done) {
      const int next = done == 0 || done == count ? last : last + (adjoint ? 1 : -1);
      const int end = identity && next > col ? 0 : rows;
      const T factor = end == 0 ? T{} : conj_if(conjugate != adjoint, packing.local(block, taus.slot())[last]) * along;
      along = {};
      teams.for_pieces<Piece>(top_of(min(last, next)), end, [&](int row) {
        const Piece applied = v.get(row, last);
        const Piece coming = v.get(row, next);
        Piece piece = x.get(row, col);
        BATCHLAS_UNROLL
        for (int i = 0; i < Piece::size; ++i) {
          piece[i] = subtract_product(piece[i], applied[i], factor);
          along = add_product(along, conj(coming[i]), piece[i]);
        }
        x.put(row, col, piece);
      });
      if (parts > 1) along = teams.team.sum(along);
      last = next;
    }
    block.sync();
    out.store(block, packing, panel);
  }

  /// The first row of the piece that holds a row.
  BATCHLAS_DEVICE static int top_of(int row) { return max(row, 0) / Piece::size * Piece::size; }
};

template <class T>
Refusal launch(const gpu::Stream& stream, const Ormqr& call, int parts) {
  const int m = call.order() > 0 ? static_cast<int>(call.order()) : 1;
  const auto count = static_cast<int>(call.v.cols);
  Packing packing(call.out.batch);
  const Slot<T> v = reserve_columns<T>(packing, m, count, parts);
  const Slot<T> taus = packing.reserve<T>(count);
  const PanelGrid panels(stream.limits, call.out.cols, packing.stride(), v.ld * sizeof(T));
  if (m * panels.width() >= most_positions) return "a panel has too many entries";
  // Q may overwrite the reflectors, which other blocks would still need.
  if (!call.c.given() && panels.count() > 1) return "the columns of Q do not fit in one block";
  const Slot<T> c = reserve_columns<T>(packing, m, panels.width(), parts);
  packing.spread(stream.limits, panels.width() * parts);
  packing.thin_out(stream.limits);
  const OrmqrKernel<T> kernel{.packing = packing,
                              .reflectors = {packing, call.v, v},
                              .taus = {packing, call.tau, taus},
                              .c = {packing, panels.first_of(call.c), c},
                              .out = {packing, panels.first_of(call.out), c},
                              .panels = panels,
                              .parts = parts,
                              .order = m,
                              .count = count,
                              .identity = !call.c.given(),
                              .adjoint = call.adjoint,
                              .conjugate = call.conjugate};
  return gpu::launch(stream, panels.grid(packing), kernel);
}

}  // namespace

Refusal ormqr_columns(const gpu::Stream& stream, const Ormqr& call, const select::Knobs& knobs) {
  if (call.order() >= most_positions || call.order() * call.v.cols >= most_positions)
    return "the reflectors have too many entries";
  return gpu::with_scalar(call.dtype(), [&]<class T>(T) { return launch<T>(stream, call, knobs["parts"]); });
}

}  // namespace batchlas::ops

template void batchlas::passes::run_on_gpu(const gpu::Stream&, const ops::ExpandReflectors&);
