#include "ops/blas/trsm/gpu_tiles.hh"

namespace batchlas::ops {

Refusal trsm_tiles(const gpu::Stream& stream, const Trsm& call, const select::Knobs& /*knobs*/,
                   select::Scratch& scratch) {
  if (call.alpha.is_zero()) return "alpha is 0";
  return gpu::with_scalar(call.dtype(), [&]<class T>(T) {
    if (const Refusal refusal = tiles::SolveTasks<T>::refusal(stream, call)) return refusal;
    return tiles::launch<T>(stream, tiles::SolveTasks<T>(call), scratch);
  });
}

}  // namespace batchlas::ops
