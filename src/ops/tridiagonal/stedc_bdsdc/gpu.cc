#include "passes/gpu.hh"
#include "batchlas/gpu/groups.hh"
#include "ops/tridiagonal/stedc_bdsdc/kernel_merge.hh"
#include "passes/gpu_group.hh"

namespace batchlas::ops {
namespace {

/// As `OneLane`, for some neighbouring threads.
class ValueTeam : public gpu::Lanes {
 public:
  BATCHLAS_DEVICE ValueTeam(gpu::Block block, int lanes, bool spare) : Lanes(block, lanes), spare_(spare) {}

  BATCHLAS_DEVICE bool is_spare() const { return spare_; }
  BATCHLAS_DEVICE bool leads() const { return lane() == 0 && !spare_; }
  BATCHLAS_DEVICE bool any(bool vote) const { return any_in_subgroup(vote); }
  template <class R>
  BATCHLAS_DEVICE R product(R value) const {
    return reduce(value, [](R a, R b) { return a * b; });
  }

 private:
  bool spare_;
};

template <class R, class Pass>
struct LevelKernel {
  static constexpr int max_threads = 128;

  Pass pass;
  int lanes;

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    const int64_t index = block.index() * (max_threads / lanes) + block.thread() / lanes;
    const int64_t last = gpu::entries(pass.values) - 1;
    const int64_t merge = gpu::min(index, last) / pass.size();
    pass.template run<R>({gpu::min(index, last) - merge * pass.size(), 0, merge},
                         ValueTeam(block, lanes, index > last));
  }
};

}  // namespace

template <class Pass>
void run_level_on_gpu(const gpu::Stream& stream, const Pass& pass, int lanes) {
  const auto launch = [&]<class R>(R) {
    constexpr int threads = LevelKernel<R, Pass>::max_threads;
    gpu::launch(stream, {(gpu::entries(pass.values) * lanes + threads - 1) / threads, threads},
                LevelKernel<R, Pass>{pass, lanes});
  };
  pass.values.dtype == DType::F32 ? launch(float{}) : launch(double{});
}

template void run_level_on_gpu(const gpu::Stream&, const SortPoles&, int);
template void run_level_on_gpu(const gpu::Stream&, const FindRoots<false>&, int);
template void run_level_on_gpu(const gpu::Stream&, const FindRoots<true>&, int);
template void run_level_on_gpu(const gpu::Stream&, const RecomputeZ<false>&, int);
template void run_level_on_gpu(const gpu::Stream&, const RecomputeZ<true>&, int);
template void run_level_on_gpu(const gpu::Stream&, const FormVectors<false>&, int);
template void run_level_on_gpu(const gpu::Stream&, const FormVectors<true>&, int);

}  // namespace batchlas::ops

namespace batchlas::passes {

template void run_on_gpu(const gpu::Stream&, const OnReals<ops::Tear>&);
template void run_groups_on_gpu(const gpu::Stream&, const ops::Deflate&, const GroupLaunch&);

}  // namespace batchlas::passes
