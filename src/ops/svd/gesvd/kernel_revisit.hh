// Every route's errors are ε times the largest singular value, or its range ends where squares underflow. That loses
// small values which the entries determine to all their digits. `RecomputeGraded` follows the route, picks out such
// items by their values and the pattern of their entries, and decomposes them again. For any other item it reads two
// values.
#pragma once

#include "batchlas/gpu/bits.hh"
#include "batchlas/gpu/rare.hh"
#include "ops/svd/gesvd/kernel_graded.hh"

namespace batchlas::ops {

/// How far a route's small values can be relied on. Each is a ratio to the largest value or entry.
struct AccuracyLimits {
  float line;    ///< An item is graded if it has a row or a column that is this small, but not zero.
  float graded;  ///< The least value of such an item that the route finds.
  float sparse;  ///< The same for an item with no more entries than a bidiagonal one.

  /// One-sided Jacobi, which `rotates`, is accurate on graded items within its range.
  BATCHLAS_INLINE static AccuracyLimits of(DType dtype, bool rotates) {
    if (real_type(dtype) == DType::F32) return {0x1p-13F, rotates ? 0x1p-30F : 0x1p-13F, rotates ? 0x1p-12F : 0x1p-10F};
    return {0x1p-24F, rotates ? 0x1p-90F : 0x1p-24F, 0x1p-14F};
  }
};

/// Tells whether an item needs `GradedSvd`. `Group` is the group of a pass, or a single thread.
template <class T, class Group>
class GradingTest {
 public:
  using R = gpu::RealOf<T>;

  BATCHLAS_DEVICE GradingTest(const Gesvd& call, Group& group, int64_t item)
      : call_(call), group_(group), item_(item), tall_(call, item) {}

  /// The first test, which reads only two values.
  BATCHLAS_DEVICE bool is_suspect(const AccuracyLimits& accuracy) const {
    // Without a branch, the loads of several items are in flight together.
    const R largest = value(0);
    const R least = value(gpu::max<int64_t>(tall_.cols - 1, 0));
    const bool spread = call_.relative & (least < largest) & (least <= accuracy.sparse * largest);
    return (tall_.cols > 0) & (spread | !(largest >= 0) | is_out_of_range(largest));
  }

  /// For an item that `is_suspect`.
  BATCHLAS_DEVICE bool needs_graded_svd(const AccuracyLimits& accuracy) const {
    const R largest = value(0);
    const R least = value(tall_.cols - 1);
    // Subnormal entries may also keep a route from converging, which leaves NaN. So does a pseudoinverse that
    // overflows.
    if (!(largest >= 0))
      return tall_.largest(group_) <
             (call_.inverse.x.given() ? gpu::Constants<R>::infinity : gpu::Constants<R>::smallest);
    if (is_out_of_range(largest)) return true;
    const bool tiny = tall_.rows <= 32 && tall_.cols <= (group_.size() == 1 ? 16 : 7);
    if (tiny ? is_plainly_even(accuracy, largest) : is_plainly_dense(accuracy.line * largest)) return false;

    const int64_t entries = count_entries(2 * tall_.cols);
    const bool sparse = entries < 2 * tall_.cols;
    const bool doubtful = least <= accuracy.graded * largest;
    if (!sparse && !doubtful) return false;
    const R bound = accuracy.line * largest;
    const Lines lines = scan_lines(bound);
    // With fewer entries than nonzero rows and columns together, the graph of the pattern may be a forest, as that of a
    // bidiagonal matrix is.
    if (sparse && entries < lines.count) return true;
    if (!doubtful || lines.least > bound) return false;
    const R small = accuracy.line * tall_.largest(group_);
    return lines.least <= small && !has_low_rank(largest, small);
  }

 private:
  /// The rows and columns that are not zero.
  struct Lines {
    int64_t count = 0;
    R least = gpu::Constants<R>::infinity;  ///< Of their largest entries.
    int64_t large_rows = 0;                 ///< With an entry above the bound of the scan.
    int64_t large_cols = 0;

    BATCHLAS_DEVICE void see(R size) {
      count += size > 0 ? 1 : 0;
      least = size > 0 ? gpu::min(least, size) : least;
    }
  };

  BATCHLAS_DEVICE R size(int64_t row, int64_t col) const { return device::larger_part(tall_(row, col)); }

  BATCHLAS_DEVICE R value(int64_t place) const { return passes::get<R>(call_.s, {place, 0, item_}); }

  BATCHLAS_DEVICE bool is_out_of_range(R largest) const {
    // With shifts, a caller wants the values well within the range of `excess_of`.
    const R floor = call_.shifts == nullptr ? gpu::Constants<R>::smallest * static_cast<R>(tall_.rows)
                                            : R(sizeof(R) == 4 ? 0x1p-95 : 0x1p-959);
    return (largest > 0) & ((largest < floor) | ((call_.shifts != nullptr) & (largest == gpu::Constants<R>::infinity)));
  }

  /// For a small item, which each thread reads once: whether it has no small line, and its pattern is either no forest
  /// or has no small values but the zeros that its empty lines cause.
  BATCHLAS_DEVICE bool is_plainly_even(const AccuracyLimits& accuracy, R largest) const {
    uint32_t rows = 0;
    uint32_t large_rows = 0;
    int cols = 0;
    int entries = 0;
    bool even = true;
    for (int col = 0; col < tall_.cols; ++col) {
      uint32_t filled = 0;
      uint32_t large = 0;
      BATCHLAS_UNROLL_BY(2)
      for (int row = 0; row < static_cast<int>(tall_.rows); ++row) {
        const R entry = size(row, col);
        filled |= entry > 0 ? 1U << row : 0;
        large |= entry > accuracy.line * largest ? 1U << row : 0;
      }
      rows |= filled;
      large_rows |= large;
      cols += filled != 0 ? 1 : 0;
      entries += gpu::count_bits(filled);
      even &= filled == 0 || large != 0;
    }
    if (!even || rows != large_rows) return false;
    if (entries >= gpu::count_bits(rows) + cols) return true;
    const int rank = gpu::min(gpu::count_bits(rows), cols);
    return rank < tall_.cols && value(rank) == 0 && value(rank - 1) > accuracy.sparse * largest;
  }

  /// Whether each row and each column shows two entries above `bound` among a few neighbours. That clears
  /// most items, and no thread waits for one entry before it asks for the next.
  BATCHLAS_DEVICE bool is_plainly_dense(R bound) const {
    constexpr int probes = 8;
    if (tall_.cols < probes || tall_.rows > 64 * tall_.cols) return false;
    int64_t thin = 0;
    for (int64_t line = group_.lane(); line < tall_.rows + tall_.cols; line += group_.size()) {
      const bool is_row = line < tall_.rows;
      int large = 0;
      BATCHLAS_UNROLL
      for (int k = 0; k < probes; ++k) {
        const int64_t other = static_cast<uint32_t>(line + k) % static_cast<uint32_t>(tall_.cols);
        large += size(is_row ? line : other, is_row ? other : line - tall_.rows) > bound ? 1 : 0;
      }
      thin += large < 2 ? 1 : 0;
    }
    return group_.sum(thin) == 0;
  }

  /// Whether half of the values are rounding errors, beyond those that the small lines account for. Then no scaling
  /// makes the item well conditioned, and its entries do not determine them. A large product of two thin factors often
  /// has a small line by chance.
  BATCHLAS_DEVICE bool has_low_rank(R largest, R small) const {
    const int64_t k = tall_.cols;
    if (k <= 64) return false;
    const Lines lines = scan_lines(small);
    const int64_t place = k / 2 - (k - gpu::min(lines.large_rows, k)) - (k - lines.large_cols);
    return place > 0 && value(place) <= gpu::Constants<R>::epsilon * largest;
  }

  /// Counts the entries that are not zero, and stops once there are `enough`.
  BATCHLAS_DEVICE int64_t count_entries(int64_t enough) const {
    int64_t count = 0;
    for (int64_t row = group_.lane(); row < tall_.rows && count < enough; row += group_.size()) {
      for (int64_t col = 0; col < tall_.cols; ++col) count += size(row, col) > 0 ? 1 : 0;
    }
    return group_.sum(count);
  }

  /// Scans the rows and the columns, and leaves each at its first entry above `bound`.
  BATCHLAS_DEVICE Lines scan_lines(R bound) const {
    Lines lines;
    for (int64_t row = group_.lane(); row < tall_.rows; row += group_.size()) {
      R most = 0;
      for (int64_t col = 0; col < tall_.cols && most <= bound; ++col) most = gpu::max(most, size(row, col));
      lines.see(most);
      lines.large_rows += most > bound ? 1 : 0;
    }
    lines = {group_.sum(lines.count), -group_.max(-lines.least), group_.sum(lines.large_rows)};
    for (int64_t col = 0; col < tall_.cols; ++col) {
      R most = 0;
      for (int64_t row = group_.lane(); row < tall_.rows && most <= bound; row += group_.size())
        most = gpu::max(most, size(row, col));
      most = group_.max(most);
      lines.see(most);
      lines.large_cols += most > bound ? 1 : 0;
    }
    return lines;
  }

  const Gesvd& call_;
  Group& group_;
  int64_t item_;
  TallItem<T> tall_;
};

struct RecomputeGraded {
  static constexpr const char* name = "revisit";
  static constexpr bool real_only = false;

  Gesvd call;
  AccuracyLimits accuracy;
  int64_t share;           ///< The items of a group. Each has a thread to screen it.
  char* memory = nullptr;  ///< For each group, in place of its local memory.

  BATCHLAS_INLINE GradedLayout layout() const { return GradedLayout(call); }
  BATCHLAS_INLINE int64_t groups() const { return (call.a.batch + share - 1) / share; }
  BATCHLAS_INLINE passes::GroupNeeds needs() const {
    const int64_t k = call.short_side();
    return {call.dtype(), groups(), 4 * k + call.long_side() / 64, call.long_side() * k,
            memory == nullptr ? layout().bytes : 0};
  }

  template <class T, class Group>
  BATCHLAS_DEVICE void run(Group& group, int64_t index) const {
    const int64_t end = gpu::min((index + 1) * share, call.a.batch);
    // The entries of a small item are read by its own thread too.
    const bool alone = Group::width > 1 && share > 1 && call.a.rows * call.a.cols <= 256;
    OneLane lane;
    for (int64_t item = index * share + group.lane(); call.shifts != nullptr && item < end; item += group.size())
      call.shifts[item] = 0;
    // Each thread marks the suspects among its next few items, and then the group takes them in turn.
    constexpr int rounds = Group::width > 1 ? 8 : 1;
    for (int64_t first = index * share; first < end; first += rounds * group.size()) {
      uint32_t marks = 0;
      BATCHLAS_UNROLL
      for (int round = 0; round < rounds; ++round) {
        const int64_t item = first + round * group.size() + group.lane();
        const bool suspect = GradingTest<T, OneLane>(call, lane, gpu::min(item, end - 1)).is_suspect(accuracy);
        marks |= suspect & (item < end) ? 1U << round : 0;
      }
      for (uint32_t rest = alone ? marks : 0; rest != 0; rest &= rest - 1) {
        const int round = lowest_bit(rest);
        if (!GradingTest<T, OneLane>(call, lane, first + round * group.size() + group.lane())
                 .needs_graded_svd(accuracy))
          marks ^= 1U << round;
      }
      while (true) {
        const int own_next = marks != 0 ? lowest_bit(marks) * group.size() + group.lane() : -1;
        const int next = group.max(own_next);
        if (next < 0) break;
        if (next == own_next) marks &= marks - 1;
        recompute<T>(group, index, first + next, alone);
      }
    }
  }

 private:
  template <class T, class Group>
  BATCHLAS_RARE void recompute(Group& group, int64_t index, int64_t item, bool tested) const {
    if (!tested && !GradingTest<T, Group>(call, group, item).needs_graded_svd(accuracy)) return;
    char* const own = memory == nullptr ? group.template local_memory<char>() : memory + index * layout().bytes;
    GradedSvd<T, Group>(call, group, item, own).run();
  }

  BATCHLAS_DEVICE static int lowest_bit(uint32_t word) { return gpu::count_bits(~word & (word - 1)); }

  struct OneLane {
    BATCHLAS_DEVICE static int lane() { return 0; }
    BATCHLAS_DEVICE static int size() { return 1; }
    BATCHLAS_DEVICE static int64_t sum(int64_t value) { return value; }
    template <class R>
    BATCHLAS_DEVICE static R max(R value) {
      return value;
    }
  };
};

/// The pass gains little from wider vectors and is slow to compile, so only the build's oldest instruction set has it.
#ifdef BATCHLAS_ONLY_ISA
inline constexpr simd::Isa revisit_isa = simd::Isa::BATCHLAS_ONLY_ISA;
#else
inline constexpr simd::Isa revisit_isa = simd::Isa::Baseline;
#endif
template <simd::Isa>
void revisit_on_cpu(const RecomputeGraded& pass);

}  // namespace batchlas::ops
