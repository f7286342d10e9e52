#include "simd/triangular.hh"

namespace batchlas::simd::BATCHLAS_ISA {

#define BATCHLAS_DEFINE_SOLVES(P) BATCHLAS_SOLVES(template, P)
BATCHLAS_FOR_EACH_PACK(BATCHLAS_DEFINE_SOLVES)

}  // namespace batchlas::simd::BATCHLAS_ISA
