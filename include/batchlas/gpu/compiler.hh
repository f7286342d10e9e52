// What differs between the compilers of kernels, before any primitive is named.
#pragma once

#include "batchlas/any_matrix.hh"

#if defined(SYCL_LANGUAGE_VERSION) || defined(__ACPP__)
#define BATCHLAS_SYCL
#include "batchlas/gpu/sycl.hh"
#elif defined(__HIP__)
#include <hip/hip_runtime.h>
#endif

/// Marks a function that only kernels call.
#if (defined(__CUDACC__) || defined(__HIP__)) && !defined(BATCHLAS_SYCL)
#define BATCHLAS_DEVICE __device__ __forceinline__
#else
#define BATCHLAS_DEVICE BATCHLAS_INLINE
#endif

// Unrolling keeps a thread's arrays in registers. The emulator would only compile longer for it.
#if defined(__CUDACC__) || defined(__HIP__) || defined(BATCHLAS_SYCL)
#define BATCHLAS_UNROLL _Pragma("unroll")
#define BATCHLAS_PRAGMA(text) _Pragma(#text)
#define BATCHLAS_UNROLL_BY(count) BATCHLAS_PRAGMA(unroll(count))
#define BATCHLAS_ROLLED _Pragma("unroll 1")
#else
#define BATCHLAS_UNROLL
#define BATCHLAS_UNROLL_BY(count)
#define BATCHLAS_ROLLED
#endif
