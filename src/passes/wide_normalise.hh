// `Normalise` for a few large items on a GPU, where many groups share the columns of each. Groups cannot wait for each
// other, so it runs twice: first to find each share's largest entry, and then to write with the largest of those.
#pragma once

#include "passes/spectra.hh"

namespace batchlas::passes {

template <bool Writes>
struct WideNormalise {
  static constexpr const char* name = Writes ? "normalise" : "measure";
  static constexpr bool real_only = false;

  Normalise pass;
  AnyMatrix largest;  ///< A packed real vector for each item, with an entry for each share.

  BATCHLAS_INLINE GroupNeeds needs() const { return {pass.to.dtype, largest.batch * largest.rows, 128, 0}; }

  template <class T, class Group>
  BATCHLAS_DEVICE void run(Group& group, int64_t index) const {
    const int64_t item = index / largest.rows;
    Share<Group, gpu::RealOf<T>> share{group, static_cast<int>(index % largest.rows), static_cast<int>(largest.rows),
                                       largest.item<gpu::RealOf<T>>(item)};
    Normalise stage = pass;
    if (!Writes) stage.to.cols = 0;
    stage.run<T>(share, item);
  }

 private:
  /// One group, as a part of the larger group that all shares of an item make.
  template <class Group, class R>
  struct Share {
    static constexpr int width = Group::width;

    Group& group;
    int number;
    int count;
    R* largest;

    BATCHLAS_DEVICE int lane() const { return number * group.size() + group.lane(); }
    BATCHLAS_DEVICE int team() const { return number * group.teams() + group.team(); }
    BATCHLAS_DEVICE int teams() const { return count * group.teams(); }
    BATCHLAS_DEVICE int team_lane() const { return group.team_lane(); }

    /// Over the item if it `Writes`, and else over this share, which it records.
    BATCHLAS_DEVICE R max(R own) const {
      R found = Writes ? 0 : own;
      for (int k = group.lane(); Writes && k < count; k += group.size()) found = gpu::max(found, largest[k]);
      found = group.max(found);
      if (!Writes && group.lane() == 0) largest[number] = found;
      return found;
    }
  };
};

}  // namespace batchlas::passes
