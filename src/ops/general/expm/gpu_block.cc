// The shapes of the block kernel: for each order, the tile that wastes least on padding.
#include "ops/general/expm/gpu_block.hh"

namespace batchlas::ops {

Refusal expm_block(const gpu::Stream& stream, const Expm& call, const select::Knobs& /*knobs*/) {
  return gpu::with_scalar(call.dtype(), [&]<class T>(T) {
    using device::BlockExponential;
    const int64_t n = call.order();
    if constexpr (sizeof(T) == 16) {
      return BlockExponential<T, 2, 2, 16, 128>::launch(stream, call);
    } else if constexpr (gpu::is_complex_v<T>) {
      if (n <= 48) return BlockExponential<T, 2, 2, 9, 112>::launch(stream, call);
      return BlockExponential<T, 2, 4, 16, 128>::launch(stream, call);
    } else {
      constexpr bool single = sizeof(T) == 4;
      if (n <= 16) return BlockExponential<T, 2, 2, 1, (single ? 64 : 112)>::launch(stream, call);
      if ((n > 32 && n <= 48) || (n > 64 && n <= 96)) return BlockExponential<T, 2, 6, 12, 168>::launch(stream, call);
      return BlockExponential<T, (single ? 4 : 2), 4, 16, 128>::launch(stream, call);
    }
  });
}

}  // namespace batchlas::ops
