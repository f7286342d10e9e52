#include "bench/peers/eigen_loops.hh"

namespace batchlas::tools::eigen {

#ifdef __AVX2__
const simd::Isa needed_isa = simd::Isa::Avx2;
#else
const simd::Isa needed_isa = simd::Isa::Baseline;
#endif

const int version[3] = {EIGEN_WORLD_VERSION, EIGEN_MAJOR_VERSION, EIGEN_MINOR_VERSION};

template Kernel* kernel_for<float>(Op, int64_t);

}  // namespace batchlas::tools::eigen
