// The threads of a block, dealt to the columns of its items.
#pragma once

#include "batchlas/device/detail/packing.hh"
#include "batchlas/gpu/entries.hh"

namespace batchlas::ops {

/// Calls `visit(i, j)` over this thread's share of `rows` x `cols` entries, along the rows if `across`.
template <class Group, class Visit>
BATCHLAS_DEVICE void each_place(const Group& group, int rows, int cols, bool across, const Visit& visit) {
  const int length = across ? cols : rows;
  const int lines = across ? rows : cols;
  if (length == 0 || group.lane() >= group.size()) return;
  const int whole = group.size() / length;
  const int rest = group.size() - whole * length;
  int line = group.lane() / length;
  int along = group.lane() - line * length;
  BATCHLAS_UNROLL_BY(4)
  for (int at = group.lane(); at < lines * length; at += group.size()) {
    visit(across ? line : along, across ? along : line);
    along += rest;
    line += whole + (along >= length ? 1 : 0);
    along -= along >= length ? length : 0;
  }
}

/// For `ColumnThreads` whose number of parts is known only at run time.
inline constexpr int any_bits = -1;

/// Each column has 2^`bits` parts. Those are lanes of one team that lie as far apart as they can, because shared memory
/// is faster when neighbouring lanes read the same address.
template <int Bits>
class ColumnThreads {
 public:
  static constexpr int known_bits = Bits;
  /// The lane and the column of a thread that has no item.
  static constexpr int idle = 1 << 14;

  /// `cols` divides the columns of a block into items, of which the first `count` exist.
  BATCHLAS_DEVICE ColumnThreads(gpu::Block block, int bits, device::Divider cols, int count)
      : block_(block), bits_(bits), size_(cols.divisor() << this->bits()) {
    const gpu::Team<32> team = block.team<32>();
    const int width = 32 >> this->bits();
    const int slot = team.index() * width + (team.lane() & (width - 1));
    const int item = cols.quotient(slot);
    const int column = slot - item * cols.divisor();
    // The item's lanes are numbered in the order of the threads.
    const int start = column - (team.lane() & (width - 1));
    const int first = gpu::max(start, 0);
    part_ = team.lane() >> (5 - this->bits());
    item_ = item < count ? item : 0;
    column_ = item < count ? column : idle;
    lane_ = (first << this->bits()) + part() * (gpu::min(start + width, cols.divisor()) - first) + column - first;
    lane_ = Bits == 0 || item >= count ? column_ : lane_;
  }

  /// The item's number in the block.
  BATCHLAS_DEVICE int item() const { return item_; }
  BATCHLAS_DEVICE int column() const { return column_; }
  BATCHLAS_DEVICE int part() const { return Bits == 0 ? 0 : part_; }
  BATCHLAS_DEVICE int bits() const { return Bits == any_bits ? bits_ : Bits; }
  /// For work that does not go by columns.
  BATCHLAS_DEVICE int lane() const { return lane_; }
  BATCHLAS_DEVICE int size() const { return size_; }

  BATCHLAS_DEVICE gpu::Block block() const { return block_; }
  BATCHLAS_DEVICE gpu::Team<32> team() const { return block_.team<32>(); }
  BATCHLAS_DEVICE void sync(int line = __builtin_LINE()) const { block_.sync(line); }

  /// Over the parts of a column.
  template <class T, class Combine>
  BATCHLAS_DEVICE T reduce(T value, Combine combine) const {
    BATCHLAS_UNROLL_BY(Bits == any_bits ? 1 : 5)
    for (int mask = 32 >> bits(); mask < 32; mask *= 2) value = combine(value, team().exchange(value, mask));
    return value;
  }
  template <class T>
  BATCHLAS_DEVICE T sum(T value) const {
    return reduce(value, [](T a, T b) { return a + b; });
  }

  /// Calls `visit(k)` for this part's share of the numbers from `begin` to `end`.
  template <class Visit>
  BATCHLAS_DEVICE void share(int begin, int end, const Visit& visit) const {
    const int count = ((end - begin - 1) >> bits()) + 1;
    const int first = begin + part() * count;
    const int last = Bits == 0 ? end : gpu::min(first + count, end);
    BATCHLAS_UNROLL_BY(2)
    for (int k = first; k < last; ++k) visit(k);
  }

 private:
  gpu::Block block_;
  int bits_;
  int size_;
  int part_;
  int item_;
  int column_;
  int lane_;
};

}  // namespace batchlas::ops
