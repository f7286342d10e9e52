#include "passes/gpu.hh"

#include "ops/tridiagonal/stebz/kernel_bisect.hh"

namespace batchlas::ops {
namespace {

/// All lanes of a warp write the same results.
template <class R, bool Singular>
struct WarpKernel {
  static constexpr int max_threads = 128;

  Bisect<Singular> pass;

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    const auto team = block.team<32>();
    const gpu::Place at = gpu::place_in(pass.extent(), block.index() * (max_threads / 32) + team.index());
    if (at.item < pass.extent().batch) pass.template run<R, R>(at, team);
  }
};

}  // namespace

template <bool Singular>
void bisect_by_warps(const gpu::Stream& stream, const Bisect<Singular>& pass) {
  const auto launch = [&]<class R>(R) {
    constexpr int threads = WarpKernel<R, Singular>::max_threads;
    gpu::launch(stream, {(32 * gpu::entries(pass.extent()) + threads - 1) / threads, threads},
                WarpKernel<R, Singular>{pass});
  };
  pass.extent().dtype == DType::F32 ? launch(float{}) : launch(double{});
}

template void bisect_by_warps(const gpu::Stream&, const Bisect<false>&);
template void bisect_by_warps(const gpu::Stream&, const Bisect<true>&);

}  // namespace batchlas::ops

namespace batchlas::passes {

template void run_on_gpu(const gpu::Stream&, const OnReals<ops::CountAtNodes<false>>&);
template void run_on_gpu(const gpu::Stream&, const OnReals<ops::CountAtNodes<true>>&);
template void run_on_gpu(const gpu::Stream&, const OnReals<ops::Bisect<false>>&);
template void run_on_gpu(const gpu::Stream&, const OnReals<ops::Bisect<true>>&);

}  // namespace batchlas::passes
