// The product with the transpose of a small item, which a block copies into shared memory all at once. It links the
// entries of each column into a list, and a thread then takes a column. The order of a list depends on the threads'
// timing, so the sum takes its entries in the order of their numbers instead.
#include "batchlas/device/detail/local.hh"
#include "batchlas/gpu/atomics.hh"
#include "batchlas/gpu/hints.hh"
#include "ops/sparse/spmm/kernel_entries.hh"

namespace batchlas::ops {
namespace {

using namespace device;

/// The number of no entry. An entry's number and its row share a word.
constexpr int32_t none = 0x7FFF;

/// A thread takes `Strip` columns of B at a time.
template <class T, int Strip>
struct LinkedKernel {
  static constexpr int max_threads = 512;
  static constexpr int few = 8;

  Spmm call;

  struct Item {
    T* values;
    T* b;  ///< By columns.
    int32_t* offsets;
    int32_t* columns;
    int32_t* heads;  ///< Each column's first entry.
    int32_t* links;  ///< Each entry's row and successor.
  };

  static int64_t bytes(const Spmm& call) {
    const int64_t words = call.a.rows + 1 + call.a.cols + 2 * call.a.values.rows;
    return (call.a.values.rows + call.b.rows * call.b.cols) * int{sizeof(T)} + 4 * words;
  }

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    const Item item = load(block);
    link(block, item);
    const auto depth = static_cast<int>(call.b.rows);
    BATCHLAS_ROLLED
    for (int col = 0; col < call.out.cols; col += Strip) {
      const int cols = min(static_cast<int>(call.out.cols) - col, Strip);
      const Results<T> results(call, col, block.index());
      BATCHLAS_ROLLED
      for (int row = block.thread(); row < call.out.rows; row += block.threads()) {
        T sums[Strip]{};
        for_column(item, row, [&](int k) {
          const int line = item.links[k] >> 16;
          const T factor = conj_if(call.conjugate_a != call.conjugate_b, item.values[k]);
          BATCHLAS_UNROLL
          for (int j = 0; j < Strip; ++j) {
            if (j < cols) sums[j] = add_product(sums[j], factor, item.b[line + (col + j) * depth]);
          }
        });
        results.store(row, cols, sums);
      }
    }
  }

  BATCHLAS_DEVICE Item load(gpu::Block block) const {
    const SparseItem<T> a(call.a, block.index());
    const auto capacity = static_cast<int>(call.a.values.rows);
    const auto rows = static_cast<int>(call.a.rows);
    const auto depth = static_cast<int>(call.b.rows);
    const auto cols = static_cast<int>(call.b.cols);
    Item item{};
    item.values = block.shared<T>();
    item.b = item.values + capacity;
    item.offsets = reinterpret_cast<int32_t*>(item.b + depth * cols);
    item.columns = item.offsets + rows + 1;
    item.heads = item.columns + capacity;
    item.links = item.heads + static_cast<int>(call.a.cols);
    const auto copy = [&]<class Element>(Element* to, const Element* from, int64_t step, int count) {
      from = gpu::as_base(from + block.thread() * step);
      BATCHLAS_UNROLL_BY(4)
      for (int i = block.thread(); i < count; i += block.threads(), from += block.threads() * step)
        start_entry_copy(block, to + i, from);
    };
    copy(item.offsets, a.offsets, 1, rows + 1);
    copy(item.columns, a.columns, 1, capacity);
    copy(item.values, a.values, a.inc, capacity);
    BATCHLAS_ROLLED
    for (int j = 0; j < cols; ++j)
      copy(item.b + j * depth, gpu::address<T>(call.b, {0, j, block.index()}), call.b.inc, depth);
    for (int j = block.thread(); j < call.a.cols; j += block.threads()) item.heads[j] = none;
    block.finish_copies();
    return item;
  }

  BATCHLAS_DEVICE void link(gpu::Block block, const Item& item) const {
    BATCHLAS_ROLLED
    for (int row = block.thread(); row < call.a.rows; row += block.threads()) {
      BATCHLAS_ROLLED
      for (int k = item.offsets[row], end = item.offsets[row + 1]; k < end; ++k)
        item.links[k] = row << 16 | gpu::exchange(item.heads[item.columns[k]], k);
    }
    block.sync();
  }

  /// Keeps the least `count` of `number` and the ascending `picked`, in order.
  BATCHLAS_DEVICE static void insert(int (&picked)[few], int count, int number) {
    BATCHLAS_UNROLL
    for (int i = 0; i < few; ++i) {
      if (i >= count) break;
      const int larger = max(picked[i], number);
      picked[i] = min(picked[i], number);
      number = larger;
    }
  }

  /// Visits a column's entries in ascending order. Each walk along the list picks the next few, and a long list gives
  /// way to one walk over all entries.
  template <class Visit>
  BATCHLAS_DEVICE void for_column(const Item& item, int col, const Visit& visit) const {
    BATCHLAS_ROLLED
    for (int done = -1;;) {
      int picked[few];
      BATCHLAS_UNROLL
      for (int& each : picked) each = none;
      int k = item.heads[col];
      BATCHLAS_UNROLL
      for (int i = 0; i < few; ++i) {
        if (k == none) break;
        insert(picked, i + 1, k > done ? k : none);
        k = item.links[k] & none;
      }
      int length = few;
      BATCHLAS_ROLLED
      for (; k != none && length < 6 * few; k = item.links[k] & none, ++length)
        insert(picked, few, k > done ? k : none);
      if (k != none) break;
      BATCHLAS_UNROLL
      for (const int next : picked) {
        if (next == none) return;
        visit(next);
      }
      if (length == few) return;
      done = picked[few - 1];
    }
    BATCHLAS_UNROLL_BY(4)
    for (int k = item.offsets[0], end = item.offsets[call.a.rows]; k < end; ++k) {
      if (item.columns[k] == col) visit(k);
    }
  }
};

template <class Kernel>
Refusal launch(const gpu::Stream& stream, const Spmm& call) {
  const int64_t bytes = Kernel::bytes(call);
  if (bytes > stream.limits.shared_bytes) return "a block needs more shared memory than the device has";
  // The blocks that share a multiprocessor have more than half of its threads.
  int threads = stream.limits.width;
  while (threads < least(stream.limits.threads, Kernel::max_threads) &&
         1536 / threads * bytes > stream.limits.shared_bytes)
    threads *= 2;
  return gpu::launch(stream, {call.out.batch, threads, static_cast<int>(bytes)}, Kernel{call});
}

}  // namespace

Refusal spmm_linked(const gpu::Stream& stream, const Spmm& call, const select::Knobs& /*knobs*/) {
  if (!call.transposed) return "it only transposes A";
  if (call.b.rows == 0) return "A is not read";
  if (call.a.values.rows >= none || call.a.rows >= none || call.a.cols >= none || call.b.cols >= none)
    return "an item has too many rows, columns or entries";
  return gpu::with_scalar(call.dtype(), [&]<class T>(T) {
    return call.b.cols <= 2 ? launch<LinkedKernel<T, 2>>(stream, call) : launch<LinkedKernel<T, 4>>(stream, call);
  });
}

}  // namespace batchlas::ops
