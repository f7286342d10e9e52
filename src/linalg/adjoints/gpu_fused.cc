// A team of lanes for each item, whose temporaries are in shared memory. The team shares out each pass, and its first
// lane runs each item pass, as the teams of a warp may branch differently in those.
#include "batchlas/gpu/groups.hh"
#include "linalg/adjoints/kernel_fused.hh"

namespace batchlas::adjoints {
namespace {

template <class T>
struct FusedKernel {
  static constexpr int max_threads = 128;
  static constexpr int max_registers = 128;

  FusedSteps fused;

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    const gpu::Lanes team(block, fused.lanes);
    const int place = block.thread() / fused.lanes;
    const int64_t item = block.index() * (block.threads() / fused.lanes) + place;
    char* const own = block.shared<char>(place * fused.item_bytes);
    BATCHLAS_ROLLED
    for (int k = 0; k < fused.count; ++k) {
      const FusedSteps::Step& step = fused.steps[k];
      const auto operand = [&](int index) { return view_of(fused.operands[step.first_operand + index], item, own); };
      if (item < fused.batch) {
        FusedKinds::visit(step.kind, [&](auto kind) { run(team, decltype(kind)::make(operand, step.options)); });
      }
      team.sync();
    }
  }

 private:
  /// As a batch of one item.
  BATCHLAS_DEVICE static View view_of(const FusedSteps::Operand& x, int64_t item, char* own) {
    char* const data =
        x.data == nullptr ? own + x.stride : static_cast<char*>(x.data) + item * x.stride * size_of(x.dtype);
    return {{data, x.dtype, x.rows, x.cols, 1, x.inc, x.ld}, x.conjugate};
  }

  template <class Step>
  BATCHLAS_DEVICE static void run(const gpu::Lanes& team, const Step& step) {
    if constexpr (IsItemPass<Step>) {
      passes::OneThread alone;
      if (team.lane() == 0) step.template run<std::conditional_t<Step::real_only, gpu::RealOf<T>, T>>(alone, 0);
    } else if constexpr (IsEntrywise<Step>) {
      run(team, EntryPass<Step>{step});
    } else {
      const AnyMatrix extent = step.extent();
      const auto rows = static_cast<int>(extent.rows);
      const int calls = rows * static_cast<int>(passes::strips(extent));
      BATCHLAS_ROLLED
      for (int call = team.lane(); call < calls; call += team.size()) {
        const int part = call / rows;
        step.template run<T>({call - part * rows, int64_t{part} * strip, 0});
      }
    }
  }
};

}  // namespace

void run_fused_on_gpu(const gpu::Stream& stream, const FusedSteps& fused) {
  const int width = stream.limits.width;
  const int warp_bytes = width / fused.lanes * fused.item_bytes;
  const int room = stream.limits.shared_bytes < most_fused_bytes ? stream.limits.shared_bytes : most_fused_bytes;
  int threads = FusedKernel<float>::max_threads;
  while (threads > width && (threads / width * warp_bytes > room || threads > stream.limits.threads)) threads /= 2;
  const int items = threads / fused.lanes;
  gpu::with_scalar(fused.dtype, [&]<class T>(T) {
    gpu::launch(stream, {(fused.batch + items - 1) / items, threads, items * fused.item_bytes}, FusedKernel<T>{fused});
  });
}

}  // namespace batchlas::adjoints
