// A checked product with the Q of a QR factorisation, and the kernels that take it.
#pragma once

#include "select/scratch_kernel.hh"

namespace batchlas::ops {

/// out = Q c or Qᴴ c. A product from the right is passed as one from the left, on transposed views.
struct Ormqr {
  AnyMatrix v;  ///< A column for each reflector.
  AnyMatrix tau;
  AnyMatrix c;    ///< If not given, the first columns of the identity; then `out` may be `v`, and `adjoint` is false.
  AnyMatrix out;  ///< May be `c`, and has the active rows of `v`.
  bool adjoint = false;
  bool conjugate = false;  ///< Of Q.

  BATCHLAS_INLINE DType dtype() const { return out.dtype; }
  BATCHLAS_INLINE int64_t order() const { return out.rows; }
};

struct Orgqr : Ormqr {};

select::GpuKernel<Ormqr> ormqr_columns, orgqr_registers;
select::ScratchKernel<Ormqr> ormqr_panels;

template <simd::Isa>
void ormqr_lanes(const Ormqr& call, const select::Knobs& knobs);
template <simd::Isa>
void ormqr_vectors(const Ormqr& call, const select::Knobs& knobs);

}  // namespace batchlas::ops
