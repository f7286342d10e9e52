#pragma once

#include "batchlas/gpu/compiler.hh"

/// Marks a long function that kernels seldom call. It stays out of line, so that it does not weigh on the usual path.
/// A CPU file must instantiate it with a type of its own instruction set, or two such files would share a copy.
#if (defined(__CUDACC__) || defined(__HIP__)) && !defined(BATCHLAS_SYCL)
#define BATCHLAS_RARE __device__ __attribute__((noinline))
#elif defined(__CUDACC__)
// Clang copies all of a kernel's arguments to each thread's stack if a function that is out of line gets their address.
#define BATCHLAS_RARE BATCHLAS_INLINE __attribute__((cold))
#else
#define BATCHLAS_RARE __attribute__((noinline))
#endif
