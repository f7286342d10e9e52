// The last stage of a kernel that solves on chip. Once a block has written its results, it solves again, one at a time,
// the items that may have overflowed or underflowed, and reuses all of its shared memory for that. So an ordinary item
// costs neither a further launch nor a workspace.
#pragma once

#include "batchlas/gpu/atomics.hh"
#include "batchlas/gpu/cluster.hh"
#include "ops/lu/gesv/kernel_rescue.hh"

namespace batchlas::ops {

/// A block as a group of passes/group_pass.hh, with teams that fit in the narrowest subgroups.
class NarrowGroup {
 public:
  static constexpr int width = gpu::narrow_width;
  /// The bytes at the start of shared memory that the reductions use.
  static constexpr int cell_bytes = passes::most_group_threads / width * 8;

  BATCHLAS_DEVICE explicit NarrowGroup(gpu::Block block) : block_(block) {}

  BATCHLAS_DEVICE int lane() const { return block_.thread(); }
  BATCHLAS_DEVICE int size() const { return block_.threads(); }
  BATCHLAS_DEVICE void sync(int line = __builtin_LINE()) const { block_.sync(line); }
  BATCHLAS_DEVICE int team() const { return block_.team<width>().index(); }
  BATCHLAS_DEVICE int teams() const { return size() / width; }
  BATCHLAS_DEVICE int team_lane() const { return block_.team<width>().lane(); }

  template <class Integer>
  BATCHLAS_DEVICE Integer max(Integer value) const {
    auto* const cells = block_.shared<Integer>();
    value = block_.team<width>().max(value);
    sync();
    if (team_lane() == 0) cells[team()] = value;
    sync();
    BATCHLAS_ROLLED
    for (int other = 0; other < teams(); ++other) value = gpu::max(value, cells[other]);
    return value;
  }

 private:
  gpu::Block block_;
};

/// Solves again item `first` + `own`, for each thread whose `own` is not negative.
template <class T>
BATCHLAS_RARE void solve_claimed(gpu::Block block, const Gesv& call, int64_t first, int own, int width) {
  const NarrowGroup group(block);
  const auto local_bytes = static_cast<int>(ScaledLuRoom::local_bytes(call.dtype(), call.order(), width));
  const ScaledLuRoom room{block.shared<char>(NarrowGroup::cell_bytes + local_bytes),
                          block.shared<char>(NarrowGroup::cell_bytes), width};
  for_each_claimed(group, own, [&](int number) { solve_again<T>(group, call, first + number, room); });
}

template <class T>
class Rescue {
 public:
  /// Widens the shared memory of `grid` as needed, and for `wanted` right-hand sides at a time if the device has it.
  Rescue(const Gesv& call, const gpu::Limits& limits, gpu::Grid& grid, int wanted = 1)
      : call_(call), counter_(grid.shared_bytes) {
    const auto bytes = [&](int width) {
      const int64_t n = call.in_place ? 0 : call.order();
      return static_cast<int>(NarrowGroup::cell_bytes + ScaledLuRoom::local_bytes(call.dtype(), n, width) +
                              n * n * size_of(call.dtype()));
    };
    grid.shared_bytes += 16;
    const auto fits = [&](int width) {
      return bytes(width) <= (width <= wanted ? limits.shared_bytes : grid.shared_bytes);
    };
    while (width_ < call.x.cols && width_ < grid.threads / NarrowGroup::width && fits(width_ + 1)) ++width_;
    if (grid.shared_bytes < bytes(width_)) grid.shared_bytes = bytes(width_);
  }

  BATCHLAS_DEVICE const Gesv& call() const { return call_; }

  /// A barrier must follow.
  BATCHLAS_DEVICE void start(gpu::Block block) const {
    if (block.thread() == 0) *block.shared<int32_t>(counter_) = 0;
  }

  /// Returns whether `item`, which all of `team` have, is to be done again. A barrier must follow.
  template <class Team>
  BATCHLAS_DEVICE bool claim(gpu::Block block, const Team& team, int64_t item,
                             const RangeCheck<gpu::RealOf<T>>& range_check) const {
    const bool doubted = item < call_.a.batch && range_check.doubtful();
    if (__builtin_expect(!team.any_in_subgroup(doubted), 1)) return false;
    const bool claimed = range_check.template confirmed<T>(team, call_, doubted ? item : 0, doubted);
    if (claimed && team.lane() == 0) gpu::fetch_add(*block.shared<int32_t>(counter_), 1);
    return claimed;
  }

  /// After the block's last write. `own` is the number in the block of the item that this thread claimed, or negative.
  BATCHLAS_DEVICE void finish(gpu::Block block, int64_t first, int own) const {
    if (__builtin_expect(*block.shared<int32_t>(counter_) != 0, 0)) solve_claimed<T>(block, call_, first, own, width_);
  }

 private:
  Gesv call_;
  int counter_;  ///< Where in shared memory the block counts its claims.
  int width_ = 1;
};

/// The same for a kernel whose item does not fit in shared memory. Scratch has room for each item, but only a rescue or
/// the kernel's own factors touch it.
template <class T>
class ScratchRescue {
 public:
  using Check = RangeCheck<gpu::RealOf<T>>;

  /// A call in place is never solved again, and takes no scratch.
  ScratchRescue(const Gesv& call, const gpu::Grid& grid, select::Scratch& scratch)
      : matrices_(static_cast<T*>(scratch.data)) {
    scratch.bytes = call.in_place ? 0 : call.a.batch * call.order() * call.order() * int64_t{sizeof(T)};
    const auto fits = [&](int width) {
      return NarrowGroup::cell_bytes + ScaledLuRoom::local_bytes(call.dtype(), call.order(), width) <=
             grid.shared_bytes;
    };
    while (width_ < call.x.cols && width_ < grid.threads / NarrowGroup::width && fits(width_ + 1)) ++width_;
  }

  /// By every block of a cluster, each of whose warps has seen a part of the result.
  BATCHLAS_DEVICE void finish(gpu::Block block, const Gesv& call, int64_t item, const Check& range_check) const {
    const gpu::Cluster cluster(block);
    const auto team = block.team<32>();
    const int warps = block.threads() / 32;
    bool* const claims = block.shared<bool>();
    const bool claimed = confirmed(team, call, item, range_check);
    cluster.sync();
    if (team.lane() == 0) cluster.of(0, claims)[cluster.rank() * warps + team.index()] = claimed;
    cluster.sync();
    if (cluster.rank() != 0) return;
    bool any = false;
    for (int at = team.lane(); at < cluster.size() * warps; at += 32) any |= claims[at];
    if (team.any_in_subgroup(any)) solve(block, call, item);
  }

  /// By one block, each of whose warps has seen all of it.
  BATCHLAS_DEVICE void finish_alone(gpu::Block block, const Gesv& call, int64_t item, const Check& range_check) const {
    if (confirmed(block.team<32>(), call, item, range_check)) solve(block, call, item);
  }

 private:
  BATCHLAS_DEVICE static bool confirmed(gpu::Team<32> team, const Gesv& call, int64_t item, const Check& range_check) {
    return __builtin_expect(range_check.doubtful(), 0) && range_check.template confirmed<T>(team, call, item, true);
  }

  BATCHLAS_DEVICE void solve(gpu::Block block, const Gesv& call, int64_t item) const {
    const ScaledLuRoom room{matrices_ + item * call.order() * call.order(), block.shared<char>(NarrowGroup::cell_bytes),
                            width_};
    solve_again<T>(NarrowGroup(block), call, item, room);
  }

  T* matrices_;
  int width_ = 1;
};

}  // namespace batchlas::ops
