#include "linalg/kernel_frame.hh"
#include "linalg/kernel_schur_basis.hh"
#include "passes/gpu.hh"
#include "passes/gpu_group.hh"

namespace batchlas::passes {

template void run_on_gpu(const gpu::Stream&, const linalg::ChangeSchurBasis<false>&);
template void run_on_gpu(const gpu::Stream&, const linalg::ChangeSchurBasis<true>&);
template void run_groups_on_gpu(const gpu::Stream&, const linalg::SolveFrame&, const GroupLaunch&);

}  // namespace batchlas::passes
