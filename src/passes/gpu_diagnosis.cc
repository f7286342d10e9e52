#include "passes/diagnosis.hh"
#include "passes/gpu.hh"
#include "passes/gpu_group.hh"

namespace batchlas::passes {

template void run_on_gpu(const gpu::Stream&, const DiagnoseSmall&);
template void run_on_gpu(const gpu::Stream&, const ScreenLarge&);
template void run_crews_on_gpu(const gpu::Stream&, const Diagnose&, const CrewBlocks&);

}  // namespace batchlas::passes
