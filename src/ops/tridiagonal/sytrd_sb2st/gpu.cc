#include "ops/tridiagonal/sytrd_sb2st/kernel_chase.hh"
#include "passes/gpu_group.hh"

namespace batchlas::passes {

template void run_groups_on_gpu(const gpu::Stream&, const ops::ChaseBulges&, const GroupLaunch&);

}  // namespace batchlas::passes
