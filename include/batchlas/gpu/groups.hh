// The threads that share one item. All three kinds are made from the block and a number of lanes, and offer `lane`,
// `size` and `sync`, so that one algorithm serves a thread, a team and a block.
#pragma once

#include "batchlas/gpu/port.hh"

namespace batchlas::gpu {

/// One thread.
struct Alone {
  BATCHLAS_DEVICE Alone(Block /*block*/, int /*lanes*/) {}

  BATCHLAS_DEVICE static constexpr int lane() { return 0; }
  BATCHLAS_DEVICE static constexpr int size() { return 1; }
  BATCHLAS_DEVICE static void sync() {}

  template <class T>
  BATCHLAS_DEVICE static T max(T value) {
    return value;
  }
};

/// A `Team` whose size is a run-time value, so that one compiled kernel serves every size.
class Lanes {
 public:
  BATCHLAS_DEVICE Lanes(Block block, int lanes)
      : widest_(block.team<32>()), size_(lanes), lane_(block.thread() & (lanes - 1)) {}
  template <int Size>
  BATCHLAS_DEVICE explicit Lanes(Team<Size> team)
      : widest_(team.template resized<32>()), size_(Size), lane_(team.lane()) {}

  BATCHLAS_DEVICE int lane() const { return lane_; }
  BATCHLAS_DEVICE int size() const { return size_; }
  BATCHLAS_DEVICE void sync(int line = __builtin_LINE()) const { widest_.sync(line); }
  BATCHLAS_DEVICE bool any_in_subgroup(bool vote) const { return widest_.any_in_subgroup(vote); }

  template <class T, class Combine>
  BATCHLAS_DEVICE T reduce(T value, Combine combine) const {
    BATCHLAS_UNROLL
    for (int mask = 1; mask < 32; mask *= 2) {
      if (mask >= size_) break;
      value = combine(value, widest_.exchange(value, mask));
    }
    return value;
  }

  template <class T>
  BATCHLAS_DEVICE T sum(T value) const {
    return reduce(value, [](T a, T b) { return a + b; });
  }

  template <class T>
  BATCHLAS_DEVICE T max(T value) const {
    return reduce(value, [](T a, T b) { return gpu::max(a, b); });
  }

 private:
  [[no_unique_address]] Team<32> widest_;
  int size_;
  int lane_;
};

/// Every thread of the block.
class WholeBlock {
 public:
  BATCHLAS_DEVICE explicit WholeBlock(Block block) : block_(block) {}
  BATCHLAS_DEVICE WholeBlock(Block block, int /*lanes*/) : block_(block) {}

  BATCHLAS_DEVICE Team<32> team() const { return block_.team<32>(); }
  BATCHLAS_DEVICE int lane() const { return block_.thread(); }
  BATCHLAS_DEVICE int size() const { return block_.threads(); }
  BATCHLAS_DEVICE void sync(int line = __builtin_LINE()) const { block_.sync(line); }

 private:
  Block block_;
};

/// For a kernel's `widest_team`.
template <class Group>
inline constexpr int widest_team_of = __is_same(Group, Alone) ? 1 : 32;
template <int Size>
inline constexpr int widest_team_of<Team<Size>> = Size;

/// One of 2^`bits` interleaved parts of a group. The parts work in step, and `sync` is the whole group's.
template <class Group>
class Part {
 public:
  BATCHLAS_DEVICE Part(const Group& group, int bits) : group_(group), bits_(is_alone ? 0 : bits) {}

  BATCHLAS_DEVICE int parts() const { return 1 << bits_; }
  BATCHLAS_DEVICE int index() const { return group_.lane() & (parts() - 1); }
  BATCHLAS_DEVICE int lane() const { return group_.lane() >> bits_; }
  BATCHLAS_DEVICE int size() const { return group_.size() >> bits_; }
  BATCHLAS_DEVICE void sync() const { group_.sync(); }

 private:
  static constexpr bool is_alone = __is_same(Group, Alone);

  Group group_;
  int bits_;
};

}  // namespace batchlas::gpu
