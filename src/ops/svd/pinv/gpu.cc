#include "passes/gpu.hh"

#include "ops/svd/pinv/kernel_full_rank.hh"
#include "ops/svd/pinv/kernel_truncate.hh"

namespace batchlas::passes {

template void run_on_gpu(const gpu::Stream&, const OnReals<ops::Truncate>&);
template void run_on_gpu(const gpu::Stream&, const OnReals<ops::ProveRanks>&);
template void run_on_gpu(const gpu::Stream&, const OnReals<ops::CheckSides>&);
template void run_on_gpu(const gpu::Stream&, const ops::ShiftGram&);
template void run_on_gpu(const gpu::Stream&, const ops::MultiplyColumns&);
template void run_on_gpu(const gpu::Stream&, const ops::InvertPending&);
template void run_on_gpu(const gpu::Stream&, const ops::UnscaleSolution&);

}  // namespace batchlas::passes
