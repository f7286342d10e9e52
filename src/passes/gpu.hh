// A thread for each call of a pass. Neighbouring threads take neighbouring rows.
#pragma once

#include "batchlas/gpu/port.hh"
#include "passes/pass.hh"

namespace batchlas::passes {

template <class T, class Pass>
struct PassKernel {
  static constexpr int max_threads = 128;
  static constexpr int widest_team = 1;

  Pass pass;
  AnyMatrix calls;  ///< The extent, with a column for each strip.

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    const Place at = gpu::place_in(calls, block.index() * max_threads + block.thread());
    if (at.item < calls.batch) pass.template run<T>({at.row, at.col * strip, at.item});
  }
};

template <class Pass>
void run_on_gpu(const gpu::Stream& stream, const Pass& pass) {
  AnyMatrix calls = pass.extent();
  calls.cols = strips(calls);
  gpu::with_scalar(calls.dtype, [&]<class T>(T) {
    constexpr int threads = PassKernel<T, Pass>::max_threads;
    gpu::launch(stream, {(gpu::entries(calls) + threads - 1) / threads, threads}, PassKernel<T, Pass>{pass, calls});
  });
}

}  // namespace batchlas::passes
