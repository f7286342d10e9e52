#include "ops/blas/trsm/gpu_tiles.hh"

namespace batchlas::ops {
namespace {

template <class T>
struct Kernel {
  static constexpr int max_threads = tiles::threads;
  static constexpr int max_registers = tiles::registers<T>;

  tiles::SolveTasks<T> solves;
  gpu::Progress* drawn;

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    tiles::Worker<T> worker(block, *drawn);
    worker.run(solves.tasks(), [&](int index) { return solves.run(worker, solves.task(index)); });
  }
};

}  // namespace

Refusal trsm_tiles(const gpu::Stream& stream, const Trsm& call, const select::Knobs& /*knobs*/,
                   select::Scratch& scratch) {
  if (call.alpha.is_zero()) return "alpha is 0";
  return gpu::with_scalar(call.dtype(), [&]<class T>(T) {
    if (const Refusal refusal = tiles::SolveTasks<T>::refusal(stream, call)) return refusal;
    auto* const progress = static_cast<gpu::Progress*>(scratch.data);
    Kernel<T> kernel{tiles::SolveTasks<T>(call), progress};
    const int counts = kernel.solves.counts() + 1;
    scratch.bytes = counts * int64_t{sizeof(gpu::Progress)};
    if (!stream.probe) kernel.solves.count_in(progress + 1);
    return tiles::launch<T>(stream, kernel, kernel.solves.tasks(), progress, counts);
  });
}

}  // namespace batchlas::ops
