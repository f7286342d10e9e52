#include "passes/run_derivatives.hh"

#include <algorithm>

#include "passes/run.hh"
#include "simd/team.hh"

namespace batchlas::passes {
namespace {

gpu::Stream stream_of(const Queue& queue) {
  return {.native = queue.state().driver->launch_handle(), .limits = queue.device().state().limits};
}

/// `cycles` is a guess at the time of a strip on a CPU.
template <class Pass>
void run_by_strips(const Queue& queue, const Pass& pass, int64_t cycles) {
  const AnyMatrix extent = pass.extent();
  if (extent.empty()) return;
  if (queue.device().is_gpu()) return run_on_gpu(stream_of(queue), pass);
  const simd::StandardArithmetic arithmetic;
  run_on_cpu(pass, cycles / extent.rows + 1);
}

template <class Pass>
void run_by_items(const Queue& queue, const Pass& pass) {
  const GroupNeeds needs = pass.needs();
  if (!queue.device().is_gpu() || needs.threads == 1 || needs.items == 0)
    return run_by_strips(queue, ThreadToItem<Pass>{pass}, needs.cycles);
  const gpu::Stream stream = stream_of(queue);
  const int width = std::max(stream.limits.width, 32);
  const int64_t threads =
      std::clamp<int64_t>(needs.threads, width, std::min(stream.limits.threads, most_group_threads));
  run_groups_on_gpu(stream, pass, {static_cast<int>(threads / width * width), 0, nullptr});
}

}  // namespace

template <class Pass>
void run_derivative_pass(const Queue& queue, const Pass& pass) {
  const runtime::CurrentDevice current(*queue.state().driver);
  if constexpr (requires { pass.needs(); }) {
    run_by_items(queue, pass);
  } else {
    run_by_strips(queue, pass, 4 * strip * pass.extent().rows);
  }
}

template void run_derivative_pass(const Queue&, const ClearUnused&);
template void run_derivative_pass(const Queue&, const FailUsed&);
template void run_derivative_pass(const Queue&, const FindTies&);
template void run_derivative_pass(const Queue&, const FindKinks&);
template void run_derivative_pass(const Queue&, const FindDependentColumns&);
template void run_derivative_pass(const Queue&, const FindHardCofactors&);
template void run_derivative_pass(const Queue&, const ScaleConjugation&);
template void run_derivative_pass(const Queue&, const UnscaleConjugation&);
template void run_derivative_pass(const Queue&, const CoupleVectors&);
template void run_derivative_pass(const Queue&, const StageConjugation&);

}  // namespace batchlas::passes
