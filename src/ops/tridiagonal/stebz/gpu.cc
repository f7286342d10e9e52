#include "passes/gpu.hh"

#include "ops/tridiagonal/stebz/kernel_bisect.hh"

namespace batchlas::passes {

template void run_on_gpu(const gpu::Stream&, const OnReals<ops::CountAtNodes<false>>&);
template void run_on_gpu(const gpu::Stream&, const OnReals<ops::CountAtNodes<true>>&);
template void run_on_gpu(const gpu::Stream&, const OnReals<ops::Bisect<false>>&);
template void run_on_gpu(const gpu::Stream&, const OnReals<ops::Bisect<true>>&);

}  // namespace batchlas::passes
