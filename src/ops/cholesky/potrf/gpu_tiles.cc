#include "ops/cholesky/potrf/gpu_tiles.hh"

namespace batchlas::ops {

Refusal potrf_tiles(const gpu::Stream& stream, const Potrf& call, const select::Knobs& /*knobs*/,
                    select::Scratch& scratch) {
  return gpu::with_scalar(call.dtype(), [&]<class T>(T) {
    if (const Refusal refusal = tiles::FactorTasks<T>::refusal(stream, call)) return refusal;
    return tiles::launch<T>(stream, tiles::FactorTasks<T>(call), scratch);
  });
}

}  // namespace batchlas::ops
