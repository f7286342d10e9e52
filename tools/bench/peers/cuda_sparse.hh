// The handle and the statuses of cuSPARSE, as the peers use them.
#pragma once

#include <cusparse.h>

#include "bench/peers/cuda_library.hh"

namespace batchlas::tools::cuda {

inline void require(cusparseStatus_t status) {
  if (status != CUSPARSE_STATUS_SUCCESS) throw DeviceError(fmt::format("cuSPARSE: {}", cusparseGetErrorName(status)));
}

inline std::shared_ptr<cusparseContext> handle_for(const Queue& queue) {
  Handles::of(queue);
  cusparseHandle_t made = nullptr;
  require(cusparseCreate(&made));
  std::shared_ptr<cusparseContext> handle(made, cusparseDestroy);
  require(cusparseSetStream(made, static_cast<cudaStream_t>(queue.native_handle())));
  return handle;
}

}  // namespace batchlas::tools::cuda
