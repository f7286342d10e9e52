#include "ops/eigen/ritz_values/kernel_quotients.hh"
#include "passes/gpu_group.hh"

namespace batchlas::passes {

template void run_groups_on_gpu(const gpu::Stream&, const ops::RayleighQuotients&, const GroupLaunch&);

}  // namespace batchlas::passes
