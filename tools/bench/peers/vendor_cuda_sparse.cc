// cuSPARSE's batched product, in each algorithm that takes a batch, and its solvers for three and five diagonals.
#include "batchlas/ops/copy.hh"
#include "bench/peers/cuda_sparse.hh"

namespace batchlas::tools::cuda {
namespace {

using cases::Operands;
using cases::Problem;

template <class T, cusparseSpMMAlg_t Algorithm>
Peer::Run spmm(const Queue& queue, const Problem& problem, const Operands& operands) {
  const cudaDataType type = pick<T>(CUDA_R_32F, CUDA_R_64F, CUDA_C_32F, CUDA_C_64F);
  const auto batch = static_cast<int>(problem.batch);
  const auto handle = handle_for(queue);
  const AnyMatrix values = operands["A"];
  cusparseSpMatDescr_t made = nullptr;
  require(cusparseCreateCsr(&made, problem.size("m"), problem.n, values.rows, operands["offsets"].data,
                            operands["columns"].data, values.data, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I,
                            CUSPARSE_INDEX_BASE_ZERO, type));
  const std::shared_ptr<cusparseSpMatDescr> a(made, cusparseDestroySpMat);
  require(cusparseCsrSetStridedBatch(made, batch, operands["offsets"].stride, values.stride));
  const auto dense = [&](const AnyMatrix& x) {
    cusparseDnMatDescr_t description = nullptr;
    require(cusparseCreateDnMat(&description, x.rows, x.cols, x.ld, x.data, type, CUSPARSE_ORDER_COL));
    std::shared_ptr<cusparseDnMatDescr> owner(description, cusparseDestroyDnMat);
    require(cusparseDnMatSetStridedBatch(description, batch, x.stride));
    return owner;
  };
  const bool turned = problem.flag<Transpose>("transA") == Transpose::Trans;
  const auto with = [=, b = dense(operands["B"]), c = dense(operands["C"]), alpha = native<T>(problem.number("alpha")),
                     beta = native<T>(problem.number("beta"))](auto routine, auto last) {
    require(routine(handle.get(), turned ? CUSPARSE_OPERATION_TRANSPOSE : CUSPARSE_OPERATION_NON_TRANSPOSE,
                    CUSPARSE_OPERATION_NON_TRANSPOSE, &alpha, a.get(), b.get(), &beta, c.get(), type, Algorithm, last));
  };
  std::size_t bytes = 0;
  with(cusparseSpMM_bufferSize, &bytes);
  const Memory work{queue.workspace(bytes + 1)};
  with(cusparseSpMM_preprocess, work.as<void>());
  return [=] { with(cusparseSpMM, work.as<void>()); };
}

/// It takes three diagonals of one length, which are padded beforehand.
template <class T>
Peer::Run gtsv(const Queue& queue, const Problem& problem, const Operands& operands) {
  const auto handle = handle_for(queue);
  Queue copier = queue;
  const auto padded = [&](const char* name, int64_t top) {
    Spare spare(queue, operands["A"]);
    queue.zero_bytes(spare.matrix.data, spare.matrix.stride * problem.batch * sizeof(T));
    erased::copy(copier, operands[name], spare.matrix.block(top, 0, problem.n - 1, 1));
    return spare;
  };
  const auto with = [handle, below = padded("dl", 1), above = padded("du", 0), d = Batch<T>(operands["A"]),
                     x = Batch<T>(operands["B"])](auto routine, auto last) {
    require(routine(handle.get(), d.rows, Batch<T>(below.matrix).data, d.data, Batch<T>(above.matrix).data, x.data,
                    d.count, d.rows, last));
  };
  std::size_t bytes = 0;
  with(BATCHLAS_FORM(cusparse, gtsv2StridedBatch_bufferSizeExt), &bytes);
  const Memory work{queue.workspace(bytes + 1)};
  return [=] { with(BATCHLAS_FORM(cusparse, gtsv2StridedBatch), work.as<void>()); };
}

/// It takes the items interleaved, and overwrites them. Only its first run has the true operands and returns the
/// solution, so no copy is timed.
template <class T>
Peer::Run gpsv(const Queue& queue, const Problem& problem, const Operands& operands) {
  const auto handle = handle_for(queue);
  Queue copier = queue;
  const int64_t n = problem.n;
  const Spare spare(queue, AnyMatrix::packed(nullptr, problem.dtype, problem.batch, n, 6));
  queue.zero_bytes(spare.matrix.data, 6 * spare.matrix.stride * sizeof(T));
  const auto vector = [=](int index) {
    return AnyMatrix{
        spare.matrix.item<T>(index), spare.matrix.dtype, n, 1, spare.matrix.rows, spare.matrix.ld, 0, 1, false, true};
  };
  for (int index = 0; index < 5; ++index) {
    const int64_t right = index - 2;
    const int64_t length = n - std::abs(right);
    erased::copy(copier, operands["A"].block(4 - index, std::max<int64_t>(right, 0), 1, length).transposed(),
                 vector(index).block(std::max<int64_t>(-right, 0), 0, length, 1));
  }
  erased::copy(copier, operands["B"], vector(5));
  const auto with = [handle, parts = Batch<T>(spare.matrix)](auto routine, auto last) {
    require(routine(handle.get(), 0, parts.cols, parts.item(0), parts.item(1), parts.item(2), parts.item(3),
                    parts.item(4), parts.item(5), parts.rows, last));
  };
  std::size_t bytes = 0;
  with(BATCHLAS_FORM(cusparse, gpsvInterleavedBatch_bufferSizeExt), &bytes);
  const Memory work{queue.workspace(bytes + 1)};
  return [=, out = operands["out"], is_first = true]() mutable {
    with(BATCHLAS_FORM(cusparse, gpsvInterleavedBatch), work.as<void>());
    if (std::exchange(is_first, false)) erased::copy(copier, vector(5), out);
  };
}

}  // namespace

std::vector<Peer> tridiagonal_peers(const Problem& problem) {
  if (problem.op().name == "gbsv") {
    if (problem.n < 3 || problem.settings() != "out=1") return {};
    return visit(problem.dtype, []<class T>(T) { return std::vector<Peer>{{"gpsvInterleavedBatch", gpsv<T>}}; });
  }
  if (problem.n < 3 || problem.pad != 0 || problem.size("nrhs") != 1) return {};
  // It does not pivot.
  return visit(problem.dtype, []<class T>(T) {
    return std::vector<Peer>{
        {.name = "gtsv2StridedBatch", .prepare = gtsv<T>, .largest_batch = 1 << 18, .approximate = true}};
  });
}

std::vector<Peer> sparse_peers(const Problem& problem) {
  if (problem.enabled("uneven") || problem.pad != 0 || problem.flag<Transpose>("transB") != Transpose::NoTrans ||
      problem.flag<Transpose>("transA") == Transpose::ConjTrans) {
    return {};
  }
  return visit(problem.dtype, []<class T>(T) {
    return std::vector<Peer>{{"cusparseSpMM ALG1", spmm<T, CUSPARSE_SPMM_CSR_ALG1>, 65535},
                             {"cusparseSpMM ALG2", spmm<T, CUSPARSE_SPMM_CSR_ALG2>, 65535}};
  });
}

}  // namespace batchlas::tools::cuda
