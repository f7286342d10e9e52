#include "ops/cholesky/potrf/gpu_tiles.hh"

namespace batchlas::ops {
namespace {

template <class T>
struct Kernel {
  static constexpr int max_threads = tiles::threads;
  static constexpr int max_registers = tiles::registers<T>;

  tiles::FactorTasks<T> factors;
  gpu::Progress* drawn;

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    tiles::Worker<T> worker(block, *drawn);
    worker.run(factors.tasks(), [&](int index) { return factors.run(worker, index, [](const auto&...) {}); });
  }
};

}  // namespace

Refusal potrf_tiles(const gpu::Stream& stream, const Potrf& call, const select::Knobs& /*knobs*/,
                    select::Scratch& scratch) {
  return gpu::with_scalar(call.dtype(), [&]<class T>(T) {
    if (const Refusal refusal = tiles::FactorTasks<T>::refusal(stream, call)) return refusal;
    auto* const progress = static_cast<gpu::Progress*>(scratch.data);
    Kernel<T> kernel{tiles::FactorTasks<T>(call), progress};
    const int counts = kernel.factors.counts() + 1;
    scratch.bytes = counts * int64_t{sizeof(gpu::Progress)} + call.a.batch * int64_t{sizeof(int32_t)};
    if (!stream.probe) kernel.factors.count_in(progress + 1, reinterpret_cast<int32_t*>(progress + counts));
    return tiles::launch<T>(stream, kernel, kernel.factors.tasks(), progress, counts);
  });
}

}  // namespace batchlas::ops
