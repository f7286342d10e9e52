// A block stages the triangles of its items in shared memory, with a panel of each one's right-hand sides, and each
// thread solves its own columns. An upper triangle is held as its transpose. Nothing is inverted but the diagonal's
// entries.
#include "device/column_solver.hh"
#include "device/panels.hh"
#include "device/ragged_transfer.hh"
#include "ops/blas/trsm/call.hh"

namespace batchlas::ops {
namespace {

using namespace device;

template <class T, int Rows, bool Upper>
struct TrsmKernel {
  using R = RealOf<T>;
  static constexpr int max_threads = Packing::usual_threads;

  Packing packing;
  Trsm call;  ///< Its `a` is the lower triangle that is held.
  Transfer<T, Region::Lower> a;
  Transfer<T> b;
  Transfer<T> x;
  Slot<R> scales;
  T alpha;
  PanelGrid panels;

  BATCHLAS_DEVICE void operator()(gpu::Block place) const {
    const gpu::Block block = panels.block_of(place);
    const Panel panel = panels.panel_of(place);
    const int64_t first = panel.first;
    const bool present = packing.item(block) < packing.count(block);
    const int64_t item = packing.first(block) + packing.item(block);
    const int lane = packing.lane(block);
    const LocalMatrix<T> triangle = packing.local(block, a.slot());
    const LocalMatrix<T> sides = packing.local(block, b.slot());
    const int n = present ? static_cast<int>(call.order_of(item)) : 0;
    const int cols = present ? static_cast<int>(least(max<int64_t>(call.x.cols_of(item) - first, 0), panel.count)) : 0;
    const bool ragged = call.ragged();
    const bool zero = call.alpha.is_zero();

    if (ragged && !zero) {
      start_load_active(block, call.a, item, triangle, n, cols > 0 ? n : 0, {lane, packing.lanes()});
      start_load_active(block, call.b.block(0, first, 0, 0), item, sides, n, cols, {lane, packing.lanes()});
    } else if (!zero) {
      a.start_load(block, packing);
      b.start_load(block, packing, panel);
      if (panels.count() == 1) b.prefetch(block, packing);
    }
    block.finish_copies();
    const ColumnSolver<T, Rows, Upper ? Factor::LowerTransposed : Factor::Lower> solver(
        triangle, packing.local(block, scales), n);
    solver.prepare(lane, packing.lanes(), call.unit);
    block.sync();
    BATCHLAS_ROLLED
    for (int col = lane; col < cols; col += packing.lanes()) {
      if (!zero) solver.solve(sides.column(col), alpha, call.conjugate);
      BATCHLAS_ROLLED
      for (int row = 0; zero && row < n; ++row) sides(row, col) = T{};
    }
    block.sync();
    if (!ragged) return x.store(block, packing, panel);
    store_active(call.x.block(0, first, 0, 0), item, sides, n, cols, {lane, packing.lanes()});
  }
};

template <class T, int Rows, bool Upper>
Refusal launch(const gpu::Stream& stream, Trsm call, int share) {
  if (Upper) call.a = call.a.transposed();
  const int padded = round_up(call.order() == 0 ? 1 : static_cast<int>(call.order()), Rows);
  Packing packing(call.x.batch);
  const Slot<T> a = packing.reserve<T>(padded, padded);
  const Slot<RealOf<T>> scales = packing.reserve<RealOf<T>>(padded);
  const PanelGrid panels(stream.limits, call.x.cols, packing.stride(), local_ld<T>(padded) * sizeof(T));
  const Slot<T> b = packing.reserve<T>(padded, panels.width());
  packing.spread(stream.limits, (panels.width() + share - 1) / share);
  packing.thin_out(stream.limits);
  const TrsmKernel<T, Rows, Upper> kernel{.packing = packing,
                                          .call = call,
                                          .a = {packing, call.a, a},
                                          .b = {packing, panels.first_of(call.b), b},
                                          .x = {packing, panels.first_of(call.x), b},
                                          .scales = scales,
                                          .alpha = call.alpha.as<T>(),
                                          .panels = panels};
  return gpu::launch(stream, panels.grid(packing), kernel);
}

template <class T, int Rows>
Refusal launch(const gpu::Stream& stream, const Trsm& call, int share) {
  return call.upper ? launch<T, Rows, true>(stream, call, share) : launch<T, Rows, false>(stream, call, share);
}

}  // namespace

Refusal trsm_columns(const gpu::Stream& stream, const Trsm& call, const select::Knobs& knobs) {
  if (call.order() > most_solved_rows) return "the order is above 96";
  return gpu::with_scalar(call.dtype(), [&]<class T>(T) {
    return knobs["rows"] == 4 ? launch<T, 4>(stream, call, knobs["share"]) : launch<T, 8>(stream, call, knobs["share"]);
  });
}

}  // namespace batchlas::ops
