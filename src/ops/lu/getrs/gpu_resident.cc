// A few right-hand sides stay in shared memory. More are swept where they lie, and blocks share them out.
#include "ops/lu/getrs/gpu_resident.hh"

#include "batchlas/gpu/rare.hh"
#include "ops/lu/getrs/kernel_checks.hh"
#include "passes/pivots.hh"

namespace batchlas::ops {
namespace {

using namespace blocked_lu;

/// For a column whose solution is not finite.
template <class T>
BATCHLAS_RARE void report_overflow(const Solve& call, int64_t item, int col) {
  if (call.checks && !columns_are_finite<T>(call.factors, item, 0, call.order())) return;
  if (columns_are_finite<T>(call.b, item, col, 1)) call.info[item] = out_of_range;
}

template <class T>
struct SolveInPanels {
  static constexpr int max_threads = 256;
  static constexpr int max_registers = 128;
  Solve call;
  Triangles<T> triangles;
  Room<T> room;
  int slabs;  ///< The blocks of an item.
  int slab_width;

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    const int64_t item = slabs == 1 ? block.index() : block.index() / slabs;
    const auto n = static_cast<int>(call.factors.rows_of(item));
    const auto first = static_cast<int>(block.index() - item * slabs) * slab_width;
    const int cols = max(min(static_cast<int>(call.x.cols_of(item)) - first, slab_width), 0);
    const Item<T> x = Item<T>::of(call.x, item).from(0, first);
    const int failure = failure_of(block, item, n);
    if (call.checks && call.info != nullptr && block.thread() == 0) call.info[item] = failure;
    block.sync();
    if (failure != 0) return x.fill_with_nan(block, n, call.in_place ? 0 : cols);
    if (n == 0) return;
    // Whatever is not finite reaches the unknown that is found last.
    const auto check = [&](const auto& last) {
      BATCHLAS_ROLLED
      for (int col = block.thread(); call.info != nullptr && col < cols; col += block.threads()) {
        if (!passes::is_finite(last(col))) report_overflow<T>(call, item, col);
      }
      block.sync();
    };
    if (call.x.cols <= Triangles<T>::few) {
      const FewSides<T> sides(block, room, triangles, n, cols);
      sides.solve(call.b, item);
      check([&](int col) { return sides(0, col); });
      return sides.store(x);
    }
    sweep(block, item, {x, n, cols}, first);
    check([&](int col) { return x.get(0, col); });
    if (triangles.exchanges_last) permute(block, {x, n, cols});
  }

  /// Also puts the pivots in shared memory. Each warp finds the failure for itself.
  BATCHLAS_DEVICE int failure_of(gpu::Block block, int64_t item, int n) const {
    const auto team = block.team<32>();
    const Item<T> factors = Item<T>::of(call.factors, item);
    uint32_t steps_failed = 0;
    bool stray = false;
    BATCHLAS_UNROLL_BY(4)
    for (int k = team.lane(); k < n && !call.cholesky; k += 32) {
      const int pivot = call.pivots[item * call.order() + k];
      stray |= is_bad_pivot(k, pivot, call.first_row, n);
      if (team.index() == 0) room.layout.pivots(block)[k] = passes::partner_of(k, pivot, call.first_row, n);
      if (call.checks && (!passes::is_finite(factors.get(k, k)) || size1(factors.get(k, k)) == 0))
        steps_failed = max(steps_failed, static_cast<uint32_t>(n - k));
    }
    if (call.failed != nullptr) return max(call.failed[item], 0);
    steps_failed = team.max(steps_failed);
    if (team.any_in_subgroup(stray)) return bad_pivot;
    return steps_failed == 0 ? 0 : n + 1 - static_cast<int>(steps_failed);
  }

  BATCHLAS_DEVICE void permute(gpu::Block block, const Window<T>& x) const {
    const int* const pivots = room.layout.pivots(block);
    int* const origins = room.layout.table(block);
    BATCHLAS_ROLLED
    for (int row = block.thread(); row < x.rows; row += block.threads()) {
      const int origin = origin_of(row, pivots, 0, row + 1);
      origins[triangles.exchanges_first ? row : origin] = triangles.exchanges_first ? origin : row;
    }
    room.permute(block, x, [&](int row) { return origins[row]; }, [](T entry) { return entry; });
  }

  /// `first` is the column of the item at which `x` starts.
  BATCHLAS_DEVICE void sweep(gpu::Block block, int64_t item, const Window<T>& x, int first) const {
    const int n = x.rows;
    const bool apart = call.b.given() && call.b.data != call.x.data;
    // The first sweep can make the exchanges, unless it would overwrite rows that it has yet to read.
    const bool gathers = triangles.exchanges_first && (apart || n <= room.width(Sweep<T>::padded(n)));
    if (!call.b.given()) {
      SharedMatrix<T>::store(block, x, [&](int row, int col) { return make<T>(row == first + col ? 1 : 0); });
      block.sync();
    }
    if (triangles.exchanges_first && !gathers) permute(block, x);
    const auto apply = [&](SharedMatrix<T> panel, bool backward, int done, int steps, bool unit) {
      const bool starts = !backward && done == 0;
      const int height = Sweep<T>::padded(n - done);
      BATCHLAS_ROLLED
      for (int index = block.thread(); index < height; index += block.threads()) {
        const int row = done + index >= n ? Route::none : (backward ? n - 1 - done - index : done + index);
        const int source = starts && gathers && row >= 0 ? origin_of(row, room.layout.pivots(block), 0, row + 1) : row;
        room.routes(block)[index] = Route{source, row};
      }
      block.sync();
      const Sweep<T, true> sweep{.panel = panel,
                                 .strips = Sweep<T>::padded(steps) / side,
                                 .height = height,
                                 .routes = room.routes(block),
                                 .from = starts && apart ? Item<T>::of(call.b, item).from(0, first) : x.item,
                                 .to = x.item,
                                 .divided = unit ? 0 : steps};
      sweep.run(block, {0, x.cols});
      block.sync();
    };
    triangles.each_panel(block, room, item, n, n, apply);
  }
};

template <class T>
Refusal launch(const gpu::Stream& stream, const Solve& call) {
  using Kernel = SolveInPanels<T>;
  if (stream.limits.width != 32) return "it needs subgroups of 32 threads";
  if (call.order() > 4096 || call.x.cols > 1 << 20) return "the order is above 4096, or there are over 2^20 columns";
  if (const Refusal refusal = reach_refusal<T>(call.factors, call.b, call.x)) return refusal;
  const auto cols = static_cast<int>(call.x.cols);
  const bool few = cols <= Triangles<T>::few;
  if (!few && call.info != nullptr && call.b.data == call.x.data) return "it would overwrite B before judging X";
  const int height = Sweep<T>::padded(call.order() == 0 ? 1 : static_cast<int>(call.order()));
  const auto least = [](int a, int b) { return a < b ? a : b; };
  const int strips = least(height / side, few ? 4 : Sweep<T>::most_strips);
  const int table = few ? Triangles<T>::table_for(height, cols) : 0;
  Room<T> room(stream.limits.shared_bytes / 2 - 1024, height, strips, table);
  if (room.strips(height) < least(strips, 4)) room = {stream.limits.shared_bytes, height, strips, table};
  if (room.width(height) <= 0) return "a panel does not fit in shared memory";
  const int most = least(stream.limits.threads, Kernel::max_threads) / 32;
  const int wanted = few ? (height + 63) / 64 : (cols + Sweep<T>::width - 1) / Sweep<T>::width;
  // An item's status needs all of its columns in one block.
  const int slabs = few || call.info != nullptr ? 1 : (wanted + most - 1) / most;
  const int warps = (wanted + slabs - 1) / slabs;
  const int threads = 32 * least(warps < height / 64 ? height / 64 : warps, most);
  const Kernel kernel{call, Triangles<T>(call), room, slabs, few ? cols : warps * Sweep<T>::width};
  return gpu::launch(stream, {call.x.batch * slabs, threads, room.bytes()}, kernel);
}

}  // namespace

Refusal solve_resident(const gpu::Stream& stream, const Solve& call, const select::Knobs& /*knobs*/) {
  return gpu::with_scalar(call.dtype(), [&]<class T>(T) { return launch<T>(stream, call); });
}

}  // namespace batchlas::ops
