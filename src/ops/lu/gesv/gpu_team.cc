#include "ops/lu/gesv/gpu_kernel.hh"

namespace batchlas::ops {

Refusal gesv_team(const gpu::Stream& stream, const Gesv& call, const select::Knobs& knobs) {
  return fused_lu::launch<gpu::Lanes>(stream, call, knobs["lanes"]);
}

}  // namespace batchlas::ops
