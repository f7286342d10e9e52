#include "ops/eigen/syev/gpu_divide.hh"

namespace batchlas::ops {

using by_columns::DivideKernel, by_columns::launch_first;

Refusal syev_divide(const gpu::Stream& stream, const Syev& call, const MatrixFunction& function) {
  if (is_complex(call.dtype())) return syev_divide_complex(stream, call, function);
  if (call.dtype() == DType::F32) {
    using T = float;
    return launch_first<DivideKernel<T, 16, 1, 1, 4, 64>, DivideKernel<T, 24, 2, 2, 8, 72>,
                        DivideKernel<T, 32, 2, 2, 8, 80>, DivideKernel<T, 40, 2, 2, 8, 96>,
                        DivideKernel<T, 48, 2, 2, 8, 112>, DivideKernel<T, 64, 2, 2, 16, 128>,
                        DivideKernel<T, 96, 2, 2, 16, 168>, DivideKernel<T, 128, 2, 2, 16, 255>>(stream, call,
                                                                                                 function);
  }
  using T = double;
  return launch_first<DivideKernel<T, 16, 1, 1, 4, 96>, DivideKernel<T, 24, 2, 2, 8, 112>,
                      DivideKernel<T, 32, 2, 2, 8, 128>, DivideKernel<T, 40, 2, 2, 8, 168>,
                      DivideKernel<T, 48, 2, 2, 12, 168, false>, DivideKernel<T, 64, 2, 2, 16, 255>,
                      DivideKernel<T, 96, 4, 2, 24, 168>, DivideKernel<T, 128, 4, 2, 16, 255>>(stream, call, function);
}

}  // namespace batchlas::ops
