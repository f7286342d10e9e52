#include "ops/banded/gbtrf_gbtrs_gbsv_pbtrf_pbtrs_pbsv/kernel_panels.hh"
#include "passes/gpu.hh"
#include "passes/gpu_group.hh"

template void batchlas::passes::run_groups_on_gpu(const gpu::Stream&, const ops::FactorBand&, const GroupLaunch&);
template void batchlas::passes::run_groups_on_gpu(const gpu::Stream&, const ops::SolveBand&, const GroupLaunch&);
template void batchlas::passes::run_on_gpu(const gpu::Stream&, const ops::SpreadInfo&);
template void batchlas::passes::run_on_gpu(const gpu::Stream&, const ops::SolveDefiniteTridiagonal&);
