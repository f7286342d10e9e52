// Prefetches the next items a little at a time while the present ones are computed. The processor's own prefetcher
// runs only while a kernel reads, so without this the time in memory and the time in arithmetic add up.
#pragma once

#include "simd/vector.hh"

namespace batchlas::simd::BATCHLAS_ISA {

class Lookahead {
 public:
  /// A round of `items` items reports about `work` in all to `advance`. With no work, `start` fetches everything.
  BATCHLAS_INLINE Lookahead(int64_t items, int64_t work) : items_(items), work_(work) {}

  /// Takes an operand, unless it is taken already or its items do not roughly fill their memory.
  BATCHLAS_INLINE Lookahead& add(const AnyMatrix& matrix) {
    if (matrix.stride <= 0 || matrix.stride > 2 * matrix.rows * matrix.cols) return *this;
    const auto data = reinterpret_cast<uintptr_t>(matrix.data);
    for (int i = 0; i < count_; ++i) {
      if (streams_[i].data == data) return *this;
    }
    const uintptr_t stride = matrix.stride * size_of(matrix.dtype);
    const uintptr_t round = items_ * stride;
    if (round > most_bytes) return *this;
    streams_[count_++] = {data, stride, round, work_ == 0 ? round : (round + work_ - 1) / work_, 0, 0, 0};
    return *this;
  }

  /// Begins the round of the items from `first` on.
  BATCHLAS_INLINE void start(int64_t first) {
    for (int i = 0; i < count_; ++i) {
      Stream& stream = streams_[i];
      stream.next = stream.due = stream.data + first * stream.stride + max(stream.round, least_distance);
      stream.end = stream.next + stream.round;
    }
    if (work_ == 0) advance(1);
  }

  BATCHLAS_INLINE void advance(int64_t work) {
    for (int i = 0; i < count_; ++i) {
      Stream& stream = streams_[i];
      const uintptr_t due = stream.due = min(stream.due + work * stream.bytes_per_work, stream.end);
      uintptr_t next = stream.next;
      // NOLINTBEGIN(performance-no-int-to-ptr): the last round's addresses lie beyond the operand
      if (stream.round <= near_bytes) {
        for (; next < due; next += line_bytes) __builtin_prefetch(reinterpret_cast<const void*>(next), 0, 3);
      }
      for (; next < due; next += line_bytes) __builtin_prefetch(reinterpret_cast<const void*>(next), 0, 2);
      // NOLINTEND(performance-no-int-to-ptr)
      stream.next = next;
    }
  }

 private:
  static constexpr uintptr_t line_bytes = 64;
  static constexpr uintptr_t least_distance = 2048;
  /// A round of at most this many bytes is prefetched into the L1 cache.
  static constexpr uintptr_t near_bytes = 4096;
  /// Prefetching more than this would push the present round out of the L2 cache.
  static constexpr uintptr_t most_bytes = 512 * 1024;

  struct Stream {
    uintptr_t data;
    uintptr_t stride;
    uintptr_t round;
    uintptr_t bytes_per_work;
    uintptr_t next;
    uintptr_t due;
    uintptr_t end;
  };

  int64_t items_;
  int64_t work_;
  int count_ = 0;
  Stream streams_[4] = {};
};

}  // namespace batchlas::simd::BATCHLAS_ISA
