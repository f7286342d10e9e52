#include "ops/lu/getrs/vendor.hh"
#include "vendor/cuda.hh"

namespace batchlas::vendor::cuda {
namespace {

/// cuSOLVER's routine takes no more than one column.
void solve_column(Context& context, const AnyMatrix& l, const AnyMatrix& b) {
  cusolverDnHandle_t handle = solver(context.queue());
  const Untyped factors = pointers(context, l);
  const Untyped columns = pointers(context, b);
  const Untyped bad_argument{context.scratch(sizeof(int))};  // The status says the same.
  call(context, "potrsBatched", [&] {
    return dispatch<cusolverDnSpotrsBatched, cusolverDnDpotrsBatched, cusolverDnCpotrsBatched, cusolverDnZpotrsBatched>(
        b.dtype, handle, CUBLAS_FILL_MODE_LOWER, b.rows, 1, factors, leading(l), columns, leading(b), bad_argument,
        b.batch);
  });
}

void solve_columns(Context& context, const AnyMatrix& l, const AnyMatrix& b) {
  cublasHandle_t handle = blas(context.queue());
  const Untyped factors = pointers(context, l);
  for_each_column_block(context, b, [&](const AnyMatrix& block) {
    const Untyped columns = pointers(context, block);
    for (const Transpose trans : {Transpose::NoTrans, Transpose::ConjTrans}) {
      call(context, "trsmBatched", [&] {
        return Blas::trsm_batched(b.dtype, handle, CUBLAS_SIDE_LEFT, CUBLAS_FILL_MODE_LOWER, operation(trans, b.dtype),
                                  CUBLAS_DIAG_NON_UNIT, b.rows, block.cols, Coefficient(b.dtype, 1), factors,
                                  leading(l), columns, leading(b), b.batch);
      });
    }
  });
}

void solve_lu(Context& context, Transpose trans, const AnyMatrix& lu, const int32_t* pivots, const AnyMatrix& b) {
  cublasHandle_t handle = blas(context.queue());
  const Untyped factors = pointers(context, lu);
  for_each_column_block(context, b, [&](const AnyMatrix& block) {
    const Untyped columns = pointers(context, block);
    call(context, "getrsBatched", [&] {
      int bad_argument = 0;
      const cublasStatus_t status =
          dispatch<cublasSgetrsBatched, cublasDgetrsBatched, cublasCgetrsBatched, cublasZgetrsBatched>(
              b.dtype, handle, operation(trans, b.dtype), b.rows, block.cols, factors, leading(lu), pivots, columns,
              leading(b), &bad_argument, b.batch);
      return bad_argument == 0 ? status : CUBLAS_STATUS_INVALID_VALUE;
    });
  });
}

Refusal can_run(const Context& context, const Solve& call) {
  if (call.x.cols == 0) return nullptr;
  if (!call.cholesky) return blas_refusal(context, {call.factors}, {call.x});
  return (call.x.cols == 1 ? solver_refusal : blas_refusal)(context, {}, {call.factors, call.x});
}

void run(Context& context, const Solve& call) {
  solve<Library>(context, call, call.x.cols == 1 ? solve_column : solve_columns, solve_lu);
}

const select::VendorRoutine<Solve> routine(Backend::CUDA, can_run, run);

}  // namespace
}  // namespace batchlas::vendor::cuda
