// Loops over Eigen at fixed sizes. On x86 they are compiled for AVX2, and so are kept apart from all other code.
#pragma once

#include <cstdint>

#include "simd/cpu.hh"

namespace batchlas::tools::eigen {

enum class Op : uint8_t { Gemm, Trsm, Potrf, Posv, Getrf, Gesv, Syev, Gesvd };

/// Packed square items, with each op's default options.
struct Items {
  int64_t count;
  void* a;
  void* b;  ///< B, or the eigenvalues or singular values.
  void* c;  ///< C or U.
  void* vh;
  int32_t* pivots;
  int32_t* info;
};

extern const simd::Isa needed_isa;
extern const int version[3];

using Kernel = void(const Items&);

/// Null if the op is not compiled for this order.
template <class T>
Kernel* kernel_for(Op op, int64_t n);

}  // namespace batchlas::tools::eigen
