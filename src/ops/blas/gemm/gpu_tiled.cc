// The shapes of the tile engine for each type. Doubles go through the tensor cores, which are exact for them.
#include "ops/blas/gemm/gpu_tile.hh"

namespace batchlas::ops {
namespace {

using device::LaneProduct;
using device::TensorProduct;

template <class T, int Rows, int Cols, int Down, int Across, int Depth, int Stages, int Registers>
using Lanes = TileKernel<T, LaneProduct<T, Rows, Cols>, Down, Across, Depth, Stages, Registers>;
template <class T, int Rows, int Cols, int Down, int Across, int Depth, int Stages, int Registers>
using Tensor = TileKernel<T, TensorProduct<T, Rows, Cols>, Down, Across, Depth, Stages, Registers>;

constexpr Refusal no_such_tile = "the type has no such tile";
/// The value of the tile's side that stands for a tile of 128 rows by 64 columns.
constexpr int tall = 0;

Refusal launch(float /*type*/, const gpu::Stream& stream, const Product& call, int side) {
  if (side == 32) return Lanes<float, 32, 32, 1, 1, 16, 2, 128>::launch(stream, call);
  if (side == 64) return Lanes<float, 64, 32, 1, 2, 16, 2, 168>::launch(stream, call);
  if (side == 96) return Lanes<float, 96, 32, 1, 3, 32, 2, 224>::launch(stream, call);
  if (side == 128) return Lanes<float, 64, 32, 2, 4, 32, 2, 128>::launch(stream, call);
  return side == tall ? Lanes<float, 64, 32, 2, 2, 32, 2, 168>::launch(stream, call) : no_such_tile;
}

Refusal launch(double /*type*/, const gpu::Stream& stream, const Product& call, int side) {
  if (side == 32) return Tensor<double, 32, 16, 1, 2, 16, 2, 128>::launch(stream, call);
  if (side == 48) return Tensor<double, 48, 16, 1, 3, 16, 2, 136>::launch(stream, call);
  if (side == 64) return Tensor<double, 32, 32, 2, 2, 16, 2, 128>::launch(stream, call);
  if (side == 128) return Tensor<double, 64, 32, 2, 4, 32, 2, 255>::launch(stream, call);
  return side == tall ? Tensor<double, 64, 32, 2, 2, 16, 3, 255>::launch(stream, call) : no_such_tile;
}

template <class R>
Refusal launch(gpu::Complex<R> /*type*/, const gpu::Stream& stream, const Product& call, int side) {
  using T = gpu::Complex<R>;
  if constexpr (sizeof(R) == 4) {
    if (side == 32) return Lanes<T, 32, 32, 1, 1, 16, 2, 168>::launch(stream, call);
    if (side == 64) return Lanes<T, 32, 32, 2, 2, 16, 2, 168>::launch(stream, call);
    if (side == 128) return Lanes<T, 64, 32, 2, 4, 32, 2, 255>::launch(stream, call);
    if (side == tall) return Lanes<T, 64, 32, 2, 2, 32, 2, 255>::launch(stream, call);
  } else {
    if (side == 32) return Tensor<T, 32, 16, 1, 2, 8, 2, 168>::launch(stream, call);
    if (side == 64) return Tensor<T, 32, 32, 2, 2, 16, 2, 255>::launch(stream, call);
  }
  return no_such_tile;
}

}  // namespace

Refusal product_tiled(const gpu::Stream& stream, const Product& call, const select::Knobs& knobs) {
  return gpu::with_scalar(call.dtype(), [&](auto type) { return launch(type, stream, call, knobs["side"]); });
}

Refusal product_tall(const gpu::Stream& stream, const Product& call, const select::Knobs& /*knobs*/) {
  return gpu::with_scalar(call.dtype(), [&](auto type) { return launch(type, stream, call, tall); });
}

}  // namespace batchlas::ops
