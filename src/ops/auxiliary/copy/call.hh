// A checked copy call, and the kernels that take it.
#pragma once

#include "batchlas/gpu/entries.hh"
#include "select/kernel.hh"

namespace batchlas::ops {

/// b = a. Transposes are in the operands' strides.
struct Copy {
  AnyMatrix a;
  AnyMatrix b;
  bool conjugate = false;

  /// The type that decides whether the device can run the copy: the one in double precision, if either is.
  BATCHLAS_INLINE DType dtype() const { return real_type(a.dtype) == DType::F64 ? a.dtype : b.dtype; }

  /// The same copy, with columns that run along b's memory and are as long as the layouts allow.
  BATCHLAS_INLINE Copy along_memory() const {
    Copy copy = b.lies_by_rows() ? Copy{.a = a.transposed(), .b = b.transposed(), .conjugate = conjugate} : *this;
    for (int pass = 0; pass < 2 && gpu::columns_adjoin(copy.a) && gpu::columns_adjoin(copy.b); ++pass) {
      copy = {gpu::joined(copy.a), gpu::joined(copy.b), conjugate};
    }
    return copy;
  }

  template <class To, class From>
  BATCHLAS_INLINE void move(To* to, From value) const {
    using Real = gpu::RealOf<To>;
    value = gpu::conj_if(conjugate, value);
    gpu::store(to, gpu::make<To>(static_cast<Real>(gpu::real(value)), static_cast<Real>(gpu::imag(value))));
  }
};

select::GpuKernel<Copy> copy_strided;

template <simd::Isa>
void copy_columns(const Copy& call, const select::Knobs& knobs);

}  // namespace batchlas::ops
