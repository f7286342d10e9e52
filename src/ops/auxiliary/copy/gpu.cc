// Each block takes a run of elements in the order of B's memory, and each thread a few of them, a block's width apart.
// A thread has all of its loads in flight before its first store.
#include "batchlas/gpu/port.hh"
#include "ops/auxiliary/copy/call.hh"

namespace batchlas::ops {
namespace {

template <class From, class To>
struct StridedCopy {
  static constexpr int max_threads = 128;
  static constexpr int widest_team = 1;
  static constexpr int per_thread = 8;
  static constexpr int64_t per_block = max_threads * per_thread;

  Copy call;
  gpu::Place step;  ///< Between a thread's elements.

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    gpu::Place place = gpu::place_in(call.b, block.index() * per_block + block.thread());
    From values[per_thread] = {};
    To* targets[per_thread] = {};
    BATCHLAS_UNROLL
    for (int k = 0; k < per_thread; ++k) {
      if (place.item < call.b.batch) {
        values[k] = gpu::load(gpu::address<From>(call.a, place));
        targets[k] = gpu::address<To>(call.b, place);
      }
      place = gpu::advanced(call.b, place, step);
    }
    BATCHLAS_UNROLL
    for (int k = 0; k < per_thread; ++k) {
      if (targets[k] != nullptr) call.move(targets[k], values[k]);
    }
  }
};

template <class From, class To>
Refusal launch_copy(const gpu::Stream& stream, const Copy& call) {
  using Kernel = StridedCopy<From, To>;
  const int64_t blocks = (gpu::entries(call.b) + Kernel::per_block - 1) / Kernel::per_block;
  const Kernel kernel{call, gpu::place_in(call.b, Kernel::max_threads)};
  return gpu::launch(stream, {.blocks = blocks, .threads = Kernel::max_threads}, kernel);
}

}  // namespace

Refusal copy_strided(const gpu::Stream& stream, const Copy& call, const select::Knobs& /*knobs*/) {
  if (call.b.empty()) return nullptr;
  return gpu::with_scalar(call.a.dtype, [&](auto from) {
    using From = decltype(from);
    return gpu::with_scalar(call.b.dtype,
                            [&](auto to) { return launch_copy<From, decltype(to)>(stream, call.along_memory()); });
  });
}

}  // namespace batchlas::ops
