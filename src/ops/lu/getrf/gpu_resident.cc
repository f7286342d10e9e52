#include "ops/lu/getrf/gpu_resident.hh"

#include "ops/lu/getrf/gpu_verdict.hh"

namespace batchlas::ops {
namespace {

using namespace blocked_lu;

template <class T>
struct FactorInPanels {
  static constexpr int max_threads = Resident<T>::max_threads;
  static constexpr int max_registers = Resident<T>::max_registers;
  Getrf call;
  Room<T> room;

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    const gpu::Cluster cluster(block);
    const int64_t item = cluster.index();
    const auto m = static_cast<int>(call.a.rows_of(item));
    const auto n = static_cast<int>(call.a.cols_of(item));
    const Item<T> out = Item<T>::of(call.out, item);
    const int failure = Factorisation<T>(block, room, out, m, n).run(Item<T>::of(call.a, item));
    if (cluster.rank() != 0) return;
    EntriesOf<T> given(call.a, item);
    if (call.a.data == call.out.data) given.data = nullptr;
    const int* const pivots = room.layout.pivots(block);
    const int info = verdict(block.team<32>(), failure, EntriesOf<T>(call.out, item), m, n, pivots,
                             call.checks_range ? &given : nullptr);
    deliver<T>(block, call, item, pivots, info);
  }
};

}  // namespace

Refusal getrf_resident(const gpu::Stream& stream, const Getrf& call, const select::Knobs& /*knobs*/) {
  return gpu::with_scalar(call.dtype(), [&]<class T>(T) {
    const Resident<T> plan(stream, call.a, Sweep<T>::padded(Resident<T>::bounded(call.a.rows)));
    const Refusal refusal = plan.refusal != nullptr ? plan.refusal : reach_refusal<T>(call.a, call.out);
    if (refusal != nullptr) return refusal;
    return gpu::launch_clusters(stream, plan.grid, plan.blocks, FactorInPanels<T>{call, plan.room});
  });
}

}  // namespace batchlas::ops
