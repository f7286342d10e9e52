#pragma once

#include "select/op.hh"
#include "select/scratch_kernel.hh"

namespace batchlas::select {

/// One GPU kernel with scratch.
template <class Call>
FamilyOf<Call> scratch_family(std::string name, ScratchKernel<Call>* kernel, std::vector<Knob> knobs = {}) {
  const auto probe = [=](const Context& context, const Call& call, const Knobs& values, Scratch& scratch) {
    gpu::Stream stream = context.stream();
    stream.probe = true;
    return kernel(stream, call, values, scratch);
  };
  const auto can_run = [=](const Context& context, const Call& call, const Knobs& values) -> Refusal {
    Scratch scratch;
    const Refusal refusal = precision_refusal(context, call.dtype());
    return refusal != nullptr ? refusal : probe(context, call, values, scratch);
  };
  const auto run = [=](Context& context, const Call& call, const Knobs& values) {
    Scratch scratch;
    probe(context, call, values, scratch);
    scratch.data = context.scratch(static_cast<std::size_t>(scratch.bytes));
    if (!context.dry()) kernel(context.stream(), call, values, scratch);
  };
  return family<Call>(std::move(name), FamilyKind::GpuDriver, std::move(knobs), can_run, run);
}

}  // namespace batchlas::select
