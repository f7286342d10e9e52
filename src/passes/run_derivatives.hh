// What the passes of the derivatives are run with.
#pragma once

#include <algorithm>

#include "passes/item_pass.hh"
#include "passes/run.hh"

namespace batchlas::passes {

template <class T, class Pass>
void run_items(const void* closure, int64_t begin, int64_t end, void* /*scratch*/) {
  const ThreadToItem<Pass> each{*static_cast<const Pass*>(closure)};
  for (int64_t item = begin; item < end; ++item) each.template run<T>({0, 0, item});
}

/// Runs an item pass, with a thread or a block for each item.
template <class Pass>
void run_item_pass(select::Context& context, const Pass& pass) {
  context.step(Pass::name, [&] {
    const GroupNeeds needs = pass.needs();
    if (needs.items == 0) return;
    if (!context.device().is_gpu()) {
      auto* const body = gpu::with_scalar(needs.dtype, []<class T>(T) { return &run_items<T, Pass>; });
      return simd::parallel_for({needs.items, needs.cycles + 1, 0}, body, &pass);
    }
    const gpu::Stream stream = context.stream();
    if (needs.threads == 1) return run_on_gpu(stream, ThreadToItem<Pass>{pass});
    const int width = std::max(stream.limits.width, 32);
    const int64_t threads =
        std::clamp<int64_t>(needs.threads, width, std::min(stream.limits.threads, most_group_threads));
    run_groups_on_gpu(stream, pass, {static_cast<int>(threads / width * width), 0, nullptr});
  });
}

}  // namespace batchlas::passes
