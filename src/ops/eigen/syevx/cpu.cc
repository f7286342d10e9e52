#include "ops/eigen/lanczos/kernel_basis.hh"
#include "ops/eigen/syevx/kernel_lobpcg.hh"
#include "ops/eigen/syevx/kernel_window.hh"
#include "passes/cpu_group.hh"

namespace batchlas::passes {

template void run_crews_on_cpu<simd::Isa::BATCHLAS_ISA>(const ops::NormaliseSparse&);
template void run_crews_on_cpu<simd::Isa::BATCHLAS_ISA>(const ops::Survey&);
template void run_crews_on_cpu<simd::Isa::BATCHLAS_ISA>(const ops::KeepWindow&);
template void run_crews_on_cpu<simd::Isa::BATCHLAS_ISA>(const ops::Turn&);
template void run_crews_on_cpu<simd::Isa::BATCHLAS_ISA>(const ops::MeasurePairs&);
template void run_crews_on_cpu<simd::Isa::BATCHLAS_ISA>(const ops::LightRowsFirst&);
template void run_crews_on_cpu<simd::Isa::BATCHLAS_ISA>(const ops::ExtendBasis&);
template void run_crews_on_cpu<simd::Isa::BATCHLAS_ISA>(const ops::RayleighQuotients&);

}  // namespace batchlas::passes
