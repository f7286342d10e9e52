// Includes SYCL. A file whose kernels AdaptiveCpp compiles for NVIDIA's cards should come here before <sycl/sycl.hpp>.
#pragma once

#include "batchlas/any_matrix.hh"

#ifdef __CUDACC__
#include "batchlas/gpu/residency.hh"

namespace batchlas::gpu::native {

/// Zeros, which bound nothing, unless the function object names one of the port's kernels.
template <class Function>
struct LaunchBounds {
  static constexpr int threads = 0;
  static constexpr int blocks = 0;
};

template <class Function>
  requires requires { typename Function::Bounded; }
struct LaunchBounds<Function> {
  static constexpr int threads = Function::Bounded::max_threads;
  static constexpr int blocks = resident_blocks<typename Function::Bounded>;
};

}  // namespace batchlas::gpu::native

// AdaptiveCpp has no way to bound a kernel's registers, and without one a large block may not fit a multiprocessor.
// This declares the bounds on the function in which it wraps each kernel, ahead of that function's definition.
namespace hipsycl::sycl {
template <int Dimensions>
struct id;
}  // namespace hipsycl::sycl

namespace hipsycl::glue::hiplike_dispatch {
template <class Name, class Function, int Dimensions>
__attribute__((launch_bounds(batchlas::gpu::native::LaunchBounds<Function>::threads,
                             batchlas::gpu::native::LaunchBounds<Function>::blocks))) void
parallel_for_ndrange_kernel(Function function, sycl::id<Dimensions> offset);
}  // namespace hipsycl::glue::hiplike_dispatch
#endif

#include <sycl/sycl.hpp>

#ifdef __CUDA_ARCH__
namespace batchlas::gpu {
/// Hides CUDA's function, which `as_base` only assumes. Clang 20 makes invalid code of that assumption in a loop.
__attribute__((const)) BATCHLAS_INLINE bool __isGlobal(const void* /*pointer*/) { return true; }

/// CUDA's function of this name is declared only for nvcc.
BATCHLAS_INLINE void __stwb(uint4* to, uint4 words) {
  asm volatile("st.global.wb.v4.u32 [%0], {%1, %2, %3, %4};" ::"l"(to), "r"(words.x), "r"(words.y), "r"(words.z),
               "r"(words.w)
               : "memory");
}
}  // namespace batchlas::gpu
#endif

// Clang 19 and 20 conclude from |x| > 0 that x is positive, and then drop a later absolute value. So they must not know
// what this instruction does.
#if defined(__CUDA_ARCH__) && __clang_major__ < 22
namespace batchlas::gpu::native {
BATCHLAS_INLINE float opaque_fabsf(float x) {
  asm("abs.f32 %0, %0;" : "+f"(x));
  return x;
}
BATCHLAS_INLINE double opaque_fabs(double x) {
  asm("abs.f64 %0, %0;" : "+d"(x));
  return x;
}
}  // namespace batchlas::gpu::native
#define __builtin_fabsf(x) batchlas::gpu::native::opaque_fabsf(x)
#define __builtin_fabs(x) batchlas::gpu::native::opaque_fabs(x)
#endif

/// Marks a kernel that needs sub-groups of this size. AdaptiveCpp takes the device's own.
#ifdef __ACPP__
#define BATCHLAS_SUB_GROUPS_OF(width)
#else
#define BATCHLAS_SUB_GROUPS_OF(width) [[sycl::reqd_sub_group_size(width)]]
#endif
