// A block eliminates an item in shared memory with its right-hand sides as further columns, and substitutes backwards.
#include "ops/lu/gesv/gpu_outcome.hh"
#include "ops/lu/getrf/gpu_blocked.hh"
#include "ops/lu/getrs/gpu_substitute.hh"

namespace batchlas::ops {
namespace {

using namespace blocked_lu;

template <class T>
struct SolveOnChip {
  static constexpr int max_threads = OnChip<T>::max_threads;
  static constexpr int max_registers = OnChip<T>::max_registers;
  Rescue<T> rescue;
  Layout<T> layout;

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    const Gesv& call = rescue.call();
    const int64_t item = block.index();
    const auto n = static_cast<int>(call.a.rows_of(item));
    const auto cols = static_cast<int>(call.x.cols_of(item));
    const Shape shape{side * strips_of(n), n, strips_of(n) + strips_of(cols), n, call.in_place};
    const SharedMatrix<T> a = layout.matrix(block, shape.height);
    const SharedMatrix<T> x = a.from(0, strips_of(n));
    int* const pivots = layout.pivots(block);
    prefetch_later_item<T>(block, call.a);
    rescue.start(block);
    BATCHLAS_ROLLED
    for (int part = 0; part < 2; ++part) {
      const int width = part == 0 ? n : cols;
      (part == 0 ? a : x)
          .start_load(block, {Item<T>::of(part == 0 ? call.a : call.b, item), n, width}, shape.height,
                      strips_of(width));
    }
    block.finish_copies();
    const int failure = Elimination<T>(block, layout, shape, pivots).run();
    Substitution<T, true>{a, n, n, false}.run(block, cols, x);

    const Outcome<T> outcome(block, call, item, failure, a, pivots, {call.a, item}, x);
    BATCHLAS_ROLLED
    for (int part = call.in_place ? 0 : 1; part < (outcome.solved ? 2 : 1); ++part)
      (part == 0 ? a : x).store(block, {Item<T>::of(part == 0 ? call.a : call.x, item), n, part == 0 ? n : cols});
    if (call.in_place) return;
    const bool claimed = rescue.claim(block, block.team<32>(), item, outcome.range_check);
    block.sync();
    rescue.finish(block, item, claimed ? 0 : -1);
  }
};

}  // namespace

Refusal gesv_block(const gpu::Stream& stream, const Gesv& call, const select::Knobs& /*knobs*/) {
  if (call.trans != Transpose::NoTrans) return "it does not transpose";
  if (call.x.cols > 2 * side) return "it has more than 16 right-hand sides";
  return gpu::with_scalar(call.dtype(), [&]<class T>(T) {
    OnChip<T> plan(stream.limits, call.a, strips_of(static_cast<int>(call.x.cols)), 0, call.b, call.x);
    if (plan.refusal != nullptr) return plan.refusal;
    const SolveOnChip<T> kernel{{call, stream.limits, plan.grid}, plan.layout};
    return gpu::launch(stream, plan.grid, kernel);
  });
}

}  // namespace batchlas::ops
