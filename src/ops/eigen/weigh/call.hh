// A checked weigh call.
#pragma once

#include "batchlas/any_matrix.hh"
#include "batchlas/gpu/parameter.hh"

namespace batchlas::ops {

struct Weigh {
  enum class Function : char { Power = 'P', Log = 'L', Exp = 'E', Pseudoinverse = 'I' };

  AnyMatrix a;
  AnyMatrix w;
  AnyMatrix out;  ///< May be `a`.
  Function function;
  gpu::Parameter power;
  gpu::Parameter cutoff;
  int32_t* counts;  ///< May be null, as may `info`.
  int32_t* info;
  AnyMatrix matrix{};  ///< If given, the Hermitian items whose eigenpairs these are.
  bool upper = false;

  BATCHLAS_INLINE DType dtype() const { return a.dtype; }
};

}  // namespace batchlas::ops
