#include "passes/gpu.hh"
#include "ops/tridiagonal/stedc_bdsdc/kernel_merge.hh"
#include "passes/gpu_group.hh"

namespace batchlas::ops {
namespace {

/// As `OneLane`, for some neighbouring threads.
template <int Lanes>
class ValueTeam : public gpu::Team<Lanes> {
 public:
  BATCHLAS_DEVICE ValueTeam(gpu::Block block, bool spare) : gpu::Team<Lanes>(block.team<Lanes>()), spare_(spare) {}

  BATCHLAS_DEVICE bool is_spare() const { return spare_; }
  BATCHLAS_DEVICE bool leads() const { return this->lane() == 0 && !spare_; }
  BATCHLAS_DEVICE bool any(bool vote) const { return this->any_in_subgroup(vote); }
  template <class R>
  BATCHLAS_DEVICE R product(R value) const {
    return this->reduce(value, [](R a, R b) { return a * b; });
  }

 private:
  bool spare_;
};

template <class R, class Pass, int Lanes>
struct LevelKernel {
  static constexpr int max_threads = 128;

  Pass pass;

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    const int64_t index = block.index() * (max_threads / Lanes) + block.thread() / Lanes;
    const int64_t last = gpu::entries(pass.values) - 1;
    const int64_t merge = gpu::min(index, last) / pass.size();
    pass.template run<R>({gpu::min(index, last) - merge * pass.size(), 0, merge},
                         ValueTeam<Lanes>(block, index > last));
  }
};

}  // namespace

template <class Pass>
void run_level_on_gpu(const gpu::Stream& stream, const Pass& pass, int lanes) {
  const auto launch = [&]<class R, int Lanes>() {
    using Kernel = LevelKernel<R, Pass, Lanes>;
    constexpr int threads = Kernel::max_threads;
    gpu::launch(stream, {(gpu::entries(pass.values) * Lanes + threads - 1) / threads, threads}, Kernel{pass});
  };
  const auto with_lanes = [&]<class R>(R) {
    if (lanes == 1) return launch.template operator()<R, 1>();
    lanes == 4 ? launch.template operator()<R, 4>() : launch.template operator()<R, most_lanes>();
  };
  pass.values.dtype == DType::F32 ? with_lanes(float{}) : with_lanes(double{});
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
