// How the kernels of a sparse product read A and write the result.
#pragma once

#include "ops/sparse/spmm/call.hh"
#include "passes/pass.hh"

namespace batchlas::ops {

/// One item of a sparse batch.
template <class T>
struct SparseItem {
  T* values;
  int64_t inc;
  const int32_t* offsets;
  const int32_t* columns;

  BATCHLAS_DEVICE SparseItem(const AnyCsr& a, int64_t item)
      : values(a.values.item<T>(item)),
        inc(a.values.inc),
        offsets(a.row_offsets.item<int32_t>(item)),
        columns(a.column_indices.item<int32_t>(item)) {}

  BATCHLAS_DEVICE T value(int32_t k) const { return gpu::load(values + k * inc); }
};

/// Where a row of an item starts.
template <class T>
BATCHLAS_DEVICE int32_t row_start(const Spmm& call, const SparseItem<T>& item, int64_t row) {
  return call.b.rows > 0 && row <= call.a.rows ? item.offsets[row] : 0;
}

/// Entry k of A, as the kernels multiply by it. They never conjugate b; if b is to be conjugated, they compute the
/// conjugate of the sum.
template <class T>
BATCHLAS_DEVICE T factor_at(const Spmm& call, const SparseItem<T>& item, int32_t k) {
  return gpu::conj_if(call.conjugate_a != call.conjugate_b, item.value(k));
}

/// Prefetches the entries of a small item. A block would otherwise stall on each of them in turn.
template <class Block, class T>
BATCHLAS_DEVICE void prefetch_item(const Spmm& call, const Block& block, const SparseItem<T>& item) {
  const AnyCsr& a = call.a;
  if (call.b.rows == 0 || a.values.rows > 8192 || a.rows > 8192 || item.inc != 1) return;
  block.prefetch(item.offsets, static_cast<int>(4 * a.rows));
  block.prefetch(item.columns, static_cast<int>(4 * a.values.rows));
  block.prefetch(item.values, static_cast<int>(sizeof(T) * a.values.rows));
}

/// Writes alpha times a sum of products, plus beta times the entry of c.
template <class T>
BATCHLAS_DEVICE void store_sum(const Spmm& call, passes::Place at, T sum) {
  const T product = call.alpha.as<T>() * gpu::conj_if(call.conjugate_b, sum);
  passes::put(call.out, at,
              call.beta.is_zero() ? product : gpu::add_product(product, call.beta.as<T>(), passes::get<T>(call.c, at)));
}

}  // namespace batchlas::ops
