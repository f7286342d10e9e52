#include "passes/gpu.hh"
#include "ops/stebz/call.hh"

namespace batchlas::passes {

template void run_on_gpu(const gpu::Stream&, const OnReals<ops::Bisect>&);
template void run_on_gpu(const gpu::Stream&, const OnReals<ops::ShiftSystems>&);
template void run_on_gpu(const gpu::Stream&, const OnReals<ops::MultiplyTridiagonal>&);
template void run_on_gpu(const gpu::Stream&, const OnReals<ops::CountStrays>&);

}  // namespace batchlas::passes
