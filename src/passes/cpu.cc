#include "passes/cpu_group.hh"
#include "passes/diagonals.hh"
#include "passes/spectra.hh"

namespace batchlas::passes {

template void run_groups_on_cpu<simd::Isa::BATCHLAS_ISA>(const CopyBand&);
template void run_groups_on_cpu<simd::Isa::BATCHLAS_ISA>(const NormaliseDiagonals&);

}  // namespace batchlas::passes
