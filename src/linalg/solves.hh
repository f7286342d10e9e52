#pragma once

#include "linalg/function.hh"

namespace batchlas::linalg {

struct CholeskyFactors {
  Stack factors;  ///< NaN where the code is not 0.
  Stack codes;
};

/// Factorises, into scratch, the matrices of a stack that items share.
CholeskyFactors factorise_each(const Scene& scene, const Batch& own, const Stack& a, Uplo uplo);

}  // namespace batchlas::linalg
