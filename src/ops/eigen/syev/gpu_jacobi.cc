// Cyclic Jacobi in the registers of a thread, up to order 4. No rotation touches the zeros that pad a matrix.
#include "batchlas/device/detail/jacobi.hh"
#include "ops/eigen/syev/gpu_thread.hh"

namespace batchlas::ops {
namespace {

using namespace device;

template <class T, int Order, bool Vectors>
struct ThreadJacobi {
  using R = RealOf<T>;
  R values[Order];
  T vectors[Order][Order];
  bool converged = true;

  BATCHLAS_DEVICE explicit ThreadJacobi(T (&a)[Order][Order]) {
    BATCHLAS_UNROLL
    for (int j = 0; j < Order; ++j) {
      BATCHLAS_UNROLL
      for (int i = 0; i < Order; ++i) {
        if (i >= j) a[j][i] = a[j][i] * Constants<R>::headroom;
        vectors[j][i] = make<T>(i == j ? 1 : 0);
      }
      values[j] = real(a[j][j]);
    }
    const auto lower = [&](int i, int j) -> T& { return a[j][i]; };
    const auto rotate = [&](int p, int q, const Rotation<T>& rotation) {
      BATCHLAS_UNROLL
      for (int i = 0; Vectors && i < Order; ++i) rotation.apply(vectors[p][i], vectors[q][i]);
    };
    BATCHLAS_ROLLED
    for (int sweep = 0; converged && jacobi_sweep<T>(Order, values, lower, rotate); ++sweep)
      converged = sweep < jacobi_sweep_limit;
    BATCHLAS_UNROLL
    for (R& value : values) value *= 1 / Constants<R>::headroom;
  }
};

}  // namespace

Refusal syev_jacobi(const gpu::Stream& stream, const Syev& call, const select::Knobs& /*knobs*/) {
  if (call.order() > quad || call.a.ragged()) return syev_jacobi_blocks(stream, call);
  return gpu::with_scalar(call.dtype(), [&]<class T>(T) {
    return call.vectors.given() ? one_thread::Kernel<ThreadJacobi, T, quad, true, false>::launch(stream, call, {})
                                : one_thread::Kernel<ThreadJacobi, T, quad, false, false>::launch(stream, call, {});
  });
}

}  // namespace batchlas::ops
