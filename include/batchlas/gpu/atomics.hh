// The port's atomic operations. They are on integers in shared memory.
#pragma once

#include "batchlas/gpu/port.hh"

namespace batchlas::gpu {

/// Adds to a counter in shared memory, and returns what it held before.
BATCHLAS_DEVICE int32_t fetch_add(int32_t& counter, int32_t amount) {
#ifdef BATCHLAS_SYCL
  return sycl::atomic_ref<int32_t, sycl::memory_order::relaxed, sycl::memory_scope::work_group>(counter).fetch_add(
      amount);
#elif defined(__CUDACC__) || defined(__HIP__)
  return atomicAdd(&counter, amount);
#else
  return (counter += amount) - amount;
#endif
}

/// Replaces a word in shared memory, and returns what it held before.
BATCHLAS_DEVICE int32_t exchange(int32_t& word, int32_t value) {
#ifdef BATCHLAS_SYCL
  return sycl::atomic_ref<int32_t, sycl::memory_order::relaxed, sycl::memory_scope::work_group>(word).exchange(value);
#elif defined(__CUDACC__) || defined(__HIP__)
  return atomicExch(&word, value);
#else
  const int32_t before = word;
  word = value;
  return before;
#endif
}

}  // namespace batchlas::gpu
