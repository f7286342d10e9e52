// A block inverts an item in shared memory by blocked Gauss-Jordan elimination. As with LAPACK's getri, it is X A − I
// that is sure to be small.
#include "ops/lu/gesv/gpu_rescue.hh"
#include "ops/lu/getrf/gpu_blocked.hh"

namespace batchlas::ops {
namespace {

using namespace blocked_lu;

template <class T>
struct InvertOnChip {
  using R = RealOf<T>;
  static constexpr int max_threads = OnChip<T>::max_threads;
  static constexpr int max_registers = OnChip<T>::max_registers;
  Rescue<T> rescue;
  Layout<T> layout;

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    const Gesv& call = rescue.call();
    const int64_t item = block.index();
    const auto n = static_cast<int>(call.a.rows_of(item));
    const Shape shape{side * strips_of(n), n, strips_of(n) + 1, n};
    const SharedMatrix<T> a = layout.matrix(block, shape.height);
    int* const pivots = layout.pivots(block);
    int* const columns = layout.table(block);
    prefetch_later_item<T>(block, call.a);
    rescue.start(block);
    a.from(0, 1).start_load(block, {Item<T>::of(call.a, item), n, n}, shape.height, shape.strips - 1);
    PivotRange<R> range;
    block.finish_copies();
    const int failure = Elimination<T, true>(block, layout, shape, pivots).run([&](T pivot) { range.see(pivot, T{}); });
    BATCHLAS_ROLLED
    for (int col = block.thread(); col < n; col += block.threads()) {
      const int source = target_of(col, pivots, n);
      columns[col] = (source >> 3) * a.stride * side + (source & 7);
    }
    const auto team = block.team<32>();
    range = range.in(team);
    block.sync();

    Magnitude<R> inverse;
    const Item<T> out = Item<T>::of(call.x, item);
    a.store(block, {out, n, failure == 0 ? n : 0}, [&](int row, int col) {
      const T entry = a.data[(columns[col] >> 3) + (Strip<T>::place(row) ^ (columns[col] & 7))];
      inverse.see(entry);
      return entry;
    });
    if (failure != 0) out.fill_with_nan(block, n, n);
    if (call.info != nullptr && block.thread() == 0) call.info[item] = failure;
    const bool claimed = rescue.claim(block, team, item, RangeCheck<R>::of_inverse(range, joined(team, inverse)));
    block.sync();
    rescue.finish(block, item, claimed ? 0 : -1);
  }
};

}  // namespace

Refusal inv_block(const gpu::Stream& stream, const Gesv& call, const select::Knobs& /*knobs*/) {
  return gpu::with_scalar(call.dtype(), [&]<class T>(T) {
    OnChip<T> plan(stream.limits, call.a, 2, OnChip<T>::padded(call.order()), call.x);
    if (plan.refusal != nullptr) return plan.refusal;
    const InvertOnChip<T> kernel{{call, stream.limits, plan.grid, /*wanted=*/8}, plan.layout};
    return gpu::launch(stream, plan.grid, kernel);
  });
}

}  // namespace batchlas::ops
