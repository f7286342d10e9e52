#include "ops/lu/getrf/steps_range.hh"
#include "passes/gpu_crew.hh"

template void batchlas::passes::run_crews_on_gpu(const gpu::Stream&, const ops::CheckMultipliers&, const CrewBlocks&);
