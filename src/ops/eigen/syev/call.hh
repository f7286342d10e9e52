// A checked syev call, and the kernels that take it.
#pragma once

#include "batchlas/flags.hh"
#include "ops/eigen/weigh/call.hh"
#include "select/kernel.hh"

namespace batchlas::ops {

struct Syev {
  AnyMatrix a;
  AnyMatrix w;
  AnyMatrix vectors;  ///< May be `a`. Not given with `Job::None`.
  Uplo uplo = Uplo::Lower;
  int32_t* info = nullptr;  ///< May be null.

  BATCHLAS_INLINE DType dtype() const { return a.dtype; }
  BATCHLAS_INLINE int64_t order() const { return a.rows; }
};

/// A function of the matrix, which a kernel forms from the eigenpairs while it has them on chip. The call's `w` and
/// `vectors` then need not be given, and its `info` is that of `hermitian_function`.
struct MatrixFunction {
  AnyMatrix result{};                                 ///< May be `a`. If it is not given, there is no function.
  Weigh::Function function = Weigh::Function::Power;  ///< Not the pseudoinverse.
  double power = 1;
};

select::GpuKernel<Syev> syev_jacobi;
select::GpuKernel<Syev> syev_ql;

Refusal syev_thread(const gpu::Stream& stream, const Syev& call, const MatrixFunction& function);
Refusal syev_divide(const gpu::Stream& stream, const Syev& call, const MatrixFunction& function);

/// The part of `syev_ql` for values alone.
Refusal syev_values(const gpu::Stream& stream, const Syev& call);

/// The part of `syev_divide` for complex items.
Refusal syev_divide_complex(const gpu::Stream& stream, const Syev& call, const MatrixFunction& function);

/// The part of `syev_jacobi` that gives each item a block.
Refusal syev_jacobi_blocks(const gpu::Stream& stream, const Syev& call);

template <simd::Isa>
void syev_lanes_jacobi(const Syev& call, const select::Knobs& knobs);

template <simd::Isa>
void syev_lanes_ql(const Syev& call, const select::Knobs& knobs);

}  // namespace batchlas::ops
