// A checked syevx call, and the kernels that take it.
#pragma once

#include "batchlas/any_csr.hh"
#include "batchlas/gpu/parameter.hh"
#include "ops/eigen/syev/call.hh"

namespace batchlas::ops {

struct Syevx {
  enum class Scaling : uint8_t { None, Diagonal, Factors };

  AnyOperator a;
  AnyMatrix w;
  AnyMatrix vectors{};  ///< Need not be given, nor need `guess` and `history`.
  Uplo uplo = Uplo::Lower;
  bool largest = false;       ///< The wanted values are the smallest of −A.
  bool by_magnitude = false;  ///< They are the largest in size, from both ends.
  bool by_value = false;
  int64_t first = 0;
  gpu::Parameter low{};
  gpu::Parameter high{};
  char method = 'A';  ///< The letter of a `Method`.
  Scaling preconditioner = Scaling::None;
  AnyIlu factors{};
  gpu::Parameter tolerance{};  ///< 0 if the residuals have no bound of their own.
  gpu::Parameter accuracy{};
  int64_t max_iterations = 0;  ///< 0 for the default.
  AnyMatrix guess{};
  AnyMatrix history{};
  int32_t* counts = nullptr;  ///< May be null, as may `info`.
  int32_t* info = nullptr;

  BATCHLAS_INLINE DType dtype() const { return a.entries().dtype; }
  BATCHLAS_INLINE int64_t order() const { return a.order(); }
  BATCHLAS_INLINE bool at_an_end() const { return !by_value && first == 0; }
  /// Whether the ranks of the wanted values differ from item to item.
  BATCHLAS_INLINE bool has_windows() const { return by_value || by_magnitude; }
  /// For the kernels, which find one pair of a dense item.
  BATCHLAS_INLINE Syev as_syev() const {
    return {.a = a.dense, .w = w, .vectors = vectors, .uplo = uplo, .info = info};
  }
};

select::GpuKernel<Syevx> syevx_extreme;

template <simd::Isa>
void syevx_lanes_extreme(const Syevx& call, const select::Knobs& knobs);

}  // namespace batchlas::ops
