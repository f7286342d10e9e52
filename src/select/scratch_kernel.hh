// The entry point of a GPU kernel that needs scratch.
#pragma once

#include "select/kernel.hh"

namespace batchlas::select {

struct Scratch {
  void* data = nullptr;
  int64_t bytes = 0;
};

/// As a `GpuKernel`. It sets `scratch.bytes`, and needs that much at `scratch.data` unless the stream only probes.
template <class Call>
using ScratchKernel = Refusal(const gpu::Stream& stream, const Call& call, const Knobs& knobs, Scratch& scratch);

}  // namespace batchlas::select
