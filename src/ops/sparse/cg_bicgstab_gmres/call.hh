// A checked call of cg, bicgstab or gmres, and the kernels that take it.
#pragma once

#include "batchlas/any_csr.hh"
#include "batchlas/gpu/parameter.hh"
#include "select/scratch_kernel.hh"

namespace batchlas::ops {

enum class KrylovMethod : uint8_t { Cg, Bicgstab, Gmres };

/// An item's `info`.
enum class KrylovInfo : int8_t {
  Overflowed = -2,
  NotFinite,
  Solved,
  OutOfIterations,
  Stagnated,
  BrokeDown,
  Indefinite
};

struct Krylov {
  KrylovMethod method;
  AnyCsr a;
  AnyMatrix b;
  AnyMatrix x;
  AnyMatrix guess{};  ///< May be `x`.
  bool jacobi = false;
  AnyIlu factors{};
  gpu::Parameter rtol{};
  gpu::Parameter atol{};
  bool has_tolerance = false;
  int32_t max_iterations = 0;
  int32_t restart = 0;  ///< At least 1 for GMRES, and else 0.
  AnyMatrix residuals{};
  int32_t* iterations = nullptr;  ///< May be null, as may `info`.
  int32_t* info = nullptr;

  BATCHLAS_INLINE DType dtype() const { return x.dtype; }

  /// How many vectors the method keeps.
  BATCHLAS_INLINE int64_t vectors() const {
    if (method == KrylovMethod::Gmres) return int64_t{restart} + 2;
    return method == KrylovMethod::Cg ? 4 : 6;
  }
  /// How many numbers GMRES keeps beside them: a triangle and four columns.
  BATCHLAS_INLINE int64_t numbers() const { return restart * (int64_t{restart} + 9) / 2; }
};

/// Checks the limits of a call, whose `method` and `x` are set, and stores them with their defaults filled in.
void set_limits(Krylov& call, const char* op, double rtol, double atol, int64_t max_iterations, int64_t restart);

select::GpuKernel<Krylov> krylov_registers;
select::ScratchKernel<Krylov> krylov_crew, krylov_block;

template <simd::Isa>
void krylov_packs(const Krylov& call, const select::Knobs& knobs);

}  // namespace batchlas::ops
