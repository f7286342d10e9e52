// What the handles of the C interface point to, and how its functions turn an exception into a status.
#pragma once

#include <map>

#include "batchlas/ops/iluk_factorize.hh"
#include "batchlas/runtime.h"
#include "runtime/text.hh"

// NOLINTBEGIN(readability-identifier-naming): C names them
struct batchlas_queue_state {
  batchlas::Queue queue;
  std::map<void*, batchlas::Allocation> allocations{};
};
struct batchlas_csr_state {
  batchlas::AnyCsr matrix;
};
struct batchlas_ilu_state {
  batchlas::IluFactors factors;
};
// NOLINTEND(readability-identifier-naming)

namespace batchlas::c {

/// Of the exception that is being handled. It keeps the message for `batchlas_last_error`.
batchlas_status status_of_exception() noexcept;

batchlas_status guarded(const auto& work) noexcept {
  try {
    work();
    return BATCHLAS_SUCCESS;
  } catch (...) {
    return status_of_exception();
  }
}

template <class T>
T& pointee(const char* function, const char* name, T* pointer) {
  if (pointer == nullptr) runtime::reject("{}: {} is a null pointer", function, name);
  return *pointer;
}

}  // namespace batchlas::c
