#include "ops/eigen/lanczos/kernel_basis.hh"
#include "passes/gpu_group.hh"

namespace batchlas::passes {

template void run_groups_on_gpu(const gpu::Stream&, const ops::ExtendBasis&, const GroupLaunch&);

}  // namespace batchlas::passes
