#include "ops/eigen/syev/gpu_values.hh"

namespace batchlas::ops {

using by_columns::launch_first, by_columns::ValuesKernel;

Refusal syev_values(const gpu::Stream& stream, const Syev& call) {
  if (call.vectors.given()) return "it finds no vectors";
  return gpu::with_scalar(call.dtype(), [&]<class T>(T) {
    constexpr int more = sizeof(T) / 4 - 1;
    using Least = ValuesKernel<T, 16, 1, 1, 4, 64 + 32 * more>;
    if constexpr (gpu::is_complex_v<T>) {
      return launch_first<Least>(stream, call);
    } else {
      return launch_first<Least, ValuesKernel<T, 24, 2, 2, 8, 72 + 40 * more>,
                          ValuesKernel<T, 32, 2, 2, 8, 80 + 48 * more>>(stream, call);
    }
  });
}

}  // namespace batchlas::ops
