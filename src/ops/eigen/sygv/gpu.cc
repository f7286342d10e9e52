#include "passes/gpu.hh"
#include "ops/eigen/sygv/call.hh"
#include "ops/eigen/sygv/kernel_status.hh"

namespace batchlas::passes {

template void run_on_gpu(const gpu::Stream&, const ops::ReportCholeskyFailure&);

}  // namespace batchlas::passes
