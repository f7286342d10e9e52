#include "ops/tridiagonal/steqr_bdsqr/kernel_iteration.hh"
#include "passes/gpu_group.hh"

namespace batchlas::passes {

template void run_groups_on_gpu(const gpu::Stream&, const ops::Iterate<false>&, const GroupLaunch&);
template void run_groups_on_gpu(const gpu::Stream&, const ops::Iterate<true>&, const GroupLaunch&);

}  // namespace batchlas::passes
