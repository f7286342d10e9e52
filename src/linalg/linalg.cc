#include "batchlas/linalg.hh"

#include "batchlas/ops.hh"
#include "linalg/results.hh"

namespace batchlas::linalg::erased {

Event matmul_into(Queue& queue, const AnyMatrix& a, const AnyMatrix& b, const AnyMatrix& c,
                  const MatmulOptions& options) {
  return batchlas::erased::gemm(queue, shared(a, c.batch), shared(b, c.batch), c,
                                {.transA = options.transA, .transB = options.transB, .precision = options.precision});
}

Storage matmul(Queue& queue, const AnyMatrix& a, const AnyMatrix& b, const MatmulOptions& options) {
  const int64_t rows = options.transA == Transpose::NoTrans ? a.rows : a.cols;
  const int64_t cols = options.transB == Transpose::NoTrans ? b.cols : b.rows;
  Storage c = allocate("matmul", queue, a.dtype, rows, cols, common_batch(a, b));
  matmul_into(queue, a, b, c.view, options);
  return c;
}

Event cholesky_into(Queue& queue, const AnyMatrix& a, const AnyMatrix& factor, const CholeskyOptions& options) {
  return batchlas::erased::potrf(queue, a, {.uplo = options.uplo, .info = options.info, .out = factor, .fill = true});
}

Storage cholesky(Queue& queue, const AnyMatrix& a, const CholeskyOptions& options) {
  Storage factor = allocate("cholesky", queue, a.dtype, a.rows, a.cols, a.batch);
  cholesky_into(queue, a, factor.view, options);
  return factor;
}

Event solve_into(Queue& queue, const AnyMatrix& a, const AnyMatrix& b, const AnyMatrix& x,
                 const SolveOptions& options) {
  return batchlas::erased::gesv(queue, shared(a, x.batch), shared(b, x.batch), {},
                                {.trans = options.trans, .info = options.info, .out = x});
}

Storage solve(Queue& queue, const AnyMatrix& a, const AnyMatrix& b, const SolveOptions& options) {
  Storage x = solution("solve", queue, a, b);
  solve_into(queue, a, b, x.view, options);
  return x;
}

Event combine_into(Queue& queue, Combine how, Number alpha, const AnyMatrix& a, Number beta, const AnyMatrix& b,
                   const AnyMatrix& c) {
  return batchlas::erased::elementwise(queue, shared(a, c.batch), shared(b, c.batch), {how, alpha, beta, c});
}

Storage combine(Queue& queue, Combine how, Number alpha, const AnyMatrix& a, Number beta, const AnyMatrix& b) {
  Storage c = allocate("elementwise", queue, a.dtype, a.rows, a.cols, common_batch(a, b));
  combine_into(queue, how, alpha, a, beta, b, c.view);
  return c;
}

}  // namespace batchlas::linalg::erased
