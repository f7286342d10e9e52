// CG and BiCGSTAB as calls of cuSPARSE and cuBLAS, each for the whole batch. The peer is favoured: it takes as many
// iterations as the op's quickest item did, and never tests for convergence.
#include <algorithm>

#include "batchlas/ops/copy.hh"
#include "batchlas/ops/elementwise.hh"
#include "bench/peers/cuda_sparse.hh"

namespace batchlas::tools::cuda {
namespace {

using cases::Operands;
using cases::Problem;

/// The batch as one block diagonal matrix, which cuSPARSE multiplies faster than a strided batch. The items of a case
/// have one pattern.
template <class T>
class BlockDiagonal {
 public:
  BlockDiagonal(Queue queue, const Operands& operands) : handle_(handle_for(queue)) {
    const auto first_item = [&](const AnyMatrix& array) {
      std::vector<int32_t> host(array.rows);
      queue.copy_bytes(host.data(), array.data, host.size() * sizeof(int32_t));
      queue.wait();
      return host;
    };
    const int64_t n = operands["B"].rows;
    const int64_t batch = operands["B"].batch;
    const std::vector<int32_t> offsets = first_item(operands["offsets"]);
    const int64_t entries = offsets.back();
    const auto repeated = [&](const std::vector<int32_t>& one, int64_t count, int64_t step) {
      std::vector<int32_t> all(count * batch + 1, static_cast<int32_t>(step * batch));
      for (int64_t item = 0; item < batch; ++item) {
        for (int64_t k = 0; k < count; ++k) all[item * count + k] = static_cast<int32_t>(one[k] + item * step);
      }
      const Memory& memory = kept_.emplace_back(queue.workspace(all.size() * sizeof(int32_t)));
      queue.copy_bytes(memory.as<void>(), all.data(), all.size() * sizeof(int32_t));
      queue.wait();
      return memory.as<void>();
    };
    const Spare values(queue, operands["A"].block(0, 0, entries, 1));
    erased::copy(queue, operands["A"].block(0, 0, entries, 1), values.matrix);
    kept_.push_back(values.memory);
    cusparseSpMatDescr_t made = nullptr;
    require(cusparseCreateCsr(&made, n * batch, n * batch, entries * batch, repeated(offsets, n, entries),
                              repeated(first_item(operands["columns"]), entries, n), values.matrix.data,
                              CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, type));
    matrix_ = {made, cusparseDestroySpMat};
    std::size_t bytes = 0;
    with(cusparseSpMV_bufferSize, operands["B"], operands["X"], &bytes);
    kept_.push_back({queue.workspace(bytes + 1)});
    with(cusparseSpMV_preprocess, operands["B"], operands["X"], kept_.back().as<void>());
  }

  void multiply(const AnyMatrix& x, const AnyMatrix& y) const { with(cusparseSpMV, x, y, kept_.back().as<void>()); }

 private:
  static constexpr cudaDataType type = sizeof(T) == 4 ? CUDA_R_32F : CUDA_R_64F;

  void with(auto routine, const AnyMatrix& x, const AnyMatrix& y, auto last) const {
    const auto described = [](const AnyMatrix& vectors) {
      cusparseDnVecDescr_t made = nullptr;
      require(cusparseCreateDnVec(&made, vectors.rows * vectors.batch, vectors.data, type));
      return std::shared_ptr<cusparseDnVecDescr>(made, cusparseDestroyDnVec);
    };
    const T one = 1;
    const T zero = 0;
    require(routine(handle_.get(), CUSPARSE_OPERATION_NON_TRANSPOSE, &one, matrix_.get(), described(x).get(), &zero,
                    described(y).get(), type, CUSPARSE_SPMV_CSR_ALG1, last));
  }

  std::shared_ptr<cusparseContext> handle_;
  std::shared_ptr<cusparseSpMatDescr> matrix_;
  std::vector<Memory> kept_;
};

/// Steps on a vector, or a number, for each item. Neither library divides numbers, so `elementwise` does.
template <class T>
struct Steps {
  mutable Queue queue;
  cublasHandle_t blas;
  BlockDiagonal<T> a;
  AnyMatrix scaled;

  void dot(const AnyMatrix& x, const AnyMatrix& y, const AnyMatrix& result) const {
    const Batch<T> u(x);
    const T one = 1;
    const T zero = 0;
    check(BATCHLAS_FORM(cublas, gemvStridedBatched)(blas, CUBLAS_OP_T, u.rows, 1, &one, u.data, u.rows, u.rows,
                                                    y.item<T>(0), 1, u.rows, &zero, result.item<T>(0), 1, 1, u.count));
  }
  void scale(const AnyMatrix& factors, const AnyMatrix& x, const AnyMatrix& result) const {
    const Batch<T> u(x);
    check(BATCHLAS_FORM(cublas, dgmm)(blas, CUBLAS_SIDE_RIGHT, u.rows, u.count, u.data, u.rows, factors.item<T>(0), 1,
                                      result.item<T>(0), u.rows));
  }
  void add(T sign, const AnyMatrix& x, const AnyMatrix& y) const {
    check(
        BATCHLAS_FORM(cublas, axpy)(blas, static_cast<int>(x.rows * x.batch), &sign, x.item<T>(0), 1, y.item<T>(0), 1));
  }
  /// This pair is several times as fast as a batched product with one column.
  void add(T sign, const AnyMatrix& factors, const AnyMatrix& x, const AnyMatrix& y) const {
    scale(factors, x, scaled);
    add(sign, scaled, y);
  }
  /// Replaces y with x / y.
  void divide(const AnyMatrix& x, const AnyMatrix& y) const {
    erased::elementwise(queue, x, y, {.combine = Combine::Divide});
  }
  void copy(const AnyMatrix& from, const AnyMatrix& to) const { erased::copy(queue, from, to); }
};

template <class T>
void cg(const Steps<T>& s, int32_t iterations, const AnyMatrix& x, const std::vector<Spare>& spares) {
  const auto& [r, p, q] = std::tie(spares[0].matrix, spares[1].matrix, spares[2].matrix);
  AnyMatrix rho = spares[6].matrix;
  AnyMatrix next = spares[7].matrix;
  s.dot(r, r, rho);
  for (int32_t step = 0; step < iterations; ++step, std::swap(rho, next)) {
    s.a.multiply(p, q);
    s.dot(p, q, next);
    s.divide(rho, next);
    s.add(1, next, p, x);
    s.add(-1, next, q, r);
    s.dot(r, r, next);
    s.divide(next, rho);
    s.scale(rho, p, p);
    s.add(1, r, p);
  }
}

template <class T>
void bicgstab(const Steps<T>& s, int32_t iterations, const AnyMatrix& x, const std::vector<Spare>& spares) {
  const auto& [r, p, v, t] = std::tie(spares[0].matrix, spares[1].matrix, spares[2].matrix, spares[3].matrix);
  const auto& [shadow, rho, sigma] = std::tie(spares[4].matrix, spares[6].matrix, spares[7].matrix);
  const auto& [alpha, omega] = std::tie(spares[8].matrix, spares[9].matrix);
  s.copy(r, shadow);
  s.dot(r, r, rho);
  for (int32_t step = 0; step < iterations; ++step) {
    s.a.multiply(p, v);
    s.dot(shadow, v, sigma);
    s.copy(sigma, alpha);
    s.divide(rho, alpha);
    s.add(1, alpha, p, x);
    s.add(-1, alpha, v, r);
    s.a.multiply(r, t);
    s.dot(t, r, alpha);
    s.dot(t, t, omega);
    s.divide(alpha, omega);
    s.add(1, omega, r, x);
    s.add(-1, omega, t, r);
    s.dot(shadow, r, rho);
    s.add(-1, omega, v, p);
    s.divide(rho, sigma);
    s.divide(sigma, omega);
    s.scale(omega, p, p);
    s.add(1, r, p);
  }
}

template <class T>
Peer::Run iterate(const Queue& given, const Problem& problem, const Operands& operands) {
  Queue queue = given;
  std::vector<int32_t> counts(problem.batch);
  problem.op().bind(problem, operands).run(queue, {});
  queue.copy_bytes(counts.data(), operands["iterations"].data, counts.size() * sizeof(int32_t));
  queue.wait();
  std::vector<Spare> spares;
  spares.reserve(10);
  for (int index = 0; index < 10; ++index) spares.emplace_back(queue, operands[index < 6 ? "B" : "residuals"]);
  const Steps<T> steps{queue, Handles::of(queue)->blas, {queue, operands}, spares[5].matrix};
  return [=, method = problem.op().name == "cg" ? cg<T> : bicgstab<T>, iterations = std::ranges::min(counts),
          b = operands["B"], x = operands["X"], residuals = operands["residuals"], info = operands["info"]] {
    for (const AnyMatrix& output : {x, residuals, info})
      steps.queue.zero_bytes(output.data, output.rows * output.batch * size_of(output.dtype));
    for (const int index : {0, 1}) steps.copy(b, spares[index].matrix);
    method(steps, iterations, x, spares);
  };
}

}  // namespace

std::vector<Peer> krylov_peers(const Problem& problem) {
  const bool is_plain = problem.flag<char>("preconditioner") == 'N' && !problem.enabled("guess") && problem.pad == 0 &&
                        problem.shared.empty();
  if (!is_plain || is_complex(problem.dtype) || problem.n < 256) return {};
  return {{.name = "cusparseSpMV + cuBLAS",
           .prepare = problem.dtype == DType::F32 ? iterate<float> : iterate<double>,
           .largest_batch = std::max<int64_t>((1 << 27) / Operands(problem)["A"].rows, 1),
           .approximate = true}};
}

}  // namespace batchlas::tools::cuda
