#include "passes/gpu.hh"

#include "ops/eigen/syevx/kernel_convergence.hh"
#include "ops/eigen/syevx/kernel_filter.hh"
#include "ops/eigen/syevx/kernel_lobpcg.hh"
#include "ops/eigen/syevx/kernel_window.hh"
#include "passes/gpu_group.hh"

namespace batchlas::passes {

template void run_groups_on_gpu(const gpu::Stream&, const ops::NormaliseSparse&, const GroupLaunch&);
template void run_groups_on_gpu(const gpu::Stream&, const ops::FindGershgorinDiscs&, const GroupLaunch&);
template void run_groups_on_gpu(const gpu::Stream&, const ops::KeepWindow&, const GroupLaunch&);
template void run_groups_on_gpu(const gpu::Stream&, const ops::OrientSpectrum&, const GroupLaunch&);
template void run_groups_on_gpu(const gpu::Stream&, const ops::MeasurePairs&, const GroupLaunch&);
template void run_groups_on_gpu(const gpu::Stream&, const ops::OrderSmallRowsFirst&, const GroupLaunch&);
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
template void run_on_gpu(const gpu::Stream&, const OnReals<ops::StartSearch>&);
template void run_on_gpu(const gpu::Stream&, const OnReals<ops::CheckConvergence>&);

}  // namespace batchlas::passes
