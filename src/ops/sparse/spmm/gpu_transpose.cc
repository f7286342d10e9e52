// A block transposes one sparse item with a counting sort in shared memory. Threads claim their places in a row in any
// order, so each entry is then ranked among those of its row, and the result does not depend on that order.
#include "batchlas/device/detail/local.hh"
#include "batchlas/gpu/atomics.hh"
#include "ops/sparse/spmm/kernel_entries.hh"

namespace batchlas::ops {
namespace {

using namespace device;

/// An entry's number and its row share a word.
constexpr int row_bits = 16;
/// The threads that take a row together.
constexpr int lanes = 16;

template <class T>
struct TransposeKernel {
  static constexpr int max_threads = 1024;

  AnyCsr from;
  AnyCsr to;

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    const SparseItem<T> a(from, block.index());
    const auto cols = static_cast<int>(from.cols);
    const int32_t count = a.offsets[from.rows];
    auto* const totals = block.shared<int32_t>();
    int32_t* const ends = totals + block.threads();
    auto* const entries = reinterpret_cast<uint32_t*>(ends + cols);
    if (block.thread() == 0 && a.inc == 1) block.prefetch(a.values, count * int{sizeof(T)});

    for (int col = block.thread(); col < cols; col += block.threads()) ends[col] = 0;
    block.sync();
    BATCHLAS_UNROLL_BY(4)
    for (int k = block.thread(); k < count; k += block.threads()) gpu::fetch_add(ends[a.columns[k]], 1);
    block.sync();
    sum_earlier(block, ends, cols, totals);

    const int lane = block.thread() % lanes;
    const int teams = block.threads() / lanes;
    BATCHLAS_UNROLL_BY(4)
    for (int row = block.thread() / lanes; row < from.rows; row += teams) {
      for (int k = a.offsets[row] + lane, end = a.offsets[row + 1]; k < end; k += lanes)
        entries[gpu::fetch_add(ends[a.columns[k]], 1)] = static_cast<uint32_t>(k) << row_bits | row;
    }
    block.sync();

    int32_t* const offsets = to.row_offsets.item<int32_t>(block.index());
    int32_t* const columns = to.column_indices.item<int32_t>(block.index());
    T* const values = to.values.item<T>(block.index());
    for (int col = block.thread(); col <= cols; col += block.threads()) offsets[col] = col == 0 ? 0 : ends[col - 1];
    for (int col = block.thread() / lanes; col < cols; col += teams) {
      const int start = col == 0 ? 0 : ends[col - 1];
      const int end = ends[col];
      for (int own = start + lane; own < end; own += lanes) {
        const uint32_t entry = entries[own];
        const T value = a.value(static_cast<int32_t>(entry >> row_bits));
        int place = start;
        BATCHLAS_UNROLL_BY(4)
        for (int other = start; other < end; ++other) place += entries[other] < entry ? 1 : 0;
        columns[place] = static_cast<int32_t>(entry % (1U << row_bits));
        values[place] = value;
      }
    }
  }

  /// Replaces each count with the sum of those before it.
  BATCHLAS_DEVICE static void sum_earlier(gpu::Block block, int32_t* counts, int size, int32_t* totals) {
    const int share = (size + block.threads() - 1) / block.threads();
    const int end = min(size, (block.thread() + 1) * share);
    int32_t total = 0;
    for (int i = block.thread() * share; i < end; ++i) total += counts[i];
    for (int reach = 1; reach < block.threads(); reach *= 2) {
      totals[block.thread()] = total;
      block.sync();
      total += block.thread() >= reach ? totals[block.thread() - reach] : 0;
      block.sync();
    }
    for (int i = end - 1; i >= block.thread() * share; --i) counts[i] = total -= counts[i];
    block.sync();
  }
};

}  // namespace

Refusal transpose_sparse(const gpu::Stream& stream, const AnyCsr& from, const AnyCsr& to) {
  const int64_t words = from.cols + from.values.rows;
  if (from.rows >= 1 << row_bits || words >= 1 << row_bits) return "an item has too many rows or entries";
  int threads = 64;
  while (threads < least(stream.limits.threads, 1024) && 16 * threads < words) threads *= 2;
  return gpu::with_scalar(from.values.dtype, [&]<class T>(T) {
    return gpu::launch(stream, {from.values.batch, threads, 4 * static_cast<int>(threads + words)},
                       TransposeKernel<T>{from, to});
  });
}

}  // namespace batchlas::ops
