// As getrf's resident kernel, after which the first block of the item solves for a few right-hand sides.
#include "ops/lu/getrs/gpu_resident.hh"

#include "ops/lu/gesv/gpu_outcome.hh"

namespace batchlas::ops {
namespace {

using namespace blocked_lu;

template <class T>
struct FactorAndSolve {
  static constexpr int max_threads = Resident<T>::max_threads;
  static constexpr int max_registers = Resident<T>::max_registers;
  Gesv call;
  Triangles<T> triangles;
  AnyMatrix factors;
  Room<T> room;
  ScratchRescue<T> rescue;

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    const gpu::Cluster cluster(block);
    const int64_t item = cluster.index();
    const auto n = static_cast<int>(call.a.rows_of(item));
    const auto cols = static_cast<int>(call.x.cols_of(item));
    const int failure = Factorisation<T>(block, room, Item<T>::of(factors, item), n, n).run(Item<T>::of(call.a, item));
    if (cluster.rank() != 0) return;
    const FewSides<T> x(block, room, triangles, n, cols);
    x.solve(call.b, item);
    EntriesOf<T> given(call.a, item);
    given.data = nullptr;
    const Outcome<T> outcome(block, call, item, failure, EntriesOf<T>(factors, item), room.layout.pivots(block), given,
                             x);
    if (outcome.solved) x.store(Item<T>::of(call.x, item));
    if (!call.in_place) rescue.finish_alone(block, call, item, outcome.range_check);
  }
};

}  // namespace

Refusal gesv_resident(const gpu::Stream& stream, const Gesv& call, const select::Knobs& /*knobs*/,
                      select::Scratch& scratch) {
  return gpu::with_scalar(call.dtype(), [&]<class T>(T) -> Refusal {
    if (call.x.cols > Triangles<T>::few) return "it has more than 4 right-hand sides";
    const int height = Sweep<T>::padded(Resident<T>::bounded(call.order()));
    const Resident<T> plan(stream, call.a, height, Triangles<T>::table_for(height, static_cast<int>(call.x.cols)));
    const Refusal refusal = plan.refusal != nullptr ? plan.refusal : reach_refusal<T>(call.a, call.b, call.x);
    if (refusal != nullptr) return refusal;
    const ScratchRescue<T> rescue(call, plan.grid, scratch);
    const AnyMatrix factors =
        call.in_place ? call.a
                      : AnyMatrix::packed(scratch.data, call.dtype(), call.order(), call.order(), call.a.batch);
    const FactorAndSolve<T> kernel{call,
                                   Triangles<T>({.factors = factors, .b = call.b, .x = call.x, .trans = call.trans}),
                                   factors, plan.room, rescue};
    return gpu::launch_clusters(stream, plan.grid, plan.blocks, kernel);
  });
}

}  // namespace batchlas::ops
