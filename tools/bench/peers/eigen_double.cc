#include "bench/peers/eigen_loops.hh"

namespace batchlas::tools::eigen {

template Kernel* kernel_for<double>(Op, int64_t);

}  // namespace batchlas::tools::eigen
