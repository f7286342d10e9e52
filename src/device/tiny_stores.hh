// The results of a warp whose threads each have a tiny item. They gather in shared memory, in the order that global
// memory has, and leave in coalesced stores.
#pragma once

#include "batchlas/device/detail/local.hh"
#include "batchlas/gpu/entries.hh"
#include "batchlas/gpu/hints.hh"

namespace batchlas::device {

/// For items of at most `Rows` x `Cols`, where `Cols` is 1 or `Rows`.
template <class T, int Rows, int Cols>
class TinyStores {
 public:
  /// The elements from one thread's item to the next. An odd number of them keeps the threads in different banks.
  static constexpr int pitch = Rows * Cols | 1;

  /// An operand that is not given gets no stores.
  explicit TinyStores(const AnyMatrix& global)
      : by_rows_(Cols > 1 && global.lies_by_rows()), global_(by_rows_ ? global.transposed() : global) {
    dense_ = global_.rows == Rows && global_.cols == Cols && global_.inc == 1 && (Cols == 1 || global_.ld == Rows) &&
             global_.stride == size && reinterpret_cast<uintptr_t>(global.data) % sizeof(T) == 0;
  }

  /// Where an entry lies in a thread's item.
  BATCHLAS_DEVICE int place(int row, int col) const { return by_rows_ ? row * Rows + col : row + col * Rows; }

  /// Stores the `count` items from `first` on, which start at `local`. A barrier of the warp must come before.
  BATCHLAS_DEVICE void store(int lane, const T* local, int64_t first, int count) const {
    T* const global = gpu::as_base(global_.item<T>(first));
    if (dense_ && count == 32) {
      BATCHLAS_UNROLL_BY(16)
      for (int step = 0; step < size; ++step) {
        const unsigned at = 32 * step + lane;
        const unsigned skipped = 32 % size == 0 ? 32 / size * step + static_cast<unsigned>(lane) / size : at / size;
        (global + lane)[32 * step] = (local + lane)[32 * step + (pitch - size) * skipped];
      }
    } else if (global_.given()) {
      BATCHLAS_UNROLL_BY(2)
      for (int at = lane; at < count * size; at += 32) {
        const int item = at / size;
        const int line = at % size / Rows;
        const int i = at % Rows;
        if (i < global_.rows && line < global_.cols)
          gpu::store(global + (item * global_.stride + line * global_.ld + i * global_.inc),
                     local[at + (pitch - size) * item]);
      }
    }
  }

 private:
  static constexpr int size = Rows * Cols;

  bool by_rows_;
  bool dense_ = false;
  AnyMatrix global_;
};

}  // namespace batchlas::device
