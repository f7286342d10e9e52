// A block factorises an item in shared memory, so that global memory is read and written once.
#include "ops/lu/getrf/gpu_blocked.hh"
#include "ops/lu/getrf/gpu_verdict.hh"

namespace batchlas::ops {
namespace {

using namespace blocked_lu;

template <class T>
struct FactorOnChip {
  static constexpr int max_threads = OnChip<T>::max_threads;
  static constexpr int max_registers = OnChip<T>::max_registers;
  Getrf call;
  Layout<T> layout;

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    const int64_t item = block.index();
    const auto m = static_cast<int>(call.a.rows_of(item));
    const auto n = static_cast<int>(call.a.cols_of(item));
    const Shape shape{side * strips_of(m), m, strips_of(n), min(m, n)};
    const SharedMatrix<T> a = layout.matrix(block, shape.height);
    int* const pivots = layout.pivots(block);
    prefetch_later_item<T>(block, call.a);
    a.start_load(block, {Item<T>::of(call.a, item), m, n}, shape.height, shape.strips);
    block.finish_copies();
    const int failure = Elimination<T>(block, layout, shape, pivots).run();
    const EntriesOf<T> given(call.a, item);
    const int info = verdict(block.team<32>(), failure, a, m, n, pivots, call.checks_range ? &given : nullptr);
    if (deliver<T>(block, call, item, pivots, info)) a.store(block, {Item<T>::of(call.out, item), m, n});
  }
};

}  // namespace

Refusal getrf_block(const gpu::Stream& stream, const Getrf& call, const select::Knobs& /*knobs*/) {
  return gpu::with_scalar(call.dtype(), [&]<class T>(T) {
    const OnChip<T> plan(stream.limits, call.a, 0, 0, call.out);
    return plan.refusal != nullptr ? plan.refusal : gpu::launch(stream, plan.grid, FactorOnChip<T>{call, plan.layout});
  });
}

}  // namespace batchlas::ops
