#include "ops/eigen/syev/gpu_divide.hh"

namespace batchlas::ops {

using by_columns::DivideKernel, by_columns::launch_first;

Refusal syev_divide_complex(const gpu::Stream& stream, const Syev& call, const MatrixFunction& function) {
  if (call.dtype() == DType::C64) {
    using T = gpu::Complex<float>;
    return launch_first<DivideKernel<T, 16, 1, 1, 4, 96>, DivideKernel<T, 32, 2, 2, 8, 128>,
                        DivideKernel<T, 48, 2, 2, 12, 224>, DivideKernel<T, 64, 2, 2, 16, 255>,
                        DivideKernel<T, 96, 4, 2, 24, 168>, DivideKernel<T, 128, 4, 2, 32, 255>>(stream, call,
                                                                                                 function);
  }
  using T = gpu::Complex<double>;
  return launch_first<DivideKernel<T, 16, 1, 1, 4, 168>, DivideKernel<T, 32, 2, 2, 8, 255>,
                      DivideKernel<T, 48, 4, 2, 12, 224>, DivideKernel<T, 64, 4, 2, 16, 255>,
                      DivideKernel<T, 96, 8, 2, 24, 168, false>>(stream, call, function);
}

}  // namespace batchlas::ops
