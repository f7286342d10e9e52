#include "passes/gpu.hh"

#include "linalg/kernel_factors.hh"
#include "linalg/kernel_items.hh"
#include "linalg/kernel_norms.hh"
#include "linalg/kernel_padding.hh"
#include "linalg/kernel_pieces.hh"
#include "passes/group_pass.hh"

namespace batchlas::passes {

template void run_on_gpu(const gpu::Stream&, const linalg::Gather&);
template void run_on_gpu(const gpu::Stream&, const linalg::MarkNonFinite&);
template void run_on_gpu(const gpu::Stream&, const linalg::SpreadCodes&);
template void run_on_gpu(const gpu::Stream&, const linalg::MirrorLower&);
template void run_on_gpu(const gpu::Stream&, const linalg::BlameSpectrum&);
template void run_on_gpu(const gpu::Stream&, const OnReals<linalg::SpreadSpectrum>&);
template void run_on_gpu(const gpu::Stream&, const linalg::SumColumns&);
template void run_on_gpu(const gpu::Stream&, const OnReals<linalg::Summarise>&);
template void run_on_gpu(const gpu::Stream&, const OnReals<linalg::ConcludeCondition>&);
template void run_on_gpu(const gpu::Stream&, const OnReals<linalg::DefaultCutoffs>&);
template void run_on_gpu(const gpu::Stream&, const linalg::MovePieces&);
template void run_on_gpu(const gpu::Stream&, const linalg::Pad&);
template void run_on_gpu(const gpu::Stream&, const linalg::MeasureParts&);
template void run_on_gpu(const gpu::Stream&, const linalg::SlopeOfNorm&);
template void run_on_gpu(const gpu::Stream&, const linalg::CheckBeyondZeroPivots&);
template void run_on_gpu(const gpu::Stream&, const linalg::ForgiveZeroPivots&);
template void run_on_gpu(const gpu::Stream&, const linalg::UnpackFactor&);

}  // namespace batchlas::passes
