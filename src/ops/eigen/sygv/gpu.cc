#include "passes/gpu.hh"
#include "ops/eigen/sygv/call.hh"

namespace batchlas::passes {

template void run_on_gpu(const gpu::Stream&, const ops::ReportCholeskyFailure&);

}  // namespace batchlas::passes
