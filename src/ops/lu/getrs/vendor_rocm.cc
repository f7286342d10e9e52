#include "ops/lu/getrs/vendor.hh"
#include "vendor/rocm.hh"

namespace batchlas::vendor::rocm {
namespace {

void solve_cholesky(Context& context, const AnyMatrix& l, const AnyMatrix& b) {
  rocblas_handle handle = blas(context.queue());
  for_each_column_block(context, b, [&](const AnyMatrix& block) {
    call(context, "potrs_strided_batched", [&] {
      return dispatch<rocsolver_spotrs_strided_batched, rocsolver_dpotrs_strided_batched,
                      rocsolver_cpotrs_strided_batched, rocsolver_zpotrs_strided_batched>(
          b.dtype, handle, rocblas_fill_lower, b.rows, block.cols, item(l), leading(l), l.stride, item(block),
          leading(b), b.stride, b.batch);
    });
  });
}

void solve_lu(Context& context, Transpose trans, const AnyMatrix& lu, const int32_t* pivots, const AnyMatrix& b) {
  rocblas_handle handle = blas(context.queue());
  for_each_column_block(context, b, [&](const AnyMatrix& block) {
    call(context, "getrs_strided_batched", [&] {
      return dispatch<rocsolver_sgetrs_strided_batched, rocsolver_dgetrs_strided_batched,
                      rocsolver_cgetrs_strided_batched, rocsolver_zgetrs_strided_batched>(
          b.dtype, handle, operation(trans, b.dtype), b.rows, block.cols, item(lu), leading(lu), lu.stride, pivots,
          b.rows, item(block), leading(b), b.stride, b.batch);
    });
  });
}

Refusal can_run(const Context& context, const Solve& call) {
  return call.x.cols == 0 ? nullptr : solver_refusal(context, {call.factors}, {call.x});
}

void run(Context& context, const Solve& call) { solve<Library>(context, call, solve_cholesky, solve_lu); }

const select::VendorRoutine<Solve> routine(backend, can_run, run);

}  // namespace
}  // namespace batchlas::vendor::rocm
