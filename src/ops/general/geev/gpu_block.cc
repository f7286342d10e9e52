// A block has an item in shared memory, and a thread for each row or column of a step. The Schur vectors stay in
// scratch, which leaves room for twice as many items: no step waits for them, as each thread streams through its row.
#include "ops/general/geev/gpu_room.hh"
#include "passes/gpu_group.hh"

namespace batchlas::ops {
namespace {

using namespace device;

/// No loop is longer than the block.
struct BlockCrew : Crew<passes::BlockGroup> {
  using Crew::Crew;
  static constexpr int most_lines = 1;

  template <class Body>
  BATCHLAS_DEVICE void share(int begin, int end, const Body& body) const {
    if (begin + lane() < end) body(begin + lane());
  }
};

template <class T>
struct BlockKernel {
  static constexpr int max_threads = 256;
  static constexpr int max_registers = sizeof(T) == 4 ? 64 : 128;

  OnChip call;
  T* scratch;

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    passes::BlockGroup group(block, nullptr);
    const OneItem items{block.index(), static_cast<int>(call.a.rows_of(block.index()))};
    const auto most = static_cast<int>(call.order());
    T* const z = call.accumulates() ? scratch + block.index() * most * most : nullptr;
    SharedRoom<T, FarColumns<T>> room{{block.shared<T>(passes::reduction_bytes), rows_in_room(call), most},
                                      {{z, most}}};
    solve_general<T>(BlockCrew(group), items, room, call, items.order);
  }
};

}  // namespace

Refusal general_block(const gpu::Stream& stream, const OnChip& call, const select::Knobs& /*knobs*/,
                      select::Scratch& scratch) {
  const int64_t n = call.order();
  if (n > BlockKernel<float>::max_threads) return "a block takes orders up to 256";
  const int64_t size = size_of(call.dtype());
  scratch.bytes = call.accumulates() ? call.a.batch * n * n * size : 0;
  const int width = stream.limits.width;
  const int threads = n == 0 ? width : static_cast<int>(n + width - 1) / width * width;
  const int64_t bytes = passes::reduction_bytes + balancing_room(call.dtype(), rows_in_room(call), n) * size;
  return gpu::with_scalar(call.dtype(), [&]<class T>(T) {
    return gpu::launch(stream, {call.a.batch, threads, static_cast<int>(bytes)},
                       BlockKernel<T>{call, static_cast<T*>(scratch.data)});
  });
}

}  // namespace batchlas::ops
