// Copies to shared memory on a device that has no asynchronous ones: each is done when it has been started.
#pragma once

#include "batchlas/gpu/compiler.hh"

namespace batchlas::gpu::native {

template <int Bytes>
BATCHLAS_DEVICE void start_copy(void* to, const void* from) {
  __builtin_memcpy(__builtin_assume_aligned(to, Bytes), __builtin_assume_aligned(from, Bytes), Bytes);
}
template <int Bytes>
BATCHLAS_DEVICE void start_copy_if(bool wanted, void* to, const void* from) {
  if (wanted) start_copy<Bytes>(to, from);
}
BATCHLAS_DEVICE void close_copies() {}
template <int Pending>
BATCHLAS_DEVICE void await_copies() {}
BATCHLAS_DEVICE void finish_copies() {}

}  // namespace batchlas::gpu::native
