// The threads of one item, for on-chip kernels whose steps depend on the data: a team of any size, or a whole block.
#pragma once

#include "batchlas/device/detail/packing.hh"
#include "batchlas/gpu/hints.hh"

namespace batchlas::device {

/// A size and an index below `Candidate::indices` in one word. The larger size wins, then the lesser index, and NaN
/// beats every number. A double keeps 42 bits.
struct Candidate {
  static constexpr int indices = 1024;

  uint64_t key = 0;  ///< 0 loses to every other candidate, and has the size 0.

  BATCHLAS_DEVICE static Candidate of_bits(uint64_t bits, int index) {
    return {(bits & ~uint64_t{indices - 1}) | static_cast<uint32_t>(indices - 1 - index)};
  }
  BATCHLAS_DEVICE static Candidate of(float size, int index) {
    return of_bits(uint64_t{gpu::bit_cast<uint32_t>(size)} << 32, index);
  }
  /// It rounds up, so that only 0 becomes 0.
  BATCHLAS_DEVICE static Candidate of(double size, int index) {
    return of_bits(gpu::bit_cast<uint64_t>(size) + (indices - 1), index);
  }

  BATCHLAS_DEVICE void see(Candidate other) { key = max(key, other.key); }
  BATCHLAS_DEVICE int index() const { return static_cast<int>(~key & (indices - 1)); }
  template <class R>
  BATCHLAS_DEVICE R size() const {
    if constexpr (sizeof(R) == 4) {
      return gpu::bit_cast<R>(static_cast<uint32_t>(key >> 32));
    } else {
      return gpu::bit_cast<R>(key & ~uint64_t{indices - 1});
    }
  }
};

/// As `Candidate`, in half the bits. A float keeps 16, and NaN may become -0.
struct RoughCandidate {
  static constexpr int indices = 256;

  uint32_t key = 0;

  BATCHLAS_DEVICE static RoughCandidate of(float size, int index) {
    return {((gpu::bit_cast<uint32_t>(size) + (indices - 1)) | (indices - 1)) ^ static_cast<uint32_t>(index)};
  }

  BATCHLAS_DEVICE int index() const { return static_cast<int>(~key & (indices - 1)); }
  template <class R>
  BATCHLAS_DEVICE R size() const {
    return gpu::bit_cast<R>(key & ~uint32_t{indices - 1});
  }
};

/// The host's side: a packing for items that each want some number of threads.
class Seating {
 public:
  static constexpr int most_threads = 256;

  Seating(const gpu::Limits& limits, int64_t batch, int threads) : packing(batch) {
    while (lanes_ < threads) lanes_ *= 2;
    if (threads <= 32) return;
    lanes_ = round_up(threads, limits.width);
    packing.reserve<uint64_t>(2 * most_threads / 32);  // For `ItemThreads::best`.
  }

  int lanes() const { return lanes_; }
  bool is_whole_block() const { return lanes_ > 32; }

  /// Comes after the slots are reserved. Each kernel is made of the call, the packing and `rest`.
  template <class ForTeams, class ForBlocks, class Call, class... Rest>
  Refusal launch(const gpu::Stream& stream, const Call& call, const Rest&... rest) {
    if (is_whole_block()) {
      packing.dedicate(lanes_);
      return gpu::launch(stream, packing.grid(), ForBlocks{call, packing, rest...});
    }
    packing.spread(stream.limits, lanes_);
    return gpu::launch(stream, packing.grid(), ForTeams{call, packing, rest...});
  }

  Packing packing;

 private:
  int lanes_ = 1;
};

/// The teams of a warp take their steps together, so a loop that holds a collective runs while `any` of them needs it.
template <bool WholeBlock>
class ItemThreads {
 public:
  static constexpr bool is_whole_block = WholeBlock;
  static constexpr int max_threads = WholeBlock ? Seating::most_threads : Packing::usual_threads;

  BATCHLAS_DEVICE ItemThreads(gpu::Block block, const Packing& packing)
      : block_(block),
        size_(packing.lanes()),
        lane_(WholeBlock ? block.thread() : block.thread() & (size_ - 1)),
        place_(WholeBlock ? 0 : packing.item(block)),
        has_item_(WholeBlock || place_ < packing.count(block)),
        item_(packing.first(block) + (has_item_ ? place_ : 0)),
        offset_(place_ * packing.stride()) {}

  /// The last block may have teams to spare. They get another's item, of which they must use nothing.
  BATCHLAS_DEVICE bool has_item() const { return has_item_; }
  BATCHLAS_DEVICE int64_t item() const { return item_; }
  template <class T>
  BATCHLAS_DEVICE T* local(Slot<T> slot) const {
    return block_.shared<T>(offset_ + slot.offset);
  }

  BATCHLAS_DEVICE int lane() const { return lane_; }
  BATCHLAS_DEVICE int size() const { return size_; }
  /// Whether other items have threads in this one's warp.
  BATCHLAS_DEVICE bool shares_warp() const { return !WholeBlock && size_ < 32; }
  BATCHLAS_DEVICE void sync(int line = __builtin_LINE()) const { WholeBlock ? block_.sync(line) : warp().sync(line); }
  /// All threads of an item must vote alike.
  BATCHLAS_DEVICE bool any(bool vote) const { return WholeBlock ? vote : warp().any_in_subgroup(vote); }

  /// It is a barrier too.
  template <class Entrant = Candidate>
  BATCHLAS_DEVICE Entrant best(Entrant own) {
    using Key = decltype(own.key);
    if (shares_warp()) {
      const auto meet = [&](int mask) { own.key = max(own.key, warp().exchange(own.key, mask & (size_ - 1))); };
      meet(1);
      meet(2);
      if (size_ > 4) {
        meet(4);
        meet(8);
      }
    } else if constexpr (sizeof(Key) == 4) {
      own.key = warp().max(own.key);
    } else {
      const uint32_t high = warp().max(static_cast<uint32_t>(own.key >> 32));
      own.key = uint64_t{high} << 32 | warp().max(own.key >> 32 == high ? static_cast<uint32_t>(own.key) : 0);
    }
    // Successive searches alternate between two sets of cells, so that each needs only one barrier.
    Key* const cells = block_.shared<Key>(turn_);
    if (WholeBlock && warp().lane() == 0) cells[warp().index()] = own.key;
    sync();
    if constexpr (WholeBlock) {
      turn_ = max_threads / 32 * int{sizeof(uint64_t)} - turn_;
      own.key = max(cells[0], cells[1]);
      BATCHLAS_ROLLED
      for (int other = 2; other < size_ / 32; ++other) own.key = max(own.key, cells[other]);
    }
    return own;
  }

  /// Calls `visit(row, col, address)` for this thread's share of a matrix in global memory, or of its lower triangle.
  /// Neighbouring lanes take neighbouring entries of a row if `by_rows`, and else of a column.
  template <class Matrix, class Visit>
  BATCHLAS_DEVICE void each_entry(const Matrix& a, int rows, int cols, bool by_rows, bool lower,
                                  const Visit& visit) const {
    const int lanes = WholeBlock ? 32 : size_;
    const int teams = WholeBlock ? size_ / 32 : 1;
    const int team = WholeBlock ? warp().index() : 0;
    const int own = WholeBlock ? warp().lane() : lane_;
    const int64_t step = teams * (by_rows ? a.inc : a.ld);
    BATCHLAS_ROLLED
    for (int along = own; along < (by_rows ? cols : rows); along += lanes) {
      if (by_rows) {
        const int first = team + (lower ? along - own : 0);
        const int least = lower ? along : 0;
        auto* address = gpu::as_base(a.address(first, along));
        BATCHLAS_UNROLL_BY(2)
        for (int row = first; row < rows; row += teams, address += step) {
          if (row >= least) visit(row, along, address);
        }
      } else {
        const int end = lower ? min(cols, along + 1) : cols;
        auto* address = gpu::as_base(a.address(along, team));
        BATCHLAS_UNROLL_BY(2)
        for (int col = team; col < end; col += teams, address += step) visit(along, col, address);
      }
    }
  }

  /// Starts the asynchronous copy of an entry from global memory.
  template <class T>
  BATCHLAS_DEVICE void start_copy(T* to, const T* from) const {
    using R = RealOf<T>;
    block_.start_copy<sizeof(R)>(to, from);
    if constexpr (is_complex_v<T>)
      block_.start_copy<sizeof(R)>(reinterpret_cast<R*>(to) + 1, reinterpret_cast<const R*>(from) + 1);
  }

 private:
  BATCHLAS_DEVICE gpu::Team<32> warp() const { return block_.team<32>(); }

  gpu::Block block_;
  int size_;
  int lane_;
  int place_;  ///< Of the item in its block.
  bool has_item_;
  int64_t item_;
  int offset_;
  int turn_ = 0;
};

}  // namespace batchlas::device
