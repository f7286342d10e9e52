// The tile engine for a small result of great depth, such as a Gram matrix: a few teams share the depth of one tile.
#include "ops/blas/gemm/gpu_tile.hh"

namespace batchlas::ops {
namespace {

template <class T, int Side>
Refusal launch(const gpu::Stream& stream, const Product& call) {
  constexpr int splits = Side == 32 ? 2 : 4;
  constexpr int depth = sizeof(T) * Side > 256 ? 16 : (sizeof(T) * Side > 64 ? 32 : 64);
  constexpr int registers = sizeof(T) * Side > 256 ? 255 : (sizeof(T) * Side > 128 ? 168 : 128);
  if constexpr (sizeof(gpu::RealOf<T>) == 4) {
    return TileKernel<T, device::LaneProduct<T, Side, Side>, 1, 1, depth, 3, registers, splits>::launch(stream, call);
  } else {
    return TileKernel<T, device::TensorProduct<T, Side, Side>, 1, 1, depth, 3, registers, splits>::launch(stream, call);
  }
}

}  // namespace

Refusal product_gram(const gpu::Stream& stream, const Product& call, const select::Knobs& knobs) {
  return gpu::with_scalar(call.dtype(), [&]<class T>(T) {
    return knobs["side"] == 16 ? launch<T, 16>(stream, call) : launch<T, 32>(stream, call);
  });
}

}  // namespace batchlas::ops
