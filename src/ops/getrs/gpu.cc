// As trsm's kernel, with both triangles in shared memory: each thread exchanges and solves its own columns.
#include "batchlas/device/column_solver.hh"
#include "batchlas/device/panels.hh"
#include "batchlas/device/tiers.hh"
#include "ops/getrs/call.hh"
#include "passes/pivots.hh"

namespace batchlas::ops {
namespace {

using namespace device;

template <class T, int Rows>
struct SolveKernel {
  using R = RealOf<T>;
  static constexpr int max_threads = Packing::usual_threads;

  Packing packing;
  Solve call;
  Transfer<T, Region::Lower> first;
  Transfer<T, Region::Lower> second;  ///< Of a Cholesky factor: does nothing, and has the slot of the first.
  Transfer<int> pivots;
  Transfer<T> b;
  Transfer<T> x;
  Slot<R> first_scales;
  Slot<R> second_scales;
  PanelGrid panels;

  BATCHLAS_DEVICE void operator()(gpu::Block place) const {
    const gpu::Block block = panels.block_of(place);
    const Panel panel = panels.panel_of(place);
    first.start_load(block, packing);
    second.start_load(block, packing);
    pivots.start_load(block, packing);
    b.start_load(block, packing, panel);
    block.finish_copies();

    const bool present = packing.item(block) < packing.count(block);
    const int n = present ? static_cast<int>(call.order()) : 0;
    const int lane = packing.lane(block);
    const auto local = [&](auto slot) { return packing.local(block, slot); };
    const bool failed = present && fails(block, local(call.exchanges_first() ? second.slot() : first.slot()), panel);
    if (call.checks) block.sync();
    const ColumnSolver<T, Rows, false> forwards(local(first.slot()), local(first_scales), n);
    const ColumnSolver<T, Rows, true> backwards(local(second.slot()), local(second_scales), n);
    if (!call.cholesky) forwards.prepare(lane, packing.lanes(), call.exchanges_first());
    backwards.prepare(lane, packing.lanes(), call.exchanges_last());
    block.sync();

    BATCHLAS_ROLLED
    for (int col = lane; col < (present && !(failed && call.in_place) ? panel.count : 0); col += packing.lanes()) {
      const LocalMatrix<T> side = local(b.slot()).column(col);
      BATCHLAS_ROLLED
      for (int row = 0; (failed || !call.b.given()) && row < n; ++row)
        side[row] = failed ? not_a_number<T>() : make<T>(row == panel.first + col ? 1 : 0);
      if (failed) continue;
      if (call.exchanges_first()) exchange(side, local(pivots.slot()), n, false);
      forwards.solve(side, make<T>(1), call.first().conjugate);
      backwards.solve(side, make<T>(1), call.second().conjugate);
      if (call.exchanges_last()) exchange(side, local(pivots.slot()), n, true);
    }
    block.sync();
    x.store(block, packing, panel);
  }

  BATCHLAS_DEVICE bool fails(gpu::Block block, LocalMatrix<T> upper, Panel panel) const {
    if (!call.checks) return call.failed != nullptr && call.failed[packing.first(block) + packing.item(block)] != 0;
    int failure = 0;
    BATCHLAS_UNROLL_BY(4)
    for (auto k = static_cast<int>(call.order()) - 1; k >= 0; --k) {
      if (!passes::is_finite(upper(k, k)) || size1(upper(k, k)) == 0) failure = k + 1;
    }
    if (panel.first == 0) packing.report(block, call.info, failure);
    return failure != 0;
  }

  BATCHLAS_DEVICE void exchange(LocalMatrix<T> side, LocalMatrix<int> rows, int n, bool undo) const {
    BATCHLAS_ROLLED
    for (int done = 0; done < n - 1; ++done) {
      const int k = undo ? n - 2 - done : done;
      T& other = side[passes::partner_of(k, rows[k], call.first_row, n)];
      const T own = side[k];
      side[k] = other;
      other = own;
    }
  }
};

template <class T, int Rows>
Refusal launch(const gpu::Stream& stream, const Solve& call) {
  const int padded = round_up(call.order() == 0 ? 1 : static_cast<int>(call.order()), Rows);
  Packing packing(call.x.batch);
  const Slot<T> first = packing.reserve<T>(padded, padded);
  const Slot<T> second = call.cholesky ? first : packing.reserve<T>(padded, padded);
  const Slot<RealOf<T>> first_scales = packing.reserve<RealOf<T>>(padded);
  const Slot<RealOf<T>> second_scales = call.cholesky ? first_scales : packing.reserve<RealOf<T>>(padded);
  const Slot<int> pivots = packing.reserve<int>(call.cholesky ? 0 : padded);
  const PanelGrid panels(stream.limits, call.x.cols, packing.stride(), local_ld<T>(padded) * sizeof(T));
  const Slot<T> b = packing.reserve<T>(padded, panels.width());
  packing.spread(stream.limits, panels.width());
  packing.thin_out(stream.limits);
  const auto rows = AnyMatrix::packed(const_cast<int32_t*>(call.pivots), DType::I32, call.order(), 1, call.x.batch);
  const SolveKernel<T, Rows> kernel{.packing = packing,
                                    .call = call,
                                    .first = {packing, call.first().held, first},
                                    .second = {packing, call.cholesky ? AnyMatrix{} : call.second().held, second},
                                    .pivots = {packing, rows, pivots},
                                    .b = {packing, panels.first_of(call.b), b},
                                    .x = {packing, panels.first_of(call.x), b},
                                    .first_scales = first_scales,
                                    .second_scales = second_scales,
                                    .panels = panels};
  return gpu::launch(stream, panels.grid(packing), kernel);
}

}  // namespace

Refusal solve_columns(const gpu::Stream& stream, const Solve& call, const select::Knobs& knobs) {
  if (const Refusal refusal = order_refusal<gpu::Lanes>(call.order())) return refusal;
  return gpu::with_scalar(call.dtype(), [&]<class T>(T) {
    return knobs["rows"] == 4 ? launch<T, 4>(stream, call) : launch<T, 8>(stream, call);
  });
}

}  // namespace batchlas::ops
