#include <limits>

#include "batchlas/ops.hh"
#include "linalg/results.hh"
#include "runtime/text.hh"

namespace batchlas::linalg::erased {
namespace {

namespace ops = batchlas::erased;

constexpr GemmOptions adjoint_first{.transA = Transpose::ConjTrans};
constexpr GemmOptions adjoint_second{.transB = Transpose::ConjTrans};

/// A function that takes several ops checks its results first, so that a bad call writes nothing.
void require(const char* function, const char* name, const AnyMatrix& a, const AnyMatrix& operand, int64_t rows,
             int64_t cols) {
  if (a.ragged() || operand.ragged()) runtime::reject("{}: it takes no ragged batch; syev and gesvd do", function);
  if (operand.dtype == a.dtype && operand.rows == rows && operand.cols == cols && operand.batch == a.batch) return;
  runtime::reject("{}: {} is {} {}x{} with a batch of {}, but must be {} {}x{} with a batch of {}", function, name,
                  to_string(operand.dtype), operand.rows, operand.cols, operand.batch, to_string(a.dtype), rows, cols,
                  a.batch);
}

/// The options of a truncating op. With no `rcond` it takes `least`, unless its own rounding is more.
template <class Options>
Options truncation(const char* function, const RankOptions& options, double least) {
  if (std::isnan(options.rcond)) runtime::reject("{}: rcond is NaN", function);
  return {.cutoff = options.rcond < 0 ? least : options.rcond, .denoise = options.rcond < 0, .info = options.info};
}

/// NumPy's tolerance, max(m, n) ε.
double tolerance(const AnyMatrix& a, DType dtype) {
  const double epsilon =
      real_type(dtype) == DType::F32 ? std::numeric_limits<float>::epsilon() : std::numeric_limits<double>::epsilon();
  return epsilon * static_cast<double>(std::max(a.rows, a.cols));
}

}  // namespace

Event eigh_into(Queue& queue, const AnyMatrix& a, const AnyMatrix& w, const AnyMatrix& v, const EighOptions& options) {
  return ops::syev(
      queue, a, w,
      {.jobz = v.given() ? Job::Vectors : Job::None, .uplo = options.uplo, .info = options.info, .out = v});
}

std::pair<Storage, Storage> eigh(Queue& queue, const AnyMatrix& a, const EighOptions& options) {
  Storage w = allocate("eigh", queue, real_type(a.dtype), a.rows, 1, a.batch);
  Storage v = allocate("eigh", queue, a.dtype, a.rows, a.cols, a.batch);
  eigh_into(queue, a, w.view, v.view, options);
  return {std::move(w), std::move(v)};
}

Storage eigvalsh(Queue& queue, const AnyMatrix& a, const EighOptions& options) {
  Storage w = allocate("eigvalsh", queue, real_type(a.dtype), a.rows, 1, a.batch);
  eigh_into(queue, a, w.view, {}, options);
  return w;
}

Event eigh_tridiagonal_into(Queue& queue, const AnyMatrix& d, const AnyMatrix& e, const AnyMatrix& w,
                            const AnyMatrix& v, const SpectrumOptions& options) {
  return ops::stedc(queue, d, e, v, {.info = options.info, .out = w});
}

Event hermitian_function_into(Queue& queue, const AnyMatrix& a, const AnyMatrix& result,
                              const FunctionOptions& options) {
  const char* const name = "hermitian_function";
  require(name, "the result", a, result, a.rows, a.cols);
  const Storage w = temporary(name, queue, real_type(a.dtype), a.rows, 1, a.batch);
  const Storage v = temporary(name, queue, a.dtype, a.rows, a.cols, a.batch);
  const Storage weighted = temporary(name, queue, a.dtype, a.rows, a.cols, a.batch);
  eigh_into(queue, a, w.view, v.view, {.uplo = options.uplo});
  ops::weigh(queue, v.view, w.view,
             {.function = options.function,
              .power = options.power,
              .info = options.info,
              .out = weighted.view,
              .matrix = a,
              .uplo = options.uplo});
  return ops::gemm(queue, weighted.view, v.view, result, adjoint_second);
}

Event svd_into(Queue& queue, const AnyMatrix& a, const AnyMatrix& u, const AnyMatrix& s, const AnyMatrix& vh,
               const SpectrumOptions& options) {
  const auto job = [](const AnyMatrix& x) {
    return !x.given() ? Job::None : (x.rows == x.cols ? Job::All : Job::Thin);
  };
  return ops::gesvd(queue, a, s, u, vh, {job(u), job(vh), options.info});
}

std::array<Storage, 3> svd(Queue& queue, const AnyMatrix& a, const SvdOptions& options) {
  const int64_t k = std::min(a.rows, a.cols);
  std::array parts{allocate("svd", queue, a.dtype, a.rows, options.full_matrices ? a.rows : k, a.batch),
                   allocate("svd", queue, real_type(a.dtype), k, 1, a.batch),
                   allocate("svd", queue, a.dtype, options.full_matrices ? a.cols : k, a.cols, a.batch)};
  svd_into(queue, a, parts[0].view, parts[1].view, parts[2].view, {options.info});
  return parts;
}

Event matrix_rank_into(Queue& queue, const AnyMatrix& a, Span<int32_t> rank, const RankOptions& options) {
  return ops::matrix_rank(queue, a, rank, truncation<MatrixRankOptions>("matrix_rank", options, tolerance(a, a.dtype)));
}

Event pinv_into(Queue& queue, const AnyMatrix& a, const AnyMatrix& inverse, const RankOptions& options) {
  require("pinv", "the inverse", a, inverse, a.cols, a.rows);
  return ops::pinv(queue, a, inverse, truncation<PinvOptions>("pinv", options, 0));
}

std::pair<Storage, Storage> least_squares_solution(const Queue& queue, const AnyMatrix& a, const AnyMatrix& b) {
  return {allocate("lstsq", queue, b.dtype, a.cols, b.cols, common_batch(a, b)),
          allocate("lstsq", queue, real_type(b.dtype), std::min(a.rows, a.cols), 1, common_batch(a, b))};
}

Event lstsq_into(Queue& queue, const AnyMatrix& a, const AnyMatrix& b, const AnyMatrix& x, Span<int32_t> rank,
                 const AnyMatrix& s, const RankOptions& options) {
  const AnyMatrix each = shared(a, x.batch);
  require("lstsq", "B", each, shared(b, x.batch), a.rows, b.cols);
  require("lstsq", "X", each, x, a.cols, b.cols);
  auto truncating = truncation<GelssOptions>("lstsq", options, tolerance(a, DType::F64));
  truncating.values = s;
  truncating.counts = rank;
  return ops::gelss(queue, each, shared(b, x.batch), x, truncating);
}

Event polar_into(Queue& queue, const AnyMatrix& a, const AnyMatrix& u, const AnyMatrix& p,
                 const PolarOptions& options) {
  const bool left = options.side == Side::Left;
  require("polar", "U", a, u, a.rows, a.cols);
  require("polar", "P", a, p, left ? a.rows : a.cols, left ? a.rows : a.cols);
  const int64_t k = std::min(a.rows, a.cols);
  const Storage left_vectors = temporary("polar", queue, a.dtype, a.rows, k, a.batch);
  const Storage s = temporary("polar", queue, real_type(a.dtype), k, 1, a.batch);
  const Storage vh = temporary("polar", queue, a.dtype, k, a.cols, a.batch);
  // U may take the place of A, which P is still to be made from. The singular values may overflow where P does not.
  const Storage q = temporary("polar", queue, a.dtype, a.rows, a.cols, a.batch);
  ops::gesvd(queue, a, s.view, left_vectors.view, vh.view, {.info = options.info});
  ops::gemm(queue, left_vectors.view, vh.view, q.view);
  left ? ops::gemm(queue, a, q.view, p, adjoint_second) : ops::gemm(queue, q.view, a, p, adjoint_first);
  return ops::copy(queue, q.view, u);
}

}  // namespace batchlas::linalg::erased
