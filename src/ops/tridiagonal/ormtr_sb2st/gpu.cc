#include "passes/gpu.hh"

#include "ops/tridiagonal/ormtr_sb2st/kernel_window.hh"

namespace batchlas::passes {

template void run_on_gpu(const gpu::Stream&, const ops::ApplyChased&);

}  // namespace batchlas::passes
