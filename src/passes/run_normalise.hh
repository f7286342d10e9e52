// Runs `Normalise` on as many groups as its items have work for.
#pragma once

#include "passes/run_groups.hh"
#include "passes/wide_normalise.hh"

namespace batchlas::passes {

inline void normalise(select::Context& context, const Normalise& pass) {
  const int64_t shares = std::min(pass.to.cols / 16, enough_groups / std::max<int64_t>(pass.to.batch, 1));
  // A share has a quarter of the threads that a whole item would get.
  if (!context.device().is_gpu() || shares <= 8) return run_groups(context, pass);
  const select::Context::Scope scope(context);
  const AnyMatrix largest = reals_for(context, pass.to, shares);
  const auto launch = [&](const auto& stage) {
    const GroupLaunch blocks{group_threads(context.stream().limits, stage.needs()), 0, nullptr};
    context.step(stage.name, [&] { run_groups_on_gpu(context.stream(), stage, blocks); });
  };
  launch(WideNormalise<false>{pass, largest});
  launch(WideNormalise<true>{pass, largest});
}

}  // namespace batchlas::passes
