// cuSPARSE's batched product, in each algorithm that takes a batch.
#include <cusparse.h>

#include "peers/cuda_library.hh"

namespace batchlas::tools::cuda {
namespace {

using cases::Operands;
using cases::Problem;

void require(cusparseStatus_t status) {
  if (status != CUSPARSE_STATUS_SUCCESS) throw DeviceError(fmt::format("cuSPARSE: {}", cusparseGetErrorName(status)));
}

template <class Pointer>
auto created(cusparseStatus_t (*create)(Pointer*), auto destroy) {
  Pointer made = nullptr;
  require(create(&made));
  return std::shared_ptr<std::remove_pointer_t<Pointer>>(made, destroy);
}

template <class T, cusparseSpMMAlg_t Algorithm>
Peer::Run spmm(const Queue& queue, const Problem& problem, const Operands& operands) {
  Handles::of(queue);
  const cudaDataType type = pick<T>(CUDA_R_32F, CUDA_R_64F, CUDA_C_32F, CUDA_C_64F);
  const auto batch = static_cast<int>(problem.batch);
  const auto handle = created(cusparseCreate, cusparseDestroy);
  require(cusparseSetStream(handle.get(), static_cast<cudaStream_t>(queue.native_handle())));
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

}  // namespace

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
