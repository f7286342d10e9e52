// The product with a Hermitian factor as other ops call it.
#pragma once

#include "ops/blas/gemm/call.hh"

namespace batchlas::ops {

struct Hemm : StructuredProduct {};

}  // namespace batchlas::ops
