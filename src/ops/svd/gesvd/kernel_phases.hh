// The last passes of the SVD by a tree. They give long vectors, whose rows lie in many leaves, the phases of
// `WriteResults`.
#pragma once

#include "ops/qr/geqrf/kernel_leaves.hh"

namespace batchlas::ops {

/// The largest component of each column, and its row.
struct Peaks {
  AnyMatrix values{};
  int32_t* rows = nullptr;

  template <class T>
  struct Peak {
    T value{};
    int32_t row = 0;

    /// Of two equal ones it keeps the first.
    BATCHLAS_DEVICE static Peak larger(Peak a, Peak b) {
      return device::exceeds(a.value, b.value) || (!device::exceeds(b.value, a.value) && a.row < b.row) ? a : b;
    }
  };

  template <class T>
  BATCHLAS_DEVICE Peak<T> get(int64_t col, int64_t index) const {
    return {values.item<T>(index)[col], rows[index * values.rows + col]};
  }
  template <class T>
  BATCHLAS_DEVICE void set(int64_t col, int64_t index, Peak<T> peak) const {
    values.item<T>(index)[col] = peak.value;
    rows[index * values.rows + col] = peak.row;
  }
};

struct FindPeaks : LeafRows {
  static constexpr const char* name = "find peaks";

  Peaks peaks;  ///< Of each leaf.

  template <class T, class Group>
  BATCHLAS_DEVICE void run(Group& group, int64_t leaf) const {
    using Peak = Peaks::Peak<T>;
    const int64_t rows = share(leaf).rows;
    const int64_t offset = first_row(leaf);
    for (int64_t first = 0; first < leaves.cols; first += group.teams()) {
      const int64_t col = first + group.team();
      Peak best;
      BATCHLAS_UNROLL_BY(4)
      for (int64_t row = group.team_lane(); row < (col < leaves.cols ? rows : 0); row += Group::width) {
        const T value = passes::get<T>(leaves, {row, col, leaf});
        if (device::exceeds(value, best.value)) best = {value, static_cast<int32_t>(offset + row)};
      }
      best = group.team_reduce(best, [](Peak a, Peak b) { return Peak::larger(a, b); });
      if (group.team_lane() == 0 && col < leaves.cols) peaks.set(col, leaf, best);
    }
  }
};

/// A group takes one singular triplet. It scales the value back, finds the phase of the long vector, and turns the
/// short one to match.
struct ChoosePhases {
  static constexpr const char* name = "choose phases";
  static constexpr bool real_only = false;

  AnyMatrix values;
  AnyMatrix sizes;  ///< The items were scaled by the `UnitScale` of these.
  const int32_t* info;
  Peaks peaks;  ///< Of each leaf. If they are not given, the vectors keep their phases.
  AnyMatrix short_vectors;
  Peaks phases;  ///< The factor of each long vector, and the row that it makes real or else -1.

  BATCHLAS_INLINE int64_t leaves() const { return peaks.values.batch / values.batch; }
  BATCHLAS_INLINE passes::GroupNeeds needs() const {
    return {phases.values.dtype, values.rows * values.batch, 1, 4 * (leaves() + values.rows)};
  }

  template <class T, class Group>
  BATCHLAS_DEVICE void run(Group& group, int64_t index) const {
    using R = gpu::RealOf<T>;
    using Peak = Peaks::Peak<T>;
    const passes::Place at{index % values.rows, 0, index / values.rows};
    Peak phase{gpu::make<T>(1), -1};
    if (peaks.values.given()) {
      Peak best;
      for (int64_t leaf = group.team_lane(); leaf < leaves(); leaf += Group::width)
        best = Peak::larger(best, peaks.get<T>(at.row, at.item * leaves() + leaf));
      best = group.team_reduce(best, [](Peak a, Peak b) { return Peak::larger(a, b); });
      phase = {device::aligning_phase(best.value), best.row};
      for (passes::Place entry{group.lane(), at.row, at.item}; entry.row < short_vectors.rows;
           entry.row += group.size())
        passes::put(short_vectors, entry, passes::get<T>(short_vectors, entry) * gpu::conj(phase.value));
    }
    if (group.lane() != 0) return;
    constexpr R nan = gpu::Constants<R>::nan;
    phases.set(at.row, at.item, info[at.item] == 0 ? phase : Peak{gpu::make<T>(nan, nan), -1});
    passes::put(values, at, passes::get<R>(values, at) * device::UnitScale<R>(*sizes.item<R>(at.item)).inverse);
  }
};

struct CollectVectors : LeafRows {
  static constexpr const char* name = "collect vectors";

  Peaks phases;

  template <class T, class Group>
  BATCHLAS_DEVICE void run(Group& group, int64_t leaf) const {
    const int64_t item = leaf / count();
    const int64_t offset = first_row(leaf);
    copy_item<T>(group, leaves.items(leaf, 1), share(leaf), [&](T x, int64_t row, int64_t col) {
      const auto phase = phases.get<T>(col, item);
      x = x * phase.value;
      return offset + row == phase.row ? gpu::make<T>(gpu::real(x)) : x;
    });
  }
};

}  // namespace batchlas::ops
