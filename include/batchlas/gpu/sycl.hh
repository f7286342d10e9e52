// Includes SYCL. A file whose kernels AdaptiveCpp compiles for NVIDIA's cards should come here before <sycl/sycl.hpp>.
#pragma once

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

/// Marks a kernel that needs sub-groups of this size. AdaptiveCpp takes the device's own.
#ifdef __ACPP__
#define BATCHLAS_SUB_GROUPS_OF(width)
#else
#define BATCHLAS_SUB_GROUPS_OF(width) [[sycl::reqd_sub_group_size(width)]]
#endif
