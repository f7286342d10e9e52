#include "ops/eigen/syevx/kernel_lobpcg.hh"
#include "ops/eigen/syevx/kernel_window.hh"
#include "passes/cpu_group.hh"

namespace batchlas::passes {

template void run_groups_on_cpu<simd::Isa::BATCHLAS_ISA>(const ops::NormaliseSparse&);
template void run_groups_on_cpu<simd::Isa::BATCHLAS_ISA>(const ops::FindGershgorinDiscs&);
template void run_groups_on_cpu<simd::Isa::BATCHLAS_ISA>(const ops::KeepWindow&);
template void run_groups_on_cpu<simd::Isa::BATCHLAS_ISA>(const ops::OrientSpectrum&);
template void run_groups_on_cpu<simd::Isa::BATCHLAS_ISA>(const ops::MeasurePairs&);
template void run_groups_on_cpu<simd::Isa::BATCHLAS_ISA>(const ops::OrderSmallRowsFirst&);

}  // namespace batchlas::passes
