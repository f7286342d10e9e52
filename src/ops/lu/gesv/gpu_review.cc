#include "ops/lu/gesv/steps_rescue.hh"
#include "passes/gpu_crew.hh"

template void batchlas::passes::run_crews_on_gpu(const gpu::Stream&, const ops::Review<ops::ReviewSolutions>&,
                                                 const CrewBlocks&);
