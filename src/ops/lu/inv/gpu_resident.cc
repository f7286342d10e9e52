// Blocked Gauss-Jordan elimination of an item that shared memory cannot hold, in the manner of getrf's resident kernel.
// Below a panel's candidates stand the rows above the diagonal, and then minus the identity. Its LU factorisation turns
// those into the multipliers of the rows above and of the pivot rows themselves, so one sweep updates every row.
#include "ops/lu/getrf/gpu_resident.hh"

#include "ops/lu/gesv/gpu_rescue.hh"

namespace batchlas::ops {
namespace {

using namespace blocked_lu;

template <class T>
struct InvertInPanels {
  using R = RealOf<T>;
  static constexpr int max_threads = Resident<T>::max_threads;
  static constexpr int max_registers = Resident<T>::max_registers;
  Gesv call;
  Room<T> room;
  int width;
  ScratchRescue<T> rescue;

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    const gpu::Cluster cluster(block);
    const int64_t item = cluster.index();
    const auto n = static_cast<int>(call.a.rows_of(item));
    const Item<T> x = Item<T>::of(call.x, item);
    PivotRange<R> range;
    int failure = 0;
    BATCHLAS_ROLLED
    for (int done = 0; done < n; done += width) {
      const int failed = step(block, done == 0 ? Item<T>::of(call.a, item) : x, x, n, done, range);
      if (failure == 0 && failed != 0) failure = done + failed;
    }

    int* const columns = room.layout.table(block);
    BATCHLAS_ROLLED
    for (int col = block.thread(); col < n; col += block.threads())
      columns[col] = target_of(col, room.layout.pivots(block), n);
    const int each = side * strips_of((n + cluster.size() - 1) / cluster.size());
    const int first = min(cluster.rank() * each, n);
    Magnitude<R> inverse;
    room.permute(
        block, {x.transposed().from(0, first), n, min(n - first, each)}, [&](int col) { return columns[col]; },
        [&](T entry) {
          inverse.see(entry);
          return choose(failure == 0, entry, not_a_number<T>());
        });
    if (call.info != nullptr && cluster.rank() == 0 && block.thread() == 0) call.info[item] = failure;
    const auto team = block.team<32>();
    rescue.finish(block, call, item, RangeCheck<R>::of_inverse(range.in(team), joined(team, inverse)));
  }

  BATCHLAS_DEVICE int step(gpu::Block block, Item<T> a, Item<T> x, int n, int done, PivotRange<R>& range) const {
    const gpu::Cluster cluster(block);
    const int count = min(n - done, width);
    const int padded = Sweep<T>::padded(n);
    const int depth = Sweep<T>::padded(count);
    const Shape shape{padded + depth, n - done, depth / side, count};
    const SharedMatrix<T> panel = room.layout.matrix(block, shape.height);
    int* const pivots = room.layout.pivots(block) + done;
    BATCHLAS_ROLLED
    for (int part = 0; part < 2; ++part) {
      const Window<T> window{a.from(part == 0 ? done : 0, done), part == 0 ? n - done : done, count};
      panel.from(part * (padded - done), 0).start_load(block, window, part == 0 ? padded - done : done, shape.strips);
    }
    BATCHLAS_ROLLED
    for (int at = block.thread(); at < depth * depth; at += block.threads())
      panel(padded + at / depth, at % depth) = make<T>(at / depth == at % depth && at % depth < count ? -1 : 0);
    block.finish_copies();
    cluster.arrive();
    const int failure = Elimination<T>(block, room.layout, shape, pivots).run([&](T pivot) { range.see(pivot, T{}); });
    BATCHLAS_ROLLED
    for (int index = block.thread(); index < shape.height; index += block.threads()) {
      const int above = done + index - padded;
      Route route = Route{};
      if (done + index < n)
        route = Route{done + origin_of(index, pivots, 0, count), index < count ? Route::none : done + index};
      if (above >= 0 && above < done + count) route = Route{above < done ? above : Route::none, above};
      room.routes(block)[index] = route;
    }
    block.sync();
    cluster.await();
    for (int k = block.thread(); k < count; k += block.threads()) pivots[k] += done;
    const Sweep<T> sweep{panel, shape.strips, shape.height, room.routes(block), a, x, {done, done + count}, depth};
    sweep.run(block, {0, n}, cluster.rank(), cluster.size());
    cluster.sync();
    return failure;
  }
};

}  // namespace

Refusal inv_resident(const gpu::Stream& stream, const Gesv& call, const select::Knobs& /*knobs*/,
                     select::Scratch& scratch) {
  return gpu::with_scalar(call.dtype(), [&]<class T>(T) {
    const int padded = Sweep<T>::padded(Resident<T>::bounded(call.order()));
    const int height = padded + side * Sweep<T>::most_strips;
    const Resident<T> plan(stream, call.a, height);
    const Refusal refusal = plan.refusal != nullptr ? plan.refusal : reach_refusal<T>(call.a, call.x);
    if (refusal != nullptr) return refusal;
    // The panels are as even as they can be.
    const int panels = (padded + plan.room.width(height) - 1) / plan.room.width(height);
    const int width = Sweep<T>::padded(panels == 0 ? 1 : (padded + panels - 1) / panels);
    const InvertInPanels<T> kernel{call, plan.room, width, {call, plan.grid, scratch}};
    return gpu::launch_clusters(stream, plan.grid, plan.blocks, kernel);
  });
}

}  // namespace batchlas::ops
