// A block factorises one item in its registers.
#include "ops/cholesky/potrf/gpu_grid.hh"
#include "ops/cholesky/potrf/call.hh"

namespace batchlas::ops {
namespace {

using namespace device;

template <class Matrix>
struct GridKernel {
  using T = typename Matrix::Scalar;
  using Factor = grid_cholesky::Factor<Matrix>;
  using Shared = typename Factor::Shared;
  static constexpr int max_threads = Matrix::threads;
  static constexpr int max_registers = Factor::registers;

  AnyMatrix in;
  AnyMatrix out;
  bool fill;
  int32_t* info;

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    const auto n = static_cast<int>(in.rows_of(block.index()));
    if (n == 0) return report(block, 0);
    Factor a(block, in, n);
    const int failure = a.factorise(block, *block.shared<Shared>());
    report(block, failure);
    if (fill) complete(block, a, n, failure != 0);
    if (!fill || failure == 0) a.store(block, out);
  }

  BATCHLAS_DEVICE void report(gpu::Block block, int failure) const {
    if (info != nullptr && block.thread() == 0) info[block.index()] = failure;
  }

  /// Writes zeros above the diagonal or, if the item failed, NaN everywhere.
  BATCHLAS_DEVICE void complete(gpu::Block block, const Matrix& a, int n, bool failed) const {
    BATCHLAS_ROLLED
    for (int col = a.across; col < n; col += Matrix::side) {
      BATCHLAS_ROLLED
      for (int row = a.down; row < (failed ? n : col); row += Matrix::side)
        gpu::store(gpu::address<T>(out, {row, col, block.index()}), failed ? not_a_number<T>() : T{});
    }
  }
};

}  // namespace

Refusal potrf_grid(const gpu::Stream& stream, const Potrf& call, const select::Knobs& /*knobs*/) {
  const auto lower = [&](const AnyMatrix& a) { return call.uplo == Uplo::Lower ? a : a.transposed(); };
  return grid_cholesky::with_least_matrix(call.dtype(), call.order(), [&]<class Matrix>() {
    using Kernel = GridKernel<Matrix>;
    return gpu::launch(stream, {call.a.batch, Matrix::threads, sizeof(typename Kernel::Shared)},
                       Kernel{lower(call.a), lower(call.out), call.fill, call.info});
  });
}

}  // namespace batchlas::ops
