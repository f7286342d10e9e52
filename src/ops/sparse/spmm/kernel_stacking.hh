// The passes around a vendor's product, which takes one count of entries for a whole batch. The items become the blocks
// of one matrix. Each block has a row and a column more, which hold the item's padding as zeros.
#pragma once

#include "ops/sparse/spmm/kernel_entries.hh"

namespace batchlas::ops {

struct StackBlocks {
  static constexpr const char* name = "stack blocks";

  Spmm call;
  void* values;
  int32_t* offsets;
  int32_t* columns;

  BATCHLAS_INLINE AnyMatrix extent() const { return passes::each_row(call.out, call.a.values.rows + call.a.rows + 2); }

  template <class T>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    const SparseItem<T> a(call.a, at.item);
    const int64_t capacity = call.a.values.rows;
    const int64_t first = at.item * capacity;
    if (const int64_t row = at.row - capacity; row >= 0) {
      if (row <= call.a.rows || at.item + 1 == call.out.batch)
        offsets[at.item * (call.a.rows + 1) + row] =
            static_cast<int32_t>(first + (row <= call.a.rows ? a.offsets[row] : capacity));
      return;
    }
    const bool stored = at.row < a.offsets[call.a.rows];
    static_cast<T*>(values)[first + at.row] = stored ? factor_at(call, a, static_cast<int32_t>(at.row)) : T{};
    columns[first + at.row] =
        static_cast<int32_t>(at.item * (call.a.cols + 1) + (stored ? a.columns[at.row] : call.a.cols));
  }
};

struct FinishSums {
  static constexpr const char* name = "finish sums";

  Spmm call;
  AnyMatrix sums;

  BATCHLAS_INLINE AnyMatrix extent() const { return call.out; }

  template <class T>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    for (const int64_t end = gpu::min(sums.cols, at.col + passes::strip); at.col < end; ++at.col)
      store_sum(call, at, passes::get<T>(sums, at));
  }
};

}  // namespace batchlas::ops
