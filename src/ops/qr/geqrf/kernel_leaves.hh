// The passes that deal the rows of a tall item out to the leaves of a tree, and collect them. A group takes one leaf.
#pragma once

#include "passes/group_pass.hh"

namespace batchlas::ops {

/// Calls `visit(row, col)` for this thread's share of an item, in the order of memory.
template <class Group, class Visit>
BATCHLAS_DEVICE void each_in_memory(const Group& group, const AnyMatrix& item, const Visit& visit) {
  if (item.empty()) return;
  const auto walk = [&](int64_t lines, int64_t length, const auto& visit_place) {
    if constexpr (Group::width == 1) {
      for (int64_t line = 0; line < lines; ++line) {
        for (int64_t along = 0; along < length; ++along) visit_place(line, along);
      }
    } else {
      const auto count = static_cast<int>(length);
      const int whole = group.size() / count;
      const int rest = group.size() % count;
      BATCHLAS_UNROLL_BY(4)
      for (int line = group.lane() / count, along = group.lane() % count; line < lines;) {
        visit_place(line, along);
        along += rest;
        line += whole + (along >= count ? 1 : 0);
        along -= along >= count ? count : 0;
      }
    }
  };
  if (item.lies_by_rows()) return walk(item.rows, item.cols, visit);
  walk(item.cols, item.rows, [&](int64_t col, int64_t row) { visit(row, col); });
}

/// Sets each entry of the item `to` to `map(entry of from, row, col)`.
template <class T, class Group, class Map>
BATCHLAS_DEVICE void copy_item(const Group& group, AnyMatrix from, AnyMatrix to, const Map& map) {
  each_in_memory(group, to, [&](int64_t row, int64_t col) {
    passes::put(to, {row, col, 0}, map(passes::get<T>(from, {row, col, 0}), row, col));
  });
}

/// Pairs the first `each` rows of an item's leaves, in turn, with the rows of `whole`.
struct LeafRows {
  static constexpr bool real_only = false;

  AnyMatrix whole;
  AnyMatrix leaves;
  int64_t each;

  BATCHLAS_INLINE passes::GroupNeeds needs() const {
    return {leaves.dtype, leaves.batch, leaves.rows * leaves.cols / 16, 2 * leaves.rows * leaves.cols};
  }
  BATCHLAS_INLINE int64_t count() const { return leaves.batch / whole.batch; }
  BATCHLAS_INLINE int64_t first_row(int64_t leaf) const { return leaf % count() * each; }

  /// The rows of `whole` that belong to a leaf. The last leaves may have fewer than `each`, or none.
  BATCHLAS_DEVICE AnyMatrix share(int64_t leaf) const {
    const int64_t first = gpu::min(first_row(leaf), whole.rows);
    return whole.items(leaf / count(), 1).block(first, 0, gpu::min(each, whole.rows - first), whole.cols);
  }
};

struct FillLeaves : LeafRows {
  static constexpr const char* name = "fill leaves";

  bool clears_rest = true;  ///< The other rows of a leaf become zero.
  AnyMatrix sizes{};        ///< If given, each item is scaled by the `UnitScale` of its own.

  template <class T, class Group>
  BATCHLAS_DEVICE void run(Group& group, int64_t leaf) const {
    using R = gpu::RealOf<T>;
    const AnyMatrix from = share(leaf);
    const AnyMatrix to = leaves.items(leaf, 1);
    const R factor = sizes.given() ? device::UnitScale<R>(*sizes.item<R>(leaf / count())).factor : 1;
    copy_item<T>(group, from, to.block(0, 0, from.rows, to.cols), [=](T x, int64_t, int64_t) { return x * factor; });
    const AnyMatrix rest = to.block(from.rows, 0, clears_rest ? to.rows - from.rows : 0, to.cols);
    each_in_memory(group, rest, [&](int64_t row, int64_t col) { passes::put(rest, {row, col, 0}, T{}); });
  }
};

struct CollectLeaves : LeafRows {
  static constexpr const char* name = "collect leaves";

  /// Rows that belong to no leaf, which an item's first group copies too.
  AnyMatrix head_from{};
  AnyMatrix head_to{};
  /// If given, the leaves hold QR factors, and only R is collected. A reflector that is not finite then becomes the
  /// identity, as it would spread NaN to the columns before its own.
  AnyMatrix taus{};

  template <class T, class Group>
  BATCHLAS_DEVICE void run(Group& group, int64_t leaf) const {
    const auto same = [](T x, int64_t, int64_t) { return x; };
    const AnyMatrix from = leaves.items(leaf, 1);
    if (leaf % count() == 0)
      copy_item<T>(group, head_from.items(leaf / count(), 1), head_to.items(leaf / count(), 1), same);
    if (!taus.given()) return copy_item<T>(group, from, share(leaf), same);
    copy_item<T>(group, from, share(leaf), [](T x, int64_t row, int64_t col) { return row <= col ? x : T{}; });
    for (int64_t col = group.team(); col < from.cols; col += group.teams()) {
      if (passes::is_finite(passes::get<T>(from, {col, col, 0}))) continue;
      for (int64_t row = col + 1 + group.team_lane(); row < from.rows; row += Group::width)
        passes::put(from, {row, col, 0}, T{});
      if (group.team_lane() == 0) passes::put(taus, {col, 0, leaf}, T{});
    }
  }
};

}  // namespace batchlas::ops
