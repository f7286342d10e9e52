#include "passes/gpu.hh"

#include "passes/move.hh"
#include "passes/pivots.hh"
#include "passes/status.hh"

namespace batchlas::passes {

template void run_on_gpu(const gpu::Stream&, const Move&);
template void run_on_gpu(const gpu::Stream&, const Rescale&);
template void run_on_gpu(const gpu::Stream&, const TracePivots&);
template void run_on_gpu(const gpu::Stream&, const MergeInfo&);
template void run_on_gpu(const gpu::Stream&, const CheckDiagonal&);

}  // namespace batchlas::passes
