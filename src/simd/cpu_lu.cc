#include "simd/lu.hh"

namespace batchlas::simd::BATCHLAS_ISA {

template <class P, int Order>
[[gnu::flatten]] void Lu<P, Order>::factorise_apart(const AnyMatrix& matrix, Group group) {
  factorise(matrix, group);
}

#define BATCHLAS_LU(P, order) template void Lu<P, order>::factorise_apart(const AnyMatrix&, Group);
#define BATCHLAS_ANY_LU(P) BATCHLAS_LU(P, any_order)
BATCHLAS_FOR_EACH_PACK(BATCHLAS_ANY_LU)

#if !defined(__x86_64__) || defined(__AVX2__)
static_assert(largest_fixed_order == 8);
#define BATCHLAS_FIXED_LU(P) BATCHLAS_LU(P, 5) BATCHLAS_LU(P, 6) BATCHLAS_LU(P, 7) BATCHLAS_LU(P, 8)
BATCHLAS_FIXED_LU(Pack<float>)
BATCHLAS_FIXED_LU(Pack<double>)
#endif

}  // namespace batchlas::simd::BATCHLAS_ISA
