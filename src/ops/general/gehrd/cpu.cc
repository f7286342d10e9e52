#include "ops/general/gehrd/kernel_panel.hh"
#include "ops/general/hseqr/cpu_shared_pass.hh"

namespace batchlas::ops {

template void run_shared_on_cpu<simd::Isa::BATCHLAS_ISA>(const ReduceHessenbergPanel&);

}  // namespace batchlas::ops
