// The tile engine on tensor cores that round floats to TF32.
#include "ops/blas/gemm/gpu_tile.hh"

namespace batchlas::ops {

Refusal product_tf32(const gpu::Stream& stream, const Product& call, const select::Knobs& knobs) {
  using device::TensorProduct;
  if (call.dtype() != DType::F32 || call.precision != Precision::TF32) return "it is for floats, with Precision::TF32";
  if (knobs["side"] == 64)
    return TileKernel<float, TensorProduct<float, 32, 32>, 2, 2, 32, 2, 96>::launch(stream, call);
  return TileKernel<float, TensorProduct<float, 64, 32>, 2, 4, 32, 3, 128>::launch(stream, call);
}

}  // namespace batchlas::ops
