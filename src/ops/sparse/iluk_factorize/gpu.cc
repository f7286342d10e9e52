#include "ops/sparse/iluk_factorize/kernel_eliminate.hh"
#include "passes/gpu_group.hh"

namespace batchlas::passes {

template void run_groups_on_gpu(const gpu::Stream&, const ops::IluFactorize&, const GroupLaunch&);

}  // namespace batchlas::passes
