// Runs a pass on real numbers that has a kernel of its own for each of the CPU's instruction sets.
#pragma once

#include "passes/run_groups.hh"

namespace batchlas::passes {

template <class Pass>
void run_real_pass(select::Context& context, const Pass& pass,
                   const std::array<void (*)(const Pass&), std::size(simd::all_isas)>& on_cpu) {
  if (pass.extent().empty()) return;
  context.step(Pass::name, [&] {
    if (context.device().is_gpu()) return run_on_gpu(context.stream(), OnReals<Pass>{pass});
    on_cpu.at(static_cast<std::size_t>(context.settings().cpu_isa))(pass);
  });
}

}  // namespace batchlas::passes
