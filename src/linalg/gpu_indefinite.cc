#include "linalg/kernel_indefinite.hh"
#include "passes/gpu.hh"

namespace batchlas::passes {

template void run_on_gpu(const gpu::Stream&, const linalg::SettleBlocks&);
template void run_on_gpu(const gpu::Stream&, const linalg::ExpandLdl&);

}  // namespace batchlas::passes
