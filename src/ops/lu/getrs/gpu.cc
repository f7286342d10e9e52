// As trsm's kernel, with the factors in shared memory: each thread exchanges and solves its own columns.
#include "passes/gpu.hh"
#include "batchlas/gpu/rare.hh"
#include "device/column_solver.hh"
#include "device/panels.hh"
#include "ops/lu/getrs/call.hh"
#include "ops/lu/getrs/kernel_checks.hh"
#include "passes/pivots.hh"

namespace batchlas::ops {
namespace {

using namespace device;

/// For a thread's columns of the solution `x`, whose right-hand sides are still in global memory.
template <class T>
BATCHLAS_RARE void report_overflow(const Solve& call, int64_t item, LocalMatrix<T> x, Panel panel, int lane,
                                   int lanes) {
  if (call.checks && !columns_are_finite<T>(call.factors, item, 0, call.order())) return;
  const AnyMatrix solutions{x.data, call.dtype(), call.order(), panel.count, 1, 1, x.ld};
  BATCHLAS_ROLLED
  for (int col = lane; col < panel.count; col += lanes) {
    if (!columns_are_finite<T>(solutions, 0, col, 1) && columns_are_finite<T>(call.b, item, panel.first + col, 1))
      call.info[item] = out_of_range;
  }
}

template <class T, int Rows, bool Cholesky>
struct SolveKernel {
  using R = RealOf<T>;
  using Factors = Transfer<T, Cholesky ? Region::Lower : Region::Whole>;
  static constexpr int max_threads = Packing::usual_threads;
  static constexpr int max_registers = sizeof(T) == 4 && Rows == 8 && Cholesky ? 128 : 0;

  Packing packing;
  Solve call;
  Factors factors;  ///< With the first one in the lower triangle.
  Transfer<int> pivots;
  Transfer<T> b;
  Transfer<T> x;
  Slot<R> scales;
  PanelGrid panels;

  BATCHLAS_DEVICE void operator()(gpu::Block place) const {
    const gpu::Block block = panels.block_of(place);
    const Panel panel = panels.panel_of(place);
    factors.start_load(block, packing);
    if (!Cholesky) pivots.start_load(block, packing);
    b.start_load(block, packing, panel);
    block.finish_copies();

    const bool present = packing.item(block) < packing.count(block);
    const int n = present ? static_cast<int>(call.order()) : 0;
    const int lane = packing.lane(block);
    const auto local = [&](auto slot) { return packing.local(block, slot); };
    const int64_t item = packing.first(block) + packing.item(block);
    const int failure = present ? failure_of(item, local(factors.slot()), local(pivots.slot())) : 0;
    const bool failed = failure != 0;
    if (call.checks && (failed || panels.count() == 1)) packing.report(block, call.info, failure);
    if (call.checks) block.sync();
    const ColumnSolver<T, Rows, Factor::Lower> forwards(local(factors.slot()), local(scales), n);
    const ColumnSolver<T, Rows, Cholesky ? Factor::LowerTransposed : Factor::Upper> backwards(local(factors.slot()),
                                                                                              local(scales), n);
    backwards.prepare(lane, packing.lanes(), false);
    const bool exchanges_first = !Cholesky && call.exchanges_first();
    const bool exchanges_last = !Cholesky && !exchanges_first;
    block.sync();

    bool spoilt = false;
    BATCHLAS_ROLLED
    for (int col = lane; col < (present && !(failed && call.in_place) ? panel.count : 0); col += packing.lanes()) {
      const LocalMatrix<T> side = local(b.slot()).column(col);
      BATCHLAS_ROLLED
      for (int row = 0; (failed || !call.b.given()) && row < n; ++row)
        side[row] = failed ? not_a_number<T>() : make<T>(row == panel.first + col ? 1 : 0);
      if (failed) continue;
      if (exchanges_first) exchange(side, local(pivots.slot()), n, false);
      forwards.solve(side, make<T>(1), call.first().conjugate, exchanges_first);
      backwards.solve(side, make<T>(1), call.second().conjugate, exchanges_last);
      spoilt |= !passes::is_finite(side[0]);  // Whatever is not finite reaches the unknown that is found last.
      if (exchanges_last) exchange(side, local(pivots.slot()), n, true);
    }
    if (__builtin_expect(spoilt && call.info != nullptr, 0))
      report_overflow(call, item, local(b.slot()), panel, lane, packing.lanes());
    block.sync();
    x.store(block, packing, panel);
  }

  BATCHLAS_DEVICE int failure_of(int64_t item, LocalMatrix<T> upper, LocalMatrix<int> rows) const {
    // The block of another panel may be reporting an overflow there, which must not change what this one does.
    if (call.failed != nullptr) return max(call.failed[item], 0);
    if (Cholesky) return 0;
    const auto n = static_cast<int>(call.order());
    int failure = 0;
    bool stray = false;
    BATCHLAS_UNROLL_BY(4)
    for (int k = n - 1; k >= 0; --k) {
      if (call.checks && (!passes::is_finite(upper(k, k)) || size1(upper(k, k)) == 0)) failure = k + 1;
      stray |= is_bad_pivot(k, rows[k], call.first_row, n);
    }
    return stray ? bad_pivot : failure;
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

template <class T, int Rows, bool Cholesky>
Refusal launch(const gpu::Stream& stream, const Solve& call, int share) {
  const int padded = round_up(call.order() == 0 ? 1 : static_cast<int>(call.order()), Rows);
  Packing packing(call.x.batch);
  const Slot<T> factors = packing.reserve<T>(padded, padded);
  const Slot<RealOf<T>> scales = packing.reserve<RealOf<T>>(padded);
  const Slot<int> pivots = packing.reserve<int>(Cholesky ? 0 : padded);
  const PanelGrid panels(stream.limits, call.x.cols, packing.stride(), local_ld<T>(padded) * sizeof(T));
  const Slot<T> b = packing.reserve<T>(padded, panels.width());
  packing.spread(stream.limits, (panels.width() + share - 1) / share);
  packing.thin_out(stream.limits);
  const auto rows = AnyMatrix::packed(const_cast<int32_t*>(call.pivots), DType::I32, call.order(), 1, call.x.batch);
  const SolveKernel<T, Rows, Cholesky> kernel{.packing = packing,
                                              .call = call,
                                              .factors = {packing, call.first().held, factors},
                                              .pivots = {packing, rows, pivots},
                                              .b = {packing, panels.first_of(call.b), b},
                                              .x = {packing, panels.first_of(call.x), b},
                                              .scales = scales,
                                              .panels = panels};
  if (call.checks && call.info != nullptr && panels.count() > 1)
    passes::run_on_gpu(stream, ClearInfo{.x = call.x, .info = call.info});
  return gpu::launch(stream, panels.grid(packing), kernel);
}

template <class T, int Rows>
Refusal launch(const gpu::Stream& stream, const Solve& call, int share) {
  return call.cholesky ? launch<T, Rows, true>(stream, call, share) : launch<T, Rows, false>(stream, call, share);
}

}  // namespace

Refusal solve_columns(const gpu::Stream& stream, const Solve& call, const select::Knobs& knobs) {
  if (call.order() > most_solved_rows) return "the order is above 96";
  return gpu::with_scalar(call.dtype(), [&]<class T>(T) {
    return knobs["rows"] == 4 ? launch<T, 4>(stream, call, knobs["share"]) : launch<T, 8>(stream, call, knobs["share"]);
  });
}

}  // namespace batchlas::ops

template void batchlas::passes::run_on_gpu(const gpu::Stream&, const ops::CheckSolution&);
template void batchlas::passes::run_on_gpu(const gpu::Stream&, const ops::FailBadPivots&);
template void batchlas::passes::run_on_gpu(const gpu::Stream&, const ops::ClearInfo&);
