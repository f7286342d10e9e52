#include "passes/diagnosis.hh"
#include "passes/gpu.hh"
#include "passes/gpu_group.hh"

namespace batchlas::passes {

template void run_on_gpu(const gpu::Stream&, const DiagnoseSmall&);
template void run_on_gpu(const gpu::Stream&, const ScreenLarge&);
template void run_groups_on_gpu(const gpu::Stream&, const Diagnose&, const GroupLaunch&);

}  // namespace batchlas::passes
