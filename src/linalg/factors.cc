#include "batchlas/ops.hh"
#include "linalg/results.hh"
#include "runtime/text.hh"

namespace batchlas::linalg::erased {

Event inv_into(Queue& queue, const AnyMatrix& a, const AnyMatrix& inverse, const LuOptions& options) {
  return batchlas::erased::inv(queue, a, inverse, {options.info});
}

Event det_into(Queue& queue, const AnyMatrix& a, const AnyMatrix& dets, const AnyMatrix& logs) {
  return batchlas::erased::det(queue, a, dets, {logs});
}

Event lu_factor_into(Queue& queue, const AnyMatrix& a, const AnyMatrix& factors, Span<int32_t> pivots,
                     const LuOptions& options) {
  return batchlas::erased::getrf(queue, a, pivots, {.info = options.info, .out = factors, .fill = true});
}

Storage solution(const char* name, const Queue& queue, const AnyMatrix& a, const AnyMatrix& b) {
  return allocate(name, queue, b.dtype, b.rows, b.cols, common_batch(a, b));
}

Event lu_solve_into(Queue& queue, const AnyMatrix& factors, Span<const int32_t> pivots, const AnyMatrix& b,
                    const AnyMatrix& x, const LuSolveOptions& options) {
  Storage copies;
  // Pivots have no stride, so shared ones are repeated.
  if (factors.batch == 1 && x.batch > 1 && std::cmp_greater_equal(pivots.size(), factors.rows)) {
    copies = temporary("lu_solve", queue, DType::I32, factors.rows, 1, x.batch);
    const auto one = AnyMatrix::packed(const_cast<int32_t*>(pivots.data()), DType::I32, factors.rows, 1, 1);
    batchlas::erased::copy(queue, shared(one, x.batch), copies.view);
    pivots = {copies.view.item<int32_t>(0), static_cast<std::size_t>(factors.rows * x.batch)};
  }
  return batchlas::erased::getrs(queue, shared(factors, x.batch), shared(b, x.batch), pivots, {options.trans, x});
}

Event cho_solve_into(Queue& queue, const AnyMatrix& factor, const AnyMatrix& b, const AnyMatrix& x,
                     const ChoSolveOptions& options) {
  return batchlas::erased::potrs(queue, shared(factor, x.batch), shared(b, x.batch), {options.uplo, x});
}

Event solve_triangular_into(Queue& queue, const AnyMatrix& a, const AnyMatrix& b, const AnyMatrix& x,
                            const TriangularOptions& options) {
  return batchlas::erased::trsm(queue, shared(a, x.batch), shared(b, x.batch),
                                {.uplo = options.uplo, .trans = options.trans, .diag = options.diag, .out = x});
}

Event qr_into(Queue& queue, const AnyMatrix& a, const AnyMatrix& q, const AnyMatrix& r) {
  const int64_t steps = std::min(a.rows, a.cols);
  const bool fits = r.rows >= steps && r.rows <= a.rows && r.cols == a.cols && r.batch == a.batch &&
                    (q.cols == 0 || (q.rows == a.rows && q.cols == r.rows && q.batch == a.batch));
  if (!fits) {
    runtime::reject(
        "qr: A is {}x{}, Q {}x{} and R {}x{}; they need one batch, and R from {} to {} rows, which Q has as columns "
        "unless it has none",
        a.rows, a.cols, q.rows, q.cols, r.rows, r.cols, steps, a.rows);
  }
  if (a.ragged()) runtime::reject("qr: A is ragged; geqrf and orgqr take such batches");
  const Storage factors = temporary("qr", queue, a.dtype, a.rows, a.cols, a.batch);
  const Storage tau = temporary("qr", queue, a.dtype, steps, 1, a.batch);
  const AnyMatrix top = factors.view.block(0, 0, r.rows, r.cols);
  const ElementwiseOptions zeros{.alpha = 0, .beta = 0, .out = r};
  batchlas::erased::elementwise_buffer_size(queue, top, top, zeros);  // Checks R before Q is written.
  batchlas::erased::geqrf(queue, a, tau.view, {factors.view});
  if (q.cols > 0) batchlas::erased::orgqr(queue, factors.view, tau.view, {q});
  batchlas::erased::elementwise(queue, top, top, zeros);
  return batchlas::erased::lascl(queue, top, {.portion = Portion::Upper, .out = r});
}

std::pair<Storage, Storage> qr(Queue& queue, const AnyMatrix& a, const QrOptions& options) {
  const int64_t inner = options.mode == QrMode::Complete ? a.rows : std::min(a.rows, a.cols);
  Storage q = allocate("qr", queue, a.dtype, a.rows, options.mode == QrMode::R ? 0 : inner, a.batch);
  Storage r = allocate("qr", queue, a.dtype, inner, a.cols, a.batch);
  qr_into(queue, a, q.view, r.view);
  return {std::move(q), std::move(r)};
}

}  // namespace batchlas::linalg::erased
