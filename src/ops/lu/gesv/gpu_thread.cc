#include "ops/lu/gesv/gpu_kernel.hh"

namespace batchlas::ops {

Refusal gesv_thread(const gpu::Stream& stream, const Gesv& call, const select::Knobs& /*knobs*/) {
  return fused_lu::launch<gpu::Alone>(stream, call);
}

}  // namespace batchlas::ops
