#include "ops/eigen/syev/gpu_divide.hh"

namespace batchlas::ops {

using divide::Kernel, divide::launch_first;

Refusal syev_divide(const gpu::Stream& stream, const Syev& call, const MatrixFunction& function) {
  if (is_complex(call.dtype())) return syev_divide_complex(stream, call, function);
  if (call.dtype() == DType::F32) {
    using T = float;
    return launch_first<Kernel<T, 16, 1, 1, 4, 64>, Kernel<T, 24, 2, 2, 8, 72>, Kernel<T, 32, 2, 2, 8, 80>,
                        Kernel<T, 40, 2, 2, 8, 96>, Kernel<T, 48, 2, 2, 8, 112>, Kernel<T, 64, 2, 2, 16, 128>,
                        Kernel<T, 96, 2, 2, 16, 168, false>, Kernel<T, 128, 2, 2, 16, 255>>(stream, call, function);
  }
  using T = double;
  return launch_first<Kernel<T, 16, 1, 1, 4, 96>, Kernel<T, 24, 2, 2, 8, 112>, Kernel<T, 32, 2, 2, 8, 128>,
                      Kernel<T, 40, 2, 2, 8, 168>, Kernel<T, 48, 2, 2, 12, 168, false>, Kernel<T, 64, 2, 2, 16, 255>,
                      Kernel<T, 96, 4, 2, 24, 168>, Kernel<T, 128, 4, 2, 16, 255>>(stream, call, function);
}

}  // namespace batchlas::ops
