#include "ops/qr/geqp3/kernel_panel.hh"
#include "passes/gpu_group.hh"

template void batchlas::passes::run_groups_on_gpu(const gpu::Stream&, const ops::pivoted_qr::PanelSteps&,
                                                  const GroupLaunch&);
