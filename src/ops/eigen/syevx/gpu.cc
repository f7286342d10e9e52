#include "passes/gpu.hh"

#include "ops/eigen/lanczos/kernel_basis.hh"
#include "ops/eigen/syevx/kernel_convergence.hh"
#include "ops/eigen/syevx/kernel_filter.hh"
#include "ops/eigen/syevx/kernel_lobpcg.hh"
#include "ops/eigen/syevx/kernel_window.hh"
#include "passes/gpu_group.hh"

namespace batchlas::passes {

template void run_crews_on_gpu(const gpu::Stream&, const ops::NormaliseSparse&, const CrewBlocks&);
template void run_crews_on_gpu(const gpu::Stream&, const ops::Survey&, const CrewBlocks&);
template void run_crews_on_gpu(const gpu::Stream&, const ops::KeepWindow&, const CrewBlocks&);
template void run_crews_on_gpu(const gpu::Stream&, const ops::Turn&, const CrewBlocks&);
template void run_crews_on_gpu(const gpu::Stream&, const ops::MeasurePairs&, const CrewBlocks&);
template void run_crews_on_gpu(const gpu::Stream&, const ops::LightRowsFirst&, const CrewBlocks&);
template void run_crews_on_gpu(const gpu::Stream&, const ops::ExtendBasis&, const CrewBlocks&);
template void run_crews_on_gpu(const gpu::Stream&, const ops::RayleighQuotients&, const CrewBlocks&);
template void run_on_gpu(const gpu::Stream&, const ops::Densify&);
template void run_on_gpu(const gpu::Stream&, const ops::FillRandomly&);
template void run_on_gpu(const gpu::Stream&, const ops::FilterStep&);
template void run_on_gpu(const gpu::Stream&, const ops::KeepPairs&);
template void run_on_gpu(const gpu::Stream&, const ops::StartCorrection&);
template void run_on_gpu(const gpu::Stream&, const ops::CorrectionStep&);
template void run_on_gpu(const gpu::Stream&, const ops::GatherBasis&);
template void run_on_gpu(const gpu::Stream&, const ops::MaskProjection&);
template void run_on_gpu(const gpu::Stream&, const ops::ShiftImage&);
template void run_on_gpu(const gpu::Stream&, const OnReals<ops::FindWindow>&);
template void run_on_gpu(const gpu::Stream&, const OnReals<ops::ReportPairs>&);
template void run_on_gpu(const gpu::Stream&, const OnReals<ops::DesignFilter>&);
template void run_on_gpu(const gpu::Stream&, const OnReals<ops::Admit>&);
template void run_on_gpu(const gpu::Stream&, const OnReals<ops::JudgePairs>&);

}  // namespace batchlas::passes
