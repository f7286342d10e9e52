// An item pass is a group pass that uses only `lane`, `size`, `sync`, `sum` and `max`. If it asks for one thread, a GPU
// runs many items to a block.
#pragma once

#include "passes/group_pass.hh"

namespace batchlas::passes {

/// The group of a thread that has an item to itself.
struct OneThread {
  BATCHLAS_DEVICE static constexpr int lane() { return 0; }
  BATCHLAS_DEVICE static constexpr int size() { return 1; }
  BATCHLAS_DEVICE static void sync() {}
  template <class R>
  BATCHLAS_DEVICE static R sum(R value) {
    return value;
  }
  template <class R>
  BATCHLAS_DEVICE static R max(R value) {
    return value;
  }
};

/// Makes a pass of pass.hh from an item pass.
template <class Pass>
struct ThreadToItem {
  Pass pass;

  BATCHLAS_INLINE AnyMatrix extent() const {
    return AnyMatrix::packed(nullptr, pass.needs().dtype, 1, 1, pass.needs().items);
  }

  template <class T>
  BATCHLAS_DEVICE void run(Place at) const {
    OneThread group;
    if constexpr (!Pass::real_only || !gpu::is_complex_v<T>) pass.template run<T>(group, at.item);
  }
};

/// The threads for an item with so many entries to read.
BATCHLAS_INLINE int64_t threads_for(int64_t entries) { return entries <= 64 ? 1 : entries / strip; }

/// Whether it holds in any thread. It is a barrier too.
template <class Group>
BATCHLAS_DEVICE bool in_any(Group& group, bool holds) {
  return group.max(holds ? 1 : 0) != 0;
}

/// Calls `visit(row, col)` for this thread's share of an item, which is not empty. The threads lie along the rows.
template <class Group, class Visit>
BATCHLAS_DEVICE void along_rows(const Group& group, const AnyMatrix& a, const Visit& visit) {
  if (group.size() == 1) {
    for (int64_t row = 0; row < a.rows; ++row) {
      for (int64_t col = 0; col < a.cols; ++col) visit(row, col);
    }
    return;
  }
  const int64_t rows_on = group.size() / a.cols;
  const int64_t cols_on = group.size() % a.cols;
  for (int64_t row = group.lane() / a.cols, col = group.lane() % a.cols; row < a.rows;) {
    visit(row, col);
    col += cols_on;
    row += rows_on + (col >= a.cols ? 1 : 0);
    if (col >= a.cols) col -= a.cols;
  }
}

/// Whether `holds(row, col)` for an entry of an item. The search ends soon after the first one.
template <class Group, class Test>
BATCHLAS_DEVICE bool any_entry(Group& group, const AnyMatrix& a, const Test& holds) {
  if (group.size() == 1) {
    for (int64_t row = 0; row < a.rows; ++row) {
      for (int64_t col = 0; col < a.cols; ++col) {
        if (holds(row, col)) return true;
      }
    }
    return false;
  }
  // Each round reads twice as much as all before it, so that there are few barriers.
  const int64_t entries = a.rows * a.cols;
  for (int64_t done = 0, end = group.size(); done < entries; done = end, end *= 3) {
    bool found = false;
    for (int64_t k = done + group.lane(); k < gpu::min(end, entries); k += group.size())
      found |= holds(k / a.cols, k % a.cols);
    if (in_any(group, found)) return true;
  }
  return false;
}

}  // namespace batchlas::passes
