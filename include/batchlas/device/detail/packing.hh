// How the items of a batch share out the threads and the shared memory of a grid.
#pragma once

#include "batchlas/device/detail/local.hh"

namespace batchlas::device {

/// Divides a number below 2¹⁵ by one below 2¹⁶ with a multiplication.
class Divider {
 public:
  Divider() = default;
  explicit Divider(int divisor) : divisor_(divisor), factor_((0x7FFFFFFFU / static_cast<uint32_t>(divisor)) + 1) {}

  BATCHLAS_INLINE int divisor() const { return divisor_; }
  BATCHLAS_DEVICE int quotient(int value) const {
    return static_cast<int>(uint64_t{2 * static_cast<uint32_t>(value)} * factor_ >> 32);
  }

 private:
  int divisor_ = 1;
  uint32_t factor_ = 0x80000000U;
};

/// Where a matrix lies in each item's share of shared memory.
template <class T>
struct Slot {
  int offset = 0;  ///< In bytes.
  int ld = 0;

  /// The same memory as a column of another type, from `skipped` bytes on.
  template <class Other>
  Slot<Other> reused(int skipped = 0) const {
    return {offset + skipped, 0};
  }
};

/// The host reserves each item's slots and then calls `spread`; the kernel holds the result.
class Packing {
 public:
  explicit Packing(int64_t batch) : batch_(batch) {}

  template <class T>
  Slot<T> reserve(int rows, int cols = 1) {
    const Slot<T> slot{stride_, cols > 1 ? local_ld<T>(rows) : round_up(rows, quad)};
    stride_ += slot.ld * cols * int{sizeof(T)};
    return slot;
  }

  /// Gives each item `lanes` threads, which touch `lane_bytes` each in a typical access.
  void spread(const gpu::Limits& limits, int lanes, int lane_bytes = 16) {
    // Items lie an odd number of their accesses apart, so that neighbours use different banks.
    int span = 16;
    while (span < lanes * lane_bytes) span *= 2;
    if (span < 128) stride_ = ((stride_ + span - 1) / span | 1) * span;

    // Small blocks let one's copies overlap another's arithmetic, and let a small batch reach every multiprocessor.
    const auto too_large = [&](int items) {
      return items * stride_ > limits.shared_bytes / 8 || batch_ < int64_t{2} * items * limits.multiprocessors;
    };
    int threads = usual_threads;
    while (threads > limits.width && too_large(threads / lanes)) threads /= 2;
    lanes_ = Divider(lanes);
    items_ = threads > lanes ? threads / lanes : 1;
    threads_ = round_up(items_ * lanes, limits.width);
  }

  /// Called after `spread`, puts fewer items in a block if those of one warp would take too much shared memory. Some
  /// threads then have no item and no share of the memory, so the kernel must compare `item` with `count`.
  void thin_out(const gpu::Limits& limits) {
    while (items_ > 1 && items_ * stride_ > limits.shared_bytes / 4) items_ /= 2;
  }

  /// Gives each item a block of its own.
  void dedicate(int threads) {
    lanes_ = Divider(threads);
    threads_ = threads;
  }

  gpu::Grid grid() const { return {(batch_ + items_ - 1) / items_, threads_, items_ * stride_}; }
  BATCHLAS_INLINE int threads() const { return threads_; }
  BATCHLAS_INLINE int items() const { return items_; }
  BATCHLAS_INLINE int lanes() const { return lanes_.divisor(); }
  /// The bytes between the shares of two items.
  BATCHLAS_INLINE int stride() const { return stride_; }

  /// The batch index of the block's first item.
  BATCHLAS_DEVICE int64_t first(gpu::Block block) const { return block.index() * items_; }
  /// The number of items in the block. In the last block, the groups that have no item compute on whatever their shared
  /// memory holds.
  BATCHLAS_DEVICE int count(gpu::Block block) const { return static_cast<int>(count_from(first(block))); }
  /// The items of a block that starts at `first`; not positive beyond the batch.
  BATCHLAS_DEVICE int64_t count_from(int64_t first) const { return min(batch_ - first, int64_t{items_}); }
  /// The number in its block of this thread's item.
  BATCHLAS_DEVICE int item(gpu::Block block) const { return lanes_.quotient(block.thread()); }
  BATCHLAS_DEVICE int lane(gpu::Block block) const { return block.thread() - item(block) * lanes(); }

  template <class T>
  BATCHLAS_DEVICE LocalMatrix<T> local(gpu::Block block, Slot<T> slot, int item) const {
    return {block.shared<T>(item * stride_ + slot.offset), slot.ld};
  }
  template <class T>
  BATCHLAS_DEVICE LocalMatrix<T> local(gpu::Block block, Slot<T> slot) const {
    return local(block, slot, item(block));
  }

  /// Writes the first lane's `status` for this thread's item. `info` may be null.
  BATCHLAS_DEVICE void report(gpu::Block block, int32_t* info, int status) const {
    if (info != nullptr && lane(block) == 0 && item(block) < count(block)) info[first(block) + item(block)] = status;
  }

  /// The most threads that `spread` puts in a block, unless one item needs more.
  static constexpr int usual_threads = 128;

 private:
  int64_t batch_;
  Divider lanes_;
  int stride_ = 0;
  int items_ = 1;
  int threads_ = 0;
};

}  // namespace batchlas::device
